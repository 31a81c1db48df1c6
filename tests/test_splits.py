"""Held-out splits and cross-validation."""

import json
import statistics
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dnlp
from dnlp.data.documents import Documents
from dnlp.data.named import SAMPLE
from dnlp.run import splits, training
from dnlp.run.data_settings import Data
from dnlp.tasks.classification import Classification

SIZES = st.lists(st.integers(1, 40), min_size=1, max_size=4).map(lambda sizes: [30, 2, *sizes])


def labelled(sizes):
    labels = [str(label) for label, size in enumerate(sizes) for _ in range(size)]
    return Documents([f"text {i}" for i in range(len(labels))], labels)


def records(path):
    return [json.loads(line) for line in Path(path).open(encoding="utf-8")]


@given(SIZES, st.sampled_from([0.1, 0.5]), st.integers(0, 3))
def test_a_holdout_keeps_proportions_and_every_class(sizes, share, seed):
    data, settings = labelled(sizes), Data(holdout=share, split_seed=seed)
    parts = splits.prepare(Classification(), {"train": data}, settings, needs_dev=True)
    assert sorted(parts["train"].texts + parts["dev"].texts) == sorted(data.texts)
    assert set(parts["train"].labels) == set(data.labels)
    held = Counter(parts["dev"].labels)
    assert all(abs(held[str(i)] - share * size) <= 2 for i, size in enumerate(sizes))


@given(SIZES, st.integers(2, 10))
def test_folds_are_even_in_every_class_and_seeded(sizes, folds):
    data, task = labelled(sizes), Classification()
    first, again, other = (
        splits.assign_folds(task, data, Data(folds=folds, split_seed=seed)) for seed in (0, 0, 1)
    )
    assert first.tolist() == again.tolist() != other.tolist()
    for own in first, *np.split(first, np.cumsum(sizes)[:-1]):
        assert np.ptp(np.bincount(own, minlength=folds)) <= 1


@pytest.mark.parametrize("key", ["data.folds=4", "data.test_holdout=0.5"])
def test_nothing_of_a_scored_tree_is_trained_on(write, key):
    # Only its own words tell a tree's label, so any score above chance is a leak.
    write("a.trees", "".join(f"({i % 2} ({i % 2} a{i}) ({i % 2} b{i}))\n" for i in range(40)))
    run = dnlp.train("classify/naive_bayes", ["data.train=a.trees", "data.phrases=all", key])
    assert run.metrics["test"]["accuracy"] == 50
    assert all(" " in x["text"] for x in records(run.dir / "predictions/test.jsonl"))


@pytest.mark.parametrize(
    ("recipe", "metric"), [("classify/svm", "macro_f1"), ("ner/hmm", "f1"), ("segment/crf", "f1")]
)
def test_every_task_cross_validates(cli, recipe, metric):
    source = SAMPLE / "dev.jsonl"
    status, out, _ = cli("train", recipe, f"data.train={source}", "data.folds=3", "run_dir=run")
    metrics = json.loads(Path("run/metrics.json").read_text())
    summary = metrics["cross_validation"]
    scores = [fold[metric] for fold in summary["folds"]]
    assert status == 0 and len(scores) == 3 and metrics["test"] == summary["mean"]
    assert summary["mean"][metric] == pytest.approx(statistics.mean(scores))
    assert summary["std"][metric] == pytest.approx(statistics.stdev(scores))
    assert f"{summary['std'][metric]:.2f}" in out
    found = [x.get("text") or "".join(x["tokens"]) for x in records("run/predictions/test.jsonl")]
    assert ["".join(x.split()) for x in found] == ["".join(x["tokens"]) for x in records(source)]

    alone = dnlp.train(recipe, {"data.train": source}).dir
    assert len({(x / "model/weights.safetensors").read_bytes() for x in (alone, Path("run"))}) == 1


def test_a_test_file_is_scored_beside_the_folds():
    plain, both = (dnlp.train("classify/svm", {"data.folds": k}).metrics for k in (None, 2))
    assert both["test"] == plain["test"] and both["cross_validation"]["mean"]["texts"] == 480


@pytest.mark.parametrize(
    "words",
    [
        "classify/svm learner.passes=2 learner.tolerance=1e-5",
        "classify/nbsvm learner=sgd learner.epochs=3",
        "classify/fasttext learner.min_steps=0",
        "classify/cnn learner.epochs=3",
        "classify/mlp learner.epochs=2 data.folds=2",
    ],
)
@pytest.mark.parametrize("epochs", [1, 3])
def test_an_interrupted_run_ends_as_an_unbroken_one(monkeypatch, words, epochs):
    recipe, *settings = *words.split(), f"data.train={SAMPLE / 'dev.jsonl'}"
    whole, real, done = dnlp.train(recipe, settings), training.Training._end_epoch, count(1)

    def end_epoch(*arguments):
        real(*arguments)
        if next(done) == epochs:
            raise KeyboardInterrupt

    monkeypatch.setattr(training.Training, "_end_epoch", end_epoch)
    with pytest.raises(KeyboardInterrupt):
        dnlp.train(recipe, [*settings, "run_dir=run"])
    resumed = dnlp.train(recipe, [*settings, "run_dir=run"])
    assert resumed.metrics | {"seconds": 0} == whole.metrics | {"seconds": 0}
    assert len({(x.dir / "model/weights.safetensors").read_bytes() for x in (whole, resumed)}) == 1
    assert "Resuming" in (resumed.dir / "train.log").read_text() or "folds" in words


def test_a_file_moved_to_another_class_changes_the_data(write):
    for name in "a/1", "a/2", "b/3":
        write(f"d/{name}", name)
    dnlp.train("classify/svm", {"data.train": "d", "run_dir": "run"})
    Path("d/a/2").rename("d/b/2")
    with pytest.raises(dnlp.UserError, match="has changed"):
        dnlp.train("classify/svm", {"data.train": "d", "run_dir": "run"})
