"""LinearChain and CRF against enumeration, on every back end."""

import itertools
import math
import os
import subprocess
import sys
from collections import Counter

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from dnlp.kernels.cpu import kernel
from dnlp.nn import CRF
from dnlp.structs import LinearChain, ops

INF = math.inf
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:triton")


def enumerate_paths(emissions, transitions):
    """The score of each legal path. A (C + 1, C + 1) matrix also scores the two ends."""
    length, size = emissions.shape
    edge = (size,) if len(transitions) > size else ()
    scores = {
        path: sum(emissions[t, y] for t, y in enumerate(path))
        + sum(transitions[a, b] for a, b in itertools.pairwise(edge + path + edge))
        for path in itertools.product(range(size), repeat=length)
    }
    return {path: score for path, score in scores.items() if score > -INF}


def log_sum(scores):
    return torch.stack(list(scores)).logsumexp(0)


def problem(lengths, size=3, bordered=True, forbid=False):
    emissions = torch.randn(len(lengths), max(lengths), size, dtype=torch.double)
    transitions = torch.randn(size + bordered, size + bordered, dtype=torch.double)
    if forbid:
        transitions[0, 1] = transitions[:, 2] = -INF  # Tag 2 is unreachable.
    for row, length in zip(emissions, lengths, strict=True):
        row[length:] = math.nan
    emissions.requires_grad_(), transitions.requires_grad_()
    oracle = [enumerate_paths(e[:n], transitions) for e, n in zip(emissions, lengths, strict=True)]
    return (
        LinearChain(emissions, transitions, torch.tensor(lengths)),
        oracle,
        (emissions, transitions),
    )


def assert_same_function(actual, expected, inputs):
    weights = torch.randn_like(expected)

    def gradients(values):
        total = (values * weights).sum()
        return torch.autograd.grad(total, inputs, retain_graph=True, materialize_grads=True)

    assert_close(actual, expected)
    assert_close(gradients(actual), gradients(expected))


@pytest.mark.parametrize("lengths", [[1], [4, 1, 5, 2, 3]])
@pytest.mark.parametrize(("bordered", "forbid"), [(False, False), (True, False), (True, True)])
def test_matches_enumeration(backend, lengths, bordered, forbid):
    chain, oracle, inputs = problem(lengths, bordered=bordered, forbid=forbid)
    log_z = torch.stack([log_sum(scores.values()) for scores in oracle])
    assert_same_function(chain.log_partition, log_z, inputs)

    marginals, entropy = torch.zeros_like(inputs[0]), torch.zeros_like(log_z)
    for b, scores in enumerate(oracle):
        log_probs = torch.stack(list(scores.values())) - log_z[b]
        entropy[b] = -(log_probs.exp() * log_probs).sum()
        paths = torch.nn.functional.one_hot(torch.tensor(list(scores)), 3)
        marginals[b, : lengths[b]] = (log_probs.exp()[:, None, None] * paths).sum(0)
    assert_same_function(chain.marginals, marginals, inputs)
    assert_same_function(chain.entropy, entropy, inputs)

    ranked = [sorted(scores, key=lambda path: -scores[path].item()) for scores in oracle]
    padding = [[-1] * (max(lengths) - length) for length in lengths]
    assert chain.argmax.tolist() == [[*r[0], *p] for r, p in zip(ranked, padding, strict=True)]
    for k in 1, 4, 1000:
        for b, best in enumerate(chain.topk(k)):
            assert list(map(tuple, best.paths.tolist())) == ranked[b][:k]
            assert_close(
                best.log_probs, torch.stack([oracle[b][p] for p in ranked[b][:k]]) - log_z[b]
            )

    tags = torch.tensor([[*r[-1]] + [-100] * len(p) for r, p in zip(ranked, padding, strict=True)])
    worst = torch.stack([scores[r[-1]] for scores, r in zip(oracle, ranked, strict=True)])
    assert_same_function(chain.log_prob(tags), worst - log_z, inputs)


