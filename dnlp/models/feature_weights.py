"""What the taggers and the parser over feature templates share: a weight for feature and label."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from dnlp.data.arrays import Ragged
from dnlp.errors import require_positive
from dnlp.features.extractor import Features, Templates
from dnlp.models import description
from dnlp.models.sparse import Pairs, SparseLayout, count_uses, lay_out

log = logging.getLogger(__name__)

FeatureSource = Callable[[], Features] | Templates


class FeatureWeights:
    """A flat vector of them, which is sized to the training data.

    Args:
        features: templates, or what builds their `Features`.
        pairs: which pairs of a feature and a label have a weight. `seen` is those in the training
            data, as in CRFsuite. `frequent` adds all the pairs of frequent features, and all
            transitions, so that they can also count against a label. `all` takes the most memory.
        min_count: features that fire less often have no weights.
    """

    labels: list[str]
    layout: SparseLayout
    weights: np.ndarray
    free: np.ndarray  # While training: true on the weights that can be learned.

    def __init__(self, features: FeatureSource, pairs: Pairs, min_count: int) -> None:
        require_positive(min_count=min_count)
        self.features = features() if callable(features) else Features(features)
        self.pairs, self.min_count = pairs, min_count

    def _lay_out(self, rows: Ragged, seen: np.ndarray, transitions: Any = False) -> None:
        """`seen` is as for `lay_out`, and `transitions` is true on those that are learned."""
        self.layout, self.free = lay_out(
            self.features, rows, seen, len(self.labels), self.pairs, self.min_count
        )
        self.layout.transitions(self.free)[:] = transitions
        self.weights = self.layout.zeros()
        log.info(
            f"{len(self.features.conjunctions)} templates find {len(self.features):,} features, "
            f"which have {self.free.sum():,} weights."
        )

    def uses(self, data: Any) -> np.ndarray:
        """About how often each weight is read in a pass over the data."""
        counts, uses = count_uses(data.inputs, len(self.features)), self.layout.zeros()
        self.layout.table(uses)[:] = counts[: self.layout.full, None]
        self.layout.rare(uses)[:] = counts[self.layout.full :].repeat(np.diff(self.layout.bounds))
        self.layout.transitions(uses)[:] = data.tokens / len(self.labels)
        return uses

    def describe(self, top: int) -> dict[str, Any]:
        size = {"templates": len(self.features.conjunctions), "features": len(self.features)}
        size["nonzero weights"] = int(np.count_nonzero(self.weights))
        found = {}
        for i, label in enumerate(self.labels):
            features, weights = self._evidence_for(i)
            best = description.strongest(weights, top, above=0)
            found[label] = features[best].tolist(), weights[best].tolist()
        names = iter(self.features.names([x for features, _ in found.values() for x in features]))
        strongest = {label: [(next(names), x) for x in found[label][1]] for label in found}
        return {"size": size, "features": strongest}

    def _evidence_for(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.of_label(self.weights, label)

    def state_dict(self) -> dict[str, Any]:
        state = {"features": self.features.state_dict(), "layout": dict(vars(self.layout))}
        return state | {"weights": self.weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.features.load_state_dict(state["features"])
        self.layout = SparseLayout(**state["layout"])
        self.weights = self.layout.zeros()
        self.weights[:] = state["weights"]
