import io
import json
import re
import shlex
import sys
from pathlib import Path

import pytest

import dnlp
from dnlp import config
from dnlp.data.named import SAMPLE

ROOT = Path(__file__).parents[1]
PAGES = ["docs/python.md", "docs/features.md", "docs/classification.md", "docs/language.md"]
PAGES += ["docs/vectors.md", "docs/induction.md", "docs/comparing.md"]
PAGES += ["docs/topics.md", "docs/factor_graphs.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "code", [x for page in PAGES for x in blocks(page, "python")], ids=lambda code: str(len(code))
)
def test_the_python_examples_run(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


def test_the_example_function_trains(write):
    [text] = blocks("docs/features.md", "yaml")
    features = dnlp.train(write("mine.yaml", text)).model.model.features
    assert "is_title[-1]" in str(features.template)


def test_the_example_experiment_composes(write):
    [text] = blocks("docs/configuration.md", "yaml")
    composed = config.compose(config.find_experiment(write("mine.yaml", text)), [])
    assert composed.model.encoder.hidden_dim == 100 and "conll2000" in composed.data.train


def run_commands(page, cli, monkeypatch):
    """Each `dnlp` command of a page, with what it printed."""
    printed = {}
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if "|" in words:
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(words[1].encode())))
        if "dnlp" in words:
            status, printed[line], err = cli(*words[words.index("dnlp") + 1 :])
            assert status == 0, (line, err)
    return printed


def test_the_tutorial(write, cli, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    [code] = blocks("docs/tutorial.md", "python")
    write("dilated.py", code)
    *_, table, latex, errors, tagged = run_commands("docs/tutorial.md", cli, monkeypatch).values()
    assert sorted(row.split()[:2] for row in table.splitlines()[2:4]) == [
        ["DilatedEncoder", "5"],
        ["LSTMEncoder", "5"],
    ]
    assert "toprule" in latex and "wrong type" in errors and "[LOC Kenya]" in tagged


@pytest.mark.parametrize("page", ["docs/parsing.md", "docs/topics.md"])
def test_a_pages_commands(cli, monkeypatch, page):
    printed = list(run_commands(page, cli, monkeypatch).values())
    assert len(printed) == 3 and all(printed)
    assert "topics" in page or printed[1] in (ROOT / page).read_text("utf-8")


def test_the_readmes_commands(write, cli, monkeypatch):
    monkeypatch.setattr("dnlp.data.named.DOWNLOADS", {})
    monkeypatch.setattr("dnlp.data.named.FOLDERS", {})
    rows = list(map(json.loads, (SAMPLE / "train.jsonl").read_text("utf-8").splitlines()))
    columns = ["".join(map("{} {}\n".format, x["tokens"], x["tags"])) for x in rows]
    texts = [" ".join(x["tokens"]).replace('"', "") for x in rows]
    write("my.conll", "\n".join(columns[:60]))
    write("other.conll", "\n".join(columns[60:90]))
    write("my.txt", "\n".join([*texts, *["We met in Paris ."] * 5]))
    write("reviews.csv", "body,stars\n" + "".join(f'"{x}",{len(x) % 2}\n' for x in texts))
    printed = run_commands("README.md", cli, monkeypatch)
    assert len(printed) > 12 and all(printed.values())
    for code in blocks("README.md", "python"):
        exec(code, {})
