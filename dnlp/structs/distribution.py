"""What distributions over chains and over segmentations have in common."""

from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.devices import length_mask
from dnlp.structs.lattice import Lattice
from dnlp.structs.ops import LogPartition, as_lattice, viterbi


class NBest(NamedTuple):
    """The best paths of one sentence, best first."""

    paths: Tensor  # (n, length)
    log_probs: Tensor  # (n,)


class Distribution:
    """A batch of distributions over the paths of sentences.

    A path scores the sum of the `scores` and `transitions` that it passes, and -inf forbids it.
    Padding may hold anything. Half-precision scores are computed in float32. Results are lazy, and
    the partition, marginals, entropy and `log_prob` are differentiable.
    """

    def __init__(self, scores: Tensor, transitions: Tensor, lengths: Tensor | None) -> None:
        batch, length, *_, size = scores.shape
        if transitions.shape == (size, size):
            transitions = F.pad(transitions, (0, 1, 0, 1))
        elif transitions.shape != (size + 1, size + 1):
            raise ValueError(f"transitions must be {size, size}, got {tuple(transitions.shape)}")
        if transitions.device != scores.device:
            raise ValueError("scores and transitions must be on the same device")
        lengths = torch.full((batch,), length) if lengths is None else torch.as_tensor(lengths)
        if lengths.shape != (batch,) or lengths.is_floating_point():
            raise ValueError(f"lengths must be {batch} integers, got shape {tuple(lengths.shape)}")
        # Lengths on an accelerator are not read back; the kernels clamp them instead.
        if lengths.is_cpu and not all(0 <= n <= length for n in lengths.tolist()):
            raise ValueError(f"lengths must lie between 0 and {length}, got {lengths.tolist()}")

        dtype = torch.float64 if scores.dtype == torch.float64 else torch.float32
        self.scores = scores.to(dtype).contiguous()
        self.transitions = transitions.to(dtype).contiguous()
        self.lengths = lengths.long().contiguous()
        self._inputs = (self.scores, self.transitions, self.lengths)
        self._partitions: dict[tuple[bool, bool], tuple[Tensor, Tensor, Tensor]] = {}

    @cached_property
    def mask(self) -> Tensor:
        """(B, T) true on real tokens."""
        return length_mask(self.lengths, self.scores)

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

    def log_prob(self, tags: Tensor) -> Tensor:
        """(B,) the log probability of each sentence's labels.

        Args:
            tags: (B, T) a path. Or, for partial labels, a mask like the scores, which gives the
                total probability of the paths that keep to it.
        """
        return -self.loss(tags)

    def loss(self, tags: Tensor) -> Tensor:
        """(B,) the negative of `log_prob`."""
        if tags.dtype == torch.bool and tags.shape == self.scores.shape:
            return (self.log_partition - self.given(tags).log_partition).clamp_min(0)
        if tags.shape != self.scores.shape[:2] or tags.is_floating_point():
            raise ValueError(f"tags must be (B, T) integers or a mask of the scores: {tags.shape}")
        tags = tags.to(self.scores.device, torch.long).contiguous()
        return LogPartition.apply(*self._inputs, tags, False)[0]

    def given(self, allowed: Tensor) -> Self:
        """The distribution over the paths that keep to `allowed`, a mask like the scores."""
        return type(self)(self.scores.where(allowed, -torch.inf), self.transitions, self.lengths)

    @cached_property
    def argmax(self) -> Tensor:
        """(B, T) the best path. It is -1 at padding, and in a sentence with no legal path."""
        return viterbi(*self._inputs)

    @cached_property
    def lattice(self) -> Lattice:
        """The same scores as NumPy arrays, with a row for each of the B * T positions."""
        return as_lattice(*self._inputs)

    @torch.no_grad()
    def topk(self, k: int) -> list[NBest]:
        """Each sentence's `k` best paths, or all its legal paths if there are fewer."""
        if k < 1:
            raise ValueError(f"k must be at least 1, got {k}")
        pairs = zip(self.lattice.n_best(k), self.log_partition.tolist(), strict=True)
        return [
            NBest(
                torch.from_numpy(paths).to(self.scores.device),
                torch.from_numpy(scores - log_z).to(self.scores.dtype).to(self.scores.device),
            )
            for (paths, scores), log_z in pairs
        ]

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        """(B, T) a path drawn for each sentence. -1 as in `argmax`."""
        noise = -torch.empty_like(self.scores).exponential_(generator=generator).log()
        noise.clamp_(max=100)  # An infinite draw could pick what is forbidden.
        paths = self.lattice.sample(noise.flatten(0, 1).numpy(force=True))
        return torch.from_numpy(paths).view(self.scores.shape[:2]).to(self.scores.device)

    def _spans(self, spans: Tensor) -> tuple[Tensor, ...]:
        sentence, first, last = torch.as_tensor(spans, device=self.scores.device).unbind(1)
        if not ((first >= 0) & (first <= last) & (last < self.mask.sum(1)[sentence])).all():
            raise ValueError("a span must have 0 <= first token <= last token < its length")
        return sentence, first, last
