"""What the tasks ask of a language model."""

from typing import Any

import numpy as np

from dnlp.features.text import END


def perplexity(log_probability: Any, tokens: Any) -> Any:
    """A float, or a list of them."""
    with np.errstate(over="ignore"):
        return np.exp(-log_probability / np.maximum(tokens, 1)).tolist()


class Predictor:
    """A distribution over the next unit, given those before it. Logarithms are natural.

    A state is a row of an array, so that a search can copy and reorder states without knowing what
    is in them.
    """

    task: Any
    context: int | None = None  # The units that it looks back at, if there is a limit.

    def score(self, tokens: np.ndarray, running: bool) -> np.ndarray:
        """The log-probability of each unit of some lines.

        Args:
            running: the lines are one text, so a model may remember those before.
        """
        raise NotImplementedError

    def blank(self, count: int) -> np.ndarray:
        """(count, S) states that have read nothing."""
        raise NotImplementedError

    def advance(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        """(B, S) states after each has read a row of `units`, (B, T)."""
        raise NotImplementedError

    def distribution(self, states: np.ndarray) -> np.ndarray:
        """(B, V) log-probabilities of what comes next."""
        raise NotImplementedError

    def start(self, count: int) -> np.ndarray:
        """(count, S) states at the start of a line, which is to say after the end of one."""
        return self.advance(self.blank(count), np.full((count, 1), END))

    def choices(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        """(B, K) log-probabilities of some units that may come next."""
        return np.take_along_axis(self.distribution(states), units, 1)

    def predict(self, data: Any, **options: Any) -> Any:
        """The task decides what to ask: it scores text, fills blanks or restores spaces."""
        return self.task.ask(self, data, **options)
