"""The kernels of word vectors against their formulas."""

import heapq
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch.nn import functional as F

from dnlp.data.arrays import offsets_of
from dnlp.features import cooccurrence
from dnlp.features.cooccurrence import Cooccurrences, weights_by_distance
from dnlp.features.text import Text
from dnlp.kernels.cpu import contexts, glove, word2vec
from dnlp.kernels.cpu.simd import zero_table
from dnlp.kernels.gpu import factors
from dnlp.kernels.gpu import word2vec as batched
from dnlp.models.embedding.predictive import Blocks
from dnlp.models.embedding.svd import SVD
from dnlp.models.embedding.word2vec import Word2Vec
from dnlp.tasks.embedding import Embedding

LINES = st.lists(st.lists(st.sampled_from("abcdefghijk"), max_size=9), max_size=8)


def table(rng, rows, dim):
    made = zero_table(rows, dim)
    made[:, :dim] = rng.normal(0, dim**-0.25, (rows, dim))
    return made


def fitted(lines, **settings):
    text, task = Text.of([[" ".join(x) for x in lines]], "text"), Embedding(1, **settings)
    task.fit(text)
    return task, text


@pytest.mark.parametrize("in_torch", [False, True])
@pytest.mark.parametrize(
    ("sizes", "decisions"), [([1], 1), ([1] * 7, 6), ([4], 5), ([3, 1, 2], 16)]
)
def test_a_step_follows_the_gradient_of_its_loss(sizes, decisions, in_torch):
    rng, rate = np.random.default_rng(0), 0.01
    inputs, outputs = table(rng, 5, 20), table(rng, 30, 20)
    rows = rng.integers(5, size=sum(sizes), dtype=np.int32)  # With repeats.
    nodes = rng.permutation(30)[:decisions].astype(np.int32)
    signs, offsets = rng.choice(np.float32([-1, 1]), decisions), offsets_of(sizes)
    step = (rows, offsets, np.array([0, len(sizes)])), (nodes, signs, np.array([0, decisions]))

    x, y = (torch.tensor(own, requires_grad=True) for own in (inputs, outputs))
    means = torch.stack([x[rows[a:b]].mean(0) for a, b in pairwise(offsets)])
    loss = F.softplus(-(means @ y[nodes].T) * torch.tensor(signs)).sum()
    by_mean, by_output = torch.autograd.grad(loss, (means, y))
    by_input = np.zeros_like(inputs)
    np.add.at(by_input, rows, by_mean.numpy().repeat(sizes, 0))

    if in_torch:
        parts = ([torch.tensor(array) for array in part] for part in step)
        tables = map(torch.from_numpy, (inputs, outputs))
        found = batched.descend(*parts, (len(sizes), decisions), *tables, rate).item()
    else:
        found = word2vec.descend(*step, inputs, outputs, (rate, rate), 0)
    assert found == pytest.approx(loss.item(), rel=0.01)
    assert_allclose((x.detach().numpy() - inputs) / rate, by_input, atol=0.02)
    assert_allclose((y.detach().numpy() - outputs) / rate, by_output, atol=0.02)


@given(LINES, st.integers(1, 4), st.integers(0, 99))
def test_a_window_is_centred_on_its_word_and_stays_in_its_line(lines, window, seed):
    ids = iter(range(100))
    lines = [[next(ids) for _ in line] for line in lines]
    tokens = np.int32([x for line in lines for x in [*line, contexts.BREAK]])
    (rows, offsets), targets = contexts.windows(tokens, tokens, np.ones(100), window, 500, seed)
    assert targets.tolist() == [x for line in lines for x in line]
    for target, (start, stop) in zip(targets, pairwise(offsets), strict=True):
        number, line = next((i, x) for i, x in enumerate(lines) if target in x)
        options = [[x for x in line if 0 < abs(x - target) <= n + 1] for n in range(window)]
        assert rows[start : stop - 1].tolist() in options and rows[stop - 1] == 500 + number


