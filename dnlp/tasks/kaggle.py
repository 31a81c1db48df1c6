"""The submission files of CS287's tagging homeworks."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus
from dnlp.data.files import read_lines
from dnlp.data.readers.columns import split_rows
from dnlp.data.schemes import Spans
from dnlp.errors import UserError
from dnlp.tasks import spreadsheet


def read_tag_ids(path: Path, encoding: str = "utf-8") -> dict[str, int]:
    """Lines of a tag and its number, as in `tags.dict`."""
    ids = {}
    for number, row in split_rows(read_lines(path, encoding)).items():
        if len(row) != 2 or not row[1].isdecimal() or row[0] in ids:
            raise UserError(f"{path}:{number}: expected a new tag, and its number.")
        ids[row[0]] = int(row[1])
    if not ids:
        raise UserError(f"{path}: there are no tags in this file.")
    return ids


def token_rows(corpus: Corpus, tags: Column, tag_ids: Mapping[str, int] | None) -> Iterator[str]:
    """A row for each token: its `id` column or else its place in the file, and its tag's number."""
    if not tag_ids:
        raise UserError(
            "--format kaggle writes numbers for tags, and this model has none. "
            "Train it with task.tag_ids=FILE, as the hw2 experiments do."
        )
    has_ids = corpus.format == "columns" and all("id" in (x.extra or ()) for x in corpus.examples)
    ids = corpus.column("id").strings() if has_ids else range(1, len(tags.ids) + 1)
    yield "ID,Class"
    yield from map(spreadsheet.row, zip(ids, map(tag_ids.__getitem__, tags.strings()), strict=True))


def span_rows(corpus: Corpus, spans: Spans) -> Iterator[str]:
    """A row for each sentence, with each span's type and all its positions, as in `PER-4-5`."""
    found: list[list[str]] = [[] for _ in corpus.examples]
    owners = corpus.example_of(spans.first)
    first, last = (x - corpus.offsets[owners] + 1 for x in (spans.first, spans.last))
    for owner, label, start, end in zip(owners, spans.labels.strings(), first, last, strict=True):
        found[owner].append("-".join([label, *map(str, range(start, end + 1))]))
    yield "ID,Labels"
    yield from (spreadsheet.row([number, " ".join(row)]) for number, row in enumerate(found, 1))
