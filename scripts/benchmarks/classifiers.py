"""The classifiers against scikit-learn, fastText and a plain PyTorch loop.

All read the same file of `__label__` lines, find the same words, and have the same cores.
"""

import tempfile
import time
import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peer_classifiers as peer
from benchmarks.footprint import train_quietly
from benchmarks.timing import median_seconds, report, report_command, seconds
from dnlp import cores
from dnlp.data import documents
from dnlp.data.named import locate
from dnlp.features.words import WordIndex

BUCKETS = 200_000, 2_000_000  # Of fastText's hashed bigrams. The second is its default.
Files = tuple[Path, Path]  # To train on, and to test on.


def _write(path: Path, data: documents.Documents) -> Path:
    index = WordIndex()
    words = index.number(data.texts, add=True)
    with path.open("w", encoding="utf-8") as out:
        for label, start, stop in zip(data.labels, words.offsets, words.offsets[1:], strict=False):
            print(
                peer.MARK + label, *(index.strings[i] for i in words.values[start:stop]), file=out
            )
    return path


def write_sets(folder: Path) -> dict[str, Files]:
    def read(name: str, **settings: Any) -> documents.Documents:
        found = documents.read(locate(f"named:{name}"), None, documents.Settings(**settings))
        return documents.phrases_of(found, distinct=True) if name == "sst/train.txt" else found

    def shuffled(data: documents.Documents) -> documents.Documents:  # fastText reads in order.
        return data.select(np.random.default_rng(0).permutation(len(data)))

    mail = shuffled(read("enron-spam", encoding="latin-1"))
    sets = {
        "SST-1 phrases": (shuffled(read("sst/train.txt")), read("sst/test.txt")),
        "TREC": (read("trec/train_5500.label", encoding="latin-1"), read("trec/TREC_10.label")),
        "Enron": (mail.select(range(1000, len(mail))), mail.select(range(1000))),
    }
    return {
        name: (_write(folder / f"{name}.train", train), _write(folder / f"{name}.test", test))
        for name, (train, test) in sets.items()
    }


def _accuracy(predict: peer.Predict, test: Path) -> float:
    texts, gold = peer.read(test)
    found = np.char.replace(np.ravel(predict(texts)), peer.MARK, "")
    return 100 * np.mean(found == gold)


def compare(title: str, ours: Any, name: str, theirs: Any, files: Files, rounds: int) -> Any:
    models: dict[Any, Any] = {}

    def keep(train: Any) -> None:
        models[train] = train(files[0])

    ours(files[1]), theirs(files[1])  # To warm up.
    turns = [[seconds(partial(keep, x)) for x in (ours, theirs)] for _ in range(rounds)]
    fast, slow = np.median(turns, 0)
    texts, model = peer.read(files[1])[0], models[ours].model
    scores = (_accuracy(predict, files[1]) for predict in (model.tag, models[theirs]))
    quality = "accuracy {:.1f}, {:.1f}".format(*scores)
    report(f"  {title}, training", name, f"{fast:.2f} s", f"{slow:.2f} s", slow / fast, quality)
    for size in len(texts), 32, 1:
        parts = [texts[i : i + size] for i in range(0, len(texts) if size > 1 else 300, size)]
        works = [partial(_in_calls, predict, parts) for predict in (model.predict, models[theirs])]
        fast, slow = median_seconds(works, rounds=7)
        speeds = (f"{sum(map(len, parts)) / x:,.0f} texts/s" for x in (fast, slow))
        report(f"    predict, {size:,} a call", name, *speeds, slow / fast, "as above")
    return models[ours]


def _in_calls(predict: peer.Predict, parts: list[list[str]]) -> list[Any]:
    return list(map(predict, parts))


def _quickest(name: str, peers: list[Any], files: Files) -> Any:
    """Of a peer's ways to train, the quickest whose accuracy is within a point of their best."""
    trials = []
    for train in peers:
        start = time.perf_counter()
        predict = train(files[0])
        trials.append((time.perf_counter() - start, _accuracy(predict, files[1]), train))
    best = max(accuracy for _, accuracy, _ in trials)
    chosen = min((x for x in trials if x[1] >= best - 1), key=lambda trial: trial[0])[2]
    print(f"  {name} is quickest as {chosen.args[0]}")
    return chosen


def run(args: Namespace) -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    warnings.simplefilter("ignore")  # Of scikit-learn's solvers that stop at their usual limit.
    estimators = {  # Of the same objective as the recipe. Looser tolerances are much quicker.
        "logistic": [
            LogisticRegression(alpha=2),
            LogisticRegression(alpha=2, solver="sag", tol=0.01),
        ],
        "svm": [LinearSVC(C=0.1, dual=True, tol=0.1), LinearSVC(C=0.1, dual=True, tol=1.0)],
    }
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "peer")
        for name, files in write_sets(Path(folder)).items():
            print(f"{name}, {cores.count()} cores")
            epochs = max(5, round(200_000 / len(peer.read(files[0])[0])))
            same = {"wordNgrams": 2, "dim": 16, "lr": 0.2, "epoch": epochs, "thread": cores.count()}
            peers = {
                recipe: [partial(peer.scikit_learn, x, 2, saved) for x in options]
                for recipe, options in estimators.items()
            }
            peers["fasttext"] = [
                partial(peer.fasttext, same | {"bucket": x}, saved) for x in BUCKETS
            ]
            for recipe, options in peers.items():
                rival = "fastText" if recipe == "fasttext" else "scikit-learn"
                ours = partial(train_quietly, f"classify/{recipe}", {}, folder)
                trained = compare(
                    recipe, ours, rival, _quickest(rival, options, files), files, rounds=3
                )
                words = f"classify/{recipe}", f"data.train={files[0]}", f"run_dir={trained.dir}-2"
                report_command("train", *words)
                report_command("predict", trained.dir, files[1])
            _other_fasttexts(same, folder, files[0])


def _other_fasttexts(same: dict[str, Any], folder: str, source: Path) -> None:
    """dnlp trains on one thread, so that a seed gives one result; fastText's threads race."""
    variants = {"one thread each": {"thread": 1, "bucket": BUCKETS[0]}, "its default buckets": {}}
    for title, settings in variants.items():
        own = {"threads": settings.get("thread")}
        ours = partial(train_quietly, "classify/fasttext", own, folder, source)
        theirs = partial(peer.fasttext, same | settings, Path(folder, "peer"), source)
        fast, slow = median_seconds([ours, theirs], rounds=5)
        report(f"  {title}", "fastText", f"{fast:.2f} s", f"{slow:.2f} s", slow / fast, "training")
