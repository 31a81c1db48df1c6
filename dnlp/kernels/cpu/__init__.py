"""Serial Numba kernels, compiled on first use and cached on disk.

The cache misses edits to a helper in another file: touch the kernels that call it.
"""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

log = logging.getLogger(__name__)


class _Notice(event.Listener):
    """Explains the pause, once."""

    given = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.given and compiling.data["dispatcher"].__module__.startswith(__name__):
            self.given = True
            log.info("Compiling kernels for this processor. Later runs reuse them.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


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
