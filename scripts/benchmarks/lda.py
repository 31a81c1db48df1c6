"""LDA against tomotopy: the time to the likelihood that it has after some sweeps."""

import statistics
import tempfile
import time
import warnings
from argparse import Namespace
from typing import Any

import numpy as np
import tomotopy

from benchmarks.timing import report, report_command, seconds
from dnlp import cores
from dnlp.data.named import locate
from dnlp.learners.gibbs import Gibbs
from dnlp.models.topics.lda import LDA
from dnlp.tasks.topics import TopicModelling

CASES = [("movie-reviews", 20), ("movie-reviews", 100), ("enron-spam", 50), ("mr", 10)]
SWEEPS, SEEDS, EPOCH = 200, range(3), 50
SCHEMES = tomotopy.ParallelScheme.PARTITION, tomotopy.ParallelScheme.COPY_MERGE


def run(args: Namespace) -> None:
    warnings.filterwarnings("ignore", "The training result may differ")
    for name, topics in CASES:
        task = TopicModelling()
        task.fit(texts := task.read(locate(f"named:{name}"), encoding="latin-1"))
        words, names = task.word_ids(texts), np.array(task.vocabulary.strings)
        lists = [names[x].tolist() for x in np.split(words.values, words.offsets[1:-1]) if len(x)]
        best = min(SCHEMES, key=lambda x: peer(lists, topics, 0, x, 30)[0])
        ours(task, texts, topics, 0, -np.inf)
        theirs = [peer(lists, topics, seed, best, SWEEPS) for seed in SEEDS]
        target = statistics.mean(likelihood for _, likelihood in theirs)
        found = [ours(task, texts, topics, seed, target) for seed in SEEDS]
        fast, slow = (statistics.median(x[0] for x in own) for own in (found, theirs))
        quality = f"{target:.3f} a token, in {[x[1] for x in found]} sweeps against {SWEEPS}"
        times = f"{fast:.2f} s", f"{slow:.2f} s"
        report(f"{name}, {topics} topics", "tomotopy", *times, slow / fast, quality)
    with tempfile.TemporaryDirectory() as folder:
        report_command("train", "topics/lda", "data=movie_reviews", f"run_dir={folder}/run")


def peer(lists: list[list[str]], topics: int, seed: int, scheme: Any, sweeps: int) -> tuple:
    """It is given its words already cut, and is timed from its first sweep."""
    model = tomotopy.LDAModel(k=topics, alpha=0.1, eta=0.01, seed=seed)
    model.optim_interval = 0  # Both keep alpha fixed, so that they have the same likelihood.
    for words in lists:
        model.add_doc(words)
    return seconds(lambda: model.train(sweeps, cores.count(), scheme)), model.ll_per_word


def ours(task: Any, texts: Any, topics: int, seed: int, target: float) -> tuple[float, int]:
    """From strings, and with the time that it takes to check the likelihood."""
    np.random.seed(seed)
    start, sweeps = time.perf_counter(), 0
    for progress in Gibbs(40, EPOCH, learn_alpha=False).fit(LDA(task, topics), texts):
        sweeps += EPOCH * (progress.fraction == 1)
        if progress.fraction == 1 and -progress.scalars["loss"] >= target:
            return time.perf_counter() - start, sweeps
    return np.inf, sweeps
