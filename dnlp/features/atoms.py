"""What templates are made of. Letters, capitals and digits are those of Unicode."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

from dnlp.data.vocabulary import capitalisation
from dnlp.errors import UserError, suggest
from dnlp.features.templates import Atom, Template, union, whole

_NUMBER = partial(re.compile(r"\d+").sub, "0")
_LONG_RUN, _RUN = re.compile(r"(.)\1{4,}"), re.compile(r"(.)\1+")
# By the start of a character's general category. Accents are left out.
_SHAPES = {"Lu": "X", "Lt": "X", "Ll": "x", "L": "c", "N": "d", "M": ""}
_CLASSES = {"upper": "Lu", "letter": "L", "digit": "N", "hyphen": "Pd"}
_CLASSES |= {"punctuation": "P", "symbol": "S"}


class _ShapeTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        self[code] = _SHAPES.get(category, _SHAPES.get(category[0], chr(code)))
        return self[code]


_SHAPE_TABLE = _ShapeTable()


def fold(word: str) -> str:
    """Lower case, with 0 for each run of digits."""
    return word.lower() if word.isalpha() else _NUMBER(word.lower())


def shape_of(word: str) -> str:
    """`McDonald's` is `XxXxxxx'x`: no run is longer than four."""
    return _LONG_RUN.sub(lambda run: run[1] * 4, word.translate(_SHAPE_TABLE))


def outline_of(word: str) -> str:
    """`McDonald's` is `XxXx'x`."""
    return _RUN.sub(lambda run: run[1], word.translate(_SHAPE_TABLE))


def _rounded_down(lengths: Any) -> Any:
    """Of an array of lengths: 1 to 5 as they are, and then 6, 11 and 21."""
    return lengths.clip(max=6) + 5 * (lengths > 10) + 10 * (lengths > 20)


def function(compute: Callable[[str], Any], name: str | None = None) -> Template:
    """An atom from a function of the word. It does not fire where that gives None or False."""
    name = name or getattr(compute, "__name__", "function")
    return Template.of(Atom(str(name), "word", compute, users_function=compute))


def _of_word(compute: Callable[[str], Any], name: str) -> Template:
    return Template.of(Atom(name, "word", compute))


word = _of_word(str, "word")
lower = _of_word(str.lower, "lower")
folded = _of_word(fold, "folded")
shape = _of_word(shape_of, "shape")
outline = _of_word(outline_of, "outline")
case = _of_word(capitalisation, "case")
script = _of_word(lambda word: unicodedata.name(word[:1] or " ", "?").split()[0], "script")
length = Template.of(Atom("length", "length"), "whole")
rough_length = Template.of(Atom("rough_length", "length", _rounded_down), "whole")
span_shape = whole(outline)


def _size(n: int) -> int:
    if type(n) is not int or n < 1:
        raise UserError(f"a length is a whole number above 0, not {n!r}")
    return n


def prefix(n: int) -> Template:
    """The first `n` characters in lower case, of a word that has as many."""
    return _of_word(lambda x: x[:n].lower() if len(x) >= n else None, f"prefix({_size(n)})")


def suffix(n: int) -> Template:
    """The last `n` characters in lower case, of a word that has as many."""
    return _of_word(lambda x: x[-n:].lower() if len(x) >= n else None, f"suffix({_size(n)})")


def prefixes(longest: int) -> Template:
    return union(map(prefix, range(1, _size(longest) + 1)))


def suffixes(longest: int) -> Template:
    return union(map(suffix, range(1, _size(longest) + 1)))


def has(kind: str) -> Template:
    """That the word has a character of this class."""
    if kind not in _CLASSES:
        raise UserError(f"there is no class of characters {kind!r}. {suggest(str(kind), _CLASSES)}")

    def test(word: str) -> bool:
        if word.isascii() and word.isalpha():  # Most words, quickly.
            return kind == "letter" or (kind == "upper" and not word.islower())
        return any(unicodedata.category(x).startswith(_CLASSES[kind]) for x in word)

    return Template.of(Atom(f"has({kind!r})", "word", test, is_flag=True))


classes = union(map(has, _CLASSES))


def column(name: str) -> Template:
    """Another column or field of the input."""
    if not isinstance(name, str):
        raise UserError("column takes a name, such as 'pos' with data.columns=[word,pos,tag]")
    return Template.of(Atom(f"column({name!r})", "column", name))


def cluster(bits: int | None = None) -> Template:
    """The word's cluster or, for Brown clusters, the first `bits` steps of its path."""
    return Template.of(Atom(f"cluster({'' if bits is None else _size(bits)})", "cluster", bits))


def gazetteer(name: str | None = None) -> Template:
    """A token's place (B, I, E or S) in the names of one list or, by default, of each list."""
    written = f"gazetteer({'' if name is None else repr(name)})"
    return Template.of(Atom(written, "gazetteer", name, is_flag=True))
