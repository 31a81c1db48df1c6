"""The neural tagger: embedders, an encoder and a head."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dnlp.data import batching
from dnlp.data.arrays import Ragged, offsets_of
from dnlp.data.corpus import Corpus
from dnlp.devices import choose_device, to_device
from dnlp.errors import UserError, require_rate
from dnlp.models import description
from dnlp.models.decoding import Decoder
from dnlp.nn import Embedder, SemiCRFHead
from dnlp.nn.cores import map_batches
from dnlp.nn.dropout import Dropout
from dnlp.structs.lattice import Lattice
from dnlp.tasks.predictions import Tagging
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import Targets, TokenTagging

_PREDICTION_TOKENS = 2048  # A batch's activations then stay in the processor's cache.


@dataclass(frozen=True)
class Batch:
    """Sentences by their row in an encoded corpus."""

    data: "Encoded"
    rows: np.ndarray

    @property
    def tokens(self) -> int:
        return int(self.data.sentences.lengths[self.rows].sum())


@dataclass(frozen=True)
class Encoded:
    """Training data as integers."""

    sentences: Ragged  # Word types.
    spellings: list[Ragged]  # Each embedder's ids for each word type.
    targets: Targets

    def __len__(self) -> int:
        return len(self.sentences)

    def batches(self, size: int, rng: np.random.Generator) -> list[Batch]:
        rows = batching.for_training(self.sentences.lengths, size, rng)
        return [Batch(self, batch) for batch in rows]


class NeuralTagger(nn.Module):
    """Concatenate the embedders' vectors, encode them in context, and score tags.

    The parts are given as classes or `functools.partial`s, since their sizes follow from the data
    and from each other.

    Args:
        task: a task that has been fitted to the training data.
        embedders: each called with `words`. None switches one off.
        encoder: called with `input_dim`.
        head: called with `input_dim`, `labels` and `scheme`.
        dropout: before and after the encoder.
    """

    uses_decoder = True

    def __init__(
        self,
        task: TokenTagging,
        embedders: Mapping[str, Callable[..., Embedder] | None],
        encoder: Callable[..., Any],
        head: Callable[..., Any],
        dropout: float = 0.5,
        device: str = "auto",
    ) -> None:
        super().__init__()
        require_rate(dropout=dropout)
        self.task = task
        built = {name: make(words=task.words) for name, make in embedders.items() if make}
        if not built:
            raise UserError("at least one embedder is needed")
        self.embedders: Any = nn.ModuleDict(built)
        self.encoder = encoder(input_dim=sum(embedder.output_dim for embedder in built.values()))
        self.head = head(
            input_dim=self.encoder.output_dim, labels=task.labels, scheme=task.label_scheme
        )
        self._targets = task.targets
        if isinstance(self.head, SemiCRFHead) and isinstance(task, SpanTagging):
            self.head.max_length = self.head.max_length or task.longest
            self._targets = partial(task.targets, longest=self.head.max_length)
        self.dropout = Dropout(dropout)
        self.to(choose_device(device))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def _spell(self, corpus: Corpus) -> list[Ragged]:
        return [embedder.encode(corpus.words.types) for embedder in self.embedders.values()]

    def _embed(self, spellings: list[Ragged], types: np.ndarray) -> Tensor:
        """(U, D) vectors of some word types."""
        pairs = zip(self.embedders.values(), spellings, strict=True)
        return torch.cat([embedder(ids.take(types)) for embedder, ids in pairs], 1)

    def _states(self, vectors: Tensor, words: np.ndarray, mask: np.ndarray) -> Tensor:
        """(B, T, D) states of the tokens, which `words` gives as (B, T) rows of `vectors`."""
        # Time-major in memory, which is how recurrent layers read it.
        indices = to_device(words.T.ravel(), vectors.device)
        x = vectors.index_select(0, indices).view(*words.T.shape, -1).transpose(0, 1)
        states = self.encoder(self.dropout(x), to_device(mask, vectors.device))
        return self.dropout(states)

    def encode(self, corpus: Corpus) -> Encoded:
        return Encoded(corpus.sentences, self._spell(corpus), self._targets(corpus))

    def loss(self, batch: Batch) -> Tensor:
        """The negative log likelihood, summed over the batch."""
        data = batch.data
        grid, mask = data.sentences.grid(batch.rows)
        types, words = np.unique(data.sentences.values[grid], return_inverse=True)
        states = self._states(self._embed(data.spellings, types), words, mask)
        targets = to_device(data.targets[grid], states.device)
        return self.head.loss(states, torch.from_numpy(mask.sum(1)), targets)

    def predict(self, corpus: Corpus, **decoding: Any) -> Tagging:
        """`decoding` is as for `Decoder`."""
        self.eval()
        sentences, spellings = corpus.sentences, self._spell(corpus)
        decoder = Decoder(len(sentences.values), **decoding)
        if not len(sentences):
            return decoder.tagging
        # Without dropout a word's vector never changes, so embed each word of the corpus once.
        types = np.arange(len(corpus.words.types))
        chunks = np.array_split(types, -(-len(types) // _PREDICTION_TOKENS))
        vectors = torch.cat(map_batches(partial(self._embed, spellings), chunks, self.device))

        def tag(rows: np.ndarray) -> None:
            grid, mask = sentences.grid(rows)
            states = self._states(vectors, sentences.values[grid], mask)
            padded = self.head(states, torch.from_numpy(mask.sum(1))).lattice
            scores, offsets = padded.scores[mask.ravel()], offsets_of(padded.lengths)
            decoder.add(Lattice.of(scores, padded.transitions, offsets), grid[mask])

        map_batches(tag, batching.for_inference(sentences.lengths, _PREDICTION_TOKENS), self.device)
        return decoder.tagging

    def describe(self, top: int) -> dict[str, Any]:
        parts = {"parameters": self, **self.embedders, "encoder": self.encoder, "head": self.head}
        size = {name: sum(x.numel() for x in part.parameters()) for name, part in parts.items()}
        report: dict[str, Any] = {"size": size}
        if named := getattr(self.head, "named_transitions", lambda: None)():
            report["transitions"] = description.transitions(named[1].numpy(force=True), named[0])
        return report