def test_span_probabilities(backend):
    lengths = [4, 2]
    chain, oracle, _ = problem(lengths)
    tags = torch.tensor([[0, 2, 1, 1], [2, 0, -1, -1]])
    spans = [(b, i, j) for b, n in enumerate(lengths) for i in range(n) for j in range(i, n)]
    expected = [
        log_sum(
            s for p, s in oracle[b].items() if list(p[i : j + 1]) == tags[b, i : j + 1].tolist()
        )
        - log_sum(oracle[b].values())
        for b, i, j in spans
    ]
    assert_close(chain.span_probability(tags, torch.tensor(spans)), torch.stack(expected).exp())


def test_samples_follow_the_distribution(backend):
    chain, oracle, _ = problem([3, 2], forbid=True)
    draws = [chain.sample().tolist() for _ in range(1500)]
    for b, scores in enumerate(oracle):
        counts = Counter(tuple(tag for tag in draw[b] if tag >= 0) for draw in draws)
        assert set(counts) <= set(scores)
        for path, score in scores.items():
            probability = (score - log_sum(scores.values())).exp().item()
            assert counts[path] / len(draws) == pytest.approx(probability, abs=0.045)


def test_partial_labels(backend):
    chain, oracle, inputs = problem([3, 2])
    tags = torch.tensor([[0, 2, 1], [1, 1, 0]])
    known = torch.nn.functional.one_hot(tags, 3).bool()
    assert_close(chain.log_prob(known), chain.log_prob(tags))
    assert chain.log_prob(torch.ones_like(known)).tolist() == [0, 0]
    known[:, 1, 0] = True
    expected = [
        log_sum(s for p, s in scores.items() if all(known[b, t, y] for t, y in enumerate(p)))
        - log_sum(scores.values())
        for b, scores in enumerate(oracle)
    ]
    assert_same_function(chain.log_prob(known), torch.stack(expected), inputs)


def test_looking_first_without_gradients_does_not_lose_them():
    emissions = torch.randn(1, 3, 3, requires_grad=True)
    chain = LinearChain(emissions, torch.zeros(3, 3))
    chain.topk(2)
    with torch.no_grad():
        assert not chain.entropy.requires_grad
    assert chain.entropy.requires_grad
    assert_close(torch.autograd.grad(chain.log_partition, emissions)[0], emissions.softmax(2))


