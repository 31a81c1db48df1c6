"""The formats that have a text on each line, and sentiment trees."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any

from dnlp.data.documents.base import SETTING, Documents, Place, Settings
from dnlp.data.readers.jsonl import read_records
from dnlp.data.readers.trees import BRACKETS, Tree, read_trees
from dnlp.errors import UserError, suggest

Blocks = Iterator[list[str]]
Split = tuple[list[str], list[str]]  # Labels and texts.
MARK = "__label__"
_MARKED = re.compile(rf"(?<!\S){MARK}(\S*)")
_ESCAPED = re.compile(rf"(?i)(?<!\S)({'|'.join(BRACKETS)})(?!\S)|\\([/*])")
_TREES_AT_ONCE = 4096


def _numbered(blocks: Blocks) -> Iterator[tuple[int, list[str]]]:
    first = 1
    for lines in blocks:
        yield first, lines
        first += len(lines)


def _unescaped(text: str) -> str:
    """The treebank writes `-LRB-` for a bracket, and `\\/` for a slash."""
    if "-" not in text and "\\" not in text:
        return text
    return _ESCAPED.sub(lambda match: match[2] or BRACKETS[match[1].upper()], text)


def text(blocks: Blocks, source: str, settings: Settings) -> Iterator[Documents]:
    if settings.labelled:
        raise UserError(f"{source}: raw text has no labels. Use a format such as csv or jsonl.")
    for first, lines in _numbered(blocks):
        yield Documents(lines, None, range(first, first + len(lines)))


def _by_line(
    split: Callable[[list[str]], Split], blocks: Blocks, source: str, settings: Settings
) -> Iterator[Documents]:
    for first, lines in _numbered(blocks):
        labels, texts = split(lines)
        part = Documents(texts, labels, range(first, first + len(lines)), source=source)
        if settings.labelled:
            distinct = set(labels)
            if several := [labels.index(label) for label in distinct if MARK in label]:
                raise UserError(
                    f"{part.where(min(several))}: there are several labels; a text has one."
                )
            if "" in distinct:
                part = part.select(i for i, line in enumerate(lines) if line.strip())
        yield part


def _split_marked(lines: list[str]) -> Split:
    """Several labels come back joined by `MARK`."""
    pieces = list(map(str.partition, lines, repeat(" ")))
    heads = list(map(itemgetter(0), pieces))
    labels = {x: match[1] for x in set(heads) if (match := _MARKED.fullmatch(x))}
    if labels.keys() == set(heads) and "".join(lines).count(MARK) == len(lines):  # As is usual.
        return list(map(labels.__getitem__, heads)), list(map(itemgetter(2), pieces))
    found = [MARK.join(dict.fromkeys(_MARKED.findall(line))) for line in lines]
    return found, [_MARKED.sub("", line).strip() for line in lines]


def _split_first(lines: list[str]) -> Split:
    pieces = [(*line.split(None, 1), "", "") for line in lines]
    return [x[0] for x in pieces], [_unescaped(x[1]) for x in pieces]


def _split_coarse(lines: list[str]) -> Split:
    labels, texts = _split_first(lines)
    return [label.partition(":")[0] for label in labels], texts


fasttext = partial(_by_line, _split_marked)
label_first = partial(_by_line, _split_first)
trec = partial(_by_line, _split_coarse)


def _field(record: dict[str, Any], role: str, names: list[Place]) -> str:
    for name in names:
        if (key := str(name)) in record:
            if isinstance(value := record[key], list | dict):
                raise UserError(f"'{key}' must be one {role}, not a list or an object")
            return value if isinstance(value, str) else "" if value is None else json.dumps(value)
    raise UserError(
        f"there is no field '{names[0]}' for the {role}. {suggest(str(names[0]), record)} "
        f"Name it with {SETTING.format(role)}"
    )


def jsonl(blocks: Blocks, source: str, settings: Settings) -> Iterator[Documents]:
    texts, labels = settings.candidates("text"), settings.candidates("label")

    def convert(record: Any) -> tuple[str, str, Any]:
        if not isinstance(record, dict):
            raise UserError('expected an object such as {"text": "...", "label": "..."}')
        label = _field(record, "label", labels) if settings.labelled else ""
        return _field(record, "text", texts), label, record

    layout = {"text": texts[0], "label": labels[0]}
    for first, lines in _numbered(blocks):
        if found := list(read_records(lines, source, convert, first)):
            numbers, values = zip(*found, strict=True)
            own_texts, own_labels, records = map(list, zip(*values, strict=True))
            yield Documents(own_texts, own_labels, numbers, records, layout=layout)


def _words(tree: Tree) -> list[str]:
    return [_unescaped(word) for word, *_ in tree.leaves]


def trees(blocks: Blocks, source: str, settings: Settings) -> Iterator[Documents]:
    """Each sentence, with the label of its root."""
    found = read_trees(chain.from_iterable(blocks), source)
    while part := list(islice(found, _TREES_AT_ONCE)):
        texts, labels = [" ".join(_words(x)) for x in part], [x.nodes[-1][0] for x in part]
        yield Documents(texts, labels, [tree.leaves[0][2] for tree in part], part)


def phrases_of(sentences: Documents, distinct: bool) -> Documents:
    """Every node of the sentences' trees as a text of its own."""
    found: list[tuple[str, str, int]] = []
    for tree in sentences.originals or ():
        words, line = _words(tree), tree.leaves[0][2]
        found += [(" ".join(words[start:stop]), label, line) for label, start, stop in tree.nodes]
    if distinct:
        found = list({phrase[:2]: phrase for phrase in found}.values())
    texts, labels, lines = map(list, zip(*found, strict=True))
    return replace(sentences, texts=texts, labels=labels, places=lines, originals=None)
