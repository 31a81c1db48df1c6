"""CSV and TSV: finding the separator, the header and the two columns."""

import contextlib
import logging
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from dnlp.data.documents.base import SETTING, Documents, Place, Settings
from dnlp.data.documents.cells import Row, split_rows
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError, suggest

log = logging.getLogger(__name__)

SEPARATORS = ",\t;|"
_HEADINGS = {"text", "sentence", "body", "review", "content", "message", "comment", "document"}
_HEAD_ROWS, _TITLE_ROWS, _CHARACTERS_AT_ONCE = 1000, 10, 2**19


def _folded(name: object) -> str:
    return " ".join(normalize(str(name)).lower().split())


def _filled(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def _head(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with contextlib.suppress(UserError):  # The separator may be wrong, or the lines cut short.
        rows.extend(
            islice((x for x in split_rows(lines, separator, "") if _filled(x[1])), _HEAD_ROWS)
        )
    return rows


def _named(cells: list[str], places: list[Place]) -> list[int]:
    """The columns that the first name to be found is the heading of."""
    for name in places:
        exact = [i for i, cell in enumerate(cells) if cell == name]
        near = [i for i, cell in enumerate(cells) if _folded(cell) == _folded(name)]
        if isinstance(name, str) and near:
            return exact or near
    return []


def _heading_row(rows: list[Row], settings: Settings) -> Row | None:
    """The row that names the columns. Any above it are titles, which have fewer cells."""
    roles = ("text", "label") if settings.labelled else ("text",)
    best, most, widest = None, 0, 0
    for row in rows[: _TITLE_ROWS if settings.header is not False else 0]:
        named = sum(bool(_named(row[1], settings.candidates(role))) for role in roles)
        filled = sum(bool(cell.strip()) for cell in row[1])
        if named > most and filled > widest:
            best, most = row, named
        widest = max(widest, filled)
    return best


def has_heading(lines: list[str], settings: Settings) -> bool:
    """Whether these lines start with a row of several cells, one of which names the text."""
    rows = (
        cells for x in SEPARATORS for _, cells in _head(lines[:1], x) if f"{x} " not in lines[0]
    )
    return any(len(cells) > 1 and _named(cells, settings.candidates("text")) for cells in rows)


def _separator(lines: list[str], usual: str, settings: Settings) -> str:
    if given := settings.separator:
        if len(given := {"tab": "\t", "\\t": "\t"}.get(given, given)) != 1 or given in '"\r\n':
            raise UserError(f"The separator must be one character, or tab; not {given!r}.")
        return given

    def fit(separator: str) -> tuple[bool, bool, float]:
        rows = _head(lines[:200], separator)
        heading = _heading_row(rows, settings)
        widths = [len(cells) for _, cells in rows] or [1]
        width = len(heading[1]) if heading else statistics.mode(widths)
        regular = widths.count(width) / len(widths)
        # Where one column is all there is, its text may hold any of the others.
        return bool(heading), width > 1 and (regular > 0.9 or bool(heading)), regular

    options = dict.fromkeys([usual, *SEPARATORS, settings.remembered.get("separator", usual)])
    fits = {separator: fit(separator) for separator in options}
    best = max(fits, key=fits.__getitem__)
    return best if any(fits[best][:2]) else usual


@dataclass(frozen=True)
class _Table:
    """What the first rows show."""

    rows: list[Row]
    source: str
    settings: Settings

    def column(self, role: str, heading: Row | None) -> int:
        number, cells = heading or self.rows[0]
        places, where = self.settings.candidates(role), f"{self.source}:{number}"
        mend = f"Give its name, or its index from 0, with {SETTING.format(role)}."
        is_given = getattr(self.settings, role) is not None
        if heading and (named := _named(cells, places)):
            if len(named) > 1:
                raise UserError(f"{where}: several columns are named '{cells[named[0]]}'. {mend}")
            return named[0]
        if isinstance(index := places[0], str):
            names = [cell.strip()[:30] for cell in cells if cell.strip()]
            raise UserError(
                f"{where}: there is no column '{index}' for the {role}. "
                f"{suggest(index, names)} {mend}"
            )
        if not is_given and len(cells) != self.settings.remembered["width"]:
            if len(cells) == 1 and role == "text":
                return 0
            raise UserError(f"{where}: the {role} is not in the same column as in training. {mend}")
        if not -len(cells) <= index < len(cells):
            raise UserError(
                f"{where}: there is no column {index} for the {role}; they count from 0 to "
                f"{len(cells) - 1}. {mend} Or is the separator wrong?"
            )
        return index % len(cells)

    def starts_with_header(self, text: int, label: int | None) -> bool:
        """For columns given by index."""
        if self.settings.header is not None:
            return self.settings.header
        (number, first), *others = self.rows
        is_usual = _folded(first[text]) in {
            *_HEADINGS,
            _folded(self.settings.remembered.get("text")),
        }
        if label is None:
            return is_usual and not first[text].isdigit()
        others = [(n, cells) for n, cells in others if len(cells) > max(text, label)]
        labels = {*self.settings.classes, *(cells[label].strip() for _, cells in others)}
        words = len(first[text].split())
        if first[label].strip() in labels or words > 3:
            return False
        usual_words = statistics.median([len(cells[text].split()) for _, cells in others] or [0])
        are_numbers = labels and all(x.lstrip("-").replace(".", "").isdigit() for x in labels)
        if is_usual or usual_words > 3 * words or (are_numbers and first[label][:1].isalpha()):
            return True
        raise UserError(
            f"{self.source}:{number}: this row may be a header, or the only text of the class "
            f"'{first[label]}'. Say true or false with {SETTING.format('header')}."
        )


def read(
    usual_separator: str, blocks: Iterator[list[str]], source: str, settings: Settings
) -> Iterator[Documents]:
    head = next(blocks, [])
    separator = _separator(head, usual_separator, settings)
    rows = split_rows(chain(head, chain.from_iterable(blocks)), separator, source)
    first_rows = list(islice(rows, _HEAD_ROWS))
    table = _Table([row for row in first_rows if _filled(row[1])], source, settings)
    if not table.rows:
        return
    heading = _heading_row(table.rows, settings)
    text = table.column("text", heading)
    label = table.column("label", heading) if settings.labelled else None
    if text == label:
        raise UserError(f"{source}: the text and the label are the same column.")
    if not heading and table.starts_with_header(text, label):
        heading = table.rows[0]
        log.info(f"{source}:{heading[0]}: read as a header, not as a text.")
    elif heading and heading != table.rows[0]:
        log.info(f"{source}:{heading[0]}: read as the header; the rows above it are left out.")

    start, names = heading or (0, [])
    width, needed = len(names or table.rows[0][1]), max(text, label or 0) + 1
    layout = {"separator": separator, "header": names, "width": width}
    for role, column in ("text", text), ("label", label):
        is_named = column is not None and names and _named(names, [names[column]]) == [column]
        layout[role] = names[column] if is_named and column is not None else column

    def documents(part: list[Row]) -> Documents:
        cells = [row for _, row in part]
        labels = None if label is None else [row[label] for row in cells]
        numbers = [number for number, _ in part]
        return Documents([row[text] for row in cells], labels, numbers, cells, layout=layout)

    part: list[Row] = []
    size = 0
    for row in chain(first_rows, rows):
        number, cells = row
        if number <= start or (width > 1 and not any(map(str.strip, cells))):
            continue
        if len(cells) != width:
            if len(cells) < needed or _filled(cells) > width:
                raise UserError(
                    f"{source}:{number}: found {len(cells)} cell(s) where the first row has "
                    f"{width}. Put quotes around a text that holds {separator!r} or a line break."
                )
            cells[:] = (cells + [""] * width)[:width]
        if heading and cells == names:  # As where files were joined.
            continue
        part.append(row)
        if (size := size + len(cells[text]) + 64 * width) > _CHARACTERS_AT_ONCE:
            yield documents(part)
            part, size = [], 0
    yield documents(part)
