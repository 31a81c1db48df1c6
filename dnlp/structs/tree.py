"""The conditional random field over labelled binary trees (Finkel, Kleeman and Manning, 2008)."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from dnlp.data.constituents import parents_first
from dnlp.structs import tree_ops
from dnlp.structs.chart import Chart
from dnlp.structs.distribution import Distribution


class Tree(Distribution):
    """A batch of distributions over binary trees, each of whose 2T - 1 spans has a label.

    A tree is (T, T) by first and last token: the label of each of its spans, and -1 elsewhere.

    Args:
        scores: (B, T, T, C) by a span's first token, its last and its label. Those below the
            diagonal may hold anything.
        lengths: (B,) the number of real tokens. By default, T.
    """

    axes = "(B, T, T)"

    def __init__(self, scores: Tensor, lengths: Tensor | None = None) -> None:
        if scores.dim() != 4 or scores.shape[1] != scores.shape[2] or scores.shape[3] == 0:
            raise ValueError(f"scores must be (B, T, T, C), got {tuple(scores.shape)}")
        super().__init__(scores, lengths)
        self._shape = self.scores.shape[:3]

    def _with_scores(self, scores: Tensor) -> Self:
        return type(self)(scores, self.lengths)

    @cached_property
    def _sums(self) -> tuple[Tensor, ...]:
        return tree_ops.inside_outside(self.scores, self.lengths)

    @property
    def log_partition(self) -> Tensor:
        """(B,) log Z, the log of the summed exp(score) of all trees."""
        return tree_ops.LogPartition.apply(self.scores, self.lengths, self._sums, None)

    @property
    def marginals(self) -> Tensor:
        """(B, T, T, C) the probability that a tree has each span with each label."""
        return tree_ops.Marginals.apply(self.scores, self.lengths, *self._sums[1:])

    @property
    def entropy(self) -> Tensor:
        """(B,) in nats: log Z less the expected score."""
        exists = tree_ops.span_mask(self.lengths, self.scores)[..., None]
        expected = self.marginals * self.scores.where(exists, 0).nan_to_num(0, 0, 0)
        return (self.log_partition - expected.flatten(1).sum(1)).clamp_min(0)

    def _loss(self, trees: Tensor) -> Tensor:
        spans, is_tree = tree_ops.list_spans(self.scores, self.lengths, trees)
        loss = tree_ops.LogPartition.apply(self.scores, self.lengths, self._sums, spans)
        return loss if is_tree is None else loss.where(is_tree, torch.nan)

    @cached_property
    def argmax(self) -> Tensor:
        """(B, T, T) the best tree. It is -1 throughout in a sentence with no legal tree."""
        return tree_ops.cky(self.scores, self.lengths)

    @cached_property
    def chart(self) -> Chart:
        """The same scores as NumPy arrays, with a row for each of the B * T * T cells."""
        return tree_ops.as_chart(self.scores, self.lengths)

    def _n_best(self, k: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return self.chart.n_best(k)

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        """(B, T, T) a tree drawn for each sentence. -1 as in `argmax`."""
        seed = torch.randint(2**32, (), generator=generator, device=self.scores.device)
        return torch.from_numpy(self.chart.sample(int(seed))).view(self._shape).to(seed.device)

    def spans(self, trees: Tensor) -> list[list[tuple[int, int, int]]]:
        """(B, T, T) trees as lists of first token, last token and label, parents first."""
        found = []
        for tree, length in zip(trees.numpy(force=True), self.lengths.tolist(), strict=True):
            cells = np.argwhere(np.triu(tree[:length, :length] >= 0)).tolist()
            found.append([(i, j, int(tree[i, j])) for i, j in sorted(cells, key=parents_first)])
        return found

    def span_probability(self, trees: Tensor, spans: Tensor) -> Tensor:
        """(S,) the probability that a span is in the tree, with the label that `trees` gives it.

        Args:
            trees: (B, T, T) such as `argmax`.
            spans: (S, 3) rows of sentence, first token and last token.
        """
        cells = self._spans(spans)
        return self.marginals[(*cells, trees[cells])].where(trees[cells] >= 0, 0)
