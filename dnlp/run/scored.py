"""What a run keeps of each scored split: its predictions, and each example's statistics."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dnlp.data.arrays import Column
from dnlp.data.files import as_json, json_line, read_lines, write_text
from dnlp.errors import UserError
from dnlp.tasks.base import Statistics


def predictions_file(run: Path, split: str) -> Path:
    return run / "predictions" / f"{split}.jsonl"


def statistics_file(run: Path, split: str) -> Path:
    return run / "statistics" / f"{split}.json"


def write(run: Path, split: str, records: Iterable[dict[str, Any]], statistics: Statistics) -> None:
    plain = {
        name: {"outcomes": x.types, "ids": x.ids.tolist()} if isinstance(x, Column) else x.tolist()
        for name, x in statistics.items()
    }
    texts = {
        predictions_file(run, split): "".join(json_line(record) + "\n" for record in records),
        statistics_file(run, split): as_json(plain, separators=(",", ":")),
    }
    for path, text in texts.items():
        path.parent.mkdir(exist_ok=True)
        write_text(path, text)


def _parsed(path: Path, texts: Iterable[str | bytes]) -> list[Any]:
    try:
        return list(map(json.loads, texts))
    except ValueError as error:
        raise UserError(f"{path}: damaged ({error}).") from error


def read_records(run: Path, split: str) -> list[dict[str, Any]]:
    path = predictions_file(run, split)
    return _parsed(path, read_lines(path))


def read_statistics(run: Path, split: str) -> Statistics:
    def restored(x: Any) -> Any:
        if not isinstance(x, dict):
            return np.array(x)
        outcomes: Any = [tuple(y) if isinstance(y, list) else y for y in x["outcomes"]]
        return Column(outcomes, np.array(x["ids"], np.int64))

    path = statistics_file(run, split)
    return {name: restored(x) for name, x in _parsed(path, [path.read_bytes()])[0].items()}


def of_folds(folds: Sequence[Path], fold_of: np.ndarray) -> tuple[list[Any], Statistics]:
    """The folds' test records and statistics, each where its example was."""
    order = np.argsort(np.argsort(fold_of, kind="stable"))
    records = [record for fold in folds for record in read_records(fold, "test")]
    parts, sizes = [read_statistics(fold, "test") for fold in folds], np.bincount(fold_of)
    joined: Statistics = {}
    for name, example in {name: x for part in parts for name, x in part.items()}.items():
        if isinstance(example, Column):
            outcomes = [part[name].types[i] for part in parts for i in part[name].ids]
            joined[name] = Column.from_strings(outcomes[i] for i in order)
        else:  # A fold may have no span of some type.
            columns = [x.get(name, np.zeros(n, int)) for x, n in zip(parts, sizes, strict=True)]
            joined[name] = np.concatenate(columns)[order]
    return [records[i] for i in order], joined
