"""Tree against enumeration, on every back end."""

import itertools
import math
from collections import Counter

import pytest
import torch
from test_chain import assert_same_function, log_sum
from torch.testing import assert_close

from dnlp.devices import on_torchs_threads
from dnlp.structs import Tree

INF = math.inf
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:triton")


def shapes(first, last):
    """The spans of each binary tree, parents first."""
    if first == last:
        return [[(first, last)]]
    splits = (itertools.product(shapes(first, k), shapes(k + 1, last)) for k in range(first, last))
    return [[(first, last), *left, *right] for pairs in splits for left, right in pairs]


def enumerate_trees(scores, length):
    trees = [
        tuple((*span, label) for span, label in zip(shape, labels, strict=True))
        for shape in shapes(0, length - 1)
        for labels in itertools.product(range(scores.shape[2]), repeat=len(shape))
    ]
    first, last, labels = torch.tensor(trees).unbind(2)
    totals = scores[first, last, labels].sum(1)
    legal = (totals > -INF).tolist()
    return {tree: x for tree, x, ok in zip(trees, totals, legal, strict=True) if ok}


def as_matrix(spans, length):
    matrix = torch.full((length, length), -1)
    for first, last, label in spans:
        matrix[first, last] = label
    return matrix


def problem(lengths, size=2, forbid=False):
    scores = torch.randn(len(lengths), *[max(lengths)] * 2, size, dtype=torch.double)
    if forbid:
        scores[:, 1:2, 2:3] = scores[:, 0, 0, 1] = scores[:, 0, 1:2, 0] = -INF
    for b, i, j in itertools.product(*map(range, scores.shape[:3])):
        if not i <= j < lengths[b]:
            scores[b, i, j] = math.nan
    oracle = list(map(enumerate_trees, scores.requires_grad_(), lengths))
    return Tree(scores, torch.tensor(lengths)), oracle, (scores,)


@pytest.mark.parametrize(("lengths", "size"), [([1], 2), ([4, 1, 2, 3], 2), ([6, 5], 1), ([2], 17)])
@pytest.mark.parametrize("forbid", [False, True])
def test_matches_enumeration(backend, lengths, size, forbid):
    tree, oracle, inputs = problem(lengths, size, forbid and size > 1)
    log_z = torch.stack([log_sum(scores.values()) for scores in oracle])
    assert_same_function(tree.log_partition, log_z, inputs)
    [marginals] = torch.autograd.grad(log_z.sum(), inputs, create_graph=True)
    assert_same_function(tree.marginals, marginals, inputs)
    each = [torch.stack(list(scores.values())).log_softmax(0) for scores in oracle]
    assert_same_function(tree.entropy, torch.stack([-(x.exp() * x).sum() for x in each]), inputs)

    ranked = [sorted(scores, key=lambda x: -scores[x].item()) for scores in oracle]
    assert tree.spans(tree.argmax) == [list(own[0]) for own in ranked]
    worst = torch.stack([as_matrix(own[-1], max(lengths)) for own in ranked])
    assert_same_function(tree.log_prob(worst), torch.stack([x.min() for x in each]), inputs)
    for found, own, log_probs, n in zip(tree.topk(20), ranked, each, lengths, strict=True):
        assert_close(found.paths, torch.stack([as_matrix(x, n) for x in own[:20]]))
        assert_close(found.log_probs, log_probs.detach().sort(descending=True).values[:20])


def test_a_mask_sums_the_trees_that_keep_to_it(backend):
    tree, oracle, inputs = problem([4, 3])
    allowed = torch.ones(2, 4, 4, 2, dtype=torch.bool)
    allowed[:, 1, 2] = allowed[:, 0, 0, 1] = False
    kept = [
        log_sum(x for spans, x in scores.items() if all(allowed[0][span] for span in spans))
        - log_sum(scores.values())
        for scores in oracle
    ]
    assert_same_function(tree.log_prob(allowed), torch.stack(kept), inputs)


def test_counts_catalan_numbers_in_long_sentences(backend):
    n = 20 if backend == "interpreted_triton" else 300
    tree = Tree(torch.zeros(1, n, n, 3))
    count = math.comb(2 * n - 2, n - 1) // n * 3 ** (2 * n - 1)
    assert tree.log_partition.item() == pytest.approx(math.log(count))
    assert tree.marginals.sum().item() == pytest.approx(2 * n - 1, rel=1e-5)
    right_branching = [x for i in range(n) for x in dict.fromkeys([(i, n - 1, 0), (i, i, 0)])]
    assert tree.spans(tree.argmax) == [right_branching]
    assert_close(tree.topk(3)[0].paths[0], tree.argmax[0])


