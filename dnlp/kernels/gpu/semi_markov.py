"""Semi-Markov kernels for CUDA, on (B, T, K, C) scores. They work as those in `chain` do.

A program keeps the last K rows of `opening` (see `dnlp.kernels.cpu.semi_markov`) in registers, as a
ring in which position t has the slot t % RING. So each step only loads the scores that end there.
"""

import triton
import triton.language as tl

from dnlp.kernels.gpu.tiles import (
    finite,
    load_transitions,
    log_sum_exp,
    path_loss,
    step_back,
    store_counts,
)


@triton.jit
def _ending_at(
    t: tl.tensor, reach: tl.tensor, labels: tl.tensor, longest: tl.tensor, size: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Where the segments from `t - reach` to `t` lie in a sentence's scores, and which exist."""
    cells = (((t - reach) * longest + reach) * size)[:, None] + labels[None, :]
    return cells, ((reach < longest) & (reach <= t))[:, None] & (labels < size)[None, :]


@triton.jit
def _advance(
    ring: tl.tensor, opening: tl.tensor, reach: tl.tensor, longest: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Put a new row in the ring, and take the ring's maximum out so that float32 stays precise."""
    ring = tl.where((reach == 0)[:, None], opening[None, :], ring)
    ring = tl.where((reach < longest)[:, None], ring, -float("inf"))
    top = finite(tl.max(ring))
    return ring - top, top


@triton.jit(do_not_specialize=["padded_length", "longest", "size"])
def forward_backward_kernel(
    scores: tl.tensor,
    transitions: tl.tensor,
    lengths: tl.tensor,
    tags: tl.tensor,
    values: tl.tensor,
    marginals: tl.tensor,
    counts: tl.tensor,
    log_alpha: tl.tensor,
    padded_length: tl.tensor,
    longest: tl.tensor,
    size: tl.tensor,
    HAS_TAGS: tl.constexpr,
    BLOCK: tl.constexpr,
    RING: tl.constexpr,
) -> None:
    b = tl.program_id(0).to(tl.int64)
    length = tl.minimum(tl.load(lengths + b), padded_length).to(tl.int32)
    labels, slots = tl.arange(0, BLOCK), tl.arange(0, RING)
    base = b * padded_length * longest * size
    counts += b * (size + 1) * (size + 1)
    opening, pairs, outgoing = load_transitions(transitions, size, labels)

    log_z = tl.zeros((), tl.float64)
    ring = tl.full((RING, BLOCK), -float("inf"), pairs.dtype)
    closing = opening
    t = length * 0
    while t < length:
        reach = (t - slots) & (RING - 1)
        cells, real = _ending_at(t, reach, labels, longest, size)
        ring, top = _advance(ring, opening, reach, longest)
        log_z += top.to(tl.float64)
        terms = ring + tl.load(scores + base + cells, real, -float("inf"))
        tl.store(log_alpha + base + cells, terms, real)
        closing = log_sum_exp(terms, 0)
        opening = log_sum_exp(closing[:, None] + pairs, 0)
        t += 1
    total = log_sum_exp(closing + outgoing, 0)
    log_z += total.to(tl.float64)
    tl.debug_barrier()  # Other threads read log_alpha below.

    at_end = tl.exp(closing + outgoing - finite(total))
    ends, begins = at_end, tl.zeros_like(at_end)
    expected = tl.zeros_like(pairs)
    ring = tl.zeros_like(ring)  # Now: the probability that a segment begins at each position.
    while t > 0:
        t -= 1
        reach = (t - slots) & (RING - 1)
        cells, real = _ending_at(t, reach, labels, longest, size)
        terms = tl.load(log_alpha + base + cells, real, -float("inf"))
        closing = log_sum_exp(terms, 0)
        if t < length - 1:
            joint = step_back(closing, pairs, begins)
            expected += joint
            ends = tl.sum(joint, 1)
        shares = tl.exp(terms - finite(closing)[None, :])
        marginal = shares * (ends / tl.maximum(tl.sum(shares, 0), 0.5))[None, :]
        tl.store(marginals + base + cells, marginal, real)
        ring += marginal
        begins = tl.sum(tl.where((reach == 0)[:, None], ring, 0.0), 0)
        ring = tl.where((reach == 0)[:, None], 0.0, ring)
    if length > 0:
        store_counts(counts, size, labels, begins, expected, at_end)

    if HAS_TAGS:
        tl.debug_barrier()
        score = tl.zeros((), tl.float64)
        following, last = size.to(tl.int64), length - 1
        t = length
        while t > 0:
            t -= 1
            label = tl.load(tags + b * padded_length + t)
            if (label >= size) | ((label < 0) & (t == 0)):
                score += float("nan")
            elif label >= 0:
                if last - t < longest:
                    cell = base + (t * longest + last - t) * size + label
                    score += tl.load(scores + cell).to(tl.float64)
                    tl.atomic_add(marginals + cell, -1.0, sem="relaxed")
                else:
                    score -= float("inf")
                score += tl.load(transitions + label * (size + 1) + following).to(tl.float64)
                tl.atomic_add(counts + label * (size + 1) + following, -1.0, sem="relaxed")
                following, last = label, t - 1
        if length > 0:
            score += tl.load(transitions + size * (size + 1) + following).to(tl.float64)
            tl.atomic_add(counts + size * (size + 1) + following, -1.0, sem="relaxed")
        log_z = path_loss(log_z, score)
    tl.store(values + b, tl.where(length > 0, log_z, 0.0))


@triton.jit(do_not_specialize=["padded_length", "longest", "size"])
def viterbi_kernel(
    scores: tl.tensor,
    transitions: tl.tensor,
    lengths: tl.tensor,
    paths: tl.tensor,
    best: tl.tensor,
    padded_length: tl.tensor,
    longest: tl.tensor,
    size: tl.tensor,
    BLOCK: tl.constexpr,
    RING: tl.constexpr,
) -> None:
    b = tl.program_id(0).to(tl.int64)
    length = tl.minimum(tl.load(lengths + b), padded_length).to(tl.int32)
    labels, slots = tl.arange(0, BLOCK), tl.arange(0, RING)
    base = b * padded_length * longest * size
    opening, pairs, outgoing = load_transitions(transitions, size, labels)

    ring = tl.full((RING, BLOCK), -float("inf"), pairs.dtype)
    t = length * 0
    while t < length:
        reach = (t - slots) & (RING - 1)
        cells, real = _ending_at(t, reach, labels, longest, size)
        ring, _top = _advance(ring, opening, reach, longest)
        terms = ring + tl.load(scores + base + cells, real, -float("inf"))
        tl.store(best + base + cells, terms, real)
        opening = tl.max(tl.max(terms, 0)[:, None] + pairs, 0)
        t += 1
    tl.debug_barrier()

    while t > 0:
        cells, real = _ending_at(t - 1, slots, labels, longest, size)
        terms = tl.load(best + base + cells, real, -float("inf")) + outgoing[None, :]
        top = tl.max(terms)
        order = slots[:, None] * BLOCK + labels[None, :]
        winner = tl.min(tl.where(terms == top, order, RING * BLOCK))
        if (top > -float("inf")) & (winner < RING * BLOCK):
            label = winner % BLOCK
            t -= winner // BLOCK + 1
            tl.store(paths + b * padded_length + t, label)
            column = transitions + labels * (size + 1) + label
            outgoing = tl.load(column, labels < size, -float("inf"))
        else:
            t *= 0
