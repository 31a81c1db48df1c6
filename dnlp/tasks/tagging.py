"""Tagging each token with a whole label, such as a part of speech."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any, Self

import numpy as np

from dnlp.data import readers
from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus, Example
from dnlp.data.files import read_blocks, read_lines, take_head
from dnlp.data.named import locate
from dnlp.data.readers import Columns, Settings
from dnlp.data.readers.guess import HEAD_LINES
from dnlp.data.tokenizer import Tokenizer
from dnlp.errors import UserError, first_few
from dnlp.tasks import kaggle, layout, output
from dnlp.tasks.base import Statistics, percent
from dnlp.tasks.predictions import Tagging, n_best_lists

log = logging.getLogger(__name__)

_LISTS = (list, tuple, np.ndarray, Sequence)  # The first are quicker to test for.


@dataclass(frozen=True)
class Targets:
    """The labels that each token may have: token i may have those in `sets[ids[i]]`."""

    ids: np.ndarray
    sets: np.ndarray  # (K, C) bool. Its first C rows are the single labels, in order.

    @classmethod
    def from_sets(cls, sets: list[frozenset[str]], ids: np.ndarray, labels: list[str]) -> Self:
        rows = {frozenset([label]): row for row, label in enumerate(labels)}
        renumbered = np.array([rows.setdefault(allowed, len(rows)) for allowed in sets], np.int64)
        return cls(renumbered[ids], np.array([[x in allowed for x in labels] for allowed in rows]))

    def __getitem__(self, tokens: np.ndarray | slice) -> np.ndarray:
        """The tokens' labels if all are certain, and otherwise a mask with one more axis."""
        ids = self.ids[tokens]
        return ids if ids.max() < self.sets.shape[1] else self.sets[ids]


def _is_tokens(item: Any) -> bool:
    is_list = isinstance(item, _LISTS) and not isinstance(item, str)
    return is_list and all(map(isinstance, item, repeat(str)))


