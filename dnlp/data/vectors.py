"""Words with a vector each."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from dnlp.data import vector_files
from dnlp.data.named import locate
from dnlp.data.vocabulary import Names, Vocabulary
from dnlp.errors import UserError

log = logging.getLogger(__name__)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row at length 1, unless it is zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / lengths.clip(1e-30)[:, None]


def are_finite(matrix: np.ndarray) -> bool:
    """Even in length, which overflows long before the numbers do."""
    return bool(np.isfinite(np.einsum("ij,ij->i", matrix, matrix)).all())


@dataclass(frozen=True, eq=False)
class Vectors:
    words: list[str] = field(repr=False)  # Distinct, and the commonest first where that is known.
    matrix: np.ndarray = field(repr=False)  # (V, D) float32.
    # Vectors for other words, from their spelling. A row of zeros stands for none.
    compose: Callable[[Sequence[str]], np.ndarray] | None = field(default=None, repr=False)
    are_names: bool = False  # Which are found only as they are written.

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Its ids are 1 more than the rows."""
        return (Names if self.are_names else Vocabulary)(self.words)

    @cached_property
    def units(self) -> np.ndarray:
        return unit_rows(self.matrix)

    def of(self, words: Sequence[str]) -> np.ndarray:
        """Their vectors, found as by `Vocabulary.find`. Zeros for a word that has none."""
        rows = np.fromiter(map(self.vocabulary.find, words), np.int64, len(words)) - 1
        found, missing = self.matrix[rows], np.flatnonzero(rows < 0).tolist()
        if missing:
            found[missing] = self.compose([words[i] for i in missing]) if self.compose else 0
        return found

    def covering(self, words: Iterable[str]) -> "Vectors":
        """With those of `words` added that can be composed."""
        if not self.compose:
            return self
        missing = [word for word in words if not self.vocabulary.find(word)]
        made = self.of(missing)
        rows = np.flatnonzero(made.any(1))
        added = [missing[i] for i in rows]
        return Vectors(self.words + added, np.vstack([self.matrix, made[rows]]))

    def by_count(self, counts: Mapping[str, int]) -> "Vectors":
        """With the words that stand for those counted first, from the commonest."""
        totals = np.zeros(len(self.words) + 1, np.int64)
        ids = np.fromiter(map(self.vocabulary.find, counts), np.int64)
        np.add.at(totals, ids, np.fromiter(counts.values(), np.int64))
        order = np.argsort(-totals[1:], kind="stable")
        return Vectors([self.words[i] for i in order.tolist()], self.matrix[order], self.compose)

    def resized(self, dim: int | None) -> "Vectors":
        """Widened with zeros, or narrowed to the directions in which they are longest."""
        if dim is None or dim == (width := self.matrix.shape[1]):
            return self
        how = "the rest starts at 0" if dim > width else "only their main directions are kept"
        log.info(f"The vectors are {width} wide and the model's dim is {dim}, so {how}.")
        if dim > width:
            return Vectors(self.words, np.pad(self.matrix, ((0, 0), (0, dim - width))))
        directions = np.linalg.eigh(self.matrix.T @ self.matrix).eigenvectors[:, ::-1]
        return Vectors(self.words, self.matrix @ directions[:, :dim])


def read_vectors(path: str | Path) -> Vectors:
    if Path(path).is_dir():
        raise UserError(f"{path} is a folder. For a run's vectors, pass dnlp.load_vectors(RUN).")
    return Vectors(*vector_files.read(path))


def as_vectors(source: str | Path | Vectors) -> Vectors:
    return source if isinstance(source, Vectors) else read_vectors(locate(source))
