"""Swivel (Shazeer et al., 2016). Its steps are dense, so torch takes them on any device."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.errors import UserError
from dnlp.features.cooccurrence import Shards, Weighting
from dnlp.features.text import Text
from dnlp.models.embedding.counted import Factorised
from dnlp.tasks.embedding import Embedding


class Swivel(Factorised):
    """A word's and a context's dot product predicts their PMI, even if they were never a pair.

    An epoch takes time in proportion to the square of the vocabulary.

    Args:
        shard_size: the most words, and contexts, in a step.
    """

    def __init__(
        self,
        task: Embedding,
        dim: int = 300,
        window: int = 10,
        weighting: Weighting = "harmonic",
        shard_size: int = 1024,
        device: str = "auto",
    ) -> None:
        super().__init__(task, dim, window, weighting, device)
        if not 0 < shard_size <= 2**15:
            raise UserError(f"shard_size must be from 1 to {2**15}, got {shard_size}")
        self.shard_size = shard_size

    def choose_device(self) -> None:
        from dnlp.devices import choose_device

        super().choose_device()
        self.device = self.device or choose_device("cpu")

    def encode(self, train: Text) -> Shards:
        import torch

        def moved(array: np.ndarray) -> Any:
            return torch.from_numpy(array).to(self.device)

        shards = self._count(train, side=self.shard_size).into_shards(shuffled=False)
        side, stripes = shards.side, shards.stripes
        totals = moved(np.array([np.bincount(x // side, np.exp(y), side) for x, y, _ in stripes]))
        # PMI is the log count less one of these for the word and one for the context.
        self._log_totals = (totals / totals.sum().sqrt()).log().float()
        return Shards([(moved(cells), moved(logs), edges) for cells, logs, edges in stripes], side)

    def first_tables(self, shards: Shards, rng: np.random.Generator) -> list[np.ndarray]:
        tables = rng.standard_normal((2, len(shards), shards.side, self.dim), np.float32)
        return [tables * self.dim**-0.5, np.full_like(tables, 0.1)]

    def rounds(
        self, shards: Shards, tables: Any, squares: Any, rate: float, rng: np.random.Generator
    ) -> Iterator[Any]:
        from dnlp.kernels.gpu.factors import swivel

        cores.keep_freed_memory()
        for places in shards.diagonals(rng):
            with cores.limited(cores.limit.get()):  # torch may be new since the run began.
                loss = sum(
                    swivel(tables, squares, x, self._log_totals, *shards[x], rate) for x in places
                )
            yield loss
