"""The classifiers against their definitions, and against scikit-learn."""

import json
import re
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from torch.testing import assert_close

import dnlp
from dnlp.data.arrays import Ragged
from dnlp.data.named import SAMPLE
from dnlp.features.bags import NGrams
from dnlp.features.words import WordIndex
from dnlp.learners.linear_sgd import losses
from dnlp.nn import NGramCNN

TRAIN, TEST = (
    [json.loads(line) for line in (SAMPLE / f"{split}.jsonl").open(encoding="utf-8")]
    for split in ("train", "test")
)
TRAIN = [x for i, x in enumerate(TRAIN) if x["label"] != "sport" or i % 3 == 0]  # Unbalanced.
TEXTS, LABELS = [" ".join(x["tokens"]) for x in TRAIN], [x["label"] for x in TRAIN]
NEW = [" ".join(x["tokens"]) for x in TEST] + ["", "the the the unheard"]
WORDS = re.compile(r"(?i)n't\b|'(?:s|m|d|re|ve|ll)\b|\w+?(?=n't\b)|\w+|\S").findall


def words(text, **settings):
    index = WordIndex(**settings)
    return [index.strings[i] for i in index.number([text], add=True).values]


@given(st.lists(st.lists(st.sampled_from([*"aN'tsé1_.- \n", "n't", "'re"])).map("".join)))
def test_words_are_those_of_the_regular_expression(texts):
    index = WordIndex(lowercase=False)
    found = index.number(texts, add=True)
    strings = [index.strings[i] for i in found.values]
    assert strings == [word for text in texts for word in WORDS(text)]
    assert found.lengths.tolist() == [len(WORDS(text)) for text in texts]


def test_words_beyond_ascii():
    assert words("Don’t—CAFE\u0301’s\xa0Привет!") == ["do", "n't", "—", "café", "'s", "привет", "!"]
    assert words("我喜欢电影👍") == ["我", "喜欢", "电影", "👍"]
    assert words("हिन्दी फ़िल्म")[0] == "हिन्दी"
    assert words("A-b, c\0d", splitting="spaces") == ["a-b,", "c", "d"]


@pytest.mark.parametrize("min_count", [1, 3])
@pytest.mark.parametrize("edges", [False, True])
def test_bags_hold_the_ngrams_of_their_own_texts(edges, min_count):
    def listed(text):
        own = text.lower().split()
        marked = ["<s>", *own, "</s>"] if edges else own
        longer = (marked[i : i + n] for n in (2, 3) for i in range(len(marked) - n + 1))
        return own + list(map(" ".join, longer))

    texts, index, ngrams = (
        ["", *TEXTS * 2],
        WordIndex("spaces"),
        NGrams(3, "counts", min_count, edges),
    )
    fitted = ngrams.fit(index.number(texts, add=True))
    known = Counter(ngram for text in texts for ngram in set(listed(text)))
    for bags, own in (fitted, texts), (ngrams(index.number(NEW)), NEW):
        for text, start, stop in zip(own, bags.offsets, bags.offsets[1:], strict=False):
            names = [ngrams.name(x, index.strings) for x in bags.features[start:stop]]
            expected = Counter(x for x in listed(text) if known[x] >= min_count)
            assert dict(zip(names, bags.values[start:stop], strict=True)) == expected | Counter(
                [""]
            )


@pytest.fixture
def fit(write):
    lines = (json.dumps({"text": x, "label": y}) for x, y in zip(TEXTS, LABELS, strict=True))
    data = {"data.train": write("train.jsonl", "\n".join(lines)), "task.tokenizer": "spaces"}
    return lambda recipe, settings=(): dnlp.train(f"classify/{recipe}", data | dict(settings)).model


def confidences(model):
    ranked = [sorted(x["n_best"], key=lambda y: y["label"]) for x in model.predict(NEW, n_best=99)]
    return np.array([[x.get("probability", x.get("score")) for x in row] for row in ranked])


def vectorized(weighting="binary", bias=False, longest=2):
    kind = TfidfVectorizer if weighting == "tfidf" else CountVectorizer
    vectorizer = kind(token_pattern=r"\S+", ngram_range=(1, longest), binary=weighting == "binary")
    matrices = vectorizer.fit_transform(TEXTS).toarray(), vectorizer.transform(NEW).toarray()
    return [np.c_[x, np.ones(len(x))] if bias else x for x in matrices]


@pytest.mark.parametrize("class_weights", [None, "balanced"])
@pytest.mark.parametrize("weighting", ["binary", "counts", "tfidf"])
def test_naive_bayes_gives_scikit_learns_probabilities(fit, weighting, class_weights):
    settings = {
        "model.weighting": weighting,
        "model.alpha": 0.3,
        "task.class_weights": class_weights,
    }
    settings |= {"model.edges": False}
    train, new = vectorized(weighting)
    peer = MultinomialNB(alpha=0.3).fit(train, LABELS, compute_sample_weight(class_weights, LABELS))
    actual = confidences(fit("naive_bayes", settings))
    np.testing.assert_allclose(actual, peer.predict_proba(new), atol=2e-6)


