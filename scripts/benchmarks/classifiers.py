"""The classifiers against scikit-learn, fastText and a plain PyTorch loop.

All read the same file of `__label__` lines, find the same words, and have the same cores.
"""

import tempfile
import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peer_classifiers as peer
from benchmarks.footprint import train_quietly
from benchmarks.timing import median_seconds, report, report_command
from dnlp import cores
from dnlp.data import documents
from dnlp.data.named import locate
from dnlp.features.words import WordIndex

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


def compare(title: str, ours: Any, name: str, theirs: Any, files: Files, rounds: int) -> Any:
    models: dict[Any, Any] = {}

    def keep(train: Any) -> None:
        models[train] = train(files[0])

    fast, slow = median_seconds([partial(keep, ours), partial(keep, theirs)], rounds)
    (texts, gold), model = peer.read(files[1]), models[ours].model
    scores = (
        100
        * sum(str(x).strip("[']").endswith(y) for x, y in zip(found(texts), gold, strict=True))
        / len(gold)
        for found in (model.tag, models[theirs])
    )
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


def run(args: Namespace) -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    warnings.simplefilter("ignore")  # Of scikit-learn's solvers that stop at their usual limit.
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "peer")
        for name, files in write_sets(Path(folder)).items():
            print(f"{name}, {cores.count()} cores")
            count = len(peer.read(files[0])[0])

            def ours(recipe: str, **settings: Any) -> Any:
                return partial(train_quietly, f"classify/{recipe}", settings, folder)

            # newton-cg is the quickest of its solvers that minimise the same loss.
            linear = {"logistic": LogisticRegression(solver="newton-cg"), "svm": LinearSVC(C=0.1)}
            for recipe, estimator in linear.items():
                theirs = partial(peer.scikit_learn, estimator, 2, saved)
                compare(recipe, ours(recipe), "scikit-learn", theirs, files, rounds=3)
            # With its usual 2,000,000 buckets fastText would be slower, and no more accurate.
            same = {
                "wordNgrams": 2,
                "dim": 16,
                "lr": 0.2,
                "bucket": 500_000,
                "thread": cores.count(),
            }
            theirs = partial(peer.fasttext, same | {"epoch": max(5, round(200_000 / count))}, saved)
            trained = compare("fasttext", ours("fasttext"), "fastText", theirs, files, rounds=5)
            report_command(
                "train", "classify/fasttext", f"data.train={files[0]}", f"run_dir={trained.dir}-2"
            )
            report_command("predict", trained.dir, files[1])
