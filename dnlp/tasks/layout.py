"""Noticing that a column file is not laid out as the training file was."""

from collections.abc import Callable, Mapping, Sequence

from dnlp.data.corpus import Corpus
from dnlp.data.readers.columns import split_rows
from dnlp.errors import UserError

_MEND = "Name this file's columns, as in --columns word,tag."


def check_words_are_not_tags(
    corpus: Corpus, known: Mapping[str, int], is_tag: Callable[[str], bool]
) -> None:
    counts = corpus.words.counts()
    tags = sum(n for word, n in counts.items() if word not in known and is_tag(word))
    if tags > 0.8 * len(corpus.words.ids):
        raise UserError(f"{corpus.where(0)}: the column taken for the words holds tags. {_MEND}")


def check_no_column_fits_better(corpus: Corpus, known: Mapping[str, int]) -> None:
    def familiarity(cells: Sequence[str]) -> float:
        words = {cell for cell in cells if any(map(str.isalpha, cell))}
        return sum(word in known for word in words) / max(len(words), 8)  # A few prove nothing.

    columns = zip(*split_rows(corpus.lines[:1000]).values(), strict=False)
    if familiarity(corpus.words.types[:300]) < 0.2 and any(familiarity(x) > 0.5 for x in columns):
        raise UserError(
            f"{corpus.where(0)}: the words seem to be in another column than in training. {_MEND}"
        )


def drop_misplaced_tags(corpus: Corpus, named: int, is_tag: Callable[[str], bool]) -> None:
    """A file with fewer than the `named` columns must not pass its tags off as another."""
    rows = split_rows(corpus.lines[:1000])
    if not (rows and corpus.examples and len(next(iter(rows.values()))) < named):
        return
    for name in list(corpus.examples[0].extra or ()):
        counts = corpus.column(name).counts()
        if sum(n for cell, n in counts.items() if is_tag(cell)) > 0.8 * len(corpus.words.ids):
            for example in corpus.examples:
                example.extra = {key: x for key, x in (example.extra or {}).items() if key != name}
