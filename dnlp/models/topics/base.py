"""What topic models have in common."""

from functools import cached_property
from typing import Any

import numpy as np

from dnlp.data.arrays import Ragged
from dnlp.data.documents import Documents
from dnlp.errors import require_positive
from dnlp.tasks.coherence import TOP_WORDS
from dnlp.tasks.topics import Mixed, TopicModelling


class TopicModel:
    """A topic weighs each word, and a text mixes the topics.

    What `mixtures` derives from the weights may be cached as `_basis`.
    """

    weights: np.ndarray  # (V, K) each column sums to its topic's size in the training texts.
    learner_advice = "Use learner=gibbs for LDA, and learner=multiplicative for NMF."

    def __init__(self, task: TopicModelling, topics: int) -> None:
        require_positive(topics=topics)
        self.task, self.topics = task, topics
        self.weights = np.zeros((len(task.vocabulary.strings), topics), np.float32)

    def mixtures(self, words: Ragged) -> np.ndarray:
        """(N, K) each text's share of each topic."""
        raise NotImplementedError

    def top_words(self, top: int) -> np.ndarray:
        """(K, top or V) the heaviest first."""
        top, by_topic = min(top, len(self.weights)), -self.weights.T.copy()
        best = np.sort(np.argpartition(by_topic, top - 1)[:, :top])
        return np.take_along_axis(
            best, np.take_along_axis(by_topic, best, 1).argsort(stable=True), 1
        )

    @cached_property
    def coherence(self) -> np.ndarray:
        """(K,) the NPMI of each topic's top words. It is saved, as the training texts are not."""
        return self.task.coherence(self.top_words(TOP_WORDS))

    def _set_weights(self, weights: np.ndarray) -> None:
        self.weights = weights
        for name in "coherence", "_basis":
            vars(self).pop(name, None)

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self.weights, "coherence": self.coherence}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._set_weights(state["weights"])
        self.coherence = state["coherence"]

    def predict(self, data: Documents) -> Mixed:
        scorer = getattr(self, "log_likelihoods", None)
        return Mixed(self.task.word_ids(data), self.coherence, self.mixtures, scorer)

    def describe(self, top: int) -> dict[str, Any]:
        """Each topic's share of the training texts, and its top words' shares of it."""
        names, sizes = self.task.vocabulary.strings, self.weights.sum(0, float).clip(1e-30)
        topics = [
            {
                "share": float(sizes[k] / sizes.sum()),
                "npmi": float(self.coherence[k]),
                "words": {names[i]: float(self.weights[i, k] / sizes[k]) for i in best},
            }
            for k, best in enumerate(self.top_words(top))
        ]
        return {"size": {"topics": self.topics, "words": len(names)}, "topics": topics}
