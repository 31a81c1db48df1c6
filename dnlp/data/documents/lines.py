"""The formats that have a text on each line, and sentiment trees."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from dnlp.data.documents.base import SETTING, Documents, Place, Settings
from dnlp.data.readers.jsonl import read_records
from dnlp.data.readers.trees import BRACKETS, Tree, read_trees
from dnlp.errors import UserError, suggest

Blocks = Iterator[list[str]]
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
    split: Callable[[str], tuple[str, str]], blocks: Blocks, source: str, settings: Settings
) -> Iterator[Documents]:
    for first, lines in _numbered(blocks):
        texts, labels, numbers = [], [], []
        for number, line in enumerate(lines, first):
            if settings.labelled and not line.strip():
                continue
            label, rest = split(line)
            if settings.labelled and MARK in label:
                raise UserError(f"{source}:{number}: there are several labels; a text has one.")
            texts.append(rest)
            labels.append(label)
            numbers.append(number)
        yield Documents(texts, labels, numbers)


def _split_marked(line: str) -> tuple[str, str]:
    label, _, rest = line.partition(" ")
    if label.startswith(MARK) and "\t" not in label and MARK not in rest:
        return label[len(MARK) :], rest
    return MARK.join(dict.fromkeys(_MARKED.findall(line))), _MARKED.sub("", line).strip()


def _split_first(line: str) -> tuple[str, str]:
    label, rest, *_ = *line.split(None, 1), "", ""
    return label, _unescaped(rest)


def _split_coarse(line: str) -> tuple[str, str]:
    label, rest = _split_first(line)
    return label.partition(":")[0], rest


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