def test_subsampling_and_noise_have_word2vecs_frequencies():
    counts = np.array([90_000, 9000, 900, 100])
    words = np.random.default_rng(0).permutation(np.array(list("abcd")).repeat(counts))
    task, text = fitted([words])
    model = Word2Vec(task, sample=0.01, negatives=40)
    blocks = model.encode(text)
    parts = [model.steps(blocks, i, i << 40).decisions for i in range(len(blocks))]
    nodes, signs = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
    share = counts / counts.sum() / 0.01
    kept = counts * ((np.sqrt(share) + 1) / share).clip(max=1)
    assert_allclose(np.bincount(nodes[signs > 0]), kept, rtol=0.05)
    noise = 40 * counts**0.75 / (counts**0.75).sum() * (kept.sum() - kept)  # Never the target.
    assert_allclose(np.bincount(nodes[signs < 0]), noise, rtol=0.1)


def test_every_token_of_one_huge_line_is_a_target():
    task, text = fitted([[f"w{i % 50}" for i in range(100_003)]])
    model = Word2Vec(task, sample=None)
    blocks = model.encode(text)
    steps = sum(len(model.steps(blocks, i, 0).decisions[2]) - 1 for i in range(len(blocks)))
    assert steps == 100_003 and len(blocks) > 100


@given(st.lists(st.integers(-1, 3), max_size=600))
def test_blocks_cover_the_corpus_and_know_their_lines(values):
    blocks = Blocks.cut(np.int32(values))
    assert [x for i in range(len(blocks)) for x in blocks[i]] == values
    assert blocks.lines == [values[:edge].count(-1) for edge in blocks.edges]


@given(st.lists(st.integers(1, 50), min_size=2, max_size=12))
def test_the_tree_is_a_huffman_code_whose_probabilities_sum_to_1(counts):
    counts = np.array(sorted(counts, reverse=True))
    words = np.arange(len(counts), dtype=np.int32)
    nodes, signs, offsets = contexts.along_paths(words, contexts.huffman(counts))
    heap, cost = sorted(counts), 0
    while len(heap) > 1:
        cost += (merged := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, merged)
    assert np.diff(offsets) @ counts == cost
    chances = 1 / (1 + np.exp(-signs * np.sin(nodes + 1.0)))
    assert np.multiply.reduceat(chances, offsets[:-1]).sum() == pytest.approx(1)


def by_definition(lines, words, weights):
    counts = Counter()
    for line in lines:
        line = [words.index(x) for x in line if x in words]
        for i, j in np.ndindex(len(line), len(line)):
            if 0 < abs(i - j) <= len(weights):
                counts[line[i], line[j]] += weights[abs(i - j) - 1]
    return np.array([[counts[i, j] for j in range(len(words))] for i in range(len(words))])


@given(
    LINES, st.sampled_from([("flat", [1, 1]), ("harmonic", [1, 1 / 2, 1 / 3]), ("ramp", [2, 1])])
)
def test_cooccurrences_and_their_shards_equal_the_definition(lines, weighting):
    lines = [*lines, list("aaabbb")]
    task, text = fitted(lines, max_words=10)
    expected = by_definition(lines, task.ranks.words, weighting[1])
    weights = weights_by_distance(len(weighting[1]), weighting[0])
    counts = Cooccurrences.count(text, task.ranks, weights)
    assert_allclose(counts.matrix().toarray(), expected, rtol=1e-6)
    shards, found = counts.into_shards(shuffled=True), np.zeros(expected.shape)
    for places in shards.diagonals(np.random.default_rng(0)):
        assert sorted(j for _, j in places) == list(range(len(shards)))
        for i, j in places:
            rows, columns = np.divmod(shards[i, j][0], shards.side)
            found[rows * len(shards) + i, columns * len(shards) + j] += np.exp(shards[i, j][1])
    assert_allclose(found, expected, rtol=1e-5)


