"""Bags of n-grams."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from dnlp.data import batching
from dnlp.data.arrays import Ragged
from dnlp.errors import UserError, require_positive
from dnlp.features.index import Trie
from dnlp.kernels.cpu import bags as kernels

Weighting = Literal["binary", "counts", "tfidf", "mean"]
_WORDS_AT_ONCE = 2**14


class Bags(NamedTuple):
    """A sparse matrix with a row for each text. Each row starts with feature 0, the bias."""

    features: np.ndarray
    values: np.ndarray
    offsets: np.ndarray


class NGrams:
    """Numbers the n-grams of the training texts from 1, and finds them in others.

    Args:
        longest: the most words in an n-gram.
        weighting: `tfidf` is scikit-learn's, with rows of length 1. `mean` makes each row sum to 1,
            its bias included, and leaves repeats as entries of their own.
        min_count: n-grams in fewer texts are left out.
        edges: the start and the end of a text are words in n-grams of two or more.
    """

    def __init__(
        self,
        longest: int = 1,
        weighting: Weighting = "binary",
        min_count: int = 1,
        edges: bool = False,
    ) -> None:
        require_positive(ngrams=longest, min_count=min_count)
        self.longest, self.weighting, self.min_count = longest, weighting, min_count
        self.edges = edges and longest > 1
        self.first = 1 + self.edges  # Of the features that are n-grams.
        self._rarity = np.empty(0, np.float32)
        self._index(np.empty((0, 2), np.int32), 0)

    def _index(self, rows: np.ndarray, vocabulary: int) -> None:
        self._trie, self._unigrams = Trie(rows), np.full(vocabulary + 1, -1, np.int32)
        alone = np.flatnonzero((rows[:, 0] == 0) & (rows[:, 1] != kernels.EDGE))
        self._unigrams[rows[alone, 1]] = alone + 1

    def __len__(self) -> int:
        return len(self._trie) + 1

    def _list(self, words: Ragged, add: bool = False) -> Ragged:
        parts = []
        for block in batching.blocks(words.offsets, _WORDS_AT_ONCE):
            own = words.values[block[0] : block[-1]]
            self._trie.reserve(add * (len(own) + len(block)) * (self.longest - 1))
            texts = own, block - block[0], self.longest, self.edges
            parts.append(
                Ragged(*kernels.list_ngrams(self._trie.table, add, self._unigrams, *texts))
            )
        return Ragged.joined(parts)

    def fit(self, words: Ragged) -> Bags:
        """Without edges or a `min_count`, word i is feature i + 1."""
        vocabulary = int(words.values.max(initial=-1)) + 1
        alone = np.r_[[kernels.EDGE] * self.edges, :vocabulary].astype(np.int32)
        self._index(np.stack([np.zeros_like(alone), alone], 1), vocabulary)
        listed = self._list(words, add=True)
        if self.min_count > 1 or self.weighting == "tfidf":
            counts = np.zeros(len(self), np.int64)
            np.add.at(counts, kernels.merge_repeats(listed.values, listed.offsets)[0], 1)
            kept = counts >= self.min_count
            kept[: self.first] = True
            if not kept.all():  # The start of an n-gram that is kept is kept too.
                rows = self._trie.rows[kept[1:]]
                rows[:, 0] = (kept.cumsum() - 1)[rows[:, 0]]
                self._index(rows, vocabulary)
                listed = self._list(words)
            if len(self) == self.first:
                raise UserError(f"No word is in {self.min_count} texts. Lower model.min_count.")
            if self.weighting == "tfidf":
                self._rarity = 1 + np.log((1 + len(words)) / (1 + counts[kept]), dtype=np.float32)
        return self._weigh(listed)

    def __call__(self, words: Ragged) -> Bags:
        return self._weigh(self._list(words))

    def _weigh(self, listed: Ragged) -> Bags:
        if self.weighting == "mean":
            shares = np.reciprocal(listed.lengths, dtype=np.float32).repeat(listed.lengths)
            return Bags(listed.values, shares, listed.offsets)
        bags = Bags(*kernels.merge_repeats(listed.values, listed.offsets))
        if self.weighting == "binary":
            bags.values[:] = 1
        elif self.weighting == "tfidf":
            kernels.weigh_by_rarity(tuple(bags), self._rarity)
        return bags

    @property
    def of_words(self) -> np.ndarray:
        """The feature that each word is on its own, or -1."""
        return self._unigrams[:-1]

    def name(self, feature: int, words: Sequence[str]) -> str:
        ids = enumerate(self._trie.sequence(feature - 1))
        return " ".join(words[x] if x != kernels.EDGE else "</s>" if i else "<s>" for i, x in ids)

    def state_dict(self) -> dict[str, Any]:
        return {"trie": self._trie.rows, "rarity": self._rarity, "words": len(self._unigrams) - 1}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._index(state["trie"], state["words"])
        self._rarity = state["rarity"]
