"""Predicting text from left to right."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dnlp.data import documents, sentences
from dnlp.data.files import name_of
from dnlp.data.sentences import Sentences
from dnlp.errors import UserError, require_positive
from dnlp.features.text import Text
from dnlp.features.units import Kind, Spelled, Units
from dnlp.tasks import blanks, sampling
from dnlp.tasks.base import Statistics
from dnlp.tasks.predictor import Predictor
from dnlp.tasks.scores import Scores

log = logging.getLogger(__name__)


class TextTask:
    """What the tasks of language models share: reading text, and spelling it in units.

    Each has `ask(model, data)`, whose answer knows its own statistics and output.
    """

    metric, higher_is_better = "perplexity", False
    data_keys = ("text", "header", "separator", "keep_blank")
    has_quick_epochs = keeps_order = True

    def __init__(
        self, units: Kind, min_count: int, max_words: int | None = None, pieces: int = 8000
    ) -> None:
        require_positive(min_count=min_count, max_words=max_words)
        self._learning = units, min_count, max_words, pieces
        self.remembered: dict[str, Any] = {}  # How the training file was read.
        self.units = Units.of(units, {})

    def state_dict(self) -> dict[str, Any]:
        return {"units": self.units.state_dict(), "remembered": self.remembered}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.units, self.remembered = Units.from_state(state["units"]), state["remembered"]

    def _sentences(
        self,
        path: str | Path,
        format: str | None = None,
        columns: Any = None,
        language: str | None = None,
        **settings: Any,
    ) -> Sentences:
        reading = documents.Settings(False, remembered=self.remembered, **settings)
        return sentences.stream(path, format, reading, columns, self.units.kind == "characters")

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

    def fit(self, train: Text, **settings: Any) -> None:
        if not isinstance(train, Text):
            raise UserError(
                "data.train holds blanks to fill. Train on text, and evaluate on those."
            )
        self.remembered = train.layout | {"keep_blank": settings.get("keep_blank", False)}
        self.units = Units.learn(train, *self._learning)
        log.info(
            f"The training text has {len(train):,} lines and {len(train.words) - len(train):,} "
            f"words, which give a vocabulary of {len(self.units):,} {self.units.noun}."
        )

    def check(self, data: Any) -> None:
        """Any text can be scored."""

    def spell(self, text: Text) -> Spelled:
        return self.units.spell_text(text)

    def samples(self, model: Predictor) -> list[str]:
        """Drawn alike after each epoch, for TensorBoard."""
        longest = 30 if self.units.kind == "words" else 120
        return sampling.generate(model, count=4, max_tokens=longest, seed=0)

    def statistics(self, data: Any, answer: Any) -> Statistics:
        return answer.statistics()

    def records(self, data: Any, answer: Any) -> Iterator[dict[str, Any]]:
        return answer.records()

    def render(self, data: Any, answer: Any, format: str | None) -> Iterator[str]:
        return answer.render(format)


class LanguageModelling(TextTask):
    """Scored by the perplexity of each unit, counting the end of each line.

    Args:
        units: `words` are what lies between spaces; `unigram` and `bpe` are kinds of subword.
        min_count: a rarer word, or character, is unknown.
        max_words: so are all but this many of the commonest.
        pieces: the most subwords to learn.
    """

    def __init__(
        self,
        units: Kind = "words",
        min_count: int = 1,
        max_words: int | None = None,
        pieces: int = 8000,
    ) -> None:
        super().__init__(units, min_count, max_words, pieces)

    def _read(
        self, part: Sentences, source: str, labelled: bool, settings: Mapping[str, Any]
    ) -> Any:
        if part.format == "blanks":
            return blanks.read(part.whole()[0], source, labelled)
        return super()._read(part, source, labelled, settings)

    def ask(self, model: Predictor, data: Text | blanks.Blanks) -> Scores | blanks.Filled:
        if not isinstance(data, Text):
            return blanks.Filled.by(model, self.units, data)
        spelled = self.spell(data)
        return Scores(spelled, model.score(spelled.tokens, running=data.originals is None))

    def metrics(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return (blanks.Filled if "blanks" in totals else Scores).metrics(totals)
