"""The heads, encoders and learning rules of the neural language models."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from dnlp.learners.averaging import has_stalled
from dnlp.learners.gradient import GradientDescent
from dnlp.models.language.batches import Streams, Windows
from dnlp.nn import (
    AdaptiveSoftmax,
    ConvEncoder,
    FullSoftmax,
    GRUEncoder,
    Lookup,
    LSTMEncoder,
    NoiseContrastive,
    RNNEncoder,
    SubwordEmbedder,
    WindowEncoder,
    softmaxes,
    wide_lstm,
)
from dnlp.nn.dropout import VariationalDropout

COUNTS = np.array([5, 0, 90, 1, 30, 8, 2])


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("bf16", [False, True])
def test_the_fused_loss_is_cross_entropy_in_any_number_of_chunks(monkeypatch, tied, bf16):
    monkeypatch.setattr(softmaxes, "_TRAINING_LOGITS", 1)
    head = FullSoftmax(4, COUNTS, Lookup("abcdefg", 4) if tied else None)
    for rows in 301, 3:
        x, targets = torch.randn(rows, 4, requires_grad=True), torch.randint(7, (rows,))
        with torch.autocast("cpu", enabled=bf16):
            fused = head.loss(x, targets)
        plain = F.cross_entropy(x @ head.matrix[-7:].T + head.bias, targets, reduction="sum")
        found = [
            (y, *torch.autograd.grad(y / rows, [x, head.matrix, head.bias])) for y in (fused, plain)
        ]
        assert_close(*found, **({"atol": 0.01, "rtol": 0.01} if bf16 else {}))


@pytest.mark.parametrize(
    "make", [FullSoftmax, NoiseContrastive, partial(AdaptiveSoftmax, cutoffs=[2, 4])]
)
def test_each_head_learns_the_true_distribution(make):
    head, truth = make(8, COUNTS), torch.rand(2, 7).add(0.2)
    truth, x = truth / truth.sum(1, keepdim=True), torch.eye(2, 8).repeat(256, 1)
    optimizer = torch.optim.Adam(head.parameters())
    for step in range(400):
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 400)
        optimizer.zero_grad()
        head.loss(x, targets := torch.multinomial(truth.repeat(256, 1), 1)[:, 0]).backward()
        optimizer.step()
    assert_close(head(x[:2]).exp(), truth, atol=0.02, rtol=0)
    assert_close(head.log_prob(x, targets), head(x)[torch.arange(512), targets])


@pytest.mark.parametrize("kind", [RNNEncoder, GRUEncoder, LSTMEncoder])
def test_a_carried_state_reads_on_as_torchs_own_layers_do(kind):
    encoder, x = kind(3, 5, layers=2, bidirectional=False, last_dim=4), torch.randn(7, 2, 3)
    first, state = encoder.carry(x[:3], torch.zeros(2, encoder.state_dim))
    second, state = encoder.carry(x[3:], state)
    for layer in encoder.forwards:
        x = layer(x)[0]
    assert_close(torch.cat([first, second]), x)
    assert_close(state[:, -4:], x[-1])


def test_the_wide_lstm_has_torchs_gradients():
    layer = nn.LSTM(3, 5)
    x, h, c = (torch.randn(*shape, requires_grad=True) for shape in [(6, 2, 3), (2, 5), (2, 5)])
    theirs, (_, last) = layer(x, (h[None], c[None]))
    weights, found = torch.randn(6, 2, 5), []
    for outputs, cell in (theirs, last[0]), wide_lstm.lstm(x, h, c, list(layer.parameters())):
        loss = (outputs * weights).sum() + cell.square().sum()
        found.append((loss, *torch.autograd.grad(loss, [x, h, c, *layer.parameters()])))
    assert_close(*found)


def test_weight_dropout_trains_the_raw_weights_and_is_off_in_evaluation():
    encoder = LSTMEncoder(3, 16, bidirectional=False, weight_dropout=0.5)
    x, mask = torch.randn(2, 6, 3), torch.ones(2, 6, dtype=torch.bool)
    before = copy.deepcopy(encoder.state_dict())
    encoder(x, mask).sum().backward()
    assert 0.4 < (encoder.forwards[0].weight_hh_l0.grad == 0).float().mean() < 0.6
    assert_close(encoder.state_dict(), before)
    plain = LSTMEncoder(3, 16, bidirectional=False)
    plain.load_state_dict(before)
    assert_close(encoder.eval()(x, mask), plain(x, mask))


def test_variational_dropout_keeps_its_mask_over_time():
    dropped = VariationalDropout(0.5)(torch.ones(5, 3, 40))
    assert (dropped == dropped[0]).all() and (dropped[0, 0] != dropped[0, 1]).any()
    assert set(dropped.unique().tolist()) == {0, 2}


@pytest.mark.parametrize("kind", [ConvEncoder, WindowEncoder])
def test_the_last_state_of_a_causal_encoder_is_computed_alone(kind):
    encoder = kind(3, 5, width=2, layers=3, causal=True)
    x = torch.randn(2, encoder.reach + 2, 3)
    whole = encoder(x, torch.ones(x.shape[:2], dtype=torch.bool))
    assert_close(encoder.last(x[:, 2:]), whole[:, -1])


@pytest.mark.parametrize("method", ["unigram", "bpe"])
def test_subwords_embed_any_word_and_are_saved(method):
    embedder = SubwordEmbedder({"walked": 3, "talked": 2, "walking": 5}, 6, method)
    loaded, words = SubwordEmbedder({}, 6, method, pieces=None), ["talking", "猫", "犬", ""]
    loaded.load_state_dict(embedder.state_dict())
    vectors = embedder(embedder.encode(words))
    assert_close(loaded(loaded.encode(words)), vectors)
    assert vectors.isfinite().all() and len(vectors.unique(dim=0)) == 4


@pytest.mark.parametrize("method", ["unigram", "bpe"])
def test_a_common_word_is_one_piece(method):
    words = {"however": 501, "which": 900, "a" * 5000: 1, "hover": 1}
    assert SubwordEmbedder(words, 6, method).encode(["however", "which"]).lengths.tolist() == [1, 1]


TOKENS = np.array([*range(2, 12), 0, *range(12, 23), 0], np.int32)


@pytest.mark.parametrize("size", [1, 4, 50])
@pytest.mark.parametrize("vary", [False, True])
def test_streams_run_on_and_hold_every_token(size, vary):
    batches = list(epoch := Streams(TOKENS, 3, None, vary).batches(size, np.random.default_rng(0)))
    inputs, targets = (
        np.vstack([getattr(x, part) for x in batches]) for part in ("inputs", "targets")
    )
    assert len(epoch) == len(batches) and [x.is_first for x in batches].index(True) == 0
    assert (inputs[1:] == targets[:-1]).all()
    assert {*zip(inputs.flat, targets.flat, strict=True)} == {
        *zip(np.roll(TOKENS, 1), TOKENS, strict=True)
    }


def test_windows_hold_each_token_once_and_stop_at_the_start_of_its_line():
    batches = list(epoch := Windows(TOKENS, 3, None).batches(4, np.random.default_rng(0)))
    rows = [(*x, y) for b in batches for x, y in zip(b.inputs, b.targets, strict=True)]
    assert len(Windows(TOKENS, 3, None)) == len(rows)
    assert len(epoch) == len(batches) and sorted(row[-1] for row in rows) == sorted(TOKENS)
    assert {(0, 0, 0, 2), (0, 0, 12, 13), (9, 10, 11, 0)} <= set(rows)


class Drifting(nn.Module):
    """Its one weight rises by the learning rate at each of an epoch's two steps."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(()))

    def encode(self, data):
        return Streams(TOKENS, 12, None)

    def loss(self, batch):
        return -self.weight


