"""The ARPA format, in which KenLM, SRILM and speech recognisers exchange count models.

A line is an n-gram's log-probability, its words, and what it adds as a context if the next word
is new to it. Logarithms are in base 10.
"""

import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data.arrays import offsets_of
from dnlp.data.files import read_blocks
from dnlp.errors import UserError
from dnlp.features.text import END, MARKS, index_of
from dnlp.features.units import RESERVED, UNKNOWN, Units
from dnlp.kernels.cpu.arpa import format_lines
from dnlp.models.language.levels import Level

_NEVER = -99.0  # The format's log of 0.
_LN_10 = math.log(10)
_LINES_AT_ONCE = 2**15


def write(levels: list[Level], units: Units) -> Iterator[bytes]:
    spelled = [name.encode() for name in [*units.names, MARKS[1]]]
    words = np.frombuffer(b"".join(spelled), np.uint8), offsets_of(list(map(len, spelled)))

    def as_lines(log_probs: np.ndarray, ngrams: np.ndarray, backoffs: np.ndarray) -> bytes:
        decimal = [(x / _LN_10).astype(float).clip(_NEVER, -_NEVER) for x in (log_probs, backoffs)]
        # Rounding can take a certain word just over 0, which KenLM refuses.
        return format_lines(decimal[0].clip(max=0), ngrams, decimal[1], *words).tobytes()

    def some_lines(n: int, start: int) -> bytes:
        own = slice(start, start + _LINES_AT_ONCE)
        nodes = np.arange(*own.indices(len(levels[n - 1].units)))
        ngrams = np.empty((n, len(nodes)), np.int32)
        for place in reversed(range(n)):
            ngrams[place] = levels[place].units[nodes]
            nodes = levels[place].contexts_of(nodes)
        backoffs = levels[n].backoffs[own] if n < len(levels) else np.empty(0)
        if n > 1:
            ngrams[0, ngrams[0] == END] = len(units)
        elif start == 0:  # `END` has two lines, as a context and as a word.
            first = as_lines(np.array([-np.inf]), np.array([[len(units)]], np.int32), backoffs[:1])
            backoffs = np.concatenate([np.zeros_like(backoffs[:1]), backoffs[1:]])
            return first + as_lines(levels[0].log_probs[own], ngrams, backoffs)
        return as_lines(levels[n - 1].log_probs[own], ngrams, backoffs)

    sizes = (f"ngram {n}={len(x.units) + (n == 1)}\n" for n, x in enumerate(levels, 1))
    yield "".join(["\\data\\\n", *sizes]).encode()
    for n, level in enumerate(levels, 1):
        yield f"\n\\{n}-grams:\n".encode()
        starts = range(0, len(level.units), _LINES_AT_ONCE)
        for first in range(0, len(starts), 32):
            yield from cores.map_over(partial(some_lines, n), starts[first : first + 32])
    yield b"\n\\end\\\n"


class _Reader:
    """The sections of a file, in order."""

    def __init__(self, path: Path) -> None:
        self._path, self._read = path, 0
        self._lines = chain.from_iterable(read_blocks(path, "utf-8", "iconv, to make it UTF-8"))
        self._index = index_of([])
        self.words: dict[str, int] = {}

    def fault(self, message: str) -> UserError:
        return UserError(f"{self._path}:{max(1, self._read)}: {message}")

    def heading(self) -> str:
        for line in self._lines:
            self._read += 1
            if line.strip():
                return line.strip()
        raise self.fault("the file ends early. Is it cut off, or not in ARPA format?")

    def sizes(self) -> list[int]:
        while self.heading() != "\\data\\":
            pass
        sizes: list[int] = []
        while match := re.fullmatch(
            rf"ngram\s+{len(sizes) + 1}\s*=\s*(\d+)", line := self.heading()
        ):
            sizes.append(int(match[1]))
        if not sizes or line != "\\1-grams:":
            raise self.fault(f"expected 'ngram {len(sizes) + 1}=COUNT', or '\\1-grams:'.")
        return sizes

    def section(self, n: int, size: int, then: str) -> tuple[np.ndarray, np.ndarray]:
        """(N, n) indices into `words`, and (2, N) natural log-probabilities and backoffs."""
        parts, left = [(np.empty((0, n), np.int64), np.empty((2, 0)))], size
        while left:
            lines = list(takewhile(str.strip, islice(self._lines, min(left, _LINES_AT_ONCE))))
            if lines:
                parts.append(self._entries(lines, n))
            self._read += len(lines)
            if len(lines) < min(left, _LINES_AT_ONCE):
                raise self.fault(f"the header promises {size} {n}-grams. Is the file cut off?")
            left -= len(lines)
        if self.heading() != then:
            raise self.fault(f"expected '{then}', as the header promises {size} {n}-grams.")
        numbers = np.hstack([numbers for _, numbers in parts]) * _LN_10
        return np.vstack([ngrams for ngrams, _ in parts]), numbers.astype(np.float32)

    def _entries(self, lines: list[str], n: int) -> tuple[np.ndarray, np.ndarray]:
        def refuse(wrong: Any, message: str) -> None:
            if wrong.any():
                self._read += int(wrong.argmax()) + 1
                raise self.fault(message)

        layout = f"expected a log-probability, {n} word(s), and perhaps a backoff."
        fields = self._index.number(lines, add=n == 1)
        refuse((fields.lengths <= n) | (fields.lengths > n + 2), layout)
        ngrams = fields.values[fields.offsets[:-1, None] + np.arange(1, n + 1)]
        if n == 1:
            self.words |= {self._index.strings[i]: i for i in ngrams[:, 0].tolist()}
            self.is_word = np.isin(np.arange(len(self._index.strings) + 1), [*self.words.values()])
        refuse(~self.is_word[ngrams].all(1), "a word of this line is not among the 1-grams.")
        numbers, backs_off = np.zeros((2, len(lines))), np.flatnonzero(fields.lengths == n + 2)
        numbers[0] = _numbers([line.split(None, 1)[0] for line in lines])
        numbers[1, backs_off] = _numbers([lines[i].rsplit(None, 1)[1] for i in backs_off.tolist()])
        refuse(~(numbers < np.inf).all(0), layout)
        refuse(numbers[0] > 1e-4, "a log-probability cannot be above 0.")
        return ngrams, numbers


