"""Numbers for tuples and for sequences of integers."""

from collections.abc import Iterator

import numpy as np

from dnlp.kernels.cpu.features import ABSENT, number_rows


class TupleIndex:
    """Numbers from 0 for distinct rows of int32, starting with those of `rows`."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rebuild(rows, len(rows))

    def _rebuild(self, rows: np.ndarray, capacity: int) -> None:
        keys = np.empty((capacity, rows.shape[1]), np.int32)
        slots = np.full(2 << capacity.bit_length(), ABSENT, np.int32)
        self.table = keys, slots, np.zeros(1, np.int64)
        if len(rows):
            number_rows(*self.table, rows, True)

    def __len__(self) -> int:
        return int(self.table[2][0])

    @property
    def rows(self) -> np.ndarray:
        return self.table[0][: len(self)]

    def reserve(self, more: int) -> None:
        if (needed := len(self) + more) > len(self.table[0]):
            self._rebuild(self.rows, 2 ** needed.bit_length() - 1)

    def numbers(self, rows: np.ndarray, add: bool = False) -> np.ndarray:
        self.reserve(len(rows) * add)
        return number_rows(*self.table, rows, add)


class Trie(TupleIndex):
    """Numbers for sequences: each is the pair of its number without the last symbol, and that."""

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
            steps = np.empty((len(which), 2), np.int32)
            steps[:, 0], steps[:, 1] = nodes[going], symbols[starts[which] + depth]
            known = steps[:, 1] >= 0
            nodes = self.numbers(steps[known], add)
            which, nodes, depth = which[known][nodes >= 0], nodes[nodes >= 0], depth + 1
            yield which, nodes

    def sequence(self, node: int) -> list[int]:
        symbols = []
        while node >= 0:
            node, symbol = self.rows[node].tolist()
            symbols.append(symbol)
        return symbols[::-1]
