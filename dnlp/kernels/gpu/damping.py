"""Keeping a batch of simultaneous SGD steps stable."""

from torch import Tensor

_MOST_RATE = 0.5


def damping(rows: Tensor, rates: Tensor, size: int) -> Tensor:
    """(N, 1) factors that cap the sum of the learning rates of each of `size` rows.

    Each use of a row in a batch is blind to the others, so a common word would overshoot.
    """
    summed = rates.new_zeros(size).index_add_(0, rows, rates)[rows]
    return (_MOST_RATE / summed).clamp(max=1)[:, None]
