"""Telling a tagger's input formats apart, and writing its output."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from dnlp.data.corpus import Corpus, Example
from dnlp.data.files import STDIN, suffix
from dnlp.data.readers import FORMATS, columns, conllu
from dnlp.errors import UserError, suggest

log = logging.getLogger(__name__)

Record = dict[str, Any]


def guess(lines: list[str], path: str | Path, is_tag: Callable[[str], bool]) -> str:
    """The format of input whose name does not settle it. When in doubt, ask."""
    head = lines[:1000]
    if not (rows := columns.split_rows(head)):
        return "text"
    first = head[min(rows) - 1].strip()
    width, regular = columns.usual_width(rows)
    tabular = regular >= 0.8 * len(rows)
    tagged = sum(any(map(is_tag, row[1:])) for row in rows.values())
    if first.startswith('{"') and first.endswith("}"):
        format = "jsonl"
    elif any(line.startswith("1\t") and line.count("\t") == 9 for line in head):
        format = "conllu"
    elif tabular and tagged > 0.8 * len(rows) and (len(rows) > 1 or width == 2):
        format = "columns"
    elif tabular and len(rows) > 2 and _has_column_habits(rows, width):
        raise UserError(
            f"{path}: this may hold a token a line, or be raw text. "
            "Say which with --input-format columns or --input-format text."
        )
    else:
        return "text"
    if path == STDIN or suffix(path) == ".txt":
        log.info(f"Reading {path} as {format}. If it is raw text, add --input-format text.")
    return format


def _has_column_habits(rows: columns.Rows, width: int) -> bool:
    """Lone words, blocks of lines, or a last field that looks like a label."""
    in_blocks = len(rows) < max(rows) - min(rows) + 1 < 2 * len(rows) - 1
    capitals = sum(row[-1] == row[-1].upper() for row in rows.values())
    labelled = capitals > 0.8 * len(rows) and any(row[-1].isupper() for row in rows.values())
    lone_words = width == 1 and all(len(row[0]) < 30 and row[0].isascii() for row in rows.values())
    return labelled or lone_words or in_blocks


def render(
    corpus: Corpus, records: Iterable[Record], format: str | None, conllu_column: int | None
) -> Iterator[str]:
    format = format or corpus.format
    if format not in FORMATS:
        raise UserError(f"Unknown format '{format}'. {suggest(format, FORMATS)}")
    pairs = zip(corpus.examples, records, strict=True)
    if format == "jsonl":
        keep = corpus.format == "jsonl"  # The user's own fields, such as an id.
        return (_as_json(example.extra if keep else {}, record) for example, record in pairs)
    if format == "text":
        return (_inline(example, record) for example, record in pairs)
    if format == corpus.format:
        tags = {
            n: tag for x, record in pairs for n, tag in zip(x.lines, record["tags"], strict=True)
        }
        if format == "conllu":
            return conllu.with_tags(corpus.lines, tags, conllu_column)
        return columns.with_tags(corpus.lines, tags)
    if format == "conllu":
        raise UserError("--format conllu needs CoNLL-U input. Use columns, jsonl or text.")
    return (
        "".join(f"{token}\t{tag}\n" for token, tag in zip(x.tokens, record["tags"], strict=True))
        for x, record in pairs
    )


def _as_json(fields: Record, record: Record) -> str:
    # Labels that came with the input are kept beside the predicted ones.
    moved = {"tags": "gold", "spans": "gold_spans"}
    fields = {moved.get(key, key): value for key, value in fields.items()}
    return json.dumps(fields | record, ensure_ascii=False)


def _inline(example: Example, record: Record) -> str:
    """`[PER Ada Lovelace] wrote` for spans, and `Ada/PROPN wrote/VERB` for tokens."""
    if "spans" not in record:
        return " ".join(map("{}/{}".format, record["tokens"], record["tags"]))
    text, position = example.located()[0], 0
    pieces: list[str] = []
    for span in record["spans"]:
        pieces += text[position : span["start"]], f"[{span['label']} {span['text']}]"
        position = span["end"]
    return ("".join(pieces) + text[position:]).replace("\n", " ")
