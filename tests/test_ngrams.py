"""Count models against their definitions, and against KenLM."""

import json
import logging
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dnlp
from dnlp.data.named import SAMPLE
from dnlp.models.language.ngram import NGramModel
from dnlp.run.saved import TrainedModel
from dnlp.tasks.language import LanguageModelling

SMOOTHINGS = ["kneser_ney", "witten_bell", "laplace", "none"]
lines = st.lists(st.sampled_from("abcd"), max_size=7)
corpora = st.lists(lines, min_size=1, max_size=25)


def sample(split):
    records = (SAMPLE / f"{split}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(record)["tokens"] for record in records]


def counted(corpus, **settings):
    task = LanguageModelling()
    task.fit(text := task.from_inputs(corpus))
    model = NGramModel(task, **settings)
    model.count(text)
    return TrainedModel(task, model)


def by_definition(corpus, order, smoothing, alpha=0.5):
    """p(word, history), from dictionaries and Chen and Goodman's formulas."""
    size = len({word for line in corpus for word in line}) + 2
    raw = Counter(
        padded[start : end + 1]
        for padded in (("<s>", *line, "</s>") for line in corpus)
        for end in range(1, len(padded))
        for start in range(max(0, end + 1 - order), end + 1)
    )
    counts = raw
    if smoothing == "kneser_ney":
        followed = Counter(gram[1:] for gram in raw)
        counts = {g: c if len(g) == order or g[0] == "<s>" else followed[g] for g, c in raw.items()}

    def discounts(length):
        n = Counter(c for gram, c in counts.items() if len(gram) == length)
        if n[1] and n[2] and n[3]:
            found = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def p(word, history):
        seen = {gram[-1]: c for gram, c in counts.items() if gram[:-1] == history}
        own, total = seen.get(word, 0), sum(seen.values())
        if smoothing == "laplace":
            return (own + alpha) / (total + alpha * size)
        lower = p(word, history[1:]) if history else 1 / size
        if not total:
            return lower
        if smoothing == "witten_bell":
            return (own + len(seen) * lower) / (total + len(seen))
        d = discounts(len(history) + 1) if smoothing == "kneser_ney" else [0] * 4
        return (own - d[min(own, 3)] + sum(d[min(c, 3)] for c in seen.values()) * lower) / total

    return lambda word, before: p(word, ("<s>", *before)[max(0, len(before) + 2 - order) :])


def assert_as_defined(corpus, line, order, smoothing):
    p = by_definition(corpus, order, smoothing)
    expected = [p(word, line[:t]) for t, word in enumerate([*line, "</s>"])]
    [_, record] = counted(corpus, order=order, smoothing=smoothing, alpha=0.5).predict(["a", line])
    assert np.exp(record["log_probabilities"]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@given(corpora, st.lists(st.sampled_from("abcdz"), max_size=7), st.integers(1, 9))
def test_probabilities_are_as_defined(smoothing, corpus, line, order):
    assert_as_defined(corpus, line, order, smoothing)


def test_so_are_those_with_estimated_discounts(caplog):
    with caplog.at_level(logging.INFO, "dnlp"):
        assert_as_defined(sample("train"), sample("dev")[0], 2, "kneser_ney")
    assert "discounts" not in caplog.text


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@given(corpora, st.lists(st.sampled_from("abcdz"), max_size=7), st.integers(1, 6))
def test_next_word_probabilities_sum_to_one(smoothing, corpus, prefix, order):
    trained = counted(corpus, order=order, smoothing=smoothing)
    records = trained.predict([prefix, *([*prefix, x] for x in trained.task.units.names[1:])])
    total = sum(math.exp(record["log_probabilities"][len(prefix)]) for record in records)
    assert total == pytest.approx(1, abs=1e-4)


def test_fallback_discounts_are_announced_and_unknown_words_are_finite(caplog):
    with caplog.at_level(logging.INFO, "dnlp"):
        model = counted(["a b", "a c"])
    assert "0.5, 1 and 1.5" in caplog.text
    assert math.isfinite(model.predict(["z a"])[0]["log_probability"])


def test_an_infinite_perplexity_is_still_json(cli):
    status, out, _ = cli("train", "lm/ngram", "model.smoothing=none", "run_dir=run")
    assert status == 0 and "inf" in out
    texts = [Path("run/metrics.json").read_text()]
    texts += [cli("evaluate", "run", SAMPLE / "test.jsonl", "--json")[1]]
    Path("in.txt").write_text('Infinity \\" Infinity\n')
    texts += [cli("predict", "run", "in.txt", "--format", "jsonl")[1]]
    metrics, evaluated, record = (json.loads(x, parse_constant=pytest.fail) for x in texts)
    assert metrics["test"]["perplexity"] == evaluated["perplexity"] == math.inf
    assert (record["text"], record["log_probability"]) == ('Infinity \\" Infinity', -math.inf)


def test_folds_sum_up_infinite_perplexities():
    folds = dnlp.train("lm/ngram", ["model.smoothing=none", "data.folds=2"]).metrics[
        "cross_validation"
    ]
    assert folds["mean"]["perplexity"] == folds["std"]["perplexity"] == math.inf


def test_a_file_of_characters_scores_spelled_out_text(write):
    model = dnlp.train("lm/ngram", ["task.units=characters"]).model
    model.export("a.arpa")
    spelled = dnlp.load("a.arpa").evaluate(write("a.txt", "a <space> c a t </s>"))
    assert spelled["perplexity"] == pytest.approx(
        model.evaluate(write("b.txt", "a cat"))["perplexity"]
    )


def scores(model, texts):
    return np.concatenate([x["log_probabilities"] for x in model.predict(texts)])


@pytest.mark.parametrize("smoothing", SMOOTHINGS[:3])
@pytest.mark.parametrize(("order", "name"), [(1, "a.arpa"), (2, "a.ARPA.gz"), (5, "a.arpa")])
def test_arpa_files_hold_the_whole_model(smoothing, order, name):
    odd = ["", "café 10\xa0000 -0.5 don’t don't \\end\\"]
    model = counted(sample("train") + odd, order=order, smoothing=smoothing)
    model.export(name)
    texts = sample("dev") + sample("train")[:20] + odd
    assert scores(dnlp.load(name), texts) == pytest.approx(scores(model, texts), abs=3e-5)


@pytest.mark.parametrize("smoothing", SMOOTHINGS[:3])
@pytest.mark.parametrize("order", [2, 5])
def test_kenlm_gives_our_file_our_scores(smoothing, order):
    kenlm = pytest.importorskip("kenlm")
    model = counted(sample("train"), order=order, smoothing=smoothing)
    model.export("ours.arpa")
    texts, peer = (
        list(map(" ".join, sample("dev") + sample("train")[:20])),
        kenlm.Model("ours.arpa"),
    )
    theirs = [score * math.log(10) for text in texts for score, *_ in peer.full_scores(text)]
    assert scores(model, texts) == pytest.approx(theirs, abs=3e-5)


def test_lmplz_estimates_what_we_do():
    """The file is the output of `lmplz -o 3 --discount_fallback` on the sample's dev tokens."""
    theirs = dnlp.load(Path(__file__).parent / "lmplz.arpa")
    texts = sample("test") + sample("dev")
    ours = counted(sample("dev"), order=3)
    assert scores(ours, texts) == pytest.approx(scores(theirs, texts), abs=3e-5)


# Pruned, out of order, with spaces for tabs, a comment and no <unk>.
ARPA = """made by hand
\\data\\
ngram 1=4
ngram  2 = 2
ngram 3=1

\\1-grams:
-0.5 b -0.25
-99 <s> -1
-1 </s>
-0.75 a

\\2-grams:
-0.2 b a
-0.1 <s> b -0.5

\\3-grams:
-0.3 <s> b b

\\end\\
"""


@pytest.mark.parametrize("text", [ARPA, "\ufeff" + ARPA.replace("\n", " \r\n")])
def test_a_pruned_file_backs_off(write, text):
    found = scores(dnlp.load(write("a.arpa", text)), ["b b a", "b a z"]) / math.log(10)
    assert found == pytest.approx([-0.1, -0.3, -0.2, -1, -0.1, -0.7, -100, -1], abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "ends early"),
        ("\\data\\", "", "not in ARPA format"),
        ("2 = 2", "2 = 3", ":15: the header promises 3 2-grams"),
        ("2 = 2", "2 = 1", ":15: expected '.3-grams:'"),
        ("-0.2 b a", "-0.2 b", ":14: expected a log-probability, 2 word"),
        ("-0.2 b a", "-0,2 b a", ":14: expected a log-probability"),
        ("-0.2 b a", "0.2 b a", ":14: .* above 0"),
        ("-0.2 b a", "-0.2 b c", ":14: a word of this line"),
        ("-0.2 b a", "-0.2 b -1", ":14: a word of this line"),
        ("-0.2 b a", "-0.2 <s> b", "listed twice"),
        ("<s> b b", "a b b", "the start of a 3-gram"),
        ("-1 </s>", "-1 c", "must have <s>, </s>"),
    ],
)
def test_a_damaged_file_is_refused(write, old, new, message):
    with pytest.raises(dnlp.UserError, match=message):
        dnlp.load(write("a.arpa", ARPA.replace(old, new)))


def test_export_overwrites_nothing(cli, write):
    status, _, err = cli("export", write("a.arpa", ARPA), write("b.arpa", "mine"))
    assert status == 1 and "exists" in err and Path("b.arpa").read_text() == "mine"
    assert "must end in .arpa" in cli("export", "a.arpa", "b.arpa.bz2")[2]


def test_the_published_perplexity_on_ptb(real_data):
    real_data("ptb")
    test = dnlp.train("papers/mikolov_kn5").metrics["test"]
    assert (test["perplexity"], test["tokens"]) == (pytest.approx(141.2, abs=0.1), 82430)
