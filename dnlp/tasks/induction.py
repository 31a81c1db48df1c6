"""Finding parts of speech with no labels."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dnlp.data import readers
from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus
from dnlp.data.files import name_of, suffix
from dnlp.data.readers import Columns, Settings
from dnlp.errors import UserError
from dnlp.tasks.base import Statistics, percent
from dnlp.tasks.predictions import Tagging
from dnlp.tasks.tagging import TokenTagging

log = logging.getLogger(__name__)


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


class TagInduction(TokenTagging):
    """Tags each token with one of some `states`. A file's own tags serve only to score them.

    `many_to_one` is the accuracy when each state stands for its commonest tag. `v_measure` is the
    harmonic mean of `homogeneity`, the share of the tags' entropy that the states explain, and
    `completeness`, the converse (Rosenberg and Hirschberg, 2007).
    """

    metric, is_unsupervised, has_quick_epochs = "v_measure", True, True

    def __init__(self, states: int = 45, unknown_tag: str | None = "_") -> None:
        super().__init__(unknown_tag)
        if states < 2:
            raise UserError(f"states must be 2 or more, got {states}")
        self.states = states
        self._gold: list[str] = []  # Only for telling a file of tagged columns from raw text.

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"gold": self._gold}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._gold = state["gold"]

    def is_tag(self, field: str) -> bool:
        return field in self._gold or field in self.labels

    def _guess(self, lines: list[str], path: str | Path, labelled: bool, columns: Columns) -> str:
        """Training data may be raw text. What may as well be columns is taken to be."""
        if columns or not labelled:
            return super()._guess(lines, path, labelled, columns)
        try:
            format = readers.guess_format(lines, path, False, self.is_tag)
        except UserError:
            return "columns"
        if format == "text" and self.labels:
            raise UserError(
                f"{name_of(path)}: scoring takes a tagged file, and this looks like raw text. If "
                "it is tagged, name its columns, as in data.columns=[word,tag] or --columns."
            )
        if format == "text" and suffix(path) == ".csv":
            raise UserError(f"{path}: this is a table. Save its texts alone, one on each line.")
        return format

    def _corpus(
        self,
        lines: list[str],
        path: str | Path,
        format: str,
        settings: Settings,
        is_remembered: bool,
    ) -> Corpus:
        if not self.labels:  # The training data needs no tags.
            untagged = readers.parse(lines, path, format, replace(settings, labelled=False))
            if not _has_tags(untagged, settings):
                return untagged
        return super()._corpus(lines, path, format, settings, is_remembered)

    def fit(self, train: Corpus, columns: Columns = None, language: str = "en", **_: Any) -> None:
        if not len(train.words.ids):
            raise UserError(f"{train.source}: there is no text in this file.")
        self._remember(train, columns, language)
        self.labels = [f"S{state}" for state in range(self.states)]
        self._gold = self._find_labels(train)
        log.info(
            f"Inducing {self.states} tags from {len(train.sentences):,} sentences and "
            f"{len(train.words.ids):,} tokens."
        )

    def is_scored(self, train: Corpus) -> bool:
        return bool(self._gold)

    def _novel(self, corpus: Corpus) -> np.ndarray:
        return np.zeros(len(corpus.words.ids), bool)

    def statistics(self, corpus: Corpus, tagging: Tagging) -> Statistics:
        """The outcome of a token is its state and its tag."""
        tags, scored = corpus.tags, ~self.uncertain(corpus)
        pairs = (tagging.ids * len(tags.types) + tags.ids)[scored]
        seen, ids = np.unique(pairs, return_inverse=True)
        names = ["{} {}".format(*divmod(pair, len(tags.types))) for pair in seen.tolist()]
        return {"pairs": Column(names, ids)}

    def metrics(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        states, tags = np.array([pair.split() for pair in totals["pairs"]], np.int64).T
        table = np.zeros((self.states, tags.max() + 1))
        table[states, tags] = list(totals["pairs"].values())
        of_tags, of_states = _entropy(table.sum(0)), _entropy(table.sum(1))
        shared = max(0.0, of_tags + of_states - _entropy(table))
        return {
            "many_to_one": percent(float(table.max(1).sum()), float(table.sum())),
            "v_measure": _explained(2 * shared, of_tags + of_states),
            "homogeneity": _explained(shared, of_tags),
            "completeness": _explained(shared, of_states),
            "tokens": int(table.sum()),
        }


def _explained(shared: float, entropy: float) -> float:
    return percent(shared, entropy) if entropy else 100.0


def _has_tags(untagged: Corpus, settings: Settings) -> bool:
    """Whether reading it with tags should succeed, so that a failure is a mistake to report."""
    if untagged.format == "jsonl" and untagged.examples:
        return settings.places("tokens", "tags").get("tag") in (untagged.examples[0].extra or {})
    if untagged.format == "columns" and untagged.examples:
        names, rows = settings.names(), readers.columns.split_rows(untagged.lines[:100])
        return "tag" in names if names else readers.columns.usual_width(rows)[0] > 1
    return untagged.format != "text"
