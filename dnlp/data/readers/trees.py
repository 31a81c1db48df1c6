"""The tagged words at the leaves of Penn Treebank trees."""

import re

from dnlp.data.corpus import Example
from dnlp.data.readers.settings import Settings
from dnlp.errors import UserError

_SYMBOLS = re.compile(r"[()]|[^() \t]+").findall
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]"}
_EMPTY = "-NONE-"  # The tag of traces, which are not words.


def parse(lines: list[str], source: str, settings: Settings) -> list[Example]:
    examples = []
    leaves: list[tuple[str, str, int]] = []
    open_nodes: list[list[str]] = []  # What each open bracket holds so far; "" for a subtree.
    began = 0
    for number, line in enumerate(lines, 1):
        for symbol in _SYMBOLS(line):
            if symbol == "(":
                began = began if open_nodes else number
                open_nodes.append([])
            elif not open_nodes:
                raise UserError(f"{source}:{number}: '{symbol}' is outside any tree.")
            elif symbol != ")":
                open_nodes[-1].append(symbol)
            else:
                match open_nodes.pop():
                    case [tag, word] if tag and word:
                        leaves += [] if tag == _EMPTY else [(word, tag, number)]
                    case node if len(node) == 0 or node[-1] or any(node[1:]):
                        raise UserError(
                            f"{source}:{number}: a bracket must hold a tag and a word, or subtrees."
                        )
                if open_nodes:
                    open_nodes[-1].append("")
                elif leaves:
                    examples.append(_example(leaves, settings.labelled))
                    leaves = []
    if open_nodes:
        raise UserError(f"{source}:{began}: the tree that starts here is never closed.")
    return examples


def _example(leaves: list[tuple[str, str, int]], labelled: bool) -> Example:
    words, tags, numbers = zip(*leaves, strict=True)
    tokens, labels = ([_BRACKETS.get(x, x) for x in column] for column in (words, tags))
    return Example(tokens, labels if labelled else None, numbers)
