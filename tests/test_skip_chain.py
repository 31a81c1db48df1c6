"""Links between repeated words, and the head that uses them."""

import itertools

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import dnlp
from dnlp.data.mentions import Mentions
from dnlp.nn import SkipChainHead
from dnlp.tasks.spans import SpanTagging

DOCUMENTS = [["The Ada ran", "in Oslo", "The ADA and Bo", "Bo met Ada"], ["Ada Oslo", "Oslo"]]


def as_columns(documents):
    rows = (["-DOCSTART-", *sentences] for sentences in documents)
    return "".join("".join(f"{x} O\n" for x in row.split()) + "\n" for own in rows for row in own)


def test_links_join_each_name_to_its_last_mention_in_the_document(write):
    corpus = SpanTagging().read(write("a.conll", as_columns(DOCUMENTS)))
    mentions = Mentions.of(corpus, {"the": 5, "The": 2}, 100)
    assert mentions.links(np.arange(15)).tolist() == [[1, 6], [8, 9], [6, 11], [13, 14]]
    assert mentions.links(np.array([14, 12, 13])).tolist() == [[2, 0]]
    batches = mentions.batches(corpus.sentences.lengths, 1, np.random.default_rng(0))
    assert sorted(sorted(x.tolist()) for x in batches) == [[0, 2, 3], [1], [4, 5]]
    assert Mentions.of(corpus, {"the": 5}, 3).links(np.arange(15)).tolist() == [[1, 6], [13, 14]]


def test_inputs_are_documents_of_their_own():
    corpus = SpanTagging().from_inputs(["Ada ran. We saw Ada.", "", "Ada"])
    assert Mentions.of(corpus, {}, 100).links(np.arange(8)).tolist() == [[0, 5]]


def test_loss_and_marginals_match_enumeration():
    torch.manual_seed(0)
    head = SkipChainHead(4, ["O", "B-X", "I-X"], "IOB2").double()
    for weight in head.parameters():
        torch.nn.init.normal_(weight)
    states, lengths, links = torch.randn(2, 3, 4).double(), torch.tensor([3, 2]), np.array([[1, 4]])
    paths = torch.tensor(list(itertools.product(range(3), repeat=5)))
    padded = torch.nn.functional.pad(paths, (0, 1)).view(-1, 2, 3)
    chain = head(states, lengths, links[:0])
    scores = torch.stack([chain.log_prob(x).sum() for x in padded])
    log_probs = (scores + head.skips[paths[:, 1], paths[:, 4]]).log_softmax(0)
    assert_close(head.loss(states, lengths, padded[51], links), -log_probs[51])
    expected = torch.einsum("p,ptc->tc", log_probs.exp(), torch.eye(3).double()[paths])
    assert_close(head(states, lengths, links).marginals.flatten(0, 1)[:5], expected)
    allowed = torch.ones(2, 3, 3, dtype=torch.bool)
    allowed[1, 1, 0] = False
    assert_close(
        head.loss(states, lengths, allowed, links), -log_probs[paths[:, 4] > 0].logsumexp(0)
    )


def test_a_name_takes_its_type_from_another_sentence(write):
    rng = np.random.default_rng(0)

    def documents(count):
        for i in range(count):
            name = "".join(rng.choice(list("abcdefgh"), 6)).title()
            cue, tag = [("mister", "PER"), ("in", "LOC")][i % 2]
            yield f"-DOCSTART- O\n\n{cue} O\n{name} B-{tag}\n\nsee O\n{name} B-{tag}\nnow O\n\n"

    files = {f"data.{x}": write(x, "".join(documents(200))) for x in ("train", "dev", "test")}
    settings = {"model/embedders/chars": "none", "model.encoder.hidden_dim": 8, "learner.lr": 0.03}
    settings |= {"model.embedders.words.singleton_dropout": 0.5, "learner.epochs": 4}
    skip, plain = (dnlp.train(f"ner/{x}", files | settings) for x in ("skip_chain", "lstm_crf"))
    assert skip.metrics["test"]["f1"] > 98 and plain.metrics["test"]["f1"] == pytest.approx(
        75, abs=6
    )
