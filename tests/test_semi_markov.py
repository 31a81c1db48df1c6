"""SemiMarkov against enumeration, on every back end."""

import itertools
import math
from collections import Counter

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from test_chain import assert_same_function, log_sum
from torch.testing import assert_close

from dnlp.structs import LinearChain, SemiMarkov

INF = math.inf
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:triton")


def segmentations(first, length, longest, size):
    if first == length:
        yield ()
    for k, label in itertools.product(range(min(longest, length - first)), range(size)):
        for rest in segmentations(first + k + 1, length, longest, size):
            yield ((first, k, label), *rest)


def enumerate_segments(scores, transitions):
    """The score of each legal tuple of (first token, length - 1, label)."""
    found = {}
    for path in segmentations(0, *scores.shape):
        labels = [-1, *(label for _, _, label in path), -1]
        found[path] = sum(scores[segment] for segment in path) + sum(
            transitions[pair] for pair in itertools.pairwise(labels)
        )
    return {path: score for path, score in found.items() if score > -INF}


def as_tags(path, length):
    labels = {first: label for first, _, label in path}
    return [labels.get(t, -1) for t in range(length)]


def problem(lengths, longest=3, size=2, forbid=False):
    scores = torch.randn(len(lengths), max(lengths), longest, size, dtype=torch.double)
    transitions = torch.randn(size + 1, size + 1, dtype=torch.double)
    if forbid:
        transitions[1, 1] = scores[:, :, 1:, 0] = -INF
        scores[0, 1, 0] = scores[0, 0, 1:2] = -INF if longest > 2 else 0  # Nothing ends at token 1.
    for b, t, k in itertools.product(*map(range, scores.shape[:3])):
        if t + k >= lengths[b]:
            scores[b, t, k] = math.nan
    scores.requires_grad_(), transitions.requires_grad_()
    oracle = [enumerate_segments(x[:n], transitions) for x, n in zip(scores, lengths, strict=True)]
    return SemiMarkov(scores, transitions, torch.tensor(lengths)), oracle, (scores, transitions)


def expected_marginals(scores, like):
    indicators = torch.zeros(len(scores), *like.shape, dtype=torch.double)
    for row, path in zip(indicators, scores, strict=True):
        for segment in path:
            row[segment] = 1
    return torch.tensordot(torch.stack(list(scores.values())).softmax(0), indicators, 1)


@pytest.mark.parametrize(
    ("lengths", "longest", "size", "forbid"),
    [
        ([1], 2, 3, False),
        ([4, 1, 2, 3], 2, 3, False),
        ([5, 3, 1], 3, 2, False),
        ([7, 3, 1], 3, 2, True),
        ([3, 2], 6, 2, False),
        ([3, 2], 1, 3, False),
    ],
)
def test_matches_enumeration(backend, lengths, longest, size, forbid):
    semi, oracle, inputs = problem(lengths, longest, size, forbid)
    log_z = torch.stack([log_sum(scores.values()) for scores in oracle])
    assert_same_function(semi.log_partition, log_z, inputs)
    marginals = torch.stack([expected_marginals(scores, inputs[0][0]) for scores in oracle])
    assert_same_function(semi.marginals, marginals, inputs)
    log_probs = [torch.stack(list(scores.values())).log_softmax(0) for scores in oracle]
    assert_same_function(semi.entropy, torch.stack([-x.exp() @ x for x in log_probs]), inputs)

    ranked = [sorted(scores, key=lambda path: -scores[path].item()) for scores in oracle]
    assert semi.argmax.tolist() == [as_tags(paths[0], max(lengths)) for paths in ranked]
    assert semi.segments(semi.argmax) == [[(t, t + k, c) for t, k, c in r[0]] for r in ranked]
    for k in 1, 4, 1000:
        for b, best in enumerate(semi.topk(k)):
            assert best.paths.tolist() == [as_tags(path, lengths[b]) for path in ranked[b][:k]]
            assert_close(best.log_probs, log_probs[b].sort(descending=True).values[:k])

    for rank in 0, -1:
        tags = torch.tensor([as_tags(paths[rank], max(lengths)) for paths in ranked])
        gold = torch.stack([scores[r[rank]] for scores, r in zip(oracle, ranked, strict=True)])
        assert_same_function(semi.log_prob(tags), gold - log_z, inputs)


def test_each_sentence_of_a_batch_equals_its_solo_result(backend):
    scores, transitions, lengths = torch.randn(3, 7, 4, 3), torch.randn(3, 3), [7, 3, 1]
    batch = SemiMarkov(scores, transitions, torch.tensor(lengths))
    for b, length in enumerate(lengths):
        solo = SemiMarkov(scores[b : b + 1, :length], transitions)
        assert_close(solo.log_partition[0], batch.log_partition[b])
        assert_close(solo.marginals[0], batch.marginals[b, :length])
        assert solo.argmax[0].tolist() == batch.argmax[b, :length].tolist()


def test_segments_of_one_token_are_a_chain(backend):
    emissions, transitions = torch.randn(2, 9, 17), torch.randn(17, 17)
    chain, semi = (
        LinearChain(emissions, transitions),
        SemiMarkov(emissions[:, :, None], transitions),
    )
    assert_close(semi.log_partition, chain.log_partition)
    assert_close(semi.marginals[:, :, 0], chain.marginals)
    assert semi.argmax.tolist() == chain.argmax.tolist()


