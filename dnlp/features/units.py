"""What a language model predicts: words, characters or subwords."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import repeat
from typing import Any, Literal, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from dnlp.data import mapped
from dnlp.data.arrays import Ragged, numbered, pack_strings, unpack_strings
from dnlp.data.sentences import SPACE
from dnlp.data.subwords import WORD_START, Subwords
from dnlp.data.tokenizer import characters
from dnlp.features.text import END, MARKS, Text, index_of, whole_lines
from dnlp.features.words import WordIndex

Kind = Literal["words", "characters", "unigram", "bpe"]
UNKNOWN = 1
RESERVED = [MARKS[END], "<unk>"]
composed = partial(unicodedata.normalize, "NFC")


class Units:
    """A vocabulary: the end of a line, the unknown unit, and the others in alphabetical order.

    So two models that know the same units give them the same numbers.

    Args:
        counts: how often each unit occurs in the training data.
    """

    def __init__(
        self, kind: Kind, names: list[str], counts: np.ndarray, subwords: Subwords | None = None
    ) -> None:
        self.kind, self.names, self.counts, self.subwords = kind, names, counts, subwords
        self._spelled = WeakKeyDictionary[Text, tuple[Ragged, np.ndarray]]()

    @classmethod
    def of(cls, kind: Kind, counts: Mapping[str, int], subwords: Subwords | None = None) -> Self:
        names = RESERVED + sorted(counts.keys() - RESERVED)
        return cls(kind, names, np.fromiter(map(counts.get, names, repeat(0)), np.int64), subwords)

    @classmethod
    def learn(cls, text: Text, kind: Kind, min_count: int, most: int | None, pieces: int) -> Self:
        """Units seen under `min_count` times, or not among the `most`, are unknown."""
        words: Counter[str] = Counter()
        for word, count in zip(text.types, text.counts.tolist(), strict=True):
            if count and word not in MARKS:
                words[composed(word)] += count
        counts, subwords = words if kind == "words" else Counter(), None
        if kind == "characters":
            for word, count in words.items():
                counts.update({x: n * count for x, n in Counter(characters(word)).items()})
            counts[SPACE] = max(1, words.total() - len(text))
        elif kind != "words":
            subwords = Subwords.learn(words, kind, pieces)
            counts.update(dict.fromkeys(subwords.pieces, 0))
            for row, count in zip(subwords.cut(list(words)), words.values(), strict=True):
                for piece in row:
                    counts[subwords.pieces[piece]] += count
        if not subwords and (min_count > 1 or len(counts) > (most or len(counts))):
            ranked = sorted(counts.keys() - {*RESERVED, SPACE}, key=lambda x: (-counts[x], x))
            for rank, name in enumerate(ranked):
                if counts[name] < min_count or (most and rank >= most):
                    counts[RESERVED[UNKNOWN]] += counts.pop(name)
        counts[RESERVED[END]] = len(text)
        return cls.of(kind, counts, subwords)

    @property
    def noun(self) -> str:
        return "subwords" if self.subwords else self.kind

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def ids(self) -> dict[str, int]:
        return numbered(self.names)

    @cached_property
    def _index(self) -> WordIndex:
        """`ids`, for many words at once."""
        return index_of(self.names)

    def spell(self, words: Sequence[str]) -> Ragged:
        """The units of each word. In characters, a word starts with a space."""
        if self.kind == "words":
            units = self._index.number([line := " ".join(words)]).values
            if not unicodedata.is_normalized("NFC", line):
                units = np.where(units < 0, self._index.number([composed(line)]).values, units)
            return Ragged(np.where(units < 0, UNKNOWN, units), np.arange(len(units) + 1))
        find = self.ids.get
        names: Iterable[Iterable[str]] = ([SPACE, *characters(composed(x))] for x in words)
        if self.subwords:
            pieces = self.subwords.pieces.__getitem__
            names = (map(pieces, row) for row in self.subwords.cut(list(map(composed, words))))
        return Ragged.from_rows([[find(name, UNKNOWN) for name in row] for row in names])

    def spell_text(self, text: Text) -> "Spelled":
        """Done once for each text."""
        if text not in self._spelled:
            marks = Ragged.of_one_each([END] * len(MARKS))
            types = Ragged.joined([marks, self.spell(text.types[len(MARKS) :])])
            blocks = (self._units_of(words, types) for words in whole_lines(text.words))
            self._spelled[text] = types, mapped.concatenate(blocks)
        return Spelled(text, self, *self._spelled[text])

    def _units_of(self, words: np.ndarray, types: Ragged) -> np.ndarray:
        if self.kind == "words":
            return types.values.astype(np.int32).take(words)
        units = types.take(words).values
        if self.kind == "characters":  # No line starts with a space.
            units = units[(units != self.ids[SPACE]) | (np.roll(units, 1) != END)]
        return units

    def go_on_with_a_word(self) -> list[int]:
        """The units that can neither start a word nor end a line."""
        starts = (
            MARKS[END],
            WORD_START if self.subwords else SPACE if self.kind != "words" else "",
        )
        return [unit for unit, name in enumerate(self.names) if not name.startswith(starts)]

    def join(self, units: Iterable[int]) -> str:
        """The text of one line's units."""
        names = [self.names[unit] for unit in units]
        if self.subwords:
            return self.subwords.join(names)
        if self.kind == "words":
            return " ".join(names)
        return "".join(" " if name == SPACE else name for name in names)

    def state_dict(self) -> dict[str, Any]:
        state = {"kind": self.kind, "names": pack_strings(self.names), "counts": self.counts}
        return state | {"subwords": self.subwords.model if self.subwords else None}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        subwords = None if state["subwords"] is None else Subwords(state["subwords"])
        return cls(state["kind"], unpack_strings(state["names"]), state["counts"], subwords)


class Spelled(NamedTuple):
    """A text in a model's units."""

    text: Text
    units: Units
    types: Ragged  # The units of each of its distinct words.
    tokens: np.ndarray
