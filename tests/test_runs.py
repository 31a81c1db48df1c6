"""The driver, run folders and saved models."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dnlp
from dnlp import UserError, cores
from dnlp.data.named import SAMPLE
from dnlp.run import folder, storage


def outcome(path):
    metrics = json.loads(Path(path, "metrics.json").read_text())
    del metrics["seconds"]
    return metrics, Path(path, "model/weights.safetensors").read_bytes()


def snapshot(path):
    return {file: file.read_bytes() for file in Path(path).rglob("*") if file.is_file()}


@pytest.fixture
def interrupt(monkeypatch):
    """Press Ctrl-C in the middle of writing a checkpoint."""

    def interrupt(epoch):
        replace, calls = Path.replace, iter(range(1, 999))

        def interrupted(source, target):
            if target.name == folder.CHECKPOINT and next(calls) == epoch:
                raise KeyboardInterrupt
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", interrupted)
        return pytest.raises(KeyboardInterrupt)

    return interrupt


def test_a_run_folder_holds_everything(ner_run):
    names = {path.name.split(".out.")[0] for path in ner_run.dir.glob("[!.]*")}
    expected = "config.yaml environment.json metrics.json model predictions events train.log"
    assert names == {*expected.split(), "statistics", "projector", "projector_config.pbtxt"}
    assert ner_run.metrics["test"]["f1"] > 60 and ner_run.metrics["seconds"] > 0
    environment = json.loads((ner_run.dir / "environment.json").read_text())
    assert len(environment["data"]) == 3 and "torch" in environment["versions"]
    assert "bundled sample" in (ner_run.dir / "train.log").read_text()
    lines = (ner_run.dir / "predictions/test.jsonl").read_text("utf-8").splitlines()
    assert len(lines) == 60 and {"tags", "gold", "spans"} <= set(json.loads(lines[0]))


def test_tensorboard_shows_training_and_the_best_epoch_is_kept(ner_run):
    events = EventAccumulator(str(ner_run.dir)).Reload()
    for name in "loss", "learning_rate", "gradient_norm", "tokens_per_second":
        assert [x.step for x in events.Scalars(f"train/{name}")] == list(range(1, 9))
    dev = [x.value for x in events.Scalars("dev/f1")]
    assert ner_run.metrics["dev"]["f1"] == pytest.approx(max(dev))
    assert b"CRFHead" in events.Tensors("config")[0].tensor_proto.string_val[0]
    assert b"learner.lr" in next(iter(events.PluginTagToContent("hparams").values()))


@pytest.mark.parametrize(
    "settings",
    [
        {"learner.epochs": 4, "model/embedders/chars": "lstm", "model.encoder.layers": 2},
        {"learner.epochs": 9, "learner.patience": 2, "learner.lr": 0, "learner.sparse_lr": 0},
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(train, interrupt, settings):
    unbroken = train(settings)
    with interrupt(3):
        train(settings | {"run_dir": "run"})
    with pytest.raises(UserError, match="no model yet"):
        dnlp.load("run")
    dnlp.train("run/config.yaml", {"run_dir": "run"})
    assert "after epoch 2" in Path("run/train.log").read_text()
    assert outcome("run") == outcome(unbroken.dir)
    assert unbroken.metrics["epochs"] == (3 if "learner.patience" in settings else 4)
    steps = [x.step for x in EventAccumulator("run").Reload().Scalars("train/loss")]
    assert steps == list(range(1, unbroken.metrics["epochs"] + 1))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_process_resumes(cli, tiny, stop):
    words = ["train", *tiny, "learner.epochs=8", "threads=1", "device=cpu"]
    command = [sys.executable, "-m", "dnlp", *words, "run_dir=killed"]

    def default_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=default_signals
    ) as process:
        next(line for line in process.stderr if line.startswith("epoch 2/"))
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0 and not Path("killed/metrics.json").exists()
    assert cli(*words, "run_dir=killed")[0] == cli(*words, "run_dir=whole")[0] == 0
    assert outcome("killed") == outcome("whole")


def test_two_threads_train_and_predict_as_one_does(train):
    settings = {"model/embedders/chars": "lstm", "model.encoder.layers": 2, "device": "cpu"}
    one, two, again = (
        train(settings | {"threads": n, "learner.precision": "fp32"}) for n in (1, 2, 2)
    )
    assert outcome(two.dir) == outcome(again.dir) and torch.get_num_threads() == 1
    weights = [safetensors.torch.load(outcome(run.dir)[1]) for run in (one, two)]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)

    expected = one.model.evaluate(SAMPLE / "train.jsonl")  # Several batches.
    with cores.limited(2):
        assert one.model.evaluate(SAMPLE / "train.jsonl") == expected
        assert torch.get_num_threads() == 2


def test_the_saved_config_runs_again_from_anywhere(train, monkeypatch):
    first = train({"data.train": shutil.copy(SAMPLE / "dev.jsonl", "my.jsonl"), "run_dir": "a"})
    monkeypatch.chdir("a/model")
    again = dnlp.train(first.dir / "config.yaml")
    assert again.dir != first.dir and outcome(again.dir) == outcome(first.dir)


def test_a_saved_config_takes_other_vectors_or_none(train, write):
    first = train({"vectors": write("v.txt", "the 1 2\n")})
    for vectors, width in (write("w.txt", "the 1 2 3\n"), 3), (None, 100):
        again = dnlp.train(first.dir / "config.yaml", {"vectors": vectors})
        assert again.model.model.embedders.words.output_dim == width


def test_nothing_is_ever_overwritten(train, write, interrupt):
    settings = {"data.train": shutil.copy(SAMPLE / "dev.jsonl", "my.jsonl")}
    finished = train(settings | {"run_dir": "runs/done"})
    with interrupt(2):
        train(settings | {"run_dir": "runs/half"})
    write("runs/mine/notes.txt", "keep")
    before = snapshot("runs")

    assert train(settings | {"run_dir": "runs/done"}).metrics == finished.metrics
    with pytest.raises(UserError, match="neither empty nor a run folder"):
        train(settings | {"run_dir": "runs/mine"})
    with filelock.FileLock("runs/half/.lock"), pytest.raises(UserError, match="Another process"):
        train(settings | {"run_dir": "runs/half"})
    for run_dir in "runs/done", "runs/half":
        with pytest.raises(UserError, match="seed=0, not 1"):
            train(settings | {"run_dir": run_dir, "seed": 1})
        shutil.copy(SAMPLE / "test.jsonl", "my.jsonl")
        with pytest.raises(UserError, match=r"my.jsonl has changed"):
            train(settings | {"run_dir": run_dir})
    assert snapshot("runs") == before


def test_runs_started_in_one_second_get_their_own_folders(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda format: "now")
    assert len({folder.new_folder("x") for _ in range(3)}) == 3


def test_the_dev_split_has_its_own_seed_and_scored_data_feeds_nothing(train, write, caplog):
    data = {"data.train": SAMPLE / "dev.jsonl", "data.test": write("t.conll", "Qwx B-NEW\n")}
    runs = [train(data | x) for x in ({}, {"seed": 1}, {"data.split_seed": 1})]
    held_out = [
        [
            json.loads(x)["tokens"]
            for x in (run.dir / "predictions/dev.jsonl").open(encoding="utf-8")
        ]
        for run in runs
    ]
    assert held_out[0] == held_out[1] != held_out[2]
    assert "6 of 60 examples are held out" in caplog.text and "t.conll:1: labels" in caplog.text
    assert not any(
        x in (runs[0].dir / "model/model.json").read_text() for x in ("Qwx", "qwx", "NEW")
    )


def test_without_any_dev_data_the_last_epoch_is_kept(train):
    metrics = train({"data.train": SAMPLE / "dev.jsonl", "data.holdout": 0}).metrics
    assert metrics["best_epoch"] == 2 and not {"dev", "test"} & set(metrics)


def test_divergence_is_an_error_and_saves_no_model(train):
    with pytest.raises(UserError, match="diverged"):
        train({"learner.lr": 1e38, "learner.clip": None, "run_dir": "run"})
    assert not Path("run/model").exists()


def test_a_model_needs_nothing_but_its_folder(train, write, tmp_path):
    data = shutil.copy(SAMPLE / "dev.jsonl", "my.jsonl")
    run = train({"data.train": data, "vectors": write("v.txt", "london 1 2 3\n"), "run_dir": "r"})
    expected = run.model.predict(["Maria left London."])
    shutil.move("r/model", "moved")
    shutil.rmtree("r"), Path(data).unlink(), Path("v.txt").unlink()
    assert dnlp.load("moved", device="cpu").predict(["Maria left London."]) == expected
    assert {x.name for x in Path("moved").iterdir()} == {"model.json", "weights.safetensors"}
    assert str(tmp_path) not in Path("moved/model.json").read_text()
    assert "head.crf.weight" in "".join(safetensors.numpy.load_file("moved/weights.safetensors"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dnlp.nn.CRFHead", "builtins.print", "--trust"),
        ("dnlp.nn.CRFHead", "dnlp.nn.words.Path", "--trust"),
        ('"format_version": 1', '"format_version": 99', "Upgrade dnlp"),
        ('"state"', "", "damaged"),
    ],
)
def test_a_saved_model_is_not_taken_on_trust(ner_run, old, new, message):
    manifest = Path(shutil.copytree(ner_run.dir / "model", "m"), "model.json")
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        dnlp.load("m")


def nearly(value):
    if isinstance(value, dict):
        return {key: nearly(x) for key, x in value.items()}
    if isinstance(value, list):
        return list(map(nearly, value))
    return pytest.approx(value, abs=1e-3) if isinstance(value, float) else value


@pytest.mark.parametrize(
    "saved", sorted(Path(__file__).parent.glob("models/*/")), ids=lambda path: path.name
)
def test_a_model_of_format_1_predicts_as_it_did(saved):
    expected = [json.loads(line) for line in (saved / "expected.jsonl").open(encoding="utf-8")]
    texts = [record["text"] for record in expected]
    pairs = zip(texts, dnlp.load(saved).predict(texts), strict=True)
    assert [{"text": text} | record for text, record in pairs] == nearly(expected)


def test_a_loaded_model_no_longer_needs_its_file():
    run = dnlp.train("lm/ngram")
    before = run.model.predict(["The ferry"])
    with (run.dir / "model/weights.safetensors").open("r+b") as file:
        file.write(bytes(10**5))
    assert run.model.predict(["The ferry"]) == before


def test_state_survives_a_checkpoint():
    state = {"words": {"arrays": 1, "a/b": 2}, "x": [np.eye(2).T, {"y": np.float32(2)}], "z": None}
    storage.write_checkpoint(Path("c"), state)
    np.testing.assert_equal(storage.read_checkpoint(Path("c")), state)


def test_a_counting_learner_fits_the_driver_without_torch(write):
    config = {
        "data": {"train": write("a.conll", "the DET\ndog NOUN\n"), "test": "a.conll"},
        "task": {"_target_": "dnlp.tasks.tagging.TokenTagging"},
        "model": {"_target_": "counting.CommonestTag"},
        "learner": {"_target_": "counting.Counting"},
    }
    shutil.copy(Path(__file__).with_name("counting.py"), ".")
    write("count.yaml", json.dumps(config))
    script = (
        "import sys, dnlp; run = dnlp.train('count.yaml');"
        "print(run.metrics['test']['accuracy'], run.model.predict(['dog'])[0]['tags'],"
        "'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"100.0 ['NOUN'] False\n"
