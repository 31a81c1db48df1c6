"""Passes over bags of n-grams that train a classifier, a text at a time."""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.bags import BagArrays, add_weighted, weighted_sum
from dnlp.kernels.cpu.simd import (
    WIDTH,
    Lanes,
    exp,
    largest,
    load,
    maximum,
    minimum,
    padded_zeros,
    prefetch,
    splat,
    store,
    total,
    whole_vectors,
)

LOGISTIC, HINGE, SQUARED_HINGE = range(3)
_TINY, _HUGE = np.float32(1e-30), np.float32(1e30)
_AHEAD = 4  # Texts.


@inline
def _fetch_ahead(order: np.ndarray, k: int, bags: BagArrays, table: np.ndarray) -> None:
    """In a random order every text would wait for memory three times, each on the last."""
    features, values, offsets = bags
    if k + 3 * _AHEAD < len(order):
        prefetch(offsets, order[k + 3 * _AHEAD])
        r = order[k + 2 * _AHEAD]
        for i in offsets[r], offsets[r] + WIDTH, offsets[r + 1] - 1:
            prefetch(features, i)
            prefetch(values, i)
        r = order[k + _AHEAD]
        for i in range(np.uint64(offsets[r]), np.uint64(offsets[r + 1])):
            prefetch(table, features[i])


