"""The parser over sparse features of spans, after Hall, Durrett and Klein (2014)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data import batching
from dnlp.data.arrays import Column, Ragged
from dnlp.data.corpus import Corpus
from dnlp.features import charts
from dnlp.kernels.cpu.features import TOKEN_ROWS
from dnlp.kernels.cpu.linear import mark_pairs, spread_spans, sum_spans
from dnlp.models.feature_weights import FeatureSource, FeatureWeights
from dnlp.models.hmm import HMM
from dnlp.models.parsing.decoding import ChartDecoder, Method
from dnlp.models.sparse import Pairs
from dnlp.structs.chart import Chart
from dnlp.tasks.parsing import Parses, Parsing

_BLOCK_TOKENS, _FOLDS = 128, 10
TAG_COLUMN = "pos"


@dataclass(frozen=True)
class Block:
    """Some training sentences, whose scores fit in the processor's cache."""

    sentences: np.ndarray
    rows: Ragged  # Features, as in `dnlp.features.charts`.
    gold: tuple[np.ndarray, np.ndarray]  # The rows of the trees' spans, and their labels.


@dataclass(frozen=True)
class Encoded:
    inputs: Ragged  # All the blocks' rows.
    blocks: list[Block]
    tokens: int


class FeatureParser(FeatureWeights):
    """A tree scores the weights of its spans' features.

    An HMM tags the words first, and templates read its guesses as `column(pos)`.

    Args:
        features, pairs, min_count: as for `FeatureWeights`.
        decode: the usual way, as for `ChartDecoder`.
    """

    def __init__(
        self,
        task: Parsing,
        features: FeatureSource,
        pairs: Pairs = "frequent",
        min_count: int = 1,
        decode: Method = "posterior",
        device: str = "auto",
    ) -> None:
        super().__init__(features, pairs, min_count)
        self.task, self.labels, self.decode = task, task.labels, decode
        self.tagger = HMM(task.leaves, device=device)

    def check(self, splits: Mapping[str, Corpus]) -> None:
        self.features.check(spans=True)
        for name in set(self.features.columns) - {TAG_COLUMN}:
            splits["train"].column(name)

    def _with_tags(self, corpus: Corpus, tags: np.ndarray) -> Corpus:
        lists = corpus.by_example(Column(self.task.leaves.labels, tags).strings())
        pairs = zip(corpus.examples, lists, strict=True)
        return replace(corpus, examples=[replace(x, extra={TAG_COLUMN: own}) for x, own in pairs])

    def _fit_tagger(self, corpus: Corpus) -> np.ndarray:
        """Returns tags as wrong as those of new text: each part's, from counts of the others."""
        tags = np.empty(len(corpus.words.ids), np.int64)
        fold_of = np.arange(len(corpus)) * _FOLDS // len(corpus)
        for fold in np.unique(fold_of):
            is_held = fold_of == fold
            self.tagger.count(corpus.select(np.flatnonzero(~is_held | is_held.all())), em_steps=0)
            guessed = self.tagger.predict(corpus.select(np.flatnonzero(is_held)), confidence=False)
            tags[is_held.repeat(corpus.sentences.lengths)] = guessed.ids
        self.tagger.count(corpus, em_steps=0)
        return tags

    def encode(self, corpus: Corpus) -> Encoded:
        first, last, labels = self.task.targets(corpus).T
        corpus = self._with_tags(corpus, self._fit_tagger(corpus))
        charts.fit(self.features, corpus, first, last)
        parts = batching.blocks(corpus.sentences.offsets, _BLOCK_TOKENS)
        inputs = Ragged.joined(list(map(charts.finder(self.features, corpus), parts)))

        blocks, done = [], 0
        seen = np.zeros((len(self.features), -(-len(self.labels) // 8)), np.uint8)
        for part in parts:
            own, starts = slice(*first.searchsorted(part[[0, -1]])), charts.first_rows(part)
            gold = starts[first[own] - part[0]] + TOKEN_ROWS + last[own] - first[own], labels[own]
            rows = Ragged(inputs.values, inputs.offsets[done : (done := done + starts[-1]) + 1])
            blocks.append(Block(part, rows, gold))
            used = np.zeros((starts[-1], len(self.labels)), np.float32)
            used[gold] = 1
            spread_spans(used, starts)
            mark_pairs(rows.values, rows.offsets, np.packbits(used > 0, axis=1), seen)
        self._lay_out(inputs, seen)
        return Encoded(inputs, blocks, len(corpus.words.ids))

    def _chart(self, sentences: np.ndarray, rows: Ragged) -> tuple[Chart, np.ndarray]:
        """With each token's first row."""
        scores, starts = self.layout.score(rows, self.weights), charts.first_rows(sentences)
        sum_spans(scores, starts)
        bounds = sentences[:-1] - sentences[0], np.diff(sentences)
        return Chart(scores, starts[:-1] + TOKEN_ROWS, *bounds), starts

    def add_gradient(self, data: Encoded, block: Block, gradient: np.ndarray) -> float:
        """Return a block's negative log likelihood, and add its gradient to `gradient`."""
        chart, starts = self._chart(block.sentences, block.rows)
        by_row = chart.marginals(sums := chart.sums())
        by_row[block.gold] -= 1
        spread_spans(by_row, starts)
        self.layout.add(block.rows, by_row, gradient)
        return sums.log_z.sum() - chart.scores[block.gold].sum(dtype=float)

    def predict(self, corpus: Corpus, decode: Method | None = None) -> Parses:
        corpus = self.task.leaves.in_its_own_quotes(corpus)
        tags = self.tagger.predict(corpus, confidence=False).ids
        decoder = ChartDecoder(self.labels, decode or self.decode)
        if not len(tags):
            return decoder.parses(tags)
        find = charts.finder(self.features, self._with_tags(corpus, tags))

        def parse(block: np.ndarray) -> None:
            chart = self._chart(block, self.layout.arrange(find(block)))[0]
            decoder.add(chart, np.arange(block[0], block[-1]))

        cores.map_over(parse, batching.blocks(corpus.sentences.offsets, 4 * _BLOCK_TOKENS))
        return decoder.parses(tags)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"tagger": self.tagger.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.tagger.load_state_dict(state["tagger"])
