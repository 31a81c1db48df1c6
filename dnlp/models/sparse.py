"""Which pairs of a feature and a label have a weight, and where it is."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dnlp.data.arrays import Ragged, offsets_of
from dnlp.features.extractor import Features
from dnlp.kernels.cpu import linear
from dnlp.kernels.cpu.simd import whole_vectors, zero_table

Pairs = Literal["frequent", "seen", "all"]


@dataclass(frozen=True)
class SparseLayout:
    """A flat vector laid out as in `dnlp.kernels.cpu.linear`, with the transitions at its end."""

    size: int  # The number of labels.
    full: int
    bounds: np.ndarray
    labels: np.ndarray

    @property
    def arrays(self) -> linear.Layout:
        return self.full, self.bounds, self.labels

    @property
    def width(self) -> int:
        return whole_vectors(self.size)

    def zeros(self) -> np.ndarray:
        length = self.full * self.width + len(self.labels) + (self.size + 1) ** 2
        return zero_table(1, length)[0, :length]

    def table(self, vector: np.ndarray) -> np.ndarray:
        """(full, C) the entries of the features that have one for every label."""
        return vector[: self.full * self.width].reshape(self.full, self.width)[:, : self.size]

    def rare(self, vector: np.ndarray) -> np.ndarray:
        return vector[self.full * self.width :][: len(self.labels)]

    def transitions(self, vector: np.ndarray) -> np.ndarray:
        return vector[-((self.size + 1) ** 2) :].reshape(self.size + 1, -1)

    def of_label(self, vector: np.ndarray, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The features that have an entry for a label, and those entries."""
        places = np.flatnonzero(self.labels == label)
        rare = self.full + np.searchsorted(self.bounds, places, side="right") - 1
        entries = np.concatenate([self.table(vector)[:, label], self.rare(vector)[places]])
        return np.concatenate([np.arange(self.full), rare]), entries

    def score(self, rows: Ragged, weights: np.ndarray) -> np.ndarray:
        return linear.score_rows(rows.values, rows.offsets, self.arrays, weights, self.size)

    def add(self, rows: Ragged, amounts: np.ndarray, weights: np.ndarray) -> None:
        linear.add_rows(rows.values, rows.offsets, self.arrays, amounts, weights)

    def arrange(self, rows: Ragged) -> Ragged:
        linear.put_full_first(rows.values, rows.offsets, self.full)
        return rows


def count_uses(rows: Ragged, features: int) -> np.ndarray:
    counts = np.zeros(features, np.int64)
    np.add.at(counts, rows.values, 1)  # bincount would copy them all to int64.
    return counts


def lay_out(
    features: Features, rows: Ragged, seen: np.ndarray, size: int, pairs: Pairs, min_count: int
) -> tuple[SparseLayout, np.ndarray]:
    """Choose the weights, and renumber `features` and `rows` to suit them.

    Args:
        seen: for each feature, the packed bits of the labels that it was seen with.

    Returns:
        The layout, and a mask of the weights that can be learned.
    """
    counts = count_uses(rows, len(features))
    seen[counts < min_count] = 0
    # By this rule the full features never have more weights than the data has uses of features.
    is_full = counts >= max(min_count, 0 if pairs == "all" else whole_vectors(size))
    order = np.argsort(~is_full, kind="stable")
    features.renumber(order, rows)
    full, seen = int(is_full.sum()), seen[order]

    def unpacked(bits: np.ndarray) -> np.ndarray:
        return np.unpackbits(bits, axis=1, count=size).view(bool)

    chunks: Any = np.array_split(seen[full:], 1 + len(seen) * size // 2**22)
    labels = np.concatenate(
        [(np.flatnonzero(unpacked(x)) % size).astype(np.uint32) for x in chunks]
    )
    bounds = offsets_of(np.bitwise_count(seen[full:]).sum(1)).astype(np.uint32)
    layout = SparseLayout(size, full, bounds, labels)
    layout.arrange(rows)
    free = np.zeros(len(layout.zeros()), bool)
    layout.table(free)[:] = unpacked(seen[:full]) if pairs == "seen" else True
    layout.rare(free)[:] = True
    return layout, free
