"""LDA and NMF, their metrics and their output."""

import csv
import io
import itertools
import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, nnls
from sklearn import decomposition
from sklearn.feature_extraction.text import TfidfVectorizer
from topics import topical_lines

import dnlp
from dnlp import cores
from dnlp.data.arrays import Ragged
from dnlp.learners.gibbs import Chain
from dnlp.run.board import curves
from dnlp.tasks.coherence import npmi, presence
from dnlp.tasks.topics import TopicModelling

ALL_WORDS = {"task.max_share": 1, "task.stop_words": None}


def planted(texts=600, size=5, alpha=0.2):
    """The bars of Griffiths and Steyvers: each topic is a row or a column of a grid of words."""
    rng, grid = np.random.default_rng(0), np.arange(size**2).reshape(size, size)
    topics = np.array([np.isin(grid.ravel(), bar) / size for bar in [*grid, *grid.T]])
    mixtures = rng.dirichlet([alpha] * len(topics), texts)
    lines = [" ".join(f"w{i}" for i in rng.choice(grid.size, 100, p=x)) for x in mixtures @ topics]
    return lines, topics, mixtures


@pytest.fixture(scope="module", params=["lda", "nmf"])
def run(request, tmp_path_factory, topics):
    settings = ALL_WORDS | {"data.train": topics, "model.topics": 4, "learner.epochs": 3}
    return dnlp.train(
        f"topics/{request.param}", settings | {"run_dir": tmp_path_factory.mktemp("t")}
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_lda_recovers_planted_topics_mixtures_and_prior(write, threads):
    lines, topics, mixtures = planted()
    settings = {"data.train": write("bars.txt", "\n".join(lines)), "model.topics": 10}
    model = dnlp.train("topics/lda", ALL_WORDS | settings | {"threads": threads}).model
    found = np.array(
        [[x["words"][f"w{i}"] for i in range(25)] for x in model.describe(25)["topics"]]
    )
    distances = np.abs(topics[:, None] - found).sum(2) / 2
    rows, matches = linear_sum_assignment(distances)
    inferred = np.array([x["mixture"] for x in model.predict(lines)])[:, matches]
    print(distances[rows, matches].max(), np.abs(inferred - mixtures).sum(1).mean() / 2)
    assert distances[rows, matches].max() < 0.05
    assert np.abs(inferred - mixtures).sum(1).mean() / 2 < 0.15
    assert model.model.alpha == pytest.approx([0.2] * 10, abs=0.05)


def log_joint(rows, topics, alpha, beta, vocabulary):
    """By the chain rule, a token at a time."""
    counts, total, draws = Counter(), 0.0, iter(topics)
    for text, row in enumerate(rows):
        for place, (word, k) in enumerate(zip(row, draws, strict=False)):
            total += math.log((counts["text", text, k] + alpha[k]) / (place + sum(alpha)))
            total += math.log((counts["word", word, k] + beta) / (counts[k] + vocabulary * beta))
            counts.update([("text", text, k), ("word", word, k), k])
    return total


@pytest.mark.parametrize(("rows", "size"), [([[0, 1, 0], [], [1]], 2), ([[0, 0]], 19)])
def test_the_sampler_draws_from_the_posterior(rows, size):
    alpha, rng = np.linspace(0.1, 0.6, size, dtype=np.float32), np.random.default_rng(0)
    corpus = Ragged.from_rows(rows)
    states = list(itertools.product(range(size), repeat=len(corpus.values)))
    exact = np.exp([log_joint(rows, x, alpha.tolist(), 0.3, 2) for x in states])
    chain, seen = Chain(corpus, np.zeros_like(corpus.values), (2, size)), Counter()
    for _ in range(30_000):
        chain.run(1, alpha, 0.3, rng)
        seen[tuple(chain.topics.tolist())] += 1
    shares, exact = np.array([seen[x] / 30_000 for x in states]), exact / exact.sum()
    assert (np.abs(shares - exact) < 7 * np.sqrt(exact / 30_000)).all()
    expected = log_joint(rows, chain.topics.tolist(), alpha.tolist(), 0.3, 2)
    assert chain.log_likelihood(alpha, 0.3) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("size", [1, 16, 33])
def test_threads_keep_the_counts_true_and_repeat(size):
    lengths = np.random.default_rng(0).integers(0, 200, 1000)
    words = np.random.default_rng(1).zipf(1.3, lengths.sum()) % 500
    corpus, found = Ragged(words, np.append(0, lengths.cumsum())), []
    for _ in range(2):
        with cores.limited(3):
            chain = Chain(corpus, np.arange(len(words)) % size, (500, size))
        chain.run(3, np.full(size, 0.1, np.float32), 0.01, np.random.default_rng(0))
        found.append(chain.topics)
    counted = Chain(corpus, found[0], (500, size))
    for name in "by_word", "by_text", "totals":
        np.testing.assert_array_equal(getattr(chain, name), getattr(counted, name))


def test_nmf_reaches_scikit_learns_loss_and_never_goes_back(write):
    lines = planted(200)[0]
    settings = {"data.train": write("bars.txt", "\n".join(lines)), "model.topics": 6}
    run = dnlp.train("topics/nmf", ALL_WORDS | settings | {"data.holdout": 0})
    matrix = TfidfVectorizer(vocabulary=run.model.task.vocabulary.strings).fit_transform(lines)
    peer = decomposition.NMF(6, max_iter=2000, random_state=0).fit(matrix)
    losses = list(curves(run.dir)["train/loss"].values())
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] == pytest.approx(peer.reconstruction_err_**2 / len(lines), rel=0.01)
    basis = run.model.model.weights / run.model.model.weights.sum(0)
    for record, row in zip(run.model.predict(lines[:5]), matrix.toarray(), strict=False):
        amounts = nnls(basis, row)[0]
        assert record["mixture"] == pytest.approx(amounts / amounts.sum(), abs=0.01)


