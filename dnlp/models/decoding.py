"""From any tagger's lattices to its predictions."""

from typing import Literal

import numpy as np

from dnlp.data.segments import places, tags_of_path
from dnlp.errors import UserError, suggest
from dnlp.structs.lattice import Lattice, barriers
from dnlp.tasks.predictions import Tagging

Method = Literal["viterbi", "posterior"]
_MOST_PATHS = 10_000


class Decoder:
    """Fills in `tagging`, a lattice at a time.

    Args:
        tokens: in the whole corpus.
        decode: `viterbi` finds the likeliest path, and `posterior` the legal path that is expected
            to have the most tokens right.
        n_best: also list this many of the best paths.
        confidence: without it, only the tags are filled in.
    """

    def __init__(
        self,
        tokens: int,
        probabilistic: bool = True,
        decode: Method = "viterbi",
        n_best: int | None = None,
        confidence: bool = True,
    ) -> None:
        if n_best is not None and n_best not in range(1, _MOST_PATHS + 1):
            raise UserError(f"n_best must be a whole number from 1 to {_MOST_PATHS:,}: {n_best!r}")
        n_best = n_best and int(n_best)
        if decode not in (methods := ("viterbi", "posterior")):
            raise UserError(f"Unknown way to decode, '{decode}'. {suggest(decode, methods)}")
        if decode == "posterior" and not probabilistic:
            raise UserError("Posterior decoding needs probabilities, and a perceptron has none.")
        self.method, self.n_best, self.confidence = decode, n_best, confidence
        self.tagging = Tagging.empty(tokens, n_best)._replace(probabilistic=probabilistic)

    def add(self, lattice: Lattice, tokens: np.ndarray | slice) -> None:
        """Decode a lattice without padding, whose rows are these tokens of the corpus."""
        tagging = self.tagging
        path = (_expected_gain(lattice) if self.method == "posterior" else lattice).argmax()
        tagging.ids[tokens] = _tags(lattice, path)
        if self.confidence:
            measure = _probabilities if tagging.probabilistic else _scores
            tagging.marginals[tokens], tagging.links[tokens] = measure(lattice, path)
        if tagging.ranked:
            tagging.ranked.ids[tokens], tagging.ranked.scores[tokens] = self._rank(lattice)

    def _rank(self, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
        shape = len(lattice.scores), self.n_best or 1
        ids, scores = np.zeros(shape, np.int64), np.full(shape, -np.inf)
        log_z = lattice.sums().values if self.tagging.probabilistic else 0 * lattice.starts
        for start, norm, (paths, found) in zip(
            lattice.starts, log_z, lattice.n_best(shape[1]), strict=True
        ):
            cells = slice(start, start + paths.shape[1]), slice(len(paths))
            ids[cells], scores[cells] = (
                _tags(lattice, paths.ravel()).reshape(paths.shape).T,
                found - norm,
            )
        return ids, scores


def _tags(lattice: Lattice, path: np.ndarray) -> np.ndarray:
    return path if lattice.is_chain else tags_of_path(path)


def _expected_gain(lattice: Lattice) -> Lattice:
    """A lattice in which a path scores the number of tokens that it is expected to have right."""
    gains = lattice.sums().marginals
    if not lattice.is_chain:
        gains *= np.arange(1, gains.shape[1] + 1)[:, None]
    legal = barriers(lattice.transitions > -np.inf)
    return lattice._replace(scores=gains, transitions=legal).given(lattice.scores > -np.inf)


def _by_segment(table: np.ndarray, path: np.ndarray) -> np.ndarray:
    """For each token, the entry of an (N, K, C) table for its segment."""
    first, k = places(path)
    return np.repeat(table[first, k, path[first]], k + 1)


def _probabilities(lattice: Lattice, path: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
    if lattice.is_chain:
        return lattice.factors(path)
    return _by_segment(lattice.sums().marginals, path).clip(max=1), 1


def _scores(lattice: Lattice, path: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
    if lattice.is_chain:
        emitted = lattice.scores[np.arange(len(path)), path]
        return emitted, emitted + lattice.transitions[path, np.concatenate([path[1:], path[:1]])]
    return _by_segment(lattice.scores, path), 0
