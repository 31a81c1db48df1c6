"""`dnlp predict`, `dnlp evaluate` and `model.predict`."""

import io
import json

import pytest

import dnlp
from dnlp import UserError
from dnlp.data.named import SAMPLE
from dnlp.data.readers import columns

TEXT = "😀 Maria’s  sister left London. She lives in Kenya."
COLUMNS = "-DOCSTART- -X- O\n\nMaria NNP B-PER\nleft VBD O\n\nin IN O\nLondon NNP B-LOC\n"
CONLLU = (
    "# text = Maria's\n1-2\tMaria's\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tMaria\tMaria\tPROPN\tNNP\t_\t0\troot\t_\tSpaceAfter=No\n"
    "2\t's\t's\tPART\tPOS\t_\t1\tcase\t_\t_\n2.1\tgap\t_\tX\t_\t_\t_\t_\t_\t_\n\n"
)


def test_one_output_for_each_input_in_order(ner_run):
    long = ["in", "London", "and"] * 1000
    empty, text, blank, tokens, none = ner_run.model.predict(["", TEXT, " \t", long, []])
    assert empty == blank == none == {"tokens": [], "tags": [], "spans": []}
    assert tokens["tokens"] == long and len(tokens["tags"]) == 3000
    found = [(x["label"], x["text"], TEXT[x["start"] : x["end"]]) for x in text["spans"]]
    assert found[-2:] == [("LOC", "London", "London"), ("LOC", "Kenya", "Kenya")]
    assert ner_run.model.predict([]) == [] and ner_run.model.predict([""]) == [empty]


def test_a_sentence_scores_the_same_beside_a_long_one(ner_run):
    [alone] = ner_run.model.predict([TEXT])
    beside = ner_run.model.predict(["x" * 300 + " and so on" * 40, TEXT])[1]
    for span in alone["spans"]:
        span["probability"] = pytest.approx(span["probability"], abs=1e-4)
    assert beside == alone


def test_a_spans_probability_is_that_of_the_exact_span(ner_run):
    trained, chains = ner_run.model, []
    hook = trained.model.head.register_forward_hook(lambda *call: chains.append(call[2]))
    [record] = trained.predict([["Maria", "Zorblat", "spoke", "."]])
    hook.remove()
    [chain], [span] = chains, record["spans"]
    allowed = chain.emissions.new_ones(chain.emissions.shape).bool()
    allowed[0, :2] = False
    for token, tag in enumerate(["B-PER", "E-PER"]):
        allowed[0, token, trained.task.labels.index(tag)] = True
    assert span["text"] == "Maria Zorblat"
    assert span["probability"] == pytest.approx(chain.log_prob(allowed).exp().item(), abs=1e-4)


@pytest.mark.parametrize("inputs", ["one text", [3], [["a", None]]])
def test_wrong_python_input(ner_run, inputs):
    with pytest.raises(UserError):
        ner_run.model.predict(inputs)


def test_text_from_stdin(cli, ner_run, monkeypatch):
    for options, parse, expected in (
        (["--format", "jsonl"], json.loads, ner_run.model.predict(["She left London.", ""])),
        ([], str, ["She left [LOC London].", ""]),
    ):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"She left London.\r\n\r\n")))
        status, out, _ = cli("predict", ner_run.dir, "-", *options)
        assert status == 0 and list(map(parse, out.splitlines())) == expected


@pytest.mark.parametrize("name", ["a.conll", "eng.testb", "a.txt"])
def test_columns_come_back_with_one_more(cli, ner_run, write, name):
    expected = (
        "-DOCSTART- -X- O O\n\nMaria NNP B-PER B-PER\nleft VBD O O\n\n"
        "in IN O O\nLondon NNP B-LOC B-LOC\n"
    )
    assert cli("predict", ner_run.dir, write(name, COLUMNS))[:2] == (0, expected)


@pytest.mark.parametrize(
    "text",
    ["The DT\ndog NN\nran VBD\n", "Maria\nleft\n\nLondon\n", "a det\nb noun\n\nc det\nd x\n"],
)
def test_a_txt_that_may_hold_columns_is_not_read_as_text_unasked(cli, ner_run, write, text):
    status, out, err = cli("predict", ner_run.dir, write("a.txt", text))
    assert (status, out) == (1, "") and "--input-format" in err
    assert cli("predict", ner_run.dir, "a.txt", "--input-format", "text")[0] == 0


@pytest.mark.parametrize(
    "text",
    [
        "I left Paris.\n\nWe saw Rome.\nIt was hot.\n",
        "London\n",
        "Maria drove north on I-95\n",
        "The U-2 flew.\nTake B-12 daily.\n",
        "Follow Maria on O\n",
        "",
        "\n\n",
    ],
)
def test_plain_text_is_read_as_text(cli, ner_run, write, text):
    status, out, _ = cli("predict", ner_run.dir, write("a.txt", text), "--format", "jsonl")
    assert status == 0 and len(out.splitlines()) == text.count("\n")


