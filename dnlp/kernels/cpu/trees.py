"""Dynamic programs over labelled binary trees, in which a tree scores the sum of its spans.

    scores: (M, C) by span and label. Rows that are no span may hold anything.
    rows: (N,) for each token, the row of the span that is that token alone. Longer spans from the
        same token follow it, so span (first, last) is row `rows[first] + last - first`.
    starts, lengths: (B,) each sentence's tokens.
    tree: (M,) the label of each of its spans, and -1 elsewhere.
    inside: (M,) the log of the summed, or the best, score of the subtrees over each span.

Among equal trees the one with the lowest labels and the earliest splits wins, from the root down.
"""

import heapq

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.simd import (
    WIDTH,
    Lanes,
    exp,
    largest,
    load,
    load_some,
    maximum,
    narrowed,
    prefetch_at,
    splat,
    store,
    store_some,
    total,
    zero_where_equal,
)

_LEAST = -1e30  # Subtracting -inf from itself would give NaN.
_AHEAD = 8  # Rows.


@inline
def _smallest(like: np.ndarray) -> float:
    """Shares below this count as 0, so that their products are never slow subnormal numbers."""
    return 1e-18 if like.itemsize == 4 else 1e-150


@inline
def _exp(lanes: Lanes, floor: Lanes) -> Lanes:
    lanes = maximum(lanes, floor)
    return zero_where_equal(exp(lanes), lanes, floor)


@inline
def _fetch(scores: np.ndarray, row: int) -> None:
    for c in range(0, scores.shape[1], WIDTH):
        prefetch_at(scores, row, c)


@inline
def _best_label(scores: np.ndarray, row: int) -> float:
    size, never = scores.shape[1], splat(scores.dtype.type(-np.inf))
    whole = (size - 1) // WIDTH * WIDTH
    top = load_some(scores, row, whole, size - whole, never)
    for c in range(0, whole, WIDTH):
        top = maximum(top, load(scores, row, c))
    return largest(top)


@inline
def _label_sum(scores: np.ndarray, row: int, top: Lanes, floor: Lanes) -> float:
    size, never = scores.shape[1], splat(scores.dtype.type(-np.inf))
    whole = (size - 1) // WIDTH * WIDTH
    mass = _exp(load_some(scores, row, whole, size - whole, never) - top, floor)
    for c in range(0, whole, WIDTH):
        mass += _exp(load(scores, row, c) - top, floor)
    return total(mass)


