"""The tree kernels as torch operations, on (B, T, T, C) scores and whichever device holds them."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.devices import length_mask, to_device
from dnlp.kernels.cpu.trees import spread_labels
from dnlp.structs import ops
from dnlp.structs.chart import Chart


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


@torch.no_grad()
def inside_outside(scores: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
    """(B,) log Z in float64, and (B, T, T) tops and weights as the CPU kernel defines them."""
    if gpu := _gpu_kernels(scores):
        tops = scores.amax(3).nan_to_num(0, 0, 0)
        labels = (scores - tops[..., None]).exp_().sum(3)
        log_z, shares = gpu.inside_outside(
            tops + labels.log(), to_device(lengths, tops.device), False
        )
        return log_z, tops, (shares / labels).where(shares != 0, 0)
    log_z, _, *by_span = as_chart(scores, lengths).sums()
    return ops.as_tensors(scores, log_z, *(x.reshape(scores.shape[:3]) for x in by_span))


def _spread(scores: Tensor, tops: Tensor, weights: Tensor) -> Tensor:
    if not scores.is_cpu or _gpu_kernels(scores):
        found = (scores - tops[..., None]).exp_().mul_(weights[..., None])
        return found.masked_fill_(weights[..., None] == 0, 0)
    found = torch.empty_like(scores)
    arrays = scores.flatten(0, 2), tops.flatten(), weights.flatten(), found.flatten(0, 2)
    spread_labels(*(x.numpy(force=True) for x in arrays))
    return found


class Marginals(torch.autograd.Function):
    """From the results of `inside_outside`."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, lengths: Tensor, tops: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(scores, lengths)
        return _spread(scores, tops, weights)

    @staticmethod
    @torch.autograd.function.once_differentiable
    @torch.enable_grad()
    def backward(ctx: Any, by_marginals: Tensor) -> tuple:
        """Marginals are themselves a gradient, so this is a product with the Hessian."""
        scores, lengths = ctx.saved_tensors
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
            gradient = _spread(scores, tops, weights * each)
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
