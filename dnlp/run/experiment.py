"""An experiment's config, checked before any work starts."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from dnlp.data import named
from dnlp.data.readers import Columns
from dnlp.errors import UserError, require_positive, require_rate
from dnlp.run.factory import Factory, check_settings

SPLITS = ("train", "dev", "test")


@dataclass
class Data:
    """The keys of `configs/data/files.yaml`."""

    train: str | None = None
    dev: str | None = None
    test: str | None = None
    format: str | None = None
    encoding: str = "utf-8"
    columns: Columns = None
    language: str = "en"
    holdout: float = 0.1
    split_seed: int = 0

    def files(self) -> dict[str, str]:
        return {split: path for split in SPLITS if (path := getattr(self, split))}

    def reading(self) -> dict[str, Any]:
        """The settings that a task reads files with."""
        ours = (*SPLITS, "holdout", "split_seed")
        return {key: value for key, value in asdict(self).items() if key not in ours}


@dataclass
class Expectation:
    """What a replication should reach."""

    metric: str
    split: Literal["dev", "test"]
    floor: float
    published: float | None = None
    citation: str | None = None


@dataclass
class Config:
    """The keys of `configs/base.yaml`."""

    data: dict
    task: dict
    model: dict
    learner: dict
    seed: int = 0
    device: str = "auto"
    threads: int | None = None
    run_dir: str | None = None
    vectors: str | None = None
    expect: dict | None = None


def _checked(kind: Any, settings: dict[str, Any], prefix: str = "") -> Any:
    check_settings(kind, settings, prefix)
    try:
        return kind(**settings)
    except TypeError as error:
        missing = [prefix + field.name for field in fields(kind) if field.name not in settings]
        hint = "" if prefix else " Start from a recipe: `defaults: [/ner/lstm_crf, _self_]`."
        raise UserError(f"The experiment does not set {missing[0]}.{hint}") from error


class Experiment:
    """Checked settings, and factories for the task, the model and the learner.

    Its `config` is complete and has paths that work from any directory, so that it can be saved.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        top: Config = _checked(Config, config)
        self.seed, self.device, self.threads = top.seed, top.device, top.threads
        self.run_dir = top.run_dir
        self.expect = _checked(Expectation, top.expect, "expect.") if top.expect else None
        self.data: Data = _checked(Data, top.data, "data.")
        require_positive(threads=top.threads)
        require_rate(**{"data.holdout": self.data.holdout})
        if min(self.seed, self.data.split_seed) < 0:
            raise UserError("A seed cannot be negative.")

        if self.data.train is None and not self.data.files():
            for split in SPLITS:
                setattr(self.data, split, f"{named.PREFIX}sample/{split}.jsonl")
        elif not self.data.train:
            raise UserError("data.train is not set. Give a file, or a named set: data=conll2000.")
        for split, path in self.data.files().items():
            setattr(self.data, split, named.pin(path))

        self.vectors: list[str] = []
        # Without the folder, running the saved config again starts a new one.
        self.config = self._pin_vectors(asdict(top)) | {"data": asdict(self.data), "run_dir": None}
        self.task, self.model, self.learner = (
            Factory(self.config[key], key, shared={"vectors": self.config["vectors"]})
            for key in ("task", "model", "learner")
        )
        if top.vectors and "vectors" not in self.model.shared_used:
            raise UserError("vectors is set, but no part of the model uses it. Set vectors=null.")

    def _pin_vectors(self, node: dict[str, Any]) -> dict[str, Any]:
        for key, value in node.items():
            if isinstance(value, dict):
                self._pin_vectors(value)
            elif key == "vectors" and isinstance(value, str):
                node[key] = named.pin(value, folder="glove")
                self.vectors.append(node[key])
        return node
