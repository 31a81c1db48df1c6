"""Labelled brackets, counted as evalb does with COLLINS.prm (Sekine and Collins, 1997)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from dnlp.data.constituents import Bracket
from dnlp.data.corpus import Example
from dnlp.tasks import span_metrics
from dnlp.tasks.base import Statistics, percent

_PUNCTUATION = {",", ":", "``", "''", "."}
_SAME = {"PRT": "ADVP"}


def as_scored(brackets: Iterable[Bracket], gold_tags: Sequence[str]) -> list[Bracket]:
    """Without any punctuation at their ends, and without those that hold nothing else."""
    words = [i for i, tag in enumerate(gold_tags) if tag not in _PUNCTUATION]
    before = list(accumulate((tag not in _PUNCTUATION for tag in gold_tags), initial=0))
    return [
        (words[before[first]], words[before[last + 1] - 1], _SAME.get(label, label))
        for first, last, label in brackets
        if before[first] < before[last + 1]
    ]


def statistics(
    examples: Sequence[Example], tags: Iterable[list[str]], brackets: Iterable[list[Bracket]]
) -> Statistics:
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(examples), np.int64))
    kinds = set()
    for i, (example, own_tags, own) in enumerate(zip(examples, tags, brackets, strict=True)):
        assert example.tags is not None and example.brackets is not None
        gold, found = (Counter(as_scored(x, example.tags)) for x in (example.brackets, own))
        for name, listed in zip(span_metrics.COUNTS, (gold, found, gold & found), strict=True):
            for _, _, kind in listed.elements():
                counts[f"{name}/{kind}"][i] += 1
                kinds.add(kind)
        pairs = zip(example.tags, own_tags, strict=True)
        right = [tag == guess for tag, guess in pairs if tag not in _PUNCTUATION]
        counts["tokens"][i], counts["correct"][i] = len(right), sum(right)
        counts["sentences"][i], counts["exact"][i] = bool(right), bool(right) and gold == found
    names = [f"{name}/{kind}" for kind in sorted(kinds) for name in span_metrics.COUNTS]
    return {name: counts[name] for name in ["tokens", "correct", "sentences", "exact", *names]}


def metrics(totals: Mapping[str, float]) -> dict[str, Any]:
    overall, by_type = span_metrics.from_counts(totals)
    return overall | {
        "sentence_accuracy": percent(totals["exact"], totals["sentences"]),
        "tag_accuracy": percent(totals["correct"], totals["tokens"]),
        "sentences": totals["sentences"],
        "by_type": by_type,
    }
