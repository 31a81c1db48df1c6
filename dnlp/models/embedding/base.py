"""What the models of word vectors share."""

import ctypes.util
import logging
from itertools import chain
from typing import Any

import numpy as np

from dnlp import cores
from dnlp.data.arrays import Ragged, offsets_of
from dnlp.data.vectors import Vectors, are_finite
from dnlp.errors import UserError, require_positive
from dnlp.features.text import MARKS, Text, lines_of
from dnlp.kernels.cpu.vectors import add_rows
from dnlp.tasks.embedding import Embedding

log = logging.getLogger(__name__)


def sum_rows(table: np.ndarray, bags: Ragged) -> np.ndarray:
    """The sum of the rows in each bag."""
    sums = np.zeros((len(bags), table.shape[1]), np.float32)
    add_rows(sums, bags.owners(), np.ascontiguousarray(table), bags.values.astype(np.int64))
    return sums


class VectorModel:
    """Has a vector for each of its task's ranked words.

    Args:
        task: a task that has been fitted to the training data.
    """

    has_cuda_kernel = False
    learns_well_in_batches = True  # As CUDA takes its steps. If not, `auto` is the CPU.

    def __init__(self, task: Embedding, dim: int, device: str) -> None:
        require_positive(dim=dim)
        self.task, self.dim, self._wanted_device = task, dim, device
        self.device: Any = None  # Where torch trains it, if it does.
        self._vectors: Vectors | None = None

    def choose_device(self) -> None:
        """`auto` imports torch only beside a CUDA driver, and leaves `threads=1` repeatable."""
        name = self._wanted_device
        if name == "auto" and not self.learns_well_in_batches:
            name = "cpu"
        if not self.has_cuda_kernel:
            if name not in ("auto", "cpu"):
                log.info(f"This model trains on the CPU and not on {name}.")
        elif name not in ("auto", "cpu") or (name == "auto" and _may_use_cuda()):
            from dnlp.devices import choose_device

            self.device = device if (device := choose_device(name)).type != "cpu" else None

    def check(self, splits: Any) -> None:
        self.choose_device()

    def _read_off(self) -> Vectors:
        raise NotImplementedError

    def word_vectors(self) -> Vectors:
        self._vectors = self._vectors or self._read_off()
        return self._vectors

    def _settle(self, *tables: np.ndarray) -> None:
        """Note that the parameters have changed. If they are not finite, nothing is saved."""
        if not all(map(are_finite, tables)):
            raise UserError("Training diverged, and the vectors are not finite. Lower learner.lr.")
        self._vectors = None

    def embed(self, text: Text) -> np.ndarray:
        """The mean of the vectors of each line's words, or zeros if none has one."""
        spelled = [list[str]()] * len(MARKS) + self.task.ranks.for_new_text.spelled(text)
        table = self.word_vectors().of(list(chain.from_iterable(spelled)))
        table = np.hstack([table, table.any(1, keepdims=True)])  # Its last column counts words.
        types = Ragged(np.arange(len(table)), offsets_of(list(map(len, spelled))))
        sums = sum_rows(sum_rows(table, types), lines_of(text.words))
        return sums[:, :-1] / sums[:, -1:].clip(1)

    def predict(self, data: Any) -> Any:
        return self.task.ask(self, data)

    def describe(self, top: int) -> dict[str, Any]:
        return {"size": {"words": len(self.task.ranks), "dim": self.dim}}


def _may_use_cuda() -> bool:
    return cores.limit.get() != 1 and any(map(ctypes.util.find_library, ("cuda", "nvcuda")))
