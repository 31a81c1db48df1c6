"""Serial Numba kernels, compiled on first use and cached on disk.

The cache misses edits to a helper in another file: touch the kernels that call it.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` without the GIL and with IEEE division."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    # Where no folder is writable, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper into the kernels that call it."""
    return numba.njit(function, forceinline=True, error_model="numpy")
