"""Questions for word vectors: analogies, and pairs of words that people have rated."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from dnlp.data.files import STDIN, name_of, read_blocks, read_lines
from dnlp.data.named import locate_all
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError

_IS_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?").fullmatch
_HEAD_LINES = 20  # All that a guess looks at.


@dataclass(frozen=True)
class QuestionSet:
    name: str
    words: list[list[str]]  # Four for an analogy, the last being its answer; or two.
    sections: list[str] | None = None  # Of analogies.
    ratings: list[float] | None = None  # Of pairs.


def read(references: list[str | Path], encoding: str = "utf-8") -> list[QuestionSet]:
    """A set from each file, or from each file of a folder."""
    paths = [path for x in references for path in ([Path(x)] if x == STDIN else locate_all(x))]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in dict.fromkeys(paths)]
    sets = []
    for path, stem in zip(dict.fromkeys(paths), stems, strict=True):
        file = STDIN if str(path) == STDIN else path
        name = stem if stems.count(stem) == 1 else str(path)
        sets.append(_parse(read_lines(file, encoding), name_of(file), name))
    return sets


def are_questions(reference: str | Path, encoding: str = "utf-8") -> bool:
    """Whether a file, or a folder's first, starts as a set of questions does and not as text."""
    path = locate_all(reference)[0]
    try:
        head = next(read_blocks(path, encoding, cut_lines=True), [])[:_HEAD_LINES]
        found = _parse(head, str(path), "")
    except UserError:
        return False
    if found.sections:
        return bool(found.sections[0])
    # Columns of tagged words have blank lines or `_`, and tables of texts have spaces.
    is_plain = not re.search(r"\n\s*\n|\t_\t", "\n".join(head).strip())
    return is_plain and not any(" " in word for pair in found.words for word in pair)


def _cells(line: str) -> list[str]:
    separator = next((x for x in "\t;," if x in line), " ")
    is_spaced = separator == "," and line.count(",") == 1  # The comma is in a rating.
    cells = next(csv.reader([line], delimiter=" " if is_spaced else separator))
    return [normalize(cell.strip()) for cell in cells if cell.strip()]


def _parse(lines: list[str], source: str, name: str) -> QuestionSet:
    rows, sections, section = {}, [], ""
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.lstrip('"').startswith(":"):
            section = line.strip('":\t;, ')
        elif line and not line.lstrip('"').startswith("#"):
            try:
                rows[number] = _cells(line)
            except csv.Error as error:
                raise UserError(f"{source}:{number}: this is no question ({error}).") from error
            sections.append(section)
    if not rows:
        raise UserError(f"{source}: there are no questions in this file.")
    if not section and sum(any(map(_IS_RATING, x[2:])) for x in rows.values()) >= len(rows) / 2:
        return _pairs(rows, source, name)
    for number, row in rows.items():
        if len(row) != 4:
            raise UserError(
                f"{source}:{number}: expected an analogy's four words. A file of pairs has two "
                "words and a rating on each line instead."
            )
    return QuestionSet(name, list(rows.values()), sections=sections)


def _pairs(rows: dict[int, list[str]], source: str, name: str) -> QuestionSet:
    """The rating is the first number after the words. A header and row numbers are left out."""
    if not any(map(_IS_RATING, rows[min(rows)][2:])):
        del rows[min(rows)]
    first = all(len(row) > 3 and row[0].isdecimal() for row in rows.values())
    usual = next(iter(rows.values()))
    column = next((i for i in range(first + 2, len(usual)) if _IS_RATING(usual[i])), first + 2)
    for number, row in rows.items():
        if len(row) != len(usual) or len(row) <= column or not _IS_RATING(row[column]):
            raise UserError(f"{source}:{number}: expected two words and a rating, as elsewhere.")
    ratings = [float(row[column].replace(",", ".")) for row in rows.values()]
    return QuestionSet(name, [row[first : first + 2] for row in rows.values()], ratings=ratings)
