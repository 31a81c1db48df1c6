"""The classical taggers and their learners, against definitions and against CRFsuite."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

from dnlp import cores
from dnlp.data.corpus import Corpus, Example
from dnlp.data.named import SAMPLE
from dnlp.learners.counting import Counting
from dnlp.learners.likelihood import LBFGS
from dnlp.learners.perceptron import Perceptron
from dnlp.learners.quasi_newton import minimize
from dnlp.models.hmm import HMM
from dnlp.models.linear import FeatureTagger
from dnlp.models.memm import MEMM
from dnlp.models.naive_bayes import NaiveBayesTagger
from dnlp.models.semi_crf import SemiMarkovTagger
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging

TEMPLATES = "word + outline + outline[-1] + suffix(2)"
SPAN_TEMPLATES = "word + first(outline) + after(outline) + length + span_shape"
KINDS = [(FeatureTagger, TEMPLATES), (MEMM, TEMPLATES), (SemiMarkovTagger, SPAN_TEMPLATES)]


def sample(task, sentences=60, blank_every=None):
    data = task.read(SAMPLE / "train.jsonl").select(np.arange(sentences))
    for example in data.examples if blank_every else ():
        example.tags[::blank_every] = ["_"] * len(example.tags[::blank_every])
    task.fit(data)
    return task, data


def tagged(*sentences):
    pairs = [[token.split("/") for token in text.split()] for text in sentences]
    data = Corpus([Example([w for w, _ in x], [t for _, t in x]) for x in pairs])
    task = TokenTagging(tag_separator="|")
    task.fit(data)
    return task, data


def trained(learner, model, data):
    *_, last = learner.fit(model, data)
    return last.scalars


@pytest.mark.parametrize(("kind", "templates"), KINDS)
@pytest.mark.parametrize("blank_every", [None, 3])
def test_gradients_match_finite_differences(kind, templates, blank_every):
    task, corpus = sample(SpanTagging(), 12, blank_every)
    model, rng = kind(task, templates), np.random.default_rng(0)
    data = model.encode(corpus)
    start = (0.3 * rng.normal(size=len(model.weights)) * model.free).astype(np.float32)

    def evaluate(weights):
        model.weights[:], gradient = weights, model.layout.zeros()
        return sum(model.add_gradient(data, block, gradient) for block in data.blocks), gradient

    for part in model.layout.table, model.layout.rare, model.layout.transitions:
        direction = model.layout.zeros()
        part(direction)[:] = 0.01 * rng.normal(size=part(direction).shape) * part(model.free)
        change = (evaluate(start + direction)[0] - evaluate(start - direction)[0]) / 2
        assert change == pytest.approx(evaluate(start)[1] @ direction, rel=0.01, abs=2e-4)


@pytest.mark.parametrize(("l1", "l2"), [(0, 0.5), (0.3, 0.05)])
def test_the_optimum_is_crfsuites(l1, l2):
    pycrfsuite = pytest.importorskip("pycrfsuite")
    task, corpus = sample(TokenTagging(), 150)
    peer = pycrfsuite.Trainer("lbfgs", {"c1": l1, "c2": l2, "delta": 1e-7}, verbose=False)
    for x in corpus.examples:
        items = [["a" + a, "b" + b] for a, b in zip(x.tokens, ["<s>", *x.tokens], strict=False)]
        items[0].append("BOS"), items[-1].append("EOS")
        peer.append(items, x.tags)
    peer.train("peer.model")
    expected = peer.logparser.last_iteration

    model = FeatureTagger(task, "word + word[-1]", pairs="seen")
    scalars = trained(LBFGS(l1, l2, tolerance=1e-6), model, corpus)
    assert model.free.sum() == peer.logparser.featgen_num_features
    assert scalars["objective"] == pytest.approx(expected["loss"], rel=2e-5)
    assert scalars["nonzero_weights"] == pytest.approx(expected["active_features"], rel=0.03)


def test_cores_share_the_gradient(monkeypatch):
    monkeypatch.setattr("dnlp.data.batching.blocks.__defaults__", (200,))
    task, corpus = sample(SpanTagging(), 200)
    objectives = []
    for threads in 1, 3:
        with cores.limited(threads):
            model = FeatureTagger(task, TEMPLATES)
            objectives.append(trained(LBFGS(epochs=1, iterations=5), model, corpus)["objective"])
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-4)


@pytest.mark.parametrize("averaged", [True, False])
@pytest.mark.parametrize("margin", [0, 3])
def test_the_perceptron_is_the_textbooks(averaged, margin):
    task, corpus = tagged("a/X b/Y a/Z", "b/X a/X", "c/Z", "a/Y c/Y b/X b/Z")

    def counts(words, path):
        return Counter([*zip(words, path, strict=True), *itertools.pairwise([3, *path, 3])])

    weights, history = Counter(), []
    for example in corpus.examples * 3:
        gold = ["XYZ".index(tag) for tag in example.tags]
        # Reversed, so that ties go to the lowest last tag.
        paths = [path[::-1] for path in itertools.product(range(3), repeat=len(gold))]
        scores = [
            sum(weights[key] * n for key, n in counts(example.tokens, path).items())
            + margin * np.not_equal(path, gold).sum()
            for path in paths
        ]
        weights.update(counts(example.tokens, gold))
        weights.subtract(counts(example.tokens, paths[np.argmax(scores)]))
        history.append(weights.copy())

    model = FeatureTagger(task, "word", pairs="all")
    for progress in Perceptron(3, averaged, margin, shuffle=False).fit(model, corpus):
        if progress.fraction == 1:
            model.predict(corpus)  # An evaluation must not disturb the average.
    rows = [name.removeprefix("word=") for name in model.features.names(range(3))]
    for names, actual in (rows, model.layout.table), (range(4), model.layout.transitions):
        actual = actual(model.weights)
        each = [[[w[a, b] for b in range(actual.shape[1])] for a in names] for w in history]
        assert actual == pytest.approx(np.mean(each, 0) if averaged else np.array(each[-1]))


def test_an_memm_is_a_product_of_local_choices():
    task, corpus = sample(SpanTagging(), 40)
    model = MEMM(task, TEMPLATES)
    trained(LBFGS(epochs=1), model, corpus)
    text = task.from_inputs([["In", "New", "Delhi"], ["Ada"]])
    tagging = model.predict(text, n_best=30)
    scores = model.layout.score(model.read(text), model.weights)
    transitions = model.layout.transitions(model.weights) + model.barriers
    for path, log_prob in zip(tagging.ranked.ids[:3].T, tagging.ranked.scores[0], strict=True):
        expected = 0
        for t, (before, tag) in enumerate(itertools.pairwise([-1, *path])):
            logits = (
                scores[t] + transitions[before, :-1] + (model.barriers[:-1, -1] if t == 2 else 0)
            )
            expected += logits[tag] - np.logaddexp.reduce(logits)
        assert log_prob == pytest.approx(expected, abs=1e-3)
    lattice = model.lattice(model.read(text), text.sentences.offsets)
    assert lattice.sums().values == pytest.approx(0, abs=1e-5)


def test_an_hmm_with_little_smoothing_has_relative_frequencies():
    task, corpus = tagged("a/X b/Y", "a/X a/Y", "b/X b/Y a/X", "b/Y b/Y")
    model = HMM(task, smoothing=1e-6, word_smoothing=1e-6)
    trained(Counting(), model, corpus)
    tagging = model.predict(task.from_inputs([["a", "b"]]), n_best=2)
    joint = {  # Start, emit a, step, emit b, stop.
        (0, 1): 3 / 4 * 3 / 4 * 3 / 4 * 4 / 5 * 3 / 5,
        (1, 1): 1 / 4 * 1 / 5 * 1 / 5 * 4 / 5 * 3 / 5,
    }
    assert list(map(tuple, tagging.ranked.ids.T)) == list(joint)
    ratio = math.exp(np.subtract(*tagging.ranked.scores[0]))
    assert ratio == pytest.approx(joint[0, 1] / joint[1, 1], rel=0.03)


def test_an_hmm_tags_unseen_words_by_their_suffix_and_outline():
    words = (
        "walking/V talking/V singing/V quickly/R slowly/R badly/R Paris/N Rome/N Bonn/N 12/D 7/D"
    )
    task, corpus = tagged(*words.split())
    model = HMM(task, suffix_smoothing=1)
    trained(Counting(), model, corpus)
    ids = model.predict(task.from_inputs([["dancing"], ["oddly"], ["Reading"], ["90"]])).ids
    assert [task.labels[i] for i in ids] == ["V", "R", "N", "D"]


def test_naive_bayes_has_a_multinomial_for_each_template():
    task, corpus = tagged("a/X b/Y", "a/X a/Y", "b/X")
    model = NaiveBayesTagger(task, "word + word[-1]", alpha=1)
    trained(Counting(), model, corpus)
    tagging = model.predict(task.from_inputs([["a"], ["new"]]))
    for found, (x, y) in zip(
        tagging.marginals,
        [(4 * 3 / 5 * 4 / 5, 3 * 2 / 4 * 1 / 4), (4 * 4 / 5, 3 * 1 / 4)],
        strict=True,
    ):
        assert found == pytest.approx(x / (x + y))


@pytest.mark.parametrize(
    ("make", "learner"),
    [
        (HMM, Counting),
        (lambda task: NaiveBayesTagger(task, "word"), Counting),
        (lambda task: FeatureTagger(task, "word", transitions=False), LBFGS),
        (lambda task: FeatureTagger(task, "word", transitions=False), Perceptron),
        (lambda task: MEMM(task, "word", transitions=False), LBFGS),
    ],
)
def test_partial_labels_teach_what_they_share(make, learner):
    task, corpus = tagged(*["a/X|Y", "a/Y|Z", "b/X b/_", "c/_ c/Z", "d/Y"] * 4)
    model = make(task)
    trained(learner(), model, corpus)
    assert model.predict(task.from_inputs([["a"], ["b"], ["c"]])).ids.tolist() == [1, 0, 2]


def test_min_count_and_pairs_set_the_number_of_weights():
    task, corpus = tagged(*["a/X"] * 16, "b/Y b/Z c/Z")

    def weights(**settings):
        model = FeatureTagger(task, "word", transitions=False, **settings)
        model.encode(corpus)
        return model.free.sum()

    assert [weights(pairs=x) for x in ("seen", "frequent", "all")] == [4, 6, 9]
    assert weights(min_count=2) == 5


def test_no_step_leaps_on_a_flat_stretch():
    x, tried = np.zeros(1, np.float32), []

    def evaluate():
        tried.append(float(x[0]))
        return np.logaddexp(0, x[0] - 8.0) - x[0] / 2, (1 / (1 + np.exp(8 - x)) - 0.5)

    list(minimize(evaluate, x, 0, np.ones(1, np.float32), 5))
    assert x[0] == pytest.approx(8, abs=0.01) and max(tried) < 20
