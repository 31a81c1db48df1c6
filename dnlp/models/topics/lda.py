"""Latent Dirichlet allocation (Blei, Ng and Jordan, 2003)."""

import logging
from functools import cached_property
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data.arrays import Ragged
from dnlp.errors import require_positive
from dnlp.kernels.cpu import topics as kernels
from dnlp.kernels.cpu.simd import zero_table
from dnlp.models.topics.base import TopicModel
from dnlp.tasks.topics import TopicModelling

log = logging.getLogger(__name__)

_ROUNDS, _TOLERANCE, _TOKENS_AT_ONCE = 100, 1e-3, 2**13


class LDA(TopicModel):
    """Each text draws a mixture of topics, and each of its words a topic and then a word of that.

    Args:
        alpha: the Dirichlet prior's count for each topic in a text. A learner may move it.
        beta: the same for each word in a topic.
    """

    def __init__(
        self,
        task: TopicModelling,
        topics: int = 20,
        alpha: float = 0.1,
        beta: float = 0.01,
        device: str = "auto",
    ) -> None:
        super().__init__(task, topics)
        require_positive(alpha=alpha, beta=beta)
        if device not in ("auto", "cpu"):
            log.info(f"LDA runs on the CPU, and not on {device}.")
        self.alpha, self.beta = np.full(topics, alpha, np.float32), beta

    def set_counts(self, by_word: np.ndarray, alpha: np.ndarray) -> None:
        """(V, K) how many tokens of each word each topic has."""
        self._set_weights(by_word)
        self.alpha = alpha

    @cached_property
    def _basis(self) -> np.ndarray:
        """P(word | topic), as the kernels read it."""
        table, smoothed = zero_table(*self.weights.shape), self.weights + np.float32(self.beta)
        table[:, : self.topics] = smoothed / smoothed.sum(0, float)
        return table

    def mixtures(self, words: Ragged) -> np.ndarray:
        found, table = np.empty((len(words), self.topics)), self._basis

        def infer(rows: np.ndarray) -> None:
            own = words.offsets[rows[0] : rows[-1] + 2], table, self.alpha, _ROUNDS, _TOLERANCE
            kernels.infer(words.values, *own, found[rows[0] : rows[-1] + 1])

        parts = min(len(words), 1 + len(words.values) // _TOKENS_AT_ONCE)
        cores.map_over(infer, np.array_split(np.arange(len(words)), parts) if parts else [])
        return found

    def log_likelihoods(self, words: Ragged, mixtures: np.ndarray) -> np.ndarray:
        return kernels.log_likelihoods(words.values, words.offsets, self._basis, mixtures)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"alpha": self.alpha}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.alpha = state["alpha"]
