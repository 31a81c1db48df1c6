"""Counting the pairs of words that occur near each other.

A stripe holds the rows of every S-th word, as (columns, counts, offsets).
"""

import numpy as np

from dnlp.kernels.cpu import kernel
from dnlp.kernels.cpu.contexts import BREAK, uniform
from dnlp.kernels.cpu.simd import prefetch

Stripe = tuple[np.ndarray, np.ndarray, np.ndarray]
_AHEAD = 16


@kernel
def order_by(keys: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of each key from 0 to `size` - 1 in turn, and their offsets. A counting sort."""
    offsets = np.zeros(size + 2, np.int64)
    for key in keys:
        offsets[key + 2] += key >= 0
    offsets = offsets.cumsum()
    places = np.empty(offsets[-1], np.int32)
    for place, key in enumerate(keys):
        if key >= 0:
            places[offsets[key + 1]] = place
            offsets[key + 1] += 1
    return places, offsets[:-1]


@kernel
def add_pairs(
    stripe: Stripe,
    words: np.ndarray,
    tokens: np.ndarray,
    places: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
) -> Stripe:
    """The stripe of `words`, with their neighbours in some tokens added.

    One word's row is summed at a time, in an array that stays in the cache.

    Args:
        places, starts: word w is to be counted at `places[starts[w] : starts[w + 1]]`.
        weights: of a neighbour at the distances 1, 2 and so on, within the line.
    """
    old_columns, old_counts, old_offsets = stripe
    size, room = len(starts) - 1, len(old_columns) + 1
    for word in words:
        room += min(size, 2 * len(weights) * (starts[word + 1] - starts[word]))
    columns, counts = np.empty(room, np.int32), np.empty(room, np.float32)
    offsets, sums, at = np.zeros(len(words) + 1, np.int64), np.zeros(size), 0
    for row, word in enumerate(words):
        for i in range(old_offsets[row], old_offsets[row + 1]):
            columns[at], sums[old_columns[i]] = old_columns[i], old_counts[i]
            at += 1
        for i in range(starts[word], starts[word + 1]):
            later = places[min(i + _AHEAD, len(places) - 1)]
            prefetch(tokens, later - 8)
            prefetch(tokens, later + 8)
            for side in (-1, 1):
                room_on_side = places[i] if side < 0 else len(tokens) - 1 - places[i]
                for distance in range(min(len(weights), room_on_side)):
                    other = tokens[np.uint64(places[i] + side * (distance + 1))]
                    if other == BREAK:
                        break
                    columns[np.uint64(at)] = other
                    at += sums[np.uint32(other)] == 0
                    sums[np.uint32(other)] += weights[distance]
        for i in range(offsets[row], at):
            counts[i], sums[columns[i]] = sums[columns[i]], 0
        offsets[row + 1] = at
    return columns[:at].copy(), counts[:at].copy(), offsets


@kernel
def cut_shards(stripe: Stripe, stripes: int, side: int, seed: int) -> Stripe:
    """A stripe's square shards in turn, as cells, log counts and offsets.

    Column c is column c // `stripes` of shard c % `stripes`. A cell is row * `side` + column.
    With a `seed` other than 0, each shard's cells are shuffled.
    """
    columns, counts, offsets = stripe
    cells = np.empty(len(columns), np.int32)
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            cells[i] = row * side + columns[i] // stripes
    order, edges = order_by((columns % stripes).astype(np.int32), stripes)
    for shard in range(stripes if seed else 0):
        for i in range(edges[shard], edges[shard + 1]):
            j = i + int(uniform(seed, i) * (edges[shard + 1] - i))
            order[i], order[j] = order[j], order[i]
    return cells[order], np.log(counts[order]), edges
