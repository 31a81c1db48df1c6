"""What distributions over chains and over segmentations have in common."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.structs.distribution import Distribution
from dnlp.structs.lattice import Lattice
from dnlp.structs.ops import LogPartition, as_lattice, viterbi


class Paths(Distribution):
    """A path scores the sum of the `scores` and `transitions` that it passes."""

    def __init__(self, scores: Tensor, transitions: Tensor, lengths: Tensor | None) -> None:
        size = scores.shape[-1]
        if transitions.shape == (size, size):
            transitions = F.pad(transitions, (0, 1, 0, 1))
        elif transitions.shape != (size + 1, size + 1):
            raise ValueError(f"transitions must be {size, size}, got {tuple(transitions.shape)}")
        if transitions.device != scores.device:
            raise ValueError("scores and transitions must be on the same device")
        super().__init__(scores, lengths)
        self.transitions = transitions.to(self.scores.dtype).contiguous()
        self._inputs = (self.scores, self.transitions, self.lengths)
        self._partitions: dict[tuple[bool, bool], tuple[Tensor, Tensor, Tensor]] = {}

    def _partition(self, exact: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        # What was computed under no_grad must not stand in for what needs gradients.
        key = exact, torch.is_grad_enabled()
        if key not in self._partitions:
            self._partitions[key] = LogPartition.apply(*self._inputs, None, exact)
        return self._partitions[key]

    @property
    def log_partition(self) -> Tensor:
        """(B,) log Z, the log of the summed exp(score) of all paths."""
        return self._partition()[0]

    @property
    def marginals(self) -> Tensor:
        """The probability that a path passes each of the scores; 0 at padding."""
        return self._partition()[1]

    @property
    def entropy(self) -> Tensor:
        """(B,) in nats: log Z less the expected score."""
        # Exact, or a rounded-up marginal would be multiplied by a hugely negative score.
        log_z, marginals, counts = self._partition(exact=True)
        expected = (marginals * self.scores.nan_to_num(0, 0, 0)).flatten(1).sum(1)
        expected = expected + (counts * self.transitions.nan_to_num(0, 0, 0)).sum((1, 2))
        return (log_z - expected).clamp_min(0)

    def _with_scores(self, scores: Tensor) -> Self:
        return type(self)(scores, self.transitions, self.lengths)

    def _loss(self, tags: Tensor) -> Tensor:
        return LogPartition.apply(*self._inputs, tags, False)[0]

    def _n_best(self, k: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return self.lattice.n_best(k)

    @cached_property
    def argmax(self) -> Tensor:
        """(B, T) the best path. It is -1 at padding, and in a sentence with no legal path."""
        return viterbi(*self._inputs)

    @cached_property
    def lattice(self) -> Lattice:
        """The same scores as NumPy arrays, with a row for each of the B * T positions."""
        return as_lattice(*self._inputs)

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        """(B, T) a path drawn for each sentence. -1 as in `argmax`."""
        noise = -torch.empty_like(self.scores).exponential_(generator=generator).log()
        noise.clamp_(max=100)  # An infinite draw could pick what is forbidden.
        paths = self.lattice.sample(noise.flatten(0, 1).numpy(force=True))
        return torch.from_numpy(paths).view(self.scores.shape[:2]).to(self.scores.device)
