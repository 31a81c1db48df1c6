"""A head that scores every span of a sentence (Stern, Andreas and Klein, 2017)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.devices import length_mask
from dnlp.errors import require_positive
from dnlp.structs import Tree


class TreeHead(nn.Module):
    """Labels a span by a network over the states on both sides of each of its two edges.

    Its first layer is linear, so that is applied once for each edge, and not for each span.
    """

    def __init__(self, input_dim: int, labels: Sequence[str], hidden_dim: int = 128) -> None:
        super().__init__()
        require_positive(hidden_dim=hidden_dim)
        self.edges = nn.Linear(2 * input_dim, 2 * hidden_dim)  # As a start, and as an end.
        self.labels = nn.Linear(hidden_dim, len(labels))
        self.named_axes = dict.fromkeys(["labels.weight", "labels.bias"], (labels,))

    def forward(self, states: Tensor, lengths: Tensor) -> Tree:
        states = F.pad(states.where(length_mask(lengths, states)[..., None], 0), (0, 0, 1, 1))
        starts, ends = self.edges(torch.cat([states[:, :-1], states[:, 1:]], 2)).chunk(2, 2)
        hidden = starts[:, :-1, None] + ends[:, None, 1:]  # (B, T, T, hidden_dim)
        return Tree(self.labels(hidden.relu_()), lengths)
