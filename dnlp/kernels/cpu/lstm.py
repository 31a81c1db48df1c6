"""A narrow LSTM over many short sequences of symbols, such as the characters of words.

At this size a library LSTM spends its time on padding and overhead. Here each sequence runs alone,
with the weights in the first-level cache. All arrays are float32, and H fills whole vectors:

    inputs:    (V, 4H) each symbol's share of the input, forget, candidate and output gates.
    recurrent: (up to H, 4H) the previous state's share.
    symbols, offsets: the sequences, laid end to end in N steps.
    gates, cells, states: (N, 4H), (N, H) and (N, H), which `forward` fills in.
"""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.simd import (
    WIDTH,
    Lanes,
    exp,
    load,
    maximum,
    minimum,
    mix,
    padded_zeros,
    splat,
    store,
)

ZERO, ONE, LIMIT = np.float32(0), np.float32(1), np.float32(40)


@inline
def _sigmoid(x: Lanes) -> Lanes:
    bounded = minimum(maximum(x, splat(-LIMIT)), splat(LIMIT))
    return splat(ONE) / (splat(ONE) + exp(splat(ZERO) - bounded))


@inline
def _tanh(x: Lanes) -> Lanes:
    half = _sigmoid(x + x)
    return half + half - splat(ONE)


@kernel
def forward(
    inputs: np.ndarray,
    recurrent: np.ndarray,
    symbols: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    states: np.ndarray,
) -> None:
    size = cells.shape[1]
    for b in range(len(offsets) - 1):
        first = offsets[b]
        for t in range(first, offsets[b + 1]):
            for j in range(0, 4 * size, WIDTH):
                x = load(inputs, symbols[t], j)
                if t > first:
                    x += mix(states[t - 1, : len(recurrent)], recurrent, j)
                store(gates, t, j, _tanh(x) if 2 * size <= j < 3 * size else _sigmoid(x))
            for j in range(0, size, WIDTH):
                cell = load(gates, t, j) * load(gates, t, 2 * size + j)
                if t > first:
                    cell += load(gates, t, size + j) * load(cells, t - 1, j)
                store(cells, t, j, cell)
                store(states, t, j, load(gates, t, 3 * size + j) * _tanh(cell))


@kernel
def backward(
    by_last: np.ndarray,
    transposed: np.ndarray,
    symbols: np.ndarray,
    offsets: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    by_gates: np.ndarray,
    by_inputs: np.ndarray,
) -> None:
    """Back-propagate through time from `by_last` (B, H), the gradient by each last state.

    Fills in `by_gates` (N, 4H), before their activations, and adds to `by_inputs` (V, 4H).
    """
    size, zero, one = cells.shape[1], splat(ZERO), splat(ONE)
    carried = padded_zeros(1, size, cells)  # The gradient by the cell, from the step after.
    for b in range(len(offsets) - 1):
        first, last = offsets[b], offsets[b + 1] - 1
        for t in range(last, first - 1, -1):
            for j in range(0, size, WIDTH):
                by_state = load(by_last, b, j) if t == last else mix(by_gates[t + 1], transposed, j)
                admit, keep = load(gates, t, j), load(gates, t, size + j)
                candidate, show = load(gates, t, 2 * size + j), load(gates, t, 3 * size + j)
                squashed = _tanh(load(cells, t, j))
                previous = load(cells, t - 1, j) if t > first else zero
                by_cell = by_state * show * (one - squashed * squashed)
                if t < last:
                    by_cell += load(carried, 0, j)
                store(carried, 0, j, by_cell * keep)
                store(by_gates, t, j, by_cell * candidate * admit * (one - admit))
                store(by_gates, t, size + j, by_cell * previous * keep * (one - keep))
                store(by_gates, t, 2 * size + j, by_cell * admit * (one - candidate * candidate))
                store(by_gates, t, 3 * size + j, by_state * squashed * show * (one - show))
            for j in range(0, 4 * size, WIDTH):
                store(
                    by_inputs, symbols[t], j, load(by_inputs, symbols[t], j) + load(by_gates, t, j)
                )
