"""What the models over co-occurrence counts share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dnlp.data.vectors import Vectors
from dnlp.errors import require_positive
from dnlp.features.cooccurrence import Cooccurrences, Shards, Weighting, weights_by_distance
from dnlp.features.text import Text
from dnlp.models.embedding.base import VectorModel
from dnlp.tasks.embedding import Embedding


class Counted(VectorModel):
    """Keeps only its vectors.

    Args:
        window: words up to this far apart are a pair.
        weighting: what a pair counts for, by its distance.
    """

    def __init__(
        self, task: Embedding, dim: int, window: int, weighting: Weighting, device: str
    ) -> None:
        super().__init__(task, dim, device)
        require_positive(window=window)
        self._weights = weights_by_distance(window, weighting)
        self.matrix = np.zeros((len(task.ranks), dim), np.float32)

    def _count(self, train: Text, **layout: int) -> Cooccurrences:
        return Cooccurrences.count(train, self.task.ranks, self._weights, **layout)

    def _take(self, matrix: np.ndarray) -> None:
        self._settle(matrix)
        self.matrix = matrix

    def _read_off(self) -> Vectors:
        return Vectors(self.task.ranks.words, self.matrix)

    def state_dict(self) -> dict[str, Any]:
        return {"vectors": self.matrix}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._take(state["vectors"])


class Factorised(Counted):
    """Fits a vector to each word and to each context, shard by shard. A word gets the sum of both.

    The learner holds them as `tables`, (2, S, side, width), beside AdaGrad's `squares`.
    """

    has_cuda_kernel, learner_advice = True, "Use learner=shards."

    def encode(self, train: Text) -> Shards:
        raise NotImplementedError

    def first_tables(self, shards: Shards, rng: np.random.Generator) -> list[np.ndarray]:
        """`tables` and `squares`."""
        raise NotImplementedError

    def rounds(
        self, shards: Shards, tables: Any, squares: Any, rate: float, rng: np.random.Generator
    ) -> Iterator[Any]:
        """Train for an epoch, yielding the loss of each of S parts."""
        raise NotImplementedError

    def publish(self, tables: np.ndarray, squares: np.ndarray) -> None:
        self._settle(squares.reshape(-1, squares.shape[-1]))  # At infinity, no step is taken.
        summed = tables[0, ..., : self.dim] + tables[1, ..., : self.dim]
        self._take(summed.transpose(1, 0, 2).reshape(-1, self.dim)[: len(self.matrix)])
