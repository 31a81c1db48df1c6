"""Choosing the next word among candidates, as in CS287's homework 3.

A question is two lines: `Q` and the candidates, then `C` and the start of a sentence. Its last
word is the answer, or a mark such as `_1_`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dnlp.data.files import json_line
from dnlp.data.sentences import words_of
from dnlp.errors import UserError
from dnlp.features.text import END
from dnlp.features.units import UNKNOWN, Units
from dnlp.tasks import spreadsheet
from dnlp.tasks.base import Statistics, percent
from dnlp.tasks.predictor import Predictor, perplexity

_IS_HIDDEN = re.compile(r"_\d*_").fullmatch
_AT_ONCE = 256


@dataclass(frozen=True)
class Blank:
    candidates: list[str]
    context: list[str]
    answer: str | None


class Blanks(list[Blank]):
    def select(self, indices: np.ndarray) -> "Blanks":
        return Blanks(np.array(self, object)[indices])


def read(lines: Iterable[str], source: str, labelled: bool) -> Blanks:
    rows = [(number, row) for number, line in enumerate(lines, 1) if (row := words_of(line))]
    for i, (number, row) in enumerate(rows):
        if row[0] != "QC"[i % 2] or len(row) < 2 or (i == len(rows) - 1 and row[0] == "Q"):
            raise UserError(f"{source}:{number}: expected a line of Q and words, then one of C.")
    blanks = Blanks()
    for (first, question), (number, sentence) in zip(rows[::2], rows[1::2], strict=True):
        (_, *candidates), (_, *context, last) = question, sentence
        if blanks and len(candidates) != len(blanks[0].candidates):
            raise UserError(f"{source}:{first}: expected {len(blanks[0].candidates)} candidates.")
        if labelled and _IS_HIDDEN(last):
            raise UserError(f"{source}:{number}: the answer is hidden, so use `dnlp predict`.")
        if not (_IS_HIDDEN(last) or last in candidates):
            raise UserError(f"{source}:{number}: '{last}' is no candidate, nor a mark like _1_.")
        blanks.append(Blank(candidates, context, None if _IS_HIDDEN(last) else last))
    if labelled and not blanks:
        raise UserError(f"{source}: there are no questions in this file.")
    return blanks


@dataclass(frozen=True)
class Filled:
    blanks: list[Blank]
    probabilities: list[dict[str, float]]  # Of each distinct candidate.

    @classmethod
    def by(cls, model: Predictor, units: Units, blanks: list[Blank]) -> "Filled":
        if units.kind != "words":
            raise UserError(f"Blanks need a model of words, and this is one of {units.noun}.")
        lengths = np.array([len(x.context) for x in blanks])
        found: dict[int, dict[str, float]] = {}
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, -(-len(rows) // _AT_ONCE)):
                own = [blanks[i] for i in batch]
                contexts = np.array([[END, *units.spell(x.context).values] for x in own])
                candidates = np.array([units.spell(x.candidates).values for x in own])
                log_probs = model.choices(
                    model.advance(model.blank(len(own)), contexts), candidates
                )
                shares = map(_share_out, own, candidates, log_probs)
                found |= dict(zip(batch.tolist(), shares, strict=True))
        return cls(blanks, [found[i] for i in range(len(blanks))])

    def statistics(self) -> Statistics:
        records = list(self.records())
        pairs = zip(self.probabilities, records, strict=True)
        with np.errstate(divide="ignore"):
            log_probs = np.log([shares[record["gold"]] for shares, record in pairs])
        correct = np.array([record["word"] == record["gold"] for record in records])
        return {"log_probability": log_probs, "correct": correct, "blanks": np.ones_like(correct)}

    @staticmethod
    def metrics(totals: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "perplexity": perplexity(totals["log_probability"], totals["blanks"]),
            "accuracy": percent(totals["correct"], totals["blanks"]),
            "blanks": totals["blanks"],
        }

    def records(self) -> Iterator[dict[str, Any]]:
        for blank, shares in zip(self.blanks, self.probabilities, strict=True):
            word = max(shares, key=shares.__getitem__)
            record = {"text": " ".join(blank.context), "word": word, "probability": shares[word]}
            yield record | {"candidates": shares} | ({"gold": blank.answer} if blank.answer else {})

    def render(self, format: str | None) -> Iterator[str]:
        if format == "kaggle":
            return self._kaggle()
        if format not in (None, "text", "jsonl"):
            raise UserError(f"Blanks have no --format {format}. Use text, jsonl or kaggle.")
        if format == "jsonl":
            return map(json_line, self.records())
        return (f"{x['text']} {x['word']}".lstrip() for x in self.records())

    def _kaggle(self) -> Iterator[str]:
        width = len(self.blanks[0].candidates) if self.blanks else 0
        yield spreadsheet.row(["ID", *(f"Class{i + 1}" for i in range(width))])
        for number, (blank, shares) in enumerate(zip(self.blanks, self.probabilities, strict=True)):
            cells = (shares[word] / blank.candidates.count(word) for word in blank.candidates)
            yield spreadsheet.row([number + 1, *(f"{cell:.7g}" for cell in cells)])


def _share_out(blank: Blank, units: np.ndarray, log_probs: np.ndarray) -> dict[str, float]:
    """Renormalise. Unknown candidates divide the unknown word's probability between them."""
    places = list({word: i for i, word in enumerate(blank.candidates)}.values())
    is_unknown, scores = units[places] == UNKNOWN, log_probs[places].astype(float)
    weights = np.exp(scores - scores.max()) if np.isfinite(scores.max()) else np.ones(len(places))
    weights[is_unknown] /= max(1, is_unknown.sum())
    words = (blank.candidates[i] for i in places)
    return dict(zip(words, (weights / weights.sum()).tolist(), strict=True))
