"""Predicting text from left to right."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

from dnlp.data.sentences import Sentences
from dnlp.errors import Mismatch, UserError, require_positive
from dnlp.features.text import Text
from dnlp.features.units import Kind, Spelled, Units
from dnlp.tasks import blanks, sampling
from dnlp.tasks.predictor import Predictor
from dnlp.tasks.running_text import RunningText
from dnlp.tasks.scores import Scores

log = logging.getLogger(__name__)


class TextTask(RunningText):
    """What the tasks of language models share: spelling text in units.

    Each has `ask(model, data)`, which gives the answer.
    """

    metric, higher_is_better = "perplexity", False

    def __init__(
        self, units: Kind, min_count: int, max_words: int | None = None, pieces: int = 8000
    ) -> None:
        super().__init__()
        require_positive(min_count=min_count, max_words=max_words)
        self._learning = units, min_count, max_words, pieces
        self.units = Units.of(units, {})

    def state_dict(self) -> dict[str, Any]:
        return {"units": self.units.state_dict(), "remembered": self.remembered}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.units, self.remembered = Units.from_state(state["units"]), state["remembered"]

    @property
    def _of_characters(self) -> bool:
        return self.units.kind == "characters"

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

    def inherit(self, old: Self) -> None:
        """Subwords spell any text, so they stay as they are."""
        kind = old.units.kind
        if self.units.kind != kind:
            raise Mismatch(f"it has task.units={kind}")
        ours, theirs = (
            Counter(dict(zip(x.names, x.counts.tolist(), strict=True)))
            for x in (self.units, old.units)
        )
        self.units = old.units if old.units.subwords else Units.of(kind, theirs + ours)

    def spell(self, text: Text) -> Spelled:
        return self.units.spell_text(text)

    def samples(self, model: Predictor) -> list[str]:
        """Drawn alike after each epoch, for TensorBoard."""
        longest = 30 if self.units.kind == "words" else 120
        return sampling.generate(model, count=4, max_tokens=longest, seed=0)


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
