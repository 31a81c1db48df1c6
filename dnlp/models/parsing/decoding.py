"""From any parser's charts to its predictions."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from dnlp.data.arrays import Ragged, numbered
from dnlp.data.constituents import phrases_in
from dnlp.structs.chart import Chart
from dnlp.tasks.parsing import Parses

Method = Literal["viterbi", "posterior"]


class ChartDecoder:
    """Gathers brackets, a chart at a time.

    Args:
        labels: of binary trees.
        decode: `viterbi` finds the likeliest binary tree, and `posterior` the tree that is expected
            to have the most right brackets less wrong ones (Goodman, 1996).
    """

    def __init__(self, labels: Sequence[str], decode: Method) -> None:
        # The second NP of `NP NP` is a bracket of its own.
        chains = [
            [f"{x} {chain[:i].count(x)}" for i, x in enumerate(chain)]
            for chain in map(phrases_in, labels)
        ]
        ids = numbered(sorted({x for chain in chains for x in chain}))
        self._names = np.array([name.partition(" ")[0] for name in ids], object)
        self._chains = Ragged.from_rows([[ids[x] for x in chain] for chain in chains])
        self._holds = np.zeros((len(labels), len(ids)), np.float32)
        self._holds[np.arange(len(labels)).repeat(self._chains.lengths), self._chains.values] = 1
        self.method, self._found = decode, [np.empty((4, 0))]

    def add(self, chart: Chart, tokens: np.ndarray) -> None:
        """Decode a chart whose tokens have these places in the corpus."""
        marginals = chart.marginals(chart.sums())
        expected = marginals @ self._holds
        if self.method == "posterior":
            marginals *= 1e-3  # To choose between chains of the same phrases.
            marginals += (expected - 0.5) @ self._holds.T
            chart = chart._replace(scores=marginals)
        tree = chart.argmax()
        chains = self._chains.take(tree[rows := np.flatnonzero(tree >= 0)])
        rows = rows.repeat(chains.lengths)
        owners = chart.rows.searchsorted(rows, "right") - 1
        first, last = tokens[owners], tokens[owners] + rows - chart.rows[owners]
        self._found.append(np.array([first, last, chains.values, expected[rows, chains.values]]))

    def parses(self, tags: np.ndarray) -> Parses:
        found = np.concatenate(self._found, 1)
        found = found[:, np.lexsort([-found[1], found[0]])]
        first, last, phrases = found[:3].astype(np.int64)
        return Parses(tags, first, last, self._names[phrases].tolist(), found[3].clip(max=1))
