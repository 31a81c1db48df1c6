"""The neural parser: a tagger's embedders and encoder, with a head that scores spans."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from dnlp.data.arrays import Ragged
from dnlp.data.corpus import Corpus
from dnlp.devices import to_device
from dnlp.errors import UserError
from dnlp.models.decoding import Decoder
from dnlp.models.inheritance import Axes
from dnlp.models.network import Batch, Embedders, Encoded
from dnlp.models.parsing.decoding import ChartDecoder, Method
from dnlp.models.tagger import NeuralTagger, Padded
from dnlp.nn import CRFHead, SemiCRFHead, SoftmaxHead
from dnlp.tasks.parsing import Parses, Parsing

_SPANS_A_TOKEN = 16  # That take as much memory as it does.


class NeuralParser(NeuralTagger):
    """Learns trees and parts of speech from the same states.

    Args:
        head: called with `input_dim` and `labels`, to give a distribution over trees.
        decode: the usual way, as for `ChartDecoder`.
    """

    uses_decoder = False

    def __init__(
        self,
        task: Parsing,
        embedders: Embedders,
        encoder: Callable[..., Any] | None,
        head: Callable[..., Any],
        dropout: float = 0.5,
        decode: Method = "posterior",
        device: str = "auto",
    ) -> None:
        super().__init__(task.leaves, embedders, encoder, SoftmaxHead, dropout, device)
        self.parsing, self.decode = task, decode
        self.spans = head(input_dim=self.head.emissions.in_features, labels=task.labels)
        if isinstance(self.spans, CRFHead | SemiCRFHead):
            raise UserError("this head scores tags. A parser needs model/head=tree")
        self.to(self.device)

    def _read(self, corpus: Corpus, targets: Any = None) -> Encoded:
        data = super()._read(corpus, targets)
        room = np.maximum(data.lengths, data.sentences.lengths**2 // _SPANS_A_TOKEN)
        return replace(data, pieces=room)

    def encode(self, corpus: Corpus) -> Encoded:
        spans, edges = self.parsing.targets(corpus), corpus.sentences.offsets
        trees = Ragged(spans, 2 * edges - np.arange(len(edges)))
        return self._read(corpus, (self._targets(corpus), trees))

    def loss(self, batch: Batch) -> Tensor:
        """The negative log likelihood of the trees and the tags, summed over the batch."""
        x, (tags, trees) = self._run(batch), batch.data.targets
        spans, (size, length) = trees.take(batch.rows), x.grid.shape
        rows = spans.owners()
        first, last = spans.values[:, :2].T - x.grid[rows, 0]
        gold = np.full((size, length, length), -1)
        gold[rows, first, last] = spans.values[:, 2]
        losses = self.spans(x.states, x.lengths).loss(to_device(gold, self.device))
        return losses.sum() + self._tag_loss(x, tags)

    def predict(self, corpus: Corpus, decode: Method | None = None) -> Parses:  # type: ignore[override]
        tags = Decoder(len(corpus.words.ids), confidence=False)
        trees = ChartDecoder(self.parsing.labels, decode or self.decode)

        def parse(x: Padded) -> None:
            self._tag(tags, x)
            trees.add(self.spans(x.states, x.lengths).chart, x.grid.ravel())

        self._run_all(self.parsing.leaves.in_its_own_quotes(corpus), parse)
        return trees.parses(tags.tagging.ids)

    def describe(self, top: int) -> dict[str, Any]:
        return {"size": self._size(encoder=self.encoder, tags=self.head, head=self.spans)}

    def _named_axes(self) -> dict[str, Axes]:
        own = getattr(self.spans, "named_axes", {})
        return super()._named_axes() | {f"spans.{key}": axes for key, axes in own.items()}
