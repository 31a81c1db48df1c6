"""Naive Bayes for tagging each token on its own."""

from collections.abc import Iterable

import numpy as np

from dnlp.errors import require_positive
from dnlp.models.feature_weights import FeatureSource
from dnlp.models.lattice_tagger import CountedTagger, Encoded
from dnlp.models.linear import FeatureTagger
from dnlp.tasks.tagging import TokenTagging


class NaiveBayesTagger(FeatureTagger, CountedTagger):
    """Given the tag, each template draws its value from a multinomial of its own.

    The log probabilities are the weights of a linear model, and the prior is the same transition
    from every tag. A value that was never seen says nothing about the tag.

    Args:
        alpha: added to every count.
    """

    unfit_learners = ("lbfgs", "perceptron")

    def __init__(
        self, task: TokenTagging, features: FeatureSource, alpha: float = 0.1, device: str = "auto"
    ) -> None:
        super().__init__(task, features, "all", transitions=False, device=device)
        require_positive(alpha=alpha)
        self.alpha = alpha

    def estimate(self, data: Encoded, counts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        total = self.layout.zeros()
        for block, (by_token, steps) in zip(data.blocks, counts, strict=True):
            self._accumulate(data, block, by_token, steps, total)
        pairs, templates = self.layout.table(total) + self.alpha, self.features.conjunction_of
        sums = np.zeros((len(self.features.conjunctions), len(self.labels)))
        np.add.at(sums, templates, pairs)
        self.layout.table(self.weights)[:] = np.log(pairs / sums[templates])
        tags = self.layout.transitions(total)[:, :-1].sum(0) + self.alpha
        self.layout.transitions(self.weights)[:, :-1] = np.log(tags / tags.sum())

    def _evidence_for(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's term of the divergence of the label's distribution from the mean."""
        table = self.layout.table(self.weights)
        overall = np.exp(table) @ np.exp(self.layout.transitions(self.weights)[0, :-1])
        return np.arange(len(table)), np.exp(table[:, label]) * (table[:, label] - np.log(overall))
