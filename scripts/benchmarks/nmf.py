"""NMF against each of scikit-learn's solvers: the time to the loss at which that one stops."""

import tempfile
import time
import warnings
from argparse import Namespace
from typing import Any

import numpy as np
from sklearn import decomposition

from benchmarks.timing import report, report_command, timed
from dnlp.data.named import locate
from dnlp.learners.multiplicative import Multiplicative
from dnlp.models.topics.nmf import NMF
from dnlp.tasks.topics import TopicModelling

CASES = [("movie-reviews", 20), ("movie-reviews", 100), ("enron-spam", 50), ("mr", 10)]


def run(args: Namespace) -> None:
    warnings.filterwarnings("ignore", "Maximum number of iterations")
    for name, topics in CASES:
        task = TopicModelling()
        task.fit(texts := task.read(locate(f"named:{name}"), encoding="latin-1"))
        matrix = (model := NMF(task, topics, args.device)).matrix(texts)
        curve(model, texts, 1)
        times, losses = curve(model, texts, 40)
        for solver in "mu", "cd":
            peer = decomposition.NMF(topics, solver=solver, random_state=0)
            slow = timed(lambda: peer.fit(matrix))[0]  # noqa: B023
            target = peer.reconstruction_err_**2 / np.square(matrix.data, dtype=float).sum()
            reached = [x for x in zip(times, losses, strict=True) if x[1] <= target]
            fast, loss = reached[0] if reached else (np.inf, losses[-1])
            shown, quality = (f"{fast:.2f} s", f"{slow:.2f} s"), f"{loss:.5f} against {target:.5f}"
            report(f"{name}, {topics} topics", solver, *shown, slow / fast, f"loss {quality}")
    with tempfile.TemporaryDirectory() as folder:
        settings = "data=movie_reviews", f"device={args.device}", f"run_dir={folder}/run"
        report_command("train", "topics/nmf", *settings)


def curve(model: NMF, texts: Any, epochs: int) -> tuple[list[float], list[float]]:
    """Time and loss after each epoch. dnlp starts from strings, and the peer from tf-idf."""
    np.random.seed(0)
    start, times, losses = time.perf_counter(), [], []
    for progress in Multiplicative(epochs, 10, tolerance=0).fit(model, texts):
        if progress.fraction == 1:
            times.append(time.perf_counter() - start)
            losses.append(progress.scalars["loss"])
    return times, losses
