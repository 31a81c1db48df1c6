"""Sharing work between CPU cores, for kernels that release the GIL."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np

limit: ContextVar[int | None] = ContextVar("threads", default=None)  # An experiment's `threads`.
slot: ContextVar[int | None] = ContextVar("slot", default=None)  # Among jobs that run at once.


def count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return limit.get() or usable or 1


def share(jobs: int) -> int | None:
    """The threads for each of some jobs that run at once. For one, any limit that is in force."""
    return max(1, count() // jobs) if jobs > 1 else limit.get()


@contextlib.contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """Limit the kernels to these threads, and torch too if it has been imported."""
    with contextlib.ExitStack() as restore:
        restore.callback(limit.reset, limit.set(threads))
        if threads and (torch := sys.modules.get("torch")):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        yield


def blas_threads(threads: int | None = None) -> Any:
    """A context that limits NumPy's, SciPy's and scikit-learn's threads, by default to `count`."""
    return _libraries("sklearn" in sys.modules).limit(limits=threads or count())


@cache
def _libraries(has_sklearn: bool) -> Any:
    """Finding them takes milliseconds, and only importing scikit-learn adds to them."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def keep_freed_memory() -> None:
    """glibc returns freed memory to the system, at a cost of a fifth of some training steps.

    It keeps up to twice the largest block that has been freed, so free the largest that it counts.
    """
    np.empty(2**25 - 2**16, np.uint8)


def map_over(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    if len(items) < 2 or count() == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(count()) as pool:
        return list(pool.map(work, items))


def side_by_side(work: Callable[[int], Any], ways: int) -> list[Any]:
    """`work` on 0 to `ways` - 1 at once, for jobs too short to start threads for.

    Each number keeps its thread from call to call, and so what it has in that core's cache.
    """
    if ways == 1:
        return [work(0)]
    jobs = [_helper(os.getpid(), i, ways).submit(work, i) for i in range(ways)]
    return [job.result() for job in jobs]


@cache
def _helper(process: int, number: int, ways: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""

    def keep_apart() -> None:
        """Linux tends to wake a thread on its waker's core, and to move it only a while later."""
        if hasattr(os, "sched_setaffinity") and len(own := sorted(os.sched_getaffinity(0))) >= ways:
            os.sched_setaffinity(0, own[number::ways])

    return ThreadPoolExecutor(1, initializer=keep_apart)
