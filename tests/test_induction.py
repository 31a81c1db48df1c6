"""Tags with no labels. The oracles are enumeration and scikit-learn's V-measure."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.metrics import homogeneity_completeness_v_measure

import dnlp
from dnlp import UserError
from dnlp.data.corpus import Corpus, Example
from dnlp.data.named import SAMPLE
from dnlp.data.vectors import Vectors
from dnlp.learners.baum_welch import BaumWelch
from dnlp.models.induced_hmm import GaussianHMM, MultinomialHMM
from dnlp.tasks.base import score
from dnlp.tasks.induction import TagInduction
from dnlp.tasks.predictions import Tagging

KINDS = ["multinomial", "fixed", "shared", "diagonal"]


def build(kind, corpus, states):
    """The last word of the corpus has no vector."""
    task = TagInduction(states)
    task.fit(corpus)
    np.random.seed(0)
    words = list(task.words)[:-1]
    vectors = Vectors(words, np.random.randn(len(words), 3).astype(np.float32))
    return MultinomialHMM(task) if kind == "multinomial" else GaussianHMM(task, vectors, kind)


def grammar(sentences, tagged):
    """A determiner, perhaps an adjective, a noun and a verb, each with five words of its own."""
    rng, lines = np.random.default_rng(0), []
    for _ in range(sentences):
        tags = "DANV" if rng.random() < 0.5 else "DNV"
        words = [f"{tag.lower() * 3}{rng.integers(5)}" for tag in tags]
        lines += [*map("{} {}".format, words, tags), ""] if tagged else [" ".join(words)]
    return "\n".join(lines)


@pytest.mark.parametrize("kind", KINDS)
def test_an_iteration_and_viterbi_equal_enumeration(kind):
    corpus = Corpus([Example(list(x)) for x in ("abca", "b", "cad")])
    model = build(kind, corpus, 3)
    list(BaumWelch(2).fit(model, corpus))

    def emission(word, state):
        if kind == "multinomial":
            return np.exp(model.emissions["abcd".index(word), state])
        gaussian = multivariate_normal(model.means[state], model.variances[state])
        return 1 if word == "d" else gaussian.pdf(model.vectors.of([word])[0])

    table = {(word, state): emission(word, state) for word in "abcd" for state in range(3)}
    total, emitted, steps, best = 0, np.zeros((4, 3)), np.zeros((4, 4)), []
    for words in (example.tokens for example in corpus.examples):
        chances = {
            path: np.exp(model.transitions[[3, *path], [*path, 3]].sum())
            * np.prod([table[pair] for pair in zip(words, path, strict=True)])
            for path in itertools.product(range(3), repeat=len(words))
        }
        total += np.log(mass := sum(chances.values()))
        best += max(chances, key=chances.get)
        for path, chance in chances.items():
            np.add.at(emitted, (list(map("abcd".index, words)), list(path)), chance / mass)
            np.add.at(steps, ([3, *path], [*path, 3]), chance / mass)
    for found, expected in zip(model.expect(corpus), (total, emitted, steps), strict=True):
        assert_allclose(found, expected, atol=1e-9)
    assert model.predict(corpus).ids.tolist() == best
    model.maximise(emitted, steps)
    assert_allclose(np.exp(model.transitions), steps / steps.sum(1, keepdims=True), atol=1e-9)
    if kind != "multinomial":
        assert_allclose(model.means, (emitted[:3] / emitted[:3].sum(0)).T @ model.vectors.matrix)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("states", [3, 45])
def test_the_likelihood_never_falls(kind, states):
    corpus = TagInduction().read(SAMPLE / "dev.jsonl")
    losses = [x.scalars["loss"] for x in BaumWelch(150).fit(build(kind, corpus, states), corpus)]
    assert np.diff(losses).max() < 1e-12 and losses[-1] < losses[0] - 0.1


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("XYZ")), min_size=1, max_size=30))
def test_the_metrics(pairs):
    states, tags = zip(*pairs, (0, "_"), strict=True)
    corpus = Corpus([Example(["w"] * len(tags), list(tags))])
    found = score(TagInduction(4), corpus, Tagging(np.array(states), None, None))
    expected = homogeneity_completeness_v_measure(tags[:-1], states[:-1])
    names = "homogeneity", "completeness", "v_measure"
    assert [found[x] / 100 for x in names] == pytest.approx(expected, abs=1e-9)
    right = sum(max(pairs.count((state, tag)) for tag in "XYZ") for state in range(4))
    assert found["many_to_one"] == pytest.approx(100 * right / len(pairs))


@pytest.mark.parametrize("name", ["gaussian_hmm", "multinomial_hmm"])
def test_a_grammar_is_found_from_the_words_alone(write, cli, name):
    def induce(path):
        return dnlp.train(f"induce/{name}", {"data.train": path, "task.states": 8})

    tagged, raw = induce(write("a", grammar(300, True))), induce(write("b", grammar(300, False)))
    assert tagged.metrics["test"]["many_to_one"] == 100 and "test" not in raw.metrics
    assert raw.model.evaluate("a") == tagged.metrics["test"]
    record = json.loads(cli("predict", raw.dir, write("c", "nnn1 never seen"), "--format=jsonl")[1])
    assert len(record["tags"]) == 3 and all(0 < x <= 1 for x in record["probabilities"])
    assert "word=nnn" in cli("inspect", raw.dir)[1]


def test_a_fault_in_the_tags_is_reported_and_not_taken_for_untagged_text(write):
    lines = [*(SAMPLE / "dev.jsonl").read_text("utf-8").splitlines()[:3], '{"tokens": ["a"]}']
    with pytest.raises(UserError, match=r"a\.jsonl:4"):
        dnlp.train("induce/multinomial_hmm", {"data.train": write("a.jsonl", "\n".join(lines))})


def test_raw_text_is_not_scored_and_a_table_is_not_raw_text(write):
    raw = write("a", "the dog ran off\nthe cat sat down\n" * 9)
    with pytest.raises(UserError, match="scoring takes a tagged file"):
        dnlp.train("induce/multinomial_hmm", {"data.train": raw, "data.test": raw})
    with pytest.raises(UserError, match="is a table"):
        dnlp.train("induce/multinomial_hmm", {"data.train": write("a.csv", "id,text\n1,A dog.\n")})


def test_a_resumed_run_equals_a_straight_one(interrupt):
    def weights(folder):
        dnlp.train("induce/gaussian_hmm", {"learner.epochs": 3, "run_dir": folder})
        return Path(folder, "model/weights.safetensors").read_bytes()

    interrupt(lambda: weights("broken"))
    assert weights("broken") == weights("straight")


def test_gaussians_beat_multinomials_on_the_wsj_sample(real_data):
    real_data("wsj-sample")
    runs = (
        dnlp.train(f"papers/lin2015/{x}", {"learner.epochs": 60})
        for x in ("gaussian", "multinomial")
    )
    gaussian, multinomial = (run.metrics["test"]["v_measure"] for run in runs)
    assert gaussian > multinomial + 10
