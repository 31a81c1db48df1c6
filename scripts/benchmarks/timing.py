"""Clocks and the report line."""

import statistics
import time
from collections.abc import Callable

import torch


def seconds(work: Callable[[], object]) -> float:
    def now() -> float:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter()

    start = now()
    work()
    return now() - start


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    work()  # Warm up.
    return statistics.median(seconds(work) for _ in range(repeats))


def report(work: str, peer: str, ours: str, theirs: str, ratio: float, quality: str) -> None:
    print(f"{work:<36} dnlp {ours}, {peer} {theirs}: {ratio:.1f}x  ({quality})", flush=True)
