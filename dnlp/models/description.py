"""The parts of what `dnlp inspect` shows."""

from collections.abc import Sequence

import numpy as np

Transitions = dict[str, dict[str, float]]


def strongest(values: np.ndarray, top: int, above: float = -np.inf) -> np.ndarray:
    """The places of the `top` largest values, largest first."""
    places = np.flatnonzero(values > above)
    return places[np.argsort(-values[places], kind="stable")[:top]]


def transitions(scores: np.ndarray, labels: Sequence[str]) -> Transitions:
    """The legal entries of a (C + 1, C + 1) matrix by name, as [from][to], the highest first."""
    targets, scores = [*labels, "</s>"], scores.copy()
    scores[-1, -1] = -np.inf  # No sentence is empty.
    return {
        source: {targets[j]: float(row[j]) for j in strongest(row, len(row))}
        for source, row in zip([*labels, "<s>"], scores, strict=True)
    }
