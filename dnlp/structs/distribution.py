"""What distributions over the structures of sentences have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from dnlp.devices import length_mask


class NBest(NamedTuple):
    """The best structures of one sentence, best first."""

    paths: Tensor  # (n, length), or (n, length, length) for trees.
    log_probs: Tensor  # (n,)


class Distribution(ABC):
    """A batch of distributions over paths or trees.

    A structure scores the sum of its parts, and -inf forbids it. Padding may hold anything.
    Half-precision scores are computed in float32. Results are lazy, and the partition, marginals,
    entropy and `log_prob` are differentiable.
    """

    axes = "(B, T)"  # Of a batch of structures.

    def __init__(self, scores: Tensor, lengths: Tensor | None) -> None:
        batch, length = scores.shape[:2]
        lengths = torch.full((batch,), length) if lengths is None else torch.as_tensor(lengths)
        if lengths.shape != (batch,) or lengths.is_floating_point():
            raise ValueError(f"lengths must be {batch} integers, got shape {tuple(lengths.shape)}")
        # Lengths on an accelerator are not read back; the kernels clamp them instead.
        if lengths.is_cpu and not all(0 <= n <= length for n in lengths.tolist()):
            raise ValueError(f"lengths must lie between 0 and {length}, got {lengths.tolist()}")

        dtype = torch.float64 if scores.dtype == torch.float64 else torch.float32
        self.scores, self.lengths = scores.to(dtype).contiguous(), lengths.long().contiguous()
        self._shape = self.scores.shape[:2]

    @property
    @abstractmethod
    def log_partition(self) -> Tensor: ...

    @abstractmethod
    def _with_scores(self, scores: Tensor) -> Self: ...

    @abstractmethod
    def _loss(self, tags: Tensor, /) -> Tensor: ...

    @abstractmethod
    def _n_best(self, k: int) -> Iterator[tuple[np.ndarray, np.ndarray]]: ...

    @cached_property
    def mask(self) -> Tensor:
        """(B, T) true on real tokens."""
        return length_mask(self.lengths, self.scores)

    def log_prob(self, tags: Tensor) -> Tensor:
        """(B,) the log probability of each sentence's labels.

        Args:
            tags: a structure for each sentence. Or, for partial labels, a mask like the scores,
                which gives the total probability of the structures that keep to it.
        """
        return -self.loss(tags)

    def loss(self, tags: Tensor) -> Tensor:
        """(B,) the negative of `log_prob`."""
        if tags.dtype == torch.bool and tags.shape == self.scores.shape:
            return (self.log_partition - self.given(tags).log_partition).clamp_min(0)
        if tags.shape != self._shape or tags.is_floating_point():
            raise ValueError(
                f"tags must be {self.axes} integers or a mask of the scores: {tags.shape}"
            )
        return self._loss(tags.to(self.scores.device, torch.long).contiguous())

    def given(self, allowed: Tensor) -> Self:
        """The distribution over the structures that keep to `allowed`, a mask like the scores."""
        return self._with_scores(self.scores.where(allowed, -torch.inf))

    @torch.no_grad()
    def topk(self, k: int) -> list[NBest]:
        """Each sentence's `k` best structures, or all its legal ones if there are fewer."""
        if k < 1:
            raise ValueError(f"k must be at least 1, got {k}")
        pairs = zip(self._n_best(k), self.log_partition.tolist(), strict=True)
        return [
            NBest(
                torch.from_numpy(paths).to(self.scores.device),
                torch.from_numpy(scores - log_z).to(self.scores.dtype).to(self.scores.device),
            )
            for (paths, scores), log_z in pairs
        ]

    def _spans(self, spans: Tensor) -> tuple[Tensor, ...]:
        sentence, first, last = torch.as_tensor(spans, device=self.scores.device).unbind(1)
        if not ((first >= 0) & (first <= last) & (last < self.mask.sum(1)[sentence])).all():
            raise ValueError("a span must have 0 <= first token <= last token < its length")
        return sentence, first, last
