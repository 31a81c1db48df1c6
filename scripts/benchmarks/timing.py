"""Clocks and the report line."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that it takes, and its result."""

    def now() -> float:
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter()

    start = now()
    result = work()
    return now() - start, result


def seconds(work: Callable[[], object]) -> float:
    return timed(work)[0]


def median_seconds(
    works: Sequence[Callable[[], object]], rounds: int, calls: int = 1
) -> list[float]:
    """Warm up, then take turns of `calls` calls, so that a busy machine slows all alike."""
    times: list[list[float]] = [[] for _ in works]
    for work in works:
        work()
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            taken += [seconds(work) for _ in range(calls)]
    return list(map(statistics.median, times))


def report_command(*words: object) -> None:
    command = [sys.executable, "-m", "dnlp", *map(str, words)]
    whole = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"the whole `dnlp {words[0]}` command: {whole:.1f} s", flush=True)


def report(work: str, peer: str, ours: str, theirs: str, ratio: float, quality: str) -> None:
    print(f"{work:<36} dnlp {ours}, {peer} {theirs}: {ratio:.1f}x  ({quality})", flush=True)
