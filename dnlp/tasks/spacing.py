"""Restoring the spaces of a text with a language model, as in CS287's homework 4."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from dnlp.data.arrays import Ragged
from dnlp.data.files import json_line
from dnlp.data.sentences import SPACE
from dnlp.data.tokenizer import characters
from dnlp.errors import UserError, require_positive, require_rate
from dnlp.features.text import END, Text, lines_of, whole_lines
from dnlp.tasks import space_search
from dnlp.tasks.base import Statistics, percent
from dnlp.tasks.language import TextTask
from dnlp.tasks.predictor import Predictor, perplexity

_LONGEST_HISTORY, _RECURRENT_HISTORY = 12, 4  # Which make 233 states, and 5.


@dataclass(frozen=True)
class Spaced:
    text: Text
    lines: Ragged  # The characters of each, and `END`.
    given: np.ndarray  # For each of those, whether the text has a space before it...
    found: np.ndarray  # ...whether the model puts one there...
    chances: np.ndarray | None  # ...and its probability of that after the text's own start.

    def statistics(self) -> Statistics:
        assert self.chances is not None
        gold, found, right = (
            self.lines.sums(x, np.int64) for x in (self.given, self.found, self.given & self.found)
        )
        with np.errstate(divide="ignore"):
            log_probs = np.log(np.where(self.given, self.chances, 1 - self.chances))
        return {
            "log_probability": self.lines.sums(log_probs, np.float64),
            "symbols": self.lines.lengths + gold,
            "squared_error": (found - gold) ** 2,
            "lines": np.ones_like(gold),
        } | {"spaces": gold, "found": found, "right": right}

    def records(self) -> Iterator[dict[str, Any]]:
        spellings = [characters(word) for word in self.text.types]
        spellings[END] = [""]
        letters = [x for word in self.text.words.tolist() for x in spellings[word]]

        def words(start: int, stop: int, spaced: np.ndarray) -> list[str]:
            cuts = [start, *(start + np.flatnonzero(spaced[start:stop])).tolist(), stop]
            return ["".join(letters[a:b]) for a, b in pairwise(cuts) if letters[a]]

        for line in pairwise(self.lines.offsets.tolist()):
            tokens = words(*line, self.found)
            record = {"segmented": " ".join(tokens), "tokens": tokens}
            yield record if self.chances is None else record | {"gold": words(*line, self.given)}

    def render(self, format: str | None) -> Iterator[str]:
        if (format := format or self.text.usual_output) == "kaggle":
            counts = self.lines.sums(self.found, np.int64).tolist()
            return iter(["ID,Count", *(f"{i},{count}" for i, count in enumerate(counts, 1))])
        if format == "jsonl":
            return map(json_line, self.text.with_fields(self.records()))
        if format != "text":
            raise UserError(f"Segmented text has no --format {format}. Use text, jsonl or kaggle.")
        return (record["segmented"] for record in self.records())


class Spacing(TextTask):
    """Learns from spaced text. Scored by the perplexity of whether each symbol is a space, the
    squared error of each line's count of spaces, and the F1 of the spaces.

    Args:
        decode: `viterbi` finds the likeliest text; `greedy` decides each space in turn.
        threshold: the probability over which `greedy` adds a space.
        history: `viterbi` merges paths that agree on this many symbols. By default it is the
            model's own context, which is exact, or else 4.
        min_count: a rarer character is unknown.
    """

    decoders = ("viterbi", "greedy")

    def __init__(
        self,
        decode: Literal["viterbi", "greedy"] = "viterbi",
        threshold: float = 0.5,
        history: int | None = None,
        min_count: int = 1,
    ) -> None:
        super().__init__("characters", min_count)
        require_rate(threshold=threshold)
        require_positive(history=history)
        if (history or 0) > _LONGEST_HISTORY:
            raise UserError(f"history must be at most {_LONGEST_HISTORY}, got {history}")
        self.decode, self.threshold, self.history = decode, threshold, history

    def _read(self, part: Any, source: str, labelled: bool, settings: Mapping[str, Any]) -> Text:
        text = super()._read(part, source, labelled, settings)
        neighbours = (((x[1:] != END) & (x[:-1] != END)).any() for x in whole_lines(text.words))
        if labelled and not any(neighbours):
            raise UserError(f"{source}: no line has spaces between its words.")
        if not labelled and text.format == "chars":  # Its <space> marks are the answers.
            return Text.of_inputs([x.replace(" ", "") for x in text.strings()], source)
        return text

    def ask(self, model: Predictor, text: Text, decode: str | None = None) -> Spaced:
        if self.units.kind != "characters":
            raise UserError(f"Spacing needs a model of characters, not of {self.units.noun}.")
        tokens, space = self.spell(text).tokens, self.units.ids[SPACE]
        lines, given = (
            lines_of(tokens[tokens != space]),
            np.roll(tokens == space, 1)[tokens != space],
        )
        is_inner = (lines.values != END) & (np.roll(lines.values, 1) != END)
        is_scored = text.originals is None
        kept = given & (not is_scored)  # Spaces that an input already has.

        def greedy(forced: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
            thresholds = np.where(forced, -1, np.where(is_inner, threshold, 1))
            return space_search.greedy(model, lines, space, thresholds)

        if (decode or self.decode) == "greedy":
            found = greedy(kept, self.threshold)[0]
        else:
            own = _RECURRENT_HISTORY if model.context is None else model.context
            history = self.history or min(own, _LONGEST_HISTORY)
            found = space_search.viterbi(model, lines, space, np.array([~kept, is_inner]), history)
        return Spaced(text, lines, given, found, greedy(given, 1)[1] if is_scored else None)

    def metrics(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "perplexity": perplexity(totals["log_probability"], totals["symbols"]),
            "squared_error": totals["squared_error"] / totals["lines"],
            "f1": percent(2 * totals["right"], totals["found"] + totals["spaces"]),
            "precision": percent(totals["right"], totals["found"]),
            "recall": percent(totals["right"], totals["spaces"]),
        } | {name: totals[name] for name in ("lines", "spaces")}
