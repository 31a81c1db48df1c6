"""Language models on up to 100 million tokens: the time and peak memory of whole commands."""

import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks.footprint import report_peak

WORDS, VOCABULARY = 19, 100_000
# Small, so that an epoch takes minutes. The corpus is what is being measured.
_LSTM = ["lm/lstm", "task.max_words=200", "model.encoder.hidden_dim=16", "model.encoder.layers=1"]
_LSTM += ["learner.epochs=1", "learner.batch_size=256"]


def _extend(path: Path, tokens: int, rng: np.random.Generator) -> None:
    """Words drawn on their own by Zipf's law, so that nearly every 4-gram and 5-gram is new."""
    spellings = np.array([f"w{i:x}" for i in range(VOCABULARY)], object)
    with path.open("a") as stream:
        for _ in range(tokens // (10_000 * (WORDS + 1))):
            ids = (VOCABULARY ** rng.random((10_000, WORDS))).astype(int)
            stream.writelines(" ".join(row) + "\n" for row in spellings[ids].tolist())


def run(args: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, rng, written = Path(folder, "text.txt"), np.random.default_rng(0), 0
        for millions, recipe in (10, _LSTM), (50, ["lm/ngram"]), (50, _LSTM), (100, _LSTM):
            _extend(path, (millions - written) * 10**6, rng)
            written, places = (
                millions,
                (f"data.train={path}", f"run_dir={tempfile.mkdtemp(dir=folder)}"),
            )
            report_peak(
                f"train {recipe[0]} on {millions} million tokens", "train", *recipe, *places
            )
