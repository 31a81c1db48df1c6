"""Precision, recall and F1 of labelled spans."""

from collections.abc import Mapping
from typing import Any

from dnlp.tasks.base import percent

COUNTS = "gold", "found", "matched"  # Each is a statistic for each label, as in `gold/NP`.


def from_counts(totals: Mapping[str, float]) -> tuple[dict[str, float], dict[str, Any]]:
    """The scores over all labels, and by label."""

    def scores(kinds: list[str]) -> dict[str, float]:
        gold, found, matched = (sum(totals[f"{name}/{kind}"] for kind in kinds) for name in COUNTS)
        return {
            "f1": percent(2 * matched, gold + found),
            "precision": percent(matched, found),
            "recall": percent(matched, gold),
            "spans": gold,
        }

    kinds = [name.removeprefix("gold/") for name in totals if name.startswith("gold/")]
    return scores(kinds), {kind: scores([kind]) for kind in kinds}
