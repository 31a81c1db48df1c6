"""The chain kernels as torch operations, on whichever device holds the tensors.

Emissions are (B, T, C); transitions are (C + 1, C + 1), with the sentence boundary as state C.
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
from dnlp.kernels.cpu import chain as cpu_chain
from dnlp.kernels.cpu import viterbi as cpu_viterbi

_NO_TAGS = np.empty(0, np.int64)


@cache
def _triton_kernels() -> ModuleType | None:
    try:
        import triton

        from dnlp.kernels.gpu import chain

        triton.runtime.driver.active.get_current_device()  # Builds its driver, with a C compiler.
    except (ImportError, RuntimeError, OSError, subprocess.CalledProcessError) as error:
        warnings.warn(f"Triton cannot run ({error}), so the CRF runs on the CPU.", stacklevel=1)
        return None
    return chain


def gpu_kernels(emissions: Tensor) -> ModuleType | None:
    """The Triton kernels where they apply. Anything else is copied to the CPU and back."""
    kernels = _triton_kernels() if emissions.is_cuda else None
    return kernels if kernels and emissions.shape[2] <= kernels.MAX_TAGS else None


def _as_arrays(emissions: Tensor, transitions: Tensor, lengths: Tensor) -> tuple[np.ndarray, ...]:
    batch, length, size = emissions.shape
    return (
        emissions.numpy(force=True).reshape(-1, size),
        transitions.numpy(force=True),
        np.arange(batch) * length,
        # Only lengths on the CPU have been checked.
        (lengths if lengths.is_cpu else lengths.clamp(0, length)).numpy(force=True),
    )


def _as_tensors(like: Tensor, *arrays: np.ndarray) -> tuple[Tensor, ...]:
    tensors = tuple(map(torch.from_numpy, arrays))
    return tensors if like.is_cpu else tuple(tensor.to(like.device) for tensor in tensors)


def forward_backward(
    emissions: Tensor,
    transitions: Tensor,
    lengths: Tensor,
    tags: Tensor | None = None,
    *,
    exact: bool = False,
    with_counts: bool = False,
    with_alpha: bool = False,
) -> tuple[Tensor, ...]:
    """Values, marginals, counts and log alpha, as `dnlp.kernels.cpu.chain` defines them."""
    if gpu := gpu_kernels(emissions):
        return gpu.forward_backward(
            emissions, transitions, to_device(lengths, emissions.device), tags
        )
    batch, length, size = emissions.shape
    inputs = _as_arrays(emissions, transitions, lengths)
    dtype = inputs[0].dtype
    values = np.empty(batch, dtype)
    marginals = np.zeros((batch, length, size), dtype)
    counts = np.zeros((batch * with_counts, size + 1, size + 1), dtype)
    log_alpha = np.zeros((batch * with_alpha, length, size), dtype)
    path = _NO_TAGS if tags is None else tags.numpy(force=True).ravel()
    outputs = (values, marginals.reshape(-1, size), counts, log_alpha.reshape(-1, size))
    cpu_chain.forward_backward(*inputs, path, exact, *outputs)
    return _as_tensors(emissions, values, marginals, counts, log_alpha)


def viterbi(emissions: Tensor, transitions: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
    """The best paths (B, T), -1 at padding, and the table of best prefixes (B, T, C)."""
    if gpu := gpu_kernels(emissions):
        return gpu.viterbi(emissions, transitions, to_device(lengths, emissions.device))
    inputs = _as_arrays(emissions, transitions, lengths)
    paths, best = np.full(emissions.shape[:2], -1), np.empty_like(inputs[0])
    cpu_viterbi.viterbi(*inputs, paths.ravel(), best)
    return _as_tensors(emissions, paths, best.reshape(emissions.shape))


class LogPartition(torch.autograd.Function):
    """log Z, less the score of `tags` if given, with its gradients as two more outputs."""

    @staticmethod
    def forward(
        ctx: Any,
        emissions: Tensor,
        transitions: Tensor,
        lengths: Tensor,
        tags: Tensor | None,
        exact: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        with_counts = exact or ctx.needs_input_grad[1]
        values, marginals, counts, _ = forward_backward(
            emissions, transitions, lengths, tags, exact=exact, with_counts=with_counts
        )
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(marginals, counts, emissions, transitions, lengths)
        return values, marginals, counts

    @staticmethod
    def backward(ctx: Any, by_value: Tensor | None, *by_gradients: Tensor | None) -> tuple:
        marginals, counts, *inputs = ctx.saved_tensors
        grads: list[Any] = [None, None]
        if by_value is not None:
            weights = by_value.view(-1, 1, 1)
            grads[0] = weights * marginals
            if ctx.needs_input_grad[1]:
                grads[1] = (weights * counts).sum(0)
        if any(vector is not None for vector in by_gradients):
            products = _hessian_product(*inputs, *by_gradients)
            grads = [p if g is None else g + p for g, p in zip(grads, products, strict=True)]
        return *grads, None, None, None


@torch.enable_grad()
def _hessian_product(
    emissions: Tensor,
    transitions: Tensor,
    lengths: Tensor,
    by_marginals: Tensor | None = None,
    by_counts: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Back-propagate through the marginals and counts, which are themselves gradients."""
    emissions = emissions.detach().requires_grad_()
    each = transitions.detach().expand(len(emissions), -1, -1).requires_grad_()
    log_z = _plain_forward(emissions, each, lengths)
    gradients = torch.autograd.grad(log_z.sum(), (emissions, each), create_graph=True)
    pairs = zip(gradients, (by_marginals, by_counts), strict=True)
    inner = torch.stack([(grad * vector).sum() for grad, vector in pairs if vector is not None])
    by_emissions, by_each = torch.autograd.grad(inner.sum(), (emissions, each))
    return by_emissions, by_each.sum(0)


def _plain_forward(emissions: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """log Z, up to a constant, in plain torch. Each sentence has its own copy of `transitions`."""
    real = length_mask(lengths, emissions)
    # logsumexp over nothing but -inf would back-propagate NaN.
    emissions = emissions.where(real[..., None], 0).clamp_min(-1e30)
    transitions = transitions.clamp_min(-1e30)
    alpha = transitions[:, -1, :-1] + emissions[:, 0]
    for t in range(1, emissions.shape[1]):
        alpha = alpha - alpha.amax(1, keepdim=True).detach()
        step = (alpha[:, :, None] + transitions[:, :-1, :-1]).logsumexp(1) + emissions[:, t]
        alpha = step.where(real[:, t, None], alpha)
    return (alpha + transitions[:, :-1, -1]).logsumexp(1) * real[:, 0]
