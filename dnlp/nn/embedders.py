"""What all embedders share, and the two that look only at a word's outline."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data.arrays import Ragged
from dnlp.data.vocabulary import UNKNOWN, Vocabulary, capitalisation
from dnlp.devices import to_device
from dnlp.errors import require_positive


class Embedder(nn.Module):
    """Gives a word a vector, whatever its context, so it runs once per distinct word of a batch.

    An embedder is built from the counts of the training data's words. Strings are turned into ids
    once, by `encode`; `forward` maps U of those rows to (U, output_dim).
    """

    output_dim: int

    def encode(self, words: Sequence[str]) -> Ragged:
        raise NotImplementedError


class ContextEmbedder(Embedder):
    """Gives a word a vector that depends on its neighbours, so it runs on every token.

    `forward(ids, offsets)` maps a row of `encode` for each of N tokens to (N, output_dim).
    `offsets` are where each text starts among the tokens, and where the last one stops.
    """


class Lookup(nn.Module):
    """A vector for each symbol, and one for all others. The symbols are part of its state."""

    def __init__(self, symbols: Iterable[str], dim: int, sparse: bool = False) -> None:
        super().__init__()
        require_positive(dim=dim)
        self.vocabulary = Vocabulary(symbols)
        self.sparse = sparse
        bound = math.sqrt(3 / dim)  # Vectors of about unit length.
        weight = torch.empty(len(self.vocabulary) + 1, dim).uniform_(-bound, bound)
        weight[UNKNOWN] = 0
        self.weight = nn.Parameter(weight)

    def forward(self, ids: np.ndarray) -> Tensor:
        indices = to_device(ids, self.weight.device)
        return F.embedding(indices, self.weight, sparse=self.sparse and not self.weight.is_mps)

    def add_symbols(self, symbols: Iterable[str]) -> None:
        """Those that are new get rows of zeros."""
        self.vocabulary = Vocabulary([*self.vocabulary, *symbols])
        added = len(self.vocabulary) + 1 - len(self.weight)
        self.weight.data = F.pad(self.weight.data, (0, 0, 0, added))

    def get_extra_state(self) -> list[str]:
        return list(self.vocabulary)

    def set_extra_state(self, state: list[str]) -> None:
        self.vocabulary = Vocabulary(state)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        # The saved vocabulary decides the number of rows.
        if (symbols := state.get(f"{prefix}_extra_state")) is not None:
            self.weight.data = self.weight.new_zeros(len(symbols) + 1, self.weight.shape[1])
        super()._load_from_state_dict(state, prefix, *args)


class CaseEmbedder(Embedder):
    """A vector for each pattern of capitals (Collobert et al., 2011)."""

    def __init__(self, words: Mapping[str, int], dim: int = 5) -> None:
        super().__init__()
        self.table = Lookup(map(capitalisation, words), dim)
        self.output_dim = dim

    def encode(self, words: Sequence[str]) -> Ragged:
        return Ragged.of_one_each(
            map(self.table.vocabulary.__getitem__, map(capitalisation, words))
        )

    def forward(self, ids: Ragged) -> Tensor:
        return self.table(ids.values)


class AffixEmbedder(Embedder):
    """A `dim`-wide vector for the lower-cased prefix and suffix of each given length."""

    def __init__(
        self,
        words: Mapping[str, int],
        dim: int = 10,
        prefixes: Sequence[int] = (2, 3),
        suffixes: Sequence[int] = (2, 3),
    ) -> None:
        super().__init__()
        require_positive(**{"an affix length": min([*prefixes, *suffixes], default=0)})
        self.prefixes, self.suffixes = prefixes, suffixes
        counts = Counter(affix for word in words for affix in self._affixes(word))
        # Affixes of a single word train the vector that unseen affixes will get.
        self.table = Lookup((affix for affix, count in counts.items() if count > 1), dim)
        self.output_dim = dim * (len(prefixes) + len(suffixes))

    def _affixes(self, word: str) -> list[str]:
        word = word.lower()
        prefixes = [f"{n}<{word[:n]}" for n in self.prefixes]
        return prefixes + [f"{n}>{word[-n:]}" for n in self.suffixes]

    def encode(self, words: Sequence[str]) -> Ragged:
        vocabulary = self.table.vocabulary
        return Ragged.from_rows([[vocabulary[x] for x in self._affixes(word)] for word in words])

    def forward(self, ids: Ragged) -> Tensor:
        return self.table(ids.values).view(len(ids), -1)
