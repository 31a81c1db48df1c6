"""Heads, which turn (B, T, input_dim) states into a loss and a distribution over tag sequences.

`targets` is (B, T) tags or, for partial labels, (B, T, C) true on the tags that a token may have.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data import segments
from dnlp.devices import length_mask
from dnlp.errors import require_positive
from dnlp.nn.crf import CRF
from dnlp.structs import LinearChain, SemiMarkov

_DISTINCT_LENGTHS = 12  # Longer spans share the last vector.


class CRFHead(nn.Module):
    """Scores whole sequences. If `constrained`, those that break the tag scheme are impossible."""

    def __init__(
        self,
        input_dim: int,
        labels: Sequence[str],
        scheme: str | None = None,
        constrained: bool = True,
    ) -> None:
        super().__init__()
        self.labels = labels
        self.emissions = nn.Linear(input_dim, len(labels))
        self.crf = CRF(labels, scheme if constrained else None)
        self.named_axes = {  # For growing the set of labels.
            **dict.fromkeys(["emissions.weight", "emissions.bias"], (labels,)),
            **dict.fromkeys(["crf.weight", "crf.allowed"], ([*labels, None],) * 2),
        }

    def forward(self, states: Tensor, lengths: Tensor) -> LinearChain:
        return self.crf.distribution(self._scores(states), lengths)

    def _scores(self, states: Tensor) -> Tensor:
        # Recurrent states are time-major in memory; this way they need no copy.
        return self.emissions(states.transpose(0, 1)).transpose(0, 1)

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        """The negative log likelihood, summed over the batch."""
        return self(states, lengths).loss(targets).sum()

    def named_transitions(self) -> tuple[Sequence[str], Tensor] | None:
        """The labels and the transitions between them, if those are learned."""
        return (self.labels, self.crf.transitions()) if self.crf.weight.requires_grad else None


class SoftmaxHead(CRFHead):
    """Learns each token's tag on its own.

    It decodes as a chain whose transitions stay at zero, so if `constrained`, its output is still
    the best sequence that keeps to the tag scheme.
    """

    def __init__(
        self,
        input_dim: int,
        labels: Sequence[str],
        scheme: str | None = None,
        constrained: bool = True,
    ) -> None:
        super().__init__(input_dim, labels, scheme, constrained)
        self.crf.requires_grad_(False)

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        log_probs = self._scores(states).float().log_softmax(2)
        real = length_mask(lengths, states)
        if targets.dtype == torch.bool:
            chosen = log_probs.where(targets | ~real[..., None], -torch.inf).logsumexp(2)
        else:
            chosen = log_probs.gather(2, targets.where(real, 0)[..., None])[..., 0]
        return -chosen.where(real, 0).sum()


class SemiCRFHead(nn.Module):
    """Scores a span by its tokens' BIOES tags, and by a network over its ends and its length.

    That is a hybrid semi-Markov CRF, after Ye and Ling (2018).

    Args:
        max_length: of a span. Left as None, the tagger sets it to the longest in the training data.
        hidden_dim: of the network.
    """

    path_of_tag: Tensor

    def __init__(
        self,
        input_dim: int,
        labels: Sequence[str],
        scheme: str | None = "BIOES",
        max_length: int | None = None,
        hidden_dim: int = 32,
    ) -> None:
        super().__init__()
        require_positive(max_length=max_length, hidden_dim=hidden_dim)
        self.labels, self.max_length = segments.segment_labels(labels, scheme), max_length
        size, self._widths = len(self.labels), [len(labels), hidden_dim]
        self.first = nn.Linear(input_dim, hidden_dim)
        self.ahead = nn.Linear(
            input_dim, sum(self._widths)
        )  # A token's tags, and it as a last one.
        self.lengths = nn.Parameter(torch.zeros(_DISTINCT_LENGTHS, hidden_dim))
        self.spans = nn.Linear(hidden_dim, size)
        self.transitions = nn.Parameter(torch.zeros(size + 1, size + 1))
        self.register_buffer("path_of_tag", torch.tensor(segments.path_of_tag(size)), False)
        self.named_axes = {
            **dict.fromkeys(["ahead.weight", "ahead.bias"], ([*labels, *range(hidden_dim)],)),
            **dict.fromkeys(["spans.weight", "spans.bias"], (self.labels,)),
            "transitions": ([*self.labels, None],) * 2,
        }

    def _windows(self, x: Tensor) -> Tensor:
        """(B, T, K, D) each token's row of `x`, and those of the K - 1 after it."""
        longest = self.max_length or x.shape[1]
        return F.pad(x, (0, 0, 0, longest - 1)).unfold(1, longest, 1).mT

    def forward(self, states: Tensor, lengths: Tensor) -> SemiMarkov:
        tags, last = self._windows(self.ahead(states).float()).split(self._widths, 3)
        sizes = torch.arange(last.shape[2], device=last.device).clamp_max(_DISTINCT_LENGTHS - 1)
        hidden = self.first(states)[:, :, None] + last + self.lengths.index_select(0, sizes)
        scores = segments.sum_tags(tags, torch) + self.spans(hidden.relu_())
        return SemiMarkov(scores, self.transitions, lengths)

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        if targets.dtype == torch.bool:
            gold = segments.sum_tags(self._windows(targets.float().log()), torch) == 0
        else:
            gold = self.path_of_tag[targets.clamp_min(0)]
        return self(states, lengths).loss(gold).sum()

    def named_transitions(self) -> tuple[Sequence[str], Tensor]:
        return self.labels, self.transitions
