"""Bracketed trees, as in the Penn Treebank, and the tagged words at their leaves."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dnlp.data.corpus import Example
from dnlp.data.readers.settings import Settings
from dnlp.errors import UserError

_SYMBOLS = re.compile(r"[()]|[^() \t]+").findall
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}
_EMPTY = "-NONE-"  # The tag of traces, which are not words.


class Tree(NamedTuple):
    leaves: list[tuple[str, str, int]]  # A word, its tag and its line.
    nodes: list[tuple[str, int, int]]  # A label and its slice of the leaves. The root is last.


def read_trees(lines: Iterable[str], source: str) -> Iterator[Tree]:
    leaves, nodes = tree = Tree([], [])
    open_nodes: list[list[str]] = []  # What each open bracket holds so far; "" for a subtree.
    starts, began = [], 0
    for number, line in enumerate(lines, 1):
        for symbol in _SYMBOLS(line):
            if symbol == "(":
                began = began if open_nodes else number
                open_nodes.append([])
                starts.append(len(leaves))
            elif not open_nodes:
                raise UserError(f"{source}:{number}: '{symbol}' is outside any tree.")
            elif symbol != ")":
                open_nodes[-1].append(symbol)
            else:
                match node := open_nodes.pop():
                    case [tag, word] if tag and word:
                        leaves += [] if tag == _EMPTY else [(BRACKETS.get(word, word), tag, number)]
                    case _ if len(node) == 0 or node[-1] or any(node[1:]):
                        raise UserError(
                            f"{source}:{number}: a bracket must hold a tag and a word, or subtrees."
                        )
                if (start := starts.pop()) < len(leaves) and node[0]:
                    nodes.append((node[0], start, len(leaves)))
                if open_nodes:
                    open_nodes[-1].append("")
                elif leaves:
                    yield tree
                    leaves, nodes = tree = Tree([], [])
    if open_nodes:
        raise UserError(f"{source}:{began}: the tree that starts here is never closed.")


def parse(lines: list[str], source: str, settings: Settings) -> list[Example]:
    examples = []
    for tree in read_trees(lines, source):
        words, tags, numbers = zip(*tree.leaves, strict=True)
        labels = [BRACKETS.get(tag, tag) for tag in tags] if settings.labelled else None
        examples.append(Example(list(words), labels, numbers))
    return examples
