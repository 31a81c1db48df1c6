"""How a count model is held: a level of sorted arrays for each length of n-gram."""

from typing import NamedTuple

import numpy as np


class Level(NamedTuple):
    """The n-grams of one length, sorted by context and then by their last unit.

    The contexts are the n-grams of the level before. The first level has one, which is empty, and
    all the units. `END` as a context is the start of a line.
    """

    children: np.ndarray  # Context i has the n-grams `children[i] : children[i + 1]`...
    backoffs: np.ndarray  # ...and for another unit, adds this to what the shorter context gives.
    units: np.ndarray
    log_probs: np.ndarray

    @classmethod
    def of_unigrams(cls, log_probs: np.ndarray) -> "Level":
        children = np.array([0, len(log_probs)], np.int32)
        return cls(
            children, np.zeros(1, np.float32), np.arange(*children, dtype=np.int32), log_probs
        )

    def contexts_of(self, ngrams: np.ndarray) -> np.ndarray:
        """For ascending n-grams that lie close together."""
        first, last = self.children.searchsorted(ngrams[[0, -1]].astype(np.int32), "right") - 1
        bounds = self.children[first : last + 2].clip(ngrams[0], ngrams[-1] + 1)
        return np.arange(first, last + 1).repeat(np.diff(bounds))[ngrams - ngrams[0]]
