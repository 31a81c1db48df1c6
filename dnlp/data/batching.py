"""Batches of similar lengths, so that little time goes on padding."""

from itertools import pairwise

import numpy as np


def by_length(order: np.ndarray, lengths: np.ndarray, rows: int, cells: int) -> list[np.ndarray]:
    """Sort the non-empty rows of `order`, and cut them into batches.

    A batch has at most `rows` rows and, once padded, `cells` cells, unless one row alone has more.
    """
    order = order[lengths[order] > 0]
    order = order[np.argsort(-lengths[order], kind="stable")]
    batches, start = [], 0
    while start < len(order):
        size = max(1, min(rows, cells // lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches


def for_inference(lengths: np.ndarray, cells: int) -> list[np.ndarray]:
    return by_length(np.arange(len(lengths)), lengths, len(lengths), cells)


def for_training(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A new draw of batches of `size` rows, in random order. Very long rows get smaller batches."""
    batches = by_length(rng.permutation(len(lengths)), lengths, size, cells=size * 256)
    return [batches[i] for i in rng.permutation(len(batches))]


def with_empty_rows(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    return for_training(lengths.clip(1), size, rng)


def at_random(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """For a model that needs no padding."""
    return np.array_split(rng.permutation(len(lengths)), -(-len(lengths) // size))


def blocks(offsets: np.ndarray, tokens: int = 2048) -> list[np.ndarray]:
    """Cut rows' offsets into runs of about `tokens`, whose scores stay in the processor's cache."""
    if offsets[-1] <= tokens:
        return [offsets]
    cuts = np.union1d(np.searchsorted(offsets, np.arange(0, offsets[-1], tokens)), len(offsets) - 1)
    return [offsets[start : stop + 1] for start, stop in pairwise(cuts.tolist())]
