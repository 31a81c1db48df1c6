"""Sharing work between CPU cores, for kernels that release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

limit: ContextVar[int | None] = ContextVar("threads", default=None)  # An experiment's `threads`.


def count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return limit.get() or usable or 1


def map_over(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    if len(items) < 2 or count() == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(count()) as pool:
        return list(pool.map(work, items))