@kernel
def inside_outside(
    scores: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    log_z: np.ndarray,
    inside: np.ndarray,
    tops: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fill in the last four. A label's marginal is `weights * exp(score - tops)` of its span.

    The charts are by width - 1 and first token, so that one vector holds 16 spans of a width.
    """
    longest, kind = lengths.max() if len(lengths) else 0, scores.dtype.type
    chart, split_tops = np.empty((2, longest, longest + WIDTH))  # Logs need the precision.
    shares, labels, split_sums = np.empty((3, longest, longest + WIDTH), kind)
    floor, one = splat(kind(np.log(_smallest(scores)))), splat(kind(1))
    for b in range(len(starts)):
        n, own = lengths[b], rows[starts[b] :]
        log_z[b], chart[:n], shares[:n] = 0, -np.inf, 0
        if n == 0:
            continue
        for i in range(n):
            for row in range(np.uint64(own[i]), np.uint64(own[i] + n - i)):
                top = _best_label(scores, row)
                tops[row] = top if top > -np.inf else 0
            for w in range(n - i):
                _fetch(scores, own[min(i + 1, n - 1)] + w)
                shift = splat(tops[np.uint64(own[i] + w)])
                labels[w, i] = _label_sum(scores, own[i] + w, shift, floor)

        split_tops[0], split_sums[0] = 0, 1
        for w in range(n):
            for i in range(0, n - w if w else 0, WIDTH):
                best, mass = splat(_LEAST), splat(kind(0))
                for k in range(w):
                    best = maximum(best, _splits(chart, w, i, k))
                for k in range(w):
                    mass += _exp(narrowed(_splits(chart, w, i, k) - best, scores), floor)
                store(split_tops, w, i, best)
                store(split_sums, w, i, mass)
            for i in range(np.uint64(n - w)):
                cell, summed = np.uint64(own[i] + w), np.log(labels[w, i] * split_sums[w, i])
                chart[w, i] = inside[cell] = tops[cell] + split_tops[w, i] + summed

        # A span's probability passes down to the children of each split, in proportion.
        log_z[b], shares[n - 1, 0] = chart[n - 1, 0], chart[n - 1, 0] != -np.inf
        for w in range(n - 1, -1, -1):
            for i in range(np.uint64(n - w)):
                weights[np.uint64(own[i] + w)] = shares[w, i] / max(labels[w, i], kind(1))
            for i in range(0, n - w if w else 0, WIDTH):
                best, least = load(split_tops, w, i), splat(kind(_smallest(scores)))
                share = maximum(load(shares, w, i) / maximum(load(split_sums, w, i), one), least)
                share = zero_where_equal(share, share, least)
                for k in range(w):
                    part = share * _exp(narrowed(_splits(chart, w, i, k) - best, scores), floor)
                    store(shares, k, i, load(shares, k, i) + part)
                    store(shares, w - k - 1, i + k + 1, load(shares, w - k - 1, i + k + 1) + part)


@inline
def _splits(chart: np.ndarray, w: int, first: int, k: int) -> Lanes:
    """`_children` of 16 spans."""
    return load(chart, k, first) + load(chart, w - k - 1, first + k + 1)


@kernel
def spread_labels(
    scores: np.ndarray, tops: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """`out = weights * exp(scores - tops)`, and 0 in the rows that have no weight."""
    size, kind = scores.shape[1], scores.dtype.type
    whole, floor = (size - 1) // WIDTH * WIDTH, splat(kind(np.log(_smallest(scores))))
    for row in range(len(scores)):
        top, weight, last = splat(tops[row]), splat(weights[row]), splat(kind(0))
        if abs(weights[row]) < _smallest(scores):
            for c in range(0, whole, WIDTH):
                store(out, row, c, last)
        else:
            _fetch(scores, row + _AHEAD)
            for c in range(0, whole, WIDTH):
                store(out, row, c, weight * _exp(load(scores, row, c) - top, floor))
            last = weight * _exp(load_some(scores, row, whole, size - whole, top) - top, floor)
        if row + WIDTH < len(scores):  # It runs into rows that are yet to be written.
            store(out, row, whole, last)
        else:  # Which is slow on some processors.
            store_some(out, row, whole, size - whole, last)


@kernel
def cky(
    scores: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    inside: np.ndarray,
) -> None:
    """Fill in the score of the best subtree over each span."""
    for b in range(len(starts)):
        n, own = lengths[b], rows[starts[b] :]
        for i in range(n - 1, -1, -1):
            for w in range(n - i):
                best = -np.inf if w else 0.0
                for k in range(w):
                    best = max(best, _children(inside, own, i, w, k))
                inside[own[i] + w] = best + _best_label(scores, own[i] + w)


@inline
def _children(inside: np.ndarray, rows: np.ndarray, first: int, w: int, k: int) -> float:
    """Of the span of w + 1 tokens whose left child has k + 1."""
    return inside[rows[first] + k] + inside[rows[first + k + 1] + w - k - 1]


@inline
def _choose(options: np.ndarray, is_random: bool) -> int:
    chosen, best = 0, -np.inf
    for i in range(len(options)):
        score = options[i] + (np.random.gumbel(0.0, 1.0) if is_random else 0.0)
        if score > best:
            chosen, best = i, score
    return chosen


@kernel
def descend(
    scores: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    inside: np.ndarray,
    seed: int,
    tree: np.ndarray,
) -> None:
    """Choose labels and splits from the root down: the best or, with a seed from 0, at random."""
    if seed >= 0:
        np.random.seed(seed)
    splits = np.empty(len(rows))
    for b in range(len(starts)):
        n, own = lengths[b], rows[starts[b] :]
        if n == 0 or inside[own[0] + n - 1] == -np.inf:
            continue
        waiting = [(0, n - 1)]
        while waiting:
            i, w = waiting.pop()
            tree[own[i] + w] = _choose(scores[own[i] + w], seed >= 0)
            for k in range(w):
                splits[k] = _children(inside, own, i, w, k)
            if w:
                k = _choose(splits[:w], seed >= 0)
                waiting += [(i, k), (i + k + 1, w - k - 1)]


@kernel
def list_spans(trees: np.ndarray, lengths: np.ndarray, size: int, places: np.ndarray) -> int:
    """Fill in (B, 2T - 1) where the spans of (B, T, T) trees lie among (T, T, C) scores.

    Returns the first sentence whose labels make no binary tree, or -1.
    """
    for b in range(len(trees)):
        tree, n, count = trees[b], lengths[b], 0
        for i in range(n):
            for j in range(np.uint64(i), np.uint64(n)):
                count += tree[i, j] >= 0
        if count != max(0, 2 * n - 1):
            return b
        waiting = [(0, n - 1)]
        for place in range(count):
            first, last = waiting.pop()
            if not 0 <= tree[first, last] < size:
                return b
            places[b, place] = (first * len(tree) + last) * size + tree[first, last]
            split = last - 1
            while split > first and tree[first, split] < 0:
                split -= 1
            if first < last:
                waiting.append((first, split))
                waiting.append((split + 1, last))
    return -1


@kernel
def n_best(
    scores: np.ndarray, rows: np.ndarray, inside: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """One sentence's best trees, (n or fewer, 2T - 1, 3) as first token, last token and label,
    and how far each scores below the first.

    An A* search from the root down, which never takes a wrong turn because CKY's `inside` knows
    the best completion of every part of a tree.
    """
    waiting = [(0, len(rows) - 1, -1)]  # Stacks of spans: first token, width - 1, and the rest.
    parts = [(0, 0, 0, -1, 0)]  # A span, its label, the part before, and the stack still to do.
    queue = [(0.0, 0)]  # Regret and -part, so that ties go to the newest.
    ends, regrets = [0] * 0, [0.0] * 0
    while queue and len(ends) < n:
        regret, newest = heapq.heappop(queue)
        if parts[-newest][4] < 0:
            ends.append(-newest)
            regrets.append(regret)
            continue
        i, w, rest = waiting[parts[-newest][4]]
        labels, splits = scores[rows[i] + w].astype(np.float64), np.zeros(max(w, 1))
        for k in range(w):
            splits[k] = _children(inside, rows, i, w, k)
        by_label = np.argsort(-labels, kind="mergesort")
        by_split = np.argsort(-splits, kind="mergesort")
        for rank in range(min(n, len(splits)) - 1, -1, -1):
            k, stack = by_split[rank], len(waiting) + 1 if w else rest
            if w:
                waiting += [(i + k + 1, w - k - 1, rest), (i, k, stack - 1)]
            for c in by_label[: n // (rank + 1)][::-1]:  # Any other is behind n better choices.
                if labels[c] + splits[k] > -np.inf:
                    loss = (labels[by_label[0]] - labels[c]) + (splits[by_split[0]] - splits[k])
                    heapq.heappush(queue, (regret + loss, -len(parts)))
                    parts.append((i, i + w, c, -newest, stack))

    trees = np.empty((len(ends), 2 * len(rows) - 1, 3), np.int64)
    for rank, part in enumerate(ends):
        for span in trees[rank]:
            span[0], span[1], span[2], part, _ = parts[part]
    return trees, np.array(regrets)
