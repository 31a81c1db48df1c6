"""Giving each text one of several classes."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from dnlp.data import documents as reading
from dnlp.data.arrays import Column, Ragged
from dnlp.data.documents import Documents
from dnlp.errors import UserError, require_positive, suggest
from dnlp.features.words import Splitting, WordIndex
from dnlp.tasks import class_metrics, class_output
from dnlp.tasks.base import Statistics
from dnlp.tasks.class_names import as_label, listed, renamed, renamed_if_need_be, renaming
from dnlp.tasks.texts import OfTexts

log = logging.getLogger(__name__)


class Classified(NamedTuple):
    """A model's predictions."""

    scores: np.ndarray  # (N, C)
    probabilistic: bool = True  # The scores are log probabilities, up to a constant for each text.
    n_best: int | None = None

    @property
    def ids(self) -> np.ndarray:
        return self.scores.argmax(1)

    @property
    def unit(self) -> str:
        return "probability" if self.probabilistic else "score"

    @property
    def confidences(self) -> np.ndarray:
        scores = self.scores.T.astype(np.float64, order="C")  # Long rows are quicker to reduce.
        if not self.probabilistic:
            return scores.T
        masses = np.exp(scores - scores.max(0))
        return (masses / masses.sum(0)).T


class Classification(OfTexts):
    """Scored by accuracy and macro F1.

    Args:
        tokenizer, lowercase: as for `WordIndex`.
        class_weights: what a text of each class counts for in training; 1 where none is given.
            `balanced` gives every class the same total.
        metric: the one that chooses the best epoch.
    """

    higher_is_better = has_quick_epochs = True

    def __init__(
        self,
        tokenizer: Splitting = "words",
        lowercase: bool = True,
        class_weights: Literal["balanced"] | Mapping[Any, float] | None = None,
        metric: Literal["accuracy", "macro_f1"] = "accuracy",
    ) -> None:
        super().__init__(tokenizer, lowercase)
        self.metric, self.class_weights = metric, class_weights
        if isinstance(class_weights, Mapping):
            require_positive(**{"each of class_weights": min(class_weights.values())})
        self._train: tuple[Documents, Ragged] | None = None

    def read(self, path: str | Path, labelled: bool = True, **settings: Any) -> Documents:
        found = reading.read(path, settings.get("format"), self._settings(labelled, settings))
        if self.labels:
            return renamed_if_need_be(found, self.layout.get("relabel"))
        if given := settings.get("relabel"):
            found = renamed(found, renaming(given, found))
        if isinstance(self.class_weights, Mapping):  # Against the whole file, and not a fold.
            labels = found.classes.types
            for name in {as_label(key, labels) for key in self.class_weights} - set(labels):
                raise UserError(
                    f"task.class_weights: no class is '{name}'. {suggest(name, labels)}"
                )
        return found

    def strata(self, data: Documents) -> np.ndarray:
        return data.classes.ids

    def expand(self, train: Documents, phrases: Any = None, **_: Any) -> Documents:
        """What to train on. It follows any split, so a scored tree gives it no phrases."""
        if phrases and train.format == "trees":
            found = reading.phrases_of(train, distinct=phrases == "distinct")
            return renamed(found, train.layout.get("relabel"))
        if phrases:
            log.info(f"{train.source} holds no trees, so data.phrases does not apply.")
        return train

    def fit(self, train: Documents, **_: Any) -> None:
        counts = train.classes.counts()
        self.labels = sorted(counts, key=lambda x: (len(x) if x.isdecimal() else np.inf, x))
        self._remember(train)
        if len(counts) < 2:
            raise UserError(
                f"{train.source}: every training text has the label {listed(self.labels)}, but a "
                "classifier needs two classes or more."
            )
        if len(counts) > max(30, 0.9 * len(train)):
            raise UserError(
                f"{train.source}: nearly every text has a label of its own "
                f"({listed(self.labels)}). Is data.label the right column?"
            )
        words = self.vocabulary.number(train.texts, add=True)
        self._train, empty = (train, words), int((words.lengths == 0).sum())
        if empty == len(train):
            raise UserError(f"{train.source}: every text is empty. Is data.text the right column?")
        log.info(
            f"Training on {len(train):,} texts, {len(words.values):,} words and {len(counts)} "
            f"classes." + f" Empty texts: {empty:,}." * (empty > 0)
        )
        if rare := [label for label in self.labels if counts[label] == 1]:
            log.warning(f"{train.source}: classes with only one training text: {listed(rare)}")
        folded = Counter(label.lower() for label in self.labels)
        if alike := [label for label in self.labels if folded[label.lower()] > 1]:
            log.warning(f"{listed(alike)} are separate classes. data.relabel can join them.")

    def inherit(self, old: Self) -> None:
        self.labels = list(dict.fromkeys([*old.labels, *self.labels]))

    def word_ids(self, data: Documents) -> Ragged:
        """Each text's words in `vocabulary`, or -1."""
        is_train = self._train and data is self._train[0]
        return self._train[1] if self._train and is_train else self.vocabulary.number(data.texts)

    def spell(self, data: Documents) -> tuple[list[str], Ragged]:
        """The distinct words of some texts, known or not, and each text's places in that list."""
        if self._train and data is self._train[0]:
            return self.vocabulary.strings, self._train[1]
        own = WordIndex(self.vocabulary.splitting, self.vocabulary.lowercase)
        words = own.number(data.texts, add=True)
        return own.strings, words

    @cached_property
    def words(self) -> dict[str, int]:
        """The counts of the training words, from which embedders are built. None are saved."""
        return (
            Column(self.vocabulary.strings, self._train[1].values).counts() if self._train else {}
        )

    def targets(self, data: Documents) -> np.ndarray:
        return data.classes.ids_in(self.labels)

    def costs(self, train: Documents) -> np.ndarray:
        """The weight of each text's class."""
        if self.class_weights is None:
            return np.ones(len(train), np.float32)
        gold = self.targets(train)
        if isinstance(self.class_weights, str):
            sizes = np.bincount(gold)
            return (len(gold) / np.count_nonzero(sizes) / sizes[gold]).astype(np.float32)
        given = {as_label(key, self.labels): x for key, x in self.class_weights.items()}
        return np.array([given.get(label, 1) for label in self.labels], np.float32)[gold]

    def check(self, data: Documents) -> None:
        if (novel := np.flatnonzero(self.targets(data) < 0)).size:
            names = listed(sorted(set(data.select(novel).labels or ())))
            if len(novel) == len(data) > 10:
                raise UserError(
                    f"{data.source}: its labels ({names}) are not those of the training data "
                    f"({listed(self.labels)})."
                )
            log.warning(
                f"{data.where(novel[0])}: labels that are not in the training data will count as "
                f"misses: {names}"
            )

    def statistics(self, data: Documents, classified: Classified) -> Statistics:
        return class_metrics.outcomes(data.classes, Column(self.labels, classified.ids))

    def metrics(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return class_metrics.from_outcomes(totals["outcomes"], self.labels)

    def tag_lists(self, data: Documents, classified: Classified) -> list[str]:
        return Column(self.labels, classified.ids).strings()

    def records(self, data: Documents, classified: Classified) -> Iterator[dict[str, Any]]:
        name, confidences = classified.unit, classified.confidences
        best = confidences.max(1, initial=-np.inf).round(6).tolist()
        pairs = zip(self.tag_lists(data, classified), best, strict=True)
        records: list[dict[str, Any]] = [{"label": label, name: value} for label, value in pairs]
        if classified.n_best:
            ranks = np.argsort(-classified.scores, 1, "stable")[:, : classified.n_best].tolist()
            rounded = confidences.round(6).tolist()
            for record, own, values in zip(records, ranks, rounded, strict=True):
                record["n_best"] = [{"label": self.labels[c], name: values[c]} for c in own]
        if data.labels:
            for record, text, gold in zip(records, data.texts, data.labels, strict=True):
                record.update(gold=gold, text=text)
        return iter(records)

    def render(self, data: Documents, classified: Classified, format: str | None) -> Iterator[str]:
        records = list(self.records(replace(data, labels=None), classified))
        return class_output.render(data, records, format, classified.unit, self.labels)
