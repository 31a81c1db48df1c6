"""Lines of CSV or TSV to rows of cells."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

from dnlp.errors import UserError

Row = tuple[int, list[str]]  # Its first line, and its cells.

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # A cell may hold a whole book.


def split_rows(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    """Quotes are as spreadsheets write them. A TSV may also have none, and use `"` as text."""
    numbered = enumerate(lines, 1)
    returned: list[tuple[int, str]] = []  # Lines that a stray quote had taken, last first.
    taken: list[tuple[int, str]] = []

    def continuation() -> Iterator[str]:
        while entry := returned.pop() if returned else next(numbered, None):
            taken.append(entry)
            yield entry[1] + "\n"

    while entry := returned.pop() if returned else next(numbered, None):
        number, line = entry
        if '"' not in line:
            yield number, line.split(separator)
            continue
        taken.clear()
        rest = chain([line + "\n"], continuation())
        try:
            cells = next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            if separator != "\t":
                raise UserError(
                    f"{source}:{number}: a quote in this row is not closed at the end of its "
                    'cell. Within a quoted cell, write "" for ".'
                ) from error
            cells = []
        if separator == "\t" and (not cells or _are_rows(line, taken, len(cells) - 1)):
            cells = line.split(separator)
            returned += reversed(taken)
        yield number, cells


def _are_rows(first: str, others: list[tuple[int, str]], tabs: int) -> bool:
    """Whether a quoted cell starts and ends on lines that each have the tabs of a whole row."""
    return bool(others) and 0 < tabs <= min(first.count("\t"), others[-1][1].count("\t"))
