"""Kim's (2014) convolutions of several widths over words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data.arrays import Ragged
from dnlp.devices import with_few_shapes
from dnlp.errors import require_positive
from dnlp.kernels.cpu.pooling import add_window_gradients, best_windows
from dnlp.kernels.cpu.simd import WIDTH


class NGramCNN(nn.Module):
    """An encoder that sets `filters` convolutions of each of `widths` side by side, with ReLU."""

    def __init__(
        self, input_dim: int, widths: Sequence[int] = (3, 4, 5), filters: int = 100
    ) -> None:
        super().__init__()
        require_positive(widths=min(widths, default=0), filters=filters)
        self.widths, self.output_dim = widths, filters * len(widths)
        # (w, F, D) for each width w, end to end.
        bounds = torch.tensor([(w * input_dim) ** -0.5 for w in widths for _ in range(w)])
        weight = torch.empty(sum(widths), filters, input_dim).uniform_(-1, 1)
        self.weight = nn.Parameter(weight * bounds[:, None, None])
        self.bias = nn.Parameter(torch.zeros(self.output_dim))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x.where(mask[..., None], 0).mT
        states = [
            F.conv1d(F.pad(x, ((len(w) - 1) // 2, len(w) // 2)), w.permute(1, 2, 0))
            for w in self.weight.split(list(self.widths))
        ]
        return (torch.cat(states, 1).mT + self.bias).relu().where(mask[..., None], 0)

    def maximum(self, vectors: Tensor, texts: Ragged) -> Tensor:
        """(B, output_dim) the maximum of `forward` over each text, on the CPU.

        Args:
            vectors: (U, input_dim) distinct words, each of which meets the filters only once.
            texts: rows of `vectors`.
        """
        return (
            _BestWindows.apply(vectors.float(), self.weight, self.widths, texts) + self.bias
        ).relu()


class _BestWindows(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, weight: Tensor, widths: Sequence[int], texts: Ragged
    ) -> Tensor:
        padded, found = with_few_shapes(vectors), []
        for part in weight.split(list(widths)):
            taps = F.linear(padded, part.flatten(0, 1)).float().view(len(padded), *part.shape[:2])
            found.append(best_windows(taps.numpy(), texts.values, texts.offsets))
        ctx.save_for_backward(vectors, weight)
        ctx.centres, ctx.texts, ctx.widths = [x for _, x in found], texts, list(widths)
        return torch.from_numpy(np.hstack([best for best, _ in found]))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_best: Tensor) -> tuple:
        dim = ctx.saved_tensors[0].shape[1]
        vectors, weight = (
            F.pad(x.detach(), (0, -dim % WIDTH)).contiguous() for x in ctx.saved_tensors
        )
        by_vectors, by_weight = torch.zeros_like(vectors), torch.zeros_like(weight)
        parts = (
            by_best.chunk(len(ctx.widths), 1),
            weight.split(ctx.widths),
            by_weight.split(ctx.widths),
        )
        for centres, by_own, own, by_own_weight in zip(ctx.centres, *parts, strict=True):
            windows = by_own.contiguous().numpy(), centres, ctx.texts.values, ctx.texts.offsets
            tables = vectors, own.flatten(0, 1), by_vectors, by_own_weight.flatten(0, 1)
            add_window_gradients(*windows, *(x.numpy() for x in tables))
        return by_vectors[:, :dim], by_weight[..., :dim], None, None
