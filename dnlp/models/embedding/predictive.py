"""What the models that predict contexts share: two tables, and a corpus in blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from dnlp.data import mapped
from dnlp.errors import require_positive
from dnlp.features.ranks import Ranks
from dnlp.features.text import Text
from dnlp.kernels.cpu import contexts
from dnlp.kernels.cpu.simd import zero_table
from dnlp.kernels.cpu.word2vec import Bags
from dnlp.models.embedding.base import VectorModel
from dnlp.tasks.embedding import Embedding

_LONGEST_BLOCK, _FEWEST_BLOCKS, _LONG_LINE = 2**14, 128, 256
_NOISE_POWER, _NOISE_USES = 0.75, 4


class Steps(NamedTuple):
    """The first arguments of `dnlp.kernels.cpu.word2vec.descend`."""

    bags: Bags
    decisions: contexts.Decisions


@dataclass(frozen=True)
class Blocks:
    """Runs of a corpus, which can be read in any order. They end with a line, unless it is long."""

    values: np.ndarray
    edges: list[int]
    lines: list[int]  # How many have ended before each block.

    @classmethod
    def cut(cls, values: np.ndarray) -> Self:
        # Even, so that pairs stay whole.
        size = min(_LONGEST_BLOCK, 2 + len(values) // _FEWEST_BLOCKS // 2 * 2)
        edges, lines = [0], [0]
        while edges[-1] < len(values):
            stop = edges[-1] + size
            ends = np.flatnonzero(values[stop - 1 : stop + _LONG_LINE] == contexts.BREAK)
            edges.append(min(len(values), stop + int(ends[0] if len(ends) else 0)))
            lines.append(lines[-1] + int((values[edges[-2] : edges[-1]] == contexts.BREAK).sum()))
            mapped.release(values)
        return cls(values, edges, lines)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, block: int) -> np.ndarray:
        return self.values[self.edges[block] : self.edges[block + 1]]


def chances_to_keep(ranks: Ranks, sample: float | None) -> np.ndarray:
    """Of each word's tokens, by word2vec's formula. Those above 1 are certain."""
    ratio = ranks.counts / (ranks.counts.sum() * sample) if sample else np.ones(len(ranks))
    return (np.sqrt(ratio) + 1) / ratio


class Predictive(VectorModel):
    """Rows of `inputs` predict `targets`, by yes-or-no decisions that are rows of `outputs`.

    Args:
        negatives: the random words that each target is told apart from.
        hierarchical: instead, find the target by its path through a Huffman tree.
        sample: tokens of words that are more than about this share of the text are thinned out.
    """

    learner_advice = "Use learner=lock_free."

    def __init__(
        self,
        task: Embedding,
        rows: int,
        targets: Ranks,
        dim: int,
        negatives: int,
        hierarchical: bool,
        sample: float | None,
        device: str,
    ) -> None:
        super().__init__(task, dim, device)
        require_positive(negatives=None if hierarchical else negatives, sample=sample or None)
        self.targets, self.negatives, self.hierarchical = targets, negatives, hierarchical
        self.learns_well_in_batches = not hierarchical  # Every step shares the tree's root.
        self.keep = chances_to_keep(task.ranks, sample)
        self.inputs, self.outputs = zero_table(rows, dim), zero_table(len(targets), dim)

    @cached_property
    def _lookup(self) -> np.ndarray:
        """The Huffman tree, or else words in proportion to the noise distribution, shuffled."""
        if self.hierarchical:
            return contexts.huffman(self.targets.counts)
        ends = (self.targets.counts**_NOISE_POWER).cumsum()
        size = np.clip(64 * len(ends), 2**16, 2**25)
        shares = np.diff((ends * (size / ends[-1])).round().astype(np.int64), prepend=0)
        noise = np.arange(len(ends), dtype=np.int32).repeat(shares)
        np.random.RandomState(0).shuffle(noise)  # The one generator that NumPy never changes.
        return noise

    def _steps(
        self,
        bags: contexts.Rows,
        pooled: bool,
        targets: np.ndarray,
        seed: int,
        uses: int = _NOISE_USES,
    ) -> Steps:
        """A step for each target, whose rows are one bag if `pooled`, and otherwise one each."""
        rows, offsets = bags
        singly = np.arange(len(offsets) if pooled else len(rows) + 1)
        if self.hierarchical:
            decisions = contexts.along_paths(targets, self._lookup)
        else:
            decisions = contexts.against_noise(targets, self._lookup, self.negatives, uses, seed)
        return Steps((rows, offsets, singly) if pooled else (rows, singly, offsets), decisions)

    def encode(self, train: Text) -> Blocks:
        return Blocks.cut(self.task.ranks.encode(train))

    def initialise(self, train: Text, rng: np.random.Generator) -> None:
        drawn = rng.random((len(self.inputs), self.dim), np.float32)
        self.inputs[:, : self.dim] = (2 * drawn - 1) / self.dim

    def steps(self, blocks: Blocks, block: int, seed: int) -> Steps:
        raise NotImplementedError

    def end_epoch(self) -> None:
        self._settle(self.inputs, self.outputs)

    def state_dict(self) -> dict[str, Any]:
        return {"inputs": self.inputs[:, : self.dim], "outputs": self.outputs[:, : self.dim]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.inputs[:, : self.dim], self.outputs[:, : self.dim] = state["inputs"], state["outputs"]
        self._vectors = None
