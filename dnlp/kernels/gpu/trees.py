"""Inside-outside and CKY for CUDA: one Triton program fills the charts of one sentence.

The labels have been summed, or maximised, before. Charts are (B, T, T) by first and last token.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from dnlp.kernels.gpu.tiles import finite

MAX_LENGTH = 512
_ROWS = 16  # Spans of one width that are worked on at once, each with all its splits.


@triton.jit
def _splits(
    inside: tl.tensor,
    first: tl.tensor,
    w: tl.tensor,
    length: tl.tensor,
    side: tl.tensor,
    k: tl.tensor,
) -> tuple[tl.tensor, tl.tensor, tl.tensor, tl.tensor]:
    """For some spans and each split: its children's cells, whether it exists, and their score."""
    left = first[:, None] * (side + 1) + k[None, :]
    right = (first[:, None] + k[None, :] + 1) * side + first[:, None] + w
    real = (first[:, None] + w < length) & (k[None, :] < w)
    children = tl.load(inside + left, real, -float("inf")) + tl.load(inside + right, real, 0.0)
    return left, right, real, children


@triton.jit(do_not_specialize=["side"])
def inside_outside_kernel(
    scores: tl.tensor,
    lengths: tl.tensor,
    values: tl.tensor,
    inside: tl.tensor,
    as_left: tl.tensor,
    as_right: tl.tensor,
    side: tl.tensor,
    MAXIMISES: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    b = tl.program_id(0).to(tl.int64)
    length = tl.minimum(tl.load(lengths + b), side).to(tl.int32)
    k = tl.arange(0, BLOCK)
    kind: tl.constexpr = scores.dtype.element_ty
    scores += b * side * side
    inside += b * side * side
    as_left += b * side * side
    as_right += b * side * side

    w = length * 0
    while w < length:
        start = w * 0
        while start + w < length:
            first = start + tl.arange(0, ROWS)
            _, _, _, children = _splits(inside, first, w, length, side, k)
            below = tl.max(children, 1)
            if not MAXIMISES:
                masses = tl.exp((children - finite(below)[:, None]).to(kind))
                below = finite(below) + tl.log(tl.sum(masses, 1)).to(tl.float64)
            cells, exists = first * (side + 1) + w, first + w < length
            own = tl.load(scores + cells, exists, 0.0).to(tl.float64)
            tl.store(inside + cells, own + tl.where(w > 0, below, 0.0), exists)
            start += ROWS
        tl.debug_barrier()  # Other threads read this width next.
        w += 1

    # A span's share is in two parts, since it may be a left and a right child at one width.
    value = tl.load(inside + length - 1, length > 0, 0.0)
    tl.store(values + b, value)
    tl.store(as_left + length - 1, (value != -float("inf")).to(kind), length > 0)
    while w > 1:
        tl.debug_barrier()
        w -= 1
        start = w * 0
        while start + w < length:
            first = start + tl.arange(0, ROWS)
            left, right, real, children = _splits(inside, first, w, length, side, k)
            if MAXIMISES:
                parts = (k[None, :] == tl.argmax(children, 1, tie_break_left=True)[:, None]).to(
                    kind
                )
            else:
                parts = tl.exp((children - finite(tl.max(children, 1))[:, None]).to(kind))
            cells, exists = first * (side + 1) + w, first + w < length
            share = tl.load(as_left + cells, exists, 0.0) + tl.load(as_right + cells, exists, 0.0)
            parts *= (share / tl.maximum(tl.sum(parts, 1), 1.0))[:, None]
            to_left = tl.load(as_left + left, real, 0.0) + parts
            to_right = tl.load(as_right + right, real, 0.0) + parts
            tl.debug_barrier()  # Several threads may hold one cell, and all must read it first.
            tl.store(as_left + left, to_left, real)
            tl.store(as_right + right, to_right, real)
            start += ROWS


def launch_settings(length: int) -> dict[str, int]:
    block = max(16, triton.next_power_of_2(length))
    return {"ROWS": _ROWS, "BLOCK": block, "num_warps": min(16, block // 8)}


def inside_outside(scores: Tensor, lengths: Tensor, maximises: bool) -> tuple[Tensor, Tensor]:
    """(B,) log Z in float64, and each span's marginal. Or the best score, and 1 on that tree."""
    batch, length, _ = scores.shape
    values = scores.new_empty(batch, dtype=torch.float64)
    inside = torch.empty_like(scores, dtype=torch.float64)
    shares = scores.new_zeros(2, *scores.shape)
    with torch.cuda.device_of(scores):
        inside_outside_kernel[(batch,)](
            scores, lengths, values, inside, *shares, length, maximises, **launch_settings(length)
        )
    return values, shares.sum(0)