def test_top_words_and_new_texts_find_the_topics(run):
    letters = [{word[0] for word in x["words"]} for x in run.model.describe(10)["topics"]]
    assert sorted(map(list, letters)) == [["a"], ["b"], ["c"], ["d"]]
    texts = [*topical_lines(4, seed=1), "ak al am an bk bl bm bn", "", "unknown words"]
    records = dnlp.load(run.dir).predict(texts)
    assert [letters[x["topic"]] for x in records[:4]] == [{"a"}, {"b"}, {"c"}, {"d"}]
    assert sorted(records[4]["mixture"]) == pytest.approx([0, 0, 0.5, 0.5], abs=0.03)
    assert [(x["topic"], x["known_words"]) for x in records[5:]] == [(None, 0)] * 2
    assert all(sum(x["mixture"]) == pytest.approx(1, abs=1e-5) for x in records)
    assert [run.model.predict([x])[0] for x in texts] == records and run.model.predict([]) == []


def test_perplexity_scores_words_that_inference_did_not_see(write, topics):
    settings = {"data.train": topics, "model.topics": 4, "learner.learn_alpha": False}
    model = dnlp.train("topics/lda", ALL_WORDS | settings | {"learner.epochs": 2}).model
    # Two words of one topic, with alpha 0.1, give it 2.1 / 2.4 and the others 0.1 / 2.4.
    for line, share in ("ak al am an", 2.1 / 2.4), ("ak bl novel am bn", 0.1 / 2.4):
        found = model.evaluate(write("one.txt", line))
        assert found["tokens"] == 2 and found["perplexity"] == pytest.approx(10 / share, rel=0.05)


def test_coherence_follows_its_formula():
    present = presence(Ragged.from_rows([[0, 1, 1, 4], [0, 1, 2, 4], [2, 4], [3, 4], [0, 4]]), 5)
    of_0_and_1 = math.log(0.4 / 0.6 / 0.4) / -math.log(0.4)
    for words, expected in ([0, 1], of_0_and_1), ([0, 3], -1), ([2, 4], 0), ([4, 4], 1):
        assert npmi(present, np.array(words)) == pytest.approx(expected)
    assert npmi(present, np.array([0, 1, 3])) == pytest.approx((of_0_and_1 - 2) / 3)


def test_unrelated_words_have_no_coherence(write):
    rng = np.random.default_rng(0)
    lines = (" ".join(f"w{i}" for i in rng.integers(200, size=40)) for _ in range(1000))
    run = dnlp.train(
        "topics/lda", {"data.train": write("a.txt", "\n".join(lines)), "learner.epochs": 1}
    )
    assert run.metrics["dev"]["npmi"] == pytest.approx(0, abs=0.03)


