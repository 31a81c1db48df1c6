"""The plain sentences of a file in any format, for the tasks whose text is its own label."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from dnlp.data import archives, documents, readers
from dnlp.data.corpus import Example
from dnlp.data.files import name_of, read_blocks, suffix, take_head
from dnlp.errors import UserError, suggest

log = logging.getLogger(__name__)

SPACE, END = "<space>", "</s>"
_OF_TAGGERS = ("columns", "conllu", "trees")
_OF_CLASSIFIERS = ("csv", "tsv", "fasttext", "label_first", "trec", "folders", "files")
_FORMATS = ("text", "chars", "blanks", "jsonl", *_OF_TAGGERS, *_OF_CLASSIFIERS)
_OF_JSON, _OF_TABLES = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv", ".tab", ".xlsx")
_TELLING_SUFFIXES = (*_OF_JSON, *_OF_TABLES, ".conllu", ".conll", ".mrg", ".trees")
_HEAD_LINES = 50  # All that a guess looks at.
_SYMBOL = rf"(\S|{SPACE}|{END})"
_IS_SPELLED_OUT = re.compile(rf"\s*({_SYMBOL}\s+)*+{_SYMBOL}?").fullmatch

words_of = re.compile(r"[^\0- \x7f]+").findall  # A no-break space parts no words.

Block = tuple[list[str], list[Any] | None]  # Sentences, and the JSON objects that they came in.


@dataclass(frozen=True)
class Sentences:
    format: str
    blocks: Iterator[Block]  # A few thousand at a time.
    layout: dict[str, Any] = field(default_factory=dict)  # Which column held them.
    before: int = 0  # The sentences of the file that came earlier.

    def apart(self) -> Iterator["Sentences"]:
        before = 0
        for block in self.blocks:
            yield replace(self, blocks=iter([block]), before=before)
            before += len(block[0])

    def whole(self) -> Block:
        blocks = list(self.blocks)
        fields = [x for _, own in blocks for x in own or ()]
        return [x for lines, _ in blocks for x in lines], fields or None


def is_spelled_out(head: list[str]) -> bool:
    """Whether these lines are like CS287's homework 4: `o n e <space> w o r d </s>`."""
    has_marks = any(SPACE in line or END in line for line in head)
    return has_marks and all(map(_IS_SPELLED_OUT, head))


def put_together(lines: list[str], spaced: bool = True) -> list[str]:
    """Spelled-out lines as text. `</s>` ends a sentence, of which a line may have many."""
    return [
        "".join(" " * spaced if symbol == SPACE else symbol for symbol in sentence.split())
        for line in lines
        for sentence in line.rstrip().removesuffix(END).split(END)
    ]


def _guess(head: list[str], path: str | Path, of_characters: bool) -> str:
    if suffix(path) == ".arpa" or "\\data\\" in head[:3]:
        raise UserError(f"{path} is a model in ARPA format. Give it in place of a run folder.")
    filled = [line for line in head if line.strip()]
    if filled[1:] and filled[0].startswith("Q ") and filled[1].split()[0] == "C":
        return "blanks"
    if of_characters and is_spelled_out(head):
        log.info(f"Reading {name_of(path)} as chars, going by its content.")
        return "chars"
    return readers.guess_for_spacing(head, path)


