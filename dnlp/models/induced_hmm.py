"""Hidden Markov models whose states are learned from words alone."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from dnlp import cores
from dnlp.data import batching
from dnlp.data.arrays import Column, numbered, pack_strings, unpack_strings
from dnlp.data.corpus import Corpus
from dnlp.data.vectors import Vectors, as_vectors
from dnlp.errors import UserError, require_positive
from dnlp.kernels.cpu.vectors import add_rows
from dnlp.models import description
from dnlp.models.lattice_tagger import LatticeTagger
from dnlp.structs.lattice import Lattice
from dnlp.tasks.induction import TagInduction

_LEAST = 1e-30  # No probability is lower, so that any new sentence has a path.


def _log_shares(counts: np.ndarray, axis: int) -> np.ndarray:
    return np.log((counts / counts.sum(axis, keepdims=True).clip(1e-300)).clip(_LEAST))


class InducedHMM(LatticeTagger):
    """A state depends on the one before, and a word on its state.

    All is in float64, so that rounding hides no gain in likelihood. Emissions are scored once for
    each distinct word. A word that the model knows nothing of is a missing observation.
    """

    learner_advice = "Use learner=baum_welch."

    def __init__(self, task: TagInduction, device: str) -> None:
        super().__init__(task, device=device)
        self.transitions = np.zeros(self.barriers.shape)

    def _scores(self, words: list[str]) -> np.ndarray:
        """(U, C) log P(word | state)."""
        raise NotImplementedError

    def _own_scores(self) -> np.ndarray:
        """Those of the training words."""
        return self._scores(list(self.task.words))

    def _fit_emissions(self, emitted: np.ndarray) -> None:
        """From (V, C) counts of the training words."""
        raise NotImplementedError

    def _first_counts(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return counts[:, None] * rng.uniform(1, 2, (len(counts), len(self.labels)))

    def initialise(self, rng: np.random.Generator) -> None:
        counts = np.fromiter(self.task.words.values(), np.float64)
        self.maximise(self._first_counts(counts, rng), rng.uniform(1, 2, self.transitions.shape))

    def read(self, corpus: Corpus) -> tuple[Column, np.ndarray]:
        return corpus.words, self._scores(list(corpus.words.types))

    def lattice(self, inputs: tuple[Column, np.ndarray], block: np.ndarray) -> Lattice:
        words, scores = inputs
        return Lattice.of(scores[words.ids[block[0] : block[-1]]], self.transitions, block)

    def expect(self, train: Corpus) -> tuple[float, np.ndarray, np.ndarray]:
        """The log likelihood, and the expected counts of (word, state) and (state, next state)."""
        words, scores = inputs = train.words, self._own_scores()

        def sum_over(blocks: list[np.ndarray]) -> tuple[float, np.ndarray, np.ndarray]:
            total, emitted, steps = 0.0, np.zeros_like(scores), np.zeros_like(self.transitions)
            for block in blocks:
                sums, own = self.lattice(inputs, block).sums(counts=1), slice(block[0], block[-1])
                add_rows(emitted, words.ids[own], sums.marginals, np.arange(len(sums.marginals)))
                total, steps = total + sums.values.sum(), steps + sums.counts[0]
            return total, emitted, steps

        blocks, parts = batching.blocks(train.sentences.offsets, 512), cores.count()
        found = cores.map_over(sum_over, [blocks[i::parts] for i in range(min(parts, len(blocks)))])
        total, emitted, steps = (sum(x[1:], x[0]) for x in zip(*found, strict=True))
        return total, emitted, steps

    def maximise(self, emitted: np.ndarray, steps: np.ndarray) -> None:
        steps[-1, -1] = 0  # No sentence is empty.
        self.transitions = _log_shares(steps, 1)
        self._fit_emissions(emitted)
        self.forget_inputs()

    def describe(self, top: int) -> dict[str, Any]:
        """Each state's commonest words, by the counts of those that it scores highest."""
        words, scores = list(self.task.words), self._own_scores()
        best = np.where(scores.any(1), scores.argmax(1), -1)
        counts = np.fromiter(self.task.words.values(), np.float64)
        commonest = {
            label: [
                (f"word={words[i]}", float(counts[i] / counts[best == state].sum()))
                for i in description.strongest(counts * (best == state), top, 0)
            ]
            for state, label in enumerate(self.labels)
        }
        size = {"words": len(words), "states": len(self.labels)}
        return {"size": size, "features": commonest}

    def named_transitions(self) -> description.Transitions:
        return description.transitions(self.transitions, self.labels)


