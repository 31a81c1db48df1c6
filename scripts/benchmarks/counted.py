"""The time and quality of the count-based models, beside skip-gram's."""

import tempfile
from argparse import Namespace
from functools import partial

from benchmarks.footprint import train_quietly
from benchmarks.timing import timed
from benchmarks.word2vec import CORPUS, quality
from dnlp.data.named import SAMPLE, locate

_MODELS: list[tuple[str, dict[str, float]]] = [
    ("skipgram", {}),
    ("glove", {}),
    ("glove", {"model.dim": 100, "model.x_max": 10}),
    ("svd", {}),
    ("coals", {}),
    ("swivel", {"model.dim": 100, "learner.epochs": 10}),
]


def run(args: Namespace) -> None:
    for name, settings in _MODELS:
        with tempfile.TemporaryDirectory() as folder:
            own = settings | {"device": args.device}
            train = partial(train_quietly, f"embed/{name}", own, folder)
            train(SAMPLE / "train.jsonl")
            taken, run = timed(partial(train, locate(CORPUS)))
            title = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
            print(f"{title:<44}{taken:6.1f} s  ({quality([run.model.vectors])})", flush=True)
