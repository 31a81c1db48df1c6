"""A CRF layer for any model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dnlp.data.schemes import allowed_transitions
from dnlp.structs import LinearChain


class CRF(nn.Module):
    """Learned transitions on top of emission scores.

        crf = CRF(["O", "B-PER", "I-PER"], scheme="IOB2")
        loss = crf(emissions, tags, mask).mean()
        best = crf.decode(emissions, mask)

    Args:
        tags: the number of tags, or their names.
        scheme: IOB1, IOB2, BIOES or BILOU. Paths that break it are left out of training and
            decoding alike. Needs the tags' names.

    Attributes:
        weight: (C + 1, C + 1) transition scores as [from, to]; state C is the sentence boundary.
        allowed: the same shape, false where a transition is forbidden; None if none is.
    """

    allowed: Tensor | None

    def __init__(self, tags: int | Sequence[str], scheme: str | None = None) -> None:
        super().__init__()
        allowed = None
        if scheme is not None:
            if isinstance(tags, int):
                raise ValueError("a scheme needs the names of the tags, not their number")
            allowed = torch.tensor(allowed_transitions(tags, scheme))  # On the default device.
        size = tags if isinstance(tags, int) else len(tags)
        self.weight = nn.Parameter(torch.zeros(size + 1, size + 1))
        self.register_buffer("allowed", allowed)

    def distribution(self, emissions: Tensor, mask: Tensor | None = None) -> LinearChain:
        """The distribution over paths, for marginals, n-best lists, samples and entropy.

        Args:
            emissions: (B, T, C) scores.
            mask: (B, T) true on real tokens, which must come first. Or (B,) lengths, which spares
                a GPU the wait while a mask is checked.
        """
        if emissions.shape[-1] != len(self.weight) - 1:
            raise ValueError(f"expected {len(self.weight) - 1} tags, got {emissions.shape[-1]}")
        lengths = mask
        if mask is not None and mask.dim() == 2:
            real = mask.numpy(force=True) != 0
            if real.shape != emissions.shape[:2] or (real[:, 1:] > real[:, :-1]).any():
                raise ValueError("mask must be (B, T), with the real tokens before the padding")
            lengths = torch.from_numpy(real.sum(1))
        return LinearChain(emissions, self.transitions(), lengths)

    def transitions(self) -> Tensor:
        """`weight`, with -inf for what is forbidden."""
        return self.weight if self.allowed is None else self.weight.where(self.allowed, -torch.inf)

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
        """(B,) the negative log likelihood of (B, T) tags, or of (B, T, C) allowed tags."""
        return self.distribution(emissions, mask).loss(tags)

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """(B, T) the best tags, -1 at padding."""
        return self.distribution(emissions, mask).argmax
