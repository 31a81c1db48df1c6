"""A classifier's records as lines of output."""

from collections.abc import Iterator, Sequence

from dnlp.data.documents import Documents
from dnlp.errors import UserError
from dnlp.tasks.text_output import SEPARATORS, Record, as_json_lines, as_table, usual_format


def render(
    data: Documents,
    records: list[Record],
    format: str | None,
    confidence: str,
    labels: Sequence[str],
) -> Iterator[str]:
    if format is None and data.format in SEPARATORS:
        return as_table(data, None, ["predicted"], ([x["label"]] for x in records))
    if (format := format or usual_format(data)) in SEPARATORS:
        cells = ([x["label"], x[confidence]] for x in records)
        return as_table(data, format, ["predicted", confidence], cells)
    if format == "text":
        return (record["label"].replace("\n", " ") for record in records)
    if format == "jsonl":
        return as_json_lines(data, records)
    if format == "kaggle":
        return _kaggle(records, labels)
    raise UserError(f"A classifier has no --format {format}. Use text, csv, tsv, jsonl or kaggle.")


def _kaggle(records: list[Record], labels: Sequence[str]) -> Iterator[str]:
    """Classes count from 1: a label that is a number plus 1, or else its place among the labels."""
    are_numbers = all(map(str.isdecimal, labels))
    numbers = {label: 1 + (int(label) if are_numbers else i) for i, label in enumerate(labels)}
    yield "ID,Category"
    yield from (f"{i},{numbers[record['label']]}" for i, record in enumerate(records, 1))
