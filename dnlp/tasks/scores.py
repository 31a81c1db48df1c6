"""A language model's scores of a text: its metrics and its output."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from dnlp.data.arrays import Ragged
from dnlp.data.files import json_line
from dnlp.errors import UserError
from dnlp.features.text import END, lines_of
from dnlp.features.units import UNKNOWN, Spelled, composed
from dnlp.tasks import spreadsheet
from dnlp.tasks.base import Statistics, percent
from dnlp.tasks.predictor import perplexity


@dataclass(frozen=True)
class Scores:
    spelled: Spelled
    log_probs: np.ndarray  # Of each of its tokens.

    @cached_property
    def _lines(self) -> Ragged:
        return lines_of(self.spelled.tokens)

    @cached_property
    def _totals(self) -> np.ndarray:
        return self._lines.sums(self.log_probs, np.float64)

    def statistics(self) -> Statistics:
        text, types, lines = self.spelled.text, self.spelled.types, self._lines
        unknown = unknown_words = np.flatnonzero(lines.values == UNKNOWN)
        words, known = lines, self.log_probs.copy()
        known[unknown] = 0
        if self.spelled.units.kind != "words":
            has_unknown = types.sums(types.values == UNKNOWN, np.int64) > 0
            words, unknown_words = lines_of(text.words), np.flatnonzero(has_unknown[text.words])
        # A word's bytes include the space or line break after it. A blank line has only its break.
        spellings = np.frombuffer(composed(" ".join([*text.types, ""])).encode(), np.uint8)
        sizes = np.diff(np.flatnonzero(spellings == ord(" ")), prepend=-1).astype(np.int32)
        sizes[END] = 0
        return {
            "log_probability": self._totals,
            "tokens": lines.lengths,
            "words": words.lengths - 1,
            "bytes": words.sums(sizes.take(text.words), np.int32).clip(1),
            "unknown_words": words.tally(unknown_words),
            "known_tokens": lines.lengths - lines.tally(unknown),
            "known_log_probability": lines.sums(known, np.float64),
        }

    @staticmethod
    def metrics(totals: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "perplexity": perplexity(totals["log_probability"], totals["tokens"]),
            "bits_per_byte": -totals["log_probability"] / math.log(2) / totals["bytes"],
            "unknown_rate": percent(totals["unknown_words"], totals["words"]),
            "known_perplexity": perplexity(totals["known_log_probability"], totals["known_tokens"]),
        } | {name: totals[name] for name in ("tokens", "words", "bytes")}

    def _by_line(self) -> Iterator[tuple[float, float, str]]:
        means = perplexity(self._totals, self._lines.lengths)
        return zip(self._totals.tolist(), means, self.spelled.text.strings(), strict=True)

    def records(self) -> Iterator[dict[str, Any]]:
        """Those of separate inputs also list each token."""
        names, spans = self.spelled.units.names, pairwise(self._lines.offsets.tolist())
        for (total, mean, line), (start, stop) in zip(self._by_line(), spans, strict=True):
            record = {
                "text": line,
                "log_probability": round(total, 5),
                "perplexity": round(mean, 5),
            }
            if self.spelled.text.originals is not None:
                record["tokens"] = [names[x] for x in self.spelled.tokens[start:stop].tolist()]
                own = self.log_probs[start:stop].astype(float)
                record["log_probabilities"] = own.round(5).tolist()
            yield record

    def render(self, format: str | None) -> Iterator[str]:
        text = self.spelled.text
        if (format := format or text.usual_output) == "jsonl":
            return map(json_line, text.with_fields(self.records()))
        if format != "text":
            raise UserError(f"Scores of text have no --format {format}. Use text or jsonl.")
        return (
            f"{total:.4f}\t{mean:.2f}\t{spreadsheet.inert(' '.join(line.split()))}"
            for total, mean, line in self._by_line()
        )