def test_counting_in_chunks_changes_nothing(monkeypatch):
    task, text = fitted(np.random.default_rng(0).integers(30, size=(30_000, 20)).astype(str))
    whole = Cooccurrences.count(text, task.ranks, np.ones(3)).matrix().toarray()
    monkeypatch.setattr(cooccurrence, "_FEWEST_TOKENS", 1)
    assert (Cooccurrences.count(text, task.ranks, np.ones(3)).matrix().toarray() == whole).all()


@pytest.mark.parametrize("association", ["ppmi", "coals"])
def test_svd_keeps_the_angles_between_rows_of_associations(association):
    lines = np.random.default_rng(0).zipf(1.5, (60, 6)).clip(max=12).astype(str).tolist()
    task, text = fitted(lines)
    counts = by_definition(lines, task.ranks.words, [1, 1])[:, :9]
    rows, columns, total = counts.sum(1, keepdims=True), counts.sum(0), counts.sum()
    if association == "ppmi":
        expected = np.log((counts / rows / (columns**0.75 / sum(columns**0.75)) / 1.2).clip(1))
    else:
        spread = np.sqrt(rows * (total - rows) * columns * (total - columns))
        expected = np.sqrt(((total * counts - rows * columns) / spread).clip(0))
    model = SVD(task, association, dim=50, columns=9, shift=1.2, power=1)
    assert_allclose(model.associations(text).toarray(), expected, atol=1e-5)
    model.count(text)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True).clip(1e-9)
    assert_allclose(model.matrix @ model.matrix.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize("in_torch", [False, True])
def test_a_glove_step_is_adagrad_on_the_weighted_error(in_torch):
    tables = table(np.random.default_rng(0), 6, 16).reshape(2, 1, 3, 16)
    squares, learned, logs = np.ones_like(tables), np.ones((2, 1, 16), np.float32), np.log([7, 300])
    learned[0, 0, -1] = learned[1, 0, -2] = 0
    x = torch.tensor(tables, requires_grad=True)
    errors = (x[0, 0, [0, 2]] * x[1, 0, [1, 0]]).sum(1) - torch.tensor(logs)
    loss = (torch.tensor([0.07**0.75, 1]) * errors**2).sum() / 2
    step = 0.05 * torch.autograd.grad(loss, x)[0].numpy() * learned[:, None]
    settings = np.log(100), 0.75, 0.05
    if in_torch:
        arrays = tables, squares, learned, np.int32([[0, 2], [4, 3]]), np.float32(logs)
        found = factors.glove(*map(torch.from_numpy, arrays), *settings).item()
    else:
        sides = ((tables[k, 0], squares[k, 0], learned[k]) for k in (0, 1))
        found = glove.descend(np.int32([1, 6]), np.float32(logs), *sides, *settings)
    assert found == pytest.approx(loss.item(), rel=1e-4)
    assert_allclose(tables, x.detach().numpy() - step / np.sqrt(1 + step**2), atol=1e-5)


def test_a_swivel_step_is_adagrad_on_the_papers_loss():
    torch.manual_seed(0)
    counts = torch.tensor([[4.0, 0, 1], [0, 0, 9], [1, 9, 0]])
    x, squares = torch.randn(2, 1, 3, 5, requires_grad=True), torch.ones(2, 1, 3, 5)
    totals = counts.sum(1)
    pmi = (counts.where(counts > 0, 1) * counts.sum() / totals.outer(totals)).log()
    errors = x[0, 0] @ x[1, 0].T - pmi
    seen = (0.1 + 0.25 * counts.sqrt()) * errors**2 / 2
    loss = seen.where(counts > 0, F.softplus(errors)).sum()
    [gradient] = torch.autograd.grad(loss, x)
    tables, cells = x.detach().clone(), counts.flatten().nonzero()[:, 0].int()
    shard = (0, 0), (totals / counts.sum().sqrt()).log()[None], cells, counts.flatten()[cells].log()
    assert factors.swivel(tables, squares, *shard, 0.1).item() == pytest.approx(loss.item(), 1e-5)
    torch.testing.assert_close(tables, x - 0.1 * gradient / (1 + gradient**2).sqrt())
