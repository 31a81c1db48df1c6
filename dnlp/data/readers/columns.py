"""Column files as in CoNLL-2000 and 2003: a token a line, a blank line between sentences."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter

import numpy as np

from dnlp.data.corpus import Example
from dnlp.data.readers.settings import Settings
from dnlp.errors import UserError

log = logging.getLogger(__name__)

DOCUMENT = "-DOCSTART-"
_WORD_HEADINGS = {"word", "words", "token", "tokens", "form", "text"}
_TAG_HEADINGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "pos", "upos"}
# Not str.split(), which would cut a token at a no-break space.
_fields = re.compile(r"[^ \t]+").findall
_QUOTED = re.compile(r'"([^"]|"")+"').fullmatch

Row = tuple[str, ...]
Rows = dict[int, Row]  # Fields, by line number.


def split_rows(lines: Sequence[str]) -> Rows:
    """Split token lines at spaces and tabs, or at tabs alone if only that lines the columns up."""
    # Most lines of a corpus repeat. Each is split once, and its copies share the strings.
    distinct = [x for x in set(lines) if x.strip() and not x.lstrip(' \t"').startswith(DOCUMENT)]

    def numbered(split: Callable[[str], Iterable[str]]) -> Rows:
        rows = {line: tuple(split(line)) for line in distinct}
        rows |= {line: _unquoted(rows[line]) for line in rows if '"' in line and "\t" in line}
        return {n: row for n, row in enumerate(map(rows.get, lines), 1) if row is not None}

    rows = numbered(_fields)
    if len(set(map(len, rows.values()))) > 1 and any("\t" in line for line in distinct):
        cells = numbered(lambda line: (x.strip(" ") for x in line.rstrip(" \t").split("\t")))
        if usual_width(cells)[1] >= usual_width(rows)[1] and usual_width(cells)[0] > 1:
            rows = cells
    return rows


def _unquoted(row: Row) -> Row:
    """Undo a spreadsheet's quoting: of every cell, or of those that hold a quote or a comma."""
    every = all(map(_QUOTED, row))
    return tuple(
        cell[1:-1].replace('""', '"')
        if _QUOTED(cell) and (every or '"' in cell[1:-1] or "," in cell)
        else cell
        for cell in row
    )


def usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    return max(Counter(map(len, rows.values())).items(), key=lambda pair: pair[::-1])


def parse(lines: list[str], source: str, settings: Settings) -> list[Example]:
    rows = split_rows(lines)
    if not rows:
        return []
    width, _ = usual_width(rows)
    for number, row in rows.items():
        if len(row) != width or "" in row:
            raise UserError(
                f"{source}:{number}: found {len(row) - row.count('')} column(s) where most lines "
                f"have {width}. Give every token all its columns; this format has no comments."
            )
    first = next(iter(rows))
    header = _header(rows[first])
    places = _positions(settings, header or (0, -1), width, f"{source}:{first}")
    if header:
        log.info("%s:%d: read as a header, not as a token.", source, first)
        del rows[first]
    numbered = width > 1 and all(row[places["word"]].isdigit() for row in rows.values())
    if numbered and len(rows) > 1 and settings.columns is None:
        raise UserError(
            f"{source}:{first}: the first column holds only numbers. Say where the words are, as "
            "in data.columns=[id,word,tag] when training, or else --columns id,word,tag."
        )

    numbers = np.fromiter(rows, np.int64, len(rows))
    starts = np.flatnonzero(np.diff(numbers, prepend=-1) > 1)  # Consecutive lines make a sentence.
    columns = {name: list(map(itemgetter(place), rows.values())) for name, place in places.items()}
    examples: list[Example] = []
    document = previous = 0
    bounds = pairwise([*starts.tolist(), len(rows)])
    for (start, stop), line in zip(bounds, numbers[starts].tolist(), strict=True):
        document += bool(examples) and DOCUMENT in "".join(lines[previous : line - 1])
        previous = line + stop - start - 1
        cells = {name: column[start:stop] for name, column in columns.items()}
        words, tags = cells.pop("word"), cells.pop("tag", None)
        examples.append(Example(words, tags, range(line, previous + 1), document, extra=cells))
    if len(rows) > 200 and len(examples) in (1, len(rows)):
        shape = "one sentence" if len(examples) == 1 else "a sentence each"
        log.warning(f"{source}: its {len(rows):,} tokens are {shape}. Blank lines part sentences.")
    return examples


def _header(row: Row) -> tuple[int, int] | None:
    """The columns of the word and the tag, if this row is a heading for each."""
    words = [i for i, cell in enumerate(row) if cell.lower() in _WORD_HEADINGS]
    tags = [i for i, cell in enumerate(row) if cell.lower() in _TAG_HEADINGS]
    return (words[0], tags[-1]) if words and tags else None


def _positions(
    settings: Settings, usual: tuple[int, int], width: int, where: str
) -> dict[str, int]:
    if settings.labelled and width == 1:
        raise UserError(
            f"{where}: found one column. Part words and tags by a tab or space, not , or ;"
        )
    mend = "Mend data.columns when training, or else --columns."
    named = settings.names()
    if settings.labelled and named and len(named) != width:
        raise UserError(f"{where}: found {width} columns, but {len(named)} are named. {mend}")
    positions = {}
    for name, place in settings.places(*usual).items():
        if named and len(named) != width and name != "word":
            # Input to be tagged may stop before the tags. Otherwise only its words are known.
            before_tag = named[: named.index("tag")] if "tag" in named else named
            if width != len(before_tag) or name not in before_tag:
                continue
        if not isinstance(place, int) or not -width <= place < width:
            raise UserError(
                f"{where}: there is no column {place!r} for the {name}; "
                f"they count from 0 to {width - 1}. {mend}"
            )
        positions[name] = place % width
    if positions["word"] == positions.get("tag"):
        raise UserError(f"{where}: the word and the tag are the same column. {mend}")
    return positions


def with_tags(lines: Sequence[str], tags: Mapping[int, str]) -> Iterator[str]:
    """The file again with one more column. `tags` goes by line number."""
    needs_tabs = any(" " in tag for tag in set(tags.values()))
    for number, line in enumerate(lines, 1):
        line = line.rstrip(" \t")
        if needs_tabs and "\t" not in line:
            line = "\t".join(_fields(line))
        other = "O" if DOCUMENT in line else "predicted"  # What is neither is the header.
        separator = "\t" if "\t" in line or " " not in line else " "
        yield f"{line}{separator}{tags.get(number, other)}" if line.strip() else ""
