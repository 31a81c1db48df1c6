"""The time and memory of some work in a new process. Memory is read from Linux's /proc."""

import logging
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import dnlp
from benchmarks.timing import seconds


class Footprint(NamedTuple):
    seconds: float
    imports: float  # Megabytes held once the same work has run on a few sentences.
    growth: float  # The peak above that.


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _measure(work: Callable[[Path], object], source: Path) -> Footprint:
    with tempfile.TemporaryDirectory() as folder:
        work(first_sentences(source, 20, Path(folder)))
    imports = _megabytes("VmRSS")
    return Footprint(seconds(lambda: work(source)), imports, _megabytes("VmHWM") - imports)


def footprint(work: Callable[[Path], object], source: Path) -> Footprint:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure, (work, source))


# A child's peak starts at its parent's size, so a small process stands between.
_LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def report_peak(title: str, *words: object) -> None:
    command, start = [sys.executable, "-m", "dnlp", *map(str, words)], time.perf_counter()
    kilobytes = int(subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command]))
    print(f"{title:<44}{time.perf_counter() - start:6.1f} s{kilobytes / 1024:7.0f} MB", flush=True)


def first_sentences(source: Path, count: int, folder: Path) -> Path:
    path, lines = folder / f"first-{count}.conll", []
    with source.open(encoding="utf-8") as stream:
        while count and (line := stream.readline()):
            lines.append(line)
            count -= not line.strip()
    path.write_text("".join(lines), "utf-8")
    return path


def train_quietly(name: str, settings: Mapping[str, Any], folder: str, source: Path) -> Any:
    """From a file to a saved model, in a new folder under `folder`, with nothing scored."""
    logging.getLogger("dnlp").setLevel(logging.WARNING)
    files = {"data.train": source, "data.dev": None, "data.test": None}
    return dnlp.train(name, {**settings, **files, "run_dir": tempfile.mkdtemp(dir=folder)})
