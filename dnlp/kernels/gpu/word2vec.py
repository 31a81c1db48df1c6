"""`dnlp.kernels.cpu.word2vec` in plain torch, with many steps taken at once.

Each use of a row in a batch is blind to the others, so a common word would overshoot. Its move is
therefore cut back to the Newton step along it.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def _owners(offsets: Tensor, size: int) -> Tensor:
    """The row of each of `size` values. Given the size, the host need not wait for it."""
    return torch.repeat_interleave(offsets.diff(), output_size=size)


def _directions(rows: Tensor, changes: Tensor, size: int) -> Tensor:
    """For each use of one of `size` rows, the direction of that row's summed changes."""
    uses = torch.arange(len(rows), device=rows.device)
    # One use stands for each row, so that the sums need no table of the vocabulary's size.
    slots = uses.new_empty(size).index_put_((rows,), uses)[rows]
    return F.normalize(torch.zeros_like(changes).index_add_(0, slots, changes), dim=1)[slots]


def _add(table: Tensor, rows: Tensor, changes: Tensor, slopes: Tensor, rate: float) -> None:
    """`slopes` are each use's summed squares of its margins' slopes along the move."""
    summed = slopes.new_zeros(len(table)).index_add_(0, rows, slopes)[rows, None]
    curvatures = summed / 4  # The logistic loss's second derivative is at most 1/4.
    table.index_add_(0, rows, changes / (rate * curvatures).clamp(min=1), alpha=rate)


def descend(
    bags: list[Tensor],
    decisions: list[Tensor],
    most: tuple[int, int],
    inputs: Tensor,
    outputs: Tensor,
    rate: float,
) -> Tensor:
    """`most` are the bags and the decisions of the steps that have the most."""
    (rows, bag_offsets, first_bags), (nodes, signs, offsets) = bags, decisions
    steps, (tall, wide) = len(offsets) - 1, most

    def places(offsets: Tensor, size: int, longest: int) -> tuple[Tensor, Tensor]:
        """Each value's step, and its place once the steps are padded."""
        step = _owners(offsets, size)
        return step, step * longest + torch.arange(size, device=step.device) - offsets[step]

    def padded(values: Tensor, places: Tensor, longest: int) -> Tensor:
        grid = values.new_zeros(steps * longest, values.shape[1])
        return grid.index_copy_(0, places, values).view(steps, longest, values.shape[1])

    means = F.embedding_bag(rows, inputs, bag_offsets[:-1])
    _, bag_places = places(first_bags, len(means), tall)
    _, node_places = places(offsets, len(nodes), wide)
    hidden = padded(means, bag_places, tall)  # (N, M, D)
    chosen = padded(outputs[nodes] * signs[:, None], node_places, wide)  # (N, K, D)
    real = padded(torch.ones_like(means[:, :1]), bag_places, tall)
    real = real * padded(signs.abs()[:, None], node_places, wide).mT
    margins = hidden @ chosen.mT
    errors = margins.neg().sigmoid() * real

    members = bag_places[_owners(bag_offsets, len(rows))]
    changes = (errors @ chosen).flatten(0, 1)[members]
    uses = torch.arange(len(rows), dtype=rows.dtype, device=rows.device)
    moves = F.embedding_bag(uses, _directions(rows, changes, len(inputs)), bag_offsets[:-1])
    slopes = (padded(moves, bag_places, tall) @ chosen.mT).square().sum(2)
    _add(inputs, rows, changes, slopes.flatten()[members], rate)

    changes = (errors.mT @ hidden).flatten(0, 1)[node_places] * signs[:, None]
    moves = _directions(nodes, changes, len(outputs))
    slopes = (hidden @ padded(moves, node_places, wide).mT).square().sum(1)
    _add(outputs, nodes, changes, slopes.flatten()[node_places], rate)
    return (F.softplus(-margins) * real).sum(dtype=torch.float64)
