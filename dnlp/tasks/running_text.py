"""Reading text that needs no labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dnlp.data import documents, sentences
from dnlp.data.files import name_of
from dnlp.data.sentences import Sentences
from dnlp.errors import UserError
from dnlp.features.text import Text
from dnlp.tasks.base import Statistics


class RunningText:
    """A task over lines of words, whose model's answer knows its own statistics and output."""

    data_keys = ("text", "header", "separator", "keep_blank")
    has_quick_epochs = keeps_order = True

    def __init__(self) -> None:
        self.remembered: dict[str, Any] = {}  # How the training file was read.

    @property
    def _of_characters(self) -> bool:
        return False

    def _sentences(
        self,
        path: str | Path,
        format: str | None = None,
        columns: Any = None,
        language: str | None = None,
        cut_lines: bool = False,
        **settings: Any,
    ) -> Sentences:
        reading = documents.Settings(False, remembered=self.remembered, **settings)
        return sentences.stream(path, format, reading, columns, self._of_characters, cut_lines)

    def read(self, path: str | Path, labelled: bool = True, **settings: Any) -> Any:
        return self._read(self._sentences(path, **settings), name_of(path), labelled, settings)

    def stream(self, path: str | Path, **settings: Any) -> Iterator[Any]:
        for part in self._sentences(path, **settings).apart():
            yield self._read(part, name_of(path), False, settings)

    def _read(
        self, part: Sentences, source: str, labelled: bool, settings: Mapping[str, Any]
    ) -> Any:
        if part.format == "blanks":
            raise UserError(f"{source}: blanks are for the lm/ recipes.")
        if not labelled:
            lines, fields = part.whole()
            return replace(
                Text.of_inputs(lines, source, part.before), format=part.format, fields=fields
            )
        keep_blank = (self.remembered | dict(settings)).get("keep_blank", False)
        text = Text.of((lines for lines, _ in part.blocks), source, keep_blank)
        if len(text.words) == len(text):
            raise UserError(f"{source}: there is no text in this file.")
        return replace(text, layout=part.layout)

    def from_inputs(self, inputs: Sequence[Any]) -> Text:
        lines = []
        for index, given in enumerate(inputs):
            words = [given] if isinstance(given, str) else given
            if not (isinstance(words, list | tuple) and all(isinstance(x, str) for x in words)):
                raise UserError(f"Input {index} is not a text or a list of words: {given!r}")
            lines.append(" ".join(words))
        return Text.of_inputs(lines)

    def check(self, data: Any) -> None:
        """Any text can be scored."""

    def statistics(self, data: Any, answer: Any) -> Statistics:
        return answer.statistics()

    def records(self, data: Any, answer: Any) -> Iterator[dict[str, Any]]:
        return answer.records()

    def render(self, data: Any, answer: Any, format: str | None) -> Iterator[str]:
        return answer.render(format)
