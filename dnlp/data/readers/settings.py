"""What every reader is told."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dnlp.data.corpus import Example
from dnlp.data.tokenizer import Tokenizer
from dnlp.errors import UserError, suggest

# Either a name for each column in order, or where to find each name: a position or a field.
Columns = Sequence[str] | Mapping[str, int | str] | None


@dataclass(frozen=True)
class Settings:
    columns: Columns = None
    labelled: bool = True  # False for input that is yet to be tagged.
    tokenizer: Callable[[str], Example] = field(default_factory=Tokenizer)
    first: int = 1  # The number of the first line, where a file comes in parts.

    def names(self) -> list[str]:
        """The columns in order, if that is how they are given."""
        if isinstance(self.columns, str):
            return self.columns.split(",")
        return [] if isinstance(self.columns, Mapping | None) else list(self.columns)

    def places(self, word: int | str, tag: int | str) -> dict[str, int | str]:
        """Where each column is, given the format's usual places for the word and the tag."""
        places = {"word": word, "tag": tag}
        if isinstance(self.columns, Mapping):
            for name in self.columns.keys() - places.keys():
                raise UserError(f"data.columns has no key '{name}'. {suggest(str(name), places)}")
            places |= self.columns
        elif self.columns is not None:
            names = self.names()
            if names.count("word") != 1 or (names.count("tag") != 1 and self.labelled):
                raise UserError(f"data.columns={self.columns} must name one 'word' and one 'tag'.")
            places = {name: position for position, name in enumerate(names) if name != "_"}
        return {name: x for name, x in places.items() if self.labelled or name != "tag"}
