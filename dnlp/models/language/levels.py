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
