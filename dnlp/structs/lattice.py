"""The CPU kernels on NumPy arrays, for models that have no need of torch."""

from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

import numpy as np

from dnlp.kernels.cpu import chain, paths, semi_markov

_NO_TAGS = np.empty(0, np.int64)


class Sums(NamedTuple):
    """The results of forward-backward, as `dnlp.kernels.cpu.chain` defines them."""

    values: np.ndarray
    marginals: np.ndarray
    counts: np.ndarray
    log_alpha: np.ndarray


class Lattice(NamedTuple):
    """The scored paths of some sentences: chains of tags, or segmentations."""

    scores: np.ndarray  # (N, C) for chains. For segments, (N, K, C) by first token and length - 1.
    transitions: np.ndarray  # (C + 1, C + 1), in which state C is the sentence boundary.
    starts: np.ndarray  # (B,) each sentence's first row of `scores`.
    lengths: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, transitions: np.ndarray, offsets: np.ndarray) -> "Lattice":
        """Of sentences laid end to end. `offsets` bound them, and need not start at 0."""
        return cls(scores, transitions, offsets[:-1] - offsets[0], offsets[1:] - offsets[:-1])

    @property
    def is_chain(self) -> bool:
        return self.scores.ndim == 2

    @property
    def _kernels(self) -> ModuleType:
        return chain if self.is_chain else semi_markov

    def _rows(self) -> Iterator[slice]:
        return map(slice, self.starts.tolist(), (self.starts + self.lengths).tolist())

    def _as_segments(self, table: np.ndarray) -> np.ndarray:
        return table[:, None] if self.is_chain else table

    def given(self, allowed: np.ndarray) -> "Lattice":
        return self._replace(scores=np.where(allowed, self.scores, -np.inf))

    def sums(
        self,
        tags: np.ndarray | None = None,
        exact: bool = False,
        counts: int = 0,
        alpha: bool = False,
    ) -> Sums:
        """Run forward-backward. `counts` is 0, 1 for their sum, or B for each sentence's."""
        shape, dtype = self.scores.shape, self.scores.dtype
        sums = Sums(
            np.empty(len(self.starts), dtype),
            np.zeros(shape, dtype),
            np.zeros((counts, *self.transitions.shape), dtype),
            np.zeros((shape[0] * alpha, *shape[1:]), dtype),
        )
        self._kernels.forward_backward(*self, _NO_TAGS if tags is None else tags, exact, *sums)
        return sums

    def loss(self, gold: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The negative log likelihood, and its gradients by the scores and by the transitions.

        `gold` is an (N,) path or, for partial labels, a mask like `scores`.
        """
        sums = self.sums(gold if gold.ndim == 1 else None, counts=1)
        loss, by_score, by_transition = sums.values.sum(dtype=float), sums.marginals, sums.counts[0]
        if gold.ndim == 1:
            return loss, by_score, by_transition
        log_mass, marginals, counts = self.agreeing(gold)
        return loss - log_mass, by_score - marginals, by_transition - counts

    def agreeing(self, gold: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The summed log Z of the paths that agree with `gold`, and their marginals and counts."""
        if gold.ndim > 1:
            sums = self.given(gold).sums(counts=1)
            return sums.values.sum(dtype=float), sums.marginals, sums.counts[0]
        marginals, counts = np.zeros_like(self.scores), np.zeros_like(self.transitions)
        scores, used = self._as_segments(self.scores), self._as_segments(marginals)
        return paths.add_paths(scores, *self[1:], gold, used, counts), marginals, counts

    def evidence(self, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those marginals and counts, but nothing where a token may have any label."""
        _, marginals, counts = self.agreeing(gold)
        if gold.ndim > 1:
            marginals[self._as_segments(gold)[:, 0].all(1)] = 0
        return marginals, counts

    def factors(self, path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P(tag t) and P(tag t | tag t + 1) along a path through a chain, each (N,).

        A stretch of the path has the first factor of its last token times the second factors of
        its other tokens.
        """
        sums, tokens = self.sums(alpha=True), np.arange(len(path))
        logits = sums.log_alpha + self.transitions.T[np.concatenate([path[1:], path[:1]]), :-1]
        odds = np.exp(logits - logits.max(1, initial=-1e30)[:, None])
        links = odds[tokens, path] / odds.sum(1).clip(1)
        return sums.marginals[tokens, path].clip(max=1), links

    def _viterbi(self) -> tuple[np.ndarray, np.ndarray]:
        found, prefixes = np.full(len(self.scores), -1), np.empty_like(self.scores)
        self._kernels.viterbi(*self, found, prefixes)
        return found, prefixes

    def argmax(self) -> np.ndarray:
        """(N,) the best paths."""
        return self._viterbi()[0]

    def n_best(self, n: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each sentence, its best paths, (n or fewer, T), and their scores."""
        scores, prefixes = map(self._as_segments, (self.scores, self._viterbi()[1]))
        nowhere = scores[:0], self.transitions[:0]
        for rows in self._rows():
            found, regrets = paths.n_best(prefixes[rows], self.transitions, n)
            best = 0.0
            if found.size:
                best = paths.add_path(scores[rows], self.transitions, found[0], 0.0, *nowhere)
            yield found, best - regrets

    def sample(self, gumbel: np.ndarray) -> np.ndarray:
        """(N,) a path for each sentence, drawn from its end back with noise like `scores`."""
        prefixes = self._as_segments(self.sums(alpha=True).log_alpha + gumbel)
        found = np.full(len(prefixes), -1)
        for rows in self._rows():
            paths.backtrace(prefixes[rows], self.transitions, found[rows])
        return found


def barriers(allowed: np.ndarray) -> np.ndarray:
    """A mask as scores to add: 0 where it is true, and -inf elsewhere."""
    return np.where(allowed, np.float32(0), np.float32(-np.inf))
