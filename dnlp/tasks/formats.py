"""Telling a tagger's input formats apart, and writing its output."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from dnlp.data.corpus import Corpus, Example
from dnlp.data.files import STDIN, json_line, suffix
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
    # Punctuation is a tag in some tag sets, but also a token of any text.
    tagged = [[x for x in row[1:] if is_tag(x) and x.lower() != x.upper()] for row in rows.values()]
    if first.startswith('{"') and first.endswith("}"):
        format = "jsonl"
    elif any(line.startswith("1\t") and line.count("\t") == 9 for line in head):
        format = "conllu"
    elif sum(map(bool, tagged)) > len(rows) / 2 and (
        rows[min(rows)][-1] in tagged[0] or tagged[1:]
    ):
        format = "columns"
    elif _has_column_habits(rows):
        raise UserError(
            f"{path}: this may hold a token a line, or be raw text. "
            "Say which with --input-format columns or --input-format text."
        )
    else:
        return "text"
    if path == STDIN or suffix(path) == ".txt":
        log.info(f"Reading {path} as {format}. If it is raw text, add --input-format text.")
    return format


def _has_column_habits(rows: columns.Rows) -> bool:
    """Lines of one width that are lone words, end in a label or come in blocks."""
    width, regular = columns.usual_width(rows)
    ends = [row[-1] for row in rows.values()]
    like_sentences = sum(len(end) > 1 and end[-1] in ".!?。" for end in ends) >= len(rows) / 2
    if regular < max(2, 0.8 * len(rows)) or like_sentences:
        return False
    labelled = all(end == end.upper() for end in ends) and any(end.isupper() for end in ends)
    lone_words = width == 1 and all(end.isascii() for end in ends)
    in_blocks = len(rows) < max(rows) - min(rows) + 1 < 2 * len(rows) - 1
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
    return json_line(fields | record)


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
