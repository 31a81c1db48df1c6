"""Running text as one array of integers, in which `END` follows each line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, Self

import numpy as np

from dnlp.data import mapped
from dnlp.data.arrays import Ragged
from dnlp.errors import UserError
from dnlp.features.words import WordIndex

END = 0
MARKS = ["</s>", "<s>"]  # The first two types of every text.
_BLOCK = 2**18
_MOVED = {"tokens": "given_tokens"}


def index_of(words: list[str]) -> WordIndex:
    """Numbers for words as they are written, starting with these."""
    index = WordIndex("spaces", lowercase=False, verbatim=True)
    index.number([" ".join(words)], add=True)
    return index


def whole_lines(tokens: np.ndarray, size: int = _BLOCK) -> Iterator[np.ndarray]:
    """Runs of lines, of about `size` tokens. A mapped array holds the pages of one at a time."""
    start = 0
    while start < len(tokens):
        stop = min(start + size, len(tokens))
        while tokens[stop - 1] != END:
            ends = np.flatnonzero(tokens[stop : stop + 256] == END)
            stop += ends[0] + 1 if len(ends) else 256
        yield tokens[start:stop]
        mapped.release(tokens)
        start = stop


def lines_of(tokens: np.ndarray) -> Ragged:
    return Ragged(tokens, np.append(0, np.flatnonzero(tokens == END) + 1))


@dataclass(frozen=True, eq=False)
class Text:
    """Lines of words, whatever the model: word i is `types[words[i]]`."""

    types: list[str]
    words: np.ndarray
    source: str = "input"
    format: str = "text"
    layout: dict[str, Any] = field(default_factory=dict)  # Where in its file the text was.
    originals: list[str] | None = None  # Lines that are separate inputs, as they were given...
    fields: list[dict[str, Any]] | None = None  # ...and the JSON objects that they came in.
    names: list[str] | None = None  # Of lines that are documents.

    @classmethod
    def of(
        cls, blocks: Iterable[list[str]], source: str, keep_blank: bool = True, before: int = 0
    ) -> Self:
        """Cut lines at white space. `<s>` and `</s>` around a line are taken as read.

        Args:
            before: the lines of the source that came earlier, for messages.
        """
        index = index_of(MARKS)

        def numbered() -> Iterator[np.ndarray]:
            done = before
            for block in blocks:
                for lines in index.blocks(block, add=True):
                    lines = _without_marks(lines, source, done)
                    ends = lines.offsets[1:] if keep_blank else lines.offsets[1:][lines.lengths > 0]
                    yield np.insert(lines.values, ends, END)
                    done += len(lines)

        words = mapped.concatenate(numbered())
        return cls(index.strings, words, source)

    @classmethod
    def of_inputs(cls, lines: list[str], source: str = "input", before: int = 0) -> Self:
        return replace(cls.of([lines], source, before=before), originals=lines)

    @property
    def usual_output(self) -> str:
        return "jsonl" if self.format == "jsonl" else "text"

    def with_fields(self, records: Iterable[dict[str, Any]]) -> Iterable[dict[str, Any]]:
        """Each line's record, after the user's own fields, such as an id."""
        if not self.fields:
            return records
        pairs = zip(self.fields, records, strict=True)
        return ({_MOVED.get(k, k): x for k, x in own.items()} | record for own, record in pairs)

    @cached_property
    def counts(self) -> np.ndarray:
        counts = np.zeros(len(self.types), np.int64)
        for block in whole_lines(self.words, max(_BLOCK, len(counts))):
            counts += np.bincount(block, minlength=len(counts))
        return counts

    def __len__(self) -> int:
        return int(self.counts[END])

    def select(self, lines: np.ndarray) -> Self:
        """Some lines, given by index or by mask, in their order here."""
        wanted = np.zeros(len(self), bool)
        wanted[lines] = True

        def kept() -> Iterator[np.ndarray]:
            done = 0
            for block in map(lines_of, whole_lines(self.words)):
                yield block.values[wanted[done : done + len(block)].repeat(block.lengths)]
                done += len(block)

        names = self.names and list(compress(self.names, wanted))
        return replace(self, words=mapped.concatenate(kept()), names=names)

    def strings(self) -> Iterator[str]:
        """The lines as they were given, or else with single spaces."""
        if self.originals is not None:
            yield from self.originals
            return
        types = np.array(self.types, object)
        for block in map(lines_of, whole_lines(self.words)):
            words = types[block.values].tolist()
            yield from (" ".join(words[a : b - 1]) for a, b in pairwise(block.offsets.tolist()))


def _without_marks(lines: Ragged, source: str, done: int) -> Ragged:
    if lines.values.min(initial=len(MARKS)) >= len(MARKS):
        return lines
    marks = np.flatnonzero(lines.values < len(MARKS))
    line = lines.offsets.searchsorted(marks, "right") - 1
    edges = np.where(lines.values[marks] == END, lines.offsets[line + 1] - 1, lines.offsets[line])
    for i in np.flatnonzero(marks != edges)[:1]:
        raise UserError(
            f"{source}:{done + line[i] + 1}: {MARKS[lines.values[marks[i]]]} marks the edge of a "
            "sentence, but is inside this one. Give each sentence a line of its own."
        )
    return Ragged(np.delete(lines.values, marks), lines.offsets - marks.searchsorted(lines.offsets))
