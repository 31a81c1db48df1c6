"""An epoch's batches of running text, each read from the mapped corpus only when it is due."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dnlp.data import mapped
from dnlp.data.arrays import Ragged, ranges
from dnlp.features.text import END
from dnlp.features.units import UNKNOWN

_RUN, _RUNS_IN_POOL = 2**14, 64  # Windows are shuffled a million at a time, from many places.


@dataclass(frozen=True)
class Batch:
    inputs: np.ndarray
    targets: np.ndarray
    is_first: bool = True  # Of its epoch, so there is no state to carry on from.
    lane: int = 0  # Which part of a larger batch it is. Each carries a state of its own.

    @property
    def tokens(self) -> int:
        return self.targets.size

    def part(self, index: int, parts: int) -> "Batch | None":
        own = slice(index, None, parts)
        inputs = self.inputs[:, own] if self.targets.ndim == 2 else self.inputs[own]
        return Batch(inputs, self.targets[..., own], self.is_first, index) if inputs.size else None


@dataclass(frozen=True)
class Epoch:
    size: int
    batches: Iterator[Batch]

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Batch]:
        return self.batches


def windows(tokens: np.ndarray, places: np.ndarray, width: int) -> np.ndarray:
    """(N, width) the units before each place, padded with `END` at the start of a line."""
    before = tokens.take(places[:, None] - np.arange(1, width + 1), mode="wrap")
    return np.where(np.logical_and.accumulate(before != END, 1), before, END)[:, ::-1].copy()


@dataclass(frozen=True)
class _Corpus:
    tokens: np.ndarray
    span: int
    rare: np.ndarray | None  # True for the units that are unknown half of the time.

    def _hide_rare(self, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.rare is None:
            return units
        return np.where(self.rare[units] & (rng.random(units.shape) < 0.5), UNKNOWN, units)


@dataclass(frozen=True)
class Streams(_Corpus):
    """The text cut into B streams, read side by side `span` steps at a time, as (T, B)."""

    vary: bool = False  # Draw each batch's length, so that cuts fall in new places each epoch.

    def __len__(self) -> int:
        return -(-len(self.tokens) // self.span)

    def batches(self, size: int, rng: np.random.Generator) -> Epoch:
        length = -(-len(self.tokens) // size)
        starts = np.linspace(0, len(self.tokens) - length, size).round().astype(np.int64)
        spans = np.full(length // self.span + 1, self.span)
        if self.vary:  # Merity et al. (2017), section 4.1.
            means = np.where(rng.random(2 * len(spans)) < 0.95, self.span, self.span / 2)
            spans = rng.normal(means, self.span / 14).round().clip(1).astype(np.int64)
        cuts = np.unique([0, *spans.cumsum().clip(max=length), length])

        def read() -> Iterator[Batch]:
            for i in range(len(cuts) - 1):
                # The place before the first is the last, which is the end of a line.
                places = np.arange(cuts[i] - 1, cuts[i + 1])[:, None] + starts
                units = self._hide_rare(self.tokens[places], rng)
                if i % 64 == 0:
                    mapped.release(self.tokens)
                yield Batch(units[:-1], units[1:], i == 0)

        return Epoch(len(cuts) - 1, read())


@dataclass(frozen=True)
class Windows(_Corpus):
    """Each unit with the `span` before it, in random order, as (B, span) and (B,)."""

    def __len__(self) -> int:
        return len(self.tokens)

    def batches(self, size: int, rng: np.random.Generator) -> Epoch:
        runs = Ragged(
            self.tokens, np.append(np.arange(0, len(self.tokens), _RUN), len(self.tokens))
        )
        pools = np.array_split(rng.permutation(len(runs)), -(-len(runs) // _RUNS_IN_POOL))

        def read() -> Iterator[Batch]:
            for pool in pools:
                places = rng.permutation(ranges(runs.offsets[pool], runs.lengths[pool]))
                for start in range(0, len(places), size):
                    own = places[start : start + size]
                    units = windows(self.tokens, own, self.span), self.tokens[own]
                    yield Batch(self._hide_rare(units[0], rng), self._hide_rare(units[1], rng))
                mapped.release(self.tokens)

        return Epoch(sum(-(-int(runs.lengths[pool].sum()) // size) for pool in pools), read())
