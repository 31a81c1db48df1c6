"""Penalised maximum likelihood, with the gradient of all the data at each step."""

import logging
from collections.abc import Generator
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.errors import UserError, require_positive
from dnlp.kernels.cpu.vectors import add_scaled, dot
from dnlp.learners.base import KeepsState, Progress
from dnlp.learners.quasi_newton import minimize

log = logging.getLogger(__name__)

_WINDOW = 10  # Iterations over which the objective must fall by the tolerance.
_BLOCKS_PER_CORE = 4  # Each core needs a gradient of its own, which less work would not repay.


class LBFGS(KeepsState):
    """Minimises `-log likelihood + l1 * sum(abs(w)) + l2 * sum(w ** 2)`, as CRFsuite does.

    Args:
        l1: above 0, many weights end at exactly 0, and the method is OWL-QN.
        epochs: the most rounds of `iterations` steps. Each step reads all the data.
        tolerance: stop when ten steps lower the objective by less than this share of it.
        memory: the past steps that are kept, each twice the size of the weights.
        patience: stop after this many epochs without a better dev score.
    """

    name, needs = "lbfgs", "add_gradient"

    def __init__(
        self,
        l1: float = 0.0,
        l2: float = 0.1,
        epochs: int = 10,
        iterations: int = 50,
        tolerance: float = 1e-3,
        memory: int = 5,
        patience: int | None = None,
    ) -> None:
        require_positive(epochs=epochs, iterations=iterations, memory=memory, patience=patience)
        if min(l1, l2, tolerance) < 0:
            raise UserError("l1, l2 and tolerance cannot be negative")
        self.l1, self.l2, self.tolerance, self.memory = l1, l2, tolerance, memory
        self.epochs, self.iterations, self.patience = epochs, iterations, patience
        self.needs_dev = patience is not None
        self._state: dict[str, Any] = {"epoch": 0, "objectives": [], "converged": False}

    def fit(self, model: Any, corpus: Any) -> Generator[Progress, None, None]:
        data = model.encode(corpus)
        weights, blocks = model.weights, data.blocks
        weights[:] = self._state.get("weights", 0)
        ways = max(1, min(cores.count(), len(blocks) // _BLOCKS_PER_CORE))
        shares = np.array_split(np.arange(len(blocks)), ways)

        def of_share(share: np.ndarray) -> tuple[float, np.ndarray]:
            gradient = model.layout.zeros()
            return sum(model.add_gradient(data, blocks[i], gradient) for i in share), gradient

        def evaluate() -> tuple[float, np.ndarray]:
            (loss, gradient), *others = cores.map_over(of_share, shares)
            for other_loss, other_gradient in others:
                loss += other_loss
                gradient += other_gradient
            add_scaled(gradient, 2 * self.l2, weights)
            gradient *= model.free
            return loss + self.l2 * dot(weights, weights), gradient

        # Frequent features have steep losses. Allowing for that saves many steps.
        scale = (1 + model.uses(data)) ** -0.3
        objectives, converged = list(self._state["objectives"]), self._state["converged"]
        for epoch in range(self._state["epoch"], 0 if converged else self.epochs):
            steps = minimize(evaluate, weights, self.l1, scale, self.memory)
            objectives[-1:], done = [next(steps)], 0
            while done < self.iterations and not converged:
                yield Progress(done * data.tokens, done / self.iterations)
                value, done = next(steps, None), done + 1
                objectives += [] if value is None else [value]
                converged = value is None or self._has_converged(objectives)
            steps.close()  # Each epoch starts a new history, so a checkpoint needs none.
            self._state = {"epoch": epoch + 1, "objectives": objectives, "converged": converged}
            self._state["weights"] = weights
            scalars = {"loss": objectives[-1] / data.tokens, "objective": objectives[-1]}
            scalars["nonzero_weights"] = float(np.count_nonzero(weights))
            yield Progress(done * data.tokens, scalars=scalars)
            if converged:
                break
        ending = "Converged" if converged else "Stopped by learner.epochs"
        log.info(
            f"{ending} after {len(objectives) - 1} steps, at the objective {objectives[-1]:.2f}."
        )

    def _has_converged(self, objectives: list[float]) -> bool:
        if len(objectives) <= _WINDOW:
            return False
        return bool(objectives[-1 - _WINDOW] - objectives[-1] < self.tolerance * objectives[-1])
