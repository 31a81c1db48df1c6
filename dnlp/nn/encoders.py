"""Encoders, which give each token a state that depends on its context.

Each maps `x` (B, T, input_dim) and `mask` (B, T), true on real tokens, to (B, T, output_dim) states
that are zero at padding and unaffected by it.
"""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from dnlp.errors import UserError, require_positive, require_rate
from dnlp.nn.cores import both_directions
from dnlp.nn.dropout import Dropout

Activation = Literal["relu", "tanh", "hardtanh"]
_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "hardtanh": nn.Hardtanh}


class ConvEncoder(nn.Module):
    """Stacked convolutions, each of which mixes a token with its `width - 1` neighbours."""

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int = 300,
        width: int = 3,
        layers: int = 3,
        activation: Activation = "relu",
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        require_positive(hidden_dim=hidden_dim, width=width, layers=layers)
        require_rate(dropout=dropout)
        if width % 2 == 0:
            raise UserError(f"width must be odd to centre on a token, got {width}")
        self.layers = nn.ModuleList(
            nn.Conv1d(hidden_dim if i else input_dim, hidden_dim, span, padding=span // 2)
            for i, span in enumerate(self._widths(width, layers))
        )
        self.activation = _ACTIVATIONS[activation]()
        self.dropout = Dropout(dropout)
        self.output_dim = hidden_dim

    @staticmethod
    def _widths(width: int, layers: int) -> list[int]:
        return [width] * layers

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        real = mask[..., None]
        for i, layer in enumerate(self.layers):
            # Zero first, or the window leaks padding into a sentence's last tokens.
            x = (self.dropout(x) if i else x).where(real, 0)
            x = self.activation(layer(x.mT).mT)
        return x.where(real, 0)


class WindowEncoder(ConvEncoder):
    """A feed-forward network over `width` tokens (Collobert et al., 2011).

    That is one convolution of the window's width, followed by convolutions of width 1.
    """

    @staticmethod
    def _widths(width: int, layers: int) -> list[int]:
        return [width] + [1] * (layers - 1)


class RecurrentEncoder(nn.Module):
    """Stacked recurrent layers with `hidden_dim` units in each direction.

    Packed sequences miss the fast CPU kernels. Instead the backward direction is a second forward
    network, which reads each sentence mirrored, so padding comes last for both.
    """

    cell: ClassVar[type[nn.LSTM] | type[nn.GRU]]

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int = 200,
        layers: int = 1,
        bidirectional: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        require_positive(hidden_dim=hidden_dim, layers=layers)
        require_rate(dropout=dropout)
        self.splits_cores = bidirectional
        self.output_dim = hidden_dim * (1 + bidirectional)
        inputs = [input_dim] + [self.output_dim] * (layers - 1)
        self.forwards = nn.ModuleList(self.cell(dim, hidden_dim) for dim in inputs)
        self.backwards = nn.ModuleList(self.cell(dim, hidden_dim) for dim in inputs * bidirectional)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x.transpose(0, 1)  # (T, B, D)
        if mask.is_cpu and mask.all():  # As in most length-sorted batches.
            return self._layers(x.contiguous(), lambda states: states.flip(0)).transpose(0, 1)

        batch, length = mask.shape
        steps = torch.arange(length, device=x.device)[:, None]
        opposite = (mask.sum(1) - 1 - steps).where(mask.T, steps)  # (T, B)
        order = (opposite * batch + torch.arange(batch, device=x.device)).flatten()

        def mirror(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).view(length, batch, -1)

        real = mask.T[..., None]
        return self._layers(x.where(real, 0).contiguous(), mirror).where(real, 0).transpose(0, 1)

    def _layers(self, x: Tensor, mirror: Callable[[Tensor], Tensor]) -> Tensor:
        for i, layer in enumerate(self.forwards):
            x = self.dropout(x) if i else x
            if self.backwards:
                pairs = (layer, x), (self.backwards[i], mirror(x))
                ahead, behind = both_directions(*((partial(_states, n), y, n) for n, y in pairs))
                x = torch.cat([ahead, mirror(behind)], 2)
            else:
                x = _states(layer, x)
        return x


def _states(network: nn.Module, x: Tensor) -> Tensor:
    return network(x)[0]


class LSTMEncoder(RecurrentEncoder):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997)."""

    cell = nn.LSTM


class GRUEncoder(RecurrentEncoder):
    """Gated recurrent units (Cho et al., 2014)."""

    cell = nn.GRU
