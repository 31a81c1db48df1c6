"""A million short texts: the time and peak memory of whole commands."""

import csv
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks.footprint import report_peak

WORDS, VOCABULARY, CLASSES = 20, 500_000, 5


def _write(path: Path, count: int) -> None:
    """Words drawn on their own by Zipf's law, which makes more distinct bigrams than real text has.

    A tenth of them depend on the class.
    """
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, VOCABULARY + 1)
    spellings = np.array([f"w{i:x}" for i in range(VOCABULARY + CLASSES)], object)
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerow(["text", "label"])
        for _ in range(count // 10_000):
            labels = rng.integers(CLASSES, size=10_000)
            ids = rng.choice(VOCABULARY, (len(labels), WORDS), p=shares / shares.sum())
            ids += labels[:, None] * (rng.random(ids.shape) < 0.1)
            texts = (
                " ".join(row[:8]) + ", " + " ".join(row[8:]) for row in spellings[ids].tolist()
            )
            csv.writer(stream).writerows(zip(texts, labels, strict=True))


def run(args: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {count: Path(folder, f"{count}.csv") for count in (100_000, 1_000_000)}
        for count, path in files.items():
            _write(path, count)
            words = "classify/svm", f"data.train={path}", f"run_dir={folder}/{count}"
            report_peak(f"train classify/svm on {count:,}", "train", *words)
        for count, path in files.items():
            report_peak(
                f"predict {count:,} with the first model", "predict", f"{folder}/100000", path
            )
