import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import dnlp
from dnlp.cli.markup import Table
from dnlp.data.named import SAMPLE
from dnlp.run import scored
from dnlp.tasks.base import summed


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    root = tmp_path_factory.mktemp("sweep")
    for epochs in 1, 5, 6:
        for seed in range(3):
            settings = {
                "learner.epochs": epochs,
                "seed": seed,
                "run_dir": root / f"{epochs}-{seed}",
            }
            dnlp.train("ner/perceptron", settings | {"learner.averaged": epochs > 1})
    return root


def test_runs_are_grouped_by_what_differs(sweep):
    [found] = dnlp.compare(sweep)
    assert (found.metric, found.split, found.examples, found.tests) == ("f1", "test", 60, 3)
    worst = found.rows[-1]
    assert worst.system.settings == {"learner.epochs": "1", "learner.averaged": "false"}
    scores = [run.metrics["test"]["f1"] for run in worst.system.runs.values()]
    assert (worst.mean, worst.std) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    assert worst.interval[0] < worst.mean < worst.interval[1]
    assert worst.difference == pytest.approx(worst.mean - found.rows[0].mean)
    assert found.rows[0].p is None and found.rows[1].p_holm > 0.05 and worst.p < worst.p_holm


def test_a_baseline_by_folder_or_by_settings(sweep, cli):
    by_folder, by_name = (
        dnlp.compare(sweep, baseline=x)[0] for x in (sweep / "1-2", "learner.epochs=1")
    )
    assert by_folder == by_name and by_name.tests == 2 and by_name.rows[0].difference > 0
    assert "fits 2 of the systems" in cli("compare", sweep, "--baseline", "true")[2]


def test_the_four_formats_hold_the_same_figures(sweep, cli):
    [found] = dnlp.compare(sweep, metric="by_type.PER.recall", split="dev")
    options = "compare", sweep, "--metric", "by_type.PER.recall", "--split", "dev", "--format"
    for format in "text", "markdown", "latex":
        out = cli(*options, format)[1]
        assert all(f"{row.mean:.2f}" in out and f"{row.std:.2f}" in out for row in found.rows)
    rows = list(csv.DictReader(cli(*options, "csv")[1].splitlines()))
    assert [float(row["mean"]) for row in rows] == [row.mean for row in found.rows]
    assert [float(row["p_holm"]) for row in rows[1:]] == [row.p_holm for row in found.rows[1:]]


def test_unfinished_and_repeated_runs_are_named_and_left_out(sweep, cli, caplog):
    for name in "copy", "unfinished":
        shutil.copytree(sweep / "1-0", name)
    Path("unfinished/metrics.json").unlink()
    assert (
        cli("compare", sweep, sweep / "5-0", "copy", "unfinished")[:2] == cli("compare", sweep)[:2]
    )
    assert "copy repeats" in caplog.text and "unfinished is not finished" in caplog.text
    assert "neither a run folder" in cli("compare", sweep, "nowhere")[2]
    assert "Did you mean 'recall'" in cli("compare", sweep, "--metric", "recal")[2]


def test_runs_scored_on_other_data_are_not_paired(write, cli):
    lines = (SAMPLE / "test.jsonl").read_text("utf-8")
    tests = {"a": lines, "moved": lines, "relabelled": lines.replace('"B-LOC", "O"', '"O", "O"', 1)}
    for name, text in tests.items():
        files = {"data.train": SAMPLE / "train.jsonl", "data.test": write(f"{name}.jsonl", text)}
        dnlp.train("ner/hmm", files | {"run_dir": name, "seed": len(name)})
    [row] = dnlp.compare("a", "moved")[0].rows
    assert list(row.system.runs) == [1, 5]
    status, out, err = cli("compare", "a", "relabelled")
    assert (status, out) == (1, "") and "scored on different test data" in err
    assert [len(x.rows) for x in dnlp.compare(*tests, by_data=True)] == [1, 1]


def test_a_baselines_folder_stands_for_its_settings_on_each_data_set():
    for name in "dev", "test":
        for epochs in 1, 3:
            files = {"data.train": SAMPLE / "train.jsonl", "data.test": SAMPLE / f"{name}.jsonl"}
            own = {"learner.epochs": epochs, "run_dir": f"by/{name}{epochs}"}
            dnlp.train("ner/perceptron", files | own)
    found = dnlp.compare("by", by_data=True, baseline="by/dev1")
    assert [x.baseline.runs[0].dir.name for x in found] == ["dev1", "test1"]