class MultinomialHMM(InducedHMM):
    """Each state has a probability for each word (Merialdo, 1994)."""

    def __init__(self, task: TagInduction, device: str = "auto") -> None:
        super().__init__(task, device)
        self._rows = numbered(task.words)
        self.emissions = np.zeros((len(task.words), len(self.labels)))

    def _own_scores(self) -> np.ndarray:
        return self.emissions

    def _scores(self, words: list[str]) -> np.ndarray:
        rows = np.array([self._rows.get(word, -1) for word in words], np.int64)
        return self.emissions[rows] * (rows >= 0)[:, None]

    def _fit_emissions(self, emitted: np.ndarray) -> None:
        self.emissions = _log_shares(emitted, 0)

    def state_dict(self) -> dict[str, Any]:
        return {"transitions": self.transitions, "emissions": self.emissions}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.transitions, self.emissions = state["transitions"], state["emissions"]


class GaussianHMM(InducedHMM):
    """Each state draws its words' vectors from a Gaussian (Lin et al., 2015).

    Args:
        vectors: pretrained ones, or their file. Without them, the learner trains some.
        covariance: `fixed` at `variance` in every direction, or learned: one diagonal `shared` by
            all states, or a `diagonal` for each.
        variance: as a share of the vectors' own. It is where a learned one starts.
    """

    def __init__(
        self,
        task: TagInduction,
        vectors: str | Path | Vectors | None = None,
        covariance: Literal["fixed", "shared", "diagonal"] = "fixed",
        variance: float = 0.45,
        device: str = "auto",
    ) -> None:
        super().__init__(task, device)
        require_positive(variance=variance)
        self.covariance, self.variance = covariance, variance
        self.saved_settings = {"vectors": None}
        self.means = self.variances = np.zeros((len(self.labels), 0))
        self.vectors: Any = None
        if vectors is not None:
            self.observe(as_vectors(vectors))

    def observe(self, vectors: Vectors) -> None:
        """Take these as the words' vectors."""
        self.vectors = vectors.covering(self.task.words)
        self._own = self._observations(list(self.task.words))
        counts = np.fromiter(self.task.words.values(), np.float64) * self._own[:, -1]
        if not counts.any():
            raise UserError("none of the training words has a vector")
        sums, squares = np.split(counts @ self._own[:, :-1] / counts.sum(), 2)
        self._spread = max((squares - sums**2).mean(), 1e-12)

    def word_vectors(self) -> Vectors:
        return self.vectors

    def _observations(self, words: list[str]) -> np.ndarray:
        """(U, 2D + 1) each word's vector, its square and 1; or zeros."""
        found = self.vectors.of(words).astype(np.float64)
        return np.hstack([found, found**2, found.any(1, keepdims=True)])

    def _log_densities(self, observations: np.ndarray) -> np.ndarray:
        """A Gaussian's log density is linear in those."""
        precisions = 1 / self.variances
        constants = (self.means**2 * precisions + np.log(2 * np.pi * self.variances)).sum(1)
        weights = np.hstack([self.means * precisions, -precisions / 2, -constants[:, None] / 2])
        return observations @ weights.T

    def _scores(self, words: list[str]) -> np.ndarray:
        return self._log_densities(self._observations(words))

    def _own_scores(self) -> np.ndarray:
        return self._log_densities(self._own)

    def _fit_emissions(self, emitted: np.ndarray) -> None:
        moments = emitted.T @ self._own
        mass = moments[:, -1:].clip(1e-300)
        self.means, squares = np.split(moments[:, :-1] / mass, 2, 1)
        variances = squares - self.means**2
        if self.covariance == "fixed" or not self.variances.size:
            variances[:] = self.variance * self._spread
        elif self.covariance == "shared":
            variances[:] = (mass * variances).sum(0) / mass.sum()
        # A state with one word, such as the comma, would otherwise have no variance at all.
        self.variances = variances.clip(min(0.1, self.variance) * self._spread)

    def state_dict(self) -> dict[str, Any]:
        state = {"transitions": self.transitions, "means": self.means, "variances": self.variances}
        return state | {"words": pack_strings(self.vectors.words), "vectors": self.vectors.matrix}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.observe(Vectors(unpack_strings(state["words"]), state["vectors"]))
        self.transitions, self.means = state["transitions"], state["means"]
        self.variances = state["variances"]
