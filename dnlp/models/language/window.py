"""The feed-forward language model (Bengio et al., 2003)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dnlp.errors import UserError, require_positive, require_rate
from dnlp.features.text import END
from dnlp.models.language.batches import Batch, Windows, windows
from dnlp.models.language.neural import NeuralLanguageModel
from dnlp.models.network import PREDICTION_TOKENS, Embedders
from dnlp.nn.cores import map_batches
from dnlp.nn.dropout import Dropout
from dnlp.tasks.language import TextTask


class WindowLanguageModel(NeuralLanguageModel):
    """Predicts from the last few units of the line: as many as its encoder's `reach`.

    Args:
        input_dropout, dropout: before and after the encoder.
        max_norm: after each step, shorten the vectors of units that are longer than this.
    """

    context: int

    def __init__(
        self,
        task: TextTask,
        embedders: Embedders,
        encoder: Callable[..., Any],
        head: Callable[..., Any],
        tied: bool = False,
        word_dropout: float = 0.0,
        input_dropout: float = 0.0,
        dropout: float = 0.0,
        max_norm: float | None = None,
        init: float | None = None,
        device: str = "auto",
    ) -> None:
        require_positive(max_norm=max_norm)
        require_rate(input_dropout=input_dropout, dropout=dropout)
        super().__init__(task, embedders, encoder, head, tied, word_dropout, init, device)
        if not hasattr(self.encoder, "last"):
            raise UserError(f"a {type(self.encoder).__name__} has no window. Start from lm/lstm")
        self.context, self.max_norm = self.encoder.reach, max_norm
        self.input_dropout, self.dropout = Dropout(input_dropout), Dropout(dropout)

    def encode(self, train: Any) -> Windows:
        return Windows(self.task.spell(train).tokens, self.context, self._rare())

    def _outputs(self, states: np.ndarray) -> Tensor:
        return self.dropout(self.encoder.last(self.input_dropout(self._inputs(states))))

    def loss(self, batch: Batch) -> Tensor:
        """Summed over the batch."""
        return self.head.loss(self._outputs(batch.inputs), self._targets(batch.targets))

    @torch.no_grad()
    def constrain(self) -> None:
        for embedder in self.embedders.values() if self.max_norm else ():
            embedder.table.weight.renorm_(2, 0, self.max_norm)

    def score(self, tokens: np.ndarray, running: bool) -> np.ndarray:
        self._prepare_to_predict()
        log_probs = np.empty(len(tokens), np.float32)

        def read(start: int) -> None:
            places = np.arange(start, min(start + PREDICTION_TOKENS, len(tokens)))
            outputs = self._outputs(windows(tokens, places, self.context))
            found = self.head.log_prob(outputs, self._targets(tokens[places]))
            log_probs[places] = found.numpy(force=True)

        map_batches(read, range(0, len(tokens), PREDICTION_TOKENS), self.device)
        return log_probs

    def blank(self, count: int) -> np.ndarray:
        return np.full((count, self.context), END, np.int32)

    def advance(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        read = np.hstack([states, units], dtype=np.int32)
        return windows(read.ravel(), np.arange(1, len(read) + 1) * read.shape[1], self.context)