def test_without_a_working_triton_there_is_a_warning_and_no_gpu_kernel(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.warns(UserWarning, match="runs on the CPU"):
        assert ops._triton_kernels.__wrapped__() is None


def test_a_kernel_compiles_even_if_it_cannot_be_cached():
    assert kernel(eval("lambda x: 2 * x"))(21) == 42  # It has no file to cache beside.


def test_second_derivatives():
    torch.manual_seed(0)
    inputs = (
        torch.randn(2, 3, 3).double().requires_grad_(),
        torch.randn(3, 3).double().requires_grad_(),
    )
    assert torch.autograd.gradgradcheck(lambda *x: LinearChain(*x, [3, 2]).log_partition, inputs)


@pytest.mark.parametrize("size", [1, 16, 17, 45])
def test_tag_sets_around_the_vector_width(backend, size):
    emissions, transitions = torch.randn(1, 2, size), torch.randn(size, size)
    scores = emissions[0, 0, :, None] + transitions + emissions[0, 1]
    chain = LinearChain(emissions, transitions.requires_grad_())
    assert_close(chain.log_partition[0], scores.logsumexp((0, 1)))
    gradient = torch.autograd.grad(chain.log_partition, transitions)[0]
    assert_close(gradient, scores.flatten().softmax(0).view(size, size))
    assert chain.argmax[0].tolist() == list(divmod(scores.argmax().item(), size))


@settings(max_examples=150)
@given(st.integers(0, 2**31), st.sampled_from([1, 10, 30, 300]), st.sampled_from([0, 0.3, 0.6]))
def test_float32_survives_extreme_scores(seed, scale, forbidden):
    torch.manual_seed(seed)
    emissions, transitions = scale * torch.randn(1, 5, 3), scale * torch.randn(4, 4)
    transitions[torch.rand(4, 4) < forbidden] = -INF
    chain = LinearChain(emissions, transitions)
    scores = enumerate_paths(emissions[0].double().numpy(), transitions.double().numpy())
    if not scores:
        assert chain.log_partition.item() == -INF
        assert chain.marginals.abs().sum() == 0
        return
    values = torch.tensor(list(scores.values()))
    paths = torch.nn.functional.one_hot(torch.tensor(list(scores)), 3)
    assert chain.log_partition.item() == pytest.approx(values.logsumexp(0).item(), 1e-5, 1e-4)
    expected = (values.softmax(0)[:, None, None] * paths).sum(0).float()
    assert_close(chain.marginals[0], expected, atol=2e-4, rtol=0)


def test_a_path_that_underflows_at_both_ends_still_wins(backend):
    emissions = torch.zeros(1, 22, 2)
    emissions[0, :, 1] = torch.tensor([-150.0] + [20.0] * 20 + [-150.0])
    chain = LinearChain(emissions, torch.eye(2).log())
    assert_close(chain.log_partition, torch.tensor([100.0]))
    assert_close(chain.marginals[0, :, 1], torch.ones(22))


def test_entropy_ignores_tags_masked_by_a_huge_negative_score(backend):
    chain = LinearChain(torch.tensor([[[0.0, 0.0, -1e30]] * 3]), torch.zeros(3, 3))
    assert_close(chain.entropy, torch.tensor([3 * math.log(2)]))


def test_empty_and_impossible_sentences(backend):
    emissions = torch.zeros(2, 2, 2)
    emissions[1, 1] = -INF
    chain = LinearChain(emissions, torch.zeros(2, 2), torch.tensor([0, 2]))
    assert chain.log_partition.tolist() == [0, -INF]
    assert chain.marginals.abs().sum() == 0
    assert chain.argmax.tolist() == chain.sample().tolist() == [[-1, -1], [-1, -1]]
    assert [best.paths.shape for best in chain.topk(3)] == [(1, 0), (0, 2)]


def test_a_nan_on_a_real_token_is_not_hidden(backend):
    emissions = torch.zeros(2, 3, 3)
    emissions[0, 1, 2] = math.nan
    losses = CRF(3)(emissions, torch.zeros(2, 3).long())
    assert losses.isnan().tolist() == [True, False]


def test_ties_go_to_the_lowest_tags(backend):
    transitions = torch.zeros(3, 3).fill_diagonal_(-1)
    chain = LinearChain(torch.zeros(1, 4, 3), transitions)
    assert chain.argmax.tolist() == [[1, 0, 1, 0]] == [chain.topk(5)[0].paths[0].tolist()]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_over_2000_steps(backend, dtype):
    tags = torch.randint(3, (1, 2000 if backend != "interpreted_triton" else 200))
    emissions = (30 * torch.nn.functional.one_hot(tags, 3) + 50).to(dtype).requires_grad_()
    loss = CRF(3)(emissions, tags)
    loss.backward()
    assert loss.dtype == torch.float32
    assert 0 <= loss.item() < 1e-2
    assert emissions.grad.abs().max() < 1e-3


def test_constraints_beat_any_emission_in_decoding_and_training(backend):
    crf = CRF(["O", "B-X", "I-X", "E-X", "S-X"], "BIOES")
    emissions = torch.zeros(1, 3, 5)
    emissions[0, 0, 3] = emissions[0, 2, 1] = 1e5  # E-X cannot start, and B-X cannot end.
    assert crf.decode(emissions).tolist() == [[0, 0, 0]]
    loss = crf(emissions, torch.tensor([[1, 2, 3]]))
    # There are 13 legal paths. Near 1e5, float32 numbers lie 0.008 apart.
    assert loss.item() == pytest.approx(math.log(13), abs=0.016)
    loss.backward()
    assert crf.weight.grad.isfinite().all()
    assert crf(emissions, torch.tensor([[2, 0, 0]])).item() == INF


def test_a_mask_equals_its_lengths(backend):
    crf, emissions, tags = CRF(3), torch.randn(2, 3, 3), torch.tensor([[0, 1, 2], [1, -100, -100]])
    assert_close(crf(emissions, tags, tags >= 0), crf(emissions, tags, torch.tensor([3, 1])))


@pytest.mark.parametrize("mask", [[1, 0, 1], [0, 1, 1]])
def test_a_mask_with_holes_is_refused(mask):
    with pytest.raises(ValueError, match="real tokens before the padding"):
        CRF(3)(torch.zeros(1, 3, 3), torch.zeros(1, 3).long(), torch.tensor([mask]))


def test_bad_arguments_are_refused_before_a_kernel_reads_them():
    emissions, transitions = torch.zeros(1, 3, 3), torch.zeros(3, 3)
    with pytest.raises(ValueError, match="between 0 and 3"):
        LinearChain(emissions, transitions, [4])
    with pytest.raises(ValueError, match="transitions must be"):
        LinearChain(emissions, torch.zeros(2, 2))
    for tag in -100, 3:
        with pytest.raises(ValueError, match="tag is not between"):
            LinearChain(emissions, transitions).log_prob(torch.tensor([[0, tag, 0]]))


def test_tensors_on_another_device_go_through_the_cpu_kernels():
    from torch._lazy import ts_backend

    ts_backend.init()  # A real device that is neither CPU nor CUDA, as Apple's MPS is.
    emissions, transitions, tags = torch.randn(2, 3, 4), torch.randn(4, 4), torch.ones(2, 3).long()

    def results(device):
        leaf = emissions.to(device).requires_grad_()
        chain = LinearChain(leaf, transitions.to(device), torch.tensor([3, 2]).to(device))
        loss = chain.loss(tags.to(device))
        outputs = [loss, chain.marginals, chain.argmax, *torch.autograd.grad(loss.sum(), leaf)]
        assert {output.device.type for output in outputs} == {device}
        return [output.detach().cpu() for output in outputs]

    assert_close(results("lazy"), results("cpu"))


COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from dnlp.kernels.gpu import chain, semi_markov, tiles, trees

def check(kernel, constants, floats):
    options = {"num_warps": constants.pop("num_warps")}
    types = dict.fromkeys(["lengths", "tags", "paths"], "*i64")
    types |= dict.fromkeys(["padded_length", "longest", "size", "side"], "i32")
    types |= dict.fromkeys(["values", "inside"] * ("ROWS" in constants), "*fp64")
    types |= dict.fromkeys(constants, "constexpr")
    signature = {name: types.get(name, floats) for name in kernel.arg_names}
    source = triton.compiler.ASTSource(kernel, signature, constants)
    built = triton.compile(source, GPUTarget("cuda", 90, 32), options)
    print("sm_90" in built.asm["ptx"] and len(built.asm["cubin"]) > 0)

for maximises, length, floats in (False, 5, "*fp64"), (False, 512, "*fp32"), (True, 40, "*fp32"):
    constants = {"MAXIMISES": maximises} | trees.launch_settings(length)
    check(trees.inside_outside_kernel, constants, floats)

for module, lengths in (chain, ()), (semi_markov, (6,)):
    for kernel, constants, size, floats in [
        (module.forward_backward_kernel, {"HAS_TAGS": True}, 3, "*fp64"),
        (module.forward_backward_kernel, {"HAS_TAGS": True}, tiles.MAX_SIDE, "*fp32"),
        (module.forward_backward_kernel, {"HAS_TAGS": False}, 17, "*fp32"),
        (module.viterbi_kernel, {}, 3, "*fp64"),
        (module.viterbi_kernel, {}, 17, "*fp32"),
    ]:
        check(kernel, constants | tiles.launch_settings(size, *lengths), floats)
"""


def test_triton_kernels_compile_for_sm_90(write, tmp_path):
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, write("build.py", COMPILE)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 13, done.stderr


def test_a_new_process_loads_the_kernels_from_the_cache():
    CRF(3).distribution(torch.zeros(1, 2, 3)).topk(1)
    script = """
import torch
from dnlp.kernels.cpu import chain, paths
from dnlp.nn import CRF
CRF(3).distribution(torch.zeros(1, 2, 3)).topk(1)
for kernel in chain.forward_backward, chain.viterbi, paths.n_best:
    print(len(kernel.stats.cache_hits), len(kernel.stats.cache_misses))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1", b"0"] * 3
