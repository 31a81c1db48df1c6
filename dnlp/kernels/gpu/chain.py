"""Chain kernels for CUDA: one Triton program runs the whole recurrence of one sentence.

They compute what their namesakes in `dnlp.kernels.cpu` do, on padded (B, T, C) tensors and always
in log space, since `exp` is cheap here. Lengths are run-time values and nothing is read back to the
host, so a bad tag gives a NaN loss rather than an exception.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

# A program holds the whole transition matrix in registers.
MAX_TAGS = 128


@triton.jit
def _log_sum_exp(scores: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    top = _finite(tl.max(scores, axis, keep_dims=True))
    return tl.sum(top + tl.log(tl.sum(tl.exp(scores - top), axis, keep_dims=True)), axis)


@triton.jit
def _finite(score: tl.tensor) -> tl.tensor:
    """0 in place of -inf, which makes a score safe to subtract."""
    return tl.where(score == -float("inf"), 0.0, score)


@triton.jit
def _load_transitions(
    transitions: tl.tensor, size: tl.tensor, labels: tl.tensor
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The scores of first tags, of pairs and of last tags."""
    real = labels < size
    rows = transitions + labels * (size + 1)
    first = tl.load(transitions + size * (size + 1) + labels, real, -float("inf"))
    pairs = tl.load(rows[:, None] + labels[None, :], real[:, None] & real[None, :], -float("inf"))
    return first, pairs, tl.load(rows + size, real, -float("inf"))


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
    incoming, pairs, beta = _load_transitions(transitions, size, labels)

    log_z = tl.zeros((), tl.float64)
    alpha = incoming
    t = length * 0
    while t < length:  # Triton 3.6 cannot interpret range() of a loaded value.
        alpha = incoming + tl.load(emissions + cells + t * size, real, -float("inf"))
        top = _finite(tl.max(alpha, 0))
        alpha -= top
        log_z += top.to(tl.float64)
        tl.store(log_alpha + cells + t * size, alpha, real)
        incoming = _log_sum_exp(alpha[:, None] + pairs, 0)
        t += 1
    log_z += _log_sum_exp(alpha + beta, 0).to(tl.float64)
    tl.debug_barrier()  # Other threads read log_alpha below.

    # Walk back with P(tag t | tag t + 1), which needs only the forward messages.
    marginal = tl.exp(alpha + beta - _finite(_log_sum_exp(alpha + beta, 0)))
    expected = tl.zeros_like(pairs)
    score = tl.zeros((), tl.float64)
    following = size.to(tl.int64)
    at_end = tl.zeros_like(marginal)
    gradient = tl.zeros_like(marginal)
    while t > 0:
        t -= 1
        if t < length - 1:
            joint = tl.load(log_alpha + cells + t * size, real, -float("inf"))[:, None] + pairs
            joint = tl.exp(joint - _finite(tl.max(joint, 0))[None, :])
            joint *= (marginal / tl.maximum(tl.sum(joint, 0), 1.0))[None, :]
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
        log_z = tl.where(score == -float("inf"), float("inf"), log_z - score)
        log_z = tl.where(log_z < 0, 0.0, log_z)
    tl.store(values + b, tl.where(length > 0, log_z, 0.0))
    rows = counts + (b * (size + 1) + labels) * (size + 1)
    tl.store(rows[:, None] + labels[None, :], expected, real[:, None] & real[None, :])
    tl.store(rows + size, at_end, real)
    tl.store(counts + (b * (size + 1) + size) * (size + 1) + labels, gradient, real)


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
    incoming, pairs, outgoing = _load_transitions(transitions, size, labels)

    t = length * 0
    while t < length:
        scores = incoming + tl.load(emissions + cells + t * size, real, -float("inf"))
        scores -= _finite(tl.max(scores, 0))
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


def launch_settings(size: int) -> dict[str, int]:
    block = max(2, triton.next_power_of_2(size))
    return {"BLOCK": block, "num_warps": max(1, block * block // 1024)}


def forward_backward(
    emissions: Tensor, transitions: Tensor, lengths: Tensor, tags: Tensor | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return values (B,), marginals (B, T, C), counts (B, C + 1, C + 1) and log alpha (B, T, C)."""
    batch, length, size = emissions.shape
    outputs = (
        emissions.new_empty(batch),
        torch.zeros_like(emissions),
        emissions.new_zeros(batch, size + 1, size + 1),
        torch.zeros_like(emissions),
    )
    inputs = (emissions, transitions, lengths, lengths if tags is None else tags)
    with torch.cuda.device_of(emissions):
        forward_backward_kernel[(batch,)](
            *inputs, *outputs, length, size, tags is not None, **launch_settings(size)
        )
    return outputs


def viterbi(emissions: Tensor, transitions: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the best paths (B, T) and the table of best prefixes (B, T, C)."""
    batch, length, size = emissions.shape
    paths, best = lengths.new_full((batch, length), -1), torch.empty_like(emissions)
    with torch.cuda.device_of(emissions):
        viterbi_kernel[(batch,)](
            emissions, transitions, lengths, paths, best, length, size, **launch_settings(size)
        )
    return paths, best
