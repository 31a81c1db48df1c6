"""Bracketed trees, as in the Penn Treebank: reading them, and writing them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dnlp.data.constituents import Bracket, parents_first
from dnlp.data.corpus import Example
from dnlp.data.readers.settings import Settings
from dnlp.errors import UserError

_SYMBOLS = re.compile(r"[()]|[^() \t]+").findall
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}
_EMPTY = "-NONE-"  # The tag of traces, which are not words.
_ROOTS = ("TOP", "ROOT", "VROOT", "S1")  # These wrap a tree, and are not phrases.
COMMENTS = "#", "*x*"  # Between trees.
_CATEGORY = re.compile(r".[^-=|]*").match  # The NP of NP-SBJ-1, NP=2 or NP|ADVP.
_ESCAPES = {bracket: name for name, bracket in BRACKETS.items()}
_NOT_IN_SYMBOLS = re.compile(r"[() \t\r\n]")


class Tree(NamedTuple):
    leaves: list[tuple[str, str, int]]  # A word, its tag and its line.
    nodes: list[tuple[str, int, int]]  # A label and its slice of the leaves. The root is last.
    is_wrapped: bool = False  # In a bracket with no label.


def read_trees(lines: Iterable[str], source: str) -> Iterator[Tree]:
    leaves, nodes, _ = tree = Tree([], [])
    open_nodes: list[list[str]] = []  # What each open bracket holds so far; "" for a subtree.
    starts, began = [], 0
    for number, line in enumerate(lines, 1):
        if not open_nodes and line.startswith(COMMENTS):
            continue
        for symbol in _SYMBOLS(line):
            if symbol == "(":
                began = began if open_nodes else number
                open_nodes.append([])
                starts.append(len(leaves))
            elif not open_nodes:
                raise UserError(
                    f"{source}:{number}: '{symbol}' is outside any tree. Trees are bracketed, "
                    "as in (S (NP (PRP We)) (VP (VBD won)))."
                )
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
                    yield tree._replace(is_wrapped=not node[0])
                    leaves, nodes, _ = tree = Tree([], [])
    if open_nodes:
        raise UserError(f"{source}:{began}: the tree that starts here is never closed.")


def _as_example(tree: Tree) -> Example:
    words, tags, numbers = zip(*tree.leaves, strict=True)
    brackets, tagged, root = [], 0, "" if tree.is_wrapped else None
    for label, start, stop in tree.nodes:
        if stop > tagged:  # The first node over a word is its tag.
            tagged = stop
        elif label in _ROOTS and stop - start == len(words):
            root = label
        else:
            brackets.append((start, stop - 1, _CATEGORY(label)[0]))  # type: ignore[index]
    brackets.reverse()  # Of two over the same words, the later one is the parent.
    brackets.sort(key=parents_first)
    labels = [BRACKETS.get(tag, tag) for tag in tags]
    return Example(list(words), labels, numbers, extra={"root": root}, brackets=brackets)


def examples_of(lines: Iterable[str], source: str) -> list[Example]:
    """Without traces, phrases that held only traces, function tags and indices."""
    return list(map(_as_example, read_trees(lines, source)))


def parse(lines: list[str], source: str, settings: Settings) -> list[Example]:
    examples = examples_of(lines, source)
    return examples if settings.labelled else [Example(x.tokens, lines=x.lines) for x in examples]


def _as_symbol(text: str) -> str:
    """What would end a symbol is spelled out, or becomes a no-break space."""
    if text.isalnum():
        return text
    spelled = _NOT_IN_SYMBOLS.sub(lambda match: _ESCAPES.get(match[0], "\xa0"), text)
    return _ESCAPES.get(text, spelled) or "\xa0"


def as_text(
    words: Sequence[str], tags: Sequence[str], brackets: list[Bracket], root: str | None
) -> str:
    """A tree on one line, in a bracket labelled `root`. With None, only a forest has one."""
    pairs = zip(tags, words, strict=True)
    parts = [f"({_as_symbol(tag)} {_as_symbol(word)})" for tag, word in pairs]
    for first, last, label in reversed(brackets):
        parts[first] = f"({label} {parts[first]}"
        parts[last] += ")"
    is_bare = root is None and brackets and brackets[0][:2] == (0, len(words) - 1)
    return " ".join(parts) if is_bare else f"({root or ''} {' '.join(parts)})"
