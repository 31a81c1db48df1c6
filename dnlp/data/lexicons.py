"""Reading lists of names, and word clusters."""

import re
from collections.abc import Sequence
from pathlib import Path

from dnlp.data.files import read_lines
from dnlp.data.named import locate_all
from dnlp.data.readers.columns import split_rows, usual_width
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError

_ENCODING_KEY = "model.features.encoding="
_BITS = re.compile("[01]+").fullmatch


def read_gazetteers(
    references: Sequence[str | Path], encoding: str = "utf-8"
) -> dict[str, list[str]]:
    """The names in some files, or folders of files, under each file's name without its ending."""
    paths = list(dict.fromkeys(path for x in references for path in locate_all(x)))
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    lists: dict[str, list[str]] = {}
    for path, stem in zip(paths, stems, strict=True):
        title = stem if stems.count(stem) == 1 else f"{path.parent.name}/{path.name}"
        if title in lists:
            raise UserError(f"{path}: another gazetteer is also called {title}. Rename one.")
        names = [line.strip() for line in read_lines(path, encoding, _ENCODING_KEY)]
        for number, name in enumerate(names, 1):
            if "\t" in name:
                raise UserError(
                    f"{path}:{number}: this line has columns. "
                    "A gazetteer has one name a line, and a file for each kind of name."
                )
        lists[title] = list(filter(None, map(_unquoted, names)))
        if not lists[title]:
            raise UserError(f"{path}: there are no names in this gazetteer.")
    return lists


def _unquoted(name: str) -> str:
    """A spreadsheet quotes a name that has a comma, or every name."""
    return (
        name[1:-1].replace('""', '"').strip()
        if len(name) > 1 and name[0] == name[-1] == '"'
        else name
    )


def read_clusters(path: str | Path, encoding: str = "utf-8") -> dict[str, str]:
    """Each word's cluster, from lines of `word cluster`, or of Brown's `bits word [count]`."""
    rows = split_rows(read_lines(path, encoding, _ENCODING_KEY))
    if not rows:
        raise UserError(f"{path}: there are no clusters in this file.")
    width = usual_width(rows)[0]
    is_brown = width != 2 or sum(bool(_BITS(row[0])) for row in rows.values()) > len(rows) / 2
    clusters: dict[str, str] = {}
    for number, row in rows.items():
        if len(row) != width or width not in (2, 3) or (is_brown and not _BITS(row[0])):
            raise UserError(
                f"{path}:{number}: expected `word cluster` on every line, or else "
                "`bits word count` as Brown clusters have, with no header."
            )
        clusters.setdefault(normalize(row[is_brown]), row[not is_brown])
    return clusters