def stream(
    path: str | Path,
    format: str | None,
    settings: documents.Settings,
    columns: Any = None,
    of_characters: bool = False,
    cut_lines: bool = False,
) -> Sentences:
    """Only for a model `of_characters` is a file taken to be spelled out, unless `format` says.

    `cut_lines` is as for `line_blocks`.
    """
    if format not in (None, *_FORMATS):
        raise UserError(f"Unknown format '{format}'. {suggest(str(format), _FORMATS)}")
    if format not in ("folders", "files") and (files := archives.loose_files(Path(path))):
        each = partial(stream, settings=settings, columns=columns, cut_lines=cut_lines)
        return Sentences(
            "text", _of_files(files, format, each, columns or settings.text is not None)
        )
    if Path(path).is_dir() or archives.is_archive(path):
        texts = (part.texts for part in whole_files(path, format, settings))
        lines = ([line for text in part for line in text.split("\n")] for part in texts)
        return Sentences("text", zip(lines, repeat(None)))
    format = format or ("jsonl" if suffix(path) in _OF_JSON else None)
    is_table = suffix(path) in _OF_TABLES or settings.text is not None
    has_field = format == "jsonl" and (is_table or "text" in settings.remembered)
    if format in _OF_CLASSIFIERS or has_field or (is_table and not (format or columns)):
        return _of_documents(documents.stream(path, format, settings))

    blocks = read_blocks(path, settings.encoding, cut_lines=cut_lines and format != "jsonl")
    head = take_head(blocks, 1 if format or cut_lines else _HEAD_LINES)
    format = format or ("columns" if columns else _guess(head[:_HEAD_LINES], path, of_characters))
    blocks = chain([head], blocks)
    if format in (*_OF_TAGGERS, "blanks"):  # Their examples take several lines.
        blocks = iter([list(chain.from_iterable(blocks))])
    if format not in (*_OF_TAGGERS, "jsonl"):
        blocks = map(put_together, blocks) if format == "chars" else blocks
        return Sentences(format, zip(blocks, repeat(None)))
    if columns is None and format == settings.remembered.get("format"):
        columns = settings.remembered["columns"]
    layout = {"format": format, "columns": columns}
    return Sentences(format, _joined_tokens(blocks, path, format, columns), layout)


def is_plain(path: str | Path) -> bool:
    """Whether its name is not that of a table, of JSON or of a tagger's file."""
    return suffix(path) not in _TELLING_SUFFIXES


def _of_files(
    files: list[Path], format: str | None, read: Callable[..., Sentences], has_layout: bool
) -> Iterator[Block]:
    """Plain names go by the largest one's content: a guess could go wrong on any small file."""
    plain, unnamed = list(filter(is_plain, files)), format
    if plain and not (format or has_layout):
        unnamed = read(max(plain, key=lambda x: x.stat().st_size), None).format
    for file in files:
        try:
            blocks = read(file, unnamed if is_plain(file) else format).blocks
            yield from ((lines, None) for lines, _ in blocks)
        except UserError as error:
            if format or is_plain(file) or not plain:
                raise
            raise UserError(f"{error} If that file is not data, move it away.") from error


def whole_files(
    path: str | Path, format: str | None, settings: documents.Settings
) -> Iterator[documents.Documents]:
    """Each file of a folder or an archive as one text."""
    for part in documents.stream(path, format, settings):
        for i, name in enumerate(() if format else part.places):
            if not is_plain(str(name)):
                raise UserError(
                    f"{part.where(i)} is not plain text. Give such files unpacked and in a folder "
                    "of their own or, to read it as it stands, set data.format=folders."
                )
        yield part


def _of_documents(parts: Iterator[documents.Documents]) -> Sentences:
    first = next(parts, documents.Documents([]))
    is_jsonl = first.format == "jsonl"
    blocks = ((x.texts, x.originals if is_jsonl else None) for x in chain([first], parts))
    layout = {key: place for key, place in first.layout.items() if place is not None}
    return Sentences("jsonl" if is_jsonl else "text", blocks, layout)


def _joined_tokens(
    blocks: Iterator[list[str]], path: str | Path, format: str, columns: Any
) -> Iterator[Block]:
    first = 1
    for lines in blocks:
        settings = readers.Settings(columns, False, lambda text: Example([text]), first)
        examples = readers.parse(lines, path, format, settings).examples
        fields = [dict(x.extra or {}) for x in examples] if format == "jsonl" else None
        yield [" ".join(x.tokens) for x in examples], fields
        first += len(lines)
