"""The neural classifier: embedders, an encoder, pooling and a softmax."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data import batching
from dnlp.data.arrays import Ragged
from dnlp.data.documents import Documents
from dnlp.devices import choose_device, to_device
from dnlp.errors import require_positive, require_rate
from dnlp.features.bags import NGrams
from dnlp.models.inheritance import Axes
from dnlp.models.network import PREDICTION_TOKENS, Batch, Embedders, Encoded, Network
from dnlp.models.telling import TextCounts
from dnlp.nn.cores import map_batches
from dnlp.nn.dropout import Dropout
from dnlp.tasks.classification import Classification, Classified

_SHORT_TEXT = 128  # Words.
_LONGEST_PUSH = 3  # Of any word, in units of `adversarial`.


def _renumbered(texts: Ragged) -> tuple[np.ndarray, Ragged]:
    """The distinct words, of which there is at least one, and the texts as places among them."""
    types, places = np.unique(texts.values, return_inverse=True)
    return types if len(types) else np.zeros(1, np.int32), Ragged(places, texts.offsets)


class NeuralClassifier(Network):
    """Encode a text's words as a tagger does, and pool their states into one vector.

    Args:
        embedders, encoder: as for `NeuralTagger`. With no encoder, the words' vectors are pooled.
        hidden_dim: of a ReLU layer between the pooling and the softmax.
        dropout: after the pooling, and after that layer.
        input_dropout: on the vector of each distinct word of a batch.
        adversarial: train on vectors that are pushed about this far in the direction that raises
            the loss (Miyato et al., 2017). A step then takes twice as long.
    """

    ranks_classes = True

    def __init__(
        self,
        task: Classification,
        embedders: Embedders,
        encoder: Callable[..., Any] | None = None,
        pooling: Literal["max", "mean"] = "max",
        hidden_dim: int | None = None,
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        adversarial: float = 0.0,
        device: str = "auto",
    ) -> None:
        require_rate(dropout=dropout, input_dropout=input_dropout)
        require_positive(hidden_dim=hidden_dim, adversarial=adversarial or None)
        super().__init__(task.words, embedders)
        self.task, self.pooling, self.input_dropout = task, pooling, Dropout(input_dropout)
        self.adversarial = adversarial
        self.encoder: Any = encoder and encoder(input_dim=self.word_dim)
        self.pooled_dim = width = self.encoder.output_dim if self.encoder else self.word_dim
        hidden = [nn.Linear(width, hidden_dim), nn.ReLU(), Dropout(dropout)] if hidden_dim else []
        last = nn.Linear(hidden_dim or width, len(task.labels))
        self.head = nn.Sequential(Dropout(dropout), *hidden, last)
        self._counts = TextCounts.empty()
        self.to(choose_device(device))

    def _training_words(self) -> list[str]:
        return self.task.vocabulary.strings  # A saved classifier has no counts.

    def _named_axes(self) -> dict[str, Axes]:
        last = (f"head.{len(self.head) - 1}.{name}" for name in ("weight", "bias"))
        return super()._named_axes() | dict.fromkeys(last, (self.task.labels,))

    @property
    def _pools_itself(self) -> bool:
        return self.pooling == "max" and hasattr(self.encoder, "maximum")

    @property
    def _pads(self) -> bool:
        return self.reads_context or (self.encoder is not None and not self._pools_itself)

    def _pool(self, vectors: Tensor, texts: Ragged) -> Tensor:
        """(B, D) from rows of `vectors`, (U, D). A text with no words gets zeros."""
        if self._pools_itself and vectors.is_cpu:
            return self.encoder.maximum(vectors, texts)
        places = texts.values
        if self.encoder is not None:
            grid, mask = texts.grid(np.flatnonzero(texts.lengths))
            x = self._spread(vectors, texts.values[grid])
            vectors = self.encoder(x, to_device(mask, x.device)).transpose(0, 1).flatten(0, 1)
            places = np.arange(mask.size).reshape(mask.T.shape).T[mask]
        indices, starts = (to_device(x, vectors.device) for x in (places, texts.offsets[:-1]))
        return F.embedding_bag(indices, vectors.float(), starts, mode=self.pooling)

    def _scores(self, vectors: Tensor, texts: Ragged) -> Tensor:
        """(B, C) from rows of `vectors`."""
        if not len(texts.values):
            return self.head(vectors.new_zeros(len(texts), self.pooled_dim))
        return self.head(self._pool(self.input_dropout(vectors), texts))

    def _inputs(self, batch: Batch, embed: Callable[[np.ndarray], Tensor]) -> tuple[Tensor, Ragged]:
        """Vectors, and the texts as rows of them. `embed` gives those of some word types."""
        words = batch.data.sentences.take(batch.rows)
        types, texts = _renumbered(words)
        if not (self.reads_context and len(words.values)):
            return embed(types), texts
        vectors = self._with_context(embed(types), texts.values, batch.data.spellings, words)
        return vectors, Ragged(np.arange(len(vectors)), texts.offsets)

    def encode(self, train: Documents) -> Encoded:
        (words, texts), gold = self.task.spell(train), self.task.targets(train)
        self._counts = TextCounts.of(NGrams().fit(texts), gold, len(words) + 1)
        # A GPU pads for every encoder, which costs little until texts are long.
        is_long = self.encoder and self.device.type != "cpu" and texts.lengths.max() > _SHORT_TEXT
        draw = batching.with_empty_rows if self._pads or is_long else batching.at_random
        costs = self.task.costs(train)
        return self._encoded(texts, words, (gold, costs / costs.mean()), draw=draw)

    def loss(self, batch: Batch) -> Tensor:
        """The negative log likelihood, summed over the batch."""
        data = batch.data
        vectors, texts = self._inputs(batch, partial(self._embed, data.spellings))
        gold, costs = (to_device(x[batch.rows], vectors.device) for x in data.targets)

        def loss_of(vectors: Tensor) -> Tensor:
            scores = self._scores(vectors, texts).float()
            return (F.cross_entropy(scores, gold, reduction="none") * costs).sum()

        if self.adversarial and len(texts.values):
            probe = vectors.detach().requires_grad_()
            [uphill] = torch.autograd.grad(loss_of(probe), probe)
            lengths = uphill.norm(dim=1, keepdim=True)
            unit = torch.maximum(lengths.mean(), lengths / _LONGEST_PUSH).clamp_min(1e-20)
            vectors = vectors + self.adversarial * uphill / unit
        return loss_of(vectors)

    def predict(self, data: Documents, n_best: int | None = None) -> Classified:
        if self.training:
            self.eval()
        words, texts = self.task.spell(data)
        encoded = self._encoded(texts, words or [""])
        vectors = self._embed_all(encoded.spellings)
        scores = np.empty((len(data), len(self.task.labels)), np.float32)

        def look_up(types: np.ndarray) -> Tensor:
            return vectors.index_select(0, to_device(types, vectors.device))

        def classify(rows: np.ndarray) -> None:
            inputs = self._inputs(Batch(encoded, rows), look_up)
            scores[rows] = self._scores(*inputs).numpy(force=True)

        tokens = PREDICTION_TOKENS * (1 if self._pads else 4)  # More words then come again.
        map_batches(classify, batching.for_inference(encoded.lengths.clip(1), tokens), self.device)
        return Classified(scores, True, n_best)

    def describe(self, top: int) -> dict[str, Any]:
        words = ["", *self.task.vocabulary.strings]
        report = self._counts.describe(self.task.labels, words.__getitem__, top)
        return {"size": self._size(encoder=self.encoder, head=self.head)} | report

    def get_extra_state(self) -> dict[str, np.ndarray]:
        return dict(vars(self._counts))

    def set_extra_state(self, state: dict[str, np.ndarray]) -> None:
        self._counts = TextCounts(**state)
