"""GloVe's weighted least squares (Pennington, Socher and Manning, 2014)."""

import numpy as np

from dnlp.kernels.cpu import inline, kernel
from dnlp.kernels.cpu.simd import WIDTH, Lanes, load, splat, sqrt, store, total

Side = tuple[np.ndarray, np.ndarray, np.ndarray]  # A shard's rows, their squares, and a mask.


@inline
def _adagrad(side: Side, row: int, j: int, step: Lanes) -> None:
    table, squares, learned = side
    step = step * load(learned, 0, j)
    summed = load(squares, row, j) + step * step  # With this step's, so that none is above 1.
    store(table, row, j, load(table, row, j) - step / sqrt(summed))
    store(squares, row, j, summed)


@kernel
def descend(
    cells: np.ndarray,
    logs: np.ndarray,
    words: Side,
    contexts: Side,
    log_most: float,
    power: float,
    rate: float,
) -> float:
    """Move each cell's dot product towards its log count, and return the summed loss."""
    (side, width), loss = words[0].shape, 0.0
    for i in range(len(cells)):
        word = np.uint32(cells[i]) // np.uint32(side)
        context = np.uint32(cells[i]) % np.uint32(side)
        products = splat(np.float32(0))
        for j in range(0, width, WIDTH):
            products += load(words[0], word, j) * load(contexts[0], context, j)
        error = total(products) - logs[i]
        weighted = error * np.exp(np.float32(power * min(0, logs[i] - log_most)))
        loss += 0.5 * weighted * error
        gain = splat(np.float32(rate) * weighted)
        for j in range(0, width, WIDTH):
            own, other = load(words[0], word, j), load(contexts[0], context, j)
            _adagrad(words, word, j, gain * other)
            _adagrad(contexts, context, j, gain * own)
    return loss
