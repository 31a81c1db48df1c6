"""Averaged SGD (Polyak and Juditsky, 1992)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def has_stalled(scores: Sequence[float], epochs: int) -> bool:
    """Whether a dev score has been below the best from over `epochs` before (Merity, 2017)."""
    return any(scores[i] < max(scores[: i - epochs]) for i in range(epochs + 1, len(scores)))


class Average:
    """The running mean of some weights, which stands in for them between epochs."""

    def __init__(self, weights: Sequence[Tensor], state: dict[str, Any] | None) -> None:
        """`state` is that of the last epoch, if it was averaged. Training's own weights return."""
        self._weights = [weight.detach() for weight in weights]
        self._means, self._steps = [weight.clone() for weight in self._weights], 0
        if state:
            self._steps = state["steps"]
            for weight, own in zip(self._weights, state["weights"], strict=True):
                weight.copy_(own)

    def add_step(self) -> None:
        self._steps += 1
        torch._foreach_lerp_(self._means, self._weights, 1 / self._steps)

    def stand_in(self) -> dict[str, Any]:
        """Put the means in the model, and return the state to go on from."""
        state = {"steps": self._steps, "weights": [weight.clone() for weight in self._weights]}
        torch._foreach_copy_(self._weights, self._means)
        return state
