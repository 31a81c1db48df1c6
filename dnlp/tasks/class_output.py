"""A classifier's records as lines of output."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from dnlp.data.documents import Documents
from dnlp.data.files import json_line
from dnlp.errors import UserError
from dnlp.tasks import spreadsheet

Record = dict[str, Any]
_SEPARATORS = {"csv": ",", "tsv": "\t"}


def render(
    data: Documents,
    records: list[Record],
    format: str | None,
    confidence: str,
    labels: Sequence[str],
) -> Iterator[str]:
    if format is None and data.format in _SEPARATORS:
        return _table(data, records, data.layout["separator"], [])
    format = format or {"jsonl": "jsonl", "folders": "tsv"}.get(data.format, "text")
    if format in _SEPARATORS:
        return _table(data, records, _SEPARATORS[format], [confidence])
    if format == "text":
        return (record["label"].replace("\n", " ") for record in records)
    if format == "jsonl":
        return map(_as_json, _fields(data), records)
    if format == "kaggle":
        return _kaggle(records, labels)
    raise UserError(f"A classifier has no --format {format}. Use text, csv, tsv, jsonl or kaggle.")


def _columns(data: Documents) -> tuple[list[str], Sequence[Sequence[Any]]]:
    """The input as a table. Only one that had no header has no names."""
    if data.format in _SEPARATORS:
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


def _table(
    data: Documents, records: list[Record], separator: str, more: list[str]
) -> Iterator[str]:
    names, rows = _columns(data)
    if names and data.is_first:
        added = [_unused(name, names) for name in ("predicted", *more)]
        yield spreadsheet.row([*names, *added], separator)
    for cells, record in zip(rows, records, strict=True):
        yield spreadsheet.row([*cells, record["label"], *map(record.get, more)], separator)


def _kaggle(records: list[Record], labels: Sequence[str]) -> Iterator[str]:
    """Classes count from 1: a label that is a number plus 1, or else its place among the labels."""
    are_numbers = all(map(str.isdecimal, labels))
    numbers = {label: 1 + (int(label) if are_numbers else i) for i, label in enumerate(labels)}
    yield "ID,Category"
    yield from (f"{i},{numbers[record['label']]}" for i, record in enumerate(records, 1))
