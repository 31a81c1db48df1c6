"""The last state of an LSTM over each of many short sequences of symbols."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data.arrays import Ragged
from dnlp.data.batching import for_inference
from dnlp.devices import to_device
from dnlp.kernels.cpu import lstm as kernels
from dnlp.kernels.cpu.simd import WIDTH


@torch.autocast("cpu", enabled=False)
def last_states(lstm: nn.LSTM, table: Tensor, sequences: Ragged) -> Tensor:
    """(U, H) for a one-layer `lstm` that reads non-empty `sequences` of rows of `table`."""
    if not (table.is_cpu and table.dtype == torch.float32):
        return padded_last_states(lstm, table, sequences)
    size = lstm.hidden_size
    extra = -size % WIDTH  # Units that fill the last vector. With no weights, they stay at zero.

    def widened(matrix: Tensor) -> Tensor:
        return F.pad(matrix.unflatten(1, (4, size)), (0, extra)).flatten(1)

    input_weight, state_weight, input_bias, state_bias = lstm.parameters()
    inputs = F.linear(table, input_weight, input_bias + state_bias)  # Once a symbol, not a step.
    return _Recurrence.apply(widened(inputs), widened(state_weight.T), sequences)[:, :size]


def padded_last_states(lstm: nn.LSTM, table: Tensor, sequences: Ragged) -> Tensor:
    """The same by torch's own LSTM, which is the quick way on a GPU."""
    # Grouping keeps one very long sequence from padding all the others.
    groups, finals = for_inference(sequences.lengths, cells=2**16), []
    for rows in groups:
        symbols = to_device(sequences.values[sequences.grid(rows)[0].T], table.device)
        states = lstm(F.embedding(symbols, table))[0]
        last = (sequences.lengths[rows] - 1) * len(rows) + np.arange(len(rows))
        finals.append(states.flatten(0, 1).index_select(0, to_device(last, table.device)))
    order = to_device(np.argsort(np.concatenate(groups)), table.device)
    return torch.cat(finals).index_select(0, order)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, recurrent: Tensor, sequences: Ragged) -> Tensor:
        steps, size = len(sequences.values), inputs.shape[1] // 4
        gates, cells, states = (inputs.new_empty(steps, n * size) for n in (4, 1, 1))
        kernels.forward(*_arrays(inputs, recurrent, sequences, gates, cells, states))
        ctx.save_for_backward(inputs, recurrent, gates, cells, states)
        ctx.sequences = sequences
        return states.index_select(0, torch.from_numpy(sequences.offsets[1:] - 1))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_last: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, recurrent, gates, cells, states = ctx.saved_tensors
        by_gates, by_inputs = torch.empty_like(gates), torch.zeros_like(inputs)
        transposed = F.pad(recurrent.T, (0, -len(recurrent) % WIDTH))
        given = by_last, transposed, ctx.sequences, gates, cells
        kernels.backward(*_arrays(*given, by_gates, by_inputs))
        # Each state feeds the next step's gates, except the last of each sequence.
        feeding = states.index_fill(0, torch.from_numpy(ctx.sequences.offsets[1:] - 1), 0)
        return by_inputs, feeding[:-1, : len(recurrent)].T @ by_gates[1:], None


def _arrays(*arguments: Tensor | Ragged) -> list[np.ndarray]:
    arrays: list[np.ndarray] = []
    for x in arguments:
        arrays += (
            (x.values, x.offsets) if isinstance(x, Ragged) else [x.detach().contiguous().numpy()]
        )
    return arrays
