"""Arithmetic on vectors, on this thread alone."""

import numba
import numpy as np

from dnlp.kernels.cpu import kernel


@numba.njit(fastmath={"reassoc"})
def _add(total: float, term: float) -> float:
    return total + term  # In any order, so that the loops around it are vectorised.


@kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total = _add(total, np.float64(a[i] * b[i]))
    return total


@kernel
def add_scaled(target: np.ndarray, factor: float, addend: np.ndarray) -> None:
    """`target += factor * addend`."""
    for i in range(len(target)):
        target[i] += np.float32(factor) * addend[i]


@kernel
def add_rows(target: np.ndarray, places: np.ndarray, source: np.ndarray, rows: np.ndarray) -> None:
    """`target[places] += source[rows]`, where a place may come more than once."""
    for i in range(len(rows)):
        place, row = target[places[i]], source[rows[i]]
        for j in range(len(place)):
            place[j] += row[j]
