"""Learning vectors for words, or for documents."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from dnlp.data import archives, dependencies, documents, mapped, questions, sentences
from dnlp.data.arrays import pack_strings, unpack_strings
from dnlp.data.files import STDIN, name_of
from dnlp.errors import UserError, require_positive
from dnlp.features.ranks import Ranks, Spelling, is_raw
from dnlp.features.text import Text, lines_of, whole_lines
from dnlp.tasks.embedded import Embedded
from dnlp.tasks.running_text import RunningText
from dnlp.tasks.word_questions import Answers

log = logging.getLogger(__name__)


class Embedding(RunningText):
    """Dev and test data are sets of questions, or else text, whose coverage is measured.

    Args:
        min_count: a rarer word is left out of the text.
        max_words: so are all but this many of the commonest.
        split_punctuation: part it from the words that it is joined to. By default, if it is joined
            more often than it stands alone.
    """

    metric, higher_is_better, is_unsupervised = "accuracy", True, True

    def __init__(
        self,
        min_count: int = 5,
        max_words: int | None = None,
        lowercase: bool = False,
        split_punctuation: bool | None = None,
    ) -> None:
        super().__init__()
        require_positive(min_count=min_count, max_words=max_words)
        self._limits = min_count, max_words
        self._lowercase, self._split_punctuation = lowercase, split_punctuation
        self.ranks = Ranks([], np.zeros(0, np.int64), Spelling())

    def state_dict(self) -> dict[str, Any]:
        return {"ranks": self.ranks.state_dict(), "remembered": self.remembered}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.ranks, self.remembered = Ranks.from_state(state["ranks"]), state["remembered"]

    def read(self, path: str | Path, labelled: bool = True, **settings: Any) -> Any:
        encoding = settings.get("encoding", "utf-8")
        is_questions = labelled and (path == STDIN or questions.are_questions(path, encoding))
        if is_questions and self.ranks:
            return questions.read([path], encoding)
        if is_questions and not settings.get("format"):
            raise UserError(
                f"{path} holds questions for word vectors, which belong in data.test. To train on "
                "it all the same, set data.format=text."
            )
        return self._read_text(path, labelled, settings)

    def _read_text(self, path: str | Path, labelled: bool, settings: dict[str, Any]) -> Text:
        return super().read(path, labelled, cut_lines=not self.ranks, **settings)

    def fit(self, train: Text, **settings: Any) -> None:
        self.remembered = train.layout
        splits = is_raw(train) if self._split_punctuation is None else self._split_punctuation
        if splits and not self._split_punctuation:
            log.info("The text is not tokenised, so punctuation is split from its words.")
        self.ranks = self._rank(train, train.counts, Spelling(self._lowercase, splits))
        log.info(
            f"Training on {len(train):,} lines, and {self.ranks.counts.sum():,} tokens of "
            f"{len(self.ranks):,} words."
        )

    def inherit(self, old: Self) -> None:
        """The old words stay. Those that the new text seldom or never has are counted once."""
        counts = Counter(dict.fromkeys(old.ranks.words, 1))
        counts |= Counter(dict(zip(self.ranks.words, self.ranks.counts.tolist(), strict=True)))
        words, numbers = zip(*counts.most_common(), strict=True)
        self.ranks = Ranks(list(words), np.array(numbers, np.int64), self.ranks.spelling)

    def _rank(self, text: Text, counts: np.ndarray, spelling: Spelling) -> Ranks:
        ranks = Ranks.learn(text.types, counts, spelling, *self._limits)
        if len(ranks) < 2:
            raise UserError(
                f"{text.source}: it takes two words that each occur {self._limits[0]} times. Give "
                "more text, with spaces between its words, or lower task.min_count."
            )
        return ranks

    def ask(self, model: Any, data: Any) -> Answers | Embedded:
        if isinstance(data, Text):
            return Embedded(data, self.ranks.for_new_text, model.embed)
        return Answers(model.word_vectors(), data)

    def metrics(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return (Answers if "outcomes" in totals else Embedded).metrics(totals)


class Paragraphs(Embedding):
    """A document is a line, a row of a table, or a file of a folder."""

    size: int = 0  # The number of training documents.
    _names: list[str] | None = None

    @property
    def names(self) -> list[str]:
        """Their files, or else their numbers from 1. Blank lines count."""
        return self._names or [str(i + 1) for i in range(self.size)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"size": self.size, "names": pack_strings(self._names or [])}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.size, self._names = state["size"], unpack_strings(state["names"])

    def _read_text(self, path: str | Path, labelled: bool, settings: dict[str, Any]) -> Text:
        settings = {"keep_blank": True} | settings
        if not _has_a_file_each(path, settings):
            return RunningText.read(self, path, labelled, **settings)
        names: list[str] = []

        def texts() -> Iterator[list[str]]:
            reading = documents.Settings(False, settings.get("encoding", "utf-8"))
            for part in sentences.whole_files(path, settings.get("format"), reading):
                names.extend(map(str, part.places))
                yield part.texts

        return replace(Text.of(texts(), name_of(path)), names=names)

    def stream(self, path: str | Path, **settings: Any) -> Iterator[Any]:
        if _has_a_file_each(path, settings):
            return iter([self._read_text(path, False, settings)])
        return super().stream(path, **settings)

    def fit(self, train: Text, **settings: Any) -> None:
        super().fit(train, **settings)
        self.size, self._names = len(train), train.names


def _has_a_file_each(path: str | Path, settings: dict[str, Any]) -> bool:
    """Whether it is a folder or an archive of texts, and not of tables or the like."""
    if format := settings.get("format"):
        return format in ("folders", "files")
    has_texts = any(map(sentences.is_plain, archives.data_files(Path(path))))
    return archives.is_archive(path) or (has_texts and settings.get("text") is None)


@dataclass(frozen=True, eq=False)
class Arcs(Text):
    """Each line is a word and then its contexts."""


class Dependencies(Embedding):
    """A word's contexts are its head and its dependents, each with its relation.

    Args:
        min_count, max_words: apply to the contexts as well.
        collapse: a preposition becomes part of its noun's relation, as in `obl:with`.
    """

    def __init__(
        self,
        min_count: int = 5,
        max_words: int | None = None,
        lowercase: bool = False,
        collapse: bool = True,
    ) -> None:
        super().__init__(min_count, max_words, lowercase, split_punctuation=False)
        self._collapse, self.contexts = collapse, self.ranks

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"contexts": self.contexts.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.contexts = Ranks.from_state(state["contexts"])

    def _read_text(self, path: str | Path, labelled: bool, settings: dict[str, Any]) -> Text:
        if self.ranks:
            return super()._read_text(path, labelled, settings)
        if settings.get("format") not in (None, "conllu"):
            raise UserError("Dependency contexts are read from CoNLL-U. Set data.format=null.")
        lines = dependencies.stream(path, settings.get("encoding", "utf-8"), self._collapse)
        return Arcs.of(lines, name_of(path))

    def check(self, data: Any) -> None:
        if isinstance(data, Arcs):
            raise UserError("Arcs cannot be held out. Give data.test a file instead.")

    def fit(self, train: Text, **settings: Any) -> None:
        of_words, spelling = np.zeros_like(train.counts), Spelling(self._lowercase)
        for lines in map(lines_of, whole_lines(train.words)):
            np.add.at(of_words, lines.values[lines.offsets[:-1]], 1)
        self.ranks = self._rank(train, of_words, spelling)
        self.contexts = self._rank(train, train.counts - of_words, spelling)
        log.info(
            f"Training on {len(train):,} tokens, with {len(self.ranks):,} words and "
            f"{len(self.contexts):,} contexts."
        )

    def pairs(self, train: Text) -> np.ndarray:
        """The ranks of each word and a context of it, end to end."""
        words, contexts = self.ranks.spell(train).values, self.contexts.spell(train).values

        def blocks() -> Iterator[np.ndarray]:
            for lines in map(lines_of, whole_lines(train.words)):
                firsts = lines.offsets[:-1]
                owners = words[lines.values[firsts]].repeat(lines.lengths)
                owners[firsts] = -1
                pairs = np.stack([owners, contexts[lines.values]], 1)
                yield pairs[pairs.min(1) >= 0].ravel()

        return mapped.concatenate(blocks())
