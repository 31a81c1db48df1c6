"""The structured perceptron (Collins, 2002), on the arrays of `dnlp.kernels.cpu.linear`."""

import numpy as np

from dnlp.kernels.cpu import chain, inline, kernel, semi_markov
from dnlp.kernels.cpu.features import TOKEN_ROWS
from dnlp.kernels.cpu.linear import Layout, score_rows, spread_segments, sum_segments
from dnlp.kernels.cpu.paths import add_path, as_segments
from dnlp.kernels.cpu.simd import whole_vectors


@kernel
def train_on(
    order: np.ndarray,
    sentences: np.ndarray,
    features: np.ndarray,
    offsets: np.ndarray,
    layout: Layout,
    longest: int | None,
    gold: np.ndarray,
    allowed: np.ndarray,
    barriers: np.ndarray,
    free: np.ndarray,
    margin: float,
    weights: np.ndarray,
    lag: np.ndarray,
    steps: int,
) -> int:
    """Decode each sentence, and on a mistake move the weights from its path to the right one.

    Args:
        order, sentences: which to take, and the first token of each.
        longest: K for segmentations, and None for chains, which compiles only what each needs.
        gold, allowed: (N,) paths; or else an (N, K, C) mask, within which the best path is right.
        barriers: (C + 1, C + 1) 0 or -inf, added to the transitions, which end `weights`.
        free: true on the weights that may change.
        margin: taken off the score of each right tag or segment before decoding.
        lag: gains each change times the `steps` before it, so that the mean of the weights after
            every step is `weights - lag / steps`.

    Returns:
        The number of sentences with a mistake.
    """
    size, mistakes = len(barriers) - 1, 0
    rows = 1 if longest is None else TOKEN_ROWS + longest
    first_transition = len(weights) - barriers.size
    transitions = barriers + weights[first_transition:].reshape(barriers.shape)
    for step, b in enumerate(order):
        start, stop = sentences[b], sentences[b + 1]
        own = offsets[start * rows : stop * rows + 1]
        by_row = score_rows(features, own, layout, weights, size)
        scores = as_segments(by_row) if longest is None else sum_segments(by_row, longest)
        if len(allowed):
            right = _best_path(_within(scores, allowed[start:stop]), transitions, longest)
        else:
            right = gold[start:stop]
        if margin:
            add_path(scores, transitions, right, -margin, scores, transitions[:0])
        found = _best_path(scores, transitions, longest)
        if (found == right).all():
            continue

        mistakes += 1
        by_score, by_transition = np.zeros_like(scores), np.zeros_like(transitions)
        add_path(scores, transitions, right, 1.0, by_score, by_transition)
        add_path(scores, transitions, found, -1.0, by_score, by_transition)
        by_row = by_score.reshape(-1, size) if longest is None else spread_segments(by_score)
        for r in range(len(by_row)):
            for label in range(size):
                change = by_row[r, label]
                if change:
                    for feature in features[own[r] : own[r + 1]]:
                        place = _place(feature, label, layout, size)
                        if place >= 0 and free[place]:
                            weights[place] += change
                            lag[place] += np.float64(change) * (steps + step)
        for i, change in enumerate(by_transition.ravel()):
            if change and free[first_transition + i]:
                weights[first_transition + i] += change
                lag[first_transition + i] += np.float64(change) * (steps + step)
                transitions.ravel()[i] += change
    return mistakes


@kernel
def _best_path(scores: np.ndarray, transitions: np.ndarray, longest: int | None) -> np.ndarray:
    path = np.empty(len(scores), np.int64)
    extent = np.zeros(1, np.int64), np.full(1, len(scores))
    if longest is None:
        emissions = scores.reshape(len(scores), -1)
        chain.viterbi(emissions, transitions, *extent, path, np.empty_like(emissions))
    else:
        semi_markov.viterbi(scores, transitions, *extent, path, np.empty_like(scores))
    return path


@inline
def _within(scores: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    masked = scores.copy()
    for i, is_allowed in enumerate(allowed.ravel()):
        if not is_allowed:
            masked.ravel()[i] = -np.inf
    return masked


@inline
def _place(feature: int, label: int, layout: Layout, size: int) -> int:
    """Where a feature's weight for a label is, or -1 if it has none."""
    full, bounds, labels = layout
    width = whole_vectors(size)
    if feature < full:
        return feature * width + label
    for k in range(bounds[feature - full], bounds[feature - full + 1]):
        if labels[k] == label:
            return full * width + int(k)
    return -1