@inline
def _class_rows(size: int, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(1, width) ones on the real classes; and a row of which `_one_hot` reads a stretch."""
    real, spike = padded_zeros(1, size, like), padded_zeros(1, 2 * whole_vectors(size), like)
    real[0, :size], spike[0, real.shape[1]] = 1, 1
    return real, spike


@inline
def _one_hot(spike: np.ndarray, gold: int, column: int) -> Lanes:
    return load(spike, 0, spike.shape[1] // 2 - gold + column)


@inline
def _softmax(row: np.ndarray, real: np.ndarray, gold: int) -> float:
    """Make probabilities of a (1, width) row of scores, and return the log loss."""
    one, top, mass = splat(np.float32(1)), splat(np.float32(-np.inf)), splat(np.float32(0))
    own = row[0, gold]
    for j in range(0, row.shape[1], WIDTH):
        store(row, 0, j, load(row, 0, j) + (load(real, 0, j) - one) * splat(_HUGE))
        top = maximum(top, load(row, 0, j))
    highest = largest(top)
    for j in range(0, row.shape[1], WIDTH):
        powers = exp(maximum(load(row, 0, j) - splat(highest), splat(np.float32(-30))))
        store(row, 0, j, powers * load(real, 0, j))
        mass += load(row, 0, j)
    whole = total(mass)
    for j in range(0, row.shape[1], WIDTH):
        store(row, 0, j, load(row, 0, j) / splat(whole))
    return highest - own + np.log(whole)


@inline
def _logistic_step(
    rows: tuple, duals: np.ndarray, r: int, gold: int, cost: np.float32
) -> tuple[float, float]:
    """The duals stand for a distribution q, as `cost * (gold - q)`. Move it towards the model's.

    The step is Newton's with the entropy's curvature at its least, so that it never overshoots.
    """
    scores, squares, steps, real, spike = rows
    loss = _softmax(scores, real, gold)
    slopes = lengths = splat(np.float32(0))
    for j in range(0, scores.shape[1], WIDTH):
        q, p = _one_hot(spike, gold, j) - load(duals, r, j) / splat(cost), load(scores, 0, j)
        store(steps, 0, j, q - p)
        lengths += (q - p) * (q - p)
        slopes += (q - p) * (q - p) / (maximum(q, p) + splat(_TINY))
    slope = total(slopes)
    size = splat(cost * slope / (slope + cost * squares[0, 0] * total(lengths) + _TINY))
    for j in range(0, scores.shape[1], WIDTH):
        store(steps, 0, j, size * load(steps, 0, j))
        store(duals, r, j, load(duals, r, j) + load(steps, 0, j))
    return cost * loss, cost * slope / 2


@inline
def _hinge_step(
    rows: tuple, duals: np.ndarray, r: int, gold: int, cost: np.float32, is_squared: bool
) -> tuple[float, float]:
    """Each class against the rest: set its dual to the best allowed (Hsieh et al., 2008)."""
    scores, squares, steps, real, spike = rows
    half = splat(np.float32(0.5))
    diagonal = splat(np.float32(0.5) / cost if is_squared else _TINY)
    most = splat(np.float32(np.inf) if is_squared else cost)
    zero = losses = bounds = splat(np.float32(0))
    for j in range(0, scores.shape[1], WIDTH):
        sign = _one_hot(spike, gold, j) / half - load(real, 0, j)
        shortfall, dual = load(real, 0, j) - sign * load(scores, 0, j), load(duals, r, j)
        hinge = maximum(shortfall, zero)
        losses += hinge * hinge if is_squared else hinge
        bounds += dual * (shortfall - half * diagonal * dual)
        moved = dual + (shortfall - diagonal * dual) / (load(squares, 0, j) + diagonal)
        store(duals, r, j, minimum(maximum(moved, zero), most))
        store(steps, 0, j, sign * (load(duals, r, j) - dual))
    return cost * total(losses), cost * total(losses) - total(bounds)


@kernel
def ascend_dual(
    order: np.ndarray,
    bags: BagArrays,
    gold: np.ndarray,
    costs: np.ndarray,
    size: int,
    loss: int,
    scales: np.ndarray | None,
    duals: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, float]:
    """Improve the duals of the texts in `order`, and keep `weights` their sum over the bags.

    Args:
        size: the number of classes.
        scales: (F, width) for NBSVM, the square of each feature's multiplier for each class.

    Returns:
        The summed loss, and the duality gap, each as it was before a text's own step.
    """
    features, values, offsets = bags
    scores, squares = padded_zeros(1, size, weights), padded_zeros(1, size, weights)
    steps, (real, spike) = padded_zeros(1, size, weights), _class_rows(size, weights)
    rows = scores, squares, steps, real, spike
    losses = gaps = 0.0
    for k, r in enumerate(order):
        _fetch_ahead(order, k, bags, weights)
        later = order[min(k + _AHEAD, len(order) - 1)]
        prefetch(duals, later), prefetch(gold, later), prefetch(costs, later)
        first, stop = np.uint64(offsets[r]), np.uint64(offsets[r + 1])
        for j in range(0, size, WIDTH):
            score = square = splat(np.float32(0))
            for i in range(first, stop):
                value = splat(values[i])
                score += value * load(weights, features[i], j)
                square += value * (
                    value if scales is None else value * load(scales, features[i], j)
                )
            store(scores, 0, j, score)
            store(squares, 0, j, square)
        if loss == LOGISTIC:
            own, gap = _logistic_step(rows, duals, r, gold[r], costs[r])
        else:
            own, gap = _hinge_step(rows, duals, r, gold[r], costs[r], loss == SQUARED_HINGE)
        losses, gaps = losses + own, gaps + gap
        if loss != LOGISTIC and own == gap == 0:  # Beyond the margin, as many texts soon are.
            continue
        for j in range(0, size, WIDTH):
            step = load(steps, 0, j)
            if scales is None:
                add_weighted(bags, r, weights, j, step)
            else:
                for i in range(first, stop):
                    amounts = splat(values[i]) * step * load(scales, features[i], j)
                    store(weights, features[i], j, load(weights, features[i], j) + amounts)
    return losses, gaps


@kernel
def descend_averaged(
    order: np.ndarray,
    bags: BagArrays,
    gold: np.ndarray,
    rates: np.ndarray,
    vectors: np.ndarray,
    output: np.ndarray,
) -> float:
    """A step of SGD on the log loss of `softmax(output @ (bag @ vectors))` for each text."""
    size, width = output.shape
    hidden, scores = padded_zeros(1, width, output), padded_zeros(1, size, output)
    losses, (real, _) = 0.0, _class_rows(size, output)
    for k, r in enumerate(order):
        _fetch_ahead(order, k, bags, vectors)
        prefetch(gold, order[min(k + _AHEAD, len(order) - 1)])
        for j in range(0, width, WIDTH):
            store(hidden, 0, j, weighted_sum(bags, r, vectors, j))
        for c in range(size):
            products = splat(np.float32(0))
            for j in range(0, width, WIDTH):
                products += load(output, c, j) * load(hidden, 0, j)
            scores[0, c] = total(products)
        losses += _softmax(scores, real, gold[r])
        for j in range(0, width, WIDTH):
            by_hidden = splat(np.float32(0))
            for c in range(size):
                step = splat(rates[k] * (np.float32(c == gold[r]) - scores[0, c]))
                by_hidden += step * load(output, c, j)
                store(output, c, j, load(output, c, j) + step * load(hidden, 0, j))
            add_weighted(bags, r, vectors, j, by_hidden)
    return losses
