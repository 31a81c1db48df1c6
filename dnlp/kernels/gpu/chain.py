"""Chain kernels for CUDA: one Triton program runs the whole recurrence of one sentence.

They compute what their namesakes in `dnlp.kernels.cpu` do, on padded (B, T, C) tensors and always
in log space, since `exp` is cheap here. Lengths are run-time values and nothing is read back to the
host, so a bad tag gives a NaN loss rather than an exception.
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


@triton.jit(do_not_specialize=["padded_length", "size"])
def forward_backward_kernel(
    emissions: tl.tensor,
    transitions: tl.tensor,
    lengths: tl.tensor,
    tags: tl.tensor,
    values: tl.tensor,
    marginals: tl.tensor,
    counts: tl.tensor,
    log_alpha: tl.tensor,
    padded_length: tl.tensor,
    size: tl.tensor,
    HAS_TAGS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    b = tl.program_id(0).to(tl.int64)
    length = tl.minimum(tl.load(lengths + b), padded_length).to(tl.int32)
    labels = tl.arange(0, BLOCK)
    real = labels < size
    cells = b * padded_length * size + labels
    incoming, pairs, beta = load_transitions(transitions, size, labels)

    log_z = tl.zeros((), tl.float64)
    alpha = incoming
    t = length * 0
    while t < length:  # Triton 3.6 cannot interpret range() of a loaded value.
        alpha = incoming + tl.load(emissions + cells + t * size, real, -float("inf"))
        top = finite(tl.max(alpha, 0))
        alpha -= top
        log_z += top.to(tl.float64)
        tl.store(log_alpha + cells + t * size, alpha, real)
        incoming = log_sum_exp(alpha[:, None] + pairs, 0)
        t += 1
    log_z += log_sum_exp(alpha + beta, 0).to(tl.float64)
    tl.debug_barrier()  # Other threads read log_alpha below.

    # Walk back with P(tag t | tag t + 1), which needs only the forward messages.
    marginal = tl.exp(alpha + beta - finite(log_sum_exp(alpha + beta, 0)))
    expected = tl.zeros_like(pairs)
    score = tl.zeros((), tl.float64)
    following = size.to(tl.int64)
    at_end = tl.zeros_like(marginal)
    gradient = tl.zeros_like(marginal)
    while t > 0:
        t -= 1
        if t < length - 1:
            alpha = tl.load(log_alpha + cells + t * size, real, -float("inf"))
            joint = step_back(alpha, pairs, marginal)
            expected += joint
            marginal = tl.sum(joint, 1)
        gradient = marginal
        if HAS_TAGS:
            tag = tl.load(tags + b * padded_length + t)
            valid = (tag >= 0) & (tag < size)
            tag = tl.where(valid, tag, 0)
            emitted = tl.load(emissions + (b * padded_length + t) * size + tag)
            score += tl.where(valid, emitted, float("nan")).to(tl.float64)
            score += tl.load(transitions + tag * (size + 1) + following).to(tl.float64)
            gradient -= (labels == tag).to(gradient.dtype)
            expected -= ((labels == tag)[:, None] & (labels == following)[None, :]).to(pairs.dtype)
            following = tag
        at_end = tl.where(t == length - 1, gradient, at_end)
        tl.store(marginals + cells + t * size, gradient, real)

    if HAS_TAGS:
        score += tl.load(transitions + size * (size + 1) + following).to(tl.float64)
        log_z = path_loss(log_z, score)
    tl.store(values + b, tl.where(length > 0, log_z, 0.0))
    store_counts(counts + b * (size + 1) * (size + 1), size, labels, gradient, expected, at_end)


@triton.jit(do_not_specialize=["padded_length", "size"])
def viterbi_kernel(
    emissions: tl.tensor,
    transitions: tl.tensor,
    lengths: tl.tensor,
    paths: tl.tensor,
    best: tl.tensor,
    padded_length: tl.tensor,
    size: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    b = tl.program_id(0).to(tl.int64)
    length = tl.minimum(tl.load(lengths + b), padded_length).to(tl.int32)
    labels = tl.arange(0, BLOCK)
    real = labels < size
    cells = b * padded_length * size + labels
    incoming, pairs, outgoing = load_transitions(transitions, size, labels)

    t = length * 0
    while t < length:
        scores = incoming + tl.load(emissions + cells + t * size, real, -float("inf"))
        scores -= finite(tl.max(scores, 0))
        tl.store(best + cells + t * size, scores, real)
        incoming = tl.max(scores[:, None] + pairs, 0)
        t += 1
    tl.debug_barrier()

    while t > 0:
        t -= 1
        scores = tl.load(best + cells + t * size, real, -float("inf")) + outgoing
        tag = tl.argmax(scores, 0, tie_break_left=True)
        legal = tl.max(scores, 0) > -float("inf")
        tl.store(paths + b * padded_length + t, tl.where(legal, tag, -1))
        outgoing = tl.load(transitions + labels * (size + 1) + tag, real, -float("inf"))
        outgoing = tl.where(legal, outgoing, -float("inf"))
