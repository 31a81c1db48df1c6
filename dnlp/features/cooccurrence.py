"""The matrix of how often each word occurs near each other, in memory set by its distinct pairs."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from dnlp import cores
from dnlp.errors import UserError
from dnlp.features.ranks import UNRANKED, Ranks
from dnlp.features.text import Text
from dnlp.kernels.cpu.cooccurrence import Stripe, add_pairs, cut_shards, order_by

log = logging.getLogger(__name__)

Weighting = Literal["flat", "harmonic", "ramp"]
_FEWEST_STRIPES = 8
_FEWEST_TOKENS = 2**21  # To count at once. Adding them copies the matrix.


def weights_by_distance(window: int, weighting: Weighting) -> np.ndarray:
    """1, 1, 1; or 1, 1/2, 1/3; or 3, 2, 1."""
    distances = np.arange(1.0, window + 1)
    return {"flat": distances**0, "harmonic": 1 / distances, "ramp": distances[::-1].copy()}[
        weighting
    ]


@dataclass(frozen=True)
class Cooccurrences:
    """Word w is row w // S of stripe w % S, so that each stripe has common words and rare ones."""

    stripes: list[Stripe]
    size: int

    @classmethod
    def count(cls, text: Text, ranks: Ranks, weights: np.ndarray, side: int = 1024) -> Self:
        """Within lines, with unranked words left out. No stripe has more than `side` rows."""
        number = max(_FEWEST_STRIPES, -(-len(ranks) // side))
        words = [np.arange(first, len(ranks), number) for first in range(number)]
        nothing = np.empty(0, np.int32), np.empty(0, np.float32)
        counts = cls([(*nothing, np.zeros(len(x) + 1, np.int64)) for x in words], len(ranks))

        def add(tokens: np.ndarray, places: Any, i: int) -> None:
            counts.stripes[i] = add_pairs(counts.stripes[i], words[i], tokens, *places, weights)

        for tokens in counts._chunks(ranks.blocks(text)):
            cores.map_over(partial(add, tokens, order_by(tokens, len(ranks))), range(number))
        if not counts.pairs:
            raise UserError(f"{text.source}: no word has a neighbour. Give a sentence a line.")
        log.info(f"There are {counts.pairs:,} distinct pairs of words.")
        return counts

    def _chunks(self, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        held: list[np.ndarray] = []
        for block in blocks:
            if sum(map(len, held)) >= max(_FEWEST_TOKENS, self.pairs // 8):
                yield np.concatenate(held)
                held = []
            held.append(block[block != UNRANKED])
        yield np.concatenate(held)

    @property
    def pairs(self) -> int:
        return sum(len(columns) for columns, _, _ in self.stripes)

    def matrix(self) -> Any:
        """(V, V) in SciPy's sparse rows."""
        from scipy import sparse

        parts = [
            sparse.csr_array((counts, columns, offsets), (len(offsets) - 1, self.size))
            for columns, counts, offsets in self.stripes
        ]
        stacked = np.argsort(np.arange(self.size) % len(parts), kind="stable")
        return sparse.vstack(parts, "csr")[np.argsort(stacked)]

    def into_shards(self, shuffled: bool) -> "Shards":
        """This uses the stripes up."""
        number = len(self.stripes)
        side = -(-self.size // number)

        def cut(i: int) -> None:
            self.stripes[i] = cut_shards(self.stripes[i], number, side, shuffled * (i + 1) << 32)

        cores.map_over(cut, range(number))
        return Shards(self.stripes, side)


@dataclass(frozen=True)
class Shards:
    """S by S squares of the matrix, whose columns are dealt out as its rows are."""

    stripes: list[Any]  # As `cut_shards` gives them, perhaps as tensors.
    side: int

    def __len__(self) -> int:
        return len(self.stripes)

    @property
    def pairs(self) -> int:
        return sum(len(cells) for cells, _, _ in self.stripes)

    def __getitem__(self, place: tuple[int, int]) -> tuple[Any, Any]:
        """A shard's cells, and their log counts."""
        cells, logs, edges = self.stripes[place[0]]
        own = slice(edges[place[1]], edges[place[1] + 1])
        return cells[own], logs[own]

    def diagonals(self, rng: np.random.Generator) -> Iterator[list[tuple[int, int]]]:
        """Every shard once, in S sets. Those of a set share no row and no column."""
        columns = rng.permutation(len(self))
        for shift in rng.permutation(len(self)):
            yield list(enumerate(((columns + shift) % len(self)).tolist()))
