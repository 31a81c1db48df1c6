"""Linear models over rows of sparse binary features.

    features, offsets: row r has the features `features[offsets[r] : offsets[r + 1]]`.
    layout: (full, bounds, labels). Each of the first `full` features has a weight for every label,
        in whole vectors. Feature `full + i` has only those for `labels[bounds[i] : bounds[i + 1]]`.
    weights: those of the full features, and then one for each entry of `labels`.

Word frequencies make this fast and small: most uses are of a few thousand features, which take a
vector addition each, while most features are rare and go with one label.
"""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.features import TOKEN_ROWS
from dnlp.kernels.cpu.simd import WIDTH, load, padded_zeros, splat, store

Layout = tuple[int, np.ndarray, np.ndarray]
_AT_ONCE = 8


@inline
def _parts(weights: np.ndarray, full: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    return weights[: full * width].reshape(full, width), weights[full * width :]


@inline
def _room_for_places(offsets: np.ndarray, size: int) -> np.ndarray:
    most = 0
    for r in range(len(offsets) - 1):
        most = max(most, offsets[r + 1] - offsets[r])
    return np.empty(most * size + _AT_ONCE, np.uint32)


@inline
def _list_rare(own: np.ndarray, layout: Layout, places: np.ndarray) -> tuple[int, np.int64]:
    """Count a row's full features, and list and count the `places` of the others' weights.

    Writing a fixed number of places for each, and keeping only its own, leaves the processor no
    short loops whose ends it would guess wrong.
    """
    full, bounds, _ = layout
    middle, count = 0, np.uint64(0)
    for i in range(len(own)):
        middle += own[i] < full
    for i in range(middle, len(own)):
        rare = np.uint32(own[np.uint32(i)] - full)
        first, stop = bounds[rare], bounds[rare + np.uint32(1)]
        for k in range(_AT_ONCE):
            places[count + np.uint32(k)] = first + np.uint32(k)
        for k in range(_AT_ONCE, stop - first):
            places[count + np.uint32(k)] = first + np.uint32(k)
        count += stop - first
    return middle, np.int64(count)


@kernel
def put_full_first(features: np.ndarray, offsets: np.ndarray, full: int) -> None:
    """Order each row as the kernels below need it."""
    for r in range(len(offsets) - 1):
        front = offsets[r]
        for i in range(offsets[r], offsets[r + 1]):
            feature = features[i]
            features[i], features[front] = features[front], feature
            front += feature < full


@kernel
def score_rows(
    features: np.ndarray, offsets: np.ndarray, layout: Layout, weights: np.ndarray, size: int
) -> np.ndarray:
    """(rows, C) the sum of each row's weights for each label."""
    scores, row = np.empty((len(offsets) - 1, size), np.float32), padded_zeros(1, size, weights)
    table, rare = _parts(weights, layout[0], row.shape[1])
    labels, places = layout[2], _room_for_places(offsets, size)
    for r in range(len(scores)):
        own = features[offsets[r] : offsets[r + 1]]
        full, count = _list_rare(own, layout, places)
        for j in range(0, size, WIDTH):
            total = splat(np.float32(0))
            for i in range(full):
                total += load(table, np.uint32(own[i]), j)
            store(row, 0, j, total)
        for i in range(count):
            row[0, labels[places[i]]] += rare[places[i]]
        for j in range(size):
            scores[r, j] = row[0, j]
    return scores


@kernel
def add_rows(
    features: np.ndarray,
    offsets: np.ndarray,
    layout: Layout,
    amounts: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Add `amounts` (rows, C) to each row's weights: the transpose of `score_rows`."""
    size = amounts.shape[1]
    row = padded_zeros(1, size, weights)
    table, rare = _parts(weights, layout[0], row.shape[1])
    labels, places = layout[2], _room_for_places(offsets, size)
    for r in range(len(amounts)):
        own = features[offsets[r] : offsets[r + 1]]
        for j in range(size):
            row[0, j] = amounts[r, j]
        full, count = _list_rare(own, layout, places)
        for i in range(count):
            rare[places[i]] += row[0, labels[places[i]]]
        for j in range(0, size, WIDTH):
            amount = load(row, 0, j)
            for i in range(full):
                feature = np.uint32(own[i])
                store(table, feature, j, load(table, feature, j) + amount)


@kernel
def mark_pairs(
    features: np.ndarray, offsets: np.ndarray, possible: np.ndarray, seen: np.ndarray
) -> None:
    """Give each feature's bits in `seen` those of its row in `possible`, both as from packbits."""
    for r in range(len(possible)):
        for j in range(possible.shape[1]):
            if possible[r, j]:
                for i in range(offsets[r], offsets[r + 1]):
                    seen[features[i], j] |= possible[r, j]


@kernel
def sum_segments(rows: np.ndarray, longest: int) -> np.ndarray:
    """(N, K, C) scores of segments, from those of the rows of `dnlp.kernels.cpu.features`.

    Label 0 is for tokens outside spans, each of which is a segment of its own.
    """
    size = rows.shape[1]
    parts = rows.reshape(-1, TOKEN_ROWS + longest, size)
    scores = np.full((len(parts), longest, size), -np.inf, rows.dtype)
    for t in range(len(parts)):
        for c in range(size):
            so_far = parts[t, 1, c]
            for k in range(min(longest if c else 1, len(parts) - t)):
                so_far += parts[t + k, 0, c]
                scores[t, k, c] = so_far + parts[t + k, 2, c] + parts[t, TOKEN_ROWS + k, c]
    return scores


@kernel
def spread_segments(amounts: np.ndarray) -> np.ndarray:
    """Give each segment's amount to all the rows that score it: the transpose of the above."""
    length, longest, size = amounts.shape
    parts = np.zeros((length, TOKEN_ROWS + longest, size), amounts.dtype)
    for t in range(length):
        for c in range(size):
            as_long = amounts.dtype.type(0)
            for k in range(min(longest, length - t) - 1, -1, -1):
                as_long += amounts[t, k, c]
                parts[t + k, 0, c] += as_long
                parts[t + k, 2, c] += amounts[t, k, c]
                parts[t, TOKEN_ROWS + k, c] = amounts[t, k, c]
            parts[t, 1, c] = as_long
    return parts.reshape(-1, size)


@kernel
def sum_spans(scores: np.ndarray, starts: np.ndarray) -> None:
    """Add its tokens' rows to each span's, in the layout of `dnlp.features.charts`."""
    so_far = np.empty(scores.shape[1], scores.dtype)
    for t in range(len(starts) - 1):
        for c in range(len(so_far)):
            so_far[c] = scores[starts[t] + 1, c]
        for k in range(starts[t + 1] - starts[t] - TOKEN_ROWS):
            span, inner = scores[starts[t] + TOKEN_ROWS + k], scores[starts[t + k]]
            last = scores[starts[t + k] + 2]
            for c in range(len(so_far)):
                so_far[c] += inner[c]
                span[c] += so_far[c] + last[c]


@kernel
def spread_spans(amounts: np.ndarray, starts: np.ndarray) -> None:
    """Add each span's amount to its tokens' rows: the transpose of the above."""
    as_long = np.empty(amounts.shape[1], amounts.dtype)
    for t in range(len(starts) - 1):
        as_long[:] = 0
        for k in range(starts[t + 1] - starts[t] - TOKEN_ROWS - 1, -1, -1):
            span, inner = amounts[starts[t] + TOKEN_ROWS + k], amounts[starts[t + k]]
            last = amounts[starts[t + k] + 2]
            for c in range(len(as_long)):
                as_long[c] += span[c]
                inner[c] += as_long[c]
                last[c] += span[c]
        for c in range(len(as_long)):
            amounts[starts[t] + 1, c] = as_long[c]


@kernel
def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` on this thread alone, and quick where `left` is mostly zeros."""
    out = np.zeros((left.shape[0], right.shape[1]))
    for i in range(left.shape[0]):
        for k in range(left.shape[1]):
            factor = left[i, k]
            if factor:
                for j in range(right.shape[1]):
                    out[i, j] += factor * right[k, j]
    return out
