"""Files and folders to texts with a label each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from dnlp.data import archives
from dnlp.data.documents import folders, lines, tables
from dnlp.data.documents.base import Documents, Place, Settings
from dnlp.data.documents.guess import guess_format
from dnlp.data.documents.lines import phrases_of
from dnlp.data.files import name_of, read_blocks, suffix, without_collecting
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError, suggest

__all__ = ["Documents", "Place", "Settings", "phrases_of", "read", "stream"]

_READERS: dict[str, Any] = {
    "csv": partial(tables.read, ","),
    "tsv": partial(tables.read, "\t"),
    **{x: getattr(lines, x) for x in ("jsonl", "fasttext", "label_first", "trec", "trees", "text")},
}
_OF_FOLDERS = ("folders", "files")


def stream(path: str | Path, format: str | None, settings: Settings) -> Iterator[Documents]:
    """The texts, a few thousand at a time."""
    source, formats = name_of(path), [*_READERS, *_OF_FOLDERS]
    if format not in (None, *formats):
        raise UserError(f"Unknown format '{format}'. {suggest(str(format), formats)}")
    if suffix(path) in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f"{source}: this is a workbook. Save its sheet as CSV.")
    is_folder = Path(path).is_dir() or archives.is_archive(path)
    if format and is_folder != (format in _OF_FOLDERS):
        wanted = "a file" if is_folder else "a folder or an archive"
        raise UserError(f"{source}: the format {format} needs {wanted}.")
    if is_folder:
        parts = folders.read(Path(path), format, settings)
    else:
        blocks = read_blocks(path, settings.encoding)
        head = next(blocks, [])
        format = format or guess_format(head, source, settings)
        parts = _READERS[format](chain([head], blocks), source, settings)
    for i, part in enumerate(parts):
        part.source, part.format, part.is_first = source, format or part.format, i == 0
        part.labels = part.labels if settings.labelled else None
        yield part


@without_collecting()
def read(path: str | Path, format: str | None, settings: Settings) -> Documents:
    """All the texts. Of what came with them, only trees are kept."""
    texts: list[str] = []
    labels: list[str] = []
    places: list[int | str] = []
    trees: list[Any] = []
    spellings: dict[str, str] = {}  # Each label is held once.
    last = Documents([], source=name_of(path))
    for last in stream(path, format, settings):
        texts += last.texts
        places += last.places
        trees += last.originals or () if last.format == "trees" else ()
        spellings |= {x: normalize(x.strip()) for x in set(last.labels or ()) - spellings.keys()}
        labels += map(spellings.__getitem__, last.labels or ())
    whole = replace(last, texts=texts, places=places, originals=trees or None, is_first=True)
    if settings.labelled:
        whole.labels = labels
        if not texts:
            raise UserError(f"{whole.source}: there are no texts in it.")
        if "" in spellings.values():
            raise UserError(f"{whole.where(labels.index(''))}: this text has no label.")
        words = [x for x in spellings.values() if not x.lstrip("+-").isdecimal()]
        if (format, whole.format) == (None, "label_first") and 0 < len(words) < len(spellings):
            where = whole.where(min(map(labels.index, words)))
            raise UserError(f"{where}: this line does not start with a number, as others do.")
    return whole
