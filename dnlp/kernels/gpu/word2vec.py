"""`dnlp.kernels.cpu.word2vec` in plain torch, with many steps taken at once."""

import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.kernels.gpu.damping import damping


def _owners(offsets: Tensor, size: int) -> Tensor:
    """The row of each of `size` values. Given the size, the host need not wait for it."""
    return torch.repeat_interleave(offsets.diff(), output_size=size)


def _add(table: Tensor, rows: Tensor, changes: Tensor, uses: Tensor, rate: float) -> None:
    table.index_add_(0, rows, changes * damping(rows, rate * uses, len(table)), alpha=rate)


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
    node_steps, node_places = places(offsets, len(nodes), wide)
    hidden = padded(means, bag_places, tall)  # (N, M, D)
    chosen = padded(outputs[nodes] * signs[:, None], node_places, wide)  # (N, K, D)
    real = padded(torch.ones_like(means[:, :1]), bag_places, tall)
    real = real * padded(signs.abs()[:, None], node_places, wide).mT
    margins = hidden @ chosen.mT
    errors = margins.neg().sigmoid() * real

    members = _owners(bag_offsets, len(rows))
    changes = (errors @ chosen).flatten(0, 1)[bag_places[members]]
    _add(inputs, rows, changes, inputs.new_ones(len(rows)), rate)
    changes = (errors.mT @ hidden).flatten(0, 1)[node_places] * signs[:, None]
    _add(outputs, nodes, changes, first_bags.diff()[node_steps].float(), rate)
    return (F.softplus(-margins) * real).sum(dtype=torch.float64)