def epochs_of(scores, **settings):
    settings = {"epochs": len(scores), "batch_size": 1, "lr": 1} | settings
    model, learner = Drifting(), GradientDescent(optimizer=torch.optim.SGD, **settings)
    ends = (x for x in learner.fit(model, None) if x.fraction == 1)
    for score, progress in zip(scores, ends, strict=True):
        learner.hear(score)
        yield progress.scalars["learning_rate"], model.weight.item()


def test_the_schedules_are_those_of_the_papers():
    zaremba = epochs_of([0] * 4, schedule="exponential", decay_after=2)
    assert [rate for rate, _ in zaremba] == [1, 1, 0.5, 0.25]
    kim = epochs_of([-99, -90, -89.5, -80, -81, 0], schedule="plateau", min_gain=1)
    assert [rate for rate, _ in kim] == [1, 1, 1, 0.5, 0.5, 0.25]


def test_averaging_starts_at_a_stall_and_leaves_the_steps_as_they_were():
    assert not has_stalled([1, 3, 2], 1) and has_stalled([3, 4, 2, 9], 1)
    epochs = epochs_of([3, 4, 2, 9, 9], schedule="constant", average_after=1)
    assert [weight for _, weight in epochs] == [2, 4, 6, np.mean([7, 8]), np.mean([7, 8, 9, 10])]
