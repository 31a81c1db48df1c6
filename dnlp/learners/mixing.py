"""The weights of a mixture, by expectation maximisation."""

import logging
from collections.abc import Generator
from typing import Any

import numpy as np

from dnlp.errors import require_positive
from dnlp.learners.base import KeepsState, Progress

log = logging.getLogger(__name__)


class Mixing(KeepsState):
    """Fits on the dev data: on their own training data, the part that memorised most would win.

    Args:
        tolerance: stop once no weight moves by more than this.
    """

    name, needs = "mixing", "scores_of_parts"
    epochs, patience, needs_dev, fits_on = 1, None, True, "dev"

    def __init__(self, tolerance: float = 1e-6) -> None:
        require_positive(tolerance=tolerance)
        self.tolerance, self._state = tolerance, {"done": False}

    def fit(self, model: Any, text: Any) -> Generator[Progress, None, None]:
        if self._state["done"]:
            return
        scores = model.scores_of_parts(text).astype(float)
        scores = scores[:, np.isfinite(scores).any(0)]  # No weights can save the others.
        likelihoods, change = np.exp(scores - scores.max(0)), np.inf
        while change > self.tolerance and likelihoods.size:
            # Each part's new weight is its mean share of the credit for a token.
            weights = model.weights * (likelihoods / (model.weights @ likelihoods)).mean(1)
            model.weights, change = weights, np.abs(weights - model.weights).max()
        pairs = zip(model.parts, model.weights, strict=True)
        log.info("Weights: " + ", ".join(f"{name} {weight:.3f}" for name, weight in pairs))
        self._state = {"done": True}
        yield Progress(scores.shape[1])
