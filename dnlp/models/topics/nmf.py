"""Non-negative matrix factorisation (Lee and Seung, 2001)."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dnlp.data.arrays import Ragged
from dnlp.features.bags import Bags, NGrams
from dnlp.models.topics.base import TopicModel
from dnlp.tasks.topics import TopicModelling

_FLOOR = 1e-7  # From 0, no product could raise an entry again.
_INFERENCE_STEPS = 200


def improved(factor: Any, target: Any, gram: Any, steps: int) -> Any:
    """Lower |X - factor @ other.T|, given `target` X @ other and `gram` other.T @ other.

    Those two take most of the time, so several steps share them (Gillis and Glineur, 2012). The
    arrays may be NumPy's or torch's.
    """
    for _ in range(steps):
        ratios = target / (factor @ gram)
        ratios *= factor
        factor = ratios.clip(_FLOOR)
    return factor


class NMF(TopicModel):
    """The texts' tf-idf vectors, as nearly as squared error allows, are sums of a few topics."""

    def __init__(self, task: TopicModelling, topics: int = 20, device: str = "auto") -> None:
        super().__init__(task, topics)
        self.wanted_device, self._tfidf = device, NGrams(1, "tfidf")

    def check(self, splits: Any) -> None:
        from dnlp.devices import choose_device  # Predicting has no need of torch.

        choose_device(self.wanted_device)

    def _as_matrix(self, bags: Bags) -> csr_array:
        shape = len(bags.offsets) - 1, 1 + len(self.weights)
        return csr_array((bags.values, bags.features, bags.offsets), shape)[:, 1:]  # Less the bias.

    def matrix(self, train: Any) -> csr_array:
        """(N, V) what is to be factorised."""
        return self._as_matrix(self._tfidf.fit(self.task.word_ids(train)))

    def set_factors(self, by_text: np.ndarray, by_word: np.ndarray) -> None:
        self._set_weights(by_word * by_text.sum(0))

    @cached_property
    def _basis(self) -> tuple[np.ndarray, np.ndarray]:
        """Topics that sum to 1, and their products with each other."""
        basis = self.weights / self.weights.sum(0, float)
        return basis, basis.T @ basis

    def mixtures(self, words: Ragged) -> np.ndarray:
        """Each topic's share of a text's best reconstruction. Even, if no word is known."""
        (basis, gram), matrix = self._basis, self._as_matrix(self._tfidf(words))
        amounts = np.ones((len(words), self.topics))
        amounts = improved(amounts, matrix @ basis, gram, _INFERENCE_STEPS)
        return amounts / amounts.sum(1, keepdims=True)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"tfidf": self._tfidf.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._tfidf.load_state_dict(state["tfidf"])
