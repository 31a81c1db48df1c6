"""What the neural taggers and classifiers share: embedders, and batches of spelled words."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dnlp.data import batching
from dnlp.data.arrays import Ragged, offsets_of
from dnlp.data.mentions import Mentions
from dnlp.data.vectors import Vectors
from dnlp.devices import to_device
from dnlp.errors import UserError
from dnlp.models import inheritance
from dnlp.nn import ContextEmbedder, Embedder, TransformerEmbedder, WordEmbedder
from dnlp.nn.cores import map_batches

log = logging.getLogger(__name__)

Embedders = Mapping[str, Callable[..., Embedder] | None]
PREDICTION_TOKENS = 2048  # A batch's activations then stay in the processor's cache.


@dataclass(frozen=True)
class Batch:
    """Sentences by their row in an encoded corpus."""

    data: "Encoded"
    rows: np.ndarray

    @property
    def tokens(self) -> int:
        return int(self.data.sentences.lengths[self.rows].sum())

    def part(self, index: int, parts: int) -> "Batch | None":
        turns = np.arange(len(self.rows))
        if mentions := self.data.mentions:
            turns = np.unique(mentions.group_of[self.rows], return_inverse=True)[1]
        rows = self.rows[turns % parts == index]
        return Batch(self.data, rows) if len(rows) else None


@dataclass(frozen=True)
class Encoded:
    """Training data as integers."""

    sentences: Ragged  # Word types.
    spellings: list[Ragged]  # Each embedder's ids for each word type.
    targets: Any
    draw: Callable[..., list[np.ndarray]] = batching.for_training
    pieces: np.ndarray | None = None  # Of each sentence, if they are what is padded, not words.
    mentions: Mentions | None = None  # The sentences that they link are never parted.

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def lengths(self) -> np.ndarray:
        return self.sentences.lengths if self.pieces is None else self.pieces

    def batches(self, size: int, rng: np.random.Generator) -> list[Batch]:
        draw = self.mentions.batches if self.mentions else self.draw
        return [Batch(self, rows) for rows in draw(self.lengths, size, rng)]


class Network(nn.Module):
    """Concatenates its embedders' vectors, which are `word_dim` wide together."""

    def __init__(self, words: Mapping[str, int], embedders: Embedders) -> None:
        super().__init__()
        built = {name: make(words=words) for name, make in embedders.items() if make}
        if not built:
            raise UserError("at least one embedder is needed")
        self.embedders: Any = nn.ModuleDict(built)
        self._word_counts = words
        self.reads_context = any(isinstance(x, ContextEmbedder) for x in built.values())
        self.word_dim = sum(embedder.output_dim for embedder in built.values())

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def check(self, splits: Any) -> None:
        tables = [x for x in self.embedders.values() if isinstance(x, WordEmbedder)]
        if not all(x.is_pretrained or x.table.weight.requires_grad for x in tables):
            log.warning("The frozen word vectors are random. Give pretrained ones as vectors=.")

    def inherit(self, old: "Network") -> None:
        inheritance.take_symbols(self, old)
        inheritance.take_weights(self, old, self._named_axes(), old._named_axes())

    def _named_axes(self) -> dict[str, inheritance.Axes]:
        """Of the weights that grow with the words or the labels."""
        return inheritance.table_axes(self)

    def _spell(self, words: Sequence[str]) -> list[Ragged]:
        return [embedder.encode(words) for embedder in self.embedders.values()]

    def _encoded(
        self, texts: Ragged, words: Sequence[str], targets: Any = None, **how: Any
    ) -> Encoded:
        spellings = self._spell(words)
        for embedder, ids in zip(self.embedders.values(), spellings, strict=True):
            if isinstance(embedder, ContextEmbedder):
                how["pieces"] = np.diff(offsets_of(ids.lengths[texts.values])[texts.offsets])
        return Encoded(texts, spellings, targets, **how)

    def _embed(self, spellings: list[Ragged], types: np.ndarray) -> Tensor:
        """(U, D) vectors of some word types, from the embedders that need no context."""
        pairs = zip(self.embedders.values(), spellings, strict=True)
        parts = [x(ids.take(types)) for x, ids in pairs if not isinstance(x, ContextEmbedder)]
        return torch.cat(parts, 1) if parts else torch.empty(len(types), 0, device=self.device)

    def _embed_all(self, spellings: list[Ragged]) -> Tensor:
        """Without dropout a word's vector never changes, so prediction embeds each word once."""
        words = len(spellings[0])
        chunks = np.array_split(np.arange(words), -(-words // PREDICTION_TOKENS))
        return torch.cat(map_batches(partial(self._embed, spellings), chunks, self.device))

    def _with_context(
        self, vectors: Tensor, rows: np.ndarray, spellings: list[Ragged], texts: Ragged
    ) -> Tensor:
        """(N, D) for each token of `texts`: its row of `vectors`, and its vectors in context."""
        pairs = zip(self.embedders.values(), spellings, strict=True)
        readers = ((x, ids) for x, ids in pairs if isinstance(x, ContextEmbedder))
        parts = [embedder(ids.take(texts.values), texts.offsets) for embedder, ids in readers]
        return torch.cat([vectors.index_select(0, to_device(rows, vectors.device)), *parts], 1)

    def _training_words(self) -> list[str]:
        return list(self._word_counts)

    @torch.no_grad()
    def _compose(self, words: Sequence[str]) -> np.ndarray:
        self.eval()
        return self._embed_all(self._spell(words)).numpy(force=True)

    def word_vectors(self) -> Vectors:
        """Its table of words, a trained one if it can be, or else what its embedders compose."""
        tables = [x.table for x in self.embedders.values() if isinstance(x, WordEmbedder)]
        if tables:
            table = max(tables, key=lambda x: x.weight.requires_grad)
            vectors = Vectors(list(table.vocabulary), table.weight[1:].numpy(force=True))
        elif own := [x for x in self.embedders.values() if isinstance(x, TransformerEmbedder)]:
            vectors = own[0].vectors()
        else:
            vectors = Vectors(words := self._training_words(), self._compose(words), self._compose)
        return vectors.by_count(self._word_counts)

    @staticmethod
    def _spread(vectors: Tensor, words: np.ndarray) -> Tensor:
        """(B, T, D) from (B, T) rows of `vectors`, time-major in memory for recurrent layers."""
        indices = to_device(words.T.ravel(), vectors.device)
        return vectors.index_select(0, indices).view(*words.T.shape, -1).transpose(0, 1)

    def _size(self, **parts: nn.Module | None) -> dict[str, int]:
        parts = {"parameters": self, **self.embedders, **parts}
        return {name: sum(w.numel() for w in x.parameters()) for name, x in parts.items() if x}
