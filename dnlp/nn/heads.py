"""Heads, which turn (B, T, input_dim) states into a loss and a distribution over tag sequences.

`targets` is (B, T) tags or, for partial labels, (B, T, C) true on the tags that a token may have.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dnlp.devices import length_mask
from dnlp.nn.crf import CRF
from dnlp.structs import LinearChain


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
        self.emissions = nn.Linear(input_dim, len(labels))
        self.crf = CRF(labels, scheme if constrained else None)

    def forward(self, states: Tensor, lengths: Tensor) -> LinearChain:
        return self.crf.distribution(self._scores(states), lengths)

    def _scores(self, states: Tensor) -> Tensor:
        # Recurrent states are time-major in memory; this way they need no copy.
        return self.emissions(states.transpose(0, 1)).transpose(0, 1)

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        """The negative log likelihood, summed over the batch."""
        return self(states, lengths).loss(targets).sum()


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
