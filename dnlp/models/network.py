"""What the neural taggers and classifiers share: embedders, and batches of spelled words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dnlp.data import batching
from dnlp.data.arrays import Ragged
from dnlp.data.vectors import Vectors
from dnlp.devices import to_device
from dnlp.errors import UserError
from dnlp.nn import Embedder, WordEmbedder
from dnlp.nn.cores import map_batches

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


@dataclass(frozen=True)
class Encoded:
    """Training data as integers."""

    sentences: Ragged  # Word types.
    spellings: list[Ragged]  # Each embedder's ids for each word type.
    targets: Any
    draw: Callable[..., list[np.ndarray]] = batching.for_training

    def __len__(self) -> int:
        return len(self.sentences)

    def batches(self, size: int, rng: np.random.Generator) -> list[Batch]:
        return [Batch(self, rows) for rows in self.draw(self.sentences.lengths, size, rng)]


class Network(nn.Module):
    """Concatenates its embedders' vectors, which are `word_dim` wide together."""

    def __init__(self, words: Mapping[str, int], embedders: Embedders) -> None:
        super().__init__()
        built = {name: make(words=words) for name, make in embedders.items() if make}
        if not built:
            raise UserError("at least one embedder is needed")
        self.embedders: Any = nn.ModuleDict(built)
        self._word_counts = words
        self.word_dim = sum(embedder.output_dim for embedder in built.values())

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def _spell(self, words: Sequence[str]) -> list[Ragged]:
        return [embedder.encode(words) for embedder in self.embedders.values()]

    def _embed(self, spellings: list[Ragged], types: np.ndarray) -> Tensor:
        """(U, D) vectors of some word types."""
        pairs = zip(self.embedders.values(), spellings, strict=True)
        return torch.cat([embedder(ids.take(types)) for embedder, ids in pairs], 1)

    def _embed_all(self, words: Sequence[str]) -> Tensor:
        """Without dropout a word's vector never changes, so prediction embeds each word once."""
        chunks = np.array_split(np.arange(len(words)), -(-len(words) // PREDICTION_TOKENS))
        return torch.cat(map_batches(partial(self._embed, self._spell(words)), chunks, self.device))

    def _training_words(self) -> list[str]:
        return list(self._word_counts)

    @torch.no_grad()
    def _compose(self, words: Sequence[str]) -> np.ndarray:
        self.eval()
        return self._embed_all(words).numpy(force=True)

    def word_vectors(self) -> Vectors:
        """Its table of words, a trained one if it can be, or else what its embedders compose."""
        tables = [x.table for x in self.embedders.values() if isinstance(x, WordEmbedder)]
        if tables:
            table = max(tables, key=lambda x: x.weight.requires_grad)
            vectors = Vectors(list(table.vocabulary), table.weight[1:].numpy(force=True))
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
