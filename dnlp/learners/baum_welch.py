"""Expectation maximisation for hidden Markov models (Baum et al., 1970)."""

import logging
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data.corpus import Corpus
from dnlp.data.vectors import Vectors
from dnlp.errors import require_positive
from dnlp.features.text import END, MARKS, Text
from dnlp.learners.base import KeepsState, Progress, epoch_generator
from dnlp.learners.lock_free import LockFreeSGD
from dnlp.models.embedding.word2vec import Word2Vec
from dnlp.tasks.embedding import Embedding

log = logging.getLogger(__name__)


class BaumWelch(KeepsState):
    """An epoch counts the states that the model expects, and then sets it to fit those counts.

    Its loss is the negative log likelihood of a token, before that change. It never rises.

    Args:
        vector_dim, vector_ngrams, vector_epochs: of the skip-gram that is run on the training text
            for a model that needs vectors and was given none.
    """

    name, needs = "baum_welch", "expect"
    patience, needs_dev = None, False

    def __init__(
        self,
        epochs: int = 100,
        vector_dim: int = 20,
        vector_ngrams: Sequence[int] | None = (2, 4),
        vector_epochs: int = 20,
    ) -> None:
        require_positive(epochs=epochs, vector_dim=vector_dim, vector_epochs=vector_epochs)
        self.epochs, self._state = epochs, {"epoch": 0}
        self._skipgram = vector_dim, vector_ngrams, vector_epochs

    def fit(self, model: Any, train: Corpus) -> Generator[Progress, None, None]:
        tokens = len(train.words.ids)
        if getattr(model, "vectors", True) is None:
            model.observe(syntactic_vectors(train, *self._skipgram))
        for epoch in range(self._state["epoch"], self.epochs):
            with cores.blas_threads(1):  # Its idle threads would spin beside ours.
                if epoch == 0:
                    model.initialise(epoch_generator())
                log_likelihood, *counts = model.expect(train)
                model.maximise(*counts)
            self._state = {"epoch": epoch + 1}
            yield Progress(tokens, scalars={"loss": -float(log_likelihood) / tokens})


def syntactic_vectors(
    corpus: Corpus, dim: int, ngrams: Sequence[int] | None, epochs: int
) -> Vectors:
    """Skip-gram over a window of 1, which groups words by their syntax more than by their topic."""
    log.info("There are no vectors=, so skip-gram learns some from the training text.")
    # Each token is one word here, even if it holds a space or is spelled `</s>`.
    words = np.insert(corpus.words.ids + len(MARKS), corpus.sentences.offsets[1:], END)
    text = Text([*MARKS, *corpus.words.types], words, corpus.source)
    task = Embedding(min_count=1, split_punctuation=False)
    with cores.limited(1):  # So that the run is repeatable.
        task.fit(text)
        model = Word2Vec(task, dim=dim, window=1, sample=None, ngrams=ngrams)
        for _ in LockFreeSGD(epochs).fit(model, text):
            pass
    return model.word_vectors()
