"""Recurrent encoders. They have the interface of `encoders`, and one-way ones can carry a state."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from dnlp.errors import UserError, require_positive, require_rate
from dnlp.nn import wide_lstm
from dnlp.nn.cores import both_directions
from dnlp.nn.dropout import Dropout, VariationalDropout


class RecurrentEncoder(nn.Module):
    """Stacked recurrent layers with `hidden_dim` units in each direction.

    Packed sequences miss the fast CPU kernels. Instead the backward direction is a second forward
    network, which reads each sentence mirrored, so padding comes last for both.

    Args:
        dropout: between layers.
        last_dim: the units of the last layer, if not `hidden_dim`.
        variational: `dropout` drops the same units at every step (Gal and Ghahramani, 2016).
        weight_dropout: on the weights from one state to the next (Merity et al., 2017).
    """

    cell: ClassVar[type[nn.RNNBase]]
    recurrence: ClassVar[Any]  # What `cell` calls, which takes its weights as an argument.
    memories = 1  # Vectors that a layer carries. The last is its output.

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int = 200,
        layers: int = 1,
        bidirectional: bool = True,
        dropout: float = 0.0,
        last_dim: int | None = None,
        variational: bool = False,
        weight_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        require_positive(hidden_dim=hidden_dim, layers=layers, last_dim=last_dim)
        require_rate(dropout=dropout, weight_dropout=weight_dropout)
        if weight_dropout and bidirectional:
            raise UserError("weight_dropout needs bidirectional=false")
        self.splits_cores = bidirectional
        sizes = [hidden_dim] * (layers - 1) + [last_dim or hidden_dim]
        *inputs, self.output_dim = [input_dim] + [size * (1 + bidirectional) for size in sizes]
        cell: Any = self.cell
        self.forwards = nn.ModuleList(map(cell, inputs, sizes))
        self.backwards = nn.ModuleList(map(cell, inputs * bidirectional, sizes))
        self.dropout = (VariationalDropout if variational else Dropout)(dropout)
        self.weight_dropout = Dropout(weight_dropout)
        self._widths = [size for size in sizes for _ in range(self.memories)]
        self.state_dim = sum(self._widths)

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
        if not self.backwards:
            return self.carry(x, x.new_zeros(x.shape[1], self.state_dim))[0]
        for i, layer in enumerate(self.forwards):
            x = self.dropout(x) if i else x
            pairs = (layer, x), (self.backwards[i], mirror(x))
            ahead, behind = both_directions(*((partial(_states, n), y, n) for n, y in pairs))
            x = torch.cat([ahead, mirror(behind)], 2)
        return x

    def carry(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read on from a state, forwards.

        Args:
            x: (T, B, input_dim), with time first.
            state: (B, state_dim), zero at the start. It ends with the last output.

        Returns:
            (T, B, output_dim) outputs, and the state after them.
        """
        before, after = iter(state.split(self._widths, 1)), []
        for i, layer in enumerate(self.forwards):
            weights: list[Tensor] = list(layer.parameters())
            weights[1] = self.weight_dropout(weights[1])
            memories = [next(before).contiguous()[None] for _ in range(self.memories)]
            x, *memories = self._layer(self.dropout(x) if i else x, memories, weights)
            after += [memory[0].to(state.dtype) for memory in memories]
        return x, torch.cat(after, 1)

    def _run(self, x: Tensor, state: Any, weights: list[Tensor]) -> tuple[Tensor, ...]:
        # One layer with biases, no dropout of its own, one way, time first.
        keeps_graph = torch.is_grad_enabled()
        return self.recurrence(x, state, weights, True, 1, 0.0, keeps_graph, False, False)

    def _layer(self, x: Tensor, memories: list[Tensor], weights: list[Tensor]) -> tuple:
        return self._run(x, memories[0], weights)


def _states(network: nn.Module, x: Tensor) -> Tensor:
    return network(x)[0]


class RNNEncoder(RecurrentEncoder):
    """The simple recurrent network, with tanh (Elman, 1990)."""

    cell, recurrence = nn.RNN, torch.rnn_tanh


class GRUEncoder(RecurrentEncoder):
    """Gated recurrent units (Cho et al., 2014)."""

    cell, recurrence = nn.GRU, torch.gru


class LSTMEncoder(RecurrentEncoder):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997)."""

    cell, recurrence, memories = nn.LSTM, torch.lstm, 2

    def _layer(self, x: Tensor, memories: list[Tensor], weights: list[Tensor]) -> tuple:
        c, h = memories
        if x.is_cpu and torch.is_autocast_enabled("cpu") and h.shape[2] >= wide_lstm.NARROWEST:
            outputs, c = wide_lstm.lstm(x, h[0], c[0], weights)
            return outputs, c[None], outputs[-1:]
        outputs, h, c = self._run(x, (h, c), weights)
        return outputs, c, h