def test_partial_labels_and_span_probabilities(backend):
    semi, [scores], inputs = problem([4])
    allowed = torch.rand(inputs[0].shape) < 0.7
    allowed[0, :, 0, 0] = True
    agreeing = log_sum(s for path, s in scores.items() if all(allowed[0][x] for x in path))
    assert_same_function(semi.log_prob(allowed)[0], agreeing - log_sum(scores.values()), inputs)
    assert semi.log_prob(torch.ones_like(allowed)).item() == 0

    tags, marginals = torch.tensor([[1, -1, -1, 0]]), expected_marginals(scores, inputs[0][0])
    found = semi.span_probability(tags, [[0, 0, 2], [0, 3, 3], [0, 0, 3]])
    assert found.tolist() == pytest.approx(
        [marginals[0, 2, 1].item(), marginals[3, 0, 0].item(), 0]
    )
    with pytest.raises(ValueError, match="first token <= last"):
        semi.span_probability(tags, [[0, 2, 1]])


def test_samples_follow_the_distribution(backend):
    semi, oracle, _ = problem([4, 2], forbid=True)
    draws = [semi.sample().tolist() for _ in range(1500)]
    for b, scores in enumerate(oracle):
        counts = Counter(tuple(draw[b]) for draw in draws)
        for path, score in scores.items():
            probability = (score - log_sum(scores.values())).exp().item()
            drawn = counts.pop(tuple(as_tags(path, 4)), 0)
            assert drawn / len(draws) == pytest.approx(probability, abs=0.045)
        assert not counts


def test_a_gold_segment_over_the_longest_is_impossible(backend):
    semi = SemiMarkov(torch.zeros(1, 3, 2, 2), torch.zeros(2, 2))
    assert semi.log_prob(torch.tensor([[0, -1, -1]])).item() == -INF


@pytest.mark.parametrize("tags", [[-1, 0], [0, 2]])
def test_a_bad_path_is_refused_or_nan(backend, tags):
    semi = SemiMarkov(torch.zeros(1, 2, 2, 2), torch.zeros(2, 2))
    if backend == "numba":
        with pytest.raises(ValueError, match="tag is not between"):
            semi.log_prob(torch.tensor([tags]))
    else:
        assert semi.log_prob(torch.tensor([tags])).isnan().all()


def test_empty_and_impossible_sentences(backend):
    scores = torch.zeros(2, 2, 2, 2)
    scores[1, 0] = -INF
    semi = SemiMarkov(scores, torch.zeros(2, 2), torch.tensor([0, 2]))
    assert semi.log_partition.tolist() == [0, -INF]
    assert semi.marginals.abs().sum() == 0
    assert semi.argmax.tolist() == semi.sample().tolist() == [[-1, -1], [-1, -1]]
    assert [best.paths.shape for best in semi.topk(3)] == [(1, 0), (0, 2)]


def test_a_nan_in_a_real_segment_is_not_hidden(backend):
    scores = torch.zeros(2, 3, 2, 2)
    scores[0, 1, 1, 0] = math.nan
    assert SemiMarkov(scores, torch.zeros(2, 2)).log_partition.isnan().tolist() == [True, False]


def test_ties_go_to_short_segments_and_low_labels(backend):
    semi = SemiMarkov(torch.zeros(1, 4, 3, 3), torch.zeros(3, 3).fill_diagonal_(-1))
    assert semi.argmax.tolist() == [[1, 0, 1, 0]] == [semi.topk(5)[0].paths[0].tolist()]


def test_half_precision_over_5000_tokens(backend):
    length = 5000 if backend != "interpreted_triton" else 60
    scores = torch.tensor([50.0, 100.0])[:, None].repeat(1, length, 1, 3)
    scores[:, ::2, 1, 2] += 30
    tags = torch.tensor([[2, -1] * (length // 2)])
    scores = scores.bfloat16().requires_grad_()
    semi = SemiMarkov(scores, torch.zeros(3, 3))
    loss = semi.loss(tags)
    loss.backward()
    assert 0 <= loss.item() < 1e-2 and scores.grad.abs().max() < 1e-3
    assert semi.argmax.equal(tags)


@settings(max_examples=60)
@given(st.integers(0, 2**31), st.sampled_from([1, 30, 300]), st.sampled_from([0, 0.4]))
def test_float32_survives_extreme_scores(seed, scale, forbidden):
    torch.manual_seed(seed)
    scores, transitions = scale * torch.randn(1, 4, 3, 2), scale * torch.randn(3, 3)
    scores[torch.rand(scores.shape) < forbidden] = -INF
    semi = SemiMarkov(scores, transitions)
    if oracle := enumerate_segments(scores[0].double(), transitions.double()):
        assert semi.log_partition.item() == pytest.approx(
            log_sum(oracle.values()).item(), 1e-5, 1e-4
        )
        assert_close(semi.marginals[0], expected_marginals(oracle, scores[0]).float())
    else:
        assert semi.log_partition.item() == -INF
