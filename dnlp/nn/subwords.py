"""An embedder that builds a word from its pieces."""

from collections.abc import Mapping, Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from dnlp.data.arrays import Ragged
from dnlp.data.subwords import Method, Subwords
from dnlp.devices import to_device
from dnlp.errors import UserError
from dnlp.nn.embedders import Embedder, Lookup


class SubwordEmbedder(Embedder):
    """The mean of the vectors of a word's sentencepiece units, so no word is unknown.

    Args:
        words: counts of the training data's words, from which the pieces are learned.
        pieces: the most to learn. None learns none, for an embedder that is about to be loaded.
    """

    def __init__(
        self,
        words: Mapping[str, int],
        dim: int = 50,
        method: Method = "unigram",
        pieces: int | None = 2000,
    ) -> None:
        super().__init__()
        self.subwords = None if pieces is None else Subwords.learn(words, method, pieces)
        self.table = Lookup(self.subwords.pieces if self.subwords else (), dim)
        self.output_dim, self.saved_settings = dim, {"pieces": None}

    def encode(self, words: Sequence[str]) -> Ragged:
        if not self.subwords:
            raise UserError("The subword embedder has no pieces. Set its `pieces` to a number.")
        pieces = Ragged.from_rows(self.subwords.cut(words))
        return Ragged(pieces.values + 1, pieces.offsets)

    def forward(self, ids: Ragged) -> Tensor:
        pieces, starts = (to_device(x, self.table.weight.device) for x in (ids.values, ids.offsets))
        return F.embedding_bag(pieces, self.table.weight, starts[:-1], mode="mean")

    def get_extra_state(self) -> np.ndarray | None:
        return self.subwords.model if self.subwords else None

    def set_extra_state(self, state: np.ndarray | None) -> None:
        self.subwords = None if state is None else Subwords(state)
