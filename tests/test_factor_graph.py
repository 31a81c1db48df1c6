"""FactorGraph against enumeration, and against LinearChain."""

import itertools
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from test_chain import assert_same_function
from torch.testing import assert_close

from dnlp.structs import FactorGraph, LinearChain

INF = math.inf
SPRINKLER = {
    "rain": ([], [0.8, 0.2]),
    "sprinkler": (["rain"], [[0.6, 0.4], [0.99, 0.01]]),
    "wet": (["rain", "sprinkler"], [[[1, 0], [0.1, 0.9]], [[0.2, 0.8], [0.01, 0.99]]]),
}


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    torch.manual_seed(0)
    with torch.device(request.param):
        yield


def random(*shape):
    return torch.randn(*shape, dtype=torch.double).requires_grad_()


def enumerate_scores(sizes, factors):
    """Every assignment, (A, V), and its (B, A) scores. Each factor is single, with a batch axis."""
    rows = list(itertools.product(*map(range, sizes)))
    scores = [sum(x[(..., *(row[i] for i in scope))] for scope, x in factors) for row in rows]
    return torch.tensor(rows), torch.stack(scores, 1)


def enumerate_marginals(rows, scores):
    one_hot = torch.nn.functional.one_hot(rows).double()
    return torch.einsum("ba,avs->bvs", scores.softmax(1), one_hot)


def a_forest():
    sizes = [2, 3, 2, 4, 3, 2, 3]  # The last is on its own, and 5 has only its own scores.
    scopes = [[0], [1, 0], [1, 2, 3], [4, 3], [3], [5], [0]]
    return sizes, [(scope, random(2, *(sizes[i] for i in scope))) for scope in scopes]


@pytest.mark.parametrize("forbid", [False, True])
def test_a_forest_matches_enumeration(device, forbid):
    sizes, factors = a_forest()
    inputs = [scores for _, scores in factors]
    if forbid:
        inputs[1].data[:, 0] = inputs[2].data[:, 1, 0] = inputs[3].data[:, :, 2] = -INF
    graph, (rows, scores) = FactorGraph(sizes, factors), enumerate_scores(sizes, factors)
    assert graph.is_exact and graph.converged.all() and graph.argmax_converged.all()
    assert_same_function(graph.log_partition, scores.logsumexp(1), inputs)
    assert_same_function(graph.marginals, enumerate_marginals(rows, scores), inputs)
    assert_close(graph.argmax, rows[scores.argmax(1)])
    assert_same_function(graph.log_prob(graph.argmax), scores.log_softmax(1).amax(1), inputs)
    expected = torch.autograd.grad(scores.logsumexp(1).sum(), inputs)
    assert_close(graph.factor_marginals, list(expected))


def test_evidence_in_each_form_matches_enumeration(device):
    sizes, factors = a_forest()
    inputs = [scores for _, scores in factors]
    graph, (rows, scores) = FactorGraph(sizes, factors), enumerate_scores(sizes, factors)
    values = torch.full((2, 7), -1)
    values[:, 1], values[:, 4] = 2, torch.tensor([0, 1])
    agrees = ((values[:, None] == rows) | (values[:, None] < 0)).all(2)
    kept = scores.where(agrees, -INF)
    mask = (values[..., None] == torch.arange(4)) | (values[..., None] < 0)
    for evidence in {1: 2, 4: [0, 1]}, values, mask:
        known = graph.given(evidence)
        assert_same_function(known.marginals, enumerate_marginals(rows, kept), inputs)
        assert_close(known.argmax, rows[kept.argmax(1)])
        expected = kept.logsumexp(1) - scores.logsumexp(1)
        assert_same_function(graph.log_prob(evidence), expected, inputs)


@settings(max_examples=40)
@given(st.data())
def test_random_trees_with_ties_and_vetoes(data):
    sizes = data.draw(st.lists(st.integers(1, 3), min_size=2, max_size=5))
    factors = []
    for child in range(1, len(sizes)):
        scope = data.draw(st.permutations([child, data.draw(st.integers(0, child - 1))]))
        shape = [sizes[i] for i in scope]
        entries = [data.draw(st.sampled_from([0, 0, 1, -INF])) for _ in range(math.prod(shape))]
        factors.append((scope, torch.tensor(entries).double().view(1, *shape)))
    graph, (rows, scores) = FactorGraph(sizes, factors), enumerate_scores(sizes, factors)
    assert_close(graph.log_partition, scores.logsumexp(1))
    assert_close(graph.marginals, enumerate_marginals(rows, scores).nan_to_num())
    if scores.max() == -INF:
        assert (graph.argmax == -1).all()
    else:
        assert scores[0, rows.tolist().index(graph.argmax[0].tolist())] == scores.max()


