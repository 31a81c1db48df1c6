"""The character BiLSTM + BiLSTM(200)-CRF on CoNLL-2003, against Flair and a plain loop.

Each system trains two epochs in batches of 32 with Adam, and the second is timed. The peers get
dnlp's length-sorted batches ready-made, and the best of several precisions and prediction batch
sizes. Prediction goes from lists of strings to tags; only dnlp also gives span probabilities.
"""

import itertools
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch

from benchmarks.peer_taggers import Flair, Plain
from benchmarks.quality import span_f1
from benchmarks.timing import median_seconds, report, report_command, seconds
from dnlp import config, cores
from dnlp.data import batching, named
from dnlp.data.arrays import Column
from dnlp.data.corpus import Corpus
from dnlp.data.vocabulary import Vocabulary
from dnlp.nn import WordEmbedder
from dnlp.run.experiment import Experiment
from dnlp.run.saved import TrainedModel
from dnlp.tasks.spans import SpanTagging

EPOCHS = 2
TURN = 40  # Systems take turns of this many steps, so that a busy machine slows both alike.


@dataclass
class System:
    steps: Iterator[object]  # Each item is one step of training.
    predictor: Callable[[], Callable[[], list[list[str]]]]  # Once trained: what tags the dev set.
    threads: int = field(default_factory=torch.get_num_threads)

    def turn(self, steps: int) -> float:
        """Time some steps. dnlp divides torch's threads while it trains; no peer inherits that."""
        with cores.limited(self.threads):
            taken = seconds(lambda: list(islice(self.steps, steps)))
            self.threads = torch.get_num_threads()
        return taken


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

    steps = len(batching.for_training(train.sentences.lengths, 32, np.random.default_rng(0)))
    for kind in [Plain] if args.skip_flair else [Plain, Flair]:
        systems = (
            dnlp_system(experiment, task, train, dev),
            peer_system(kind, experiment, task, train, dev),
        )
        for _ in range(EPOCHS):
            training = np.zeros(2)
            for done in range(0, steps, TURN):
                training += [system.turn(min(TURN, steps - done)) for system in systems]
        predictors = [system.predictor() for system in systems]
        f1 = [span_f1(task, dev, predict()) for predict in predictors]
        prediction = median_seconds(predictors, rounds=2, calls=4)

        quality = f"dev F1 after {EPOCHS} epochs: {f1[0]:.1f} and {f1[1]:.1f}"
        for work, data, (fast, slow) in (
            ("training", train, training),
            ("prediction", dev, prediction),
        ):
            speeds = f"{data.offsets[-1] / fast:,.0f} tokens/s", f"{data.offsets[-1] / slow:,.0f}"
            report(f"tagger {work}", kind.name, *speeds, slow / fast, quality)

    with tempfile.TemporaryDirectory() as folder:
        for words in (
            ["train", "ner/lstm_crf", *overrides, f"run_dir={folder}"],
            ["predict", folder, dev.source, "--device", args.device],
        ):
            report_command(*words)


def dnlp_system(experiment: Experiment, task: SpanTagging, train: Corpus, dev: Corpus) -> System:
    torch.manual_seed(0), np.random.seed(0)
    trained = TrainedModel(task, experiment.model(task=task, device=experiment.device))
    # The learner reports before each step and after each epoch. Count only reports after a step.
    steps = (x for x in experiment.learner().fit(trained.model, train) if x.fraction > 0)
    inputs = [example.tokens for example in dev.examples]
    return System(steps, lambda: lambda: [record["tags"] for record in trained.predict(inputs)])


def peer_system(
    kind: Any, experiment: Experiment, task: SpanTagging, train: Corpus, dev: Corpus
) -> System:
    torch.manual_seed(0)
    words = WordEmbedder(task.words, vectors=experiment.config["vectors"])
    device = torch.device(experiment.device)

    def build() -> Any:
        return kind(words, Vocabulary("".join(task.words)), task.labels).to(device)

    peer, rng = build(), np.random.default_rng(0)
    examples, inputs = in_bioes(task, train), [example.tokens for example in dev.examples]

    def epoch() -> list[Any]:
        rows = batching.for_training(train.sentences.lengths, 32, rng)
        return [peer.batch([examples[i] for i in batch]) for batch in rows]

    def autocast(bf16: bool) -> Any:
        return torch.autocast(device.type, torch.bfloat16, enabled=bf16)

    def fit(model: Any, batches: list[Any], bf16: bool) -> Iterator[None]:
        tables = [module.weight for module in model.modules() if getattr(module, "sparse", False)]
        dense = [w for w in model.parameters() if w.requires_grad and id(w) not in map(id, tables)]
        optimizers = [torch.optim.Adam(dense, 0.002, fused=True)]
        optimizers += [torch.optim.SGD(tables, 0.1)] if tables else []
        schedules = [torch.optim.lr_scheduler.LinearLR(x, 1, 0, len(batches)) for x in optimizers]
        model.train()
        for batch in batches:
            with autocast(bf16):
                loss = model.loss(batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(dense, 5.0)
            for stepper in optimizers + schedules:
                stepper.step()
            model.zero_grad()
            yield

    def tag(bf16: bool, batch_size: int) -> list[list[str]]:
        with torch.no_grad(), autocast(bf16):
            return peer.eval().tag(inputs, batch_size)

    def fastest(work: Callable[..., object], modes: list[tuple]) -> tuple:
        times = median_seconds([partial(work, *mode) for mode in modes], 1)
        return modes[np.argmin(times)]

    def predictor() -> Callable[[], list[list[str]]]:
        mode = fastest(tag, list(itertools.product([False, True], [32, 128, 512])))
        print(
            f"{kind.name}: trains with bf16={bf16}; predicts with bf16={mode[0]}, {mode[1]} a batch"
        )
        return partial(tag, *mode)

    batches, spare = [batch for _ in range(EPOCHS) for batch in epoch()], build()
    [bf16] = fastest(lambda bf16: list(fit(spare, batches[:TURN], bf16)), [(False,), (True,)])
    return System(fit(peer, batches, bf16), predictor)


def in_bioes(task: SpanTagging, corpus: Corpus) -> list[Any]:
    tags = Column(task.labels, task.targets(corpus).ids).strings()
    bounds = itertools.pairwise(corpus.offsets)
    return [replace(x, tags=tags[a:b]) for x, (a, b) in zip(corpus.examples, bounds, strict=True)]
