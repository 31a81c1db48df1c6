"""Phrase-structure trees as lists of brackets, and the binary trees that parsers learn.

In a binary tree each word and each pair of siblings has one label. That is a chain of phrases over
the same words, joined by spaces, as in `S VP`; or, where there is no phrase, a filler that names
the phrase which it lies in, as in `(NP)`. No phrase's own label can hold a space or a parenthesis.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np

Bracket = tuple[int, int, str]  # Its first and last word, and its label. Parents come first.
FOREST = "()"  # The filler of what lies in no phrase.


def parents_first(bracket: Bracket | list[int]) -> tuple[int, int]:
    return bracket[0], -bracket[1]


def by_stretch(
    first: np.ndarray, last: np.ndarray, labels: Iterable[str], edges: np.ndarray
) -> Iterator[list[Bracket]]:
    """A corpus's spans between each two edges, with tokens counted from the earlier one."""
    cuts = first.searchsorted(edges)
    bases = edges[:-1].repeat(counts := cuts[1:] - cuts[:-1])
    brackets = zip((first - bases).tolist(), (last - bases).tolist(), labels, strict=True)
    return (list(islice(brackets, n)) for n in counts.tolist())


def phrases_in(label: str) -> list[str]:
    """Those that a label of a binary tree stands for, from the top down."""
    return [] if label.startswith("(") else label.split(" ")


def binarize(brackets: Iterable[Bracket], length: int) -> Iterator[Bracket]:
    """The 2 * `length` - 1 spans. A phrase of many children sheds them from the left."""
    by_span = groupby(brackets, lambda bracket: bracket[:2])
    chains = {span: " ".join(x[2] for x in own) for span, own in by_span}
    ends: dict[int, list[int]] = {}  # Of the phrases from each word, shortest last.
    for first, last in chains:
        ends.setdefault(first, []).append(last)

    waiting = [(0, length - 1, "")]
    while waiting:
        first, last, parent = waiting.pop()
        label = chains.get((first, last))
        yield first, last, label or f"({parent})"
        if first < last:
            split = next((end for end in ends.get(first, ()) if end < last), first)
            parent = label.rpartition(" ")[2] if label else parent
            waiting += (split + 1, last, parent), (first, split, parent)


def unbinarize(spans: Iterable[Bracket]) -> list[Bracket]:
    return [(first, last, phrase) for first, last, label in spans for phrase in phrases_in(label)]
