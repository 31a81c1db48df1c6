"""Questions for word vectors: analogies, and pairs of words that people have rated."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from dnlp.data.files import STDIN, name_of, read_blocks, read_lines
from dnlp.data.named import locate_all
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError

_IS_RATING = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?").fullmatch
_NAMES_A_WORD = re.compile(r"(?i)(w|word|term)[ _]?[12ab]").fullmatch
_NAMES_A_RATING = re.compile(r"(?i)mean|average|avg|gold|sim|(score|rating)$").search
_IS_BAD_RATING = re.compile(r"(?i)(.* )?\d.*|#.*|n/?a|nan|null|none|-?inf(inity)?|\W+").fullmatch
_HEAD_LINES = 20  # All that a guess looks at.

Rows = dict[int, list[str]]  # The cells of each line, by its number.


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
    """Whether most of the first lines of a file, or of a folder's first, are questions."""
    path = locate_all(reference)[0]
    try:
        head = next(read_blocks(path, encoding, cut_lines=True), [])[:_HEAD_LINES]
        rows, sections = _split(head, str(path))
    except UserError:
        return False
    filled = list(map(_filled, rows.values()))
    if sections[0]:
        return _mostly([len(row) == 4 for row in filled])
    # Wider columns of tagged words have blank lines or `_`, and tables of texts have sentences.
    is_tagged = re.search(r"\n\s*\n|\t_\t", "\n".join(head).strip())
    return _mostly([_is_rated(x) and _are_terms(x) and not (is_tagged and x[3:]) for x in filled])


def _mostly(truths: list[bool]) -> bool:
    return sum(truths) >= len(truths) / 2


def _filled(row: list[str]) -> list[str]:
    return list(filter(None, row))


def _is_rated(row: list[str]) -> bool:
    return any(map(_IS_RATING, row[2:]))


def _are_terms(row: list[str]) -> bool:
    return sum(cell.count(" ") for cell in row[:3]) < 3


def _cells(line: str) -> list[str]:
    separator = next((x for x in "\t;," if x in line), " ")
    is_spaced = separator == " " or (separator == "," and line.count(",") == 1)  # As in `7,5`.
    cells = next(csv.reader([line], delimiter=" " if is_spaced else separator))
    return [normalize(cell.strip()) for cell in (_filled(cells) if is_spaced else cells)]


def _split(lines: list[str], source: str) -> tuple[Rows, list[str]]:
    """The rows, and the heading that each is under."""
    rows, sections, section = {}, [], ""
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.lstrip('"').startswith(":"):
            section = line.strip('":\t;, ')
        elif line.strip('"\t;, ') and not line.lstrip('"').startswith("#"):
            try:
                rows[number] = _cells(line)
            except csv.Error as error:
                raise UserError(f"{source}:{number}: this is no question ({error}).") from error
            sections.append(section)
    if not rows:
        raise UserError(f"{source}: there are no questions in this file.")
    return _in_usual_order(rows), sections


def _parse(lines: list[str], source: str, name: str) -> QuestionSet:
    rows, sections = _split(lines, source)
    if not sections[-1] and _mostly(list(map(_is_rated, rows.values()))):
        return _pairs(rows, source, name)
    for number, row in rows.items():
        if len(_filled(row)) != 4:
            raise UserError(
                f"{source}:{number}: expected an analogy's four words. A file of pairs has two "
                "words and a rating on each line instead."
            )
    return QuestionSet(name, list(map(_filled, rows.values())), sections=sections)


def _named(header: list[str], is_name: Callable[[str], object]) -> list[int]:
    return [i for i, cell in enumerate(header) if is_name(cell)]


def _in_usual_order(rows: Rows) -> Rows:
    """If a header puts the rating before a word, only those three columns, with the rating last."""
    header = next(iter(rows.values()))
    words, rating = _named(header, _NAMES_A_WORD), _named(header, _NAMES_A_RATING)[:1]
    if len(words) != 2 or not rating or rating[0] > words[1]:
        return rows
    return {n: [row[i] for i in words + rating if i < len(row)] for n, row in rows.items()}


def _is_heading(row: list[str]) -> bool:
    """A title or a header, and not a pair whose rating is missing or mistyped."""
    cells = _filled(row)
    if _is_rated(cells):  # Raters' columns may be headed by their numbers.
        return len(_named(cells, _NAMES_A_WORD)) == 2 and not _IS_RATING(cells[2])
    return len(cells) != 2 and not (len(cells) == 3 and _IS_BAD_RATING(cells[2]))


def _columns(header: list[str], rows: list[list[str]], source: str) -> list[int]:
    """Of the two words and the rating. With no header, the first such after any row numbers."""
    usual = next(filter(_is_rated, rows), [])
    first = int(all(len(row) > 3 and row[0].isdecimal() for row in rows))
    numbers = [i for i in _named(usual, _IS_RATING) if i >= first + 2] or [first + 2]
    if not len(header) >= len(usual) > first + 3:
        return [first, first + 1, numbers[0]]
    others = [i for i in range(first, len(usual)) if usual[i] and i not in numbers]
    words = _named(header, _NAMES_A_WORD) or others
    ratings = numbers if len(numbers) == 1 else _named(header, _NAMES_A_RATING)[:1]
    if len(words) != 2 or not ratings:
        raise UserError(f"{source}: which columns count? Name them word1, word2 and score.")
    return words + ratings


def _pairs(rows: Rows, source: str, name: str) -> QuestionSet:
    headings = list(takewhile(_is_heading, rows.values()))
    rows = dict(list(rows.items())[len(headings) :])
    if not rows:
        raise UserError(f"{source}: there are no questions in this file.")
    if all(len(_filled(row)) <= 3 for row in rows.values()):  # Tabs may come in runs.
        rows, headings = {number: _filled(row) for number, row in rows.items()}, []
    columns = _columns(headings[-1] if headings else [], list(rows.values()), source)
    is_narrow = not headings and _mostly([len(_filled(row)) == 3 for row in rows.values()])
    words, ratings = [], []
    for number, row in rows.items():
        one, other, rating = (row[i] if i < len(row) else "" for i in columns)
        if not (one and other and _IS_RATING(rating)) or (is_narrow and any(row[3:])):
            raise UserError(f"{source}:{number}: expected two words and a rating, as elsewhere.")
        words.append([one, other])
        ratings.append(float(rating.replace(",", ".")))
    return QuestionSet(name, words, ratings=ratings)
