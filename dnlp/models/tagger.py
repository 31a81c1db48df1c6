"""The neural tagger: embedders, an encoder and a head."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dnlp.data import batching
from dnlp.data.arrays import offsets_of
from dnlp.data.corpus import Corpus
from dnlp.data.mentions import Mentions
from dnlp.devices import choose_device, to_device
from dnlp.errors import UserError, require_rate
from dnlp.models import description
from dnlp.models.decoding import Decoder
from dnlp.models.inheritance import Axes
from dnlp.models.network import PREDICTION_TOKENS, Batch, Embedders, Encoded, Network
from dnlp.nn import SemiCRFHead, SkipChainHead, TreeHead
from dnlp.nn.cores import map_batches
from dnlp.nn.dropout import Dropout
from dnlp.structs.lattice import Lattice
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import Targets, TokenTagging

_LINKED_SENTENCES = 32  # In a batch for prediction.


class Padded(NamedTuple):
    """A batch as a head reads it."""

    states: Tensor  # (B, T, D)
    lengths: Tensor
    grid: np.ndarray  # (B, T) each token's place in the corpus.
    mask: np.ndarray
    links: dict[str, np.ndarray]  # A further argument, for a head that takes it.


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
        if getattr(head, "target", head) is TreeHead:
            raise UserError("this head scores trees, so it needs a parse/ recipe")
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

    def _read(self, corpus: Corpus, targets: Any = None) -> Encoded:
        mentions = None
        if isinstance(self.head, SkipChainHead):
            mentions = Mentions.of(corpus, self.task.words, self.head.max_sentences)
        return self._encoded(corpus.sentences, corpus.words.types, targets, mentions=mentions)

    def encode(self, corpus: Corpus) -> Encoded:
        return self._read(corpus, self._targets(corpus))

    def _run(self, batch: Batch, vectors: Tensor | None = None) -> Padded:
        """Embed and encode. `vectors` are those of all the corpus's words, if they are at hand."""
        data = batch.data
        grid, mask = data.sentences.grid(batch.rows)
        words = data.sentences.values[grid]
        if vectors is None:
            types, words = np.unique(words, return_inverse=True)
            vectors = self._embed(data.spellings, types)
        links = {"links": data.mentions.links(grid[mask])} if data.mentions else {}
        states = self._states(batch, vectors, words, mask)
        return Padded(states, torch.from_numpy(mask.sum(1)), grid, mask, links)

    def loss(self, batch: Batch) -> Tensor:
        """The negative log likelihood, summed over the batch."""
        return self._tag_loss(self._run(batch), batch.data.targets)

    def _tag_loss(self, x: Padded, targets: Targets) -> Tensor:
        return self.head.loss(
            x.states, x.lengths, to_device(targets[x.grid], self.device), **x.links
        )

    def _run_all(self, corpus: Corpus, read: Callable[[Padded], None]) -> None:
        """Have `read` take each batch of a corpus, without dropout or gradients."""
        self.eval()
        if not len(corpus.sentences):
            return
        data = self._read(corpus)
        vectors = self._embed_all(data.spellings)
        if data.mentions:
            batches = data.mentions.batches(data.lengths, _LINKED_SENTENCES)
        else:
            batches = batching.for_inference(data.lengths, PREDICTION_TOKENS)
        map_batches(lambda rows: read(self._run(Batch(data, rows), vectors)), batches, self.device)

    def _tag(self, decoder: Decoder, x: Padded) -> None:
        padded = self.head(x.states, x.lengths, **x.links).lattice
        scores, offsets = padded.scores[x.mask.ravel()], offsets_of(padded.lengths)
        decoder.add(Lattice.of(scores, padded.transitions, offsets), x.grid[x.mask])

    def predict(self, corpus: Corpus, **decoding: Any) -> Any:
        """A `Tagging`. `decoding` is as for `Decoder`."""
        decoder = Decoder(len(corpus.words.ids), **decoding)
        self._run_all(corpus, partial(self._tag, decoder))
        return decoder.tagging

    def describe(self, top: int) -> dict[str, Any]:
        return {"size": self._size(encoder=self.encoder, head=self.head)}

    def named_transitions(self) -> description.Transitions | None:
        named = getattr(self.head, "named_transitions", lambda: None)()
        return named and description.transitions(named[1].numpy(force=True), named[0])

    def _named_axes(self) -> dict[str, Axes]:
        own = getattr(self.head, "named_axes", {})
        return super()._named_axes() | {f"head.{key}": axes for key, axes in own.items()}
