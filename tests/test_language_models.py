"""Every language model, as its users meet it."""

import json
import math
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dnlp
from dnlp.data.named import SAMPLE
from dnlp.learners.gradient import GradientDescent
from dnlp.models.language import recurrent
from dnlp.tasks.sampling import draw

DEV, TEST = SAMPLE / "dev.jsonl", SAMPLE / "test.jsonl"
DATA = [f"data.train={DEV}", f"data.dev={TEST}"]
SMALL = ["model.encoder.hidden_dim=16", "learner.epochs=2"]
AWD = "lm/awd_lstm model.embedders.words.dim=8"
MODELS = [f"lm/ngram task.units={x}" for x in ("words", "characters", "unigram", "bpe")]
MODELS += ["lm/nnlm", "lm/nce", "lm/lstm", "lm/char_aware", AWD, "lm/lstm model/encoder=rnn"]
MODELS += ["lm/lstm model/encoder=gru task.units=bpe", "lm/nnlm model/head=adaptive", "mixture"]


def train(command, *more):
    recipe, *options = command.split()
    return dnlp.train(recipe, [*DATA, *SMALL * (recipe != "lm/ngram"), *options, *more])


def mix(runs, *more):
    return dnlp.train("lm/mixture", [f"model.runs=[{','.join(map(str, runs))}]", *more])


@pytest.fixture(scope="module", params=MODELS)
def run(request, tmp_path_factory):
    def folder():
        return f"run_dir={tmp_path_factory.mktemp('lm')}"

    if request.param == "mixture":
        return mix([train(x, folder()).dir for x in ("lm/ngram", "lm/lstm", "lm/nnlm")], folder())
    return train(request.param, folder())


@settings(max_examples=15)
@given(st.lists(st.integers(1, 10**6), max_size=8))
def test_next_unit_probabilities_sum_to_one_and_are_those_that_are_scored(run, numbers):
    model, size = run.model.model, len(run.model.task.units)
    prefix = [1 + number % (size - 1) for number in numbers]
    lines = np.array([[*prefix, unit, 0] for unit in range(size)], np.int32)
    scored = model.score(lines.ravel(), running=False).reshape(lines.shape)[:, len(prefix)]
    assert np.exp(scored).sum() == pytest.approx(1, abs=1e-4)
    state = model.start(1)
    for unit in prefix:
        state = model.advance(state, np.array([[unit]]))
    assert model.distribution(state)[0] == pytest.approx(scored, abs=1e-4)
    assert model.choices(state, np.array([[2, 0]]))[0] == pytest.approx(scored[[2, 0]], abs=1e-4)


def test_each_line_is_scored_alone(run):
    line, long = "The ferry was late .", "the late " * 1500
    records = run.model.predict([line, "", long, line.split(), "zebra\nzebra"])
    [alone] = run.model.predict([line])
    assert [record["text"] for record in records[:4]] == [line, "", long, line]
    for record in records[0], records[3]:
        assert record["log_probabilities"] == pytest.approx(alone["log_probabilities"], abs=1e-4)
    assert records[1]["tokens"] == ["</s>"] and len(records[2]["tokens"]) > 3000
    assert all(math.isfinite(record["log_probability"]) for record in records)
    assert run.model.predict([]) == []


def test_the_metrics_count_the_same_words_and_bytes_in_any_units(run, write):
    metrics = run.model.evaluate(write("a.txt", " the  café \nthe\n"))
    assert (metrics["words"], metrics["bytes"]) == (3, len("the café\nthe\n".encode()))
    bits = metrics["tokens"] * math.log2(metrics["perplexity"])
    assert metrics["bits_per_byte"] == pytest.approx(bits / metrics["bytes"])
    rate = run.model.evaluate(write("b.txt", "the 猫 the the"))["unknown_rate"]
    assert rate == (0 if run.model.task.units.subwords else 25)
    assert dnlp.load(run.dir).evaluate(TEST) == run.metrics["dev"]


def test_a_space_ends_the_prompts_last_word(run):
    assert all(x.split()[0] == "Th" for x in run.model.generate("Th ", 8, max_tokens=3, seed=0))