def as_chain(emissions, transitions):
    tokens = torch.arange(emissions.shape[1])
    factors = [(tokens[:, None], emissions), (tokens.unfold(0, 2, 1), transitions)]
    return FactorGraph([len(transitions)] * len(tokens), factors)


@pytest.mark.parametrize("is_sticky", [False, True])
def test_a_chain_with_one_shared_table_matches_linear_chain(device, is_sticky):
    inputs = emissions, transitions = random(3, 60, 4), random(4, 4)
    if is_sticky:  # Messages then start at their fixed point, but their gradients reach far.
        emissions.data.zero_(), transitions.data.copy_(9 * torch.eye(4))
    graph, chain = as_chain(*inputs), LinearChain(*inputs)
    tags = torch.randint(4, (3, 60))
    assert_same_function(graph.log_partition, chain.log_partition, inputs)
    assert_same_function(graph.marginals, chain.marginals, inputs)
    assert_same_function(graph.loss(tags), chain.loss(tags), inputs)
    assert_close(chain.log_prob(graph.argmax), chain.log_prob(chain.argmax))


def a_grid(couplings, fields, **schedule):
    cells = torch.arange(9).view(3, 3)
    pairs = torch.cat([x.unfold(1, 2, 1).reshape(-1, 2) for x in (cells, cells.T)])
    graph = FactorGraph([2] * 9, [(cells.view(9, 1), fields), (pairs, couplings)], **schedule)
    singles = [([i], fields[:, i]) for i in range(9)] + [(x, couplings) for x in pairs.tolist()]
    return graph, enumerate_scores([2] * 9, singles)


def test_loops_are_near_the_truth_and_have_true_gradients(device):
    fields, couplings = random(2, 9, 2), (0.3 * random(2, 2)).detach().requires_grad_()
    graph, (rows, scores) = a_grid(couplings, fields)
    assert not graph.is_exact and graph.converged.all()
    assert_close(graph.marginals, enumerate_marginals(rows, scores), atol=0.01, rtol=0)
    assert_close(graph.log_partition, scores.logsumexp(1), atol=0.01, rtol=0)
    assert_close(graph.argmax, rows[scores.argmax(1)])

    def results(*inputs):
        graph = a_grid(*inputs, tolerance=1e-13)[0]
        return graph.log_partition, graph.marginals[:, 4], graph.support(1)[:, 0].diff()

    assert torch.autograd.gradcheck(results, (couplings, fields), fast_mode=True, nondet_tol=1e-9)


def test_a_rows_gradient_does_not_depend_on_the_batch():
    torch.manual_seed(0)
    field, pairs, found = torch.randn(1, 4, 2), [[0, 1], [1, 2], [2, 3], [3, 0]], []
    for size in 1, 4096:
        fields = field.repeat(size, 1, 1).requires_grad_()
        graph = FactorGraph([2] * 4, [([[0], [1], [2], [3]], fields), (pairs, torch.eye(2))])
        found.append(torch.autograd.grad(graph.marginal(0)[:, 1].sum(), fields)[0][0])
    assert_close(*found, atol=1e-5, rtol=0)


@pytest.mark.parametrize("size", [3, 5, 8])
def test_argmax_keeps_to_vetoes_around_a_loop_or_says_so(size):
    ring = [[i, (i + 1) % size] for i in range(size)]
    three, two = (FactorGraph([n] * size, [(ring, (1 - torch.eye(n)).log())]) for n in (3, 2))
    assert three.log_prob(three.argmax).isfinite() and three.argmax_converged
    assert two.argmax_converged == two.log_prob(two.argmax).isfinite() == (size % 2 == 0)


def test_slow_messages_have_not_converged():
    fields = torch.full((1, 9, 1), 0.05) * torch.tensor([0, 1])
    assert not a_grid(2 * torch.eye(2), fields, damping=0.999)[0].converged


def test_damping_calms_messages_that_swing_and_each_row_reports():
    pairs = list(itertools.combinations(range(4), 2))
    couplings = torch.tensor([-0.1, -3.0]).view(2, 1, 1, 1) * torch.eye(2)
    factors = [(pairs, couplings), ([0], torch.tensor([0.0, 0.2]))]
    assert FactorGraph([2] * 4, factors, damping=0).converged.tolist() == [True, False]
    assert FactorGraph([2] * 4, factors).converged.tolist() == [True, True]


