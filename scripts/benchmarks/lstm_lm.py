"""An epoch of an LSTM language model on PTB, against a plain loop with the same settings."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

import torch

from benchmarks.peer_lstm_lm import PlainLanguageModel
from benchmarks.timing import report, seconds
from dnlp import config
from dnlp.data.named import locate
from dnlp.run.experiment import Experiment
from dnlp.tasks.base import score

_KIM_SMALL = {"model.encoder.hidden_dim": 300, "model.embedders.chars.highways": 1}
_KIM_SMALL |= {"model.embedders.chars.widths": [1, 2, 3, 4, 5, 6]}
_KIM_SMALL |= {"model.embedders.chars.filters": [25, 50, 75, 100, 125, 150]}
MODELS = {  # All are trained by SGD, as in their papers.
    "2 x 200": ("zaremba2014_small", {}),
    "2 x 650": ("zaremba2014_medium", {}),
    "characters, 2 x 300": ("kim2016_char_large", _KIM_SMALL),
}
_TURN = 50  # Steps. The two take turns, so that a busy machine slows both alike.


def _take_turns(epochs: list[Iterator], most: int | None) -> list[float]:
    taken, steps = [0.0] * len(epochs), [True]
    for epoch in epochs:
        list(islice(epoch, 3))  # Which warms both up, and is not timed.
    for _ in range((most or 10**9) // _TURN):
        for i, epoch in enumerate(epochs):
            steps.clear()
            taken[i] += seconds(lambda epoch=epoch: steps.extend(islice(epoch, _TURN)))
        if len(steps) < _TURN:
            break
    return taken


def compare(name: str, args: Namespace) -> None:
    paper, sizes = MODELS[name]
    overrides = sizes | {"learner.epochs": 1, "learner.precision": args.precision}
    experiment = Experiment(
        config.compose_one(config.find_experiment(f"papers/{paper}"), overrides)
    )
    train, dev = locate(experiment.data.train), locate(experiment.data.dev)
    torch.manual_seed(0)
    task = experiment.task()
    task.fit(text := task.read(train))
    ours = experiment.model(task=task, device=args.device)
    plain = PlainLanguageModel(train, experiment.config, args.device)

    mine, theirs = _take_turns([experiment.learner().fit(ours, text), plain.epoch()], args.steps)
    quality = f"{args.steps} steps"
    if not args.steps:
        held_out = task.read(dev)
        found = score(task, held_out, ours.predict(held_out))["perplexity"], plain.perplexity(dev)
        quality = "dev perplexity {:.1f} and {:.1f}".format(*found)
    report(name, "plain", f"{mine:.1f} s", f"{theirs:.1f} s", theirs / mine, quality)


def run(args: Namespace) -> None:
    for name in MODELS:
        compare(name, args)
