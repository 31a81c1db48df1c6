"""Collapsed Gibbs sampling for LDA."""

from collections.abc import Generator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln

from dnlp import cores
from dnlp.data.arrays import Ragged, offsets_of
from dnlp.errors import require_positive
from dnlp.kernels.cpu import topics as kernels
from dnlp.kernels.cpu.simd import zero_table
from dnlp.learners.base import KeepsState, Progress, epoch_generator

_TOKENS_A_BLOCK = 10_000  # Less work would not repay a thread.
_THINNING, _BURN_IN = 10, 50  # Sweeps between two samples, and before alpha moves.
_TOGETHER, _LEAST_ALPHA = 16, 1e-4


class Chain:
    """A topic for each token, and the counts of those.

    Texts and words are each dealt into a stripe for each thread. A thread keeps its words, and
    takes the stripes of texts in turn, so none shares a row with another (Yan, Xu and Qi, 2009).
    A run is therefore repeatable.
    """

    def __init__(self, corpus: Ragged, topics: np.ndarray, shape: tuple[int, int]) -> None:
        self.lengths, self.size, tokens = corpus.lengths, shape[1], len(topics)
        self._ways = ways = max(1, min(cores.count(), int((tokens / _TOKENS_A_BLOCK) ** 0.5)))
        self._together = _TOGETHER if tokens >= _TOKENS_A_BLOCK else 1
        ranks = np.argsort(-np.bincount(corpus.values, minlength=shape[0]), stable=True).argsort()
        # A stripe's rows lie together, or cores would take cache lines from each other.
        self._rows = (ranks % ways * len(ranks) + ranks).argsort().argsort()
        texts = corpus.owners()
        blocks = (ranks % ways * ways)[corpus.values] + (corpus.offsets * ways // tokens)[texts]
        edges = offsets_of(np.bincount(blocks, minlength=ways**2))
        self._order = blocks.astype(np.min_scalar_type(ways**2)).argsort(stable=True)
        for block in np.split(self._order, edges[1:-1]):  # Neighbours then come from far apart.
            whole = len(block) - len(block) % self._together
            block[:whole] = block[:whole].reshape(self._together, -1).T.ravel()
        columns = self._rows[corpus.values], texts, topics
        self._tokens = [x.astype(np.uint32)[self._order] for x in columns]
        self._blocks = [[x[start:stop] for x in self._tokens] for start, stop in pairwise(edges)]

        self._tables = zero_table(*shape), zero_table(len(corpus), self.size)
        for rows, table in zip(self._tokens, self._tables, strict=False):
            kernels.tally(rows, self._tokens[2], table)
        self._by_row, self.by_text = (table[:, : self.size] for table in self._tables)
        self.totals = np.bincount(topics, minlength=self.size).astype(np.float32)

    @property
    def topics(self) -> np.ndarray:
        """In the corpus's order."""
        found = np.empty(len(self._order), np.min_scalar_type(self.size))
        found[self._order] = self._tokens[2]
        return found

    @property
    def by_word(self) -> np.ndarray:
        return self._by_row[self._rows]

    def run(self, sweeps: int, alpha: np.ndarray, beta: float, rng: np.random.Generator) -> None:
        ways = self._ways
        seeds = rng.integers(2**64, size=(sweeps * ways, ways), dtype=np.uint64)

        def draw(turn: int, stripe: int) -> np.ndarray:
            block = self._blocks[stripe * ways + (stripe + turn) % ways]
            counts = *self._tables, self.totals, alpha, np.float32(beta)
            return kernels.sweep(*block, self._together, *counts, seeds[turn, stripe]) - self.totals

        for turn in range(sweeps * ways):
            self.totals += sum(cores.side_by_side(partial(draw, turn), ways))

    def log_likelihood(self, alpha: np.ndarray, beta: float) -> float:
        """log P(words, topics), with the mixtures and the topics' words integrated out."""

        def rise(counts: np.ndarray, prior: Any) -> float:
            prior = np.broadcast_to(prior, counts.shape)[used := counts > 0].astype(float)
            return (gammaln(counts[used] + prior) - gammaln(prior)).sum()

        of_words = rise(self._by_row, beta) - rise(self.totals, beta * len(self._by_row))
        return float(of_words + rise(self.by_text, alpha) - rise(self.lengths, alpha.sum()))

    def better_alpha(self, alpha: np.ndarray) -> np.ndarray:
        """A step toward the alpha under which the topics are likeliest (Minka, 2000)."""
        texts, topics = np.nonzero(self.by_text)
        own, whole = alpha.astype(float)[topics], alpha.sum(dtype=float)
        gains = np.bincount(
            topics, digamma(self.by_text[texts, topics] + own) - digamma(own), self.size
        )
        ratios = gains / (digamma(self.lengths + whole) - digamma(whole)).sum()
        return (alpha * ratios).clip(_LEAST_ALPHA).astype(np.float32)


class Gibbs(KeepsState):
    """After an epoch, the model has the mean counts of every tenth of that epoch's samples.

    Its loss is the negative log probability of a token and its topic.

    Args:
        sweeps: over all the tokens, in an epoch.
        learn_alpha: fit each topic's prior as sampling goes on, so that some topics can be common.
    """

    name, needs = "gibbs", "set_counts"
    patience, needs_dev = None, True

    def __init__(self, epochs: int = 10, sweeps: int = 100, learn_alpha: bool = True) -> None:
        require_positive(epochs=epochs, sweeps=sweeps)
        self.epochs, self.sweeps, self.learn_alpha = epochs, sweeps, learn_alpha
        self._state: dict[str, Any] = {"epoch": 0}

    def fit(self, model: Any, train: Any) -> Generator[Progress, None, None]:
        corpus, alpha = model.task.word_ids(train), model.alpha
        tokens = len(corpus.values)
        if (topics := self._state.get("topics")) is None:
            topics = epoch_generator().integers(model.topics, size=tokens)
        chain = Chain(corpus, topics, model.weights.shape)
        for epoch in range(self._state["epoch"], self.epochs):
            rng, counts = epoch_generator(), np.zeros_like(model.weights)
            for done in (samples := range(0, self.sweeps, _THINNING)):
                yield Progress(done * tokens, done / self.sweeps)
                chain.run(min(_THINNING, self.sweeps - done), alpha, model.beta, rng)
                counts += chain.by_word
                if self.learn_alpha and epoch * self.sweeps + done >= _BURN_IN:
                    alpha = chain.better_alpha(alpha)
            model.set_counts(counts / len(samples), alpha)
            self._state = {"epoch": epoch + 1, "topics": chain.topics}
            scalars = {"loss": -chain.log_likelihood(alpha, model.beta) / tokens}
            yield Progress(self.sweeps * tokens, scalars=scalars | {"alpha": float(alpha.sum())})