def test_which_words_are_left_out():
    texts = [
        "The cat didn't see 42 cats , x",
        "a cat saw 42 , didn't x dog 猫",
        "dog's 猫 it",
        "Cat",
    ]

    def kept(**settings):
        (task := TopicModelling(**settings)).fit(task.from_inputs(texts))
        return task.vocabulary.strings

    assert kept() == ["dog", "猫"] and kept(max_share=1) == ["cat", "dog", "猫"]
    assert kept(stop_words=["Dog"]) == ["did", "n't", "x", "猫"]


def test_each_kind_of_input_gives_the_same_model(write):
    lines = topical_lines(24)
    write("a.csv", "id;body\r\n" + "".join(f"{i};{x}\r\n" for i, x in enumerate(lines)))
    write("a.jsonl", "".join(json.dumps({"text": x, "label": 1}) + "\n" for x in lines))
    write("a.txt", "\ufeff" + "\n\n".join(lines))
    write("a.ft", "".join(f"__label__same {x}\n" for x in lines))
    for i, line in enumerate(lines):
        write(f"each/{i:02}.txt", line.replace(" ", "\n"))
        write(f"nested/{i // 12}/{i:02}.txt", line)
    write("two/a.neg", "\n".join(lines[:12])), write("two/a.pos", "\n".join(lines[12:]))
    found = []
    for path in "a.csv", "a.jsonl", "a.txt", "a.ft", "each", "nested", "two":
        settings = {"data.train": path, "learner.epochs": 1, "model.topics": 4}
        run = dnlp.train("topics/lda", settings | {"data.text": "body" if "csv" in path else None})
        found.append((run.model.describe(), run.metrics["dev"]))
    assert found == [found[0]] * 7
    assert len(list(run.model.predict_file("two"))) == run.model.evaluate("two")["texts"] == 24


def test_output_formats(run, cli, write):
    expected = run.model.predict(["ak al", ""])
    out = cli("predict", run.dir, write("a.txt", "ak al\n\n"))[1]
    assert [list(map(float, x.split())) for x in out.splitlines()] == [
        x["mixture"] for x in expected
    ]
    out = cli("predict", run.dir, write("a.csv", "text,topic\nak al,=1+1\n,\n?,x\n"))[1]
    header, first, *_, last = csv.reader(io.StringIO(out))
    assert header[:4] == ["text", "topic", "topic_2", "topic 0"] and len(set(header)) == 7
    assert first[1:3] == ["'=1+1", str(expected[0]["topic"])] and last[2] == ""
    record = json.loads(cli("predict", run.dir, write("a.jsonl", '{"id": 3, "text": "ak al"}'))[1])
    assert record == {"id": 3} | expected[0]
    assert "ak" in cli("inspect", run.dir, "--top", 10)[1]
    assert cli("predict", run.dir, "a.txt", "--format", "kaggle")[0] == 1


def test_coherence_is_tested_over_seeds_alone(run, cli, topics):
    settings = ALL_WORDS | {"data.train": topics, "model.topics": 3, "learner.epochs": 1}
    for seed, size in itertools.product([0, 1], [1, 3]):
        own = {"seed": seed, "model.topics": size, "run_dir": f"sweep/{size}-{seed}"}
        other = dnlp.train("topics/lda", settings | own)
    assert run.metrics["dev"]["npmi"] > other.metrics["dev"]["npmi"]
    status, out, _ = cli("compare", run.dir, other.dir)
    assert status == 0 and "npmi" in out and " to " not in out
    assert " to " in cli("compare", "sweep")[1]
    assert " to " in cli("compare", "sweep/1-0", "sweep/3-0", "--metric", "perplexity")[1]


@pytest.mark.parametrize("recipe", ["lda", "nmf"])
def test_more_topics_than_texts(write, recipe):
    settings = {"data.train": write("a.txt", "cat dog\ncat dog bird\nbird\nfish")}
    run = dnlp.train(f"topics/{recipe}", ALL_WORDS | settings | {"data.holdout": 0})
    assert sum(run.model.predict(["cat"])[0]["mixture"]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("topics/lda model.topics=0", "topics must be above 0"),
        ("topics/lda task.min_count=999", "too few words are left"),
        ("topics/lda task.stop_words=german", "task.stop_words must be"),
        ("topics/lda learner=multiplicative", "learner=gibbs for LDA"),
        ("topics/nmf device=abacus", "device 'abacus'"),
    ],
)
def test_mistakes_leave_no_run(cli, words, message):
    status, _, err = cli("train", *words.split())
    assert status == 1 and message in err and not list(Path().rglob("config.yaml"))
