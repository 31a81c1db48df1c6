"""Linear interpolation of language models (Jelinek and Mercer, 1980)."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from dnlp.data.vectors import Vectors
from dnlp.models.base import word_vectors_of
from dnlp.tasks.language import TextTask
from dnlp.tasks.predictor import Predictor


class Mixture(Predictor):
    """A weighted mean of the probabilities of its `parts`, which share a vocabulary.

    Its state is theirs side by side, with the 32 bits of each number read as an integer.
    """

    learner_advice = "Use learner=mixing."

    def __init__(
        self, task: TextTask, parts: Mapping[str, Callable[..., Any]], device: str = "auto"
    ) -> None:
        self.task = task
        self.parts = {name: make(task=task, device=device) for name, make in parts.items()}
        self.weights = np.full(len(parts), 1 / len(parts))
        contexts = [part.context for part in self.parts.values()]
        self.context = None if None in contexts else max(contexts)

    def scores_of_parts(self, text: Any) -> np.ndarray:
        """(parts, N) each one's log-probabilities of running text."""
        tokens = self.task.spell(text).tokens
        return np.array([part.score(tokens, True) for part in self.parts.values()])

    def _mix(self, log_probs: list[np.ndarray]) -> np.ndarray:
        with np.errstate(divide="ignore"):
            weighted = [x + w for x, w in zip(log_probs, np.log(self.weights), strict=True)]
        return np.logaddexp.reduce(weighted).astype(np.float32)

    def score(self, tokens: np.ndarray, running: bool) -> np.ndarray:
        return self._mix([part.score(tokens, running) for part in self.parts.values()])

    def _each(self, states: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
        for part in self.parts.values():
            like = part.blank(0)
            own, states = np.split(states, [like.shape[1]], 1)
            yield part, own.view(like.dtype)

    def blank(self, count: int) -> np.ndarray:
        return np.hstack([part.blank(count).view(np.int32) for part in self.parts.values()])

    def advance(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        return np.hstack([x.advance(own, units).view(np.int32) for x, own in self._each(states)])

    def distribution(self, states: np.ndarray) -> np.ndarray:
        return self._mix([part.distribution(own) for part, own in self._each(states)])

    def choices(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        return self._mix([part.choices(own, units) for part, own in self._each(states)])

    def word_vectors(self) -> Vectors | None:
        """Those of the first part that has any."""
        return next(filter(None, map(word_vectors_of, self.parts.values())), None)

    def describe(self, top: int) -> dict[str, Any]:
        weights = dict(zip(self.parts, self.weights.tolist(), strict=True))
        return {"size": {"vocabulary": len(self.task.units)}, "parts": weights}

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self.weights, "parts": [x.state_dict() for x in self.parts.values()]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.weights = state["weights"]
        for part, own in zip(self.parts.values(), state["parts"], strict=True):
            part.load_state_dict(own)
