"""Steps on shards of a co-occurrence matrix, in plain torch.

`tables` and their AdaGrad `squares` are (2, S, side, D): the words and then the contexts.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

_MOST_RATE = 0.5


def glove(
    tables: Tensor,
    squares: Tensor,
    learned: Tensor,
    rows: Tensor,
    logs: Tensor,
    log_most: float,
    power: float,
    rate: float,
) -> Tensor:
    """`dnlp.kernels.cpu.glove`, for N cells at once. `rows` (2, N) count on through the shards."""
    flat, flat_squares = tables.flatten(0, 2), squares.flatten(0, 2)
    vectors = flat[rows]
    errors = (vectors[0] * vectors[1]).sum(1) - logs
    weights = ((logs - log_most).clamp(max=0) * power).exp()
    weighted = errors * weights
    steps = ((rate * weighted)[:, None] * vectors.flip(0) * learned).flatten(0, 1)
    rows = rows.flatten()
    flat_squares.index_add_(0, rows, steps.square())
    # A row's steps are blind to each other, so their rates are capped in sum, lest it overshoot.
    rates = steps.new_zeros(len(flat)).index_add_(0, rows, rate * weights.repeat(2))
    steps *= (_MOST_RATE / rates[rows, None]).clamp(max=1)
    flat.index_add_(0, rows, steps * flat_squares[rows].rsqrt(), alpha=-1)
    return (weighted * errors).sum(dtype=torch.float64) / 2


def swivel(
    tables: Tensor,
    squares: Tensor,
    shard: tuple[int, int],
    log_totals: Tensor,
    cells: Tensor,
    logs: Tensor,
    rate: float,
) -> Tensor:
    """One shard's step (Shazeer et al., 2016), and its loss.

    A word and a context predict their PMI, which with `log_totals` (S, side) gives a log count. A
    pair that was seen costs its squared error. One that was not costs a soft hinge above 0.
    """
    words, contexts = tables[0, shard[0]], tables[1, shard[1]]
    predicted = torch.addmm(log_totals[shard[1]], words, contexts.T)
    predicted += log_totals[shard[0], :, None]
    seen = predicted.view(-1)[cells]
    weighted = (seen - logs) * (0.1 + 0.25 * (logs / 2).exp())
    loss = (weighted * (seen - logs) / 2 - F.softplus(seen)).sum()
    loss += F.softplus(predicted).sum()
    errors = predicted.sigmoid_()
    errors.view(-1)[cells] = weighted
    for side, gradient in enumerate([errors @ contexts, errors.T @ words]):
        summed = squares[side, shard[side]].addcmul_(gradient, gradient)
        tables[side, shard[side]].addcdiv_(gradient, summed.sqrt(), value=-rate)
    return loss.double()
