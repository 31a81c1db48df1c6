"""Texts with a label each, and what their readers are told."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from dnlp.data.arrays import Column

Place = str | int  # A column's name, or its index from 0.
SETTING = "data.{0}= when training and --{0} otherwise"


@dataclass
class Documents:
    """Each list has an entry for each text."""

    texts: list[str]
    labels: list[str] | None = None
    places: Sequence[int | str] = ()  # Its line in the file, or its file in the folder.
    originals: list[Any] | None = None  # The row, record or tree that it came from.
    source: str = "input"
    format: str = "jsonl"
    layout: dict[str, Any] = field(default_factory=dict)  # How a table was read.
    is_first: bool = True  # Of the parts of a file.

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def classes(self) -> Column:
        return Column.from_strings(self.labels or ())

    def select(self, indices: Iterable[int]) -> Self:
        rows = list(map(int, indices))

        def take(values: Any) -> Any:
            return values and [values[i] for i in rows]

        lists = ("texts", "labels", "places", "originals")
        return replace(self, **{name: take(getattr(self, name)) for name in lists})

    def where(self, index: int) -> str:
        """`file:line` of a text, for messages."""
        place = self.places[index] if self.places else index + 1
        return f"{self.source}{':' if isinstance(place, int) else '/'}{place}"


@dataclass(frozen=True)
class Settings:
    labelled: bool = True  # False for input that is yet to be classified.
    encoding: str = "utf-8"
    text: Place | None = None
    label: Place | None = None
    header: bool | None = None
    separator: str | None = None
    keep_blank: bool = False  # In a class's file, a blank line is an empty text.
    classes: Sequence[str] = ()  # Those that the model knows...
    remembered: Mapping[str, Any] = field(
        default_factory=dict
    )  # ...and its training file's layout.

    def candidates(self, role: str) -> list[Place]:
        """Where the `text` or the `label` may be, in order of preference."""
        if (given := getattr(self, role)) is not None:
            return [given]
        return list(dict.fromkeys([self.remembered.get(role, role), role]))
