"""A vector for each line of a text: its metrics and its output."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dnlp.data.files import json_line
from dnlp.data.vector_files import as_text
from dnlp.errors import UserError
from dnlp.features.ranks import Ranks
from dnlp.features.text import Text
from dnlp.tasks.base import Statistics, percent


@dataclass(frozen=True)
class Embedded:
    text: Text
    ranks: Ranks
    embed: Callable[[Text], np.ndarray]  # Not needed for the metrics, and so not yet called.

    def statistics(self) -> Statistics:
        return dict(zip(["words", "known_words"], self.ranks.coverage(self.text), strict=True))

    @staticmethod
    def metrics(totals: Mapping[str, Any]) -> dict[str, Any]:
        coverage = percent(totals["known_words"], totals["words"])
        return {"coverage": coverage, "words": totals["words"]}

    def records(self) -> Iterator[dict[str, Any]]:
        key, names = ("name", self.text.names) if self.text.names else ("text", self.text.strings())
        counts = (x.tolist() for x in self.ranks.coverage(self.text))
        rows = self.embed(self.text).astype(float).round(6)
        for name, row, words, known in zip(names, rows, *counts, strict=True):
            yield {key: name, "vector": row.tolist(), "words": words, "known_words": known}

    def render(self, format: str | None) -> Iterator[str]:
        if (format := format or self.text.usual_output) == "jsonl":
            return map(json_line, self.text.with_fields(self.records()))
        if format != "text":
            raise UserError(f"Vectors of texts have no --format {format}. Use text or jsonl.")
        return as_text(self.embed(self.text), digits=6)
