"""From any parser's charts to its predictions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from dnlp.data.arrays import Ragged, numbered
from dnlp.data.constituents import FOREST, phrases_in
from dnlp.kernels.cpu.linear import product
from dnlp.structs.chart import Chart
from dnlp.structs.lattice import barriers
from dnlp.tasks.parsing import Parses

Method = Literal["viterbi", "posterior"]
_UNLIKELY = 1e-4  # Most spans are, with any label, and posterior decoding passes over them.


@lru_cache(8)
def _phrases(labels: tuple[str, ...]) -> tuple[np.ndarray, Ragged, np.ndarray]:
    """The P phrases' names; each label's chain of them; and (C, P) whether it holds each.

    The second NP of `NP NP` is a phrase of its own.
    """
    named = [
        [f"{x} {own[:i].count(x)}" for i, x in enumerate(own)] for own in map(phrases_in, labels)
    ]
    ids = numbered(sorted({x for own in named for x in own}))
    chains = Ragged.from_rows([[ids[x] for x in own] for own in named])
    holds = np.zeros((len(labels), len(ids)), np.float32)
    holds[chains.owners(), chains.values] = 1
    return np.array([name.partition(" ")[0] for name in ids], object), chains, holds


class ChartDecoder:
    """Gathers brackets, a chart at a time.

    Args:
        labels: of binary trees.
        decode: `viterbi` finds the likeliest binary tree, and `posterior` the tree that is expected
            to have the most right brackets less wrong ones (Goodman, 1996).
    """

    def __init__(self, labels: Sequence[str], decode: Method) -> None:
        self._names, self._chains, self._holds = _phrases(tuple(labels))
        # Over a whole sentence there is a phrase, unless the training data had forests.
        self._is_forest = np.array(labels) == FOREST
        self._at_root = barriers(self._is_forest | (self._chains.lengths > 0))
        self.method, self._found = decode, [np.empty((4, 0))]

    def add(self, chart: Chart, tokens: np.ndarray) -> None:
        """Decode a chart whose tokens have these places in the corpus. Its scores are changed."""
        roots = chart.rows[chart.starts] + chart.lengths - 1
        chart.scores[roots] += self._at_root
        sums, holds = chart.sums(), self._holds
        if self.method == "posterior":
            gains = np.empty_like(chart.scores)
            gains[:] = -0.5 * self._chains.lengths
            marginals = chart.marginals(sums, likely := np.flatnonzero(sums.weights > _UNLIKELY))
            # The last term chooses between chains of the same phrases.
            gains[likely] += product(product(marginals, holds), holds.T.copy()) + marginals / 1000
            gains[roots] += self._at_root + self._is_forest * (chart.marginals(sums, roots) - 0.5)
            tree = chart._replace(scores=gains).argmax()
        else:
            tree = chart.argmax()
        chains = self._chains.take(tree[rows := np.flatnonzero(tree >= 0)])
        rows = rows.repeat(chains.lengths)
        owners = chart.rows.searchsorted(rows, "right") - 1
        first, last = tokens[owners], tokens[owners] + rows - chart.rows[owners]
        probabilities = (chart.marginals(sums, rows) * holds.T[chains.values]).sum(1)
        self._found.append(np.array([first, last, chains.values, probabilities]))

    def parses(self, tags: np.ndarray) -> Parses:
        found = np.concatenate(self._found, 1)
        found = found[:, np.lexsort([-found[1], found[0]])]
        first, last, phrases = found[:3].astype(np.int64)
        return Parses(tags, first, last, self._names[phrases].tolist(), found[3].clip(max=1))
