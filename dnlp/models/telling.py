"""Which features tell the classes apart in the training data, whatever the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dnlp.features.bags import Bags
from dnlp.kernels.cpu.bags import count_texts
from dnlp.models.description import strongest

_FEWEST_TEXTS = 3  # Rarer features are most of them, and tell little.


@dataclass(frozen=True)
class TextCounts:
    features: np.ndarray  # The first is the bias, which every text has.
    texts: np.ndarray  # (features, C) how many texts of each class have each.

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int32), np.empty((0, 0), np.int32))

    @classmethod
    def of(cls, bags: Bags, gold: np.ndarray, size: int) -> Self:
        fewest = _FEWEST_TEXTS if len(gold) > 100 else 1
        return cls(*count_texts(bags.features, bags.offsets, gold, size, fewest))

    def log_odds(self) -> np.ndarray:
        """Of a feature in a class's texts, against those in the others. Each count gains a half."""
        present, absent = self.texts, self.texts[0] - self.texts
        elsewhere = [x.sum(1, keepdims=True) - x for x in (present, absent)]
        return np.log(
            (present + 0.5) / (absent + 0.5) * (elsewhere[1] + 0.5) / (elsewhere[0] + 0.5)
        )

    def information_gain(self) -> np.ndarray:
        """The bits that a feature's presence or absence tells of the class."""

        def entropy_times_texts(counts: np.ndarray) -> np.ndarray:
            totals = counts.sum(-1, keepdims=True)
            return (counts * np.log2(totals.clip(1) / counts.clip(1))).sum(-1)

        left = entropy_times_texts(self.texts) + entropy_times_texts(self.texts[0] - self.texts)
        return (entropy_times_texts(self.texts[0]) - left) / self.texts[0].sum()

    def describe(
        self, labels: Sequence[str], name: Callable[[int], str], top: int
    ) -> dict[str, Any]:
        def best(values: np.ndarray) -> list[tuple[str, float]]:
            places = 1 + strongest(values[1:], top, above=0)
            return [(name(int(self.features[i])), float(values[i])) for i in places]

        # A tuned model may have had no text of its last classes.
        odds = dict(zip(labels, map(best, self.log_odds().T), strict=False))
        return {"log_odds": odds, "information_gain": best(self.information_gain())}
