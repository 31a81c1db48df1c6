"""The singular value decomposition of a matrix of associations between words."""

from typing import Any, Literal

import numpy as np

from dnlp import cores
from dnlp.data.vectors import unit_rows
from dnlp.errors import UserError, require_positive
from dnlp.features.cooccurrence import Weighting
from dnlp.features.text import Text
from dnlp.models.embedding.counted import Counted
from dnlp.tasks.embedding import Embedding


class SVD(Counted):
    """Keeps the positive associations, and each word's place along their main directions.

    Args:
        association: `ppmi` is pointwise mutual information (Levy, Goldberg and Dagan, 2015), and
            `coals` the root of the correlation (Rohde, Gonnerman and Plaut, 2005).
        columns: only this many of the commonest words are contexts.
        smoothing: for `ppmi`, the power of the contexts' counts. Below 1, rare ones matter less.
        shift: for `ppmi`, its logarithm is subtracted, as by that many negative samples.
        power: each direction is scaled by this power of its singular value.
    """

    learner_advice = "Use learner=counting."

    def __init__(
        self,
        task: Embedding,
        association: Literal["ppmi", "coals"] = "ppmi",
        dim: int = 500,
        window: int = 2,
        weighting: Weighting = "flat",
        columns: int | None = None,
        smoothing: float = 0.75,
        shift: float = 1.0,
        power: float = 0.5,
        device: str = "auto",
    ) -> None:
        super().__init__(task, dim, window, weighting, device)
        require_positive(columns=columns, smoothing=smoothing, shift=shift, power=power or None)
        self.association, self.columns = association, columns
        self.smoothing, self.shift, self.power = smoothing, shift, power

    def associations(self, train: Text) -> Any:
        """(V, columns) in SciPy's sparse rows."""
        matrix = self._count(train).matrix()
        matrix = matrix[:, : self.columns] if self.columns else matrix
        counts, of_words, of_contexts = matrix.data, *(matrix.sum(x, np.float64) for x in (1, 0))
        total, word = of_words.sum(), of_words.repeat(np.diff(matrix.indptr))
        if self.association == "ppmi":
            shares = of_contexts**self.smoothing / (of_contexts**self.smoothing).sum()
            counts[:] = np.log(counts / (word * shares[matrix.indices] * self.shift)).clip(0)
        else:
            context = of_contexts[matrix.indices]
            spread = np.sqrt(word * (total - word) * context * (total - context)).clip(1e-30)
            counts[:] = np.sqrt(((total * counts - word * context) / spread).clip(0))
        matrix.eliminate_zeros()
        if not matrix.nnz:
            raise UserError(f"{train.source}: no two words are associated. Give more text.")
        return matrix

    def count(self, train: Text, **_: Any) -> int:
        from sklearn.utils.extmath import randomized_svd

        matrix, seed = self.associations(train), np.random.randint(2**31)
        with cores.blas_threads():
            left, values, _rows = randomized_svd(matrix, self.dim, n_iter=4, random_state=seed)
        # A small matrix has fewer directions than `dim`. The rest stay 0.
        rank = np.count_nonzero(values > 1e-5 * values[0])
        vectors = np.zeros_like(self.matrix)
        vectors[:, :rank] = left[:, :rank] * values[:rank] ** self.power
        vectors[np.diff(matrix.indptr) == 0] = 0
        self._take(unit_rows(vectors))
        return int(self.task.ranks.counts.sum())
