"""Multiplicative updates for NMF, in torch and so on any device."""

import warnings
from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from dnlp import cores
from dnlp.devices import choose_device
from dnlp.errors import UserError, require_positive
from dnlp.learners.base import KeepsState, Progress, epoch_generator
from dnlp.models.topics.nmf import improved

_STEPS_BY_WORD, _STEPS_BY_TEXT = 2, 4


def first_factors(matrix: csr_array, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The larger of the positive and the negative part of each pair of singular vectors.

    That is NNDSVD (Boutsidis and Gallopoulos, 2008), with a little noise in place of its zeros.
    """
    with cores.blas_threads(1):  # Its idle threads would spin beside torch's.
        u, values, v = randomized_svd(matrix, size, n_iter=7, random_state=rng.integers(2**31))
    masses = [
        np.linalg.norm((sign * u).clip(0), axis=0) * np.linalg.norm((sign * v).clip(0), axis=1)
        for sign in (1, -1)
    ]
    signs, factors = np.where(masses[0] >= masses[1], 1, -1), []
    for vectors in u, v.T:
        own = (signs * vectors).clip(0)
        own *= np.sqrt(values * np.maximum(*masses)) / np.linalg.norm(own, axis=0).clip(1e-30)
        own = np.pad(own, ((0, 0), (0, size - len(values))))
        noise = 0.2 * own.mean() * (1 - rng.random(own.shape))
        factors.append(np.where(own > 0, own, noise).astype(np.float32, order="C"))
    return factors


def _as_tensor(matrix: csr_array, device: torch.device) -> torch.Tensor:
    matrix = matrix.sorted_indices()
    starts, columns = (torch.from_numpy(x).int() for x in (matrix.indptr, matrix.indices))
    with warnings.catch_warnings(action="ignore"):  # That sparse tensors are in beta.
        tensor = torch.sparse_csr_tensor(
            starts, columns, torch.from_numpy(matrix.data), matrix.shape
        )
        return tensor.to(device)


class Multiplicative(KeepsState):
    """Improves the two factors in turn.

    Its loss is the squared error, as a share of the matrix's own squared size. It never rises.

    Args:
        iterations: in an epoch.
        tolerance: stop when an epoch lowers the loss by less than this share of it.
    """

    name, needs = "multiplicative", "set_factors"
    patience, needs_dev = None, True

    def __init__(self, epochs: int = 20, iterations: int = 20, tolerance: float = 1e-4) -> None:
        require_positive(epochs=epochs, iterations=iterations)
        if tolerance < 0:
            raise UserError("tolerance cannot be negative")
        self.epochs, self.iterations, self.tolerance = epochs, iterations, tolerance
        self._state: dict[str, Any] = {"losses": []}

    def fit(self, model: Any, train: Any) -> Generator[Progress, None, None]:
        device, counts = choose_device(model.wanted_device), model.matrix(train)
        losses = list(self._state["losses"])
        matrix, transposed = _as_tensor(counts, device), _as_tensor(counts.T.tocsr(), device)
        factors = self._state.get("factors") or first_factors(
            counts, model.topics, epoch_generator()
        )
        by_text, by_word = (torch.tensor(x, device=device) for x in factors)
        size = np.square(counts.data, dtype=float).sum()
        while len(losses) < self.epochs and not self._has_converged(losses):
            for done in range(self.iterations):
                yield Progress(done * counts.nnz, done / self.iterations)
                target, gram = transposed @ by_text, by_text.T @ by_text
                by_word = improved(by_word, target, gram, _STEPS_BY_WORD)
                target, gram = matrix @ by_word, by_word.T @ by_word
                by_text = improved(by_text, target, gram, _STEPS_BY_TEXT)
            gain = ((2 * target - by_text @ gram) * by_text).sum(dtype=torch.float64)
            losses.append(float(1 - gain / size))
            factors = [by_text.numpy(force=True), by_word.numpy(force=True)]
            model.set_factors(*factors)
            self._state = {"losses": list(losses), "factors": factors}
            yield Progress(self.iterations * counts.nnz, scalars={"loss": losses[-1]})

    def _has_converged(self, losses: list[float]) -> bool:
        return len(losses) > 1 and losses[-2] - losses[-1] < self.tolerance * losses[-1]
