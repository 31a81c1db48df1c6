"""What the classifiers over bags of n-grams share."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data.documents import Documents
from dnlp.features.bags import Bags, NGrams
from dnlp.kernels.cpu.bags import score_bags, total_by_class
from dnlp.kernels.cpu.simd import zero_table
from dnlp.models import description
from dnlp.models.telling import TextCounts
from dnlp.tasks.classification import Classification, Classified

log = logging.getLogger(__name__)

_CHARACTERS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Encoded:
    """Training data as numbers."""

    bags: Bags
    gold: np.ndarray
    costs: np.ndarray  # The weight of each text's class.
    tokens: int

    def __len__(self) -> int:
        return len(self.gold)


class BagClassifier:
    """Scores a text by summing the rows of `table` for its n-grams, and row 0 as a bias."""

    probabilistic, ranks_classes = True, True

    def __init__(self, task: Classification, ngrams: NGrams, width: int, device: str) -> None:
        self.task, self.ngrams, self.width, self.wanted_device = task, ngrams, width, device
        self.table, self.counts = zero_table(0, width), TextCounts.empty()

    @property
    def weights(self) -> np.ndarray:
        """(F, width) the table without its padding."""
        return self.table[:, : self.width]

    def encode(self, train: Documents) -> Encoded:
        """Size the model to its training data, unless it has been loaded from a checkpoint."""
        words, gold = self.task.word_ids(train), self.task.targets(train)
        bags = self.ngrams.fit(words)
        if len(self.table) != len(self.ngrams):
            self.counts = TextCounts.of(bags, gold, len(self.ngrams))
            self.table = zero_table(len(self.ngrams), self.width)
        log.info(f"The texts hold {len(self.ngrams) - self.ngrams.first:,} n-grams.")
        return Encoded(bags, gold, self.task.costs(train), len(words.values))

    def warn_of_device(self, mend: str = "") -> None:
        if self.wanted_device not in ("auto", "cpu"):
            log.info(f"This learner runs on the CPU and not on {self.wanted_device}.{mend}")

    def totals(self, data: Encoded) -> np.ndarray:
        """(F, C) each feature's values, summed over the texts of each class."""
        totals = np.zeros((len(self.table), len(self.task.labels)))
        total_by_class(tuple(data.bags), data.gold, data.costs, totals)
        return totals

    def _by_class(self, sums: np.ndarray) -> np.ndarray:
        """Scores for the classes from sums of `weights`."""
        return sums

    def predict(self, data: Documents, n_best: int | None = None) -> Classified:
        def score(texts: list[str]) -> np.ndarray:
            bags = self.ngrams(self.task.vocabulary.number(texts))
            return self._by_class(score_bags(tuple(bags), self.table)[:, : self.width])

        parts = 1 + sum(map(len, data.texts)) // _CHARACTERS_AT_ONCE
        size = max(1, -(-len(data) // parts))
        scores = cores.map_over(
            score, [data.texts[i : i + size] for i in range(0, len(data) or 1, size)]
        )
        return Classified(np.concatenate(scores), self.probabilistic, n_best)

    def describe(self, top: int) -> dict[str, Any]:
        def name(feature: int) -> str:
            return self.ngrams.name(feature, self.task.vocabulary.strings)

        weights = self._by_class(self.weights)
        weights = weights - weights.mean(1, keepdims=True)  # What all classes share tells nothing.
        weights[0] = 0
        strongest = {
            label: [(name(x), float(own[x])) for x in description.strongest(own, top, above=0)]
            for label, own in zip(self.task.labels, weights.T, strict=True)
        }
        size = {
            "words": len(self.task.vocabulary.strings),
            "features": len(self.ngrams) - self.ngrams.first,
        }
        report = {"size": size, "features": strongest}
        return report | self.counts.describe(self.task.labels, name, top)

    def state_dict(self) -> dict[str, Any]:
        state = {"ngrams": self.ngrams.state_dict(), "counts": dict(vars(self.counts))}
        return state | {"weights": self.weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.ngrams.load_state_dict(state["ngrams"])
        self.table, self.counts = zero_table(*state["weights"].shape), TextCounts(**state["counts"])
        self.weights[:] = state["weights"]
