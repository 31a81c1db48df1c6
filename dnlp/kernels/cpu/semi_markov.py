"""Forward-backward and Viterbi over segmentations (Sarawagi and Cohen, 2004).

The arguments are those of `dnlp.kernels.cpu.chain`, with (N, K, C) where it has (N, C): a segment
goes by its first token, its length - 1 and its label. Segments that pass the end of their sentence
are never read. Paths are those of `dnlp.kernels.cpu.paths`.

Each position takes two steps, of C * C and K * C terms, where one would have K * C * C:

    opening[t, j] = sum over i of closing[t - 1, i] + transitions[i, j]
    closing[t, j] = sum over k of opening[t - k, j] + scores[t - k, k, j]

Both tables are logarithms in float64.
"""

import math

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.paths import add_path, backtrace, path_loss
from dnlp.kernels.cpu.simd import (
    WIDTH,
    exp,
    load,
    maximum,
    padded_zeros,
    splat,
    store,
    zero_where_equal,
)


@kernel
def forward_backward(
    scores: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    tags: np.ndarray,
    exact: bool,
    values: np.ndarray,
    marginals: np.ndarray,
    counts: np.ndarray,
    log_alpha: np.ndarray,
) -> None:
    """Fill in each sentence's log partition and its gradient. It is always `exact`."""
    no_counts = np.empty((0, 0), scores.dtype)
    for b in range(len(starts)):
        rows = slice(starts[b], starts[b] + lengths[b])
        pairs = counts[b % len(counts)] if len(counts) else no_counts
        values[b] = 0
        if lengths[b]:
            out = (marginals[rows], pairs, log_alpha[rows])
            log_z = sum_paths(scores[rows], transitions, *out)
            if len(tags):
                score = add_path(scores[rows], transitions, tags[rows], -1.0, out[0], pairs)
                log_z = path_loss(log_z, score)
            values[b] = log_z


@inline
def _normalize(terms: np.ndarray, rows: int, log_sums: np.ndarray) -> None:
    """Turn the logarithms in each column of `terms[:rows]` into shares of their sum."""
    spare, negligible, one = len(terms) - 2, splat(-80.0), splat(1.0)
    for j in range(0, len(log_sums), WIDTH):
        top, mass = splat(-1e300), splat(0.0)
        for i in range(rows):
            top = maximum(top, load(terms, i, j))
        for i in range(rows):
            gap = maximum(load(terms, i, j) - top, negligible)
            share = zero_where_equal(exp(gap), gap, negligible)
            store(terms, i, j, share)
            mass += share
        scale = one / maximum(mass, one)
        for i in range(rows):
            store(terms, i, j, load(terms, i, j) * scale)
        store(terms, spare, j, top)
        store(terms, spare + 1, j, mass)
    for j in range(len(log_sums)):
        log_sums[j] = terms[spare, j] + math.log(terms[spare + 1, j])


@inline
def _open(closing: np.ndarray, into: np.ndarray, terms: np.ndarray, opening: np.ndarray) -> None:
    """Sum over the label before, and leave P(label before | label) in `terms`."""
    for i in range(len(closing)):
        for j in range(len(opening)):
            terms[i, j] = closing[i] + into[i, j]
    _normalize(terms, len(closing), opening)


@kernel
def sum_paths(
    scores: np.ndarray,
    transitions: np.ndarray,
    marginals: np.ndarray,
    counts: np.ndarray,
    log_alpha: np.ndarray,
) -> float:
    """Forward-backward on one sentence. Returns log Z."""
    length, longest, size = scores.shape
    terms = padded_zeros(max(longest, size) + 2, size, np.empty(0))
    opening, closing = np.empty((length, size)), np.empty((length, size))
    for t in range(length):
        if t:
            _open(closing[t - 1], transitions, terms, opening[t])
        else:
            for j in range(size):
                opening[0, j] = transitions[size, j]
        reach = min(longest, t + 1)
        for k in range(reach):
            for j in range(size):
                terms[k, j] = opening[t - k, j] + scores[t - k, k, j]
        if len(log_alpha):
            _store_relative(terms, t, log_alpha)
        _normalize(terms, reach, closing[t])
        for k in range(reach):
            for j in range(size):
                marginals[t - k, k, j] = terms[k, j]  # For now, P(length | last token, label).
    log_z = np.empty(1)
    _open(closing[-1], transitions[:, size:], terms, log_z)

    # Pass each segment's probability back along the shares that the forward pass found.
    ends, begins = terms[:size, 0].copy(), np.zeros((length, size))
    for j in range(len(counts) - 1):
        counts[j, size] += ends[j]
    for t in range(length - 1, -1, -1):
        for k in range(min(longest, t + 1)):
            for j in range(size):
                marginals[t - k, k, j] *= ends[j]
                begins[t - k, j] += marginals[t - k, k, j]
        if t:
            _open(closing[t - 1], transitions, terms, opening[t])
            for i in range(size):
                mass = 0.0
                for j in range(size):
                    pair = terms[i, j] * begins[t, j]
                    mass += pair
                    if len(counts):
                        counts[i, j] += pair
                ends[i] = mass
    for j in range(len(counts) - 1):
        counts[size, j] += begins[0, j]
    return log_z[0]


@inline
def _store_relative(terms: np.ndarray, t: int, prefixes: np.ndarray) -> None:
    """Keep the terms of the segments that end at `t`, less the best, so that float32 suffices."""
    _, longest, size = prefixes.shape
    reach, top = min(longest, t + 1), -1e300
    for k in range(reach):
        for j in range(size):
            top = max(top, terms[k, j])
    for k in range(reach):
        for j in range(size):
            prefixes[t - k, k, j] = terms[k, j] - top


@kernel
def viterbi(
    scores: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    paths: np.ndarray,
    best: np.ndarray,
) -> None:
    """Find each sentence's best path, as `dnlp.kernels.cpu.chain.viterbi` does."""
    _, longest, size = scores.shape
    terms, closing = np.empty((longest, size)), np.empty(size)
    for b in range(len(starts)):
        rows = slice(starts[b], starts[b] + lengths[b])
        segments, prefixes = scores[rows], best[rows]
        opening = np.full((lengths[b], size), -np.inf)
        for t in range(lengths[b]):
            if t:
                for i in range(size):
                    for j in range(size):
                        opening[t, j] = max(opening[t, j], closing[i] + transitions[i, j])
            else:
                for j in range(size):
                    opening[0, j] = transitions[size, j]
            closing[:] = -np.inf
            for k in range(min(longest, t + 1)):
                for j in range(size):
                    terms[k, j] = opening[t - k, j] + segments[t - k, k, j]
                    closing[j] = max(closing[j], terms[k, j])
            _store_relative(terms, t, prefixes)
        backtrace(prefixes, transitions, paths[rows])
