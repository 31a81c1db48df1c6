"""The hidden Markov model tagger, with a suffix model for unseen words after Brants (2000)."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dnlp.data.arrays import Column, numbered
from dnlp.data.corpus import Corpus
from dnlp.errors import require_positive
from dnlp.features.atoms import outline_of
from dnlp.models import description
from dnlp.models.lattice_tagger import CountedTagger, Encoded
from dnlp.structs.lattice import Lattice
from dnlp.tasks.tagging import TokenTagging


def _smoothed(counts: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    """Rows of counts as probabilities, after adding `strength` counts spread as the prior is."""
    return (counts + strength * prior) / (counts.sum(-1, keepdims=True) + strength)


class HMM(CountedTagger):
    """Each tag depends on the one before, and each word on its tag.

    By Bayes' rule, P(word | tag) is P(tag | word) / P(tag) times a factor that is the same for all
    paths. P(tag | word) backs off to the rare words with the same outline, such as `Xx`, and ever
    shorter shares of its ending.

    Args:
        smoothing: counts added to each tag's transitions, spread as tags are overall.
        word_smoothing: counts added to each word, spread as its suffix suggests.
        suffix_smoothing: counts added to each suffix, spread as the next shorter one suggests.
        suffix_length: the longest suffix.
        rare: words seen at most this often stand for those never seen.
    """

    def __init__(
        self,
        task: TokenTagging,
        smoothing: float = 1.0,
        word_smoothing: float = 0.5,
        suffix_smoothing: float = 10.0,
        suffix_length: int = 4,
        rare: int = 10,
        device: str = "auto",
    ) -> None:
        super().__init__(task, device=device)
        require_positive(smoothing=smoothing, word_smoothing=word_smoothing, rare=rare)
        require_positive(suffix_smoothing=suffix_smoothing, suffix_length=suffix_length)
        self.smoothing, self.word_smoothing = smoothing, word_smoothing
        self.suffix_smoothing, self.suffix_length, self.rare = suffix_smoothing, suffix_length, rare
        self._rows = numbered(task.words)
        self._set(np.zeros((len(self._rows) + 1, len(self.labels))), np.zeros(self.barriers.shape))

    def _set(self, emitted: np.ndarray, steps: np.ndarray) -> None:
        """Take counts of (word, tag), with a last row of zeros, and of (tag, next tag)."""
        self.emitted, self.steps = emitted.astype(np.float32), steps
        self._tags = _smoothed(emitted.sum(0), np.ones(1) / len(self.labels), 1)
        prior = (steps.sum(0) + 1) * (self.barriers == 0)
        following = _smoothed(steps, prior / prior.sum(1, keepdims=True), self.smoothing)
        self._transitions = np.log(following.clip(1e-30)).astype(np.float32) + self.barriers
        vars(self).pop("_suffixes", None)
        self.forget_inputs()

    def _contexts(self, words: Sequence[str]) -> list[list[str]]:
        """For each suffix length from 0, each word's outline and suffix."""
        padded = [(outline_of(word), word.lower().rjust(self.suffix_length)) for word in words]
        lengths = range(self.suffix_length + 1)
        return [[f"{shape} {word[len(word) - n :]}" for shape, word in padded] for n in lengths]

    @cached_property
    def _suffixes(self) -> list[tuple[dict[str, int], np.ndarray]]:
        """For each suffix length, the tag counts of rare words, with a last row of zeros."""
        rare = [word for word, count in self.task.words.items() if count <= self.rare]
        emitted, levels = self.emitted[[self._rows[word] for word in rare]], []
        for contexts in map(Column.from_strings, self._contexts(rare)):
            counts = np.zeros((len(contexts.types) + 1, len(self.labels)), np.float32)
            np.add.at(counts, contexts.ids, emitted)
            levels.append((numbered(contexts.types), counts))
        return levels

    def _scores(self, words: Sequence[str]) -> np.ndarray:
        """(U, C) log P(tag | word) / P(tag)."""
        guess = _smoothed(self._suffixes[0][1].sum(0), self._tags, self.suffix_smoothing)
        for contexts, (rows, counts) in zip(self._contexts(words), self._suffixes, strict=True):
            found = counts[[rows.get(context, -1) for context in contexts]]
            guess = _smoothed(found, guess, self.suffix_smoothing)
        seen = self.emitted[[self._rows.get(word, -1) for word in words]]
        return np.log(_smoothed(seen, guess, self.word_smoothing) / self._tags).astype(np.float32)

    def read(self, corpus: Corpus) -> dict[str, Any]:
        return {"words": corpus.words, "scores": self._scores(corpus.words.types)}

    def lattice(self, inputs: dict[str, Any], block: np.ndarray) -> Lattice:
        scores = inputs["scores"][inputs["words"].ids[block[0] : block[-1]]]
        return Lattice.of(scores, self._transitions, block)

    def encode(self, corpus: Corpus) -> Encoded:
        self._set(np.zeros_like(self.emitted), np.zeros_like(self.steps))
        blank = np.zeros((len(corpus.words.types), len(self.labels)), np.float32)
        gold = self.task.targets(corpus)[:]
        return Encoded({"words": corpus.words, "scores": blank}, corpus.sentences.offsets, gold)

    def estimate(self, data: Encoded, counts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        words = data.inputs["words"]
        rows = words.ids_in(list(self._rows))
        emitted, steps = np.zeros(self.emitted.shape), np.zeros(self.steps.shape)
        for block, (by_token, transitions) in zip(data.blocks, counts, strict=True):
            tokens, tags = np.nonzero(by_token)
            np.add.at(emitted, (rows[block[0] + tokens], tags), by_token[tokens, tags])
            steps += transitions
        emitted[-1] = 0
        self._set(emitted, steps)
        if data.gold.ndim > 1:  # There will be another round.
            data.inputs["scores"] = self._scores(words.types)

    def describe(self, top: int) -> dict[str, Any]:
        words, shares = list(self._rows), self.emitted / self.emitted.sum(0).clip(1e-30)
        likeliest = {
            label: [(f"word={words[i]}", float(x[i])) for i in description.strongest(x, top, 0)]
            for label, x in zip(self.labels, shares.T, strict=True)
        }
        size = {"words": len(words), "suffixes": sum(len(rows) for rows, _ in self._suffixes)}
        size["nonzero counts"] = int(np.count_nonzero(self.emitted) + np.count_nonzero(self.steps))
        return {"size": size, "features": likeliest}

    def named_transitions(self) -> description.Transitions:
        return description.transitions(self._transitions, self.labels)

    def state_dict(self) -> dict[str, Any]:
        return {"emitted": self.emitted, "steps": self.steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._set(state["emitted"], state["steps"])
