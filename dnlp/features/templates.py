"""The algebra of feature templates, after Epic's (Hall, Durrett and Klein, 2014).

An atom, such as `suffix(3)`, gives a token a value or none. A term is an atom at some place. A
conjunction of terms fires where all have values, and each tuple of values is one feature. A
template is a set of conjunctions: `+` is their union, and `*` joins each with each.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dnlp.errors import UserError

Anchor = Literal["token", "first", "last", "whole"]
_MOST_CONJUNCTIONS, _FURTHEST = 10_000, 1_000


@dataclass(frozen=True)
class Atom:
    name: str  # As it is written in a template.
    kind: Literal["word", "cluster", "column", "gazetteer", "length"] = "word"
    argument: Any = field(default=None, compare=False)  # For the kind `word`, a function of it.
    is_flag: bool = False  # It marks some tokens only, so it never marks a sentence's edge.
    users_function: Callable[[str], Any] | None = None  # Two of them may have one name.


class Term(NamedTuple):
    atom: Atom
    offset: int = 0
    anchor: Anchor = "token"  # In a span: each of its tokens, its first, its last, or all in a row.

    def __str__(self) -> str:
        placed = f"{self.atom.name}[{self.offset}]" if self.offset else self.atom.name
        is_bare = self.anchor == "token" or self.atom.kind == "length"
        return placed if is_bare else f"{self.anchor}({placed})"


Conjunction = tuple[Term, ...]


class Template:
    """`str(template)` is an expression that `parse` turns back into it."""

    __iter__ = None  # Or Python would iterate over template[0], template[1], ... for ever.

    def __init__(self, conjunctions: Iterable[Conjunction]) -> None:
        distinct: dict[frozenset[Term], Conjunction] = {}
        for terms in conjunctions:
            distinct.setdefault(frozenset(terms), tuple(dict.fromkeys(terms)))
            if len(distinct) > _MOST_CONJUNCTIONS:
                raise UserError(f"this makes over {_MOST_CONJUNCTIONS:,} templates")
        self.conjunctions = list(distinct.values())

    @classmethod
    def of(cls, atom: Atom, anchor: Anchor = "token") -> "Template":
        return cls([(Term(atom, 0, anchor),)])

    def __add__(self, other: "Template") -> "Template":
        return union([self, other])

    def __mul__(self, other: "Template") -> "Template":
        pairs = itertools.product(self.conjunctions, _template(other).conjunctions)
        return Template(a + b for a, b in pairs)

    def __getitem__(self, offset: int) -> "Template":
        """The same, `offset` tokens to the right."""
        if type(offset) is not int or abs(offset) > _FURTHEST:
            raise UserError("an offset is a small whole number; for a range, use window(f, -2, 2)")

        def move(term: Term) -> Term:
            if term.anchor == "whole":
                raise UserError(f"{term} describes a whole span, and takes no offset")
            return term._replace(offset=term.offset + offset)

        return self._map(move)

    def _map(self, change: Callable[[Term], Term]) -> "Template":
        return Template(tuple(map(change, terms)) for terms in self.conjunctions)

    @property
    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys(term.atom for terms in self.conjunctions for term in terms))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.conjunctions == other.conjunctions

    def __repr__(self) -> str:
        return " + ".join(" * ".join(map(str, terms)) for terms in self.conjunctions)


def _template(value: Any) -> Template:
    if not isinstance(value, Template):
        raise UserError(f"expected a template such as word or suffix(3), not {value!r}")
    return value


def union(templates: Iterable[Template]) -> Template:
    return Template(terms for template in templates for terms in _template(template).conjunctions)


def window(template: Template, left: int, right: int) -> Template:
    """The template at each offset from `left` to `right`, both included."""
    return ngrams(template, 1, left, right)


def ngrams(template: Template, n: int, left: int, right: int) -> Template:
    """The conjunction of the template at each `n` offsets in a row, from `left` to `right`."""
    if not 0 < n <= right - left + 1:
        raise UserError(f"{n} token(s) do not fit between the offsets {left} and {right}")
    gram = _template(template)
    for offset in range(1, n):
        gram *= template[offset]
    return union(gram[offset] for offset in range(left, right - n + 2))


def _anchored(template: Template, anchor: Anchor) -> Template:
    def place(term: Term) -> Term:
        if term.anchor != "token" or (anchor == "whole" and term.offset):
            raise UserError(f"{anchor}() takes a template of single tokens, not {term}")
        return term._replace(anchor=anchor)

    return _template(template)._map(place)


def first(template: Template) -> Template:
    """At a span's first token."""
    return _anchored(template, "first")


def last(template: Template) -> Template:
    """At a span's last token."""
    return _anchored(template, "last")


def before(template: Template) -> Template:
    """At the token before a span."""
    return first(template)[-1]


def after(template: Template) -> Template:
    """At the token after a span."""
    return last(template)[1]


def inside(template: Template) -> Template:
    """At each token of a span, which is also what a template means by itself."""
    return _anchored(template, "token")


def whole(template: Template) -> Template:
    """The values at all of a span's tokens in a row. For a gazetteer, that the span is a name."""
    return _anchored(template, "whole")