def test_generation_keeps_the_prompt_and_follows_the_seed(run, cli):
    words = "generate", run.dir, "--prompt", "The zebra ", "--count", 3, "--max-tokens", 9
    one, again, other = (cli(*words, "--seed", seed)[1].splitlines() for seed in (0, 0, 1))
    assert one == again != other and len(one) == 3
    assert all(line.startswith("The zebra") and "<unk>" not in line for line in one)
    assert cli(*words, "--top-k", 1)[1] == cli(*words, "--temperature", 0)[1]


def test_samples_reach_tensorboard_after_each_epoch(run):
    events = EventAccumulator(str(run.dir)).Reload().Tensors("samples")
    assert [event.step for event in events] == list(range(1, run.metrics["epochs"] + 1))


@pytest.mark.parametrize(
    ("temperature", "top_k", "expected"),
    [
        (1, None, [1, 0, 3, 6]),
        (0.5, None, [1, 0, 9, 36]),
        (1, 2, [0, 0, 3, 6]),
        (1, 9, [1, 0, 3, 6]),
    ],
)
def test_draws_follow_the_distribution(temperature, top_k, expected):
    log_probs = np.tile([math.log(0.1), -np.inf, math.log(0.3), math.log(0.6)], (20000, 1))
    counts = np.bincount(draw(log_probs, temperature, top_k, np.random.default_rng(0)))
    assert counts / 20000 == pytest.approx(np.array(expected) / sum(expected), abs=0.01)


@pytest.mark.parametrize("units", ["words", "characters", "unigram", "bpe"])
def test_a_model_of_one_line_writes_that_line(write, units):
    line = "Où est 猫 № 7?"
    options = f"data.train={write('a.txt', (line + chr(10)) * 50)}", f"task.units={units}"
    model = dnlp.train("lm/ngram", options).model
    assert model.generate(temperature=0) == model.generate("Où est", temperature=0) == [line]


def test_running_text_scores_each_token_once_however_it_is_cut(write, monkeypatch):
    model, text = train("lm/lstm").model, write("a.txt", "the ferry was late " * 5 + "\nthe\n")
    whole = model.evaluate(text)
    monkeypatch.setattr(recurrent, "PREDICTION_TOKENS", 4)
    assert whole["tokens"] == 23 and model.evaluate(text) == pytest.approx(whole)
    apart = sum(x["log_probability"] for x in model.predict(Path(text).read_text().splitlines()))
    assert math.exp(-apart / 23) != pytest.approx(whole["perplexity"], rel=1e-5)


@pytest.mark.parametrize("recipe", ["lm/lstm model.steps=3", "lm/nnlm"])
def test_training_minimises_what_is_scored_so_the_state_is_carried(recipe):
    options = "model.dropout=0", "model.input_dropout=0", "model.encoder.dropout=0"
    trained = train(recipe, *options, "task.min_count=2").model
    model, text = trained.model, trained.task.read(DEV)
    expected = -model.predict(text).log_probs.sum()
    model.train()
    for _ in range(2):  # Each epoch starts afresh.
        batches = model.encode(text).batches(1, np.random.default_rng(0))
        assert sum(model.loss(x).item() for x in batches) == pytest.approx(expected, rel=1e-5)


def test_a_network_learns_how_likely_an_unknown_word_is():
    model = train("lm/nnlm", "learner.epochs=4").model
    assert model.predict(["the zebra"])[0]["log_probabilities"][1] > math.log(0.02)


def test_vectors_start_the_table_and_tying_shares_it(write):
    vectors = write("v.txt", "the 1 2 3 4\nzebra 4 3 2 1\n")
    options = f"vectors={vectors}", "model.encoder.hidden_dim=4", "learner.lr=0", "model.init=0.1"
    model = train("lm/lstm", *options).model
    rows = model.model.head.matrix[1:]
    assert len(rows) == len(model.task.units) and not hasattr(model.model.head, "weight")
    assert rows[model.task.units.ids["The"]].tolist() == [1, 2, 3, 4]


