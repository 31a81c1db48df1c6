"""Dual coordinate ascent (Hsieh et al., 2008; Shalev-Shwartz and Zhang, 2013)."""

import logging
from collections.abc import Generator
from typing import Any

import numpy as np

from dnlp.errors import require_positive
from dnlp.kernels.cpu import classifiers as kernels
from dnlp.kernels.cpu.simd import zero_table
from dnlp.kernels.cpu.vectors import dot
from dnlp.learners.base import KeepsState, Progress, epoch_generator

log = logging.getLogger(__name__)


class DualAscent(KeepsState):
    """Finds a linear classifier's optimum, with no learning rate to choose.

    The weights are a sum of the training texts' bags. A step changes one text's share of that sum.

    Args:
        epochs: the most rounds of `passes` passes over the data.
        tolerance: stop when the duality gap, which bounds the distance from the optimum, is this
            share of the objective.
    """

    name, needs = "dual", "scales"
    patience, needs_dev = None, False

    def __init__(self, epochs: int = 10, passes: int = 100, tolerance: float = 1e-2) -> None:
        require_positive(epochs=epochs, passes=passes, tolerance=tolerance)
        self.epochs, self.passes, self.tolerance = epochs, passes, tolerance
        self._state: dict[str, Any] = {"epoch": 0, "converged": False}

    def fit(self, model: Any, train: Any) -> Generator[Progress, None, None]:
        if self._state["converged"]:
            return
        model.warn_of_device(" For a GPU, use learner=sgd.")
        data = model.encode(train)
        scales, loss = model.scales(data), getattr(kernels, model.objective.upper())
        squares = None if scales is None else scales**2
        divisors = None if squares is None else squares.clip(1e-24)
        costs, size = data.costs * np.float32(model.c), model.width
        problem = tuple(data.bags), data.gold, costs, size, loss, squares
        duals = zero_table(len(data), size)
        weights = model.table if scales is None else zero_table(len(model.table), size)
        if self._state["epoch"]:
            duals[:, :size], weights[:, :size] = self._state["duals"], self._state["weights"]

        for epoch in range(self._state["epoch"], self.epochs):
            rng = epoch_generator()
            for done in range(self.passes):
                yield Progress(done * data.tokens, done / self.passes)
                losses, gap = kernels.ascend_dual(
                    rng.permutation(len(data)), *problem, duals, weights
                )
                unscaled = weights if divisors is None else weights / divisors
                objective = losses + dot(weights.ravel(), unscaled.ravel()) / 2
                if converged := gap <= self.tolerance * objective:
                    break
            model.publish(weights, scales)
            self._state = {"epoch": epoch + 1, "converged": converged}
            if not converged:
                self._state |= {"duals": duals[:, :size], "weights": weights[:, :size]}
            scalars = {"loss": losses / model.c / len(data), "objective": objective, "gap": gap}
            yield Progress((done + 1) * data.tokens, scalars=scalars)
            if converged:
                log.info(f"Converged after {epoch * self.passes + done + 1} passes.")
                return
        log.warning("Stopped short of the optimum. Lower model.c, or raise learner.epochs.")