def _numbers(fields: list[str]) -> np.ndarray:
    """With NaN for a field that is no number."""
    try:
        return np.fromiter(map(float, fields), float, len(fields))
    except ValueError:
        return np.concatenate([_numbers([x]) for x in fields]) if fields[1:] else np.array([np.nan])


def read(path: Path) -> tuple[list[Level], Units]:
    reader = _Reader(path)
    sizes = reader.sizes()
    headings = [f"\\{n}-grams:" for n in range(2, len(sizes) + 1)] + ["\\end\\"]
    words, (log_probs, backoffs) = reader.section(1, sizes[0], headings[0])
    if len(reader.words) < len(words) or not reader.words.keys() >= {*MARKS}:
        raise UserError(f"{path}: the 1-grams must have <s>, </s>, and no word twice.")
    unknown = RESERVED[UNKNOWN] if RESERVED[UNKNOWN] in reader.words else "<UNK>"
    units = Units.of("words", dict.fromkeys(reader.words.keys() - {MARKS[1], unknown}, 0))
    begin, unit_of = len(units), np.zeros(len(reader.is_word), np.int64)
    ids = units.ids | {MARKS[1]: begin, unknown: UNKNOWN}
    unit_of[list(reader.words.values())] = [ids[word] for word in reader.words]

    # As in KenLM, an unknown word has 1e-100 if the file gives it nothing.
    unigrams = np.array([[-100 * _LN_10], [0]], np.float32).repeat(begin + 1, 1)
    unigrams[:, unit_of[words[:, 0]]] = log_probs, backoffs
    unigrams[1, END] = unigrams[1, begin]
    levels, backoffs = [Level.of_unigrams(unigrams[0, :begin])], unigrams[1, :begin]
    keys: list[np.ndarray] = []  # Of each later level: its n-grams' contexts and units in one.
    for n, size, then in zip(range(2, len(sizes) + 1), sizes[1:], headings[1:], strict=True):
        words, numbers = reader.section(n, size, then)
        ngrams = unit_of[words]
        # No line asks for an n-gram that goes on after </s>, or back before <s>.
        possible = (ngrams[:, :-1] != END).all(1) & (ngrams[:, 1:] != begin).all(1)
        ngrams, numbers = ngrams[possible] % begin, numbers[:, possible]
        contexts = ngrams[:, 0]
        for sorted_keys, column in zip(keys, ngrams.T[1:], strict=False):
            contexts = sorted_keys.searchsorted(wanted := contexts << 32 | column)
            if (np.append(sorted_keys, -1)[contexts] != wanted).any():
                raise UserError(f"{path}: the start of a {n}-gram is not among the shorter ones.")
        order = np.argsort(own := contexts << 32 | ngrams[:, -1])
        keys.append(own[order])
        if (np.diff(keys[-1]) == 0).any():
            raise UserError(f"{path}: a {n}-gram is listed twice.")
        children = offsets_of(np.bincount(contexts, minlength=len(backoffs))).astype(np.int32)
        levels.append(
            Level(children, backoffs, ngrams[order, -1].astype(np.int32), numbers[0, order])
        )
        backoffs = numbers[1, order]
    return levels, units
