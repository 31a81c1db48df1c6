"""Forward-backward and Viterbi on a linear chain (Rabiner, 1989).

Both take the same arrays:

    emissions:   (N, C) scores, a row for each token.
    transitions: (C + 1, C + 1) scores as [from, to]. State C is the sentence boundary, so its row
                 scores first tags and its column scores last tags.
    starts, lengths: (B,) the rows of each sentence. Other rows are never read.

A score of -inf forbids. The textbook recursion in log space is that of `semi_markov`, with segments
of one token. `_scaled` computes the same with multiply-adds, and hands a sentence back to it
whenever it cannot vouch for its result.
"""

import math

import numpy as np

from dnlp.kernels.cpu import kernel
from dnlp.kernels.cpu.paths import add_path, as_segments, backtrace, path_loss
from dnlp.kernels.cpu.semi_markov import sum_paths
from dnlp.kernels.cpu.simd import (
    WIDTH,
    exp,
    largest,
    load,
    maximum,
    mix_into,
    padded_zeros,
    splat,
    store,
    total,
    zero_where_equal,
)


@kernel
def forward_backward(
    emissions: np.ndarray,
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
    """Fill in each sentence's log partition and its gradient.

    Args:
        tags: (N,) a path, or empty. Its score is subtracted, which gives the CRF loss.
        exact: stay in log space, so that no tiny marginal is rounded up.
        values: (B,) receives log Z.
        marginals: (N, C) receives the gradient by the emissions.
        counts: (B, C + 1, C + 1) zeros, or empty. Receives the gradient by the transitions;
            if it has one matrix, summed over the sentences.
        log_alpha: (N, C), or empty. Receives the forward messages, each up to a constant.
    """
    size = emissions.shape[1]
    floor = emissions.dtype.type(10 * math.sqrt(np.finfo(emissions.dtype).tiny))
    steps, shift = _exponentiate(transitions, floor)
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    work = padded_zeros(3 * (longest + 1), size, emissions).reshape(3, longest + 1, -1)
    no_counts = np.empty((0, 0), emissions.dtype)

    for b in range(len(starts)):
        rows = slice(starts[b], starts[b] + lengths[b])
        pairs = counts[b % len(counts)] if len(counts) else no_counts
        out = (marginals[rows], pairs, log_alpha[rows])
        if lengths[b] == 0:
            values[b] = 0
            continue
        log_z = np.nan if exact else _scaled(emissions[rows], steps, shift, floor, work, *out)
        if np.isnan(log_z):
            tables = as_segments(out[0]), pairs, as_segments(out[2])
            log_z = sum_paths(as_segments(emissions[rows]), transitions, *tables)
        if len(tags):
            if tags[rows].min() < 0:
                raise ValueError("a real token's tag is not between 0 and the number of tags - 1")
            scores, gradient = as_segments(emissions[rows]), as_segments(out[0])
            score = add_path(scores, transitions, tags[rows], -1.0, gradient, pairs)
            log_z = path_loss(log_z, score)
        values[b] = log_z


@kernel
def viterbi(
    emissions: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    paths: np.ndarray,
    best: np.ndarray,
) -> None:
    """Find each sentence's best path.

    Args:
        paths: (N,) receives the tags, or -1 throughout a sentence that has no legal path. Ties go
            as `dnlp.kernels.cpu.paths` says.
        best: (N, C) receives the score of the best prefix that ends in each tag, less the row's
            maximum so that float32 stays precise in long sentences.
    """
    size = emissions.shape[1]
    never = splat(emissions.dtype.type(-np.inf))
    steps, row = padded_zeros(size + 1, size, emissions), padded_zeros(1, size, emissions)
    for i in range(size + 1):
        for j in range(steps.shape[1]):
            steps[i, j] = transitions[i, j] if j < size else -np.inf

    for b in range(len(starts)):
        first, stop = starts[b], starts[b] + lengths[b]
        for t in range(first, stop):
            for j in range(size):
                row[0, j] = emissions[t, j]
            tops = never
            for j in range(0, steps.shape[1], WIDTH):
                if t == first:
                    incoming = load(steps, size, j)
                else:
                    incoming = never
                    for i in range(size):
                        incoming = maximum(incoming, splat(best[t - 1, i]) + load(steps, i, j))
                scores = incoming + load(row, 0, j)
                store(row, 0, j, scores)
                tops = maximum(tops, scores)
            top = max(largest(tops), np.finfo(emissions.dtype).min)
            for j in range(size):
                best[t, j] = row[0, j] - top
            for j in range(size, steps.shape[1]):
                row[0, j] = 0
        backtrace(as_segments(best[first:stop]), transitions, paths[first:stop])


@kernel
def _exponentiate(transitions: np.ndarray, floor: float) -> tuple[np.ndarray, float]:
    """exp(transitions - shift), as [from, to] and as [to, from], and the shift."""
    size = len(transitions) - 1
    shift = -np.inf
    for score in transitions.ravel()[:-1]:
        shift = max(shift, score)
    steps = padded_zeros(2 * (size + 1), size, transitions).reshape(2, size + 1, -1)
    for i in range(size + 1):
        for j in range(size + 1):
            if transitions[i, j] != -np.inf:
                step = np.maximum(math.exp(transitions[i, j] - shift), floor)
                if j < size:
                    steps[0, i, j] = step
                if i < size:
                    steps[1, j, i] = step
    return steps, shift


@kernel
def _scaled(
    emissions: np.ndarray,
    steps: np.ndarray,
    shift: float,
    floor: float,
    work: np.ndarray,
    marginals: np.ndarray,
    counts: np.ndarray,
    log_alpha: np.ndarray,
) -> float:
    """Forward-backward on probabilities that are rescaled at each step. NaN means "give up".

    Whatever is possible is rounded up to `floor` rather than left to underflow, so no path is ever
    lost. The backward pass bounds the mass that this adds, and the result stands only if that mass
    is below rounding error.
    """
    length, size = emissions.shape
    real = emissions.dtype.type
    forward, backward = steps[0], steps[1]
    emitted, alpha, beta = work[0], work[1], work[2]
    width = alpha.shape[1]
    scales = np.empty(length, real)
    zero, never = splat(real(0)), splat(real(-np.inf))
    lowest, log_lowest = splat(floor), splat(real(math.log(floor)))
    log_z = (length + 1) * shift

    for t in range(length):
        for j in range(0, width, WIDTH):
            store(emitted, t, j, never)
        for j in range(size):
            emitted[t, j] = emissions[t, j]
    for t in range(length):
        tops = never
        for j in range(0, width, WIDTH):
            tops = maximum(tops, load(emitted, t, j))
        top = largest(tops)
        log_z += top
        for j in range(0, width, WIDTH):
            score = load(emitted, t, j)
            potential = exp(maximum(score - splat(top), log_lowest))
            store(emitted, t, j, zero_where_equal(potential, score, never))

    for t in range(length):
        mass = zero
        if t:
            mix_into(alpha[t - 1, :size], forward, alpha, t)
        for j in range(0, width, WIDTH):
            incoming = load(alpha, t, j) if t else load(forward, size, j)
            potential = load(emitted, t, j)
            prefix = maximum(incoming * potential, lowest)
            prefix = zero_where_equal(zero_where_equal(prefix, incoming, zero), potential, zero)
            store(alpha, t, j, prefix)
            mass += prefix
        scale = real(1) / total(mass)
        log_z -= math.log(scale)
        scales[t] = scale
        for j in range(0, width, WIDTH):
            store(alpha, t, j, load(alpha, t, j) * splat(scale))

    mass = zero
    for j in range(0, width, WIDTH):
        mass += load(alpha, length - 1, j) * load(backward, size, j)
    closing = real(1) / total(mass)
    log_z -= math.log(closing)

    exposure = zero
    for t in range(length - 1, -1, -1):
        if t < length - 1:
            mix_into(emitted[t + 1, :size], backward, beta, t)
        for j in range(0, width, WIDTH):
            if t == length - 1:
                store(beta, t, j, load(backward, size, j) * splat(closing))
            suffix = load(beta, t, j) * splat(scales[t])
            exposure += suffix
            store(emitted, t, j, load(emitted, t, j) * suffix)  # Now: all suffixes from each tag.
    if not floor * (total(exposure) + closing) < np.finfo(real).eps:
        return np.nan

    for t in range(length):
        for j in range(size):
            marginals[t, j] = alpha[t, j] * beta[t, j]
    for t in range(len(log_alpha)):
        for j in range(size):
            log_alpha[t, j] = math.log(alpha[t, j])
    ahead = emitted[1:]
    for i in range(len(counts) - 1):
        mix_into(alpha[: length - 1, i], ahead, beta, 0)
        for j in range(size):
            counts[i, j] += beta[0, j] * forward[i, j]
    for j in range(len(counts) - 1):
        counts[size, j] += marginals[0, j]
        counts[j, size] += marginals[-1, j]
    return log_z
