"""An experiment's `data` keys."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

from dnlp.data.readers import Columns
from dnlp.errors import UserError, require_positive, require_rate, suggest
from dnlp.tasks.base import Task
from dnlp.tasks.language import TextTask

SPLITS = ("train", "dev", "test")


@dataclass
class Data:
    """The keys of `configs/data/files.yaml`."""

    EVERY_TASK: ClassVar = ("format", "encoding", "columns", "language")  # Read files with these.

    name: str | None = None
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    format: str | None = None
    encoding: str = "utf-8"
    columns: Columns = None
    language: str = "en"
    text: str | int | None = None
    label: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    keep_blank: bool | None = None
    relabel: Mapping[Any, Any] | None = None
    phrases: Literal["all", "distinct"] | None = None
    holdout: float = 0.1
    test_holdout: float | None = None
    folds: int | None = None
    split_seed: int = 0
    limit: int | None = None
    scored_limit: int | None = None
    stand_in: str | None = None

    def files(self) -> dict[str, str]:
        return {split: path for split in SPLITS if (path := getattr(self, split))}

    def reading(self) -> dict[str, Any]:
        """The settings that a task reads files with."""
        ours = [*SPLITS, "name", "holdout", "test_holdout", "folds", "split_seed", "stand_in"]
        ours += ["limit", "scored_limit"]
        given = {key: x for key, x in asdict(self).items() if x is not None and key not in ours}
        return {key: getattr(self, key) for key in self.EVERY_TASK} | given

    def check(self) -> None:
        require_rate(**{"data.holdout": self.holdout, "data.test_holdout": self.test_holdout or 0})
        require_positive(**{"data.limit": self.limit, "data.scored_limit": self.scored_limit})
        if self.folds is not None and self.folds < 2:
            raise UserError(f"data.folds must be 2 or more, or null; got {self.folds}.")
        if self.test and self.test_holdout:
            raise UserError("data.test and data.test_holdout are both set. Make one of them null.")


def check_keys(task: Task, reading: Mapping[str, Any], spelled: str) -> None:
    """Refuse a setting that only another task reads. `spelled` goes before a key in messages."""
    known = {*Data.EVERY_TASK, *getattr(task, "data_keys", ())}
    for key in sorted(reading.keys() - known):
        if not hasattr(Data, key):
            raise UserError(f"There is no setting '{key}'. {suggest(key, known)}")
        also = ", language models and embeddings" * (key in TextTask.data_keys)
        raise UserError(
            f"{spelled}{key} is for classifiers{also}. Use a classify/ recipe, or name a tagger's "
            f"columns with {spelled}columns."
        )
