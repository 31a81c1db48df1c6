"""The feature CRF and the perceptron against CRFsuite on CoNLL-2000, from file to saved model.

CRFsuite has one thread, so the ratios give dnlp one too. dnlp runs both as its replication does,
with a larger model, and with exactly CRFsuite's weights, so that the two optima can be compared.
"""

import statistics
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks import peer_crfsuite as peer
from benchmarks.footprint import first_sentences, footprint, train_quietly
from benchmarks.quality import span_f1
from benchmarks.timing import median_seconds, report, report_command, seconds
from dnlp import cores
from dnlp.data.named import locate
from dnlp.tasks.spans import SpanTagging

LEARNERS = {  # dnlp's experiment, and CRFsuite's algorithm and settings.
    "perceptron": ("papers/crfsuite_perceptron", "ap", {"max_iterations": 10}),
    "CRF": ("papers/crfsuite_chunking", "lbfgs", {"c2": 1.0}),
}
SAME = "the same weights"
TO_THE_OPTIMUM = {"learner.tolerance": 1e-5, "learner.iterations": 100}  # Where CRFsuite stops.
MODELS = {
    "BIOES": {"threads": 1},
    SAME: {"threads": 1, "task": "tokens", "model.pairs": "seen"},
    "BIOES, all cores": {},
}


def run(args: Namespace) -> None:
    train, test = (locate(f"named:conll2000/{split}.txt") for split in ("train", "test"))
    print(f"{cores.count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        for learner in LEARNERS:
            for source in first_sentences(train, 1000, Path(folder)), train:
                print(f"{learner}, {source.name}")
                ours, theirs = compare_training(learner, source, test, folder)
            compare_tagging(ours.model, theirs, list(peer.read(test)))
            compare_memory(learner, train, folder)
            report_command("train", LEARNERS[learner][0], f"run_dir={folder}/{learner}")
            report_command("predict", f"{folder}/{learner}", test)


def _peer_trainer(learner: str, folder: str) -> Any:
    _, algorithm, settings = LEARNERS[learner]
    return partial(peer.train, model=Path(folder, "peer"), algorithm=algorithm, settings=settings)


def _inputs(sentences: list[peer.Sentence]) -> list[dict[str, Any]]:
    return [{"tokens": words, "pos": pos} for words, pos, _ in sentences]


def compare_training(learner: str, source: Path, test: Path, folder: str) -> tuple[Any, Any]:
    results: dict[str, Any] = {}

    def keep(name: str, train: Any) -> None:
        results[name] = train(source)

    models = MODELS | {SAME: MODELS[SAME] | (TO_THE_OPTIMUM if learner == "CRF" else {})}
    trainers = {
        name: partial(train_quietly, LEARNERS[learner][0], settings, folder)
        for name, settings in models.items()
    } | {"peer": _peer_trainer(learner, folder)}
    for train in trainers.values():
        train(first_sentences(source, 20, Path(folder)))  # To load the kernels.
    rounds = 1 if learner == "CRF" and source.stem == "train" else 5  # That one takes minutes.
    turns = [[seconds(partial(keep, *pair)) for pair in trainers.items()] for _ in range(rounds)]
    *fast, slow = map(statistics.median, zip(*turns, strict=True))

    task, sentences = SpanTagging(), list(peer.read(test))
    gold, tagger = task.read(test), peer.Tagger(Path(folder, "peer"))
    task.fit(task.read(source))
    for name, taken in zip(MODELS, fast, strict=True):
        tags = results[name].model.tag(_inputs(sentences))
        quality = (
            f"F1 {span_f1(task, gold, tags):.2f}, {span_f1(task, gold, tagger(sentences)):.2f}"
        )
        if learner == "CRF" and name == SAME:
            events = EventAccumulator(str(results[name].dir)).Reload()
            objective = events.Scalars("train/objective")[-1].value
            quality += f"; objective {objective:.2f}, {results['peer'][-1]['loss']:.2f}"
        report(f"  {name}", "CRFsuite", f"{taken:.2f} s", f"{slow:.2f} s", slow / taken, quality)
    return results["BIOES"], tagger


def compare_tagging(ours: Any, theirs: peer.Tagger, sentences: list[peer.Sentence]) -> None:
    """From lists of strings to tags. `predict` also gives spans and their confidence."""
    inputs, tokens = _inputs(sentences), sum(len(words) for words, *_ in sentences)
    for size in len(sentences), 32, 1:
        cuts = [slice(start, start + size) for start in range(0, len(sentences), size)]
        pairs = (ours.tag, inputs), (ours.predict, inputs), (theirs, sentences)
        with cores.limited(1):
            *fast, slow = median_seconds([partial(_in_calls, *x, cuts) for x in pairs], rounds=7)
        for name, taken in zip(("tag", "predict"), fast, strict=True):
            speeds = f"{tokens / taken:,.0f} tokens/s", f"{tokens / slow:,.0f}"
            report(f"  {name}, {size:,} a call", "CRFsuite", *speeds, slow / taken, "as above")


def _in_calls(tag: Any, inputs: list[Any], cuts: list[slice]) -> list[Any]:
    return [tag(inputs[cut]) for cut in cuts]


def compare_memory(learner: str, source: Path, folder: str) -> None:
    ours = footprint(partial(train_quietly, LEARNERS[learner][0], {}, folder), source)
    theirs = footprint(_peer_trainer(learner, folder), source)
    sizes = (f"{x.growth:.0f} MB" for x in (ours, theirs))
    quality = f"above imports of {ours.imports:.0f} and {theirs.imports:.0f} MB"
    report("  peak memory", "CRFsuite", *sizes, theirs.growth / ours.growth, quality)
