"""Embedders, encoders and heads, used without Hydra."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close

from dnlp import nn
from dnlp.data import batching
from dnlp.data.arrays import Ragged
from dnlp.data.corpus import Corpus, Example
from dnlp.learners.gradient import GradientDescent
from dnlp.models.tagger import NeuralTagger
from dnlp.nn.dropout import Dropout
from dnlp.nn.symbol_lstm import last_states, padded_last_states
from dnlp.tasks.spans import SpanTagging

WORDS = {"Ada": 2, "ran": 1, "man": 1, "a": 3}
EMBEDDERS = [
    nn.WordEmbedder,
    nn.CaseEmbedder,
    nn.AffixEmbedder,
    nn.CharLSTM,
    partial(nn.CharCNN, widths=[1, 3, 7], filters=[2, 3, 4], highways=2),
]
ENCODERS = [
    partial(kind, hidden_dim=8, layers=2)
    for kind in (nn.LSTMEncoder, nn.GRUEncoder, nn.ConvEncoder, nn.WindowEncoder)
] + [partial(nn.LSTMEncoder, hidden_dim=8, bidirectional=False)]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.mark.parametrize("make", EMBEDDERS)
def test_a_word_is_unaffected_by_its_batch(make):
    embedder, words = make(WORDS).eval(), ["a", "", "Ada", "ränd" * 2500, "未知"]
    together = embedder(embedder.encode(words))
    assert together.shape == (len(words), embedder.output_dim)
    assert_close(together, torch.cat([embedder(embedder.encode([word])) for word in words]))


@pytest.mark.parametrize("make", EMBEDDERS)
def test_an_embedder_restores_its_vocabulary_with_its_weights(make):
    saved, other = make(WORDS).eval(), make({"z": 1}).eval()
    other.load_state_dict(saved.state_dict())
    assert_close(other(other.encode(list(WORDS))), saved(saved.encode(list(WORDS))))


def test_char_cnn_is_a_max_pooled_convolution():
    cnn = nn.CharCNN(WORDS, dim=4, filters=5)
    ids, linear = cnn.encode(["Ada"]), cnn.convolutions[0]
    kernel = linear.weight.view(5, 3, 4).mT
    expected = torch.conv1d(cnn.table(ids.values).T, kernel, linear.bias).tanh().amax(1)
    assert_close(cnn(ids)[0], expected)


@pytest.mark.parametrize("hidden_dim", [3, 16, 25])
def test_the_cpu_lstm_kernel_equals_torchs(hidden_dim):
    lstm, table = torch.nn.LSTM(4, hidden_dim), torch.randn(6, 4)
    table[5] *= 1000  # Saturates the gates.
    inputs = [table.requires_grad_(), *lstm.parameters()]
    rows = Ragged.from_rows([[1], [0, 2, 2, 4, 3], [3, 5]])
    weights = torch.randn(3, hidden_dim)
    ours, theirs = (
        (states, torch.autograd.grad((states * weights).sum(), inputs))
        for states in (last_states(lstm, table, rows), padded_last_states(lstm, table, rows))
    )
    assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_char_lstm_reads_both_ways():
    lstm = nn.CharLSTM(WORDS)
    ids = lstm.encode(["ran"])
    letters = lstm.table(ids.values)
    expected = torch.cat([lstm.forwards(letters)[0][-1], lstm.backwards(letters.flip(0))[0][-1]])
    assert_close(lstm(ids)[0], expected)


@pytest.mark.parametrize("make", ENCODERS)
def test_an_encoder_ignores_padding(make):
    encoder, x = make(input_dim=4), torch.randn(2, 6, 4)
    mask = torch.arange(6) < torch.tensor([[2], [6]])
    x[0, 2:] = torch.nan
    states = encoder(x, mask)
    assert_close(states[:1, :2], encoder(x[:1, :2], mask[:1, :2]))
    assert states.shape[2] == encoder.output_dim and (states[0, 2:] == 0).all()
    states.sum().backward()
    assert all(weight.grad.isfinite().all() for weight in encoder.parameters())


def test_the_mirrored_bilstm_equals_a_packed_one():
    encoder = nn.LSTMEncoder(4, 8)
    packed = torch.nn.LSTM(4, 8, bidirectional=True, batch_first=True)
    backward = {f"{name}_reverse": x for name, x in encoder.backwards[0].state_dict().items()}
    packed.load_state_dict(encoder.forwards[0].state_dict() | backward)
    x, lengths = torch.randn(3, 5, 4), torch.tensor([5, 3, 1])
    expected = pad_packed_sequence(packed(pack_padded_sequence(x, lengths, True))[0], True)[0]
    assert_close(encoder(x, torch.arange(5) < lengths[:, None]), expected)


def test_a_window_encoder_sees_only_its_window():
    x = torch.randn(1, 9, 4, requires_grad=True)
    nn.WindowEncoder(4, width=5, layers=3)(x, torch.ones(1, 9).bool())[0, 4].sum().backward()
    assert x.grad[0].abs().sum(1).nonzero().flatten().tolist() == [2, 3, 4, 5, 6]


def test_dropout_keeps_the_mean_and_follows_the_seed():
    def draw():
        torch.manual_seed(1)
        return Dropout(0.3)(torch.ones(100_001))

    assert (draw() == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert draw().mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(draw(), draw())
    assert Dropout(0.3).eval()(torch.ones(9)).sum() == 9


@pytest.mark.parametrize("kind", [nn.SoftmaxHead, nn.CRFHead])
def test_a_sentence_without_labels_costs_nothing(kind):
    head, states = kind(4, ["a", "b"]), torch.randn(1, 3, 4, requires_grad=True)
    loss = head.loss(states, torch.tensor([2]), torch.ones(1, 3, 2).bool())
    loss.backward()
    assert loss.abs() < 1e-6 and states.grad.abs().max() < 1e-6


def test_the_softmax_head_is_cross_entropy():
    head, states = nn.SoftmaxHead(4, ["a", "b", "c"]), torch.randn(1, 3, 4)
    tags, lengths = torch.tensor([[2, 0, -100]]), torch.tensor([2])
    logits = head.emissions(states)[0]
    expected = torch.nn.functional.cross_entropy(logits, tags[0], reduction="sum")
    assert_close(head.loss(states, lengths, tags), expected)
    assert_close(head(states, lengths).marginals[0, :2], logits[:2].softmax(1))


@given(st.lists(st.integers(0, 3000), max_size=60), st.integers(1, 8))
def test_batches_hold_each_sentence_once(lengths, size):
    lengths = np.array(lengths, int)
    batches = batching.for_training(lengths, size, np.random.default_rng(0))
    assert sorted(row for rows in batches for row in rows) == np.flatnonzero(lengths).tolist()
    assert all(len(rows) <= size for rows in batches)


@pytest.mark.parametrize("head", [nn.SoftmaxHead, nn.CRFHead])
def test_a_tagger_learns_from_partial_labels_alone(head):
    tokens = ["Ada", "Lovelace", "saw", "Rome"]
    halves = ["B-PER", "I-PER", "O", "_"], ["_", "_", "O", "B-LOC|B-PER"], ["_", "_", "_", "B-LOC"]
    corpus, task = Corpus([Example(tokens, tags) for tags in halves]), SpanTagging()
    task.fit(corpus)
    tagger = NeuralTagger(task, {"words": nn.WordEmbedder}, ENCODERS[0], head, 0.0, "cpu")
    for _ in GradientDescent(epochs=40, lr=0.03).fit(tagger, corpus):
        pass
    predicted = next(task.records(corpus, tagger.predict(corpus)))
    assert predicted["tags"] == ["B-PER", "I-PER", "O", "B-LOC"]


def test_heads_are_built_whole_on_the_default_device():
    for kind in nn.CRFHead, nn.SemiCRFHead:
        with torch.device("meta"):
            head = kind(4, ["O", "B-X", "I-X", "E-X", "S-X"], "BIOES")
        assert {x.device.type for x in (*head.parameters(), *head.buffers())} == {"meta"}
