"""The linear-chain conditional random field (Lafferty, McCallum and Pereira, 2001)."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.devices import length_mask
from dnlp.kernels.cpu.viterbi import n_best
from dnlp.structs.chain_ops import LogPartition, forward_backward, viterbi


class NBest(NamedTuple):
    """The best paths of one sentence, best first."""

    paths: Tensor  # (n, length)
    log_probs: Tensor  # (n,)


class LinearChain:
    """A batch of distributions over tag sequences.

    A path scores the sum of its emissions and transitions, and -inf forbids it. Padding may hold
    anything. Half-precision scores are computed in float32. Results are lazy, and the partition,
    marginals, entropy and `log_prob` are differentiable.

    Args:
        emissions: (B, T, C) scores of each tag at each token.
        transitions: (C, C) scores as [from, to]. Or (C + 1, C + 1), in which the last row scores
            first tags and the last column scores last tags.
        lengths: (B,) the number of real tokens. By default, T.
    """

    def __init__(
        self, emissions: Tensor, transitions: Tensor, lengths: Tensor | None = None
    ) -> None:
        if emissions.dim() != 3 or emissions.shape[2] == 0:
            raise ValueError(f"emissions must be (B, T, C), got {tuple(emissions.shape)}")
        batch, length, size = emissions.shape
        if transitions.shape == (size, size):
            transitions = F.pad(transitions, (0, 1, 0, 1))
        elif transitions.shape != (size + 1, size + 1):
            raise ValueError(f"transitions must be {size, size}, got {tuple(transitions.shape)}")
        if transitions.device != emissions.device:
            raise ValueError("emissions and transitions must be on the same device")
        lengths = torch.full((batch,), length) if lengths is None else torch.as_tensor(lengths)
        if lengths.shape != (batch,) or lengths.is_floating_point():
            raise ValueError(f"lengths must be {batch} integers, got shape {tuple(lengths.shape)}")
        # Lengths on an accelerator are not read back; the kernels clamp them instead.
        if lengths.is_cpu and not all(0 <= n <= length for n in lengths.tolist()):
            raise ValueError(f"lengths must lie between 0 and {length}, got {lengths.tolist()}")

        dtype = torch.float64 if emissions.dtype == torch.float64 else torch.float32
        self.emissions = emissions.to(dtype).contiguous()
        self.transitions = transitions.to(dtype).contiguous()
        self.lengths = lengths.long().contiguous()
        self._inputs = (self.emissions, self.transitions, self.lengths)
        self._partitions: dict[tuple[bool, bool], tuple[Tensor, Tensor, Tensor]] = {}

    @cached_property
    def mask(self) -> Tensor:
        """(B, T) true on real tokens."""
        return length_mask(self.lengths, self.emissions)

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
        """(B, T, C) the probability of each tag at each token, 0 at padding."""
        return self._partition()[1]

    @property
    def entropy(self) -> Tensor:
        """(B,) in nats: log Z less the expected score."""
        # Exact, or a rounded-up marginal would be multiplied by a hugely negative score.
        log_z, marginals, counts = self._partition(exact=True)
        expected = (marginals * self.emissions.nan_to_num(0, 0, 0)).sum((1, 2))
        expected = expected + (counts * self.transitions.nan_to_num(0, 0, 0)).sum((1, 2))
        return (log_z - expected).clamp_min(0)

    def log_prob(self, tags: Tensor) -> Tensor:
        """(B,) the log probability of each sentence's labels.

        Args:
            tags: (B, T) a path. Or, for partial labels, (B, T, C) true on the tags that each token
                may have, which gives the total probability of the paths that agree.
        """
        return -self.loss(tags)

    def loss(self, tags: Tensor) -> Tensor:
        """(B,) the negative of `log_prob`."""
        if tags.dtype == torch.bool and tags.shape == self.emissions.shape:
            return (self.log_partition - self.given(tags).log_partition).clamp_min(0)
        if tags.shape != self.emissions.shape[:2] or tags.is_floating_point():
            raise ValueError(f"tags must be (B, T) integers or a (B, T, C) mask, got {tags.shape}")
        tags = tags.to(self.emissions.device, torch.long).contiguous()
        return LogPartition.apply(*self._inputs, tags, False)[0]

    def given(self, allowed: Tensor) -> "LinearChain":
        """The distribution over the paths that keep to `allowed`, (B, T, C)."""
        emissions = self.emissions.where(allowed, -torch.inf)
        return LinearChain(emissions, self.transitions, self.lengths)

    @cached_property
    def _viterbi(self) -> tuple[Tensor, ...]:
        return viterbi(*self._inputs)

    @property
    def argmax(self) -> Tensor:
        """(B, T) the best path. It is -1 at padding, and in a sentence with no legal path."""
        return self._viterbi[0]

    @torch.no_grad()
    def topk(self, k: int) -> list[NBest]:
        """Each sentence's `k` best paths, or all its legal paths if there are fewer."""
        if k < 1:
            raise ValueError(f"k must be at least 1, got {k}")
        tables, transitions = self._viterbi[1].numpy(force=True), self.transitions.numpy(force=True)
        results = []
        for b, length in enumerate(self.lengths.tolist()):
            paths = torch.from_numpy(n_best(tables[b, :length], transitions, k))
            paths = paths.to(self.emissions.device)
            states = F.pad(paths, (1, 1), value=len(transitions) - 1)
            scores = self.emissions[b, :length].gather(1, paths.T).sum(0)
            if length:
                scores += self.transitions[states[:, :-1], states[:, 1:]].sum(1)
            # Summing in another order must not put tied paths out of order.
            results.append(NBest(paths, (scores - self.log_partition[b]).cummin(0).values))
        return results

    @cached_property
    def _messages(self) -> tuple[Tensor, ...]:
        return forward_backward(*self._inputs, with_alpha=True)

    def _given_next(self, following: Tensor, positions: slice = slice(None)) -> Tensor:
        """(B, T, C) logits of P(tag t | tag t + 1), in which the boundary counts as tag C."""
        return self._messages[3][:, positions] + self.transitions.detach().T[following, :-1]

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        """(B, T) a path drawn for each sentence, from its last tag back. -1 as in `argmax`."""
        batch, length, boundary = self.emissions.shape
        noise = torch.empty_like(self.emissions).exponential_(generator=generator).log()
        noise.clamp_(min=-100)  # An infinite draw could pick a forbidden tag.
        paths = torch.full((batch, length + 1), boundary, device=noise.device)
        for t in reversed(range(length)):
            logits = self._given_next(paths[:, t + 1, None], slice(t, t + 1))[:, 0]
            paths[:, t] = (logits - noise[:, t]).argmax(1).where(self.mask[:, t], boundary)
        legal = self._messages[0].isfinite()[:, None]
        return paths[:, :-1].where(self.mask & legal, -1)

    def path_factors(self, tags: Tensor) -> tuple[Tensor, Tensor]:
        """P(tag t) and P(tag t | tag t + 1) along the paths `tags`, each (B, T).

        A stretch of a path has the first factor of its last token times the second factors of its
        other tokens.
        """
        boundary = self.emissions.shape[2]
        following = F.pad(tags.where(self.mask, boundary)[:, 1:], (0, 1), value=boundary)
        chosen = tags.where(self.mask, 0)[..., None]
        links = self._given_next(following).softmax(2).gather(2, chosen).nan_to_num(0)
        return self._messages[1].gather(2, chosen)[..., 0].clamp_max(1), links[..., 0]

    def span_probability(self, tags: Tensor, spans: Tensor) -> Tensor:
        """(S,) the probability that all the tokens of a span have the tags that `tags` gives them.

        Args:
            tags: (B, T) paths, such as `argmax`.
            spans: (S, 3) rows of sentence, first token and last token.
        """
        marginals, links = self.path_factors(tags)
        sentence, first, last = torch.as_tensor(spans, device=tags.device).unbind(1)
        positions = torch.arange(tags.shape[1], device=tags.device)
        inside = (first[:, None] <= positions) & (positions < last[:, None])
        return marginals[sentence, last] * links[sentence].where(inside, 1).prod(1)
