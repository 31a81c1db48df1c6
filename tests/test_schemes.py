"""Tag schemes, span labels and metrics."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from seqeval.scheme import IOBES

from dnlp import UserError
from dnlp.data.arrays import Column, offsets_of
from dnlp.data.corpus import Corpus, Example
from dnlp.data.schemes import SCHEMES, allowed_transitions, find_spans, well_formed, write_tags
from dnlp.tasks.base import score
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import Tagging, TokenTagging

BIOES = ["O"] + [f"{prefix}-{kind}" for kind in "XY" for prefix in "BIES"]


def column(sentences):
    rows = [sentence.split() for sentence in sentences]
    return Column.from_strings(itertools.chain(*rows)), offsets_of(list(map(len, rows)))


def triples(spans):
    return list(zip(spans.first, spans.last, spans.labels.strings(), strict=True))


def corpus(*sentences):
    rows = [sentence.split() for sentence in sentences]
    return Corpus([Example([f"w{i}" for i in range(len(row))], row) for row in rows])


def evaluate(gold, predicted, task=None, train=("B-X I-X O B-Y",)):
    task = task or SpanTagging()
    task.fit(corpus(*train))
    ids = column(predicted)[0].ids_in(task.labels)
    return score(task, corpus(*gold), Tagging.empty(len(ids))._replace(ids=ids))


def test_iob1_parts_neighbours_with_b():
    assert triples(find_spans(*column(["I-LOC I-LOC B-LOC"]))) == [(0, 1, "LOC"), (2, 2, "LOC")]


def test_spans_stop_at_sentence_ends_and_types_may_hold_dashes():
    spans = find_spans(*column(["I-WORK-OF-ART", "", "I-WORK-OF-ART B I"]))
    assert triples(spans) == [(0, 0, "WORK-OF-ART"), (1, 1, "WORK-OF-ART"), (2, 3, "")]


sentences = st.lists(st.lists(st.sampled_from(BIOES), min_size=1, max_size=8), min_size=1)


@given(sentences, st.sampled_from(list(SCHEMES)))
def test_spans_survive_every_scheme_and_are_written_legally(rows, scheme):
    tags, offsets = column(map(" ".join, rows))
    spans = find_spans(tags, offsets)
    written = write_tags(spans, offsets, scheme)
    assert triples(find_spans(written, offsets)) == triples(spans)
    allowed = allowed_transitions(written.types, scheme)
    for start, stop in itertools.pairwise(offsets):
        path = [-1, *written.ids[start:stop], -1]
        assert allowed[path[:-1], path[1:]].all()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_allows_one_path_for_each_set_of_spans(scheme):
    tags = ["O"] + [f"{prefix}-{kind}" for kind in "XY" for prefix in {"B", *SCHEMES[scheme]}]
    allowed = allowed_transitions(tags, scheme).astype(int)
    paths = allowed[-1, :-1] @ np.linalg.matrix_power(allowed[:-1, :-1], 2) @ allowed[:-1, -1]
    assert paths == 41  # f(n) = f(n - 1) + 2 (f(n - 1) + ... + f(0)) gives 1, 3, 11, 41.


pairs = st.tuples(st.sampled_from(BIOES), st.sampled_from(BIOES))


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(pairs, min_size=1, max_size=8), min_size=1, max_size=6))
def test_f1_agrees_with_seqeval(rows):
    gold, predicted = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
    ours = evaluate(map(" ".join, gold), map(" ".join, predicted))
    for name in "f1", "precision", "recall":
        theirs = getattr(seqeval, f"{name}_score")
        assert ours[name] == pytest.approx(100 * theirs(gold, predicted))
        by_type = [scores[name] for scores in ours["by_type"].values()]
        assert by_type == pytest.approx(100 * theirs(gold, predicted, average=None))


@given(sentences)
def test_strict_reading_agrees_with_seqeval(rows):
    from seqeval.scheme import Entities

    for row in rows:
        theirs = [(x.start, x.end - 1, x.tag) for x in Entities([row], IOBES).entities[0]]
        assert triples(well_formed(*column([" ".join(row)]), "BIOES")) == theirs


def test_the_report_names_its_mode():
    lenient = evaluate(["B-X I-X"], ["I-X I-X"])
    strict = evaluate(["B-X I-X"], ["I-X I-X"], SpanTagging(strict=True))
    assert (lenient["f1"], lenient["mode"]) == (100, "conlleval")
    assert (strict["f1"], strict["mode"]) == (0, "strict")


def test_merged_spans_score_nothing():
    assert evaluate(["B-X E-X B-X E-X"], ["B-X I-X I-X E-X"])["f1"] == 0


def test_no_spans_score_zero_and_counts_are_summed_over_the_corpus():
    assert evaluate(["O"], ["O"])["f1"] == evaluate(["B-X"], ["O"])["precision"] == 0
    assert evaluate(["B-X B-X B-X", "B-X"], ["S-X S-X S-X", "O"])["recall"] == 75


def test_a_type_missing_from_training_is_warned_of_and_missed(caplog):
    task = SpanTagging()
    metrics = evaluate(["B-X B-NEW"], ["S-X O"], task)
    task.check(corpus("O", "B-X B-NEW"))
    assert "input:2" in caplog.text and "B-NEW" in caplog.text
    assert (metrics["recall"], metrics["by_type"]["NEW"]["recall"]) == (50, 0)


def test_parts_of_speech_are_whole_labels():
    metrics = evaluate(["ADJ INTJ NEW _"], ["ADJ ADJ ADJ ADJ"], TokenTagging(), ["ADJ", "INTJ"])
    expected = {"accuracy": 100 / 3, "unseen_accuracy": 0, "tokens": 3, "unseen_tokens": 2}
    assert metrics == expected


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("IOB1", "I-X I-X B-X O I-Y"),
        ("IOB2", "B-X I-X B-X O B-Y"),
        ("BIOES", "B-X E-X S-X O S-Y"),
        ("BILOU", "B-X L-X U-X O U-Y"),
    ],
)
def test_any_scheme_trains_as_bioes_and_comes_back_as_it_was(scheme, tags):
    task, data = SpanTagging(), corpus(tags)
    task.fit(data)
    ids = task.targets(data).ids
    assert task.scheme == scheme
    assert [task.labels[i] for i in ids] == ["B-X", "E-X", "S-X", "O", "S-Y"]
    assert task.predicted_tags(data, Tagging(ids, ids, ids)).strings() == tags.split()


@pytest.mark.parametrize(
    "bad",
    [("B-X I-X", "B-Y", "B-X O I-X"), ("S-X", "B-X E-X", "B-X I-X O"), ("B-X", "O", "O _ O I-X")],
)
def test_an_illegal_gold_path_is_reported_at_load_or_repaired(bad):
    with pytest.raises(UserError, match=r"input:3: .* cannot follow .*task.repair"):
        SpanTagging().fit(corpus(*bad, *bad[:2]))
    task = SpanTagging(repair=True)
    task.fit(corpus(*bad, *bad[:2]))
    assert "S-X" in task.labels


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-X _ O", ["B-X S-X", " ".join(BIOES), "O"]),
        ("_ I-X B-Y", [" ".join(BIOES), "E-X", "S-Y"]),
        ("B-X|B-Y O", ["S-X S-Y", "O"]),
        ("B-X|B-Y I-X|I-Y", ["B-X S-X B-Y S-Y", "I-X E-X I-Y E-Y"]),
    ],
)
def test_partial_labels_leave_open_what_they_do_not_say(tags, expected):
    task = SpanTagging()
    task.fit(corpus(tags, "B-X I-X B-Y O"))
    mask = task.targets(corpus(tags))[np.arange(len(expected))]
    allowed = [{BIOES[i] for i in np.flatnonzero(row)} for row in mask]
    assert allowed[:-1] == [set(x.split()) for x in expected[:-1]]
    assert allowed[-1] == {tag for tag in expected[-1].split() if tag[0] in "OES"}


def test_partial_labels_that_nothing_satisfies_are_reported():
    with pytest.raises(UserError, match="input:2: no way of filling in"):
        SpanTagging().fit(corpus("B-X B-Y B-Z", "B-X|B-Y I-Z"))


def test_the_unknown_tag_in_place_of_o_is_refused():
    with pytest.raises(UserError, match="no token is tagged O"):
        SpanTagging().fit(corpus("B-X _ _"))


def test_spans_that_touch_unlabelled_tokens_are_not_scored():
    metrics = evaluate(["B-X O B-X _ O _"], ["S-X O B-X E-X O S-Y"])
    assert (metrics["f1"], metrics["spans"]) == (100, 1)
