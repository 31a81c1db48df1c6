"""The vocabulary of word vectors: words numbered from the commonest."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dnlp.data import mapped
from dnlp.data.arrays import Ragged, numbered, pack_strings, unpack_strings
from dnlp.data.vocabulary import normalize
from dnlp.features.text import MARKS, Text, whole_lines
from dnlp.kernels.cpu.contexts import BREAK

UNRANKED = -2
_STOPS = ".,;:!?…।॥،؛؟。、，！？"
_OPENING, _CLOSING = re.escape("(\"'[{«»„‹›¿¡"), re.escape(f")\"']}}»«›‹{_STOPS}")
_EDGES = re.compile(
    rf"([{_OPENING}]*+)(.*?[^{_CLOSING}])??('(?:s|m|d|re|ve|ll)|n't)?([{_CLOSING}]*+)", re.I
).fullmatch
_IS_ABBREVIATION = re.compile(r"([^\W\d]{1,2}\.)+[^\W\d]").fullmatch
_AT_DASHES_AND_SPACES = re.compile(r"(—|--+)|(?<!\d)\s|\s(?!\d)").split  # No-break ones.


def split_edges(word: str) -> list[str]:
    """`(Ada's),` is five words, but `U.S.`, `3.5` and `well-known` are one each."""
    if word.isalnum():
        return [word]
    pieces: list[str] = []
    for part in filter(None, _AT_DASHES_AND_SPACES(word)):
        if len(part) > 200 or len(set(part)) == 1 or not (match := _EDGES(part)):
            pieces.append(part)
            continue
        before, core, clitic, after = match.groups("")
        if after[:1] == "." and not clitic and _IS_ABBREVIATION(core):
            core, after = f"{core}.", after[1:]
        pieces += *before, *filter(None, (core, clitic)), *after
    return pieces


def is_raw(text: Text) -> bool:
    """Whether punctuation is joined to a word more often than it stands alone."""
    pairs = zip(text.types, text.counts.tolist(), strict=True)
    return sum(n if word.strip(_STOPS) else -n for word, n in pairs if word[-1] in _STOPS) > 0


@dataclass(frozen=True)
class Spelling:
    """The words that stand for what lies between two spaces."""

    lowercase: bool = False
    split_punctuation: bool = False

    def __call__(self, written: str) -> list[str]:
        word = normalize(written.lower() if self.lowercase else written)
        return split_edges(word) if self.split_punctuation else [word]


@dataclass(frozen=True, eq=False)
class Ranks:
    words: list[str]
    counts: np.ndarray
    spelling: Spelling
    _is_lenient: bool = False

    @classmethod
    def learn(
        cls, types: list[str], counts: np.ndarray, spelling: Spelling, least: int, most: int | None
    ) -> Self:
        """From a text's types. Words seen under `least` times, or not among the `most`, are out."""
        totals: Counter[str] = Counter()
        for written, count in zip(types[len(MARKS) :], counts[len(MARKS) :].tolist(), strict=True):
            for word in spelling(written):
                totals[word] += count
        kept = Counter({x: n for x, n in totals.items() if n >= least}).most_common(most)
        return cls([x for x, _ in kept], np.array([n for _, n in kept], np.int64), spelling)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return numbered(self.words)

    @cached_property
    def for_new_text(self) -> Self:
        """New text may be raw though the corpus was not, so unranked words lose punctuation."""
        return replace(self, _is_lenient=not self.spelling.split_punctuation)

    def spelled(self, text: Text) -> list[list[str]]:
        """The words of each of a text's types, after its marks."""
        rows = list(map(self.spelling, text.types[len(MARKS) :]))
        if self._is_lenient:
            return [row if row[0] in self._ranks else split_edges(row[0]) for row in rows]
        return rows

    def spell(self, text: Text) -> Ragged:
        """The ranks of each of a text's types."""
        find = self._ranks.get
        rows = [[find(word, UNRANKED) for word in row] for row in self.spelled(text)]
        return Ragged.from_rows([[BREAK]] * len(MARKS) + rows)

    def blocks(self, text: Text) -> Iterator[np.ndarray]:
        """Whole lines of ranks, with `BREAK` after each."""
        types = self.spell(text)
        ranks, is_one_each = types.values.astype(np.int32), (types.lengths == 1).all()
        for words in whole_lines(text.words):
            yield ranks.take(words) if is_one_each else types.take(words).values.astype(np.int32)

    def encode(self, text: Text) -> np.ndarray:
        """Those blocks end to end, without the unranked words."""
        return mapped.concatenate(block[block != UNRANKED] for block in self.blocks(text))

    def coverage(self, text: Text) -> tuple[np.ndarray, np.ndarray]:
        """How many words each line has, and how many of those are ranked."""
        counts = [np.empty((2, 0), np.int32)]
        for block in self.blocks(text):
            lines = Ragged(block, np.append(0, np.flatnonzero(block == BREAK) + 1))
            counts.append(np.array([lines.lengths - 1, lines.sums(block >= 0, np.int32)], np.int32))
        words, ranked = np.concatenate(counts, 1)
        return words, ranked

    def state_dict(self) -> dict[str, Any]:
        state = {"words": pack_strings(self.words), "counts": self.counts}
        return state | {"spelling": vars(self.spelling)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(unpack_strings(state["words"]), state["counts"], Spelling(**state["spelling"]))