def test_awd_lstm_starts_from_zero_biases_or_sgd_would_stall():
    assert not train(AWD, "learner.lr=0").model.model.head.bias.any()


def test_max_norm_caps_the_vectors():
    table = train("lm/nnlm", "model.max_norm=0.5").model.model.embedders["words"].table
    assert table.weight.norm(dim=1).max().item() == pytest.approx(0.5, abs=1e-4)


def test_a_resumed_run_equals_an_unbroken_one(monkeypatch):
    """With scores that fall, so that the rate decays and the weights are averaged."""
    options = (
        "learner.epochs=6",
        "learner.average_after=1",
        "learner.schedule=plateau",
        "learner.factor=0.9",
    )
    hear, stops = GradientDescent.hear, [5, 3]

    def falling(self, score):
        if stops and stops[-1] == self._state["epoch"]:
            stops.pop()
            raise KeyboardInterrupt
        hear(self, -self._state["epoch"])

    monkeypatch.setattr(GradientDescent, "hear", falling)
    options += ("learner.lr=0.02",)  # Slow enough for the last epoch to be the best.
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(AWD, *options, "run_dir=broken")
    runs = [train(AWD, *options, f"run_dir={name}") for name in ("broken", "whole")]
    one, other = ((x.dir / "model/weights.safetensors").read_bytes() for x in runs)
    assert one == other and runs[0].metrics["best_epoch"] > 4


@pytest.mark.parametrize("command", ["lm/lstm", AWD, "lm/char_aware", "lm/nnlm", "lm/nce"])
def test_the_loss_stays_on_the_models_device(command):
    trained = train(command, "learner.epochs=1").model
    model = trained.model.to("meta").train()
    batches = model.encode(trained.task.read(DEV)).batches(4, np.random.default_rng(0))
    loss = model.loss(next(iter(batches)))
    assert loss.device == torch.device("meta")


def test_a_mixture_has_the_best_weights_on_dev_and_outlives_its_parts():
    parts = [train("lm/ngram", "run_dir=counts"), train("lm/lstm", "run_dir=lstm")]
    parts[0].model.export("counts.arpa")
    own = [x.model.model.predict(x.model.task.read(TEST)).log_probs for x in parts]
    best = min(
        math.exp(-np.log(w * np.exp(own[0]) + (1 - w) * np.exp(own[1])).mean())
        for w in np.linspace(0, 1, 1001)
    )
    mix(["counts.arpa", "lstm/model"], f"data.dev={TEST}", "run_dir=mixed")
    assert mix(["counts", "lstm"]).metrics["dev"]["perplexity"] == pytest.approx(best, rel=1e-4)
    for name in "counts", "lstm":
        shutil.rmtree(name)
    Path("counts.arpa").unlink()
    assert dnlp.load("mixed").evaluate(TEST)["perplexity"] == pytest.approx(best, rel=1e-4)
    assert str(Path.cwd()) not in Path("mixed/model/model.json").read_text()


def test_a_mixture_cuts_no_split_from_text_that_its_parts_have_seen():
    """An n-gram holds nothing out, and would win on lines that it has counted."""
    runs = [dnlp.train("lm/ngram", [f"data.train={DEV}", f"model.order={n}"]) for n in (1, 5)]
    for options in [], DATA[:1], [*DATA, "data.folds=2"], [*DATA, "data.test_holdout=0.2"]:
        with pytest.raises(dnlp.UserError, match=r"data\.(dev|test)"):
            mix([run.dir for run in runs], *options)


def test_a_mixture_reads_and_decodes_as_its_parts_do(write):
    files = [f"data.{split}={write('a.txt', 'a b' + chr(10) * 2)}" for split in ("train", "dev")]
    part = dnlp.train("segment/ngram", [*files, "data.keep_blank=true"])
    assert mix([part.dir], files[1], "task=spacing").metrics["dev"] == pytest.approx(
        part.metrics["dev"]
    )
    with pytest.raises(dnlp.UserError, match="task=spacing"):
        mix([part.dir])