def test_a_shared_table_can_be_learned():
    torch.manual_seed(0)
    truth = LinearChain(torch.zeros(2000, 5, 2), torch.tensor([[1.0, -1.0], [0.0, 0.5]]))
    table, data = torch.zeros(2, 2, requires_grad=True), truth.sample()
    optimizer = torch.optim.Adam([table], 0.1)
    for _ in range(100):
        optimizer.zero_grad()
        as_chain(torch.zeros(1, 5, 2), table).loss(data).mean().backward()
        optimizer.step()
    learned = LinearChain(torch.zeros(1, 5, 2), table)
    assert_close(learned.marginals, truth.marginals[:1], atol=0.03, rtol=0)
    assert_close(learned.entropy, truth.entropy[:1], atol=0.06, rtol=0)


def test_asking_without_gradients_does_not_spoil_them():
    scores = random(2, 2)
    graph = FactorGraph([2, 2], [([0, 1], scores)])
    with torch.no_grad():
        assert graph.converged.all()
    assert_same_function(graph.log_partition, scores.flatten().logsumexp(0)[None], [scores])


def test_the_sprinkler(device):
    net = FactorGraph.from_bayes_net(SPRINKLER)
    assert net.is_exact and net.scopes == [["rain", "sprinkler", "wet"]]
    assert net.marginal("wet")[0, 1].item() == pytest.approx(0.44838, abs=1e-12)
    assert net.log_prob({"wet": 1}).exp().item() == pytest.approx(0.44838, abs=1e-12)
    assert net.given({"wet": True}).marginal("rain")[0, 1].item() == pytest.approx(
        0.16038 / 0.44838
    )
    assert net.given({"wet": 1}).argmax.tolist() == [[0, 1, 1]]
    impossible = {"rain": 0, "sprinkler": 0, "wet": 1}
    assert net.log_prob(impossible).item() == -INF and not net.given(impossible).marginals.any()


def test_a_bayes_net_with_loops_is_exact_and_differentiable(device):
    parents = {"a": "", "b": "a", "c": "a", "d": "bc", "e": "d", "f": "ec", "g": "f"}
    inputs = [random(2, *[2] * (len(own) + 1)) for own in parents.values()]
    nodes = {x: (list(parents[x]), own.softmax(-1)) for x, own in zip(parents, inputs, strict=True)}
    factors = [(["abcdefg".index(y) for y in [*own, x]], p.log()) for x, (own, p) in nodes.items()]
    rows, scores = enumerate_scores([2] * 7, factors)
    expected = enumerate_marginals(rows, scores.where(rows[:, 6] == 1, -INF))
    assert_same_function(
        FactorGraph.from_bayes_net(nodes).given({"g": 1}).marginals, expected, inputs
    )


PAIR = torch.zeros(2, 2)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: FactorGraph([2, 3], [([0, 1], PAIR)]), r"have \[2, 3\] values"),
        (lambda: FactorGraph([2, 2], [([0, 2], PAIR)]), "from 0 to 1"),
        (lambda: FactorGraph([2, 2], [([0, 0], PAIR)]), "twice"),
        (lambda: FactorGraph([2, 2], [([[0, 1]], torch.zeros(3, 2, 2))]), "3 tables"),
        (lambda: FactorGraph([2, 2], [([0], PAIR), ([1], torch.zeros(3, 2))]), "batches differ"),
        (lambda: FactorGraph({"rain": 2}, [(["rian"], PAIR)]), "Did you mean 'rain'"),
        (lambda: FactorGraph([2], []).given({0: 2}), "below its size"),
        (lambda: FactorGraph([2], []).given({0: 0.5}), "whole number"),
        (lambda: FactorGraph([2], []).given({0: "yes"}), "whole number"),
        (lambda: FactorGraph([2], []).given({0: -2}), "from 0"),
        (lambda: FactorGraph([2, 2], []).given({0: [0, 1], 1: [0, 1, 1]}), "each of the batch"),
        (lambda: FactorGraph([2], [], damping=1), "below 1"),
        (lambda: FactorGraph.from_bayes_net({"a": ([], [0.5, 0.6])}), "sum to 1"),
        (lambda: FactorGraph.from_bayes_net({"a": (["b"], [1.0])}), "'b' has no table"),
        (lambda: FactorGraph.from_bayes_net({"a": (["a"], [[1.0]])}), "own ancestor"),
        (lambda: FactorGraph.from_bayes_net(SPRINKLER | {"wet": (["rain"], [1.0])}), "a table of"),
    ],
)
def test_mistakes_are_named(work, message):
    with pytest.raises(ValueError, match=message):
        work()
