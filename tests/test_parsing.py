"""Treebanks, binarisation, evalb's scores and the two parsers."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dnlp
from dnlp import UserError
from dnlp.data.constituents import binarize, unbinarize
from dnlp.data.named import SAMPLE, locate
from dnlp.data.readers.trees import as_text, examples_of
from dnlp.features import charts
from dnlp.models.parsing.decoding import ChartDecoder
from dnlp.models.parsing.linear import FeatureParser
from dnlp.structs import Tree
from dnlp.tasks import evalb, mistakes
from dnlp.tasks.base import summed
from dnlp.tasks.parsing import Parsing

WSJ = """( (S
    (NP-SBJ-1 (NP (NNP Ada) ) (SBAR (-NONE- 0) (S (-NONE- *T*-2) )))
    (VP=2 (VBD gave) (ADVP|PRT (RP up) )
      (S-PRP (NP-SBJ (-NONE- *-1) )
        (VP (TO to) (VP (VB rest) (PRN (-LRB- -LRB-) (NN-HL :-RRB-) (-RRB- -RCB-) )))))
    (. .) ))
"""
CLEAN = (
    "( (S (NP (NP (NNP Ada))) (VP (VBD gave) (ADVP (RP up)) (S (VP (TO to) (VP (VB rest) "
    "(PRN (-LRB- -LRB-) (NN-HL :-RRB-) (-RRB- -RCB-)))))) (. .)))"
)
# Each line is a gold tree and a guess. The counts in the test below are those that evalb gives.
SCORED = """
(TOP (S (NP (DT a) (NN b)) (VP (VB c) (PRT (RP d))) (. .)))
(TOP (S (NP (DT a) (NN b)) (VP (VB c) (ADVP (RB d)) (. .))))
(TOP (S (`` ``) (NP (NP (NN a))) (PRN (, ,) (: --)) (VP (VB b) (NP (NN c))) ('' '')))
(TOP (S (NP (`` ``) (NN a)) (, ,) (: --) (VP (VB b) (ADJP (JJ c))) ('' '')))
(TOP (S (NP (NN a)) (VP (VB b) (NP (DT c) (NN d)))))
(TOP (S (NP (NP (NN a))) (NP (VB b) (DT c)) (NN d)))
""".strip().splitlines()


def written(example, root=""):
    return as_text(example.tokens, example.tags, example.brackets, root)


def scores(gold, guessed):
    return evalb.metrics(
        summed(evalb.statistics(gold, (x.tags for x in guessed), (x.brackets for x in guessed)))
    )


def assert_survives(example):
    spans, length = list(binarize(example.brackets, len(example.tokens))), len(example.tokens)
    assert unbinarize(spans) == example.brackets
    matrix = torch.full((1, length, length), -1)
    matrix[0, [x[0] for x in spans], [x[1] for x in spans]] = 0
    assert Tree(torch.zeros(1, length, length, 1)).loss(matrix).isfinite()  # So it is binary.
    [again] = examples_of([written(example)], "again")
    assert written(again) == written(example) and again.brackets == example.brackets


@pytest.fixture(scope="module", params=["lstm_crf", "crf"])
def parser(request, tmp_path_factory):
    small = ["model.encoder.hidden_dim=32", "learner.epochs=8", "learner.lr=0.01"]
    small += ["learner.batch_size=4"]
    settings = small if request.param == "lstm_crf" else ["learner.epochs=1"]
    return dnlp.train(
        f"parse/{request.param}", [*settings, f"run_dir={tmp_path_factory.mktemp('p')}"]
    )


def test_traces_and_function_tags_are_removed():
    [example] = examples_of(WSJ.splitlines(), "wsj")
    assert written(example) == CLEAN and example.tokens[5:8] == ["(", ":-RRB-", "}"]


def test_unary_chains_and_wide_phrases_become_binary():
    [example] = examples_of(["(TOP (S (VP (VB a) (NP (NN b)) (PP (IN c) (NN d)))))"], "tree")
    assert list(binarize(example.brackets, 4)) == [
        (0, 3, "S VP"), (0, 0, "(VP)"), (1, 3, "(VP)"), (1, 1, "NP"),
        (2, 3, "PP"), (2, 2, "(PP)"), (3, 3, "(PP)"),
    ]  # fmt: skip


def phrases(children):
    labels = st.sampled_from(["NP", "S", "S+NP", "@NP", "∅"])
    return st.builds("({} {})".format, labels, st.lists(children, min_size=1).map(" ".join))


@given(st.lists(st.recursive(st.just("(T w)"), phrases, max_leaves=8), min_size=1, max_size=3))
def test_any_tree_or_forest_survives_binarisation(trees):
    [example] = examples_of([text := f"( {' '.join(trees)})"], "tree")
    assert written(example) == text
    assert_survives(example)


def test_every_tree_of_the_wsj_sample_survives(real_data):
    real_data("wsj-sample")
    parts = [Parsing().read(locate(f"named:wsj-sample/{x}.mrg")) for x in ("train", "dev", "test")]
    assert list(map(len, parts)) == [3396, 273, 245]
    for example in (example for part in parts for example in part.examples):
        assert_survives(example)


def test_scores_follow_evalb():
    trees = examples_of(SCORED, "trees")
    found = scores(trees[::2], trees[1::2])
    assert (found["spans"], found["sentences"]) == (13, 3)
    assert (found["recall"], found["precision"]) == pytest.approx((900 / 13, 900 / 12))
    assert (found["sentence_accuracy"], found["tag_accuracy"]) == pytest.approx((100 / 3, 900 / 11))


@pytest.mark.skipif(not shutil.which("evalb"), reason="evalb is not installed")
def test_scores_agree_with_evalb_itself(write, parser):
    records = list(map(json.loads, (parser.dir / "predictions/test.jsonl").open()))
    gold = [*SCORED[::2], *(x["gold"] for x in records)]
    guessed = [*SCORED[1::2], *(x["tree"] for x in records)]
    deleted = "".join(f"DELETE_LABEL {x}\n" for x in ["TOP", ",", ":", "``", "''", "."])
    files = [write(name, "\n".join(x) + "\n") for name, x in [("gold", gold), ("ours", guessed)]]
    settings = write("collins.prm", f"LABELED 1\nEQ_LABEL ADVP PRT\n{deleted}")
    report = subprocess.check_output(["evalb", "-p", settings, *files], text=True)
    found = scores(examples_of(gold, "gold"), examples_of(guessed, "ours"))
    names = {"Recall": "recall", "Precision": "precision", "FMeasure": "f1"}
    names |= {"Complete match": "sentence_accuracy", "Tagging accuracy": "tag_accuracy"}
    for theirs, ours in names.items():
        assert re.search(rf"{theirs} += +(\S+)", report)[1] == f"{found[ours]:.2f}"


def test_mistakes_are_sorted_by_kind():
    records = [{"gold": x, "tree": y} for x, y in zip(SCORED[::2], SCORED[1::2], strict=True)]
    review = mistakes.review(Parsing(), records)
    assert review.kinds == {"wrong type": 1, "wrong boundary": 1, "missed": 2, "spurious": 1}
    [crossed] = [x for x in review.mistakes() if x.kind == "wrong boundary"]
    assert crossed[2:] == ("a b [NP c d]", "a [NP b c] d")


def test_the_feature_parsers_gradient_is_that_of_its_loss():
    task = Parsing()
    task.fit(corpus := task.read(SAMPLE / "dev.mrg"))
    templates = "word + first(column(pos)) + after(word) + rough_length * last(word) + span_shape"
    model = FeatureParser(task, templates)
    data, rng = model.encode(corpus), np.random.default_rng(0)
    start, direction = rng.normal(size=(2, len(model.weights))) * model.free

    def evaluate(step):
        model.weights[:], gradient = 0.1 * start + step * direction, model.layout.zeros()
        return sum(model.add_gradient(data, x, gradient) for x in data.blocks), gradient

    slope = (evaluate(1e-3)[0] - evaluate(-1e-3)[0]) / 2e-3
    assert len(data.blocks) > 1 and slope == pytest.approx(evaluate(0)[1] @ direction, rel=2e-3)


def test_each_span_has_its_own_features():
    corpus = Parsing().from_inputs([["a", "b", "c"], ["d"]])
    features = dnlp.features.Features("first(word) * after(word) + rough_length")
    charts.fit(features, corpus, np.array([0, 0, 1, 3]), np.array([0, 2, 2, 3]))
    rows = charts.finder(features, corpus)(corpus.sentences.offsets)
    names = [features.names(x) for x in np.split(rows.values, rows.offsets[1:-1]) if len(x)]
    assert [[name.replace("(word", "").split("=", 1)[1] for name in x] for x in names] == [
        ["a & last[1])=b", "1"], ["2"], ["a & last[1])=</s>", "3"],
        ["1"], ["b & last[1])=</s>", "2"], ["1"], ["d & last[1])=</s>", "1"],
    ]  # fmt: skip


def decoded(labels, odds, length, method):
    chart = Tree(torch.tensor(odds).log().repeat(1, length, length, 1)).chart
    (decoder := ChartDecoder(labels, method)).add(chart, np.arange(length))
    return decoder.parses(np.zeros(length))


def test_posterior_decoding_adds_up_the_chains_that_hold_a_phrase():
    labels, odds = ["(S)", "NP", "NP NP", "S NP"], [0.4, 0.25, 0.15, 0.2]
    assert decoded(labels, odds, 2, "viterbi").labels == ["NP"]
    found = decoded(labels, odds, 2, "posterior")
    assert found.labels == ["NP"] * 3 and found.probabilities == pytest.approx([1, 0.6, 0.6])


@pytest.mark.parametrize("method", ["viterbi", "posterior"])
def test_a_sentence_is_a_phrase_unless_a_forest_is_likeliest(method):
    labels = ["(S)", "()", "S", "SQ", "NP"]
    assert decoded(labels, [0.9, 0.01, 0.03, 0.04, 0.02], 1, method).labels == ["SQ"]
    assert decoded(labels, [0.1, 0.5, 0.1, 0.2, 0.1], 1, method).labels == []


def test_parsers_learn_the_sample(parser):
    assert parser.metrics["test"]["f1"] > 85 and parser.metrics["test"]["tag_accuracy"] > 90
    assert dnlp.load(parser.dir).evaluate(SAMPLE / "test.mrg") == parser.metrics["test"]
    assert parser.model.evaluate(SAMPLE / "test.mrg", "viterbi")["f1"] > 85


def test_gold_tags_are_not_input(parser, write):
    masked = re.sub(r"\((NN|DT|VBD) ", "(JJ ", (SAMPLE / "test.mrg").read_text())
    assert parser.model.evaluate(write("a.mrg", masked))["f1"] == parser.metrics["test"]["f1"]


def test_raw_text_gets_a_line_of_trees_for_each_line(parser, cli, write):
    texts = [
        "The pilot found the map.",
        "",
        "She slept (twice). He waited :) [again]",
        "the " * 120,
    ]
    status, out, _ = cli("predict", parser.dir, write("a.txt", "\n".join(texts)))
    trees = [examples_of([line], "out") for line in out.splitlines()]
    assert status == 0 and list(map(len, trees)) == [1, 0, 2, 1]
    assert out.startswith("(TOP (S (NP (DT The) (NN pilot)) (VP (VBD found) (NP (")
    assert "".join(word for x in trees[2] for word in x.tokens) == texts[2].replace(" ", "")
    records = parser.model.predict(texts)
    assert [x["tree"] for x in records] == out.splitlines() == parser.model.tag(texts)
    assert [parser.model.predict([x])[0]["tree"] for x in texts] == out.splitlines()
    subject = {"label": "NP", "text": "The pilot", "start": 0, "end": 9}
    assert records[0]["spans"][1] == subject | {"probability": pytest.approx(0.9, abs=0.1)}
    [odd] = examples_of(parser.model.tag([["New York", "", "a\tb"]]), "out")
    assert odd.tokens == ["New\xa0York", "\xa0", "a\xa0b"] and parser.model.predict([]) == []


def test_other_inputs_and_outputs(parser, cli, write):
    expected = cli("predict", parser.dir, SAMPLE / "test.mrg")[1]
    text = (SAMPLE / "test.mrg").read_text()
    spread = "\ufeff" + text.replace(" (", "\r\n\t(").replace("(TOP", "(")
    assert cli("predict", parser.dir, write("trees.txt", spread))[1] == expected
    line = write("a.jsonl", '{"id": 7, "text": "She slept.", "tree": "mine"}')
    record = json.loads(cli("predict", parser.dir, line)[1])
    assert (record["id"], record["gold_tree"]) == (7, "mine") and "slept" in record["tree"]
    assert "(TOP" in cli("predict", parser.dir, write("b.txt", "(She slept) early.\n"))[1]
    assert "no --format csv" in cli("predict", parser.dir, line, "--format", "csv")[2]
    status, _, err = cli("predict", parser.dir, write("long.txt", "Fine.\n" + "a " * 501))
    assert status == 1 and "long.txt:2: a sentence of 501 tokens" in err


def test_a_folder_or_an_archive_is_its_files_joined(write):
    lines = (SAMPLE / "dev.mrg").read_text().splitlines()
    files = [write(f"bank/0{i}/a.mrg", "\n".join(x)) for i, x in enumerate([lines[:9], lines[9:]])]
    with zipfile.ZipFile("bank.zip", "w") as archive:
        for file in [*files, write("bank/README", "Trees.")]:
            archive.write(file)
    for path in "bank", "bank.zip":
        assert [written(x, "TOP") for x in Parsing().read(path).examples] == lines
    write("bank/02/b.mrg", "(S (NN a))\n(S (NN b)")
    with pytest.raises(UserError, match=r"b\.mrg:2: the tree that starts here is never closed"):
        Parsing().read("bank")


@pytest.mark.parametrize("wrapper", ["{}", "( {})", "(ROOT {})", "(S1 {})"])
def test_output_has_the_training_files_outer_bracket(write, cli, wrapper):
    tree = wrapper.format("(S (NP (PRP We)) (VP (VBD won) (NP (# #))))")
    write("bank/a.txt", f"*x* Notice *x*\n\n# id = 1\n{tree}\n")
    run = dnlp.train("parse/crf", {"data.train": "bank", "data.test": "bank", "learner.l2": 0.01})
    assert run.metrics["test"]["spans"] == 4
    assert cli("predict", run.dir, "bank")[1] == tree + "\n"


def test_quotes_are_read_as_the_treebank_has_them(write):
    task = Parsing()
    task.fit(task.read(write("a.mrg", "(S (`` ``) (NN a) ('' ''))")))
    corpus = task.leaves.in_its_own_quotes(task.from_inputs(['"a" “a” "a']))
    assert corpus.examples[0].tokens == ["``", "a", "''"] * 2 + ["``", "a"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("parse/crf data=sample", "needs bracketed trees"),
        ("parse/crf task.max_length=5", "over the limit of 5"),
        ("parse/crf model.features.extra=column(lemma)", "needs a 'lemma'"),
        ("parse/lstm_crf model/head=crf", "model/head=tree"),
        ("ner/lstm_crf model/head=tree", "parse/"),
        ("ner/lstm_crf task=trees", "no model for Parsing"),
    ],
)
def test_mistakes_leave_no_run(cli, words, message):
    status, _, err = cli("train", *words.split())
    assert status == 1 and message in err and not list(Path().rglob("config.yaml"))


def test_trees_are_drawn_and_runs_compare(parser, cli):
    events = EventAccumulator(str(parser.dir)).Reload()
    assert len([x for x in events.Tags()["images"] if x.startswith("best/dev/trees/")]) == 6
    assert cli("inspect", parser.dir)[0] == 0 == cli("inspect", parser.dir, "--errors")[0]
    other = dnlp.train("parse/crf", {"learner.epochs": 1, "learner.iterations": 2})
    status, out, _ = cli("compare", parser.dir, other.dir)
    assert status == 0 and f"{other.metrics['test']['f1']:.2f}" in out


def test_init_keeps_old_labels_and_adds_new_ones(write):
    small = {"model.encoder.hidden_dim": 8, "learner.epochs": 1}
    old = dnlp.train("parse/lstm_crf", small)
    write("new.mrg", "(TOP (FRAG (UH Oh) (. !)))\n" * 3)
    settings = {"init": old.dir, "data.train": "new.mrg", "learner.lr": 0, "data.holdout": 0}
    new = dnlp.train("parse/lstm_crf", small | settings).model
    size = len(old.model.task.labels)
    assert new.task.labels[size:] == ["(FRAG)", "FRAG"]
    assert torch.equal(new.model.spans.labels.weight[:size], old.model.model.spans.labels.weight)


@pytest.mark.parametrize("recipe", ["parse/crf", "topics/lda", "topics/nmf"])
def test_predicting_without_a_network_needs_no_torch(recipe):
    run = dnlp.train(recipe, {"learner.epochs": 1})
    script = f"import sys, dnlp; dnlp.load('{run.dir}').predict(['A map']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ)
    assert "numpy" in modules.split() and "torch" not in modules.split()
