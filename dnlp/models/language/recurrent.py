"""Recurrent language models (Mikolov et al., 2010; Zaremba et al., 2014; Merity et al., 2017)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dnlp.data import batching
from dnlp.data.arrays import Ragged
from dnlp.devices import to_device
from dnlp.errors import UserError, require_positive, require_rate
from dnlp.features.text import lines_of
from dnlp.models.language.batches import Batch, Streams
from dnlp.models.language.neural import NeuralLanguageModel
from dnlp.models.network import PREDICTION_TOKENS, Embedders
from dnlp.nn.cores import map_batches
from dnlp.nn.dropout import Dropout, VariationalDropout
from dnlp.tasks.language import TextTask


class RecurrentLanguageModel(NeuralLanguageModel):
    """Trained by truncated back-propagation through time: the state runs on, its gradient stops.

    Args:
        steps: the units between one truncation and the next.
        vary_steps: draw that number anew for each batch.
        input_dropout, dropout: before and after the encoder.
        variational: both drop the same units at every step.
        activation_penalty, change_penalty: on the mean square of the encoder's outputs after
            dropout, and on that of their change in a step.
    """

    def __init__(
        self,
        task: TextTask,
        embedders: Embedders,
        encoder: Callable[..., Any],
        head: Callable[..., Any],
        steps: int = 35,
        vary_steps: bool = False,
        tied: bool = False,
        word_dropout: float = 0.0,
        input_dropout: float = 0.0,
        dropout: float = 0.0,
        variational: bool = False,
        activation_penalty: float = 0.0,
        change_penalty: float = 0.0,
        init: float | None = None,
        device: str = "auto",
    ) -> None:
        require_positive(steps=steps, activation_penalty=activation_penalty or None)
        require_positive(change_penalty=change_penalty or None)
        require_rate(input_dropout=input_dropout, dropout=dropout)
        super().__init__(task, embedders, encoder, head, tied, word_dropout, init, device)
        if not hasattr(self.encoder, "carry"):
            raise UserError(f"a {type(self.encoder).__name__} carries no state. Start from lm/nnlm")
        self.steps, self.vary_steps = steps, vary_steps
        self.activation_penalty, self.change_penalty = activation_penalty, change_penalty
        kind = VariationalDropout if variational else Dropout
        self.input_dropout, self.dropout = kind(input_dropout), kind(dropout)
        self._carried: dict[int, Tensor] = {}

    def encode(self, train: Any) -> Streams:
        return Streams(self.task.spell(train).tokens, self.steps, self._rare(), self.vary_steps)

    def _zeros(self, count: int) -> Tensor:
        return next(self.parameters()).new_zeros(count, self.encoder.state_dim)

    def loss(self, batch: Batch) -> Tensor:
        """Summed over the batch. Batches must come in order."""
        if batch.is_first:
            self._carried[batch.lane] = self._zeros(batch.inputs.shape[1])
        x = self.input_dropout(self._inputs(batch.inputs))
        outputs, state = self.encoder.carry(x, self._carried[batch.lane])
        self._carried[batch.lane], dropped = state.detach(), self.dropout(outputs)
        loss = self.head.loss(dropped.flatten(0, 1), self._targets(batch.targets))
        if self.activation_penalty:
            loss = loss + batch.tokens * self.activation_penalty * dropped.float().square().mean()
        if self.change_penalty and len(outputs) > 1:
            changes = outputs.float().diff(dim=0)
            loss = loss + batch.tokens * self.change_penalty * changes.square().mean()
        return loss

    def score(self, tokens: np.ndarray, running: bool) -> np.ndarray:
        self._prepare_to_predict()
        texts = Ragged(tokens, np.array([0, len(tokens)])) if running else lines_of(tokens)
        log_probs = np.empty(len(tokens), np.float32)

        def read(rows: np.ndarray) -> None:
            starts, lengths = texts.offsets[rows], texts.lengths[rows]
            state = self._zeros(len(rows))
            for first in range(0, lengths.max(), PREDICTION_TOKENS):
                steps = np.arange(first, min(first + PREDICTION_TOKENS, lengths.max()))[:, None]
                places, real = starts + np.minimum(steps, lengths - 1), steps < lengths
                # Each text follows the end of a line; the first, that of the last.
                outputs, state = self.encoder.carry(self._inputs(tokens[places - 1]), state)
                outputs, places = outputs[to_device(real, self.device)], places[real]
                found = self.head.log_prob(outputs, self._targets(tokens[places]))
                log_probs[places] = found.numpy(force=True)

        map_batches(read, batching.for_inference(texts.lengths, PREDICTION_TOKENS), self.device)
        return log_probs

    def blank(self, count: int) -> np.ndarray:
        return np.zeros((count, self.encoder.state_dim), np.float32)

    @torch.no_grad()
    def advance(self, states: np.ndarray, units: np.ndarray) -> np.ndarray:
        self._prepare_to_predict()
        after = self.encoder.carry(self._inputs(units.T), to_device(states, self.device))[1]
        return after.numpy(force=True)

    def _outputs(self, states: np.ndarray) -> Tensor:
        return to_device(states[:, -self.encoder.output_dim :], self.device)
