"""A classifier's metrics, all of which follow from its confusion matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

import numpy as np

from dnlp.data.arrays import Column
from dnlp.tasks.base import Statistics, percent


def outcomes(gold: Column, predicted: Column) -> Statistics:
    """Each text's pair of a gold and a predicted label."""
    size = len(predicted.types)
    codes, ids = np.unique(gold.ids * size + predicted.ids, return_inverse=True)
    pairs: Any = [(gold.types[code // size], predicted.types[code % size]) for code in codes]
    return {"outcomes": Column(pairs, ids)}


def from_outcomes(counts: Mapping[tuple[str, str], int], labels: Sequence[str]) -> dict[str, Any]:
    """Macro F1 is the mean over the classes that occur or are predicted, as in scikit-learn."""
    golds, predictions = Counter[str](), Counter[str]()
    for (gold, predicted), count in counts.items():
        golds[gold] += count
        predictions[predicted] += count
    by_class, confusion = {}, {}
    for label in dict.fromkeys([*labels, *sorted(golds)]):
        if golds[label] or predictions[label]:
            right = counts.get((label, label), 0)
            by_class[label] = {
                "precision": percent(right, predictions[label]),
                "recall": percent(right, golds[label]),
                "f1": percent(2 * right, golds[label] + predictions[label]),
                "texts": golds[label],
            }
            confusion[label] = {x: n for x in labels if (n := counts.get((label, x)))}
    return {
        "accuracy": percent(sum(counts.get((x, x), 0) for x in golds), golds.total()),
        "macro_f1": mean(scores["f1"] for scores in by_class.values()),
        "texts": golds.total(),
        "by_class": by_class,
        "confusion": confusion,
    }
