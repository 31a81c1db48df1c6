"""GloVe (Pennington, Socher and Manning, 2014)."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.errors import require_positive
from dnlp.features.cooccurrence import Shards, Weighting
from dnlp.features.text import Text
from dnlp.kernels.cpu.glove import descend
from dnlp.kernels.cpu.simd import zero_table
from dnlp.models.embedding.counted import Factorised
from dnlp.tasks.embedding import Embedding

_LARGEST_BATCH = 2**16


class GloVe(Factorised):
    """A word's and a context's dot product, with a bias for each, predicts their log count.

    A word's row is its vector, its bias and 1, and a context's is its vector, 1 and its bias.

    Args:
        x_max, power: a pair's squared error has the weight `min(1, count / x_max) ** power`.
    """

    def __init__(
        self,
        task: Embedding,
        dim: int = 50,
        window: int = 15,
        weighting: Weighting = "harmonic",
        x_max: float = 100.0,
        power: float = 0.75,
        device: str = "auto",
    ) -> None:
        super().__init__(task, dim, window, weighting, device)
        require_positive(x_max=x_max, power=power or None)
        self._weighing = math.log(x_max), float(power)
        self._learned = zero_table(2, dim + 2)[:, None]
        self._learned[:, 0, :dim] = self._learned[[0, 1], 0, [dim, dim + 1]] = 1
        self._cells: Any = None

    def encode(self, train: Text) -> Shards:
        return self._count(train).into_shards(shuffled=not self.device)

    def first_tables(self, shards: Shards, rng: np.random.Generator) -> list[np.ndarray]:
        shape = 2, len(shards), shards.side, self._learned.shape[-1]
        tables = (rng.random(shape, np.float32) - 0.5) / self.dim * self._learned[:, None]
        tables[0, ..., self.dim + 1] = tables[1, ..., self.dim] = 1
        return [tables, np.ones_like(tables)]

    def rounds(
        self, shards: Shards, tables: Any, squares: Any, rate: float, rng: np.random.Generator
    ) -> Iterator[Any]:
        if self.device:
            return self._batches(shards, tables, squares, rate, rng)

        def step(place: tuple[int, int]) -> float:
            sides = ((tables[k, i], squares[k, i], self._learned[k]) for k, i in enumerate(place))
            return descend(*shards[place], *sides, *self._weighing, rate)

        # No two threads touch one row, so any number of them give the same result.
        return (sum(cores.map_over(step, places)) for places in shards.diagonals(rng))

    def _batches(
        self, shards: Shards, tables: Any, squares: Any, rate: float, rng: np.random.Generator
    ) -> Iterator[Any]:
        """Cells from all over the matrix at once, so that few of a batch share a row."""
        import torch

        from dnlp.kernels.gpu import factors

        self._cells = self._cells or [torch.from_numpy(x).to(self.device) for x in _flat(shards)]
        (rows, logs), learned = self._cells, torch.from_numpy(self._learned).to(self.device)
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**62)))
        order = torch.randperm(len(logs), generator=generator, device=self.device)
        settings, size = (*self._weighing, rate), min(_LARGEST_BATCH, 2 * len(self.matrix))
        for part in order.tensor_split(len(shards)):
            yield sum(
                factors.glove(tables, squares, learned, rows[:, x], logs[x], *settings)
                for x in part.split(size)
            )


def _flat(shards: Shards) -> tuple[np.ndarray, np.ndarray]:
    """(2, N) each cell's rows, counting on through the tables, and (N,) its log count."""
    size, rows = len(shards), []
    for i, (cells, _, edges) in enumerate(shards.stripes):
        own = np.array(np.divmod(cells, shards.side))
        own[0] += i * shards.side
        own[1] += ((size + np.arange(size, dtype=np.int32)) * shards.side).repeat(np.diff(edges))
        rows.append(own)
    return np.concatenate(rows, 1), np.concatenate([logs for _, logs, _ in shards.stripes])
