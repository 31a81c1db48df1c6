import json
from pathlib import Path

import pytest
import torch

from dnlp import replication
from dnlp.run.folder import Run

EXPERIMENT = """# @package _global_
defaults: [/{}, _self_]
expect: {{metric: {}, split: test, floor: {}, published: 77.7, citation: "<b>Someone</b>"}}
"""


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr("dnlp.data.named.DOWNLOADS", {})
    monkeypatch.setattr("dnlp.data.named.FOLDERS", {})


def results(name, root="runs/replications"):
    found = json.loads(Path(root, "reports", name, "results.json").read_text())
    return {x["experiment"]: x for x in found}


def test_a_pass_is_reported_and_not_run_again(write, cli):
    write("easy.yaml", EXPERIMENT.format("ner/perceptron", "f1", 50))
    status, out, _ = cli("replicate", "easy.yaml")
    run = Run(Path("runs/replications/easy"))
    [row] = (line.split() for line in out.splitlines() if line.startswith(" easy"))
    assert status == 0 and row[3:6] == ["77.7", "50", f"{run.metrics['test']['f1']:.2f}"]
    assert row[-1] == "pass" and results("easy")["easy"]["ours"] == run.metrics["test"]["f1"]
    report = Path("runs/replications/reports/easy/report.md").read_text()
    assert "![Learning curves](curves-1.png)" in report and "<b>" not in report
    assert Path("runs/replications/reports/easy/curves-1.png").read_bytes()[1:4] == b"PNG"

    stamp = (run.dir / "metrics.json").stat().st_mtime_ns
    write("easy.yaml", EXPERIMENT.format("ner/perceptron", "f1", 99.9))
    assert cli("replicate", "easy.yaml")[0] == 1
    assert (run.dir / "metrics.json").stat().st_mtime_ns == stamp


def test_misses_and_errors_fail_the_command_but_stop_nothing(write, cli):
    write("broken.yaml", EXPERIMENT.format("ner/hmm", "f2", 1))
    write("high.yaml", EXPERIMENT.format("lm/ngram", "perplexity", 2))
    write("low.yaml", EXPERIMENT.format("lm/ngram", "perplexity", 9999))
    status, _, err = cli("replicate", "broken.yaml", "high.yaml", "low.yaml")
    assert status == 1 and "Not replicated: broken, high." in err
    assert [x["verdict"] for x in results("broken-high-low").values()] == ["error", "fail", "pass"]


def test_what_lacks_data_or_a_gpu_is_named(cli, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    status, out, _ = cli("replicate", "hw5", "papers/merity2017")
    assert status == 0 and "6 skipped" in out and " pass" not in out
    assert "Skipped papers/merity2017: It needs a GPU" in out
    assert "Skipped hw5/crf, hw5/hmm" in out and "cs287/hw5" in out


def test_quick_claims_nothing_and_keeps_apart(write, cli):
    write("hard.yaml", EXPERIMENT.format("ner/perceptron", "f1", 99.9))
    status, out, _ = cli("replicate", "hard.yaml", "--quick")
    assert status == 0 and "claim no result" in out
    assert results("hard", "runs/replications/quick")["hard"]["ours"] is None
    assert Run(Path("runs/replications/quick/hard")).metrics["epochs"] == 1
    assert not Path("runs/replications/hard").exists()


def test_overrides_get_their_own_folder_and_may_sweep(write, cli):
    write("easy.yaml", EXPERIMENT.format("ner/hmm", "f1", 1))
    assert cli("replicate", "easy.yaml", "data.limit=50")[0] == 0
    assert not Path("runs/replications").exists()
    assert cli("replicate", "easy.yaml", "seed=1,2", "run_dir=mine")[0] == 0
    assert list(results("easy", "mine")) == ["easy seed=1", "easy seed=2"]
    assert cli("replicate", "easy.yaml", "run_dir=mine")[0] == 0
    assert cli("replicate", "easy.yaml", "run_dir=null")[0] == 0 and results("easy")


def test_every_set_composes_with_each_cell_once():
    jobs = replication.plan(replication.SETS, [], quick=False)
    names = [job.name for job in jobs]
    assert len(set(names)) == len({job.config["run_dir"] for job in jobs}) == len(jobs)
    assert sum(name.startswith("papers/kim2014 ") for name in names) == 28
    assert [job.name for job in jobs if job.expect.floor is None] == ["hw3/mle"]


def test_mistakes(cli):
    assert "Did you mean 'hw1'" in cli("replicate", "hw11")[2]
    assert "has no expect block" in cli("replicate", "ner/hmm")[2]
    assert "Unknown key" in cli("replicate", "hw5", "sed=1")[2]


def test_homework_5_on_the_courses_data(real_data, cli):
    real_data("cs287/hw5")
    status, out, _ = cli("replicate", "hw5/hmm", "hw5/crf")
    assert status == 0 and "Of 2: 2 passed" in out


def test_a_subset_of_vectors_stands_in_and_says_so(write, train, monkeypatch):
    monkeypatch.setattr("dnlp.data.named.DOWNLOADS", {"glove/big.txt": None})
    write("data/glove/big.subset.txt", "the 1 2\nof 3 4\n")
    assert "big.subset.txt" in train({"vectors": "big.txt"}).metrics["note"]
    write("data/glove/big.txt", "the 1 2\nof 3 4\n")
    assert "note" not in train({"vectors": "big.txt"}).metrics
