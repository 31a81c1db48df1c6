"""Skip-gram and CBOW (Mikolov et al., 2013), over windows or over dependencies."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from dnlp.data.arrays import Ragged, numbered, offsets_of
from dnlp.data.vectors import Vectors
from dnlp.errors import Mismatch, require_positive
from dnlp.features.character_ngrams import CharacterNGrams
from dnlp.features.text import Text
from dnlp.kernels.cpu.contexts import NO_DOCUMENTS, windows
from dnlp.models.embedding.base import sum_rows
from dnlp.models.embedding.predictive import Blocks, Predictive, Steps, chances_to_keep
from dnlp.tasks.embedding import Dependencies, Embedding


class Word2Vec(Predictive):
    """Each word is predicted by each of its neighbours (`skipgram`), or by their mean (`cbow`).

    Args:
        window: a context reaches a random 1 to this many words each way.
        ngrams: the least and most characters of n-grams. A word's vector is then the mean of its
            own and theirs, so that a word never seen has one too (Bojanowski et al., 2017).
    """

    def __init__(
        self,
        task: Embedding,
        method: Literal["skipgram", "cbow"] = "skipgram",
        dim: int = 100,
        window: int = 5,
        negatives: int = 5,
        hierarchical: bool = False,
        sample: float | None = 1e-3,
        ngrams: Sequence[int] | None = None,
        device: str = "auto",
    ) -> None:
        require_positive(window=window)
        self.window, self.pooled = window, method == "cbow"
        self.has_cuda_kernel = not self.pooled
        self._ngrams = CharacterNGrams(task.ranks.words, ngrams) if ngrams else None
        rows = len(task.ranks) + len(self._ngrams or ())
        super().__init__(task, rows, task.ranks, dim, negatives, hierarchical, sample, device)
        self.learns_well_in_batches &= not ngrams
        self._inherited: list[int] = []  # Rows of `inputs`.

    def _row_names(self) -> list[Any]:
        return [*self.task.ranks.words, *((x,) for x in self._ngrams or ())]

    def inherit(self, old: "Word2Vec") -> None:
        if self.hierarchical or old.hierarchical:
            raise Mismatch("a Huffman tree cannot grow")
        rows, names = numbered(self._row_names()), old._row_names()
        if (
            self.dim != old.dim
            or bool(self._ngrams) != bool(old._ngrams)
            or not rows.keys() >= set(names)
        ):
            raise Mismatch("its table has another shape")
        self._inherited = [rows[name] for name in names]
        self.inputs[self._inherited] = old.inputs
        self.outputs[self._inherited[: len(old.outputs)]] = old.outputs

    def initialise(self, train: Text, rng: np.random.Generator) -> None:
        kept = self.inputs[self._inherited]
        super().initialise(train, rng)
        self.inputs[self._inherited] = kept

    def _ngram_rows(self, words: Sequence[str]) -> Ragged:
        assert self._ngrams is not None
        found = self._ngrams(words)
        return Ragged(found.values + len(self.task.ranks), found.offsets)

    @cached_property
    def _pieces(self) -> Ragged:
        """Each word's own row, and those of its n-grams."""
        ngrams = self._ngram_rows(self.task.ranks.words)
        rows = np.insert(ngrams.values, ngrams.offsets[:-1], np.arange(len(ngrams)))
        return Ragged(rows.astype(np.int32), offsets_of(ngrams.lengths + 1))

    def steps(self, blocks: Blocks, block: int, seed: int) -> Steps:
        tokens = blocks[block]
        bags, targets = windows(tokens, tokens, self.keep, self.window, NO_DOCUMENTS, seed)
        steps = self._steps(bags, self.pooled, targets, seed)
        if not self._ngrams:
            return steps
        words, offsets, first_bags = steps.bags
        pieces = self._pieces.take(words)
        return steps._replace(bags=(pieces.values, pieces.offsets[offsets], first_bags))

    def _mean(self, bags: Ragged) -> np.ndarray:
        sizes = bags.lengths.clip(1).astype(np.float32)
        return sum_rows(self.inputs, bags)[:, : self.dim] / sizes[:, None]

    def _compose(self, words: Sequence[str]) -> np.ndarray:
        lowercase = self.task.ranks.spelling.lowercase
        return self._mean(self._ngram_rows([x.lower() for x in words] if lowercase else words))

    def _read_off(self) -> Vectors:
        if self._ngrams:
            return Vectors(self.task.ranks.words, self._mean(self._pieces), self._compose)
        return Vectors(self.task.ranks.words, self.inputs[:, : self.dim].copy())


class DependencySkipGram(Predictive):
    """Each word predicts its syntactic contexts (Levy and Goldberg, 2014)."""

    has_cuda_kernel = True
    task: Dependencies

    def __init__(
        self,
        task: Dependencies,
        dim: int = 200,
        negatives: int = 15,
        hierarchical: bool = False,
        sample: float | None = None,
        device: str = "auto",
    ) -> None:
        rows, contexts = len(task.ranks), task.contexts
        super().__init__(task, rows, contexts, dim, negatives, hierarchical, sample, device)
        self._keep_contexts = chances_to_keep(contexts, sample)

    def encode(self, train: Text) -> Blocks:
        return Blocks.cut(self.task.pairs(train))

    def steps(self, blocks: Blocks, block: int, seed: int) -> Steps:
        words, contexts = blocks[block].reshape(-1, 2).T
        draws = np.random.default_rng(seed).random((2, len(words)))
        kept = (draws[0] < self.keep[words]) & (draws[1] < self._keep_contexts[contexts])
        return self._steps((words[kept], np.arange(kept.sum() + 1)), False, contexts[kept], seed)

    def _read_off(self) -> Vectors:
        return Vectors(self.task.ranks.words, self.inputs[:, : self.dim].copy())