def test_sizes_of_the_training_set_compare():
    runs = [dnlp.train("ner/hmm", {"data.limit": size}) for size in (10, 400)]
    [found] = dnlp.compare(*runs)
    assert found.examples == 60 and found.rows[1].p < 0.01


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "by_class.rare.f1"])
def test_one_text_is_no_significant_difference(write, metric):
    common = "text,label\n" + "good,up\nbad,down\n" * 100
    test = write("test.csv", common + "odd,rare\n")
    for word in "odd", "other":
        train = write(f"{word}.csv", common + f"{word},rare\n" * 20)
        dnlp.train("classify/naive_bayes", {"data.train": train, "data.test": test})
    perfect, other = dnlp.compare("runs", metric=metric)[0].rows
    assert other.difference < 0 and other.p == pytest.approx(0.32, abs=0.01)
    assert other.difference_interval[0] >= -100 and other.difference_interval[1] > 0
    assert perfect.interval is None and (other.interval is None or other.interval[1] <= 100)


def test_a_run_without_its_model_says_so(sweep, cli):
    shutil.copytree(sweep, "light", ignore=shutil.ignore_patterns("model"))
    assert "model/ folder is missing" in cli("compare", "light")[2]


def test_a_training_file_that_changed_makes_another_system(write):
    lines = (SAMPLE / "train.jsonl").read_text("utf-8").splitlines(keepends=True)
    for seed, size in enumerate([100, 400]):
        files = {
            "data.train": write("train.jsonl", "".join(lines[:size])),
            "data.test": SAMPLE / "test.jsonl",
        }
        dnlp.train("ner/hmm", files | {"seed": seed})
    assert [list(x.system.settings) for x in dnlp.compare("runs")[0].rows] == [
        ["data.train.sha256"]
    ] * 2


def test_perplexities_need_one_vocabulary(cli):
    for name, settings in {
        "one": "model.order=1",
        "two": "model.order=2",
        "mle": "model.smoothing=none",
        "few": "task.min_count=3",
    }.items():
        dnlp.train("lm/ngram", [settings, f"run_dir={name}"])
    rows = dnlp.compare("one", "mle", "two")[0].rows
    assert [x.system.runs[0].dir.name for x in rows] == ["two", "one", "mle"]
    assert rows[1].p < 0.001 and rows[2].interval is None
    assert "inf" in cli("compare", "one", "mle")[1]
    assert "different vocabularies" in cli("compare", "one", "few")[2]
    assert cli("compare", "one", "few", "--metric", "bits_per_byte")[0] == 0


@pytest.mark.parametrize("recipe", ["classify/naive_bayes", "ner/hmm"])
def test_folds_keep_each_examples_statistics_in_input_order(recipe):
    run = dnlp.train(recipe, {"data.train": SAMPLE / "dev.jsonl", "data.folds": 7})
    records, statistics = (
        scored.read_records(run.dir, "test"),
        scored.read_statistics(run.dir, "test"),
    )
    if "outcomes" in statistics:
        outcomes = statistics["outcomes"]
        assert [outcomes.types[i] for i in outcomes.ids] == [
            (x["gold"], x["label"]) for x in records
        ]
    else:
        assert statistics["tokens"].tolist() == [len(x["tokens"]) for x in records]
        assert summed(statistics)["gold/PER"] == run.metrics["test"]["by_type"]["PER"]["spans"]
    [row] = dnlp.compare(run)[0].rows
    assert np.mean(row.interval) == pytest.approx(run.metrics["test"][run.model.task.metric])


@pytest.mark.parametrize(
    "recipe", ["tag/hmm", "segment/crf", "segment/ngram", "induce/multinomial_hmm"]
)
def test_other_tasks_compare(recipe):
    runs = [
        dnlp.train(
            recipe, {"data.train": SAMPLE / f"{x}.jsonl", "data.test": SAMPLE / "test.jsonl"}
        )
        for x in ("train", "dev")
    ]
    best, other = dnlp.compare(*runs)[0].rows
    assert best.system.runs[0].dir == runs[0].dir and 0 < other.p < 1


def test_a_folder_without_statistics_is_scored_again(sweep):
    shutil.copytree(sweep, "old", ignore=shutil.ignore_patterns("statistics"))
    old, new = (dnlp.compare(x)[0].rows for x in ("old", sweep))
    assert [x.p for x in old] == [x.p for x in new]


def test_users_text_stays_text(write, cli):
    text = "=1|<b>*x*_[a](http://b)&\\input{c}%\n"
    table = Table(["name"], [[text]])
    assert table.markdown().splitlines()[2] == (
        r"| =1\|&lt;b&gt;\*x\*\_\[a\](http\://b)&amp;\\input{c}%\\n |"
    )
    assert r"\&\textbackslash{}input\{c\}\%" in table.latex()
    for name in "=cmd", "[red]x":
        dnlp.train("ner/hmm", {"task.unknown_tag": name})
    assert "[red]x" in cli("compare", "runs")[1]
    assert "\n'=cmd," in cli("compare", "runs", "--format", "csv")[1]
