"""Stochastic gradient descent, a text at a time."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from dnlp.errors import UserError, require_positive
from dnlp.kernels.cpu.classifiers import descend_averaged
from dnlp.learners.base import KeepsState, Progress, epoch_generator

_TEXTS_PER_REPORT = 50_000


class OnlineSGD(KeepsState):
    """Trains fastText, with a learning rate that falls linearly to 0.

    Args:
        min_steps: a small corpus is read several times in an epoch, until there have been this many
            steps in all. With fewer, the vectors hardly leave their start.
        patience: stop after this many epochs without a better dev score.
    """

    name, needs = "online", "output"

    def __init__(
        self,
        epochs: int = 5,
        lr: float = 0.2,
        min_steps: int = 200_000,
        patience: int | None = None,
    ) -> None:
        require_positive(epochs=epochs, lr=lr, patience=patience)
        self.epochs, self.lr, self.min_steps, self.patience = epochs, lr, min_steps, patience
        self.needs_dev = patience is not None
        self._state: dict[str, Any] = {"epoch": 0}

    def fit(self, model: Any, train: Any) -> Generator[Progress, None, None]:
        model.warn_of_device()
        data = model.encode(train)
        steps = max(len(data), self.min_steps // self.epochs)
        # A class weight is how often a text is read. As a factor, a large one would diverge.
        turns = data.costs.cumsum(dtype=np.float64) * (steps / data.costs.sum(dtype=np.float64))
        for epoch in range(self._state["epoch"], self.epochs):
            rng = epoch_generator()
            if epoch == 0:  # Vectors that start at 0 take no time to draw, and add no noise.
                drawn = rng.normal(0, model.width**-0.5, (len(model.output), model.width))
                model.output[:, : model.width] = drawn
            repeats = np.diff((turns + rng.random()).astype(np.int64), prepend=0)
            rng.shuffle(order := np.arange(len(data)).repeat(repeats))
            left = np.linspace(
                self.epochs - epoch, self.epochs - epoch - 1, len(order), dtype=np.float32
            )
            rates, loss = left * (self.lr / self.epochs), 0.0
            for start in range(0, steps, _TEXTS_PER_REPORT):
                yield Progress(data.tokens * start // len(data), start / steps)
                part = slice(start, start + _TEXTS_PER_REPORT)
                problem = order[part], tuple(data.bags), data.gold, rates[part]
                loss += descend_averaged(*problem, model.table, model.output)
            if not math.isfinite(loss):
                raise UserError(f"Training diverged in epoch {epoch + 1}. Lower learner.lr.")
            self._state = {"epoch": epoch + 1}
            yield Progress(data.tokens * steps // len(data), scalars={"loss": loss / steps})
