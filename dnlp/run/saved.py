"""The self-contained `model/` folder, and a model as its users hold it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dnlp.data.files import write_text
from dnlp.data.named import locate
from dnlp.errors import UserError
from dnlp.models.base import Model
from dnlp.run import storage
from dnlp.run.factory import Factory
from dnlp.tasks.base import Task, score

FORMAT_VERSION = 1
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class TrainedModel:
    """A model with the task that reads its input and writes its output."""

    task: Task
    model: Model

    def predict(self, inputs: Iterable[Any]) -> list[dict[str, Any]]:
        """One record for each input, in order. An input is raw text or a list of tokens."""
        if isinstance(inputs, str):
            raise UserError("predict takes a list of inputs. For one text, pass [text].")
        data = self.task.from_inputs(list(inputs))
        return list(self.task.records(data, self.model.predict(data)))

    def predict_file(
        self, path: str | Path, output_format: str | None = None, **reading: Any
    ) -> Iterator[str]:
        """The lines that `dnlp predict` prints. `reading` may set format, columns and encoding."""
        data = self.task.read(_file(path), labelled=False, **reading)
        return self.task.render(data, self.model.predict(data), output_format)

    def evaluate(self, path: str | Path, **reading: Any) -> dict[str, Any]:
        """The metrics on a labelled file."""
        data = self.task.read(_file(path), **reading)
        self.task.check(data)
        return score(self.task, data, self.model.predict(data))


def _file(path: str | Path) -> str | Path:
    return path if path == "-" else locate(path)


def save_model(folder: Path, trained: TrainedModel, task: Factory, model: Factory) -> None:
    folder.mkdir(exist_ok=True)
    state = {"task": trained.task.state_dict(), "model": trained.model.state_dict()}
    skeleton, arrays = storage.split(state)
    manifest = {"format_version": FORMAT_VERSION, "task": task.spec(), "model": model.spec()}
    storage.write_arrays(folder / WEIGHTS, arrays)
    write_text(folder / MANIFEST, json.dumps(manifest | skeleton))


def load_model(path: Path, device: str = "auto", trust: bool = False) -> TrainedModel:
    folder = path if (path / MANIFEST).is_file() else path / "model"
    if not (folder / MANIFEST).is_file():
        if (path / "config.yaml").is_file():
            raise UserError(
                f"{path}: this run has no model yet. "
                f"Finish it with: dnlp train {path / 'config.yaml'} run_dir={path}"
            )
        raise UserError(f"{path}: not a run folder, nor the model/ from one.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{folder}: saved in format {manifest['format_version']}, but this dnlp reads up "
                f"to {FORMAT_VERSION}. Upgrade dnlp."
            )
        state = storage.join(manifest, storage.read_arrays(folder / WEIGHTS))
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise UserError(f"{folder / MANIFEST}: damaged ({error}).") from error
    task = Factory(manifest["task"], "task", trust)()
    task.load_state_dict(state["task"])
    model = Factory(manifest["model"], "model", trust)(task=task, device=device)
    model.load_state_dict(state["model"])
    return TrainedModel(task, model)
