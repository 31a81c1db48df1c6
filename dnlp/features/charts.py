"""The features of every span of each sentence, for parsers.

A token has `TOKEN_ROWS` rows, and then one for each span from it to the end of its sentence.
"""

from collections.abc import Callable

import numpy as np

from dnlp.data import batching
from dnlp.data.arrays import Ragged, offsets_of
from dnlp.data.corpus import Corpus
from dnlp.features.extractor import Features
from dnlp.kernels.cpu.features import TOKEN_ROWS


def spans_from(sentences: np.ndarray) -> np.ndarray:
    """How many spans start at each token of the sentences between these offsets."""
    return sentences[1:].repeat(np.diff(sentences)) - np.arange(sentences[0], sentences[-1])


def first_rows(sentences: np.ndarray) -> np.ndarray:
    """That of each token, and the number of rows."""
    return offsets_of(TOKEN_ROWS + spans_from(sentences))


def fit(features: Features, corpus: Corpus, first: np.ndarray, last: np.ndarray) -> None:
    """Number the features of the tokens, and of these spans, which are in order of sentence."""
    find = features.finder(corpus, learn=True)
    for block in batching.blocks(corpus.sentences.offsets):
        own = slice(*first.searchsorted([block[0], block[-1]]))
        wanted = np.zeros((block[-1] - block[0], np.diff(block).max()), bool)
        wanted[first[own] - block[0], last[own] - first[own]] = True
        find(block, wanted)


def finder(features: Features, corpus: Corpus) -> Callable[[np.ndarray], Ragged]:
    """A function from a block of the corpus's sentences to the known features of its rows."""
    find = features.finder(corpus)

    def rows(block: np.ndarray) -> Ragged:
        exists = np.arange(-TOKEN_ROWS, np.diff(block).max()) < spans_from(block)[:, None]
        found, ends = find(block, np.ascontiguousarray(exists[:, TOKEN_ROWS:]))
        return Ragged(found, np.append(0, ends[exists]))

    return rows
