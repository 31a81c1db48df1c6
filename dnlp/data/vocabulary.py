"""Numbering symbols, and the one spelling that models see."""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial

UNKNOWN = 0
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


zero_digits = partial(re.compile(r"\d").sub, "0")


def normalize(word: str) -> str:
    """Compose accents and straighten quotes, which differ with the editor and not the meaning."""
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", word).translate(_STRAIGHT_QUOTES)


def capitalisation(word: str) -> str:
    if word.islower():
        return "lower"
    if word.isupper():
        return "upper"
    if word[:1].isupper():
        return "initial"
    return "mixed" if word != word.lower() else "caseless"


class Vocabulary(dict[str, int]):
    """Ids from 1, in order of first appearance. Any other symbol has the id `UNKNOWN`."""

    def __init__(self, symbols: Iterable[str] = ()) -> None:
        distinct = dict.fromkeys(symbols)
        super().__init__(zip(distinct, range(1, len(distinct) + 1), strict=True))

    def __missing__(self, symbol: str) -> int:
        return UNKNOWN

    def find(self, word: str) -> int:
        """The id of the word as written, or else in lower case, or else with 0 for each digit."""
        return (
            self.get(word)
            or self.get(lower := word.lower())
            or self.get(zero_digits(word))
            or self[zero_digits(lower)]
        )


class Names(Vocabulary):
    """Of documents, where `1.txt` cannot stand for `2.txt`."""

    def __init__(self, names: Iterable[str]) -> None:
        self.update((normalize(name), i) for i, name in enumerate(names, 1))

    def find(self, word: str) -> int:
        return self[word]
