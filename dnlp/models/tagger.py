"""The neural tagger: embedders, an encoder and a head."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dnlp.data import batching
from dnlp.data.arrays import offsets_of
from dnlp.data.corpus import Corpus
from dnlp.devices import choose_device, to_device
from dnlp.errors import require_rate
from dnlp.models import description
from dnlp.models.decoding import Decoder
from dnlp.models.inheritance import Axes
from dnlp.models.network import PREDICTION_TOKENS, Batch, Embedders, Encoded, Network
from dnlp.nn import SemiCRFHead
from dnlp.nn.cores import map_batches
from dnlp.nn.dropout import Dropout
from dnlp.structs.lattice import Lattice
from dnlp.tasks.predictions import Tagging
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging


class NeuralTagger(Network):
    """Concatenate the embedders' vectors, encode them in context, and score tags.

    The parts are given as classes or `functools.partial`s, since their sizes follow from the data
    and from each other.

    Args:
        task: a task that has been fitted to the training data.
        embedders: each called with `words`. None switches one off.
        encoder: called with `input_dim`. With none, the head reads the embedders' vectors.
        head: called with `input_dim`, `labels` and `scheme`.
        dropout: before and after the encoder.
    """

    uses_decoder = True

    def __init__(
        self,
        task: TokenTagging,
        embedders: Embedders,
        encoder: Callable[..., Any] | None,
        head: Callable[..., Any],
        dropout: float = 0.5,
        device: str = "auto",
    ) -> None:
        require_rate(dropout=dropout)
        super().__init__(task.words, embedders)
        self.task = task
        self.encoder: Any = encoder and encoder(input_dim=self.word_dim)
        width = self.word_dim if self.encoder is None else self.encoder.output_dim
        self.head = head(input_dim=width, labels=task.labels, scheme=task.label_scheme)
        self._targets = task.targets
        if isinstance(self.head, SemiCRFHead) and isinstance(task, SpanTagging):
            self.head.max_length = self.head.max_length or task.longest
            self._targets = partial(task.targets, longest=self.head.max_length)
        self.dropout = Dropout(dropout)
        self.to(choose_device(device))

    def _states(self, batch: Batch, vectors: Tensor, words: np.ndarray, mask: np.ndarray) -> Tensor:
        """(B, T, D) states of the tokens, which `words` gives as (B, T) rows of `vectors`."""
        if self.reads_context:
            sentences = batch.data.sentences.take(batch.rows)
            vectors = self._with_context(vectors, words[mask], batch.data.spellings, sentences)
            words = mask.cumsum().reshape(mask.shape) - 1
        x = self.dropout(self._spread(vectors, words))
        if self.encoder is None:
            return x
        return self.dropout(self.encoder(x, to_device(mask, vectors.device)))

    def encode(self, corpus: Corpus) -> Encoded:
        return self._encoded(corpus.sentences, corpus.words.types, self._targets(corpus))

    def loss(self, batch: Batch) -> Tensor:
        """The negative log likelihood, summed over the batch."""
        data = batch.data
        grid, mask = data.sentences.grid(batch.rows)
        types, words = np.unique(data.sentences.values[grid], return_inverse=True)
        states = self._states(batch, self._embed(data.spellings, types), words, mask)
        targets = to_device(data.targets[grid], states.device)
        return self.head.loss(states, torch.from_numpy(mask.sum(1)), targets)

    def predict(self, corpus: Corpus, **decoding: Any) -> Tagging:
        """`decoding` is as for `Decoder`."""
        self.eval()
        sentences = corpus.sentences
        decoder = Decoder(len(sentences.values), **decoding)
        if not len(sentences):
            return decoder.tagging
        data = self._encoded(sentences, corpus.words.types)
        vectors = self._embed_all(data.spellings)

        def tag(rows: np.ndarray) -> None:
            grid, mask = sentences.grid(rows)
            states = self._states(Batch(data, rows), vectors, sentences.values[grid], mask)
            padded = self.head(states, torch.from_numpy(mask.sum(1))).lattice
            scores, offsets = padded.scores[mask.ravel()], offsets_of(padded.lengths)
            decoder.add(Lattice.of(scores, padded.transitions, offsets), grid[mask])

        map_batches(tag, batching.for_inference(data.lengths, PREDICTION_TOKENS), self.device)
        return decoder.tagging

    def describe(self, top: int) -> dict[str, Any]:
        return {"size": self._size(encoder=self.encoder, head=self.head)}

    def named_transitions(self) -> description.Transitions | None:
        named = getattr(self.head, "named_transitions", lambda: None)()
        return named and description.transitions(named[1].numpy(force=True), named[0])

    def _named_axes(self) -> dict[str, Axes]:
        own = getattr(self.head, "named_axes", {})
        return super()._named_axes() | {f"head.{key}": axes for key, axes in own.items()}
