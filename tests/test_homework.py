"""The course's files: its formats, the stand-in for homework 2, and Kaggle submissions."""

import re
import zipfile
from pathlib import Path

import pytest

import dnlp
from dnlp import UserError
from dnlp.tasks.kaggle import span_rows
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging

TREES = (
    "( (S \n    (NP-SBJ (NNP Ada) (-NONE- *T*-1) )\n    (VP (VBD ran))))\n"
    "((S (-LRB- -LCB-) (NNP Ada)))\n"
)
TAGGED = "1\t1\tAda\tNNP\n2\t2\tran\tVBD\n\n3\t1\t{\t(\n4\t2\tAda\tNNP\n"


def test_trees_give_their_tagged_words(write):
    trees = TokenTagging().read(write("a.mrg", TREES)).examples
    assert [(x.tokens, x.tags, list(x.lines)) for x in trees] == [
        (["Ada", "ran"], ["NNP", "VBD"], [2, 3]),
        (["{", "Ada"], ["(", "NNP"], [4, 4]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TREES[:-3], "a.mrg:4: .* never closed"),
        (TREES + ")", "a.mrg:5: .* outside any tree"),
        ("(S (NP New York) (VBD ran))", "a.mrg:1: a bracket must hold"),
        ("(S Ada (VBD ran))", "a.mrg:1: a bracket must hold"),
        ("(S (NNP) (VBD ran))", "a.mrg:1: a bracket must hold"),
    ],
)
def test_broken_trees(write, text, message):
    with pytest.raises(UserError, match=message):
        TokenTagging().read(write("a.mrg", text))


@pytest.fixture
def hw2(write):
    write("data/cs287/hw2/dev.tags.txt", TAGGED)
    write("data/cs287/hw2/tags.dict", "NNP\t1\nVBD\t15\n(\t37\n")
    Path("data/wsj-sample").mkdir()
    with zipfile.ZipFile("data/wsj-sample/treebank.zip", "w") as archive:
        for name in "README", "combined/a.mrg", "combined/b.mrg":
            archive.writestr(f"treebank/{name}", TREES)


def test_homework_2_says_when_it_trains_on_the_stand_in(cli, hw2, write, caplog):
    status, out, _ = cli("train", "hw2/naive_bayes", "run_dir=a")
    assert status == 0 and "stand-in" in out and "Training on 4 sentences" in caplog.text
    assert "stand-in" in dnlp.train("a/config.yaml").metrics["note"]
    assert "No such file" in cli("train", "hw2/naive_bayes", "data.train=mistyped.txt")[2]
    other = {"data.train": "named:sample/dev.jsonl", "data.columns": None, "data.dev": None}
    assert "note" not in dnlp.train("tag/hmm", {"data": "hw2"} | other).metrics
    write("data/cs287/hw2/train.tags.txt", TAGGED)
    status, out, _ = cli("train", "hw2/naive_bayes")
    assert status == 0 and "stand-in" not in out and "Training on 2 sentences" in caplog.text


def test_homework_2s_submission(cli, hw2, write):
    run = dnlp.train("hw2/logistic")
    Path("data/cs287/hw2/tags.dict").unlink()
    write("test.tags.txt", "7\t1\tAda\t_\n8\t2\tran\t_\n\n9\t1\t{\t_\n\n")
    out = cli("predict", run.dir, "test.tags.txt", "--format", "kaggle")[1]
    assert out == "ID,Class\n7,1\n8,15\n9,37\n"


def test_a_token_submission_needs_numbers_for_the_tags(cli, write):
    run = dnlp.train("tag/hmm")
    status, out, err = cli("predict", run.dir, write("a.txt", "Hi there."), "--format", "kaggle")
    assert (status, out) == (1, "") and "task.tag_ids" in err


def test_homework_5s_submission(cli, write):
    rows = ["1 1 Ada I-PER", "2 2 King I-PER", "3 3 saw O", "4 4 Rome I-=LOC", "", "5 1 saw O", ""]
    text = "\n".join([*rows, "6 1 Rome I-=LOC"])
    for split in "train", "dev":
        write(f"data/cs287/hw5/{split}.num.txt", text.replace(" ", "\t"))
    write("test.num.txt", "\n".join(line.rpartition(" ")[0] for line in text.split("\n")))
    out = cli("predict", dnlp.train("hw5/hmm").dir, "test.num.txt", "--format", "kaggle")[1]
    assert out == "ID,Labels\n1,PER-1-2 =LOC-4\n2,\n3,'=LOC-1\n"


def test_missing_course_files_are_explained():
    with pytest.raises(UserError, match=r"github\.com/CS287/HW5"):
        dnlp.train("hw5/hmm")


def test_only_some_types_of_span(write):
    task = SpanTagging(types=["NP"])
    corpus = task.read(write("a", "He B-NP\nhas B-VP\nrun I-VP\nit B-NP|B-VP\n"))
    assert corpus.examples[0].tags == ["B-NP", "O", "O", "B-NP|O"]
    with pytest.raises(UserError, match="types has PP"):
        SpanTagging(types=["PP"]).fit(corpus)


def test_gold_spans_give_the_courses_own_answer_file(real_data):
    folder, task = real_data("cs287/hw5"), SpanTagging()
    dev = task.read(folder / "dev.num.txt", columns=["id", "position", "word", "tag"])
    rows = list(span_rows(dev, task.gold_spans(dev)))
    answers = (folder / "dev_kaggle.txt").read_text().splitlines()
    # The course's file lacks the last row, and joins neighbouring names of different types.
    differing = [(a, b) for a, b in zip(rows[:-1], answers, strict=True) if a != b]
    assert len(differing) < 30
    assert all(re.findall(r"\d+", a) == re.findall(r"\d+", b) for a, b in differing)


def test_the_courses_layout_is_not_forced_on_another_file(cli, write):
    words = ["Ada", "saw", "the", "old", "city", "of", "Rome", "in", "late", "May"]
    for split in "train", "dev":
        rows = (f"{i} {i} {x} {'I-X' if x.istitle() else 'O'}\n" for i, x in enumerate(words, 1))
        write(f"data/cs287/hw5/{split}.num.txt", "".join(rows))
    write("other.conll", "".join(f"{word} NN I-NP O\n" for word in words))
    run = dnlp.train("hw5/hmm")
    assert "another column" in cli("evaluate", run.dir, "other.conll")[2]
    assert cli("evaluate", run.dir, "other.conll", "--columns", "word,pos,chunk,tag")[0] == 0
