"""What the Triton kernels share."""

import triton
import triton.language as tl

# A program holds the whole transition matrix in registers, and all the segments that end together.
MAX_SIDE = 128


@triton.jit
def log_sum_exp(scores: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    top = finite(tl.max(scores, axis, keep_dims=True))
    return tl.sum(top + tl.log(tl.sum(tl.exp(scores - top), axis, keep_dims=True)), axis)


@triton.jit
def finite(score: tl.tensor) -> tl.tensor:
    """0 in place of -inf, which makes a score safe to subtract."""
    return tl.where(score == -float("inf"), 0.0, score)


@triton.jit
def load_transitions(
    transitions: tl.tensor, size: tl.tensor, labels: tl.tensor
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The scores of first tags, of pairs and of last tags."""
    real = labels < size
    rows = transitions + labels * (size + 1)
    first = tl.load(transitions + size * (size + 1) + labels, real, -float("inf"))
    pairs = tl.load(rows[:, None] + labels[None, :], real[:, None] & real[None, :], -float("inf"))
    return first, pairs, tl.load(rows + size, real, -float("inf"))


@triton.jit
def step_back(closing: tl.tensor, pairs: tl.tensor, following: tl.tensor) -> tl.tensor:
    """P(label, next label), from the forward messages and P(next label)."""
    joint = closing[:, None] + pairs
    joint = tl.exp(joint - finite(tl.max(joint, 0))[None, :])
    return joint * (following / tl.maximum(tl.sum(joint, 0), 1.0))[None, :]


@triton.jit
def path_loss(log_z: tl.tensor, score: tl.tensor) -> tl.tensor:
    loss = tl.where(score == -float("inf"), float("inf"), log_z - score)
    return tl.where(loss < 0, 0.0, loss)


@triton.jit
def store_counts(
    counts: tl.tensor,
    size: tl.tensor,
    labels: tl.tensor,
    first: tl.tensor,
    pairs: tl.tensor,
    last: tl.tensor,
) -> None:
    """The inverse of `load_transitions`."""
    real = labels < size
    rows = counts + labels * (size + 1)
    tl.store(counts + size * (size + 1) + labels, first, real)
    tl.store(rows[:, None] + labels[None, :], pairs, real[:, None] & real[None, :])
    tl.store(rows + size, last, real)


def launch_settings(size: int, longest: int | None = None) -> dict[str, int]:
    """The sides of a program's tiles, for labels and for lengths, and its warps."""
    sides = {"BLOCK": size} | ({"RING": longest} if longest else {})
    sides = {name: max(2, triton.next_power_of_2(side)) for name, side in sides.items()}
    return sides | {"num_warps": max(1, sides["BLOCK"] * max(sides.values()) // 1024)}