@pytest.mark.parametrize("class_weights", [None, {"sport": 4}])
@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge"])
def test_dual_ascent_finds_scikit_learns_optimum(fit, loss, class_weights):
    settings = {"model.loss": loss, "model.c": 0.5, "model.ngrams": 1, "learner.tolerance": 1e-6}
    train, new = vectorized(bias=True, longest=1)
    shared = {"fit_intercept": False, "tol": 1e-7, "max_iter": 10**5}
    peer = (
        LogisticRegression(alpha=2, **shared)
        if loss == "logistic"
        else LinearSVC(C=0.5, loss=loss, **shared)
    )
    peer.fit(train, LABELS, compute_sample_weight(class_weights, LABELS))
    expected = peer.predict_proba(new) if loss == "logistic" else peer.decision_function(new)
    actual = confidences(fit("svm", settings | {"task.class_weights": class_weights}))
    np.testing.assert_allclose(actual, expected, atol=3e-3)


def test_nbsvm_follows_the_paper(fit):
    (train, new), expected = vectorized(), []
    for label in sorted(set(LABELS)):
        own = np.array(LABELS) == label
        p, q = 1 + train[own].sum(0), 1 + train[~own].sum(0)
        r = np.log(p / p.sum() / (q / q.sum()))
        w = LinearSVC(fit_intercept=False, tol=1e-7).fit(train * r, own).coef_[0]
        expected.append(new * r @ (0.75 * np.abs(w).mean() + 0.25 * w))
    actual = confidences(fit("nbsvm", {"model.bias": False, "learner.tolerance": 1e-6}))
    np.testing.assert_allclose(actual, np.array(expected).T, atol=3e-3)


@pytest.mark.parametrize("recipe", ["logistic", "svm", "nbsvm"])
def test_minibatch_sgd_nears_the_same_optimum(fit, recipe):
    settings = {"model.ngrams": 1, "model.c": 0.1, "task.class_weights": "balanced"}
    sgd = {"learner": "sgd", "learner.epochs": 60, "learner.batch_size": 32, "learner.lr": 0.3}
    exact, near = (
        confidences(fit(recipe, settings | x)) for x in ({"learner.tolerance": 1e-5}, sgd)
    )
    np.testing.assert_allclose(near, exact, atol=0.03)


def test_the_multiclass_hinge_is_against_the_best_rival():
    scores = torch.tensor([[2.0, 1.5, 1.8], [3.0, 0.0, 1.0], [0.0, 2.0, 1.0]])
    actual = losses("multiclass_hinge", scores, torch.zeros(3, dtype=torch.long))
    assert_close(actual, torch.tensor([0.8, 0.0, 3.0]))


@pytest.mark.parametrize("dim", [5, 40])
def test_a_fasttext_step_is_that_of_autograd(dim):
    from dnlp.kernels.cpu.classifiers import descend_averaged
    from dnlp.kernels.cpu.simd import zero_table

    torch.manual_seed(0)
    weights = [torch.randn(rows, dim, requires_grad=True) for rows in (4, 19)]
    tables = [zero_table(*x.shape) for x in weights]
    for table, x in zip(tables, weights, strict=True):
        table[:, :dim] = x.detach()
    features = np.array([0, 2, 2], np.int32)
    bags = features, np.full(3, 1 / 3, np.float32), np.array([0, 3])
    loss = descend_averaged(np.array([0]), bags, np.array([17]), np.float32([0.5]), *tables)
    expected = -(weights[1] @ weights[0][features].mean(0)).log_softmax(0)[17]
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    for table, x, gradient in zip(
        tables, weights, torch.autograd.grad(expected, weights), strict=True
    ):
        assert_close(torch.from_numpy(table[:, :dim]), x - 0.5 * gradient)


def test_the_fused_cnn_equals_the_plain_one():
    torch.manual_seed(0)
    cnn, vectors = NGramCNN(7, [1, 2, 5], 6), torch.randn(9, 7, requires_grad=True)
    torch.nn.init.normal_(cnn.bias)
    rows = [[1, 2, 3, 4, 5, 6, 7], [], [8], [2, 0]]
    plain = [
        cnn(vectors[x][None], torch.ones(1, len(x), dtype=bool))[0].amax(0)
        if x
        else torch.zeros(18)
        for x in rows
    ]
    pooled, mix = (
        (torch.stack(plain), cnn.maximum(vectors, Ragged.from_rows(rows))),
        torch.randn(4, 18),
    )
    assert_close(*pooled)
    assert_close(
        *(torch.autograd.grad((x * mix).sum(), [vectors, *cnn.parameters()]) for x in pooled)
    )


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("cnn", {}),
        ("cnn", {"model.pooling": "mean"}),
        ("cnn", {"model/encoder": "cnn"}),
        ("lstm", {"model/embedders/chars": "cnn"}),
        ("mlp", {}),
        ("fasttext", {}),
    ],
)
def test_a_text_scores_the_same_alone_as_in_a_batch(fit, recipe, settings):
    model = fit(recipe, settings | {"learner.epochs": 1})
    texts = ["", "Goal", NEW[0], "extraordinarily " * 3000, " "]
    alone = [model.predict([text])[0] for text in texts]
    assert model.predict(texts) == [pytest.approx(record, abs=2e-6) for record in alone]
    assert model.predict([]) == []


