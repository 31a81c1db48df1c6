"""The self-contained `model/` folder, and a model as its users hold it."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, cast

from dnlp.data.files import suffix, write_new, write_text
from dnlp.data.named import locate
from dnlp.errors import UserError, require_positive
from dnlp.models.base import Model, transitions_of, word_vectors_of
from dnlp.models.language import arpa
from dnlp.models.language.ngram import NGramModel
from dnlp.run import storage
from dnlp.run.data_settings import check_keys
from dnlp.run.factory import TARGET, Factory
from dnlp.tasks.base import Task, score
from dnlp.tasks.language import LanguageModelling
from dnlp.tasks.predictor import Predictor
from dnlp.tasks.sampling import generate
from dnlp.vectors import WordVectors

FORMAT_VERSION = 1
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
_ARPA = (".arpa", ".lm")


@dataclass(frozen=True)
class TrainedModel:
    """A model with the task that reads its input and writes its output."""

    task: Task
    model: Model
    spec: dict[str, Any] | None = None  # What it was built from, if it was loaded.

    def predict(
        self, inputs: Iterable[Any], decode: str | None = None, n_best: int | None = None
    ) -> list[dict[str, Any]]:
        """One record for each input, in order.

        Args:
            inputs: each is raw text, a list of tokens, or a dict of `tokens` and other columns.
            decode: `viterbi`; or a tagger's `posterior`, or `greedy` for restoring spaces.
            n_best: also list this many of the best taggings, or classes.
        """
        data = self._from_inputs(inputs)
        return list(self.task.records(data, self._predict(data, decode, n_best)))

    def tag(self, inputs: Iterable[Any], decode: str | None = None) -> list[Any]:
        """A tagger's tags or a classifier's labels alone, which is quicker than `predict`."""
        data, task = self._from_inputs(inputs), cast(Any, self.task)
        if not hasattr(task, "tag_lists"):
            raise UserError("Only taggers and classifiers have tags. Use predict.")
        return task.tag_lists(data, self._predict(data, decode, confidence=False))

    def generate(self, prompt: str = "", count: int = 1, **sampling: Any) -> list[str]:
        """Lines drawn from a language model.

        `sampling` may set `max_tokens`, `temperature`, `top_k` and `seed`.
        """
        if not isinstance(self.model, Predictor):
            raise UserError(f"A {type(self.model).__name__} is no language model. See lm/ngram.")
        return generate(self.model, prompt, count, **sampling)

    def export(self, path: str | Path) -> None:
        """Write a count model to a new ARPA file, gzipped if its name ends in `.gz`."""
        if not isinstance(self.model, NGramModel):
            raise UserError(
                f"A {type(self.model).__name__} has no ARPA form. See lm/ngram or, for word "
                "vectors, `dnlp vectors export`."
            )
        if suffix(path) not in _ARPA:
            raise UserError(f"{path}: the name must end in .arpa or .arpa.gz.")
        write_new(Path(path).expanduser(), arpa.write(self.model.levels, self.model.task.units))

    @cached_property
    def vectors(self) -> WordVectors:
        """The model's word vectors, or those of its embedding layer."""
        if not (found := word_vectors_of(self.model)):
            raise UserError(f"A {type(self.model).__name__} has no word vectors. See embed/cbow.")
        return WordVectors.like(found)

    @cached_property
    def documents(self) -> WordVectors:
        """The paragraph vectors of the training documents, by name."""
        if not hasattr(self.model, "document_vectors"):
            raise UserError(f"A {type(self.model).__name__} has no documents. See embed/dbow.")
        return WordVectors.like(self.model.document_vectors())

    def _from_inputs(self, inputs: Iterable[Any]) -> Any:
        if isinstance(inputs, str | dict):
            raise UserError("predict takes a list of inputs. For one text, pass [text].")
        return self.task.from_inputs(list(inputs))

    def _predict(
        self, data: Any, decode: str | None, n_best: int | None = None, confidence: bool = True
    ) -> Any:
        model = cast(Any, self.model)
        if getattr(model, "uses_decoder", False):
            options = {"decode": decode or "viterbi", "n_best": n_best, "confidence": confidence}
            return model.predict(data, **options)
        if decode in getattr(self.task, "decoders", ()) and not n_best:
            return model.predict(data, decode=decode)
        if decode or (n_best and not getattr(model, "ranks_classes", False)):
            option = f"decode {decode}" if decode else "n-best"
            raise UserError(f"{type(model).__name__} has no --{option}.")
        require_positive(n_best=n_best)
        return model.predict(data, n_best) if n_best else model.predict(data)

    def predict_file(self, path: str | Path, *options: Any, **reading: Any) -> Iterator[str]:
        """The lines that `dnlp predict` prints. The arguments are those of `predict_parts`."""
        return chain.from_iterable(self.predict_parts(path, *options, **reading))

    def predict_parts(
        self,
        path: str | Path,
        output_format: str | None = None,
        decode: str | None = None,
        n_best: int | None = None,
        **reading: Any,
    ) -> Iterable[Iterator[str]]:
        """Lines of output in runs, each made as its input arrives if the task can stream.

        `reading` may set what the keys of `data` do, such as format and encoding.
        """
        if n_best and (output_format := output_format or "jsonl") != "jsonl":
            raise UserError("Only --format jsonl has room for n-best lists.")
        check_keys(task := cast(Any, self.task), reading, "--")
        if hasattr(task, "stream") and output_format != "kaggle":  # Its rows are numbered.
            parts = task.stream(_file(path), **reading)
        else:
            parts = [task.read(_file(path), labelled=False, **reading)]
        return (task.render(x, self._predict(x, decode, n_best), output_format) for x in parts)

    def evaluate(
        self, path: str | Path, decode: str | None = None, **reading: Any
    ) -> dict[str, Any]:
        """The metrics on a labelled file."""
        check_keys(self.task, reading, "--")
        data = self.task.read(_file(path), **reading)
        self.task.check(data)
        return score(self.task, data, self._predict(data, decode))

    def describe(self, top: int = 5) -> dict[str, Any]:
        """The model's size, its `top` features for each label, and its transitions."""
        require_positive(top=top)
        report = self.model.describe(top) if hasattr(self.model, "describe") else {}
        report |= {"transitions": found} if (found := transitions_of(self.model)) else {}
        size = report.get("size", {}) | {"bytes of arrays": storage.size(self.model.state_dict())}
        return {"model": type(self.model).__name__} | report | {"size": size}


