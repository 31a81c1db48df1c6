"""The character BiLSTM + BiLSTM(200)-CRF on CoNLL-2003, against Flair and a plain loop.

Each system trains two epochs in batches of 32 with Adam, and the second is timed. The peers get
dnlp's length-sorted batches, their inputs ready-made, and the best of several precisions and
prediction batch sizes. dnlp predicts from lists of strings, through its public interface.
"""

import itertools
import subprocess
import sys
import tempfile
from argparse import Namespace
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.peer_taggers import Flair, Plain
from benchmarks.timing import median_seconds, report, seconds
from dnlp import config
from dnlp.data import batching, named
from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus
from dnlp.data.vocabulary import Vocabulary
from dnlp.nn import WordEmbedder
from dnlp.run.experiment import Experiment
from dnlp.run.saved import TrainedModel
from dnlp.tasks.base import score
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import Tagging

EPOCHS = 2


@dataclass
class Result:
    training: float  # Tokens a second.
    prediction: float
    f1: float


def run(args: Namespace) -> None:
    overrides = [
        "data=conll2003",
        "model/embedders/chars=lstm",
        "model/embedders/case=none",
        "model.encoder.hidden_dim=200",
        "learner.batch_size=32",
        f"learner.epochs={EPOCHS}",
        f"learner.precision={args.precision}",
        f"device={args.device}",
        f"vectors={args.vectors or 'null'}",
    ]
    experiment = Experiment(config.compose_one(config.find_experiment("ner/lstm_crf"), overrides))
    task = experiment.task()
    train, dev = (task.read(named.locate(x)) for x in (experiment.data.train, experiment.data.dev))
    task.fit(train)

    ours = time_dnlp(experiment, task, train, dev)
    for kind in [Plain] if args.skip_flair else [Plain, Flair]:
        theirs = time_peer(kind, experiment, task, train, dev)
        quality = f"dev F1 after {EPOCHS} epochs: {ours.f1:.1f} and {theirs.f1:.1f}"
        for work in "training", "prediction":
            fast, slow = getattr(ours, work), getattr(theirs, work)
            speeds = f"{fast:,.0f} tokens/s", f"{slow:,.0f}"
            report(f"tagger {work}", kind.name, *speeds, fast / slow, quality)

    with tempfile.TemporaryDirectory() as folder:
        for words in (
            ["train", "ner/lstm_crf", *overrides, f"run_dir={folder}"],
            ["predict", folder, dev.source, "--device", args.device],
        ):
            command = [sys.executable, "-m", "dnlp", *words]
            whole = seconds(partial(subprocess.run, command, check=True, capture_output=True))
            print(f"the whole `dnlp {words[0]}` command: {whole:.1f} s")


def time_dnlp(experiment: Experiment, task: SpanTagging, train: Corpus, dev: Corpus) -> Result:
    torch.manual_seed(0), np.random.seed(0)
    model = experiment.model(task=task, device=experiment.device)
    epochs = (step for step in experiment.learner().fit(model, train) if step.fraction == 1)
    training = [seconds(lambda: next(epochs)) for _ in range(EPOCHS)][-1]
    inputs = [example.tokens for example in dev.examples]
    prediction = median_seconds(lambda: TrainedModel(task, model).predict(inputs), 5)
    f1 = score(task, dev, model.predict(dev))["f1"]
    return Result(train.offsets[-1] / training, dev.offsets[-1] / prediction, f1)


def time_peer(
    kind: Any, experiment: Experiment, task: SpanTagging, train: Corpus, dev: Corpus
) -> Result:
    torch.manual_seed(0)
    words = WordEmbedder(task.words, vectors=experiment.config["vectors"])
    device = torch.device(experiment.device)

    def build() -> Any:
        return kind(words, Vocabulary("".join(task.words)), task.labels).to(device)

    peer, rng = build(), np.random.default_rng(0)
    sentences, held_out = ([peer.prepare(x) for x in in_bioes(task, data)] for data in (train, dev))

    def batches() -> list[Any]:
        rows = batching.for_training(train.sentences.lengths, 32, rng)
        return [peer.collate([sentences[i] for i in batch]) for batch in rows]

    def autocast(bf16: bool) -> Any:
        return torch.autocast(device.type, torch.bfloat16, enabled=bf16)

    def fit(model: Any, epochs: list[list[Any]], bf16: bool) -> float:
        """Train, and return the seconds of the last epoch."""
        tables = [module.weight for module in model.modules() if getattr(module, "sparse", False)]
        dense = [
            w for w in model.parameters() if w.requires_grad and all(w is not x for x in tables)
        ]
        optimizers = [torch.optim.Adam(dense, 0.002, fused=True)]
        optimizers += [torch.optim.SGD(tables, 0.1)] if tables else []
        steps = sum(map(len, epochs))
        schedules = [torch.optim.lr_scheduler.LinearLR(x, 1, 0, steps) for x in optimizers]

        def epoch(batches: list[Any]) -> None:
            for batch in batches:
                with autocast(bf16):
                    loss = model.loss(batch)
                loss.backward()
                torch.nn.utils.clip_grad_norm_(dense, 5.0)
                for stepper in optimizers + schedules:
                    stepper.step()
                model.zero_grad()

        model.train()
        return [seconds(partial(epoch, batches)) for batches in epochs][-1]

    def tag(sentences: list[Any], bf16: bool, batch_size: int) -> list[list[str]]:
        with torch.no_grad(), autocast(bf16):
            return peer.eval().tag(sentences, batch_size)

    def trial(work: Any, *settings: Any) -> float:
        try:
            return work(*settings)
        except RuntimeError as error:
            print(f"{kind.name} cannot run with {settings}: {error}", file=sys.stderr)
            return float("inf")

    probe = batches()[:20]
    bf16 = min(False, True, key=partial(trial, lambda x: fit(build(), [probe, probe], x)))
    training = fit(peer, [batches() for _ in range(EPOCHS)], bf16)
    prediction, mode = min(
        (trial(lambda *x: median_seconds(partial(tag, held_out, *x), 1), *mode), mode)
        for mode in itertools.product([False, True], [32, 128, 512])
    )
    print(f"{kind.name}: training with bf16={bf16}, predicting with (bf16, batch size)={mode}")
    ids = Column.from_strings(itertools.chain(*tag(held_out, *mode))).ids_in(task.labels)
    f1 = score(task, dev, Tagging.empty(len(ids))._replace(ids=np.maximum(ids, 0)))["f1"]
    return Result(train.offsets[-1] / training, dev.offsets[-1] / prediction, f1)


def in_bioes(task: SpanTagging, corpus: Corpus) -> list[Any]:
    tags = Column(task.labels, task.targets(corpus).ids).strings()
    bounds = itertools.pairwise(corpus.offsets)
    return [replace(x, tags=tags[a:b]) for x, (a, b) in zip(corpus.examples, bounds, strict=True)]
