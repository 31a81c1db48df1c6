"""Word embeddings, random or pretrained."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dnlp.data.arrays import Ragged
from dnlp.data.vectors import Vectors, as_vectors
from dnlp.data.vocabulary import UNKNOWN, Vocabulary, zero_digits
from dnlp.errors import require_positive, require_rate
from dnlp.nn.embedders import Embedder, Lookup

log = logging.getLogger(__name__)


class WordEmbedder(Embedder):
    """A vector for each word of the training data and each word of `vectors`.

    Args:
        words: counts of the training data's words.
        dim: by default the width of `vectors`, or else 100. Other widths are as `Vectors.resized`.
        vectors: pretrained vectors, or their file.
        freeze: leave the vectors as they are. Words outside them then share one zero vector.
        lowercase: `The` shares the vector of `the`, unless `vectors` has both.
        dropout: the chance that a word is treated as unknown throughout a training batch.
        singleton_dropout: that chance for words seen once (Lample et al., 2016).
        fill_gaps: even if frozen, a training word outside `vectors` gets a random vector with their
            variance (Kim, 2014).
        closed: the table has a row for each of `words` as written, in order, and for no other word.
    """

    def __init__(
        self,
        words: Mapping[str, int],
        dim: int | None = None,
        vectors: str | Path | Vectors | None = None,
        freeze: bool = False,
        lowercase: bool = True,
        dropout: float = 0.0,
        singleton_dropout: float = 0.0,
        fill_gaps: bool = False,
        closed: bool = False,
    ) -> None:
        super().__init__()
        require_rate(dropout=dropout, singleton_dropout=singleton_dropout)
        require_positive(dim=dim)
        self.dropout, self.singleton_dropout = dropout, singleton_dropout
        if vectors is None:
            vectors = Vectors([], np.empty((0, 100 if dim is None else dim), np.float32))
        vectors = as_vectors(vectors).covering(words).resized(dim)
        self.output_dim = vectors.matrix.shape[1]
        # A saved model holds the table, and must not need the file.
        self.saved_settings = {"dim": self.output_dim, "vectors": None}

        pretrained = vectors.vocabulary
        sources = {word: pretrained.find(word) for word in words}
        self.closed, self.is_pretrained = closed, bool(pretrained)
        # The rows beyond those kept from `vectors`, and the vector that each starts from.
        kept, added = (Vocabulary(), sources) if closed else (pretrained, {})
        adds_words = not closed and (fill_gaps or not (freeze and pretrained))
        for word, source in sources.items() if adds_words else ():
            if word not in pretrained and not (lowercase and source):
                added.setdefault(zero_digits(word.lower() if lowercase else word), source)
        self.table = Lookup([*kept, *added], self.output_dim, sparse=True)
        self.table.weight.requires_grad_(not freeze)
        weight = self.table.weight.detach().numpy()
        weight[1 : len(kept) + 1] = vectors.matrix[: len(kept)]
        if fill_gaps and pretrained:
            weight[len(kept) + 1 :] *= vectors.matrix.std() * self.output_dim**0.5
        for word, source in added.items():
            if source and word not in kept:
                weight[self.table.vocabulary[word]] = vectors.matrix[source - 1]

        counts: Counter[int] = Counter()
        for word, count in words.items():
            counts[self.table.vocabulary.find(word)] += count
        self._singletons = np.array([row for row, count in counts.items() if count == 1], np.int64)
        if pretrained and words:
            covered = [words[word] for word, source in sources.items() if source]
            log.info(
                "%s vectors cover %.1f%% of the training tokens and %.1f%% of their types.",
                f"{len(pretrained):,}",
                100 * sum(covered) / sum(words.values()),
                100 * len(covered) / len(words),
            )

    def start_from(self, old: "WordEmbedder") -> None:
        """Unless it has a pretrained vector, a word starts from what `old` would read it as."""
        if not (self.is_pretrained or self.closed):
            weight = self.table.weight.detach()
            sources = np.append(UNKNOWN, old.encode(list(self.table.vocabulary)).values)
            rows = np.flatnonzero((sources != UNKNOWN) | (not self.table.weight.requires_grad))
            weight[rows] = old.table.weight.detach()[sources[rows]].to(weight.device)
        self.is_pretrained = True

    def encode(self, words: Sequence[str]) -> Ragged:
        return Ragged.of_one_each(map(self.table.vocabulary.find, words))

    def forward(self, ids: Ragged) -> Tensor:
        rows = ids.values
        if self.training:
            chance: float | np.ndarray = self.dropout
            if self.singleton_dropout:
                chance = np.where(np.isin(rows, self._singletons), self.singleton_dropout, chance)
            rows = np.where(torch.rand(len(rows)).numpy() < chance, UNKNOWN, rows)
        return self.table(rows)
