"""Embedders that read a word's spelling."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dnlp.data.arrays import Ragged, offsets_of, ranges
from dnlp.devices import to_device, with_few_shapes
from dnlp.errors import UserError, require_positive, require_rate
from dnlp.nn.cores import both_directions
from dnlp.nn.dropout import Dropout
from dnlp.nn.embedders import Embedder, Lookup
from dnlp.nn.symbol_lstm import last_states

_BEGIN, _END = "<w>", "</w>"


class Highway(nn.Module):
    """A gate chooses between transforming each unit and keeping it (Srivastava et al., 2015)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.transform, self.gate = nn.Linear(dim, dim), nn.Linear(dim, dim)
        nn.init.constant_(self.gate.bias, -2.0)  # Start by keeping.

    def forward(self, x: Tensor) -> Tensor:
        gate = self.gate(x).sigmoid()
        return gate * self.transform(x).relu() + (1 - gate) * x


class CharCNN(Embedder):
    """Convolutions over characters, max-pooled, then highway layers (Kim et al., 2016).

    Args:
        words: counts of the training data's words.
        dim: the width of a character's vector.
        widths: the characters that each group of filters spans.
        filters: the size of every group, or of each.
        highways: the number of highway layers.
        dropout: on the characters' vectors.
    """

    def __init__(
        self,
        words: Mapping[str, int],
        dim: int = 30,
        widths: Sequence[int] = (3,),
        filters: int | Sequence[int] = 50,
        highways: int = 0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        sizes = [filters] * len(widths) if isinstance(filters, int) else filters
        if not widths or len(sizes) != len(widths):
            raise UserError(f"filters must be one number, or one for each of widths={widths}")
        require_positive(widths=min(widths), filters=min(sizes))
        require_rate(dropout=dropout)
        if highways < 0:
            raise UserError(f"highways cannot be negative, got {highways}")
        self.widths = widths
        self.table = Lookup([_BEGIN, _END, *"".join(words)], dim)
        self.dropout = Dropout(dropout)
        self.convolutions = nn.ModuleList(map(nn.Linear, [dim * w for w in widths], sizes))
        self.output_dim = sum(sizes)
        self.highways = nn.Sequential(*(Highway(self.output_dim) for _ in range(highways)))

    def encode(self, words: Sequence[str]) -> Ragged:
        # A short word repeats its end mark until the widest filter fits.
        widest, find = max(self.widths), self.table.vocabulary.__getitem__
        marked = ([_BEGIN, *word] + [_END] * max(1, widest - 1 - len(word)) for word in words)
        return Ragged.from_rows([list(map(find, symbols)) for symbols in marked])

    def forward(self, ids: Ragged) -> Tensor:
        x = self._pooled(ids).tanh()
        return self.highways(with_few_shapes(x))[: len(x)] if self.highways else x

    @torch.autocast("cpu", enabled=False)  # Each batch has its own number of characters.
    def _pooled(self, ids: Ragged) -> Tensor:
        # The words lie end to end, so there is no padding to compute on or to leak.
        characters = self.dropout(self.table(ids.values))  # (N, dim)
        pooled = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            shifted = [characters[i : len(characters) - width + 1 + i] for i in range(width)]
            features = convolution(torch.cat(shifted, 1)).to(characters.dtype)
            # Pool each word over the windows that lie wholly inside it.
            counts = ids.lengths - width + 1
            windows = to_device(ranges(ids.offsets[:-1], counts), features.device)
            firsts = to_device(offsets_of(counts)[:-1], features.device)
            pooled.append(F.embedding_bag(windows, features, firsts, mode="max"))
        return torch.cat(pooled, 1)


class CharLSTM(Embedder):
    """The last states of two LSTMs that read the word in each direction (Lample et al., 2016)."""

    def __init__(self, words: Mapping[str, int], dim: int = 25, hidden_dim: int = 25) -> None:
        super().__init__()
        require_positive(hidden_dim=hidden_dim)
        self.table = Lookup([_END, *"".join(words)], dim)
        self.forwards, self.backwards = nn.LSTM(dim, hidden_dim), nn.LSTM(dim, hidden_dim)
        self.output_dim = 2 * hidden_dim

    def encode(self, words: Sequence[str]) -> Ragged:
        find = self.table.vocabulary.__getitem__
        return Ragged.from_rows([list(map(find, word or [_END])) for word in words])

    def forward(self, ids: Ragged) -> Tensor:
        ends = np.repeat(ids.offsets[:-1] + ids.offsets[1:] - 1, ids.lengths)
        mirrored = Ragged(ids.values[ends - np.arange(len(ends))], ids.offsets)
        directions = (
            (partial(last_states, lstm, sequences=x), self.table.weight, lstm)
            for lstm, x in ((self.forwards, ids), (self.backwards, mirrored))
        )
        return torch.cat(both_directions(*directions), 1)