def _file(path: str | Path) -> str | Path:
    return path if path == "-" else locate(path)


def save_model(folder: Path, trained: TrainedModel, task: Factory, model: Factory) -> None:
    folder.mkdir(exist_ok=True)
    state = {"task": trained.task.state_dict(), "model": trained.model.state_dict()}
    skeleton, arrays = storage.split(state)
    manifest = {"format_version": FORMAT_VERSION, "task": task.spec(), "model": model.spec()}
    storage.write_arrays(folder / WEIGHTS, arrays)
    write_text(folder / MANIFEST, json.dumps(manifest | skeleton))


def _load_arpa(path: Path) -> TrainedModel:
    task = LanguageModelling()
    levels, task.units = arpa.read(path)
    model = NGramModel(task, len(levels))
    model.levels = levels
    spec = {TARGET: f"{NGramModel.__module__}.NGramModel", "order": len(levels)}
    return TrainedModel(task, model, spec)


def read_manifest(path: Path) -> tuple[Path, dict[str, Any]]:
    """The `model/` folder that `path` is or has, and what it says that it holds."""
    folder = path if (path / MANIFEST).is_file() else path / "model"
    if not (folder / MANIFEST).is_file():
        if (path / "metrics.json").is_file():
            raise UserError(f"{path}: this run's model/ folder is missing. Copy that here too.")
        if (path / "config.yaml").is_file():
            raise UserError(
                f"{path}: this run has no model yet. "
                f"Finish it with: dnlp train {path / 'config.yaml'} run_dir={path}"
            )
        raise UserError(f"{path}: not a run folder, the model/ from one, or a .arpa file.")
    with _undamaged(folder):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{folder}: saved in format {manifest['format_version']}, but this dnlp reads up "
                f"to {FORMAT_VERSION}. Upgrade dnlp."
            )
    return folder, manifest


@contextlib.contextmanager
def _undamaged(folder: Path) -> Iterator[None]:
    try:
        yield
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise UserError(f"{folder / MANIFEST}: damaged ({error}).") from error


def _state(folder: Path, manifest: dict[str, Any], part: str) -> Any:
    with _undamaged(folder):
        places = {name: x for name, x in manifest["arrays"].items() if x["path"][0] == part}
        arrays = storage.read_arrays(folder / WEIGHTS, places)
        return storage.join(manifest | {"arrays": places}, arrays)[part]


def load_task(path: Path, trust: bool = False) -> Any:
    """Without the model, which may be large or need torch."""
    return _task(*read_manifest(path), trust)


def _task(folder: Path, manifest: dict[str, Any], trust: bool) -> Any:
    state = _state(folder, manifest, "task")
    task = Factory(manifest["task"], "task", trust)()
    task.load_state_dict(state)
    return task


def load_model(path: Path, device: str = "auto", trust: bool = False) -> TrainedModel:
    if path.is_file() and suffix(path) in _ARPA:
        return _load_arpa(path)
    folder, manifest = read_manifest(path)
    task = _task(folder, manifest, trust)
    model = Factory(manifest["model"], "model", trust)(task=task, device=device)
    model.load_state_dict(_state(folder, manifest, "model"))
    return TrainedModel(task, model, manifest["model"])
