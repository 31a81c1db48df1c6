"""Sorting mistakes, and what TensorBoard is given."""

import json

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.text.text_plugin import text_array_to_html
from tensorboard.util.tensor_util import make_ndarray

import dnlp
from dnlp.tasks.mistakes import NO_SPAN, review
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging


def record(gold, tags):
    return {
        "tokens": list("abcdefgh")[: len(gold.split())],
        "gold": gold.split(),
        "tags": tags.split(),
    }


@pytest.mark.parametrize(
    ("gold", "tags", "kinds"),
    [
        ("B-X I-X O", "I-X I-X O", []),
        ("B-X I-X O", "B-Y I-Y O", ["wrong type"]),
        ("B-X I-X O", "B-X O O", ["wrong boundary"]),
        ("B-X I-X O", "B-X B-Y O", ["wrong boundary"]),
        ("B-X B-X O", "B-X I-X O", ["wrong boundary"] * 2),
        ("B-X I-X O", "O O B-X", ["missed", "spurious"]),
        ("O _ O", "O B-X O", []),
    ],
)
def test_kinds_of_span_mistake(gold, tags, kinds):
    found = review(SpanTagging(), [record("", ""), record(gold, tags)])
    assert [(x.kind, x.example) for x in found.mistakes()] == [(kind, 1) for kind in kinds]
    assert sum(found.kinds.values()) == len(kinds)


def test_the_worst_come_first_with_their_spans_marked():
    found = review(
        SpanTagging(), [record("B-X O", "O O"), record("B-X I-X O B-Y", "B-Y I-Y B-X B-Y")]
    )
    assert next(found.worst()) == ("2 wrong", 1, "[X a b] c [Y d]", "[Y a b] [X c] [Y d]")
    assert found.outcomes == {("X", NO_SPAN): 1, ("X", "Y"): 1, (NO_SPAN, "X"): 1, ("Y", "Y"): 1}
    tags = review(TokenTagging(), [record("N V _", "N N N")])
    assert list(tags.mistakes()) == [("V taken for N", 0, "a [V b] c", "a [N b] c")]


def test_inspect_accounts_for_every_gold_span(ner_run, cli):
    found = json.loads(cli("inspect", ner_run.dir, "--errors", "--json", "--split", "test")[1])
    scores, kinds = ner_run.metrics["test"], found["kinds"]
    assert len(found["mistakes"]) == sum(kinds.values()) > 0
    lost = scores["spans"] * (1 - scores["recall"] / 100)
    assert sum(kinds.values()) - kinds["spurious"] == pytest.approx(lost)
    out = cli("inspect", ner_run.dir, "--errors")[1]
    assert "dev mistakes" in out and all(kind in out for kind in kinds)
    assert "no dev or test predictions" in cli("inspect", ner_run.dir / "model", "--errors")[2]
    assert "Only the ner/" in cli("inspect", dnlp.train("lm/ngram").dir, "--errors")[2]


def test_a_taggers_views(ner_run):
    events = EventAccumulator(str(ner_run.dir), {"histograms": 0}).Reload()
    tags = events.Tags()
    assert {"best/transitions", "best/dev/confusion", "best/test/confusion"} == set(tags["images"])
    assert {"best/dev/by_label", "best/dev/mistakes", "config"} < set(tags["tensors"])
    for kind in "weights", "gradients":
        for name in "head.crf.weight", "embedders.words.table.weight":
            assert [x.step for x in events.Histograms(f"{kind}/{name}")] == list(range(1, 9))


@pytest.mark.parametrize("recipe", ["tag/hmm", "classify/naive_bayes"])
def test_users_text_stays_text(write, cli, recipe):
    nasty = ["<img/src=x>", "**b**", "[a](http://b)", "\x1b[31m", "\u2028<b>x</b>"]

    def lines(labels):
        rows = (
            {"tokens": [x], "tags": [y], "text": x, "label": y}
            for x, y in zip(nasty, labels * 3, strict=False)
        )
        return "".join(json.dumps(row) + "\n" for row in rows) * 3

    files = {
        "data.train": write("a.jsonl", lines(nasty[:2])),
        "data.dev": write("b.jsonl", lines(nasty[1::-1])),
    }
    run = dnlp.train(recipe, files)
    events = EventAccumulator(str(run.dir)).Reload()
    for name in "mistakes", "by_label", "confusion_table":
        page = text_array_to_html(
            make_ndarray(events.Tensors(f"best/dev/{name}")[0].tensor_proto), True
        )
        assert "&lt;img/src=x&gt;" in page and "**b**" in page
        assert page.count("<") == 4 and page.startswith("<pre><code>")
    out = cli("inspect", run.dir, "--errors", "--top", 20)[1]
    assert "\x1b" not in out and "[a](http://b)" in out