def test_float32_agrees_with_float64_on_the_cpu(backend):
    scores, lengths = 5 * torch.randn(3, 35, 35, 37), torch.tensor([35, 18, 0])
    ours, exact = Tree(scores, lengths), Tree(scores.double().cpu(), lengths.cpu())
    assert_close(ours.log_partition.cpu(), exact.log_partition.float())
    assert_close(ours.marginals.cpu(), exact.marginals.float(), atol=2e-5, rtol=0)
    assert_close(ours.argmax.cpu(), exact.argmax)
    assert_close(ours.loss(ours.argmax).cpu(), exact.loss(exact.argmax).float(), atol=1e-4, rtol=0)
    assert ours.log_partition[2] == 0 == ours.loss(ours.argmax)[2]


def test_huge_half_precision_and_impossible_scores(backend):
    scores = torch.zeros(2, 3, 3, 2, dtype=torch.bfloat16)
    scores[0, 0, 1, 1], scores[1, 1, 1] = 1e5, -INF
    tree = Tree(scores.requires_grad_())
    assert_close(tree.marginals[0, 0, 1], torch.tensor([0.0, 1.0]))
    assert tree.log_partition[1] == -INF and (tree.argmax[1] == -1).all()
    assert not tree.marginals[1].any() and len(tree.topk(2)[1].paths) == 0
    loss = tree.loss(tree.argmax[:1].expand(2, 3, 3))
    assert loss.tolist() == [pytest.approx(math.log(16), abs=1e-4), INF]
    loss[0].backward()
    assert scores.grad.isfinite().all()


def test_samples_follow_the_distribution(backend):
    _, [scores], (inputs,) = problem([3], forbid=False)
    many = Tree(inputs.detach().expand(20_000, -1, -1, -1))
    counts = Counter(map(tuple, many.spans(many.sample())))
    shares = torch.tensor([counts[x] / 20_000 for x in scores], dtype=torch.double)
    assert_close(shares, torch.stack(list(scores.values())).softmax(0), atol=0.012, rtol=0)
    again = [many.sample(torch.Generator(inputs.device).manual_seed(1)) for _ in range(2)]
    assert_close(*again)


def test_only_binary_trees_have_a_loss(backend):
    tree, cells = Tree(torch.zeros(1, 4, 4, 1)), torch.triu_indices(4, 4).T.tolist()
    legal = [sorted(map(list, shape)) for shape in shapes(0, 3)]

    def is_refused(matrix):
        if backend != "numba":
            return tree.loss(matrix).isnan()
        with pytest.raises(ValueError, match="no binary tree with labels from 0 to 0"):
            tree.loss(matrix)
        return True

    for count in (6, 7, 8) if backend != "interpreted_triton" else ():
        for spans in map(list, itertools.combinations(cells, count)):
            matrix = as_matrix([(*x, 0) for x in spans], 4)[None]
            if spans in legal:
                assert tree.loss(matrix).item() == pytest.approx(math.log(5))
            else:
                assert is_refused(matrix)
    assert is_refused(tree.argmax.where(tree.argmax < 0, 1))
    assert is_refused(torch.zeros(1, 4, 4).long()) and is_refused(tree.argmax.flip(1))


def test_threads_share_out_a_large_batch(monkeypatch):
    scores = torch.randn(7, 60, 60, 21, requires_grad=True)
    gold, weights = Tree(scores).argmax, torch.randn(7)
    alone = torch.autograd.grad(Tree(scores).loss(gold) @ weights, scores)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert_close(torch.autograd.grad(Tree(scores).loss(gold) @ weights, scores), alone)


def test_span_probability_and_second_derivatives():
    tree, _, (scores,) = problem([3])
    found = tree.span_probability(tree.argmax, torch.tensor([[0, 0, 2], [0, 0, 1], [0, 1, 2]]))
    assert found[0] == tree.marginals[0, 0, 2].max() and (found[1:] == 0).sum() == 1
    best, clean = tree.argmax, scores.detach().nan_to_num().requires_grad_()
    assert torch.autograd.gradgradcheck(lambda x: Tree(x).loss(best), [clean])


def test_empty_batches_and_bad_shapes():
    for shape in (0, 3, 3, 2), (2, 0, 0, 2):
        tree = Tree(torch.zeros(shape))
        assert tree.loss(tree.argmax).tolist() == [0] * shape[0] and tree.marginals.shape == shape
    with pytest.raises(ValueError, match=r"\(B, T, T, C\)"):
        Tree(torch.zeros(1, 3, 4, 2))


def test_an_error_in_one_of_torchs_threads_is_raised(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    with pytest.raises(ZeroDivisionError):
        on_torchs_threads(lambda x: 1 / x, [1, 0, 2])
