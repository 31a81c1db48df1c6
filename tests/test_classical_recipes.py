"""The classical recipes as users meet them: decoding, output, inspection, resuming and size."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dnlp
from dnlp import UserError
from dnlp.data.named import SAMPLE
from dnlp.data.schemes import is_legal
from dnlp.run import storage

SEMI_PERCEPTRON = "ner/semi_crf learner=perceptron"
NEURAL_SEMI = "ner/lstm_semi_crf learner.epochs=8 learner.lr=0.01 model.encoder.hidden_dim=32"
PROBABILISTIC = ["ner/hmm", "ner/memm", "ner/crf", "ner/semi_crf", NEURAL_SEMI]
TEXT = "Maria Lopez flew to New Zealand. She left London."


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    class Runs(dict):
        def __missing__(self, command):
            name, *overrides = command.split()
            self[command] = dnlp.train(
                name, [*overrides, f"run_dir={tmp_path_factory.mktemp('r')}"]
            )
            return self[command]

    return Runs()


@pytest.mark.parametrize("command", [*PROBABILISTIC, "ner/perceptron", SEMI_PERCEPTRON])
def test_spans_and_n_best_lists(runs, command):
    run, key = runs[command], "score" if "perceptron" in command else "probability"
    assert run.metrics["test"]["f1"] > 70
    empty, record = run.model.predict(["", TEXT], n_best=8)
    assert empty["tags"] == [] and [x["tags"] for x in empty["n_best"]] == [[]]
    assert {"label", "text", "start", "end", key} == set(record["spans"][0])
    paths, values = ([x[name] for x in record["n_best"]] for name in ("tags", key))
    assert paths[0] == record["tags"] and len(set(map(tuple, paths))) == 8
    assert values == sorted(values, reverse=True)
    assert all(is_legal(a, b, "IOB2") for x in paths for a, b in zip(["O", *x], x, strict=False))


@pytest.mark.parametrize("command", PROBABILISTIC)
def test_a_spans_probability_is_that_of_the_paths_that_have_it(runs, command):
    [record] = runs[command].model.predict([["Maria", "Lopez", "spoke"]], n_best=1000)
    assert sum(x["probability"] for x in record["n_best"]) == pytest.approx(1, abs=1e-4)
    [span] = record["spans"]
    having = [
        x["probability"]
        for x in record["n_best"]
        if x["tags"][:2] == record["tags"][:2] and x["tags"][2][0] != "I"
    ]
    assert span["text"] == "Maria Lopez"
    assert span["probability"] == pytest.approx(sum(having), abs=1e-4)


def test_posterior_decoding_takes_each_tokens_likeliest_tag(write):
    paths = ["X X"] * 4 + ["Y Y"] * 3 + ["Y Z"] * 3
    text = "".join("a {}\nb {}\n\n".format(*path.split()) for path in paths * 9)
    model = dnlp.train("tag/crf", {"data.train": write("a.conll", text)}).model
    assert model.predict([["a", "b"]])[0]["tags"] == ["X", "X"]
    [record] = model.predict([["a", "b"]], decode="posterior")
    assert record["tags"] == ["Y", "X"]
    assert record["probabilities"] == pytest.approx([0.6, 0.4], abs=0.02)


@pytest.mark.parametrize("command", ["ner/crf", "ner/semi_crf"])
def test_decoding_options_on_the_command_line(cli, runs, write, command):
    run = runs[command]
    out = cli("evaluate", run.dir, SAMPLE / "test.jsonl", "--decode", "posterior", "--json")[1]
    assert json.loads(out)["f1"] == pytest.approx(run.metrics["test"]["f1"], abs=4)
    out = cli("predict", run.dir, write("a.txt", TEXT), "--n-best", 3)[1]
    assert len(json.loads(out)["n_best"]) == 3
    assert cli("predict", run.dir, "a.txt", "--n-best", 3, "--format", "text")[0] == 1


def test_a_perceptron_has_scores_and_no_posterior(runs):
    model = runs["tag/perceptron"].model
    assert set(model.predict([TEXT])[0]) == {"tokens", "tags", "scores"}
    with pytest.raises(UserError, match="needs probabilities"):
        model.predict([TEXT], decode="posterior")


@pytest.mark.parametrize("command", ["ner/semi_crf", SEMI_PERCEPTRON, NEURAL_SEMI])
def test_a_span_over_the_longest_is_left_unlabelled_and_missed(write, caplog, command):
    name, *overrides = command.split()
    key = "model.head.max_length" if "lstm" in name else "model.max_length"
    write("a.conll", "Ada B-PER\nsaw O\nLos B-LOC\nAltos I-LOC\nHills I-LOC\n\n" * 30)
    overrides += ["data.train=a.conll", "data.dev=a.conll"]
    assert dnlp.train(name, overrides).metrics["dev"]["recall"] == 100
    assert dnlp.train(name, [*overrides, f"{key}=2"]).metrics["dev"]["recall"] == 50
    assert "a.conll:3: 30 span(s)" in caplog.text


@pytest.mark.parametrize("command", ["ner/hmm", "ner/semi_crf", SEMI_PERCEPTRON, NEURAL_SEMI])
def test_an_open_tag_may_lengthen_a_span(write, command):
    name, *overrides = command.split()
    text = "saw O\nLos B-LOC|B-ORG\nAltos _\nHills I-LOC\nand O\nRome B-LOC\n\nin O\nLos B-LOC\n\n"
    run = dnlp.train(name, [*overrides, f"data.train={write('a.conll', text * 30)}"])
    [record] = run.model.predict(["saw Los Altos Hills and Rome"])
    assert [record["tags"][i] for i in (0, 1, 3, 4, 5)] == ["O", "B-LOC", "I-LOC", "O", "B-LOC"]


@pytest.mark.parametrize(
    "command", ["ner/crf", "ner/crf learner.l1=0.1", "ner/perceptron", SEMI_PERCEPTRON, "ner/hmm"]
)
@pytest.mark.parametrize("stop_after", [1, -1])
def test_a_resumed_run_equals_an_unbroken_one(runs, monkeypatch, command, stop_after):
    whole, write_checkpoint = runs[command], storage.write_checkpoint

    def then_stop(path, state):
        write_checkpoint(path, state)
        if state["standing"]["epoch"] == (
            whole.metrics["epochs"] if stop_after < 0 else stop_after
        ):
            raise KeyboardInterrupt

    name, *overrides = [*command.split(), "run_dir=run"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, "write_checkpoint", then_stop)
        dnlp.train(name, overrides)
    resumed = dnlp.train(name, overrides)
    assert resumed.metrics["epochs"] == whole.metrics["epochs"]
    for file in "model/weights.safetensors", "model/model.json", "predictions/test.jsonl":
        assert (resumed.dir / file).read_bytes() == (whole.dir / file).read_bytes()


@pytest.mark.parametrize("command", ["ner/hmm", "ner/crf", "ner/semi_crf", "tag/naive_bayes"])
def test_inspect_shows_each_labels_features(cli, runs, command):
    report = json.loads(cli("inspect", runs[command].dir, "--json", "--top", 3)[1])
    assert min(report["size"].values()) > 0
    for pairs in report["features"].values():
        assert 0 < len(pairs) <= 3 and pairs == sorted(pairs, key=lambda pair: -pair[1])
    if command in ("ner/hmm", "ner/crf"):
        assert set(report["transitions"]["B-PER"]) == {"I-PER", "E-PER"}
    status, out, _ = cli("inspect", runs[command].dir)
    assert status == 0 and report["features"]["O"][0][0] in out


def test_inspect_finds_the_telling_feature_and_shows_it_as_text(cli, write):
    text = "[red]\x1b[0m X\nb Y\n\nb Y\n[red]\x1b[0m X\n\n"
    run = dnlp.train("tag/crf", {"data.train": write("a", text), "model.features": "word"})
    assert run.model.describe(1)["features"]["Y"][0][0] == "word=b"
    assert "word=[red]\\x1b[0m" in cli("inspect", run.dir)[1]


def test_inspect_a_neural_tagger(cli, ner_run):
    report = json.loads(cli("inspect", ner_run.dir, "--json")[1])
    assert report["size"]["parameters"] == sum(x.numel() for x in ner_run.model.model.parameters())
    assert "E-PER" in report["transitions"]["B-PER"]


def test_training_and_predicting_never_import_torch():
    script = (
        "import sys, dnlp\n"
        "for name in 'ner/hmm', 'ner/memm', 'ner/semi_crf', 'tag/perceptron':\n"
        "    dnlp.train(name, {'data.train': 'named:sample/dev.jsonl'}).model.predict(['A b'])\n"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"False"]


@pytest.mark.parametrize(
    "command", ["tag/hmm", "tag/memm", "tag/perceptron", "tag/crf", "ner/crf", "ner/semi_crf"]
)
def test_a_5000_token_sentence_with_400_tags(write, command):
    kinds = np.random.default_rng(0).permutation(5000) % (100 if command == "ner/crf" else 400)
    write("a.conll", "".join(f"w{kind} B-T{kind}\n" for kind in kinds) + "\nthe O\n")
    settings = {"data.train": "a.conll", "data.dev": "a.conll"}
    if command != "tag/hmm":
        settings |= {"model.features": "word", "learner.epochs": 1}
    if "crf" in command or "memm" in command:
        settings["learner.iterations"] = 3
    if command == "ner/semi_crf":
        write(
            "a.conll", Path("a.conll").read_text().replace("B-T1", "B-T2").replace("B-T3", "B-T2")
        )
    assert dnlp.train(command, settings).metrics["dev"]["accuracy"] > 90


@pytest.mark.parametrize("n_best", [0, 2.5, "3", 10**10])
def test_a_bad_n_best(runs, n_best):
    with pytest.raises(UserError, match="whole number"):
        runs["ner/hmm"].model.predict([TEXT], n_best=n_best)