def test_tagged_columns_among_comments_are_not_read_as_text(cli, ner_run, write):
    status, _, err = cli("predict", ner_run.dir, write("a.txt", "# id = 1\nAda B-PER\nran O\n"))
    assert status == 1 and "--input-format" in err


def test_a_record_is_one_line_even_to_splitlines(cli, ner_run, write):
    out = cli("predict", ner_run.dir, write("a.conll", "é\u2028x O\n"), "--format", "jsonl")[1]
    assert [json.loads(line)["tokens"] for line in out.splitlines()] == [["é\u2028x"]]


def test_remembered_columns_never_make_tags_into_words(cli, train, write):
    text = "1 Ada B-Work\n2 ran O\n\n" * 9
    run = train({"data.train": write("a.conll", text), "data.columns": ["id", "word", "tag"]})
    status, _, err = cli("predict", run.dir, write("b.conll", "Ada B-Work\nran O\n"))
    assert status == 1 and "--columns" in err
    assert cli("predict", run.dir, "b.conll", "--columns", "{word:0}")[0] == 0


def test_a_label_with_a_space_stays_one_column():
    assert list(columns.with_tags(["Ada X"], {1: "B-Work of art"})) == ["Ada\tX\tB-Work of art"]


def test_json_fields_survive(cli, ner_run, write):
    record = {"id": 7, "tokens": ["in", "London"], "tags": ["X", "Y"]}
    result = json.loads(cli("predict", ner_run.dir, write("a.jsonl", json.dumps(record)))[1])
    assert (result["id"], result["gold"], result["tags"]) == (7, ["X", "Y"], ["O", "B-LOC"])


def test_conllu_survives_with_the_trained_column_filled(cli, train, write):
    settings = {"data.train": write("a.conllu", CONLLU * 40), "data.columns": {"tag": "xpos"}}
    run = train(settings | {"learner.epochs": 8, "learner.lr": 0.05}, "tag/lstm")
    blank = write("b.conllu", CONLLU.replace("NNP", "_").replace("POS", "_"))
    assert cli("predict", run.dir, blank)[1] == CONLLU
    assert run.model.evaluate("a.conllu")["accuracy"] == 100
    assert min(run.model.predict([["Maria", "'s"]])[0]["probabilities"]) > 0.5


def test_conllu_gets_other_tags_under_misc(cli, ner_run, write):
    [[name, _]] = ner_run.model.tag([["Maria", "'s"]])
    expected = CONLLU.replace("=No", f"=No|Tag={name}").replace("case\t_\t_", "case\t_\tTag=O")
    assert cli("predict", ner_run.dir, write("a.conllu", CONLLU))[1] == expected


def test_evaluate_repeats_the_runs_metrics(cli, ner_run):
    status, out, _ = cli("evaluate", ner_run.dir, SAMPLE / "test.jsonl", "--json")
    assert status == 0 and json.loads(out) == ner_run.metrics["test"]
    table = cli("evaluate", ner_run.dir, SAMPLE / "test.jsonl")[1]
    assert all(x in table for x in (f"{ner_run.metrics['test']['f1']:.2f}", "PER", "conlleval"))


def test_evaluate_takes_columns_and_shows_labels_as_text(cli, ner_run, write):
    write("a.conll", "1 B-[red] Zoë\n2 O ran\n".encode("cp1252"))
    options = "--columns", "_,tag,word", "--encoding", "cp1252"
    status, out, _ = cli("evaluate", ner_run.dir, "a.conll", *options)
    assert status == 0 and "[red]" in out


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_a_tagger_streams_lines_and_keeps_their_numbers(ner_run, write, monkeypatch, name):
    texts = [f"Maria saw {i} lions in Kenya." for i in range(1100)]
    lines = [json.dumps({"text": text}) for text in texts] if "json" in name else texts
    monkeypatch.setattr("dnlp.data.files._BLOCK_BYTES", 1000)
    parts = [list(x) for x in ner_run.model.predict_parts(write(name, "\n".join(lines)), "jsonl")]
    found = [json.loads(line)["tags"] for part in parts for line in part]
    assert len(parts) > 2 and found == ner_run.model.tag(texts)
    with pytest.raises(dnlp.UserError, match=":1101: "):
        list(ner_run.model.predict_file(write(name, "\n".join(lines).encode() + b'\n{"\xff')))
    if "json" in name:
        with pytest.raises(dnlp.UserError, match=":1101: not JSON"):
            list(ner_run.model.predict_file(write(name, "\n".join([*lines, "{"]))))
