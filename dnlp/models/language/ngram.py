"""Language models that count."""

from typing import Any

import numpy as np

from dnlp import cores
from dnlp.errors import require_positive
from dnlp.features.text import whole_lines
from dnlp.kernels.cpu.ngrams import ABSENT, lengthen
from dnlp.models.language.levels import Level
from dnlp.models.language.smoothing import Smoothing, estimate
from dnlp.tasks.language import TextTask
from dnlp.tasks.predictor import Predictor

_TOKENS_AT_ONCE = 2**14


class NGramModel(Predictor):
    """Predicts from the last `order - 1` units of the line.

    A state is the n-gram of each length that ends there, or `ABSENT`.

    Args:
        smoothing: `kneser_ney` is interpolated and modified; `none` is maximum likelihood.
        alpha: what `laplace` adds to every count.
    """

    learner_advice = "Use learner=counting."
    context: int

    def __init__(
        self,
        task: TextTask,
        order: int = 5,
        smoothing: Smoothing = "kneser_ney",
        alpha: float = 1.0,
        device: str = "auto",
    ) -> None:
        require_positive(order=order, alpha=alpha)
        self.task, self.context, self.smoothing, self.alpha = task, order - 1, smoothing, alpha
        self.levels: list[Level] = []

    def count(self, train: Any, **_: Any) -> int:
        tokens, size = self.task.spell(train).tokens, len(self.task.units)
        self.levels = estimate(tokens, size, self.context + 1, self.smoothing, self.alpha)
        return len(tokens)

    def score(self, tokens: np.ndarray, running: bool) -> np.ndarray:
        def score_lines(units: np.ndarray) -> np.ndarray:
            log_probs, ngrams = self.levels[0].log_probs.take(units), units
            for level in self.levels[1:]:
                # The first token follows the end of a line, as the last is one.
                contexts = np.concatenate([ngrams[-1:], ngrams[:-1]])
                ngrams = lengthen(tuple(level), contexts, units, log_probs)
            return log_probs

        blocks = list(whole_lines(tokens, _TOKENS_AT_ONCE))
        return np.concatenate([np.empty(0, np.float32), *cores.map_over(score_lines, blocks)])

    def _step(self, states: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-probability of a unit in each state, and the state after it."""
        after = [units := units.astype(np.int32)]
        log_probs = self.levels[0].log_probs.take(units)
        for level, contexts in zip(self.levels[1:], np.ascontiguousarray(states.T), strict=True):
            after.append(lengthen(tuple(level), contexts, units, log_probs))
        return log_probs, np.array(after)[:-1].T

    def blank(self, count: int) -> np.ndarray:
        return np.full((count, self.context), ABSENT, np.int32)

    def advance(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        for column in units.T:
            states = self._step(states, column)[1]
        return states

    def choices(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        return np.stack([self._step(states, column)[0] for column in units.T], 1)

    def distribution(self, states: np.ndarray) -> np.ndarray:
        rows = np.tile(self.levels[0].log_probs, (len(states), 1))
        for row, state in zip(rows, states.tolist(), strict=True):
            for level, context in zip(self.levels[1:], state, strict=True):
                if context != ABSENT:
                    seen = slice(*level.children[context : context + 2])
                    row += level.backoffs[context]
                    row[level.units[seen]] = level.log_probs[seen]
        return rows

    def describe(self, top: int) -> dict[str, Any]:
        return {"size": {f"{n}-grams": len(x.units) for n, x in enumerate(self.levels, 1)}}

    def state_dict(self) -> dict[str, Any]:
        return {"levels": [level._asdict() for level in self.levels]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.levels = [Level(**level) for level in state["levels"]]
