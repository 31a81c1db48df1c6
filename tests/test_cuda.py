"""Whole runs on a GPU. The kernels' own GPU tests are beside their CPU tests."""

import pytest
import torch
from topics import purity
from torch.testing import assert_close

import dnlp
from dnlp.data.named import SAMPLE
from dnlp.structs import LinearChain, SemiMarkov, Tree

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("size", [9, 17, 45, 128, 400])
def test_cuda_agrees_with_the_cpu_at_full_size(size):
    torch.manual_seed(0)
    inputs = torch.randn(32, 60, size), torch.randn(size, size), torch.randint(1, 61, (32,))
    cpu, gpu = LinearChain(*inputs), LinearChain(*(x.cuda() for x in inputs))
    for name in "log_partition", "marginals", "argmax":
        assert_close(getattr(gpu, name).cpu(), getattr(cpu, name), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("longest", "size"), [(10, 5), (15, 12), (4, 45), (40, 128), (3, 400)])
def test_cuda_agrees_with_the_cpu_on_segments(longest, size):
    torch.manual_seed(0)
    scores, lengths = torch.randn(16, 60, longest, size), torch.randint(1, 61, (16,))
    inputs = scores, torch.randn(size, size), lengths
    cpu, gpu = SemiMarkov(*inputs), SemiMarkov(*(x.cuda() for x in inputs))
    for name in "log_partition", "marginals", "argmax":
        assert_close(getattr(gpu, name).cpu(), getattr(cpu, name), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("recipe", "options"),
    [(f"{task}/{model}", {}) for task in ("ner", "tag") for model in ("lstm", "lstm_crf")]
    + [("ner/lstm_crf", {"model/encoder": name}) for name in ("gru", "cnn", "window")]
    + [("ner/lstm_crf", {"model/embedders/chars": "lstm"})]
    + [
        (name, {})
        for name in ("ner/lstm_semi_crf", "ner/skip_chain", "ner/window_crf", "tag/window")
    ]
    + [("classify/lstm", {})],
)
def test_a_model_trained_on_cuda_predicts_the_same_on_the_cpu(train, recipe, options):
    run = train(options | {"device": "cuda", "learner.lr": 0.01}, recipe)
    on_cpu = dnlp.load(run.dir, device="cpu").evaluate(SAMPLE / "test.jsonl")
    assert run.model.model.device.type == "cuda"
    assert on_cpu["accuracy"] == pytest.approx(run.metrics["test"]["accuracy"], abs=0.5)


@pytest.mark.parametrize("recipe", ["cnn", "cnn_multichannel", "mlp"])
def test_a_classifier_trained_on_cuda_predicts_the_same_on_the_cpu(recipe):
    run = dnlp.train(f"classify/{recipe}", {"device": "cuda", "learner.epochs": 2})
    texts = ["", "Goal", "The bank raised its rates on Monday."]
    on_cpu = dnlp.load(run.dir, device="cpu").predict(texts)
    assert run.model.predict(texts) == [pytest.approx(x, abs=2e-3) for x in on_cpu]


@pytest.mark.parametrize("recipe", ["logistic", "svm", "nbsvm"])
def test_minibatch_sgd_on_cuda_finds_the_weights_of_the_cpu(recipe):
    cpu, gpu = (
        dnlp.train(f"classify/{recipe}", ["learner=sgd", f"device={device}"]).model.model.weights
        for device in ("cpu", "cuda")
    )
    assert_close(gpu, cpu, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "command",
    [f"lm/{name}" for name in ("nnlm", "nce", "lstm", "char_aware", "awd_lstm")]
    + ["lm/lstm model/encoder=gru", "lm/lstm model/head=adaptive model.tied=false"]
    + ["lm/lstm learner.precision=bf16", "segment/lstm", "segment/nnlm"],
)
def test_a_language_model_trained_on_cuda_scores_the_same_on_the_cpu(command):
    recipe, *options = command.split()
    run = dnlp.train(recipe, [*options, "device=cuda", "learner.epochs=2"])
    on_cpu = dnlp.load(run.dir, device="cpu").evaluate(SAMPLE / "test.jsonl")
    assert on_cpu["perplexity"] == pytest.approx(run.metrics["test"]["perplexity"], rel=2e-3)
    assert all(line.startswith("The") for line in run.model.generate("The", count=3))


@pytest.mark.parametrize("recipe", ["skipgram", "skipgram model.ngrams=[3,4]", "glove", "swivel"])
def test_vectors_trained_on_cuda_find_the_topics(topics, recipe):
    name, *options = recipe.split()
    settings = [f"data.train={topics}", "device=cuda", "model.dim=16", *options]
    assert purity(dnlp.train(f"embed/{name}", settings).model.vectors) == 1


@pytest.mark.parametrize(("length", "size"), [(40, 50), (130, 82), (520, 3)])
def test_cuda_agrees_with_the_cpu_on_trees(length, size):
    torch.manual_seed(0)
    inputs = torch.randn(8, length, length, size), torch.randint(1, length + 1, (8,))
    cpu, gpu = Tree(*inputs), Tree(*(x.cuda() for x in inputs))
    for name in "log_partition", "marginals", "argmax":
        assert_close(getattr(gpu, name).cpu(), getattr(cpu, name), atol=1e-4, rtol=1e-4)


def test_a_parser_trained_on_cuda_predicts_the_same_on_the_cpu():
    run = dnlp.train("parse/lstm_crf", {"device": "cuda", "learner.epochs": 8})
    on_cpu = dnlp.load(run.dir, device="cpu").evaluate(SAMPLE / "test.mrg")
    assert 85 < on_cpu["f1"] == pytest.approx(run.metrics["test"]["f1"], abs=0.5)


def test_nmf_on_cuda_finds_the_topics_of_the_cpu(topics):
    settings = [f"data.train={topics}", "model.topics=4", "learner.epochs=2"]
    cpu, gpu = (dnlp.train("topics/nmf", [*settings, f"device={x}"]) for x in ("cpu", "cuda"))
    assert_close(gpu.model.model.weights, cpu.model.model.weights, atol=1e-2, rtol=1e-3)
