"""The tree kernels as torch operations, on (B, T, T, C) scores and whichever device holds them."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.devices import length_mask, on_torchs_threads, to_device
from dnlp.kernels.cpu import trees as kernels
from dnlp.kernels.cpu.simd import WIDTH
from dnlp.structs import ops
from dnlp.structs.chart import Chart

_THREADS_WORK = 2**17  # In scores and splits.


def _gpu_kernels(scores: Tensor) -> ModuleType | None:
    if not ops.triton_for(scores):
        return None
    from dnlp.kernels.gpu import trees

    return trees if 0 < scores.shape[1] <= trees.MAX_LENGTH else None


def span_mask(lengths: Tensor, padded: Tensor) -> Tensor:
    """(B, T, T) true on the spans that exist."""
    return length_mask(lengths, padded)[:, None].expand(-1, padded.shape[1], -1).triu()


def as_chart(scores: Tensor, lengths: Tensor) -> Chart:
    return Chart.of_padded(scores.numpy(force=True), ops.checked_lengths(lengths, scores))


def cky(scores: Tensor, lengths: Tensor) -> Tensor:
    """The best trees, (B, T, T)."""
    if gpu := _gpu_kernels(scores):
        best, labels = scores.detach().max(3)
        chosen = gpu.inside_outside(best, to_device(lengths, scores.device), maximises=True)[1]
        return labels.where(chosen > 0, -1)
    return ops.as_tensors(scores, as_chart(scores, lengths).argmax().reshape(scores.shape[:3]))[0]


def list_spans(scores: Tensor, lengths: Tensor, trees: Tensor) -> tuple[Tensor, Tensor | None]:
    """(B, 2T - 1) the places of the trees' spans among their sentences' scores, and -1.

    What is no tree is refused. But nothing is read back from a GPU, so (B,) flags say which are.
    """
    batch, length, _, size = scores.shape
    if gpu := _gpu_kernels(scores):
        lengths = to_device(lengths, trees.device)
        is_span = (trees >= 0) & span_mask(lengths, trees)
        is_legal = is_span & (trees < size)
        has_tree = gpu.inside_outside(is_legal.float().log(), lengths, maximises=True)[0] == 0
        cells = torch.arange(length * length, device=trees.device).view(length, length)
        places = (cells * size + trees).where(is_legal, -1).flatten(1).topk(2 * length - 1).values
        return places, has_tree & (is_span.sum((1, 2)) == (2 * lengths - 1).clamp_min(0))
    found = np.full((batch, max(0, 2 * length - 1)), -1)
    counts = ops.checked_lengths(lengths, scores)
    if (row := kernels.list_spans(trees.numpy(force=True), counts, size, found)) >= 0:
        raise ValueError(
            f"row {row} is no binary tree with labels from 0 to {size - 1}. Each token and the "
            "whole sentence need a label too."
        )
    return ops.as_tensors(scores, found)[0], None


def _in_parts(work: Callable[[slice], None], costs: np.ndarray) -> None:
    """Give each of torch's threads some sentences, if there is enough work to repay that."""
    whole, middles = int(costs.sum()), costs.cumsum() - costs / 2
    ways = max(1, min(torch.get_num_threads(), len(costs), whole // _THREADS_WORK))
    cuts = [0, *middles.searchsorted(np.arange(1, ways) * whole / ways), len(costs)]
    on_torchs_threads(work, list(map(slice, cuts, cuts[1:])))


def inside_outside(scores: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
    """(B,) log Z in float64, and (B, T, T) tops and weights as the CPU kernel defines them."""
    if gpu := _gpu_kernels(scores):
        scores = scores.detach()
        tops = scores.amax(3).nan_to_num(0, 0, 0)
        labels = (scores - tops[..., None]).exp_().sum(3)
        lengths = to_device(lengths, scores.device)
        log_z, shares = gpu.inside_outside(tops + labels.log(), lengths, maximises=False)
        return log_z, tops, (shares / labels).where(shares != 0, 0)
    chart = as_chart(scores, lengths)
    log_z, inside, *by_span = chart.blank_sums()

    def fill(part: slice) -> None:
        own = chart.starts[part], chart.lengths[part], log_z[part]
        kernels.inside_outside(chart.scores, chart.rows, *own, inside, *by_span)

    _in_parts(fill, chart.lengths**2 * (scores.shape[3] + chart.lengths))
    return ops.as_tensors(scores, log_z, *(x.reshape(scores.shape[:3]) for x in by_span))


def _spread(scores: Tensor, tops: Tensor, weights: Tensor, scales: Tensor) -> Tensor:
    """The marginals, times (B,) `scales`."""
    if scores.shape[3] == 1:  # In unlabelled trees each score is its span's top.
        return weights[..., None] * scales[:, None, None, None]
    if not scores.is_cpu or _gpu_kernels(scores):
        weights = weights * scales[:, None, None]
        found = (scores - tops[..., None]).exp_().mul_(weights[..., None])
        return found.masked_fill_(weights[..., None] == 0, 0)
    table, by_top, by_weight = (x.numpy(force=True) for x in (scores, tops, weights))
    out = np.empty_like(table)  # NumPy takes huge pages, which are quicker to touch.
    by_weight = by_weight * scales.numpy(force=True)[:, None, None]  # torch would wake its threads.

    def fill(part: slice) -> None:
        rows, written = (x[part].reshape(-1, x.shape[3]) for x in (table, out))
        kernels.spread_labels(rows, by_top[part].ravel(), by_weight[part].ravel(), written)

    _in_parts(fill, np.full(len(scores), scores.shape[1] ** 2 * (scores.shape[3] + WIDTH)))
    return torch.from_numpy(out)


class Marginals(torch.autograd.Function):
    """From the results of `inside_outside`."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, lengths: Tensor, tops: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(scores, lengths)
        return _spread(scores, tops, weights, scores.new_ones(len(scores)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    @torch.enable_grad()
    def backward(ctx: Any, by_marginals: Tensor) -> tuple:
        """Marginals are themselves a gradient, so this is a product with the Hessian."""
        scores, lengths = ctx.saved_tensors
        if not scores.numel():
            return by_marginals, None, None, None
        scores = scores.detach().requires_grad_()
        log_z = _plain_inside(scores, lengths).sum()
        marginals = torch.autograd.grad(log_z, scores, create_graph=True)
        return *torch.autograd.grad(marginals, scores, by_marginals), None, None, None


class LogPartition(torch.autograd.Function):
    """log Z from the results of `inside_outside`, less the score of any trees.

    `spans` has each tree's (B, 2T - 1) places among its sentence's flattened scores, and -1.
    """

    @staticmethod
    def forward(
        ctx: Any, scores: Tensor, lengths: Tensor, sums: tuple[Tensor, ...], spans: Tensor | None
    ) -> Tensor:
        ctx.save_for_backward(scores, lengths, *sums[1:], spans)
        if spans is None:
            return sums[0].to(scores.dtype, copy=True)
        used = scores.flatten(1).gather(1, spans.clamp_min(0)).where(spans >= 0, 0).double().sum(1)
        loss = (sums[0] - used).clamp_min(0).masked_fill(used == -torch.inf, torch.inf)
        return loss.to(scores.dtype)

    @staticmethod
    def backward(ctx: Any, by_value: Tensor) -> tuple:
        scores, lengths, tops, weights, spans = ctx.saved_tensors
        each = by_value[:, None, None]
        if torch.is_grad_enabled():  # For a second derivative.
            gradient = Marginals.apply(scores, lengths, tops, weights) * each[..., None]
        else:  # The one pass that writes all the (B, T, T, C).
            gradient = _spread(scores, tops, weights, by_value)
        if spans is not None:
            gradient.flatten(1).scatter_add_(1, spans.clamp_min(0), -each[:, 0] * (spans >= 0))
        return gradient, None, None, None


def _plain_inside(scores: Tensor, lengths: Tensor) -> Tensor:
    """(B,) log Z in plain torch."""
    length = scores.shape[1]
    # logsumexp over nothing but -inf would back-propagate NaN.
    spans = scores.where(span_mask(lengths, scores)[..., None], 0).clamp_min(-1e30).logsumexp(3)
    by_first = by_last = spans.diagonal(0, 1, 2)[..., None].double()  # (B, spans, widths)
    roots = [by_first[:, 0, 0]]
    for w in range(1, length):
        by_first, by_last = by_first[:, :-1], by_last[:, 1:]
        inside = (spans.diagonal(w, 1, 2) + (by_first + by_last).logsumexp(2))[..., None]
        by_first, by_last = torch.cat([by_first, inside], 2), torch.cat([inside, by_last], 2)
        roots.append(inside[:, 0, 0])
    places = to_device(lengths, scores.device).clamp(0, length)[:, None]
    return F.pad(torch.stack(roots, 1), (1, 0)).gather(1, places)[:, 0]
