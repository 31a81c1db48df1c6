"""The structured perceptron (Collins, 2002)."""

from collections.abc import Generator
from typing import Any

import numpy as np

from dnlp.errors import UserError, require_positive
from dnlp.kernels.cpu.perceptron import train_on
from dnlp.kernels.cpu.vectors import add_scaled
from dnlp.learners.base import KeepsState, Progress

_SENTENCES_PER_REPORT = 1000


class Perceptron(KeepsState):
    """Trains a chain or a semi-Markov model over sparse features, a sentence at a time.

    The learning rate is 1. Weights start at zero, so another would only rescale them and `margin`.

    Args:
        averaged: predict with the mean of the weights after every sentence so far.
        margin: also update unless the right path wins by this much for each tag that its rival gets
            wrong (Krauth and Mezard, 1987). With 0, this is Collins's algorithm.
        shuffle: take the sentences in a new order each epoch.
        patience: stop after this many epochs without a better dev score.
    """

    name, needs = "perceptron", "add_gradient"

    def __init__(
        self,
        epochs: int = 10,
        averaged: bool = True,
        margin: float = 0.0,
        shuffle: bool = True,
        patience: int | None = None,
    ) -> None:
        require_positive(epochs=epochs, patience=patience)
        self.epochs, self.averaged, self.shuffle, self.patience = (
            epochs,
            averaged,
            shuffle,
            patience,
        )
        if margin < 0:
            raise UserError("margin cannot be negative")
        self.margin, self.needs_dev = margin, patience is not None
        self._state: dict[str, Any] = {"epoch": 0}

    def fit(self, model: Any, corpus: Any) -> Generator[Progress, None, None]:
        data = model.encode(corpus)
        model.probabilistic = False
        sentences, lengths = len(data.sentences) - 1, np.diff(data.sentences)
        weights, lag = model.layout.zeros(), np.zeros(len(model.weights))
        weights[:], lag[:] = self._state.get("weights", 0), self._state.get("lag", 0)
        steps = self._state["epoch"] * sentences

        gold, allowed = data.gold, np.empty((0, 1, 1), bool)
        if gold.ndim > 1:
            gold, allowed = np.empty(0, np.int64), gold.reshape(len(gold), -1, gold.shape[-1])
        problem = (
            *(data.sentences, data.inputs.values, data.inputs.offsets, model.layout.arrays),
            *(model.features.longest or None, gold, allowed, model.barriers, model.free),
        )

        def publish() -> None:
            model.weights[:] = weights
            if self.averaged and steps:
                add_scaled(model.weights, -1 / steps, lag)

        publish()
        for epoch in range(self._state["epoch"], self.epochs):
            order = np.random.permutation(sentences) if self.shuffle else np.arange(sentences)
            mistakes = tokens = 0
            for part in np.array_split(order, -(-sentences // _SENTENCES_PER_REPORT)):
                yield Progress(tokens, tokens / data.tokens)
                mistakes += train_on(part, *problem, float(self.margin), weights, lag, steps)
                steps, tokens = steps + len(part), tokens + int(lengths[part].sum())
            publish()
            self._state = {"epoch": epoch + 1, "weights": weights, "lag": lag}
            yield Progress(tokens, scalars={"loss": mistakes / sentences})
