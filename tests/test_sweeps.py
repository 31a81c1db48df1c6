"""Sweeps through Hydra's launchers."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import dnlp
from dnlp import config, cores, sweeps
from dnlp.run.folder import Run

pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
pytest.importorskip("hydra_plugins.hydra_submitit_launcher")

TRAIN = [sys.executable, "-m", "dnlp", "train", "-m"]


def weights(folder):
    return Path(folder, "model", "weights.safetensors").read_bytes()


def test_joblib_shares_the_cores_outlasts_a_failure_and_skips_what_is_done():
    command = [*TRAIN, "ner/perceptron", "learner.epochs=-1,2,3", "run_dir=grid"]
    command += ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    first = subprocess.run(command, capture_output=True, text=True)
    assert first.returncode == 1 and "job learner.epochs--1 failed" in first.stderr
    assert "learner.epochs-3: epoch 3/3" in first.stderr and "Traceback" not in first.stderr
    run = Run(Path("grid/learner.epochs-3"))
    assert run.environment["threads"] == max(1, cores.count() // 2)
    alone = dnlp.train("ner/perceptron", {"learner.epochs": 3})
    assert weights(run.dir) == weights(alone.dir)
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode == 1 and again.stderr.count("already finished") == 2


@pytest.mark.parametrize(
    ("words", "at_once"),
    [
        ("seed=range(9)", 1),
        ("seed=range(9) hydra/launcher=joblib", 8),
        ("seed=0,1 hydra/launcher=joblib", 2),
        ("seed=range(9) hydra/launcher=joblib hydra.launcher.n_jobs=3", 3),
        ("seed=0,1 model/head=crf,softmax hydra/launcher=submitit_local", 4),
        ("seed=range(9) hydra/launcher=submitit_slurm", 1),
    ],
)
def test_how_many_jobs_share_a_machine(words, at_once):
    overrides = config.parse_overrides(words)
    fixed = [x for x in overrides if not x.is_sweep_override()]
    with cores.limited(8):
        hydra = config.compose(config.find_experiment(None), fixed).hydra
        assert sweeps.jobs_at_once(hydra, overrides) == at_once


def test_jobs_take_the_gpus_that_are_free(tmp_path, monkeypatch):
    import torch

    from dnlp.devices import choose_device

    taken = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", taken.append)

    @contextlib.contextmanager
    def job():
        with sweeps.sharing_the_machine("job", 3, tmp_path):
            with contextlib.suppress(dnlp.UserError):  # There is no GPU behind the mocks.
                choose_device("auto")
            yield

    with job():
        with job(), job():
            pass
        with job():
            pass
    assert taken == [0, 1, 0, 1]


def test_a_launcher_needs_a_sweep(cli):
    status, _, err = cli("train", "ner/hmm", "hydra/launcher=joblib")
    assert status == 1 and "Add -m" in err


@pytest.mark.skipif(sys.platform != "linux", reason="finds the job in /proc")
def test_submitit_resumes_a_job_that_is_pre_empted():
    own = ["ner/lstm_crf", "model.encoder.hidden_dim=8", "learner.epochs=8", "threads=1"]
    own.append("device=cpu")
    command = [*TRAIN, *own, "hydra/launcher=submitit_local", "run_dir=slurm"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        while not Path("slurm/job/checkpoint.safetensors").exists():
            assert sweep.poll() is None, sweep.stderr.read()
            time.sleep(0.01)
        [job] = (x for x in Path("slurm/.submitit").iterdir() if x.name.isdecimal())
        task = job.name
        while children := Path(f"/proc/{task}/task/{task}/children").read_text().split():
            task = children[0]
        os.kill(int(task), signal.SIGUSR2)  # What Slurm sends before it takes the node.
        assert sweep.wait(300) == 0, sweep.stderr.read()
    assert "Resuming slurm/job after epoch" in Path("slurm/job/train.log").read_text()
    assert weights("slurm/job") == weights(dnlp.train(own[0], own[1:]).dir)
