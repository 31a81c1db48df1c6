"""The CPU kernels for trees on NumPy arrays, for models that have no need of torch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dnlp.kernels.cpu import trees


class Sums(NamedTuple):
    """The results of inside-outside, as `dnlp.kernels.cpu.trees` defines them."""

    log_z: np.ndarray
    inside: np.ndarray
    tops: np.ndarray
    weights: np.ndarray


class Chart(NamedTuple):
    """The scored spans of some sentences. A tree is (M,) its spans' labels, and -1 elsewhere."""

    scores: np.ndarray  # (M, C) by span and label.
    rows: np.ndarray  # (N,) the first of each token's spans. Each next row is a token longer.
    starts: np.ndarray  # (B,) each sentence's first token.
    lengths: np.ndarray

    @classmethod
    def of_padded(cls, scores: np.ndarray, lengths: np.ndarray) -> "Chart":
        """From (B, T, T, C) by first and last token."""
        batch, length, _, size = scores.shape
        tokens = np.arange(batch * length)
        rows = tokens * length + tokens % length
        return cls(scores.reshape(-1, size), rows, np.arange(batch) * length, lengths)

    def blank_sums(self) -> Sums:
        tops, weights = np.zeros((2, len(self.scores)), self.scores.dtype)
        return Sums(np.empty(len(self.starts)), np.empty(len(self.scores)), tops, weights)

    def sums(self) -> Sums:
        trees.inside_outside(*self, *(sums := self.blank_sums()))
        return sums

    def marginals(self, sums: Sums, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Like `scores[rows]`, the probability of each span with each label."""
        found = np.empty_like(scores := self.scores[rows])
        trees.spread_labels(scores, sums.tops[rows], sums.weights[rows], found)
        return found

    def _best(self) -> np.ndarray:
        trees.cky(*self, inside := np.empty(len(self.scores)))
        return inside

    def _descend(self, inside: np.ndarray, seed: int) -> np.ndarray:
        tree = np.full(len(self.scores), -1)
        trees.descend(*self, inside, seed, tree)
        return tree

    def argmax(self) -> np.ndarray:
        return self._descend(self._best(), -1)

    def sample(self, seed: int) -> np.ndarray:
        return self._descend(self.sums().inside, seed)

    def n_best(self, n: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each sentence its best trees, (n or fewer, T, T), and their scores."""
        inside = self._best()
        for start, length in zip(self.starts.tolist(), self.lengths.tolist(), strict=True):
            if not length:
                yield np.empty((1, 0, 0), np.int64), np.zeros(1)
                continue
            rows = self.rows[start : start + length]
            spans, regrets = trees.n_best(self.scores, rows, inside, n)
            found, (first, last, labels) = np.full((len(spans), length, length), -1), spans.T
            found[np.arange(len(spans)), first, last] = labels
            yield found, inside[rows[0] + length - 1] - regrets
