"""Restoring spaces with a language model."""

import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dnlp
from dnlp.data.named import SAMPLE

SMALL = ["model.encoder.hidden_dim=16", "learner.epochs=2"]
MODELS = ["segment/ngram", "segment/ngram model.order=1", "segment/ngram model.order=2"]
MODELS += ["segment/nnlm", "segment/lstm task.history=12"]  # Which is all of these short texts.
texts = st.lists(st.text("theaino", max_size=7), min_size=1, max_size=3)


@pytest.fixture(scope="module", params=MODELS)
def model(request, tmp_path_factory):
    recipe, *options = request.param.split()
    options += [
        f"data.train={SAMPLE / 'dev.jsonl'}",
        "data.holdout=0",
        *SMALL * ("gram" not in recipe),
    ]
    return dnlp.train(recipe, [*options, f"run_dir={tmp_path_factory.mktemp('run')}"]).model


def log_probs(model, text):
    """Of each symbol, and last of the end of the line."""
    ids = model.task.units.ids
    tokens = [ids["<space>" if x == " " else x] for x in text]
    return model.model.score(np.array([*tokens, 0], np.int32), running=False)


@settings(max_examples=10)
@given(texts)
def test_viterbi_finds_the_likeliest_of_all_spacings(model, lines):
    for line, record in zip(lines, model.predict(lines), strict=True):
        gaps = itertools.product(["", " "], repeat=max(0, len(line) - 1))
        spacings = ("".join(map("".join, zip(line, [*x, ""], strict=False))) for x in gaps)
        best = max(log_probs(model, text).sum() for text in spacings)
        assert record["segmented"].replace(" ", "") == line
        assert log_probs(model, record["segmented"]).sum() == pytest.approx(best, abs=1e-3)


@settings(max_examples=10)
@given(texts)
def test_greedy_reads_on_from_its_own_spaces(model, lines):
    model.task.threshold = 0.15
    for line, record in zip(lines, model.predict(lines, decode="greedy"), strict=True):
        text = line[:1]
        for letter in line[1:]:
            text += " " * int(math.exp(log_probs(model, text + " ")[-2]) > 0.15) + letter
        assert record["segmented"] == text


@pytest.mark.parametrize("decode", ["viterbi", "greedy"])
def test_given_spaces_and_whole_characters_are_kept(model, decode):
    [record] = model.predict(["th e👩🏽‍🚒cafe\u0301猫"], decode=decode)
    assert "h e" in record["segmented"] and "👩🏽‍🚒" in record["segmented"]
    assert "".join(record["tokens"]) == "the👩🏽‍🚒cafe\u0301猫" and "e\u0301" in record["segmented"]


def test_the_metrics_are_as_defined(model, write):
    lines = ["the nation ate one onion", "a t t i"]
    found = [x["segmented"] for x in model.predict([line.replace(" ", "") for line in lines])]

    def spaces(texts):
        ends = (itertools.accumulate(map(len, text.split()[:-1])) for text in texts)
        return {(i, end) for i, own in enumerate(ends) for end in own}

    total = 0
    for line in lines:
        for t, symbol in enumerate(line + "$"):
            space = math.exp(log_probs(model, line[:t] + " ")[-2])
            if line[t - 1 : t] != " ":  # No space follows another.
                total += math.log(space if symbol == " " else 1 - space)
    metrics, (gold, ours) = (
        model.evaluate(write("a.txt", "\n".join(lines))),
        map(spaces, (lines, found)),
    )
    errors = [(a.count(" ") - b.count(" ")) ** 2 for a, b in zip(lines, found, strict=True)]
    assert metrics["squared_error"] == np.mean(errors)
    assert metrics["f1"] == pytest.approx(200 * len(gold & ours) / (len(gold) + len(ours)))
    assert metrics["perplexity"] == pytest.approx(math.exp(-total / 33), rel=1e-4)


@pytest.mark.parametrize("recipe", ["segment/ngram", "segment/crf"])
def test_the_homeworks_files_are_read_and_their_marks_are_no_hint(cli, write, recipe):
    train = write("train.txt", "t h e <space> c a t </s> a <space> c a t <space> s a t </s> " * 20)
    assert cli("train", recipe, f"data.train={train}", "run_dir=run")[0] == 0
    test = write("test.txt", "t h e c a t s a t </s>\n</s>\na <space> c <space> a t </s>\n")
    assert cli("predict", "run", test)[1] == "the cat sat\n\na cat\n"
    if recipe == "segment/ngram":
        assert cli("predict", "run", test, "--format", "kaggle")[1] == "ID,Count\n1,2\n2,0\n3,1\n"
        assert json.loads(cli("evaluate", "run", train, "--json")[1])["lines"] == 40


def test_text_without_spaces_teaches_nothing(write):
    with pytest.raises(dnlp.UserError, match="no line has spaces"):
        dnlp.train("segment/ngram", {"data.train": write("a.txt", "thecat\nsat\n")})


def test_homework_4_beats_the_best_write_up(real_data):
    folder, _ = real_data("cs287/hw4"), real_data("ptb")
    model = dnlp.train("hw4/ngram", ["data.test=null"]).model
    ours = list(model.predict_file(folder / "valid_chars_kaggle.txt", "kaggle"))
    key = (folder / "valid_chars_kaggle_answer.txt").read_text().splitlines()
    errors = np.loadtxt(ours[1:], delimiter=",") - np.loadtxt(key[1:], delimiter=",")
    expected = model.evaluate(folder / "valid_chars_kaggle.txt")["squared_error"]
    assert ours[0] == key[0] and np.square(errors).sum(1).mean() == expected < 3.2
