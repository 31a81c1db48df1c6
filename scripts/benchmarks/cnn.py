"""Kim's CNN, with random vectors, against a plain PyTorch loop of the same size."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from benchmarks import peer_classifiers as peer
from benchmarks.classifiers import compare, write_sets
from benchmarks.footprint import train_quietly

EPOCHS = {"SST-1 phrases": 2, "TREC": 10, "Enron": 3}


def run(args: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, files in write_sets(Path(folder)).items():
            settings = {"device": args.device, "learner.precision": args.precision}
            settings |= {"learner.epochs": EPOCHS[name], "data.holdout": 0}
            settings |= {"model/embedders/case": "none", "learner.min_batches": None}
            ours = partial(train_quietly, "classify/cnn", settings, folder)
            theirs = partial(peer.plain_cnn, EPOCHS[name], args.device, Path(folder, "peer"))
            compare(name, ours, "plain loop", theirs, files, rounds=1)
