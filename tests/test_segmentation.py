"""`segment/crf`."""

import json

import numpy as np
import pytest

import dnlp
from dnlp import UserError

WORDS = ["the", "cat", "sat", "on", "a", "mat", "北京", "大学", "cafe\u0301", "👍🏽"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("segment"), np.random.default_rng(0)
    for name, lines in ("train", 300), ("test", 30):
        text = "".join(" ".join(rng.choice(WORDS, 6)) + "\n" for _ in range(lines))
        (folder / f"{name}.txt").write_text(text, "utf-8")
    files = {f"data.{name}": folder / f"{name}.txt" for name in ("train", "test")}
    return dnlp.train("segment/crf", files | {"run_dir": folder / "run"})


def test_it_learns_from_spaced_text_and_restores_spaces(cli, run, write):
    assert (run.metrics["test"]["f1"], run.metrics["test"]["words"]) == (100, 180)
    write("a.txt", "thecat北京大学cafe\u0301👍🏽sat\n\n  onthe\tmata cat\n")
    expected = "the cat 北京 大学 cafe\u0301 👍🏽 sat\n\n  on the\tmat a cat\n"
    assert cli("predict", run.dir, "a.txt")[:2] == (0, expected)


def test_records(cli, run, write):
    [record] = run.model.predict(["thecat"], n_best=2)
    assert record["tokens"] == record["n_best"][0]["tokens"] == ["the", "cat"]
    assert min(record["probabilities"]) > 0.5 and record["n_best"][1]["segmented"] != "the cat"
    out = cli("predict", run.dir, write("a.jsonl", '{"id": 7, "text": "amat"}'))[1]
    assert json.loads(out).items() >= {"id": 7, "text": "amat", "segmented": "a mat"}.items()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffthe\u3000cat  sat\r\n\r\n"),
        ("a.jsonl", '{"text": "thecatsat", "tokens": ["the", "cat", "sat"]}'),
        ("a.conll", "the DT\ncat NN\nsat VBD\n"),
    ],
)
def test_gold_words_come_from_spaces_or_from_tokens(run, write, name, text):
    metrics = run.model.evaluate(write(name, text))
    assert (metrics["f1"], metrics["words"]) == (100, 3)


def test_unspaced_text_cannot_be_scored(run, write):
    with pytest.raises(UserError, match="no line has spaces"):
        run.model.evaluate(write("a.txt", "thecat\nsat\n"))


def test_columns_under_another_name_are_not_read_as_text(run, write):
    write("a.txt", "the DT O\ncat NN O\n\nsat VBD O\non IN O\n")
    with pytest.raises(UserError, match="input-format columns"):
        run.model.evaluate("a.txt")
    assert run.model.evaluate("a.txt", columns=["word", "pos", "tag"])["words"] == 4
