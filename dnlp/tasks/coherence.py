"""How well a topic's words go together: normalised pointwise mutual information (Bouma, 2009)."""

import numpy as np
from scipy.sparse import csc_array

from dnlp.data.arrays import Ragged

TOP_WORDS = 10


def presence(texts: Ragged, words: int) -> csc_array:
    """(N, V) true where a text has a word."""
    owners = texts.owners()
    return csc_array((np.ones(len(owners), bool), (owners, texts.values)), (len(texts), words))


def npmi(present: csc_array, words: np.ndarray) -> float:
    """The mean over all pairs of some words, where a probability is a share of the texts.

    A pair scores 1 if it is always together, 0 if it is independent, and -1 if it never meets.
    """
    has = present[:, words].astype(float)
    shares = (has.T @ has).toarray() / has.shape[0]
    first, second = np.triu_indices(len(words), 1)
    both, apart = shares[first, second], shares[first, first] * shares[second, second]
    scores, varies = np.where(both > 0, 1.0, -1.0), (both > 0) & (both < 1)
    scores[varies] = np.log(both[varies] / apart[varies]) / -np.log(both[varies])
    return float(scores.mean())
