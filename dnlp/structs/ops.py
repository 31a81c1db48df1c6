"""The kernels as torch operations, on whichever device holds the tensors.

Scores are (B, T, C) for chains and (B, T, K, C) for segmentations. Transitions are (C + 1, C + 1),
with the sentence boundary as state C.
"""

import subprocess
import warnings
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dnlp.devices import length_mask, to_device
from dnlp.structs.lattice import Lattice


@cache
def _triton_kernels() -> ModuleType | None:
    try:
        import triton

        from dnlp.kernels.gpu import launch

        triton.runtime.driver.active.get_current_device()  # Builds its driver, with a C compiler.
    except (ImportError, RuntimeError, OSError, subprocess.CalledProcessError) as error:
        warnings.warn(f"Triton cannot run ({error}), so the CRF runs on the CPU.", stacklevel=1)
        return None
    return launch


def triton_for(scores: Tensor) -> ModuleType | None:
    return _triton_kernels() if scores.is_cuda else None


def gpu_kernels(scores: Tensor) -> ModuleType | None:
    """The Triton kernels where they apply. Anything else is copied to the CPU and back."""
    kernels = triton_for(scores)
    return kernels if kernels and kernels.fits(scores) else None


def checked_lengths(lengths: Tensor, scores: Tensor) -> np.ndarray:
    """Only lengths on the CPU were checked when they were given."""
    return (lengths if lengths.is_cpu else lengths.clamp(0, scores.shape[1])).numpy(force=True)


def as_lattice(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Lattice:
    batch, length, *sizes = scores.shape
    return Lattice(
        scores.numpy(force=True).reshape(-1, *sizes),
        transitions.numpy(force=True),
        np.arange(batch) * length,
        checked_lengths(lengths, scores),
    )


def as_tensors(like: Tensor, *arrays: np.ndarray) -> tuple[Tensor, ...]:
    tensors = tuple(map(torch.from_numpy, arrays))
    return tensors if like.is_cpu else tuple(tensor.to(like.device) for tensor in tensors)


def _forward_backward(
    scores: Tensor,
    transitions: Tensor,
    lengths: Tensor,
    tags: Tensor | None,
    exact: bool,
    with_counts: bool,
) -> tuple[Tensor, ...]:
    """Values, marginals and counts, as `dnlp.kernels.cpu.chain` defines them."""
    if gpu := gpu_kernels(scores):
        return gpu.forward_backward(scores, transitions, to_device(lengths, scores.device), tags)
    path = None if tags is None else tags.numpy(force=True).ravel()
    sums = as_lattice(scores, transitions, lengths).sums(path, exact, len(scores) * with_counts)
    return as_tensors(scores, sums.values, sums.marginals.reshape(scores.shape), sums.counts)


def viterbi(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """The best paths (B, T), -1 at padding."""
    if gpu := gpu_kernels(scores):
        return gpu.viterbi(scores, transitions, to_device(lengths, scores.device))
    paths = as_lattice(scores, transitions, lengths).argmax()
    return as_tensors(scores, paths.reshape(scores.shape[:2]))[0]


class LogPartition(torch.autograd.Function):
    """log Z, less the score of `tags` if given, with its gradients as two more outputs."""

    @staticmethod
    def forward(
        ctx: Any,
        scores: Tensor,
        transitions: Tensor,
        lengths: Tensor,
        tags: Tensor | None,
        exact: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        with_counts = exact or ctx.needs_input_grad[1]
        values, marginals, counts = _forward_backward(
            scores, transitions, lengths, tags, exact, with_counts
        )
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(marginals, counts, scores, transitions, lengths)
        return values, marginals, counts

    @staticmethod
    def backward(ctx: Any, by_value: Tensor | None, *by_gradients: Tensor | None) -> tuple:
        marginals, counts, *inputs = ctx.saved_tensors
        grads: list[Any] = [None, None]
        if by_value is not None:
            grads[0] = by_value.view(-1, *[1] * (marginals.dim() - 1)) * marginals
            if ctx.needs_input_grad[1]:
                grads[1] = (by_value.view(-1, 1, 1) * counts).sum(0)
        if any(vector is not None for vector in by_gradients):
            products = _hessian_product(*inputs, *by_gradients)
            grads = [p if g is None else g + p for g, p in zip(grads, products, strict=True)]
        return *grads, None, None, None


@torch.enable_grad()
def _hessian_product(
    scores: Tensor,
    transitions: Tensor,
    lengths: Tensor,
    by_marginals: Tensor | None = None,
    by_counts: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Back-propagate through the marginals and counts, which are themselves gradients."""
    scores = scores.detach().requires_grad_()
    each = transitions.detach().expand(len(scores), -1, -1).requires_grad_()
    log_z = _plain_forward(scores, each, lengths)
    gradients = torch.autograd.grad(log_z.sum(), (scores, each), create_graph=True)
    pairs = zip(gradients, (by_marginals, by_counts), strict=True)
    inner = torch.stack([(grad * vector).sum() for grad, vector in pairs if vector is not None])
    by_scores, by_each = torch.autograd.grad(inner.sum(), (scores, each))
    return by_scores, by_each.sum(0)


def _plain_forward(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """log Z, up to a constant, in plain torch. Each sentence has its own copy of `transitions`."""
    scores = scores[:, :, None] if scores.dim() == 3 else scores
    real, longest = length_mask(lengths, scores), scores.shape[2]
    # logsumexp over nothing but -inf would back-propagate NaN.
    transitions = transitions.clamp_min(-1e30)
    closing = torch.zeros_like(scores[:, 0, 0])
    openings = transitions[:, -1:, :-1]  # (B, up to K, C), the latest first.
    for t in range(scores.shape[1]):
        reach = torch.arange(openings.shape[1], device=scores.device)
        ending = scores[:, t - reach, reach].where(real[:, t, None, None], 0).clamp_min(-1e30)
        closing = (openings + ending).logsumexp(1).where(real[:, t, None], closing)
        opening = (closing[:, :, None] + transitions[:, :-1, :-1]).logsumexp(1, keepdim=True)
        openings = torch.cat([opening, openings], 1)[:, :longest]
        openings = openings - openings.amax((1, 2), keepdim=True).detach()
    return (closing + transitions[:, :-1, -1]).logsumexp(1) * real[:, 0]
