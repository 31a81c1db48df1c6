"""The one update of skip-gram, CBOW and paragraph vectors (Mikolov et al., 2013).

A step has some bags of input rows and some yes-or-no decisions, each a row of the output table
with a sign. The mean of each bag makes all the decisions, by logistic regression:

    gains = rate * signs * sigmoid(-signs * (means @ chosen.T))
    inputs[bags] += gains @ chosen
    chosen += gains.T @ means

These are small matrix products (Ji et al., 2016), taken six decisions at a time in registers.
"""

from typing import Any

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.contexts import Decisions
from dnlp.kernels.cpu.simd import (
    WIDTH,
    Lanes,
    claim,
    load,
    padded_zeros,
    prefetch,
    splat,
    store,
    total,
)

Bags = tuple[np.ndarray, np.ndarray, np.ndarray]  # Rows, each bag's offset, each step's first bag.
Six = tuple[Any, ...]

_LIMIT, _CELLS = 8, 1024  # A table of margins stands in for exp and log.
_MARGINS = (np.arange(_CELLS) + 0.5) * (2 * _LIMIT / _CELLS) - _LIMIT
_ERRORS = np.append(1 / (1 + np.exp(_MARGINS[:-1])), 0).astype(np.float32)
_LOSSES = np.logaddexp(0, -_MARGINS).astype(np.float32)
_AHEAD = 12  # Rows between asking for one and using it.


@inline
def _cell(margin: np.float32) -> np.uint32:
    place = (margin + np.float32(_LIMIT)) * np.float32(_CELLS / (2 * _LIMIT))
    place = place if place > 0 else np.float32(0)  # Also for NaN.
    return np.uint32(place if place < _CELLS - 1 else np.float32(_CELLS - 1))


@inline
def _at(values: np.ndarray, i: int, last: int) -> Any:
    return values[np.uint64(min(i, last))]


@inline
def _take_six(values: np.ndarray, k: int, last: int) -> Six:
    a, b, c = _at(values, k, last), _at(values, k + 1, last), _at(values, k + 2, last)
    return a, b, c, _at(values, k + 3, last), _at(values, k + 4, last), _at(values, k + 5, last)


@inline
def _load_six(table: np.ndarray, rows: Six, j: int) -> Six:
    a, b, c = load(table, rows[0], j), load(table, rows[1], j), load(table, rows[2], j)
    return a, b, c, load(table, rows[3], j), load(table, rows[4], j), load(table, rows[5], j)


@inline
def _splat_six(table: np.ndarray, row: int) -> Six:
    a, b, c = splat(table[row, 0]), splat(table[row, 1]), splat(table[row, 2])
    return a, b, c, splat(table[row, 3]), splat(table[row, 4]), splat(table[row, 5])


@inline
def _add_scaled(sums: Six, terms: Six, x: Lanes) -> Six:
    a, b, c = sums[0] + terms[0] * x, sums[1] + terms[1] * x, sums[2] + terms[2] * x
    return a, b, c, sums[3] + terms[3] * x, sums[4] + terms[4] * x, sums[5] + terms[5] * x


@inline
def _add_products(start: Lanes, x: Six, y: Six) -> Lanes:
    return start + x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3] + x[4] * y[4] + x[5] * y[5]


@kernel
def descend(
    bags: Bags,
    decisions: Decisions,
    inputs: np.ndarray,
    outputs: np.ndarray,
    rates: tuple[float, float],
    frozen: int,
) -> float:
    """Take the steps, with no lock on the tables, and return their summed loss.

    Args:
        rates: the learning rate goes evenly from the first to the second.
        frozen: if above 0, neither the outputs nor this many first rows of the inputs change.
    """
    (rows, bag_offsets, first_bags), (nodes, signs, offsets) = bags, decisions
    steps, width, zero = len(offsets) - 1, inputs.shape[1], splat(np.float32(0))
    zeros, most = (zero, zero, zero, zero, zero, zero), np.diff(first_bags).max() if steps else 0
    means, changes = padded_zeros(most, width, inputs), padded_zeros(most, width, inputs)
    gains, loss = np.empty((most, 6), np.float32), 0.0
    flat_inputs, flat_outputs = inputs.reshape(-1), outputs.reshape(-1)
    for step in range(steps):
        rate = np.float32(rates[0] + (rates[1] - rates[0]) * step / steps)
        first = first_bags[step]
        own_bags = range(np.uint64(first_bags[step + 1] - first))

        for b in own_bags:
            start, stop = bag_offsets[first + np.int64(b)], bag_offsets[first + np.int64(b) + 1]
            share, row = splat(np.float32(1) / np.float32(stop - start)), rows[np.uint64(start)]
            for j in range(0, width, WIDTH):
                store(means, b, j, load(inputs, row, j) * share)
                store(changes, b, j, zero)
            for i in range(start + 1, stop):
                row = rows[np.uint64(i)]
                for j in range(0, width, WIDTH):
                    store(means, b, j, load(means, b, j) + load(inputs, row, j) * share)

        last = offsets[step + 1] - 1
        for k in range(offsets[step], last + 1, 6):
            chosen, later = _take_six(nodes, k, last), _take_six(nodes, k + _AHEAD, len(nodes) - 1)
            for b in own_bags:
                dots = zeros
                for j in range(0, width, WIDTH):
                    dots = _add_scaled(dots, _load_six(outputs, chosen, j), load(means, b, j))
                for i in range(6):
                    gains[b, i] = total(dots[i])
            for i in range(6):
                sign, summed = _at(signs, k + i, last), np.float32(0)
                is_real = np.float32(k + i <= last)
                for b in own_bags:
                    cell = _cell(sign * gains[b, i])
                    gains[b, i] = is_real * rate * sign * _ERRORS[cell]
                    summed += _LOSSES[cell]
                loss += np.float64(is_real * summed)
            for j in range(0, width, WIDTH):
                for i in range(3):  # A few at a time, so that the arithmetic hides their wait.
                    if frozen:
                        prefetch(flat_outputs, later[i] * width + j)
                    else:
                        claim(flat_outputs, later[i] * width + j)
                old = _load_six(outputs, chosen, j)
                for b in own_bags:
                    change = _add_products(load(changes, b, j), _splat_six(gains, b), old)
                    store(changes, b, j, change)
            for j in range(0, 0 if frozen else width, WIDTH):
                for i in range(3, 6):
                    claim(flat_outputs, later[i] * width + j)
                moves = zeros
                for b in own_bags:
                    moves = _add_scaled(moves, _splat_six(gains, b), load(means, b, j))
                for i in range(6):
                    store(outputs, chosen[i], j, load(outputs, chosen[i], j) + moves[i])

        for b in own_bags:
            # As in word2vec, each member takes the whole change, and not its share.
            for i in range(bag_offsets[first + np.int64(b)], bag_offsets[first + np.int64(b) + 1]):
                row, later_row = rows[np.uint64(i)], _at(rows, i + _AHEAD, len(rows) - 1)
                for j in range(0, width if row >= frozen else 0, WIDTH):
                    claim(flat_inputs, later_row * width + j)
                    store(inputs, row, j, load(inputs, row, j) + load(changes, b, j))
    return loss
