"""These run where DNLP_DATA holds the data sets."""

import pytest

import dnlp
from dnlp.data.named import locate
from dnlp.data.schemes import find_spans, write_tags
from dnlp.data.vectors import read_vectors
from dnlp.run.experiment import Expectation
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging

read = TokenTagging().read


@pytest.mark.parametrize(
    ("name", "sentences", "tokens"),
    [
        ("conll2003/eng.train", 14_041, 203_621),
        ("conll2000/train.txt", 8_936, 211_727),
        ("ud-ewt/en_ewt-ud-train.conllu", 12_544, 204_577),
    ],
)
def test_published_sizes(real_data, name, sentences, tokens):
    real_data(name.split("/")[0])
    corpus = read(locate(f"named:{name}"))
    assert (len(corpus), corpus.offsets[-1]) == (sentences, tokens)


def test_conll2003_entities_and_documents(real_data):
    real_data("conll2003")
    corpus = read(locate("named:conll2003/eng.testa"))
    spans = find_spans(corpus.tags, corpus.offsets)
    assert (len(spans), corpus.examples[-1].document + 1) == (5_942, 216)
    assert write_tags(spans, corpus.offsets, "IOB1").strings() == corpus.tags.strings()


@pytest.mark.parametrize(
    ("name", "scheme"), [("conll2003/eng.train", "IOB1"), ("conll2000/train.txt", "IOB2")]
)
def test_schemes_are_recognised(real_data, name, scheme):
    real_data(name.split("/")[0])
    task = SpanTagging()
    task.fit(task.read(locate(f"named:{name}")))
    assert task.scheme == scheme


def test_one_epoch_of_a_small_tagger_learns_conll2003(real_data):
    real_data("conll2003")
    vectors = real_data("glove/glove.6B.100d.subset.txt.gz")
    assert read_vectors(vectors).matrix.shape[1] == 100
    settings = {"learner.epochs": 1, "learner.lr": 0.01, "model.encoder.hidden_dim": 50}
    run = dnlp.train("ner/lstm_crf", settings | {"data": "conll2003", "vectors": vectors})
    assert run.metrics["dev"]["f1"] > 84


@pytest.mark.parametrize("model", ["naive_bayes", "svm", "nbsvm"])
def test_wang_and_mannings_hardest_cells(real_data, model):
    real_data("mpqa")
    run = dnlp.train(f"papers/wang_manning2012/{model}", {"data": "mpqa"})
    assert run.metrics["test"]["accuracy"] >= Expectation(**run.config["expect"]).floor > 85


def test_homework_1_and_its_submission(real_data):
    real_data("sst")
    course = real_data("cs287/hw1") / "stsa.fine.test"
    run = dnlp.train("hw1/naive_bayes")
    assert run.metrics["test"]["texts"] == 2210 and run.metrics["test"]["accuracy"] >= 40.5
    heading, *rows = run.model.predict_file(course, "kaggle")
    gold = [f"{i},{int(line[0]) + 1}" for i, line in enumerate(course.open(encoding="utf-8"), 1)]
    right = sum(a == b for a, b in zip(rows, gold, strict=True))
    assert heading == "ID,Category"
    assert 100 * right / 2210 == pytest.approx(run.metrics["test"]["accuracy"], abs=0.1)


def test_the_binary_treebank_has_its_published_sizes(real_data):
    real_data("sst")
    metrics = dnlp.train("classify/naive_bayes", {"data": "sst2", "data.phrases": None}).metrics
    assert (metrics["dev"]["texts"], metrics["test"]["texts"]) == (872, 1821)
