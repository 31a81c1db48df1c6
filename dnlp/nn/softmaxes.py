"""Heads that turn (N, input_dim) states into a distribution over a large vocabulary.

Each is built from `counts`, how often each of the V units occurs. However it is trained, its
`forward` and `log_prob` are exact and normalised.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.devices import to_device
from dnlp.errors import UserError, require_positive

_TRAINING_LOGITS, _SCORING_LOGITS = 2**23, 2**22  # The most at once, which a cache can hold.
_GPU_LOGITS = 2**26


def _chunks(states: Tensor, width: int, logits: int) -> Iterator[slice]:
    """Runs of rows, of about one size."""
    most = max(128, (logits if states.is_cpu else _GPU_LOGITS) // width)
    rows = -(-len(states) // -(-len(states) // most))
    return (slice(start, start + rows) for start in range(0, len(states), rows))


def _frequencies(counts: np.ndarray, power: float = 1.0) -> Tensor:
    weights = (counts + 1.0) ** power
    return torch.tensor(weights / weights.sum(), dtype=torch.float32)


class _Scratch(dict[str, Tensor]):
    """Matrices kept from step to step. Fresh memory of this size would cost a fifth of a step."""

    def matrix(self, name: str, like: Tensor, rows: int, columns: int) -> Tensor:
        kept, size = self.get(name, like[:0]), rows * columns
        if (kept.dtype, kept.device) != (like.dtype, like.device) or kept.numel() < size:
            kept = self[name] = like.new_empty(size)
        return kept[:size].view(rows, columns)


class FullSoftmax(nn.Module):
    """A score for every unit.

    Args:
        table: an embedding table whose last V rows are to be the weights (Press and Wolf, 2017).
        flat: the biases start at 0, and not at the units' frequencies. From those, plain SGD has
            too little gradient to set a deep network going.
    """

    def __init__(
        self, input_dim: int, counts: np.ndarray, table: nn.Module | None = None, flat: bool = False
    ) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(len(counts)) if flat else _frequencies(counts).log())
        self._tied: list[Any] = [table] if table else []  # A list, so it is not saved twice.
        self._scratch = _Scratch()
        if not table:
            own = torch.empty(len(counts), input_dim).uniform_(-1, 1) * input_dim**-0.5
            self.weight = nn.Parameter(own)

    @property
    def matrix(self) -> Tensor:
        """(V, input_dim), or more rows before those."""
        return self._tied[0].weight if self._tied else self.weight

    def _logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.matrix[-len(self.bias) :], self.bias)

    def forward(self, states: Tensor) -> Tensor:
        """(N, V) log-probabilities."""
        return self._logits(states).log_softmax(1)

    def log_prob(self, states: Tensor, targets: Tensor) -> Tensor:
        """(N,) those of the targets."""
        chunks = _chunks(states, len(self.bias), _SCORING_LOGITS)
        return torch.cat([self(states[x]).gather(1, targets[x, None])[:, 0] for x in chunks])

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """What training minimises, summed: here `-log_prob(states, targets).sum()`."""
        return _FusedLoss.apply(states, self.matrix, self.bias, targets, self._scratch)


class _FusedLoss(torch.autograd.Function):
    """The gradient by the logits is the softmax less 1 at the target.

    So each chunk of logits turns into its gradient, and is used and dropped, at once.
    """

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, matrix: Tensor, bias: Tensor, targets: Tensor, scratch: _Scratch
    ) -> Tensor:
        device, dim, size = states.device.type, states.shape[1], len(bias)
        is_cast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
        dtype = torch.get_autocast_dtype(device) if is_cast else matrix.dtype
        # The bias rides along as two more weights, the second for what rounding took off the first.
        x = F.pad(states.to(dtype), (0, 2), value=1)
        weight, by_weight = (scratch.matrix(name, x, size, dim + 2) for name in ("w", "by_w"))
        weight[:, :dim], weight[:, dim] = matrix[-size:], bias
        weight[:, dim + 1] = bias - weight[:, dim]

        loss, by_x = bias.new_zeros(()), torch.empty_like(x)
        by_matrix, by_bias = torch.empty_like(matrix), torch.zeros_like(bias)
        by_matrix[:-size] = 0
        for rows in _chunks(x, size, _TRAINING_LOGITS):
            own = targets[rows]
            logits, by_logits = (scratch.matrix(name, x, len(own), size) for name in ("z", "by_z"))
            torch.softmax(torch.mm(x[rows], weight.T, out=logits), 1, out=by_logits)
            cells = torch.arange(len(own), device=own.device), own
            right = by_logits[cells]
            loss -= right.to(loss.dtype).log().sum()
            by_logits[cells] = right - 1
            torch.mm(by_logits, weight, out=by_x[rows])
            torch.mm(by_logits.T, x[rows], out=by_weight)
            (by_matrix[-size:].add_ if rows.start else by_matrix[-size:].copy_)(by_weight[:, :dim])
            by_bias += by_weight[:, dim]
        ctx.gradients = by_x[:, :dim].to(states.dtype), by_matrix, by_bias
        return loss

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_loss: Tensor) -> tuple:
        gradients = ctx.gradients
        del ctx.gradients  # Autograd would copy a tensor that is still held here.
        return *(gradient.mul_(by_loss) for gradient in gradients), None, None


class NoiseContrastive(FullSoftmax):
    """A softmax that is trained only to tell the target from noise (Mnih and Teh, 2012).

    Args:
        samples: of noise, shared by a batch so that one product scores them all.
        power: noise is drawn by frequency to this power. At 1, a rare unit is so seldom drawn that
            its score drifts up in between.
    """

    noise: Tensor

    def __init__(
        self,
        input_dim: int,
        counts: np.ndarray,
        table: nn.Module | None = None,
        samples: int = 512,
        power: float = 0.5,
    ) -> None:
        super().__init__(input_dim, counts, table)
        require_positive(samples=samples)
        if not 0 <= power <= 1:
            raise UserError(f"power must be from 0 to 1, got {power}")
        self.samples = samples
        self.register_buffer("noise", _frequencies(counts, power), persistent=False)

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        units = torch.cat([targets, torch.multinomial(self.noise, self.samples, replacement=True)])
        weights = self.matrix.index_select(0, units + (len(self.matrix) - len(self.bias)))
        # The log-odds that a unit came from the data, with the softmax's normaliser fixed at 1.
        offsets = self.bias.index_select(0, units) - (self.samples * self.noise[units]).log()
        sizes = [len(targets), self.samples]
        (own, drawn), (own_offsets, drawn_offsets) = weights.split(sizes), offsets.split(sizes)
        real = (states * own).sum(1) + own_offsets
        fake = F.linear(states, drawn, drawn_offsets)
        return F.softplus(-real).sum() + F.softplus(fake).sum(1).float().sum()


class AdaptiveSoftmax(nn.Module):
    """Rare units share narrow softmaxes, each reached by one entry of the first (Grave, 2017).

    Args:
        cutoffs: the ranks, by frequency, at which each further cluster starts.
        shrink: how much narrower each cluster is than the one before.
    """

    ranks: Tensor

    def __init__(
        self,
        input_dim: int,
        counts: np.ndarray,
        table: nn.Module | None = None,
        cutoffs: Sequence[int] = (2000, 10000),
        shrink: float = 2.0,
    ) -> None:
        super().__init__()
        if table:
            raise UserError("an adaptive softmax has narrow weights, so set model.tied=false")
        require_positive(cutoffs=min(cutoffs, default=0), shrink=shrink)
        cutoffs = sorted({min(cutoff, len(counts) - 1) for cutoff in cutoffs})
        if input_dim < shrink ** len(cutoffs):
            raise UserError(f"shrink={shrink} leaves the last cluster none of {input_dim} units")
        self.clusters = nn.AdaptiveLogSoftmaxWithLoss(input_dim, len(counts), cutoffs, shrink, True)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        self.register_buffer("ranks", to_device(ranks, self.clusters.head.weight.device))

    def forward(self, states: Tensor) -> Tensor:
        return self.clusters.log_prob(states).index_select(1, self.ranks)

    def log_prob(self, states: Tensor, targets: Tensor) -> Tensor:
        chunks, ranks = _chunks(states, len(self.ranks), _TRAINING_LOGITS), self.ranks[targets]
        return torch.cat([self.clusters(states[x], ranks[x]).output for x in chunks])

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        # A cluster's rows vary in number, and in bf16 a CPU compiles a product for each.
        with torch.autocast(states.device.type, enabled=False):
            return -self.log_prob(states.float(), targets).sum()
