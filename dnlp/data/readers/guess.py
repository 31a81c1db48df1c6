"""Choosing a format when the user names none. What is in doubt is asked, never assumed."""

import logging
from collections.abc import Callable
from pathlib import Path

from dnlp.data.files import suffix
from dnlp.data.readers import columns
from dnlp.errors import UserError

log = logging.getLogger(__name__)

HEAD_LINES = 1000  # All that a guess looks at.
_BY_SUFFIX = {".conllu": "conllu", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_BY_SUFFIX |= {".mrg": "trees", ".trees": "trees"}
_COLUMN_SUFFIXES = (".conll", ".iob", ".iob2", ".bio", ".bioes", ".tsv")


def guess_for_spacing(lines: list[str], path: str | Path) -> str:
    """The format of text whose spaces are its labels. Unspaced lines look like lone words."""
    rows = columns.split_rows(lines[:HEAD_LINES])
    is_named = suffix(path) in (*_BY_SUFFIX, *_COLUMN_SUFFIXES)
    if (
        not is_named
        and rows
        and columns.usual_width(rows)[0] == 1
        and '{"' not in "".join(lines[:9])
    ):
        return "text"
    return guess_format(lines, path, False, lambda _: False)


def guess_format(
    lines: list[str], path: str | Path, labelled: bool, is_tag: Callable[[str], bool]
) -> str:
    if suffix(path) in _BY_SUFFIX:
        return _BY_SUFFIX[suffix(path)]
    head = lines[:HEAD_LINES]
    first = next((line.strip() for line in head if line.strip()), "")
    if first.startswith('{"') and first.endswith("}"):
        format = "jsonl"
    elif any(line.startswith("1\t") and line.rstrip().count("\t") == 9 for line in head):
        format = "conllu"
    elif labelled or suffix(path) in _COLUMN_SUFFIXES:
        return "columns"
    elif not (rows := columns.split_rows(head)):
        return "text"
    elif _has_tag_column(rows, is_tag) or _is_numbered(rows):
        format = "columns"
    elif _may_be_columns(rows, is_tag):
        raise UserError(
            f"{path}: this may hold a token a line, or be raw text. "
            "Say which with --input-format columns or text (when training, data.format=)."
        )
    else:
        return "text"
    log.info(f"Reading {path} as {format}, going by its content.")
    return format


def _has_tag_column(rows: columns.Rows, is_tag: Callable[[str], bool]) -> bool:
    """Several lines of one width, with one column that is nearly all tags."""
    if len(rows) < 3 or len(set(map(len, rows.values()))) > 1:
        return False
    # Punctuation is a tag in some tag sets, but also ends the lines of tokenised text.
    return any(
        sum(map(is_tag, cells)) > 0.8 * len(rows) and any(map(str.isalpha, "".join(cells)))
        for cells in list(zip(*rows.values(), strict=True))[1:]
    )


def _is_numbered(rows: columns.Rows) -> bool:
    """As in CS287's files: a running number, a position and a word, and perhaps a tag."""
    widths = set(map(len, rows.values()))
    numbers = all(row[0].isdigit() and row[1].isdigit() for row in rows.values() if len(row) > 1)
    return len(rows) >= 3 and widths in ({3}, {4}) and numbers


def _may_be_columns(rows: columns.Rows, is_tag: Callable[[str], bool]) -> bool:
    """Lines that mostly end in a tag; or of one width, as lone words, with labels or in blocks."""
    width, regular = columns.usual_width(rows)
    ends = [row[-1] for row in rows.values()]
    tagged = sum(is_tag(end) and end.lower() != end.upper() for end in ends)
    if width > 1 and tagged > len(rows) / 2 and (len(rows) > 1 or width <= 3):
        return True
    like_sentences = sum(len(end) > 1 and end[-1] in ".!?。" for end in ends) >= len(rows) / 2
    if regular < max(2, 0.8 * len(rows)) or like_sentences:
        return False
    labelled = all(end == end.upper() for end in ends) and any(end.isupper() for end in ends)
    lone_words = width == 1 and all(end.isascii() for end in ends)
    in_blocks = len(rows) < max(rows) - min(rows) + 1 < 2 * len(rows) - 1
    return labelled or lone_words or in_blocks
