"""Numbers for tuples and for sequences of integers."""

from collections.abc import Iterator

import numpy as np

from dnlp.kernels.cpu.features import ABSENT, number_tuples

_AT_ONCE = 4096  # Tuples that stay in the processor's cache.


class TupleIndex:
    """Numbers from 0 for distinct tuples of natural numbers, starting with those of `rows`."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rebuild(rows, len(rows))

    def _rebuild(self, rows: np.ndarray, capacity: int) -> None:
        keys = np.zeros((capacity + 1, rows.shape[1]), np.int32)
        slots = np.full(2 << capacity.bit_length(), ABSENT, np.int32)
        self.table = keys, slots, np.zeros(1, np.int64)
        for start in range(0, len(rows), _AT_ONCE):
            number_tuples(self.table, rows[start : start + _AT_ONCE].T.copy(), True)

    def __len__(self) -> int:
        return int(self.table[2][0])

    @property
    def rows(self) -> np.ndarray:
        return self.table[0][: len(self)]

    def reserve(self, more: int) -> None:
        if (needed := len(self) + more) > len(self.table[0]):
            self._rebuild(self.rows, 2 ** needed.bit_length() - 1)

    def numbers(self, tuples: np.ndarray, add: bool = False) -> np.ndarray:
        """Of each column of `tuples`, or -1."""
        self.reserve(tuples.shape[1] * add)
        return number_tuples(self.table, tuples, add)


class Trie(TupleIndex):
    """Numbers for sequences: each is a pair of 1 + the number of its start, and its last symbol."""

    def __init__(self, rows: np.ndarray | None = None) -> None:
        super().__init__(np.empty((0, 2), np.int32) if rows is None else rows)

    def walk(
        self, symbols: np.ndarray, starts: np.ndarray, stops: np.ndarray, add: bool = False
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Read `symbols[start:stop]` for each pair, as far as it is known.

        Yields, for the lengths 1, 2 and so on, which pairs have come that far, and their numbers.
        """
        which, nodes, depth = np.arange(len(starts)), np.full(len(starts), ABSENT), 0
        while (going := starts[which] + depth < stops[which]).any():
            which = which[going]
            steps = np.array([nodes[going] + 1, symbols[starts[which] + depth]], np.int32)
            nodes = self.numbers(steps, add)
            which, nodes, depth = which[nodes >= 0], nodes[nodes >= 0], depth + 1
            yield which, nodes

    def sequence(self, node: int) -> list[int]:
        symbols = []
        while node >= 0:
            start, symbol = self.rows[node].tolist()
            symbols.append(symbol)
            node = start - 1
        return symbols[::-1]