def test_a_mixture_needs_one_vocabulary(ner_run):
    first = train("lm/ngram").dir
    with pytest.raises(dnlp.UserError, match="do not share a vocabulary"):
        mix([first, train("lm/ngram", "task.min_count=2").dir])
    with pytest.raises(dnlp.UserError, match="not a language model"):
        mix([first, ner_run.dir])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train lm/lstm model.encoder.bidirectional=true", "can see the future"),
        ("train lm/nnlm model.encoder.causal=false", "can see the future"),
        ("train lm/nnlm model/encoder=cnn model.encoder.causal=false", "can see the future"),
        ("train lm/lstm model.embedders.words.dim=7", "as wide as"),
        ("train lm/char_aware model.tied=true", "tied needs"),
        ("train lm/lstm model/head=adaptive", "model.tied=false"),
        ("train lm/ngram learner=gradient", "learner=counting"),
        ("train lm/ngram model.order=0", "above 0"),
        ("train lm/ngram model.smoothing=katz", "kneser_ney"),
        ("train lm/ngram task.units=bpe task.pieces=100", "at least 300"),
        ("train lm/ngram task=spans", "no model for"),
        ("train lm/mixture", "model.runs"),
        ("train lm/nce model.head.power=9", "from 0 to 1"),
        (f"train lm/lstm {DATA[0]} data.holdout=0 learner.schedule=plateau", "data.dev"),
    ],
)
def test_mistakes_are_named(cli, words, message):
    status, _, err = cli(*words.split())
    assert status == 1 and message in err.splitlines()[-1] and not Path("runs").exists()


def test_a_diverged_run_saves_nothing(cli):
    status, _, err = cli("train", "lm/lstm", *SMALL, "learner.lr=1e6", "run_dir=run")
    assert status == 1 and "diverged" in err and not Path("run/model").exists()


def test_other_models_neither_generate_nor_export(cli, ner_run):
    assert "no language model" in cli("generate", ner_run.dir)[2]
    assert "no ARPA form" in cli("export", ner_run.dir, "a.arpa")[2]


def test_a_count_model_never_imports_torch():
    code = "import dnlp, sys; m = dnlp.train('lm/ngram').model; m.predict(['a']); m.generate()"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


BLANKS = "Q b c zebra yak c\nC a c\nQ a b c d e\nC _2_\n"


def test_blanks_are_renormalised_over_their_candidates(cli, write):
    options = "model.order=2", "model.smoothing=laplace", "run_dir=run"
    dnlp.train("lm/ngram", [f"data.train={write('a.txt', 'a b' + chr(10) + 'a b a c')}", *options])
    rows = cli("predict", "run", write("q.txt", BLANKS), "--format", "kaggle")[1].splitlines()
    assert rows[0] == "ID,Class1,Class2,Class3,Class4,Class5" and len(rows) == 3
    assert json.loads(f"[{rows[1]}]") == pytest.approx([1, 3 / 6, 1 / 6, 1 / 12, 1 / 12, 1 / 6])
    assert cli("predict", "run", "q.txt")[1] == "a b\na\n"
    assert "q.txt:4: the answer is hidden" in cli("evaluate", "run", "q.txt")[2]
    metrics = dnlp.load("run").evaluate(write("q.txt", BLANKS.replace("_2_", "a")))
    assert metrics == pytest.approx({"perplexity": (3 * 2) ** 0.5, "accuracy": 50, "blanks": 2})
    assert "holds blanks" in cli("train", "lm/lstm", "data.train=q.txt")[2]
    for old, new, line in ("C a c", "C a d", 2), ("d e", "d", 3), ("C _2_\n", "", 3):
        assert (
            f"q.txt:{line}: " in cli("predict", "run", write("q.txt", BLANKS.replace(old, new)))[2]
        )


def test_the_vocabulary_keeps_the_commonest(write):
    options = f"data.train={write('a.txt', 'c a a b b b <unk> d d')}", "task.max_words=2"
    units = dnlp.train("lm/ngram", options).model.task.units
    assert Counter(dict(zip(units.names, units.counts, strict=True))) == Counter(
        {"</s>": 1, "<unk>": 4, "a": 2, "b": 3}
    )
