"""The linear chain over sparse features: a CRF or a perceptron, depending on its learner."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dnlp.data.arrays import Ragged
from dnlp.data.corpus import Corpus
from dnlp.kernels.cpu.linear import mark_pairs
from dnlp.models import description
from dnlp.models.feature_weights import FeatureSource, FeatureWeights
from dnlp.models.lattice_tagger import Encoded, LatticeTagger
from dnlp.models.sparse import Pairs
from dnlp.structs.lattice import Lattice
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging


class FeatureTagger(FeatureWeights, LatticeTagger):
    """A path scores the weights of its tags' features, and of its transitions.

    Args:
        features, pairs, min_count: as for `FeatureWeights`.
        transitions: without them, this is logistic regression on each token.
    """

    scores_spans = False

    def __init__(
        self,
        task: TokenTagging,
        features: FeatureSource,
        pairs: Pairs = "frequent",
        min_count: int = 1,
        transitions: bool = True,
        constrained: bool = True,
        device: str = "auto",
    ) -> None:
        LatticeTagger.__init__(self, task, constrained, device)
        FeatureWeights.__init__(self, features, pairs, min_count)
        self.has_transitions = transitions

    def check(self, splits: Mapping[str, Corpus]) -> None:
        self.features.check(self.scores_spans)
        for corpus in splits.values():
            for name in self.features.columns:
                corpus.column(name)
        if (gazetteers := self.features.gazetteers).titles:
            gazetteers.report(splits["train"])
            if isinstance(task := self.task, SpanTagging):
                gazetteers.warn_of_leaks(
                    {name: (x, task.gold_spans(x)) for name, x in splits.items()}
                )

    def encode(self, corpus: Corpus) -> Encoded:
        self.features.check(self.scores_spans)
        self.forget_inputs()
        data = self._find_features(corpus)
        size = len(self.labels)
        seen = np.zeros((len(self.features), -(-size // 8)), np.uint8)
        steps = np.zeros(self.barriers.shape)
        for block in data.blocks:
            possible, transitions = self._evidence(data, block)
            rows = self._rows(data.inputs, block)
            mark_pairs(rows.values, rows.offsets, np.packbits(possible > 0, axis=1), seen)
            steps += transitions
        learned = (self.barriers == 0) & ((steps > 0) | (self.pairs != "seen"))
        self._lay_out(data.inputs, seen, learned & self.has_transitions)
        return data

    def _find_features(self, corpus: Corpus) -> Encoded:
        gold = self.task.targets(corpus)[:]
        return Encoded(self.features.fit(corpus), corpus.sentences.offsets, gold)

    def _evidence(self, data: Encoded, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How often each row of features has each label, and how often each transition occurs."""
        shape = self._score_shape(block[-1] - block[0])
        blank = Lattice.of(np.zeros(shape, np.float32), self.barriers, block)
        labelled, transitions = blank.evidence(data.gold_of(block))
        return self._by_row(labelled), transitions

    def read(self, corpus: Corpus) -> Ragged:
        return self.layout.arrange(self.features(corpus))

    def _rows(self, inputs: Ragged, block: np.ndarray) -> Ragged:
        each = self.features.rows_per_token
        return Ragged(inputs.values, inputs.offsets[block[0] * each : block[-1] * each + 1])

    def _score_shape(self, tokens: int) -> tuple[int, ...]:
        return tokens, len(self.labels)

    def _from_rows(self, by_row: np.ndarray) -> np.ndarray:
        """A lattice's scores from those of the rows of features. In a chain, a row is a token."""
        return by_row

    def _by_row(self, by_score: np.ndarray) -> np.ndarray:
        """The transpose of `_from_rows`."""
        return by_score

    def _linear_lattice(self, inputs: Ragged, block: np.ndarray) -> Lattice:
        scores = self._from_rows(self.layout.score(self._rows(inputs, block), self.weights))
        return Lattice.of(scores, self.layout.transitions(self.weights) + self.barriers, block)

    def lattice(self, inputs: Ragged, block: np.ndarray) -> Lattice:
        return self._linear_lattice(inputs, block)

    def _loss(self, lattice: Lattice, gold: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        return lattice.loss(gold)

    def _accumulate(
        self,
        data: Encoded,
        block: np.ndarray,
        by_row: np.ndarray,
        by_transition: np.ndarray,
        total: np.ndarray,
    ) -> None:
        self.layout.add(self._rows(data.inputs, block), by_row, total)
        self.layout.transitions(total)[:] += by_transition

    def add_gradient(self, data: Encoded, block: np.ndarray, gradient: np.ndarray) -> float:
        """Return a block's negative log likelihood, and add its gradient to `gradient`."""
        lattice = self._linear_lattice(data.inputs, block)
        loss, by_score, by_transition = self._loss(lattice, data.gold_of(block))
        self._accumulate(data, block, self._by_row(by_score), by_transition, gradient)
        return loss

    def named_transitions(self) -> description.Transitions | None:
        transitions = self.layout.transitions(self.weights) + self.barriers
        return description.transitions(transitions, self.labels) if self.has_transitions else None

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"probabilistic": self.probabilistic}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.forget_inputs()
        super().load_state_dict(state)
        self.probabilistic = state["probabilistic"]
