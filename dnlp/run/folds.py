"""Summing up the folds of a cross-validation."""

import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Metrics = dict[str, Any]


def _combine(folds: Sequence[Metrics], of_floats: Callable[[list[float]], float]) -> Metrics:
    """Integers are counts, and add. A name that some folds lack is taken from the others."""
    combined: Metrics = {}
    for name in dict.fromkeys(name for fold in folds for name in fold):
        match values := [fold[name] for fold in folds if name in fold]:
            case [dict(), *_]:
                combined[name] = _combine(values, of_floats)
            case [float(), *_]:
                combined[name] = of_floats(values)
            case [int(), *_]:
                combined[name] = sum(values)
            case _:
                combined[name] = values[0]
    return combined


def _deviation(values: list[float]) -> float:
    return statistics.stdev(values) if np.isfinite(values).all() else np.inf


def summarize(folds: Sequence[Metrics]) -> Metrics:
    scores = [{name: x for name, x in fold.items() if isinstance(x, float)} for fold in folds]
    mean, spread = _combine(folds, statistics.fmean), _combine(scores, _deviation)
    return {"mean": mean, "std": spread, "folds": scores}
