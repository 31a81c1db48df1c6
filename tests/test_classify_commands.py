"""Classifiers through the commands: users' files in, and files for users out."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dnlp

ROWS = [("id", "body", "stars")] + [
    (i, f"{word}, so\n{word} number {i}", stars)
    for i, (word, stars) in enumerate([("good", 5), ("bad", -1), ("great", 5), ("awful", -1)] * 5)
]


def table(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviews")
    (folder / "a.csv").write_text(table(ROWS), newline="")
    settings = {"data.train": folder / "a.csv", "data.text": "body", "data.label": -1}
    return dnlp.train("classify/svm", settings | {"run_dir": folder / "run"}).dir


def test_a_table_comes_back_with_one_more_column(cli, run, write):
    rows = [("body", "predicted"), ("good\nfilm", "=1+1"), ("@bad; bad", "-3"), ("", "great")]
    status, out, _ = cli("predict", run, write("new.csv", table(rows, delimiter=";")))
    assert status == 0 and [*csv.reader(io.StringIO(out), delimiter=";")][:3] == [
        ["body", "predicted", "predicted_2"],
        ["good\nfilm", "'=1+1", "5"],
        ["'@bad; bad", "-3", "-1"],
    ]
    assert out.count("\n") == 5


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "good\n\nbad\n", []),
        ("a.csv", "body\ngood\n\nbad\n", []),
        ("a.csv", "text\ngood\n\nbad\n", []),
        ("a.csv", "x,opinion\n1,good\n2,\n3,bad\n", ["--text", "opinion"]),
        ("a.tsv", "1\tgood\n2\t\n3\tbad\n", ["--text", "1"]),
        ("a.txt", "id,body\n1,good\n2,\n3,bad\n", []),
        ("a.test", "5 good\n5\n-1 bad\n", []),
        ("a.txt", "__label__5 good\n\n__label__5 bad\n", []),
        ("a.jsonl", '{"body": "good"}\n{"body": ""}\n{"text": "bad"}\n', []),
    ],
)
def test_each_input_gets_one_record(cli, run, write, name, content, options):
    out = cli("predict", run, write(name, content), "--format", "jsonl", *options)[1]
    records = [json.loads(line) for line in out.splitlines()]
    expected = dnlp.load(run).predict(["good", [], {"text": "bad"}])
    assert [{"label": x["label"], "score": x["score"]} for x in records] == expected
    assert (expected[0]["label"], expected[2]["label"]) == ("5", "-1")


def test_the_other_outputs(cli, run, write):
    write("a.txt", "=good\nbad\n")
    assert cli("predict", run, "a.txt")[1] == "5\n-1\n"
    assert cli("predict", run, "a.txt", "--format", "kaggle")[1] == "ID,Category\n1,1\n2,2\n"
    assert cli("predict", run, "a.txt", "--format", "csv")[1].startswith(
        "text,predicted,score\n'=good,5,"
    )
    record = json.loads(
        cli("predict", run, write("a.jsonl", '{"body":"bad","label":3,"score":9}'))[1]
    )
    assert (record["label"], record["gold"], record["input_score"]) == ("-1", 3, 9)
    write("mail/x.txt", "good\ngood")
    assert cli("predict", run, "mail")[1].startswith("file\tpredicted\tscore\nx.txt\t5\t")


def test_a_long_input_has_one_header_and_unbroken_ids(cli, run, write):
    write("a.csv", "body\n" + "good film number one\nbad\n" * 30_000)
    assert (
        cli("predict", run, "a.csv")[1]
        == "body,predicted\n" + "good film number one,5\nbad,-1\n" * 30_000
    )
    assert cli("predict", run, "a.csv", "--format", "kaggle")[1].endswith("\n59999,1\n60000,2\n")


def test_predict_answers_before_its_input_ends_and_without_torch(run):
    command = [sys.executable, "-X", "importtime", "-m", "dnlp", "predict", run, "-"]
    with (
        Path("imports").open("w") as imports,
        subprocess.Popen(command, stdin=-1, stdout=-1, stderr=imports, text=True) as process,
    ):
        for text, label in ("good", "5\n"), ("bad", "-1\n"):
            print(text, file=process.stdin, flush=True)
            assert process.stdout.readline() == label
    assert "torch" not in Path("imports").read_text()


@pytest.mark.parametrize("recipe", ["naive_bayes", "logistic", "nbsvm", "fasttext", "cnn", "lstm"])
def test_an_empty_text_a_lone_class_and_a_new_label(cli, caplog, write, recipe):
    write("train.csv", table([*ROWS, (20, "", 5), (21, "so so", "[red]")]))
    write("test.csv", table([ROWS[0], (0, "", 5), (1, "good", "new")]))
    data = "data.train=train.csv data.test=test.csv data.text=body data.label=stars run_dir=run"
    status, out, _ = cli("train", f"classify/{recipe}", *data.split())
    err = caplog.text
    assert status == 0 and "new" in out
    assert "only one training text: '[red]'" in err and "test.csv:3: labels that are not" in err
    trained = dnlp.load("run")
    assert trained.task.labels == ["5", "-1", "[red]"]
    scores = trained.evaluate("test.csv")
    assert scores["texts"] == 2 and scores["by_class"]["new"]["recall"] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("classify/svm data.train=a.csv", "no column 'text'"),
        ("classify/svm data.train=a.csv data.text=body data.label=star", "Did you mean 'stars'"),
        ("classify/svm data.train=a.csv data.columns=[a,b]", "data.text and data.label"),
        ("classify/svm data.train=one.csv", "two classes"),
        ("classify/svm data.train=ids.csv", "label of its own"),
        ("classify/svm data.train=empty.csv", "every text is empty"),
        ("classify/svm task.class_weights={sprot:2}", "Did you mean 'sport'"),
        ("classify/svm task.class_weights={sport:0}", "above 0"),
        ("classify/svm model.loss=multiclass_hinge", "learner=sgd"),
        ("classify/svm learner=gradient", "cannot train"),
        ("classify/svm task=tokens", "classify/ recipe"),
        ("classify/svm data.relabel={sprot:x}", "Did you mean 'sport'"),
        ("classify/svm data.train=lone.csv data.folds=2", "only one text"),
        ("classify/svm data.folds=1", "2 or more"),
        ("classify/svm data.folds=999", "cannot fill"),
        ("classify/svm data=sample data.test_holdout=0.2", "both set"),
        ("ner/crf data.text=body", "classify/ recipe"),
        ("ner/crf task=classes", "classify/ recipe"),
        ("ner/lstm task=classes", "classify/ recipe"),
    ],
)
def test_a_mistake_names_its_cause(cli, write, words, message):
    write("a.csv", table(ROWS))
    write("one.csv", "text,label\na,x\nb,x")
    write("lone.csv", "text,label\na,x\nb,x\nc,x\nd,y")
    write("empty.csv", "text,label\n,x\n,y")
    write("ids.csv", "text,label\n" + "".join(f"a,{i}\n" for i in range(40)))
    status, out, err = cli("train", *words.split())
    assert (status, out) == (1, "") and message in err.splitlines()[-1]
    assert not Path("runs").exists()


@pytest.mark.parametrize("separator", [",", ";", "|", "tab"])
def test_a_separator_and_a_spaced_name_need_no_quotes(cli, write, separator):
    rows = [("Texte (fr)", "étoiles"), ("bon", 1), ("nul", 2)]
    write("a.csv", table(rows, delimiter=separator.replace("tab", "\t")))
    words = f"data.separator={separator}", "data.text=Texte (fr)", "data.label=étoiles"
    assert cli("train", "classify/svm", "data.train=a.csv", *words, "run_dir=run")[0] == 0
    assert dnlp.load("run").evaluate("a.csv")["accuracy"] == 100


def test_relabelling_is_remembered(write):
    data = {
        "data.train": write("a.csv", table([*ROWS, (0, "meh", 3)])),
        "data.text": 1,
        "data.label": 2,
    }
    run = dnlp.train("classify/svm", data | {"data.relabel": {5: "up", 3: None}})
    assert run.model.evaluate("a.csv")["confusion"] == {"-1": {"-1": 10}, "up": {"up": 10}}


def test_inspect(cli, run):
    status, out, _ = cli("inspect", run)
    assert status == 0 and all(x in out for x in ("Weight", "Log-odds", "Bits", "good"))
    strongest = json.loads(cli("inspect", run, "--json")[1])["features"]
    assert "good" in strongest["5"][0][0] or "great" in strongest["5"][0][0]


def test_the_confusion_matrix_is_in_tensorboard(write):
    write("a.csv", table([("text", "label"), ("a", "<b>x\n# y"), ("b", "z"), ("b", "z")]))
    run = dnlp.train("classify/svm", {"data.train": "a.csv", "data.test": "a.csv"})
    events = EventAccumulator(str(run.dir)).Reload()
    [picture] = events.Images("best/test/confusion")
    assert Image.open(io.BytesIO(picture.encoded_image_string)).size == (
        picture.width,
        picture.height,
    )
    [text] = events.Tensors("best/test/confusion_table")[0].tensor_proto.string_val
    lines = text.decode().split("\n")
    assert all(line.startswith("    ") for line in lines)  # A code block.
    assert [line.split()[-2:] for line in lines] == [["(1)", "(2)"], ["1", "0"], ["0", "2"]]


def test_renaming_goes_by_a_files_labels_and_not_its_format(write):
    def rows(labels):
        return [("text", "label"), *zip(["bad", "awful", "good", "great"], labels, strict=True)]

    settings = {"data.train": write("a.csv", table(rows("1245")))}
    model = dnlp.train("classify/svm", settings | {"data.relabel": {1: 0, 2: 0, 4: 1, 5: 1}}).model
    assert model.evaluate(write("raw.tsv", table(rows("1245"), delimiter="\t")))["accuracy"] == 100
    assert model.evaluate(write("renamed.csv", table(rows("0011"))))["accuracy"] == 100
    with pytest.raises(dnlp.UserError, match="one class of '1', '2'"):
        model.evaluate(write("other.csv", table(rows("1122"))))


def test_settings_may_name_pandas_booleans_and_a_class_that_a_fold_lacks(write):
    write("a.csv", "text,label\n" + "good,True\nbad,False\n" * 3 + "meh,rare")
    words = (
        "data.train=a.csv data.folds=2 data.relabel={False:no} task.class_weights={True:3,rare:2}"
    )
    assert dnlp.train("classify/svm", words).model.task.labels == ["True", "no", "rare"]


def test_raw_text_is_never_silently_taken_for_something_else(cli, run, write):
    status, _, err = cli("predict", run, write("a.txt", "5 stars\n5 hours lost\n-1 for this\n"))
    assert status == 1 and "--input-format" in err
    assert cli("predict", run, write("a.txt", "Text, good please\nbad\n"))[1] == "5\n-1\n"
    write("d/5.txt", "bad\nbad")
    assert cli("predict", run, "d")[1].count("5.txt") == 1
