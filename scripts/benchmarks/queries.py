"""Loading vectors and asking questions of them, against gensim."""

import logging
import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import dnlp
from benchmarks.footprint import train_quietly
from benchmarks.timing import median_seconds, report, report_command, timed
from benchmarks.word2vec import CORPUS
from dnlp.data.named import locate
from dnlp.data.vector_files import as_text

_WORDS = 400_000


def _compare(title: str, ours: Callable[[], Any], theirs: Callable[[], Any], agree: Any) -> Any:
    ours()
    (own_time, own), (their_time, their) = timed(ours), timed(theirs)
    times = f"{own_time:.3f} s", f"{their_time:.3f} s", their_time / own_time
    report(title, "gensim", *times, agree(own, their))
    return own, their


def _ask(path: Path) -> None:
    from gensim.models import KeyedVectors

    ours, theirs = _compare(
        f"{path.name}: load",
        lambda: dnlp.load_vectors(path),
        lambda: KeyedVectors.load_word2vec_format(path, binary=path.suffix == ".bin"),
        lambda x, y: f"equal: {x.words == y.index_to_key and (x.matrix == y.vectors).all()}",
    )
    if path.suffix == ".bin":
        return
    analogies = str(locate("named:wordvec-eval/questions-words.txt"))
    _compare(
        f"{path.name}: the analogy set",
        lambda: ours.evaluate(analogies)["accuracy"],
        lambda: 100 * theirs.evaluate_word_analogies(analogies)[0],
        "accuracy {:.3f} and {:.3f}".format,
    )
    words, asks = ours.words[:2000:10], (ours.similar, theirs.most_similar)
    same = sum(list(dict(asks[0](x))) == list(dict(asks[1](x))) for x in words)
    own, their = median_seconds([lambda ask=ask: list(map(ask, words)) for ask in asks], 1)
    times = f"{own:.2f} s", f"{their:.2f} s", their / own
    report(f"{path.name}: 200 words' neighbours", "gensim", *times, f"{same} lists are the same")
    report_command("vectors", "similar", path, words[-1])


def run(args: Namespace) -> None:
    logging.getLogger("gensim").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        trained = train_quietly("embed/cbow", {}, folder, locate(CORPUS)).model.vectors
        small, large = Path(folder, "trained.txt"), Path(folder, "large.txt")
        trained.export(small)
        # The size and the five digits of GloVe 6B: the trained vectors, and then random ones.
        random = np.random.default_rng(0).normal(0, 0.4, (_WORDS - len(trained), 100))
        words = trained.words + [f"random{i}" for i in range(len(random))]
        rows = as_text(np.vstack([trained.matrix, random]), digits=5)
        with large.open("w", encoding="utf-8") as stream:
            stream.write(f"{_WORDS} 100\n")
            stream.writelines(map("{} {}\n".format, words, rows))
        dnlp.load_vectors(large).export(large.with_suffix(".bin"))
        for path in small, large, large.with_suffix(".bin"):
            _ask(path)
