"""Reading running text."""

import gzip
import json
import mmap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dnlp
from dnlp.data import mapped
from dnlp.features.text import Text, whole_lines
from dnlp.run import splits
from dnlp.run.data_settings import Data
from dnlp.tasks.language import LanguageModelling

LINES = ["It costs 10\xa0000", "a\u2028b , café", "End it now"]
CLEAN = "".join(f"{line}\n" for line in LINES)


def read(path, **settings):
    return list(LanguageModelling().read(path, **settings).strings())


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("a.txt", CLEAN.rstrip(), {}),
        ("a.txt", "\ufeff" + CLEAN.replace("\n", " \r\n\r\n").replace(" ", " \t"), {}),
        ("a.txt", "".join(f"<s> {line} </s>\n" for line in LINES), {}),
        ("a.txt.gz", gzip.compress(CLEAN.encode()), {}),
        ("a.txt", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("a.jsonl", "\n".join(json.dumps({"text": x}) for x in LINES), {}),
        ("a.jsonl", "\n".join(json.dumps({"body": x}) for x in LINES), {"text": "body"}),
        ("a.csv", "id,text\n" + "".join(f'1,"{x}"\n' for x in LINES), {}),
        ("a.conll", "\n\n".join("\tO\n".join([*x.split(" "), ""]) for x in LINES), {}),
    ],
)
def test_a_file_as_it_is_really_saved_reads_as_the_clean_one(write, name, content, settings):
    assert read(write(name, content), **settings) == LINES


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.conll", "O a\nO b\n\nO c\n", ["data.columns=[tag,word]"]),
        ("a.csv", "1,a b\n2,c\n", ["data.text=1", "data.header=false"]),
        ("a.tsv", "id\tbody\n1\ta b\n2\tc\n", ["data.text=body"]),
        ("a.jsonl", '{"body": "a b", "text": "x"}\n{"body": "c"}', ["data.text=body"]),
    ],
)
def test_later_files_are_read_as_the_training_file_was(write, name, content, options):
    model = dnlp.train("lm/ngram", [f"data.train={write(name, content)}", *options]).model
    assert model.evaluate(name) == model.evaluate(write("a.txt", "a b\nc\n"))


def test_a_late_fault_has_its_own_line_number(cli, write):
    dnlp.train("lm/ngram", {"run_dir": "run"})
    path = write("a.txt", f"{'a' * 99}\n{'b ' * 50}\n" * 5000 + "a <s> b")
    assert "a.txt:10001: <s>" in cli("predict", "run", path)[2]


def test_a_folder_is_the_lines_of_its_files(write):
    write("books/1.txt", "\n".join(LINES[:2]))
    write("books/2.txt", LINES[2])
    assert read("books") == LINES


def test_decomposed_accents_are_the_same_words(write):
    model = dnlp.train("lm/ngram", {"data.train": write("a.txt", CLEAN)}).model
    assert model.evaluate(write("b.txt", CLEAN.replace("é", "e\u0301"))) == model.evaluate("a.txt")


def test_blank_lines_count_only_if_training_kept_them(write):
    path = write("a.txt", "a b\n \nc\n")
    for keep, tokens in (None, 5), (True, 6):
        model = dnlp.train("lm/ngram", {"data.train": path, "data.keep_blank": keep}).model
        assert model.evaluate(path)["tokens"] == tokens
        assert len(list(model.predict_file(path))) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "no text"),
        ("one two\nend </s> and more\n", r"a\.txt:2: </s> marks"),
        (b"a \xe9 b", "utf-8"),
    ],
)
def test_bad_text_is_refused(write, content, message):
    with pytest.raises(dnlp.UserError, match=message):
        read(write("a.txt", content))


def test_output_keeps_a_users_fields_and_is_no_formula(cli, write):
    dnlp.train("lm/ngram", {"run_dir": "run"})
    record = json.loads(cli("predict", "run", write("a.jsonl", '{"id": 7, "text": "a  b"}'))[1])
    assert (record["id"], record["text"], len(record["tokens"])) == (7, "a  b", 3)
    out = cli("predict", "run", write("a.txt", "=1+1 is\t=2\n"))[1]
    assert out.split("\t")[2:] == ["'=1+1 is =2\n"]


@given(st.lists(st.integers(0, 600), max_size=8), st.integers(1, 700))
def test_runs_of_whole_lines_make_up_the_text(lengths, size):
    tokens = np.array([x for length in lengths for x in [*[5] * length, 0]], np.int32)
    runs = list(whole_lines(tokens, size))
    assert all(run[-1] == 0 for run in runs) and [x for run in runs for x in run] == list(tokens)


def test_a_mapped_corpus_gives_the_same_run(monkeypatch):
    options = ["learner.epochs=1", "model.encoder.hidden_dim=8", "task.units=characters"]
    held = dnlp.train("lm/lstm", options).metrics["test"]
    monkeypatch.setattr(mapped, "_HELD", 10)
    assert isinstance(Text.of([["a b c"] * 9], "").words.base, mmap.mmap)
    assert dnlp.train("lm/lstm", options).metrics["test"] == held


@pytest.mark.parametrize(("lines", "held"), [(2, 1), (1003, 100), (200_000, 10_000)])
def test_dev_text_is_held_out_in_passages(lines, held):
    task, text = LanguageModelling(), Text.of([list(map(str, range(lines)))], "")
    parts = splits.prepare(task, {"train": text}, Data(), needs_dev=True)
    train, dev = (list(map(int, parts[name].strings())) for name in ("train", "dev"))
    assert len(dev) == held and sorted(train + dev) == list(range(lines))
    assert dev == sorted(dev) and (np.diff(dev) > 1).sum() <= 20
    assert not task.units.ids.keys() & set(map(str, dev))
