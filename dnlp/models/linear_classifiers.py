"""Naive Bayes, logistic regression, SVMs, NBSVM and fastText, over bags of n-grams."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from dnlp.data.documents import Documents
from dnlp.data.vectors import Vectors, as_vectors
from dnlp.errors import UserError, require_positive
from dnlp.features.bags import NGrams
from dnlp.kernels.cpu.linear import product
from dnlp.kernels.cpu.simd import zero_table
from dnlp.models.bag_classifier import BagClassifier, Encoded
from dnlp.tasks.classification import Classification

Weighting = Literal["binary", "counts", "tfidf"]
Loss = Literal["logistic", "hinge", "squared_hinge", "multiclass_hinge"]


def _log_shares(totals: np.ndarray) -> np.ndarray:
    return np.log(totals / totals.sum(0))


class NaiveBayes(BagClassifier):
    """Each class draws its n-grams from a multinomial of its own.

    Args:
        ngrams, weighting, min_count, edges: as for `NGrams`.
        alpha: added to every count.
    """

    def __init__(
        self,
        task: Classification,
        ngrams: int = 1,
        weighting: Weighting = "binary",
        min_count: int = 1,
        edges: bool = False,
        alpha: float = 1.0,
        device: str = "auto",
    ) -> None:
        super().__init__(
            task, NGrams(ngrams, weighting, min_count, edges), len(task.labels), device
        )
        require_positive(alpha=alpha)
        self.alpha = alpha

    def count(self, train: Documents, **_: Any) -> int:
        self.warn_of_device()
        totals = self.totals(data := self.encode(train))
        logs, first = np.zeros_like(totals), self.ngrams.first
        logs[0], logs[first:] = _log_shares(totals[0]), _log_shares(totals[first:] + self.alpha)
        # Only differences matter, and small weights keep a long text's sum exact in float32.
        self.weights[:] = logs - logs.mean(1, keepdims=True)
        return data.tokens


class LinearClassifier(BagClassifier):
    """Minimises `c * sum(loss) + sum(weights ** 2) / 2`, as liblinear does, the bias included.

    Args:
        loss: `logistic` is over all classes at once. `hinge` and `squared_hinge` set each class
            against the rest, and `multiclass_hinge` against its best rival (Crammer and Singer).
        bias: learn a constant for each class.
    """

    learner_advice = "Use learner=sgd or, unless the loss is multiclass_hinge, learner=dual."

    def __init__(
        self,
        task: Classification,
        ngrams: int = 1,
        weighting: Weighting = "binary",
        min_count: int = 1,
        edges: bool = False,
        loss: Loss = "logistic",
        c: float = 1.0,
        bias: bool = True,
        device: str = "auto",
    ) -> None:
        super().__init__(
            task, NGrams(ngrams, weighting, min_count, edges), len(task.labels), device
        )
        require_positive(c=c)
        self.objective, self.c, self.probabilistic = loss, c, loss == "logistic"
        self.bias, self.unfit_learners = bias, ["dual"] * (loss == "multiclass_hinge")

    def encode(self, train: Documents) -> Encoded:
        data = super().encode(train)
        data.bags.values[data.bags.offsets[:-1]] = self.bias  # At 0, its weights never move.
        return data

    def scales(self, data: Encoded) -> np.ndarray | None:
        """What each class multiplies each feature by while it is trained."""
        return None

    def publish(self, learned: np.ndarray, scales: np.ndarray | None) -> None:
        """Take a learner's weights, which are for the features as they are."""
        self.table = learned


class NBSVM(LinearClassifier):
    """An SVM over features scaled by naive Bayes's log-count ratios (Wang and Manning, 2012).

    Args:
        beta: the SVM's share of the weights. The rest is naive Bayes, at the SVM's mean magnitude.
    """

    def __init__(
        self,
        task: Classification,
        ngrams: int = 2,
        weighting: Weighting = "binary",
        min_count: int = 1,
        edges: bool = False,
        loss: Literal["hinge", "squared_hinge"] = "squared_hinge",
        c: float = 1.0,
        bias: bool = True,
        alpha: float = 1.0,
        beta: float = 0.25,
        device: str = "auto",
    ) -> None:
        super().__init__(task, ngrams, weighting, min_count, edges, loss, c, bias, device)
        require_positive(alpha=alpha)
        if not 0 <= beta <= 1:
            raise UserError(f"beta must be from 0 to 1, got {beta}")
        self.alpha, self.beta = alpha, beta

    def scales(self, data: Encoded) -> np.ndarray:
        first, ratios = self.ngrams.first, zero_table(*self.weights.shape)
        own = self.totals(data)[first:]
        rest = own.sum(1, keepdims=True) - own
        ratios[first:, : self.width] = _log_shares(own + self.alpha) - _log_shares(
            rest + self.alpha
        )
        ratios[0] = 1
        return ratios

    def publish(self, learned: np.ndarray, scales: Any) -> None:
        magnitudes = np.abs(learned[1:]) / np.abs(scales[1:]).clip(1e-12)
        typical = magnitudes.sum(0, dtype=np.float64) / (len(learned) - self.ngrams.first)
        self.table[:] = self.beta * learned
        self.table[1:] += (1 - self.beta) * typical.astype(np.float32) * scales[1:]


class FastText(BagClassifier):
    """A softmax over the mean of the n-grams' vectors (Joulin et al., 2016).

    Each n-gram has a row of its own, where fastText hashes them into shared ones.

    Args:
        vectors: what the training words start from, as `Vectors.resized` to `dim`.
    """

    def __init__(
        self,
        task: Classification,
        ngrams: int = 2,
        min_count: int = 1,
        edges: bool = True,
        dim: int = 16,
        vectors: str | Path | Vectors | None = None,
        device: str = "auto",
    ) -> None:
        require_positive(dim=dim)
        super().__init__(task, NGrams(ngrams, "mean", min_count, edges), dim, device)
        self.output = zero_table(len(task.labels), dim)
        self._pretrained = None if vectors is None else as_vectors(vectors)
        self.saved_settings = {"vectors": None}

    def _words(self) -> tuple[list[str], np.ndarray]:
        """Those that are features, and their rows."""
        rows, strings = self.ngrams.of_words, self.task.vocabulary.strings
        return [strings[i] for i in np.flatnonzero(rows >= 0).tolist()], rows[rows >= 0]

    def encode(self, train: Documents) -> Encoded:
        is_new, data = not len(self.table), super().encode(train)
        if is_new and self._pretrained is not None:
            words, rows = self._words()
            self.weights[rows] = (
                Vectors(words, self._pretrained.of(words)).resized(self.width).matrix
            )
        return data

    def word_vectors(self) -> Vectors:
        words, rows = self._words()
        texts = np.zeros(len(self.table), np.int64)
        texts[self.counts.features] = self.counts.texts.sum(1)
        order = np.argsort(-texts[rows], kind="stable")
        return Vectors([words[i] for i in order.tolist()], self.weights[rows[order]])

    def _by_class(self, sums: np.ndarray) -> np.ndarray:
        return product(np.ascontiguousarray(sums), self.output[:, : self.width].T.copy())

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"output": self.output[:, : self.width]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.output[:, : self.width] = state["output"]
