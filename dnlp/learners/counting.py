"""Estimation by counting."""

from collections.abc import Generator
from typing import Any

from dnlp.errors import UserError
from dnlp.learners.base import KeepsState, Progress


class Counting(KeepsState):
    """Trains a model that has `count(data, em_steps)`, in one pass over the labels.

    Args:
        em_steps: with partial labels, further passes in which the model so far shares out the
            count of each open token between the tags that it may have (Dempster et al., 1977).
    """

    name, needs = "counting", "count"
    epochs, patience, needs_dev = 1, None, False

    def __init__(self, em_steps: int = 3) -> None:
        if em_steps < 0:
            raise UserError("em_steps cannot be negative")
        self.em_steps, self._state = em_steps, {"done": False}

    def fit(self, model: Any, corpus: Any) -> Generator[Progress, None, None]:
        if self._state["done"]:
            return
        tokens = model.count(corpus, em_steps=self.em_steps)
        self._state = {"done": True}
        yield Progress(tokens)
