"""Passes over bags of n-grams that train a classifier, a text at a time."""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.bags import BagArrays, add_weighted, weighted_sum
from dnlp.kernels.cpu.simd import WIDTH, exp, load, maximum, padded_zeros, splat, store, total

LOGISTIC, HINGE, SQUARED_HINGE = range(3)


@inline
def _softmax(row: np.ndarray, size: int, gold: int) -> float:
    """Make probabilities of the first `size` scores of (1, width). Return the log loss."""
    top = row[0, 0]
    for c in range(1, size):
        top = max(top, row[0, c])
    loss, mass = top - row[0, gold], np.float32(0)
    for j in range(0, size, WIDTH):
        store(row, 0, j, exp(maximum(load(row, 0, j) - splat(top), splat(np.float32(-60)))))
    for c in range(size):
        mass += row[0, c]
    for j in range(0, size, WIDTH):
        store(row, 0, j, load(row, 0, j) / splat(mass))
    return loss + np.log(mass)


@inline
def _logistic_step(
    scores: np.ndarray, duals: np.ndarray, gold: int, cost: float, square: float, steps: np.ndarray
) -> tuple[float, float]:
    """The duals stand for a distribution q, as `cost * (gold - q)`. Move it towards the model's.

    The step is Newton's with the entropy's curvature at its least, and so never lowers the dual
    objective by overshooting that of the other term.
    """
    loss = _softmax(scores, len(duals), gold)
    slope = length = 0.0
    for c in range(len(duals)):
        q = (c == gold) - duals[c] / cost
        steps[0, c] = q - scores[0, c]
        length += steps[0, c] ** 2
        slope += steps[0, c] ** 2 / max(q, scores[0, c])
    size = cost * slope / (slope + cost * square * length + 1e-30)
    for c in range(len(duals)):
        steps[0, c] *= size
        duals[c] += steps[0, c]
    return cost * loss, cost * slope / 2


@inline
def _hinge_step(
    scores: np.ndarray,
    duals: np.ndarray,
    gold: int,
    cost: float,
    squares: np.ndarray,
    is_squared: bool,
    steps: np.ndarray,
) -> tuple[float, float]:
    """Each class against the rest: set its dual to the best allowed (Hsieh et al., 2008)."""
    diagonal, most = (0.5 / cost, np.inf) if is_squared else (0.0, cost)
    loss = gap = 0.0
    for c in range(len(duals)):
        sign = 2 * (c == gold) - 1
        shortfall, dual = 1 - sign * scores[0, c], duals[c]
        own = cost * max(shortfall, 0.0) * (shortfall if is_squared else 1.0)
        loss, gap = loss + own, gap + own - dual * (shortfall - diagonal * dual / 2)
        moved = dual + (shortfall - diagonal * dual) / (squares[0, c] + diagonal)
        duals[c] = min(max(moved, 0.0), most)
        steps[0, c] = sign * (duals[c] - dual)
    return loss, gap


@kernel
def ascend_dual(
    order: np.ndarray,
    bags: BagArrays,
    gold: np.ndarray,
    costs: np.ndarray,
    loss: int,
    scales: np.ndarray | None,
    duals: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, float]:
    """Improve the duals of the texts in `order`, and keep `weights` their sum over the bags.

    Args:
        scales: (F, width) for NBSVM, the square of each feature's multiplier for each class.

    Returns:
        The summed loss, and the duality gap, each as it was before a text's own step.
    """
    features, values, offsets = bags
    width = weights.shape[1]
    scores, squares = padded_zeros(1, width, weights), padded_zeros(1, width, weights)
    steps = padded_zeros(1, width, weights)
    losses = gaps = 0.0
    for r in order:
        first, stop = np.uint64(offsets[r]), np.uint64(offsets[r + 1])
        for j in range(0, width, WIDTH):
            store(scores, 0, j, weighted_sum(bags, r, weights, j))
            square = splat(np.float32(0))
            for i in range(first, stop):
                term = splat(values[i] * values[i])
                square += term if scales is None else term * load(scales, features[i], j)
            store(squares, 0, j, square)
        if loss == LOGISTIC:
            own, gap = _logistic_step(scores, duals[r], gold[r], costs[r], squares[0, 0], steps)
        else:
            is_squared = loss == SQUARED_HINGE
            own, gap = _hinge_step(scores, duals[r], gold[r], costs[r], squares, is_squared, steps)
        losses, gaps = losses + own, gaps + gap
        for j in range(0, width, WIDTH):
            step = load(steps, 0, j)
            if total(step * step) == 0:  # Beyond the margin, as most texts soon are.
                continue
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
    losses = 0.0
    for k, r in enumerate(order):
        for j in range(0, width, WIDTH):
            store(hidden, 0, j, weighted_sum(bags, r, vectors, j))
        for c in range(size):
            products = splat(np.float32(0))
            for j in range(0, width, WIDTH):
                products += load(output, c, j) * load(hidden, 0, j)
            scores[0, c] = total(products)
        losses += _softmax(scores, size, gold[r])
        for j in range(0, width, WIDTH):
            by_hidden = splat(np.float32(0))
            for c in range(size):
                step = splat(rates[k] * (np.float32(c == gold[r]) - scores[0, c]))
                by_hidden += step * load(output, c, j)
                store(output, c, j, load(output, c, j) + step * load(hidden, 0, j))
            add_weighted(bags, r, vectors, j, by_hidden)
    return losses