@pytest.mark.parametrize("weight", [9, 1000])
@pytest.mark.parametrize("recipe", ["fasttext", "mlp"])
def test_a_class_weight_counts_as_that_many_texts(write, recipe, weight):
    data = {"data.train": write("a.txt", "0 same\n" * 600 + "1 same\n" * 200), "data.holdout": 0}
    model = dnlp.train(f"classify/{recipe}", data | {"task.class_weights": {1: weight}}).model
    expected = {"label": "1", "probability": weight / (3 + weight)}
    assert model.predict(["same"]) == [pytest.approx(expected, abs=0.03)]


def test_frozen_vectors_stay_and_tuned_ones_move(fit, write):
    vectors = write("v.txt", "the 1.0 2.0\na 3.0 4.0\n")
    embedders = fit("cnn_multichannel", {"vectors": vectors, "learner.epochs": 1}).model.embedders
    frozen, tuned = (embedders[x].table.weight[1:3].tolist() for x in ("frozen", "words"))
    assert frozen == [[1, 2], [3, 4]] != tuned


def test_metrics_are_scikit_learns(fit, write):
    model, gold = fit("svm"), [x["label"] for x in TEST] + ["novel", "sport"]
    lines = (json.dumps({"text": x, "label": y}) for x, y in zip(NEW, gold, strict=True))
    actual, predicted = model.evaluate(write("test.jsonl", "\n".join(lines))), model.tag(NEW)
    report = metrics.classification_report(gold, predicted, output_dict=True, zero_division=0)
    assert actual["accuracy"] == pytest.approx(100 * report["accuracy"])
    assert actual["macro_f1"] == pytest.approx(100 * report["macro avg"]["f1-score"])
    for label in set(gold):
        *scores, count = report[label].values()
        assert list(actual["by_class"][label].values()) == pytest.approx(
            [*np.multiply(scores, 100), count]
        )
    pairs = {(x, y): n for x, row in actual["confusion"].items() for y, n in row.items()}
    assert pairs == Counter(zip(gold, predicted, strict=True))


@pytest.mark.parametrize("recipe", ["fasttext", "mlp"])
def test_telling_features_follow_their_definitions(fit, recipe):
    report = fit(recipe, {"learner.epochs": 1, "data.holdout": 0, "task.lowercase": True}).describe(
        top=3
    )

    def has(ngram):
        return np.array([f" {ngram} " in f" {text.lower()} " for text in TEXTS])

    for ngram, bits in report["information_gain"]:
        [nats] = mutual_info_classif(has(ngram)[:, None], LABELS, discrete_features=True)
        assert bits == pytest.approx(nats / np.log(2))
    for label, [(ngram, value), *_] in report["log_odds"].items():
        (d, c), (b, a) = metrics.confusion_matrix(np.array(LABELS) == label, has(ngram)) + 0.5
        assert value == pytest.approx(np.log(a / b / (c / d)))
    assert len(report["information_gain"]) == 3 and len(report["log_odds"]) == 6


@pytest.mark.parametrize("recipe", ["cnn", "mlp", "lstm"])
def test_the_loss_stays_on_the_models_device(fit, recipe):
    model = fit(recipe, {"learner.epochs": 1, "model.adversarial": 0.1}).model
    train = model.task.read(SAMPLE / "dev.jsonl")
    [batch, *_] = model.encode(train).batches(8, np.random.default_rng(0))
    assert model.to("meta").train().loss(batch).is_meta


def test_adversarial_training_raises_the_loss_that_it_trains_on(fit):
    model = fit("cnn", {"learner.epochs": 1}).model.eval()
    data = model.encode(model.task.read(SAMPLE / "dev.jsonl"))
    [batch] = data.batches(60, np.random.default_rng(0))
    found = []
    for model.adversarial in 0.0, 0.01, 0.1:
        found.append(model.loss(batch).item())
    assert found[0] < found[1] < found[2]


@pytest.mark.parametrize("recipe", ["cnn", "mlp", "lstm"])
def test_whole_batches_of_empty_texts_train(write, recipe):
    data = {"data.train": write("a.txt", "0 \n" * 200 + "1 word\n" * 9), "model.adversarial": 0.1}
    model = dnlp.train(f"classify/{recipe}", data | {"model/embedders/chars": "cnn"}).model
    assert model.tag(["", "word"]) == ["0", "1"]


def test_the_static_cnn_tells_apart_words_that_have_no_vector(fit, write):
    vectors = write("v.txt", "the 30.0 -30.0\na -30.0 30.0\n")
    words = fit("cnn_static", {"vectors": vectors, "learner.epochs": 1}).model.embedders["words"]
    assert words.table.weight[1:3].tolist() == [[30, -30], [-30, 30]]
    assert words.table.weight[3:].std().item() == pytest.approx(30, rel=0.1)
