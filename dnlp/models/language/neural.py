"""What the neural language models share: embedders, an encoder that cannot see ahead, a head."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dnlp.data.arrays import Ragged
from dnlp.devices import choose_device, to_device
from dnlp.errors import UserError, require_positive, require_rate
from dnlp.features.units import UNKNOWN
from dnlp.models.inheritance import Axes
from dnlp.models.network import Embedders, Network
from dnlp.nn import WordEmbedder
from dnlp.nn.dropout import Dropout
from dnlp.tasks.language import TextTask
from dnlp.tasks.predictor import Predictor


class NeuralLanguageModel(Network, Predictor):
    """Embed each unit, encode those so far, and predict the next.

    Args:
        task: a task that has been fitted to the training data.
        embedders: each called with `words`, the counts of the units. None switches one off.
        encoder: called with `input_dim`.
        head: called with `input_dim`, `counts` and `table`.
        tied: the head scores units by their input vectors (Press and Wolf, 2017).
        word_dropout: the chance that a unit's vector is zero throughout a batch.
        init: draw every weight from between this and its negative, unless it is pretrained.
    """

    learner_advice = "Use learner=gradient."

    def __init__(
        self,
        task: TextTask,
        embedders: Embedders,
        encoder: Callable[..., Any],
        head: Callable[..., Any],
        tied: bool,
        word_dropout: float,
        init: float | None,
        device: str,
    ) -> None:
        require_rate(word_dropout=word_dropout)
        require_positive(init=init)
        units = task.units
        super().__init__(dict(zip(units.names, units.counts.tolist(), strict=True)), embedders)
        if self.reads_context:
            raise UserError("an embedder that reads whole texts would see the word to predict")
        self.task, self.word_dropout = task, Dropout(word_dropout)
        self.encoder = encoder(input_dim=self.word_dim)
        _refuse_sight_of_the_future(self.encoder, self.word_dim)
        table = self._table_to_tie() if tied else None
        self.head = head(input_dim=self.encoder.output_dim, counts=units.counts, table=table)
        if init:
            self._initialise(init)
        self._vectors: Tensor | None = None
        self.register_load_state_dict_post_hook(_forget_vectors)
        self.to(choose_device(device))

    @cached_property
    def _spellings(self) -> list[Ragged]:
        return self._spell(self.task.units.names)

    def _named_axes(self) -> dict[str, Axes]:
        units = self.task.units.names
        return super()._named_axes() | dict.fromkeys(["head.weight", "head.bias"], (units,))

    def _table_to_tie(self) -> nn.Module:
        for embedder in self.embedders.values():
            if isinstance(embedder, WordEmbedder) and embedder.closed:
                if embedder.output_dim != self.encoder.output_dim:
                    raise UserError(
                        f"tied needs word vectors ({embedder.output_dim}) as wide as the encoder's "
                        f"output ({self.encoder.output_dim}). Make them so, or set model.tied=false"
                    )
                embedder.table.sparse = False  # The head has a gradient for every row.
                return embedder.table
        raise UserError("tied needs model/embedders/words=closed. Or set model.tied=false")

    @torch.no_grad()
    def _initialise(self, bound: float) -> None:
        pretrained = [x for x in self.embedders.values() if getattr(x, "is_pretrained", False)]
        kept = {id(weight) for embedder in pretrained for weight in embedder.parameters()}
        for name, weight in self.named_parameters():
            if id(weight) not in kept and not name.endswith("gate.bias"):  # A highway starts open.
                weight.uniform_(-bound, bound)

    def _rare(self) -> np.ndarray | None:
        """Where training has no unknown unit, those seen once stand in, or it is never learned."""
        units = self.task.units
        return None if units.counts[UNKNOWN] or units.subwords else units.counts == 1

    def train(self, mode: bool = True) -> Any:
        self._vectors = None
        return super().train(mode)

    def _inputs(self, units: np.ndarray) -> Tensor:
        """A vector for each unit. Without dropout they never change, so all are made once."""
        if self.training:
            types, rows = np.unique(units, return_inverse=True)
            vectors = self._embed(self._spellings, types)
            if self.word_dropout.p:
                vectors = vectors * self.word_dropout(vectors.new_ones(len(vectors), 1))
        else:
            assert self._vectors is not None
            vectors, rows = self._vectors, units
        indices = to_device(rows.astype(np.int64).ravel(), vectors.device)
        return vectors.index_select(0, indices).view(*units.shape, -1)

    def _prepare_to_predict(self) -> None:
        if self.training or self._vectors is None or self._vectors.device != self.device:
            self.eval()
            self._vectors = self._embed_all(self._spellings)

    def _targets(self, units: np.ndarray) -> Tensor:
        return to_device(units.astype(np.int64).ravel(), self.device)

    def _outputs(self, states: np.ndarray) -> Tensor:
        """(B, D) what the head is given, in each state."""
        raise NotImplementedError

    @torch.no_grad()
    def distribution(self, states: np.ndarray) -> np.ndarray:
        self._prepare_to_predict()
        return self.head(self._outputs(states)).numpy(force=True)

    def describe(self, top: int) -> dict[str, Any]:
        sizes = self._size(encoder=self.encoder, head=self.head)
        return {"size": {"vocabulary": len(self.task.units)} | sizes}


def _forget_vectors(model: NeuralLanguageModel, _: Any) -> None:
    model._vectors = None


def _refuse_sight_of_the_future(encoder: nn.Module, input_dim: int) -> None:
    """Try it: the states of the first tokens must not change with the last."""
    draw = partial(torch.randn, generator=torch.Generator().manual_seed(0), device="cpu")
    past, mask = draw(1, 4, input_dim), torch.ones(1, 8, dtype=torch.bool)
    encoder.eval()
    with torch.no_grad():
        texts = (torch.cat([past, draw(1, 4, input_dim)], 1).to(mask.device) for _ in range(2))
        one, other = (encoder(x, mask)[:, :4] for x in texts)
    encoder.train()
    if not torch.allclose(one, other, rtol=0, atol=1e-6):
        raise UserError(
            f"this {type(encoder).__name__} can see the future, and so the very word that it is "
            "to predict. Set model.encoder.bidirectional=false or model.encoder.causal=true"
        )
