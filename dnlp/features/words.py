"""Whole texts to numbered words, with no Python object for a word that has been met before."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
from icu4py.breakers import WordBreaker

from dnlp.data import batching
from dnlp.data.arrays import Ragged, offsets_of, pack_strings, unpack_strings
from dnlp.data.vocabulary import normalize
from dnlp.features.index import TupleIndex
from dnlp.kernels.cpu.bags import LETTER, SIGN, SPACE, join_spans, split_words

Splitting = Literal["words", "spaces"]
_BYTES_AT_ONCE = 2**16
# Runs of anything but ASCII and the letters of Latin, Greek and Cyrillic.
_FOR_ICU = re.compile("[^\0-\x7f\xc0-\xd6\xd8-\xf6\xf8-\u052f\u1e00-\u1fff]+")


@cache
def _kinds(splitting: Splitting) -> np.ndarray:
    def kind(character: str) -> int:
        if character.isascii() and (character.isspace() or not character.isprintable()):
            return SPACE
        is_letter = character.isalnum() or character == "_" or not character.isascii()
        return LETTER if is_letter or splitting == "spaces" else SIGN

    return np.array([kind(chr(byte)) for byte in range(256)], np.uint8)


@lru_cache(4096)
def _spaced(run: str) -> str:
    return " ".join(["", *(word for part in run.split() for word in WordBreaker(part, "root")), ""])


class WordIndex:
    """Numbers words by a 62-bit hash, in order of first appearance.

    Args:
        splitting: `words` parts text at spaces, around each sign, before `'s`, `n't` and their
            like, and by ICU in scripts such as Chinese. `spaces` parts it at spaces alone.
        verbatim: leave accents and quotes as they are written.
    """

    def __init__(
        self, splitting: Splitting = "words", lowercase: bool = True, verbatim: bool = False
    ) -> None:
        self.splitting, self.lowercase, self.verbatim = splitting, lowercase, verbatim
        self.strings: list[str] = []
        self._hashes = TupleIndex(np.empty((0, 2), np.int32))

    def _as_bytes(self, text: str) -> str:
        """A text that is not ASCII, ready to split, with a character for each byte of UTF-8."""
        text = text.encode(errors="replace").decode()
        text = text if self.verbatim else normalize(text)
        text = text.lower() if self.lowercase else text
        if self.splitting == "words":
            text = _FOR_ICU.sub(lambda run: _spaced(run[0]), text)
        return text.encode().decode("latin-1")

    def blocks(self, texts: Sequence[str], add: bool = False) -> Iterator[Ragged]:
        """The words of a few texts at a time. A new one gets the next number if `add`, or -1."""
        if not all(map(str.isascii, texts)):
            texts = [x if x.isascii() else self._as_bytes(x) for x in texts]
        done = 0
        offsets = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        for block in batching.blocks(offsets, _BYTES_AT_ONCE):
            part, done = texts[done : done + len(block) - 1], done + len(block) - 1
            content = " ".join(["", *part, ""]).encode("latin-1")
            content = content.lower() if self.lowercase else content
            codes = np.frombuffer(content, np.uint8)
            spans, hashes = split_words(codes, _kinds(self.splitting))
            numbers = self._hashes.numbers(hashes, add)
            if len(self._hashes) > len(self.strings):
                places = np.flatnonzero(numbers >= len(self.strings))
                highest = np.maximum.accumulate(numbers[places])
                new = places[np.flatnonzero(np.diff(highest, prepend=-1))]
                spelled = join_spans(codes, spans[0, new], spans[1, new]).tobytes().decode()
                self.strings += spelled.split(" ")[:-1]
            yield Ragged(numbers, spans[0].searchsorted(block - block[0]))

    def number(self, texts: Sequence[str], add: bool = False) -> Ragged:
        return Ragged.joined(list(self.blocks(texts, add)))

    def keep(self, numbers: np.ndarray) -> None:
        """Forget all other words, and number these from 0."""
        self.strings = [self.strings[i] for i in numbers.tolist()]
        self._hashes = TupleIndex(self._hashes.rows[numbers])

    def state_dict(self) -> dict[str, Any]:
        return {"strings": pack_strings(self.strings), "hashes": self._hashes.rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.strings, self._hashes = unpack_strings(state["strings"]), TupleIndex(state["hashes"])
