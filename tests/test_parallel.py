"""Training under torchrun, and gradient accumulation."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from topics import purity

import dnlp
from dnlp.run.board import curves
from dnlp.run.folder import Run

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
# Adam would turn the rounding error of a gradient that is truly 0 into a whole step.
EXACT = "learner.precision=fp32 learner/optimizer=sgd learner.lr=0.1 model.dropout=0"
WORDS = "model.embedders.words.dropout=0"
SMALL = "model.encoder.hidden_dim=8 model.embedders.words.dim=8"
# Sentences differ in length, and 241 of them leave one process none of the last batch.
COMMANDS = {
    "crf": f"ner/lstm_crf {EXACT} {WORDS} {SMALL} data.limit=241 learner.clip=1",
    "adam": f"ner/lstm_crf learner.precision=fp32 model.dropout=0 {WORDS} {SMALL}",
    "semi_crf": f"ner/lstm_semi_crf {EXACT} {WORDS} {SMALL} data.limit=100",
    "skip_chain": f"ner/skip_chain {EXACT} {WORDS} {SMALL} data.limit=100",
    "parser": f"parse/lstm_crf {EXACT} {WORDS} {SMALL} model.encoder.dropout=0 data.limit=41",
    "cnn": f"classify/cnn {EXACT} {WORDS} model.input_dropout=0 learner.min_batches=null "
    "data.limit=100 data.folds=2",
    "lstm_lm": f"lm/lstm {EXACT} {SMALL} model.input_dropout=0 model.word_dropout=0 "
    "model.encoder.dropout=0",
    "nnlm": f"lm/nnlm {EXACT} {SMALL} model.input_dropout=0 data.limit=60 model/head=adaptive "
    "model.head.cutoffs=[200] model.tied=false",
    "sgd": "classify/logistic learner=sgd learner.clip=0.1 data.limit=241",
}
EACH = """
import sys, dnlp
for command in sys.argv[1:]:
    name, *overrides = command.split()
    try:
        dnlp.train(name, overrides)
    except dnlp.UserError as error:
        print(error)
"""


def settings(name, batch_size, folder, device="cpu"):
    own = f"learner.epochs=2 learner.batch_size={batch_size} run_dir={folder} device={device}"
    return f"{COMMANDS[name]} {own} threads=1"


def alone(command):
    name, *overrides = command.split()
    return dnlp.train(name, overrides)


def largest_gap(one, other):
    ours, theirs = (load_file(x.dir / "model" / "weights.safetensors") for x in (one, other))
    assert ours.keys() == theirs.keys()
    return max(np.abs(1.0 * ours[k] - theirs[k]).max(initial=0) for k in ours)


def torchrun(folder, *commands, processes=2):
    (folder / "each.py").write_text(EACH)
    words = [*TORCHRUN, f"--nproc-per-node={processes}", "each.py", *commands]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def together(tmp_path_factory, topics):
    folder = tmp_path_factory.mktemp("together")
    commands = [settings(name, 8, name) for name in COMMANDS]
    commands += [
        "ner/crf run_dir=refused",
        settings("crf", 4, "accumulated") + " learner.accumulate=2",
        f"embed/skipgram data.train={topics} model.dim=16 run_dir=vectors device=cpu",
    ]
    return folder, torchrun(folder, *commands)


@pytest.mark.parametrize("name", COMMANDS)
def test_two_processes_equal_one_with_the_doubled_batch(together, name):
    two, one = Run(together[0] / name), alone(settings(name, 16, "one"))
    print(name, largest_gap(one, two))
    assert largest_gap(one, two) < 1e-4
    assert curves(two.dir)["train/loss"] == pytest.approx(curves(one.dir)["train/loss"], rel=1e-4)
    counts = [name for name, x in one.metrics["test"].items() if isinstance(x, int)]
    assert counts and all(two.metrics["test"][x] == one.metrics["test"][x] for x in counts)
    assert two.environment["processes"] == 2 and len(list(two.dir.glob("events.out.*"))) == 1


@pytest.mark.parametrize("name", ["crf", "lstm_lm", "sgd"])
def test_accumulation_equals_the_larger_batch(name):
    parts = alone(settings(name, 4, "parts") + " learner.accumulate=4")
    assert largest_gap(parts, whole := alone(settings(name, 16, "whole"))) < 1e-4
    assert largest_gap(alone(settings(name, 8, "smaller")), whole) > 1e-3


def test_accumulation_multiplies_the_default_batch():
    usual = settings("adam", "null", "parts") + " learner.accumulate=3"  # 10, for 480 sentences.
    assert largest_gap(alone(usual), alone(settings("adam", 30, "whole"))) < 1e-4


def test_processes_accumulate_too(together):
    assert largest_gap(Run(together[0] / "accumulated"), Run(together[0] / "crf")) < 1e-4


def test_word2vec_shares_out_its_corpus(together, topics):
    two = Run(together[0] / "vectors")
    one = dnlp.train("embed/skipgram", {"data.train": topics, "model.dim": 16, "threads": 1})
    assert purity(two.model.vectors) == 1
    assert curves(two.dir)["train/loss"][5] == pytest.approx(curves(one.dir)["train/loss"][5], 0.05)


def test_one_process_logs_and_other_learners_are_refused(together):
    folder, done = together
    assert done.stderr.count("Run folder: crf\n") == 1 and "Warning" not in done.stderr
    assert done.stdout.count("learner=lbfgs cannot share its work") == 2
    assert not (folder / "refused").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="finds the processes in /proc")
def test_killing_a_process_and_starting_again_resumes(cli):
    own = ["ner/lstm_crf", *SMALL.split(), "learner.epochs=8", "device=cpu"]
    command = [*TORCHRUN, "-m", "dnlp", "train", *own]
    with subprocess.Popen([*command, "run_dir=killed"], stderr=subprocess.DEVNULL) as launcher:
        while not Path("killed/checkpoint.safetensors").exists():
            assert launcher.poll() is None
            time.sleep(0.01)
        workers = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        os.kill(int(workers[-1]), signal.SIGKILL)
        assert launcher.wait(120) != 0 and not Path("killed/metrics.json").exists()
    assert "begun by 2 process(es)" in cli("train", *own, "run_dir=killed")[2]

    done = torchrun(Path.cwd(), *(" ".join([*own, f"run_dir={x}"]) for x in ("killed", "whole")))
    assert "Resuming killed after epoch" in done.stderr
    assert largest_gap(Run(Path("killed")), Run(Path("whole"))) == 0
    scores = (json.loads(Path(x, "metrics.json").read_text())["test"] for x in ("killed", "whole"))
    assert next(scores) == next(scores)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("processes", [1, 2])  # On one GPU, NCCL and then gloo.
def test_processes_on_cuda(tmp_path, topics, processes):
    names = "crf", "lstm_lm", "sgd"
    commands = [settings(name, 16 // processes, name, "cuda") for name in names]
    commands.append(f"embed/skipgram data.train={topics} model.dim=16 run_dir=vectors device=cuda")
    torchrun(tmp_path, *commands, processes=processes)
    for name in names:
        one = alone(settings(name, 16, f"one-{name}", "cuda"))
        assert largest_gap(Run(tmp_path / name), one) < 5e-3
    assert purity(Run(tmp_path / "vectors").model.vectors) == 1
