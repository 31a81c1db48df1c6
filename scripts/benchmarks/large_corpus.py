"""An epoch on the corpus and on ten copies of it: the time and peak memory of whole commands."""

import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks.footprint import report_peak
from benchmarks.word2vec import CORPUS, plain_copy
from dnlp.data.files import read_lines
from dnlp.data.named import locate


def run(args: Namespace) -> None:
    lines = read_lines(locate(CORPUS))
    with tempfile.TemporaryDirectory() as folder:
        for copies in 1, 10:
            path = plain_copy(lines * copies, Path(folder, "corpus.txt"))
            # The vocabulary and the distinct pairs stay the same.
            settings = f"data.train={path}", f"task.min_count={5 * copies}", "learner.epochs=1"
            for name in "skipgram", "cbow", "glove":
                place = f"run_dir={tempfile.mkdtemp(dir=folder)}"
                report_peak(f"{name}, {copies} copies", "train", f"embed/{name}", *settings, place)
