"""What a tagger predicts."""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dnlp.data.corpus import Corpus


class Ranked(NamedTuple):
    """The n best paths of each sentence, as (N, n) arrays."""

    ids: np.ndarray
    scores: np.ndarray  # Of the token's whole path: its log probability, if any. -inf for no path.


class Tagging(NamedTuple):
    """A model's predictions, with an entry for each token of a corpus.

    A span's probability is the marginal of its last token times the links of its others. A model
    that is not `probabilistic` gives scores instead, which add.
    """

    ids: np.ndarray  # Into the task's `labels`.
    marginals: np.ndarray  # P(this tag).
    links: np.ndarray  # P(this tag | the next tag).
    ranked: Ranked | None = None
    probabilistic: bool = True

    @classmethod
    def empty(cls, tokens: int, n_best: int | None = None) -> "Tagging":
        shape = tokens, n_best or 0
        ranked = Ranked(np.empty(shape, np.int64), np.empty(shape)) if n_best else None
        return cls(np.empty(tokens, np.int64), np.empty(tokens), np.empty(tokens), ranked)

    def of_spans(self, first: np.ndarray, last: np.ndarray) -> list[float]:
        combine = np.multiply if self.probabilistic else np.add
        inner = combine.reduceat(self.links, np.array([first, last]).T.ravel())[::2]
        inner = np.where(first < last, inner, combine.identity)
        return combine(inner, self.marginals[last]).round(6).tolist()


def n_best_lists(
    corpus: Corpus, ranked: Ranked, tags: Sequence[list[str]], probabilistic: bool
) -> Iterator[list[dict[str, Any]]]:
    """Each example's best taggings. `tags` has the whole corpus's for each rank.

    An example of several sentences takes the best combinations of theirs.
    """
    edges = corpus.sentences.offsets
    for low, high in pairwise(np.searchsorted(edges, corpus.offsets).tolist()):
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for start, stop in pairwise(edges[low : high + 1].tolist()):
            scores = [x for x in ranked.scores[start].tolist() if x > -math.inf]
            sums = ((a + b, head, rank) for a, head in best for rank, b in enumerate(scores))
            kept = heapq.nlargest(len(tags), sums, key=lambda option: option[0])
            best = [(total, head + tags[rank][start:stop]) for total, head, rank in kept]
        yield [
            {"tags": path, "probability": float(f"{min(1, math.exp(total)):.6g}")}
            if probabilistic
            else {"tags": path, "score": round(total, 6)}
            for total, path in best
        ]
