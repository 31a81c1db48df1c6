"""Paragraph vectors against gensim's `corpus_file` mode, on whole film reviews."""

import statistics
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.footprint import train_quietly
from benchmarks.timing import report, timed
from benchmarks.word2vec import plain_copy
from dnlp import cores
from dnlp.data import documents
from dnlp.data.named import SAMPLE, locate

_MODELS = {  # Our recipe and settings, and gensim's.
    "DBOW alone": ("dbow", {"model.window": 0}, {"dm": 0}),
    "DBOW with words": ("dbow", {}, {"dm": 0, "dbow_words": 1, "window": 10}),
    "DM": ("dm", {}, {"dm": 1, "dm_mean": 1, "window": 5, "alpha": 0.05}),
}


def _accuracy(trained: np.ndarray, inferred: Any, labels: np.ndarray) -> float:
    """Of a logistic regression that is fitted to the trained vectors, on the inferred ones."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(max_iter=1000).fit(trained, labels[: len(trained)])
    return 100 * fitted.score(inferred, labels[len(trained) :])


def _ours(name: str, corpus: Path, new: list[str], seed: int) -> tuple[float, float, Any, Any]:
    recipe, settings, _ = _MODELS[name]
    train = partial(train_quietly, f"embed/{recipe}", settings | {"seed": seed}, str(corpus.parent))
    training, run = timed(partial(train, corpus))
    inference, records = timed(partial(run.model.predict, new))
    return training, inference, run.model.documents.matrix, [x["vector"] for x in records]


def _gensim(name: str, corpus: Path, new: list[str], seed: int) -> tuple[float, float, Any, Any]:
    from gensim.models import Doc2Vec

    settings = _MODELS[name][2] | {"seed": seed, "workers": cores.count(), "epochs": 20}
    training, model = timed(partial(Doc2Vec, corpus_file=str(corpus), **settings))
    inference, rows = timed(lambda: cores.map_over(lambda x: model.infer_vector(x.split()), new))
    return training, inference, model.dv.vectors, rows


def run(args: Namespace) -> None:
    reviews = documents.read(locate("named:movie-reviews"), None, documents.Settings())
    reviews = reviews.select(np.random.default_rng(0).permutation(len(reviews)))
    texts, labels = [" ".join(x.split()) for x in reviews.texts], np.array(reviews.labels)
    with tempfile.TemporaryDirectory() as folder:
        train_quietly("embed/dm", {}, folder, SAMPLE / "train.jsonl").model.predict(["the a"])
        corpus, new = plain_copy(texts[:1200], Path(folder, "reviews.txt")), texts[1200:]
        for name in _MODELS:
            trials = [x(name, corpus, new, seed) for seed in range(3) for x in (_ours, _gensim)]
            scores = [_accuracy(*trial[2:], labels) for trial in trials]
            quality = "accuracy " + " and ".join(
                f"{statistics.mean(x):.1f} ± {statistics.stdev(x):.1f}"
                for x in (scores[::2], scores[1::2])
            )
            for part, work in enumerate(["training", "inference"]):
                ours, theirs = (statistics.mean(x[part] for x in trials[i::2]) for i in (0, 1))
                times = f"{ours:.2f} s", f"{theirs:.2f} s", theirs / ours
                report(f"{name}: {work}", "gensim", *times, quality)
