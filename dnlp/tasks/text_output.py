"""The records of texts as lines of output."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from dnlp.data.documents import Documents
from dnlp.data.files import json_line
from dnlp.tasks import spreadsheet

Record = dict[str, Any]
SEPARATORS = {"csv": ",", "tsv": "\t"}


def usual_format(data: Documents) -> str:
    return {"jsonl": "jsonl", "folders": "tsv"}.get(data.format, "text")


def as_json_lines(data: Documents, records: Iterable[Record]) -> Iterator[str]:
    return map(_as_json, _fields(data), records)


def as_table(
    data: Documents, format: str | None, header: list[str], added: Iterable[Sequence[Any]]
) -> Iterator[str]:
    """The input with some more columns. With no format, a table keeps its own separator."""
    separator = SEPARATORS[format] if format else data.layout["separator"]
    names, rows = _columns(data)
    if names and data.is_first:
        yield spreadsheet.row([*names, *(_unused(name, names) for name in header)], separator)
    for cells, own in zip(rows, added, strict=True):
        yield spreadsheet.row([*cells, *own], separator)


def _columns(data: Documents) -> tuple[list[str], Sequence[Sequence[Any]]]:
    """The input as a table. Only one that had no header has no names."""
    if data.format in SEPARATORS:
        return data.layout["header"], data.originals or []
    if data.format == "folders":
        return ["file"], [[place] for place in data.places]
    if data.format == "jsonl" and data.originals:
        return ["line", "text"], list(zip(data.places, data.texts, strict=True))
    return ["text"], [[text] for text in data.texts]


def _fields(data: Documents) -> Sequence[Record]:
    """What is kept of each input: the user's own fields, such as an id."""
    if data.format == "jsonl" and data.originals:
        return data.originals
    names, rows = _columns(data)
    if not names or len(set(names)) < len(names):
        return [{"text": text, "cells": row} for text, row in zip(data.texts, rows, strict=True)]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _unused(name: str, taken: Any) -> str:
    return next(x for i in count(1) if (x := name if i == 1 else f"{name}_{i}") not in taken)


def _as_json(fields: Record, record: Record) -> str:
    if not record.keys().isdisjoint(fields):  # The user's fields give way, and are kept.
        moved = {x: _unused("gold" if x == "label" else f"input_{x}", fields) for x in record}
        fields = {moved.get(key, key): value for key, value in fields.items()}
    return json_line(fields | record)
