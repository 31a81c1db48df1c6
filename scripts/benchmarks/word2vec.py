"""Skip-gram and CBOW against gensim's `corpus_file` mode."""

import statistics
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.footprint import train_quietly
from benchmarks.timing import report, report_command, timed
from dnlp import cores
from dnlp.data.files import read_lines
from dnlp.data.named import SAMPLE, locate
from dnlp.vectors import WordVectors

CORPUS = "named:corpora/nltk-english.txt"


def plain_copy(lines: Iterable[str], path: Path) -> Path:
    """gensim's quickest mode reads no gzip."""
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def quality(trials: list[WordVectors]) -> str:
    """The mean on each set, with its standard deviation over the seeds."""
    parts, results = [], [vectors.evaluate()["by_set"] for vectors in trials]
    for name in results[0]:
        scores = [x[name].get("accuracy") or 100 * x[name].get("spearman", 0) for x in results]
        spread = f" ± {statistics.stdev(scores):.1f}" if scores[1:] else ""
        parts.append(f"{name} {statistics.mean(scores):.1f}{spread}")
    return ", ".join(parts)


def _ours(corpus: Path, method: str, dim: int, seed: int) -> Callable[[], WordVectors]:
    settings = {"model.dim": dim, "seed": seed, "device": "cpu"}
    run = train_quietly(f"embed/{method}", settings, str(corpus.parent), corpus)
    return lambda: run.model.vectors


def _gensim(corpus: Path, method: str, dim: int, seed: int) -> Callable[[], WordVectors]:
    from gensim.models import Word2Vec

    own: dict[str, Any] = {"sg": 1, "alpha": 0.025} if method == "skipgram" else {"alpha": 0.05}
    own |= {"vector_size": dim, "seed": seed, "workers": cores.count()}
    found = Word2Vec(corpus_file=str(corpus), **own).wv
    return partial(WordVectors, found.index_to_key, found.vectors)


def run(args: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train_quietly("embed/skipgram", {}, folder, SAMPLE / "train.jsonl")
        for source in args.text or [CORPUS]:
            corpus = plain_copy(read_lines(locate(source)), Path(folder, "corpus.txt"))
            for dim, method in ((x, y) for x in (100, 300) for y in ("skipgram", "cbow")):
                works = partial(_ours, corpus, method, dim), partial(_gensim, corpus, method, dim)
                trials = [timed(partial(work, seed)) for seed in range(3) for work in works]
                ours, theirs = (statistics.mean(x for x, _ in trials[i::2]) for i in (0, 1))
                scores = (quality([x() for _, x in trials[i::2]]) for i in (0, 1))
                times = f"{ours:.1f} s", f"{theirs:.1f} s", theirs / ours
                report(f"{method}, {dim} wide", "gensim", *times, "; gensim ".join(scores))
            places = f"data.train={corpus}", f"run_dir={tempfile.mkdtemp(dir=folder)}"
            report_command("train", "embed/skipgram", *places)
