"""Tokenised text in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from dnlp.data.arrays import Column, Ragged, offsets_of
from dnlp.data.constituents import Bracket
from dnlp.data.vocabulary import normalize
from dnlp.errors import UserError, suggest


@dataclass(slots=True)
class Example:
    """One input, which gets one output: a tagged sentence, or a line of raw text."""

    tokens: list[str]
    tags: list[str] | None = None
    lines: Sequence[int] = ()  # The line of each token in its file.
    document: int = 0
    text: str | None = None  # Raw text, if that is what the tokens were cut from...
    starts: Sequence[int] = ()  # ...the character at which each begins...
    breaks: Sequence[int] = ()  # ...and those that begin a further sentence.
    extra: Mapping[str, Any] | None = None  # Other columns or JSON fields, by name.
    brackets: list[Bracket] | None = None  # The phrases of its tree.

    def located(self) -> tuple[str, Sequence[int]]:
        """The text and where each token starts in it. Ready-made tokens are joined by spaces."""
        if self.text is not None:
            return self.text, self.starts
        starts = accumulate([len(token) + 1 for token in self.tokens], initial=0)
        return " ".join(self.tokens), list(starts)[:-1]

    def spans_in_text(
        self, spans: Sequence[Bracket], measure: str, values: Iterator[float]
    ) -> list[dict[str, Any]]:
        """Spans of tokens as users get them: by characters, each with the next of `values`."""
        text, starts = self.located() if spans else ("", [])
        records = []
        for (first, last, label), value in zip(spans, values, strict=False):
            start, end = starts[first], starts[last] + len(self.tokens[last])
            place = {"text": text[start:end], "start": start, "end": end}
            records.append({"label": label, **place, measure: value})
        return records


@dataclass
class Corpus:
    """Examples, and the same tokens as flat arrays for the loops that run each epoch."""

    examples: list[Example]
    source: str = "input"
    format: str = "jsonl"
    lines: list[str] = field(default_factory=list)  # The file, to write tags back into.

    def __len__(self) -> int:
        return len(self.examples)

    def select(self, indices: np.ndarray) -> "Corpus":
        return Corpus([self.examples[i] for i in indices], self.source, self.format, self.lines)

    @cached_property
    def offsets(self) -> np.ndarray:
        """The first token of each example, and the number of tokens."""
        return offsets_of([len(example.tokens) for example in self.examples])

    @cached_property
    def words(self) -> Column:
        return _normalized(chain.from_iterable(example.tokens for example in self.examples))

    @cached_property
    def tags(self) -> Column:
        return _normalized(chain.from_iterable(example.tags or () for example in self.examples))

    def column(self, name: str) -> Column:
        """Another column of the file, or another field of its records."""
        rows = []
        for example, token in zip(self.examples, self.offsets.tolist(), strict=False):
            cells = (example.extra or {}).get(name, [])
            if not _is_column(cells, example):
                if not example.tokens:
                    continue
                others = [
                    x for x, found in (example.extra or {}).items() if _is_column(found, example)
                ]
                raise UserError(
                    f"{self.where(token)}: the model needs a '{name}' for each token. Name that "
                    f"column in data.columns or --columns, as in [word,{name},tag], or give it as "
                    f'a list beside "tokens". {suggest(name, others) if others else ""}'.rstrip()
                )
            rows.append(cells)
        return _normalized(map(str, chain.from_iterable(rows)))

    @cached_property
    def sentences(self) -> Ragged:
        """Indices into `words.types`, a row for each non-empty sentence."""
        pairs = zip(self.offsets.tolist(), self.examples, strict=False)
        breaks = [start + token for start, example in pairs for token in example.breaks]
        return Ragged(self.words.ids, np.array(sorted({*self.offsets.tolist(), *breaks})))

    def by_example(self, values: list[Any]) -> list[list[Any]]:
        """Cut a value for each token into a list for each example."""
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def example_of(self, tokens: np.ndarray | int) -> np.ndarray:
        return np.searchsorted(self.offsets, tokens, side="right") - 1

    def tally(self, tokens: np.ndarray) -> np.ndarray:
        """How many of these tokens lie in each example."""
        return np.bincount(self.example_of(tokens), minlength=len(self))

    def where(self, token: int) -> str:
        """`file:line` of a token, for messages."""
        index = int(self.example_of(token))
        lines = self.examples[index].lines
        return f"{self.source}:{lines[token - self.offsets[index]] if lines else index + 1}"


def _is_column(cells: Any, example: Example) -> bool:
    """A value for each token, other than the tags that are to be learned."""
    is_list = isinstance(cells, list | tuple) and cells is not example.tags
    return is_list and len(cells) == len(example.tokens)


def _normalized(strings: Iterable[str]) -> Column:
    spelled = Column.from_strings(strings)
    joined = "".join(spelled.types)
    if joined.isascii() and joined.isprintable() and " " not in joined:  # Nothing to normalise.
        return spelled
    normal = Column.from_strings(normalize(string.strip() or string) for string in spelled.types)
    return Column(normal.types, normal.ids[spelled.ids])