class TokenTagging:
    """Scored by token accuracy.

    Args:
        unknown_tag: marks a token that has no label.
        tag_separator: parts the alternatives of a token that has one of several labels.
        tag_ids: a file that numbers the tags, for the format `kaggle`.
    """

    metric, higher_is_better = "accuracy", True
    label_scheme: str | None = None  # The scheme that `labels` keep to.

    def __init__(
        self,
        unknown_tag: str | None = "_",
        tag_separator: str | None = None,
        tag_ids: str | None = None,
    ) -> None:
        self.unknown_tag, self.tag_separator = unknown_tag, tag_separator
        self.tag_ids = kaggle.read_tag_ids(locate(tag_ids)) if tag_ids else None
        self.saved_settings = {"tag_ids": None} if tag_ids else {}
        self.labels: list[str] = []
        self.words: dict[str, int] = {}
        self.layout: dict[str, Any] = {"format": None, "columns": None}  # Of the training file.
        self.tokenizer = Tokenizer()

    def state_dict(self) -> dict[str, Any]:
        state = {"labels": self.labels, "words": self.words, "layout": self.layout}
        return state | {"language": self.tokenizer.language, "tag_ids": self.tag_ids}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.labels, self.words, self.layout = state["labels"], state["words"], state["layout"]
        self.tokenizer = Tokenizer(state["language"], self.words)
        self.tag_ids = state.get("tag_ids")

    def read(self, path: str | Path, labelled: bool = True, **settings: Any) -> Corpus:
        lines = read_lines(path, settings.pop("encoding", "utf-8"))
        return self._parse(lines, path, labelled, **settings)

    def stream(
        self, path: str | Path, format: str | None = None, encoding: str = "utf-8", **settings: Any
    ) -> Iterator[Corpus]:
        """Raw text and JSON Lines come in parts. Columns are judged over the whole file."""
        blocks = read_blocks(path, encoding)
        head = take_head(blocks, 1 if format else HEAD_LINES)
        format, first = format or self._guess(head, path, False, settings.get("columns")), 1
        if format not in ("text", "jsonl"):
            head += chain.from_iterable(blocks)
        for lines in chain([head], blocks):
            yield self._parse(lines, path, False, format, first=first, **settings)
            first += len(lines)

    def _guess(self, lines: list[str], path: str | Path, labelled: bool, columns: Columns) -> str:
        return readers.guess_format(lines, path, labelled, self.is_tag)

    def _parse(
        self,
        lines: list[str],
        path: str | Path,
        labelled: bool,
        format: str | None = None,
        columns: Columns = None,
        language: str | None = None,
        first: int = 1,
    ) -> Corpus:
        format = format or self._guess(lines, path, labelled, columns)
        is_remembered = columns is None and format == self.layout["format"]
        tokenizer = Tokenizer(language, self.words) if language else self.tokenizer
        settings = Settings(
            self.layout["columns"] if is_remembered else columns, labelled, tokenizer, first
        )
        return self._corpus(lines, path, format, settings, is_remembered)

    def _corpus(
        self,
        lines: list[str],
        path: str | Path,
        format: str,
        settings: Settings,
        is_remembered: bool,
    ) -> Corpus:
        """`is_remembered` is true where the columns are those of the training file."""
        corpus = readers.parse(lines, path, format, settings)
        if format == "columns" and self.labels:
            layout.check_words_are_not_tags(corpus, self.words, self.is_tag)
            if is_remembered and settings.columns:
                layout.check_no_column_fits_better(corpus, self.words)
                layout.drop_misplaced_tags(corpus, len(settings.names()), self.is_tag)
        return corpus

    def from_inputs(self, inputs: Sequence[Any]) -> Corpus:
        examples = []
        for given in inputs:
            fields = given if isinstance(given, dict) else None
            item = fields.get("tokens", given) if fields else given
            if isinstance(item, str) and not fields:
                examples.append(self.tokenizer(item))
            elif _is_tokens(item):
                examples.append(Example(list(item), extra=fields))
            else:
                raise UserError(
                    f"Input {len(examples)} is not a text, a list of tokens or a dict with "
                    f"'tokens': {given!r}"
                )
        return Corpus(examples)

    def is_tag(self, field: str) -> bool:
        return field in self.labels

    def alternatives(self, tag: str) -> list[str]:
        """The labels that a tag in a file stands for. None at all means any."""
        if tag == self.unknown_tag:
            return []
        return tag.split(self.tag_separator) if self.tag_separator else [tag]

    def uncertain(self, corpus: Corpus) -> np.ndarray:
        """True on tokens that have no label, or several."""
        tags = corpus.tags
        return np.array([len(self.alternatives(tag)) != 1 for tag in tags.types], bool)[tags.ids]

    def _remember(self, train: Corpus, columns: Columns, language: str) -> None:
        self.words = train.words.counts()
        # Trees have no columns, so beside them `columns` describes the column files.
        format = "columns" if train.format == "trees" else train.format
        self.layout = {"format": format, "columns": columns}
        self.tokenizer = Tokenizer(language, self.words)

    def fit(self, train: Corpus, columns: Columns = None, language: str = "en", **_: Any) -> None:
        self._remember(train, columns, language)
        self.labels = self._find_labels(train)
        if not self.labels:
            raise UserError(f"{train.source}: every tag is '{self.unknown_tag}', meaning unknown.")
        if self.tag_ids and (unnumbered := [x for x in self.labels if x not in self.tag_ids]):
            raise UserError(f"task.tag_ids has no number for {unnumbered[0]}. Add it, or use null.")
        tokens, uncertain = len(train.words.ids), self.uncertain(train).sum()
        log.info(
            f"Training on {len(train.sentences):,} sentences, {tokens:,} tokens and "
            f"{len(self.labels)} labels."
            + (f" {uncertain:,} tokens have no label, or several." if uncertain else "")
        )

    def inherit(self, old: Self) -> None:
        self.labels = list(dict.fromkeys([*old.labels, *self.labels]))
        self.words = dict(Counter(old.words) + Counter(self.words))
        self.tokenizer = Tokenizer(self.tokenizer.language, self.words)

    def _find_labels(self, train: Corpus) -> list[str]:
        return sorted({label for tag in train.tags.types for label in self.alternatives(tag)})

    def targets(self, corpus: Corpus) -> Targets:
        sets = [frozenset(self.alternatives(tag) or self.labels) for tag in corpus.tags.types]
        return Targets.from_sets(sets, corpus.tags.ids, self.labels)

    def check(self, corpus: Corpus) -> None:
        uncertain = self.uncertain(corpus)
        if uncertain.all():
            raise UserError(f"{corpus.where(0)}: no token has a label to be scored against.")
        if uncertain.any():
            log.warning(
                f"{corpus.where(int(uncertain.argmax()))}: {uncertain.sum():,} tokens from here on "
                "have no label, or several, and are not scored."
            )
        if (novel := self._novel(corpus) & ~uncertain).any():
            names = sorted(corpus.tags.types[i] for i in np.unique(corpus.tags.ids[novel]))
            log.warning(
                f"{corpus.where(int(novel.argmax()))}: labels that are not in the training data "
                f"will count as misses: {first_few(names)}"
            )

    def _novel(self, corpus: Corpus) -> np.ndarray:
        return corpus.tags.ids_in(self.labels) < 0

    def predicted_tags(self, corpus: Corpus, tagging: Tagging) -> Column:
        return Column(self.labels, tagging.ids)

    def gold_tags(self, corpus: Corpus) -> tuple[Column, np.ndarray]:
        """The gold tags, spelled as predictions are, and which tokens cannot be scored."""
        return corpus.tags, self.uncertain(corpus)

    def statistics(self, corpus: Corpus, tagging: Tagging) -> Statistics:
        predicted = self.predicted_tags(corpus, tagging)
        gold, unscored = self.gold_tags(corpus)
        correct = gold.ids_in(predicted.types) == predicted.ids
        unseen = np.array([word not in self.words for word in corpus.words.types])[corpus.words.ids]
        flags = {
            "tokens": np.ones_like(correct),
            "correct": correct,
            "unseen_tokens": unseen,
            "unseen_correct": unseen & correct,
        }
        return {name: corpus.tally(np.flatnonzero(x & ~unscored)) for name, x in flags.items()}

    def metrics(self, totals: Mapping[str, float]) -> dict[str, Any]:
        return {
            "accuracy": percent(totals["correct"], totals["tokens"]),
            "unseen_accuracy": percent(totals["unseen_correct"], totals["unseen_tokens"]),
            "tokens": totals["tokens"],
            "unseen_tokens": totals["unseen_tokens"],
        }

    def tag_lists(self, corpus: Corpus, tagging: Tagging) -> list[list[str]]:
        return corpus.by_example(self.predicted_tags(corpus, tagging).strings())

    def records(self, corpus: Corpus, tagging: Tagging) -> Iterator[dict[str, Any]]:
        n_best = self._n_best(corpus, tagging)
        for example, found in zip(corpus.examples, self._findings(corpus, tagging), strict=True):
            record = {"tokens": example.tokens, **found}
            if n_best:
                record["n_best"] = next(n_best)
            if example.tags is not None:
                record["gold"] = example.tags
            yield record

    def _findings(self, corpus: Corpus, tagging: Tagging) -> Iterator[dict[str, Any]]:
        name = "probabilities" if tagging.probabilistic else "scores"
        values = corpus.by_example(tagging.marginals.round(6).tolist())
        pairs = zip(self.tag_lists(corpus, tagging), values, strict=True)
        return ({"tags": tags, name: confidence} for tags, confidence in pairs)

    def _n_best(self, corpus: Corpus, tagging: Tagging) -> Iterator[list[dict[str, Any]]] | None:
        if not tagging.ranked:
            return None
        ranks = (tagging._replace(ids=ids) for ids in tagging.ranked.ids.T)
        tags = [self.predicted_tags(corpus, rank).strings() for rank in ranks]
        return n_best_lists(corpus, tagging.ranked, tags, tagging.probabilistic)

    def _kaggle(self, corpus: Corpus, tagging: Tagging) -> Iterator[str]:
        return kaggle.token_rows(corpus, self.predicted_tags(corpus, tagging), self.tag_ids)

    def render(self, corpus: Corpus, tagging: Tagging, format: str | None) -> Iterator[str]:
        if format == "kaggle":
            return self._kaggle(corpus, tagging)
        column = None
        if self.layout["format"] == "conllu":
            column = readers.conllu.position(Settings(self.layout["columns"]).places(1, 3)["tag"])
        format = format or ("columns" if corpus.format == "trees" else corpus.format)
        if format in ("columns", "conllu"):
            return output.as_columns(corpus, self.tag_lists(corpus, tagging), format, column)
        return output.render(corpus, self.records(corpus, tagging), format)
