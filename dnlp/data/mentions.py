"""Links between the repeats of a capitalised word in a document."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csgraph

from dnlp.data.arrays import Column, Ragged, offsets_of
from dnlp.data.corpus import Corpus

_MARKS_DOCUMENTS = ("columns", "conllu")  # In other formats, each input is a document.


@dataclass(frozen=True)
class Mentions:
    previous: np.ndarray  # For each token, the last one like it in its document, or -1.
    group_of: np.ndarray  # For each sentence. Those that links join, at any remove, share one.

    @classmethod
    def of(cls, corpus: Corpus, counts: Mapping[str, int], most_sentences: int) -> Self:
        """`counts` are of the training words. A longer document than the limit is cut up."""

        def is_name(word: str) -> bool:
            as_name = max(counts.get(word, 0), counts.get(word.title(), 0))
            return word[:1].isupper() and counts.get(word.lower(), 0) <= as_name

        words, sentences = corpus.words, corpus.sentences
        tokens = np.flatnonzero(np.array(list(map(is_name, words.types)), bool)[words.ids])
        folded = Column.from_strings(map(str.casefold, words.types)).ids[words.ids[tokens]]
        sentence_of = sentences.owners()
        keys = _documents(corpus, most_sentences)[sentence_of[tokens]] * len(words.types) + folded
        order = np.argsort(keys, kind="stable")
        repeats = np.flatnonzero(np.diff(keys[order]) == 0)
        earlier, later = tokens[order[repeats]], tokens[order[repeats + 1]]

        previous = np.full(len(words.ids), -1)
        previous[later] = earlier
        links = np.ones(len(later)), (sentence_of[earlier], sentence_of[later])
        graph = coo_array(links, shape=(len(sentences),) * 2)
        return cls(previous, csgraph.connected_components(graph, directed=False)[1])

    def links(self, tokens: np.ndarray) -> np.ndarray:
        """(L, 2) linked places in `tokens`, which are those of some whole groups."""
        later, order = np.flatnonzero(self.previous[tokens] >= 0), np.argsort(tokens)
        earlier = order[np.searchsorted(tokens, self.previous[tokens[later]], sorter=order)]
        return np.stack([earlier, later], 1)

    def batches(
        self, lengths: np.ndarray, size: int, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """Whole groups, about `size` sentences at a time, whose longest are about as long."""
        groups = Ragged(np.argsort(self.group_of), offsets_of(np.bincount(self.group_of)))
        longest = np.maximum.reduceat(lengths[groups.values], groups.offsets[:-1])
        order = rng.permutation(len(groups)) if rng else np.arange(len(groups))
        groups = groups.take(order[np.argsort(-longest[order], kind="stable")])
        starts = groups.offsets[:-1]
        batches = np.split(groups.values, starts[1:][np.diff(starts // size) > 0])
        return [batches[i] for i in rng.permutation(len(batches))] if rng else batches


def _documents(corpus: Corpus, most_sentences: int) -> np.ndarray:
    """A number for each sentence's document."""
    owners = corpus.example_of(corpus.sentences.offsets[:-1])
    if corpus.format in _MARKS_DOCUMENTS:
        owners = np.array([example.document for example in corpus.examples])[owners]
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.cumsum(places % most_sentences == 0)
