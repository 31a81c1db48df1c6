"""Rows of CSV that are safe to open."""

import re
from collections.abc import Iterable

_IS_FORMULA = re.compile(r"(?![-+]?\d*[.,]?\d+([eE][-+]?\d+)?\Z)(\s*[-=+@]|[\t\r])").match
# Quoting every separator keeps a cell whole in a spreadsheet that expects another one.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]').search


def inert(cell: object) -> str:
    """A spreadsheet would run a cell that starts like a formula, so `'` goes before it."""
    return f"'{cell}" if _IS_FORMULA(str(cell)) else str(cell)


def row(cells: Iterable[object], separator: str = ",") -> str:
    written = []
    for cell in map(inert, cells):
        is_plain = separator not in cell and not _NEEDS_QUOTES(cell)
        written.append(cell if is_plain else '"' + cell.replace('"', '""') + '"')
    return separator.join(written)
