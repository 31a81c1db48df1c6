"""Flat integer arrays, which is how text is held once it has been read."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where rows of these lengths start when laid end to end, and where the last one stops."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, laid end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)


def numbered(strings: Iterable[str], start: int = 0) -> dict[str, int]:
    return dict(zip(strings, count(start)))


def pack_strings(strings: Iterable[str]) -> np.ndarray:
    """A long list of strings as one array of JSON's bytes, which is quick to copy and to save."""
    return np.frombuffer(json.dumps(list(strings)).encode(), np.uint8)


def unpack_strings(packed: np.ndarray) -> list[str]:
    return json.loads(packed.tobytes())


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths: row i is `values[offsets[i] : offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        values = np.fromiter(chain.from_iterable(rows), np.int64)
        return cls(values, offsets_of([len(row) for row in rows]))

    @classmethod
    def of_one_each(cls, values: Iterable[int]) -> "Ragged":
        return cls(array := np.fromiter(values, np.int64), np.arange(len(array) + 1))

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.arange(len(self)).repeat(self.lengths)

    def take(self, rows: np.ndarray) -> "Ragged":
        lengths = self.lengths[rows]
        return Ragged(self.values[ranges(self.offsets[rows], lengths)], offsets_of(lengths))

    def where(self, is_kept: np.ndarray) -> "Ragged":
        """The same rows, with only some of their values."""
        places = np.flatnonzero(is_kept)
        return Ragged(self.values[places], places.searchsorted(self.offsets))

    def sums(self, values: np.ndarray, dtype: type) -> np.ndarray:
        """Of a number for each value, in each row. No row may be empty."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=dtype)

    def tally(self, places: np.ndarray) -> np.ndarray:
        """How many of these ascending indices into `values` lie in each row."""
        return np.diff(places.searchsorted(self.offsets))

    def grid(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(B, T) indices into `values` for some non-empty rows, and their mask.

        Padding repeats a row's last index.
        """
        lengths = self.lengths[rows, None]
        columns = np.arange(lengths.max())
        return self.offsets[rows, None] + np.minimum(columns, lengths - 1), columns < lengths


@dataclass(frozen=True)
class Column:
    """A string for each token, each distinct string held once: token i is `types[ids[i]]`."""

    types: Sequence[str]
    ids: np.ndarray

    @classmethod
    def from_strings(cls, strings: Iterable[str]) -> "Column":
        index: dict[str, int] = defaultdict(count().__next__)
        ids = np.fromiter(map(index.__getitem__, strings), np.int64)
        return cls(list(index), ids)

    def strings(self) -> list[str]:
        return np.array(self.types, object)[self.ids].tolist()

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.ids, minlength=len(self.types))
        return dict(zip(self.types, counts.tolist(), strict=True))

    def ids_in(self, types: Sequence[str]) -> np.ndarray:
        """Each token's index in another list of strings, or -1."""
        index = numbered(types)
        return np.array([index.get(string, -1) for string in self.types], np.int64)[self.ids]
