"""Reading labelled texts, as users really save them."""

import csv
import io
import json
import re
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dnlp import UserError
from dnlp.data import documents, files, named
from dnlp.data.documents import Settings
from dnlp.data.documents.cells import split_rows
from dnlp.data.sources import Download
from dnlp.tasks import spreadsheet
from dnlp.tasks.class_names import renamed

PAIRS = [
    ("a fine, warm film; see it", "pos"),
    ('it was "dull" from the start', "neg"),
    ("the café scene is lovely", "pos"),
    ("far too long for its plot", "neg"),
]


def read(path, format=None, **settings):
    found = documents.read(path, format, Settings(**settings))
    return list(zip(found.texts, found.labels or [None] * len(found), strict=True))


def table(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


HEADED = [("text", "label"), *PAIRS]
SAME = {
    "a.csv": table(HEADED),
    "semicolons.csv": table(HEADED, delimiter=";"),
    "pipes.csv": table(HEADED, delimiter="|"),
    "tabs.csv": table(HEADED, delimiter="\t"),
    "a.tsv": table(HEADED, delimiter="\t"),
    "unquoted.tsv": "\n".join(map("\t".join, HEADED)),
    "table.txt": table(HEADED),
    "quoted.csv": "\ufeff" + table(HEADED, quoting=csv.QUOTE_ALL),
    "old_mac.csv": table(HEADED, lineterminator="\r"),
    "titled.csv": "sep=,\nMy reviews,\n\n" + table(HEADED) + ",\n\n",
    "capitals.csv": table([(" Text", "LABEL "), *((x, f" {y} ") for x, y in PAIRS)]),
    "indexed.csv": table(
        [("", "label", "text", ""), *((i, y, x) for i, (x, y) in enumerate(PAIRS))]
    ),
    "joined.csv": table(HEADED[:3]) + table([HEADED[0], *HEADED[3:]]),
    "a.jsonl": "\n\n".join(json.dumps({"id": 1, "label": y, "text": x}) for x, y in PAIRS),
    "jsonl.txt": "\n".join(json.dumps({"text": x, "label": y}) for x, y in PAIRS),
    "marked.txt": "".join(f"__label__{y} {x}\n\n" for x, y in PAIRS),
    "marked_last.txt": "".join(f"{x}\t__label__{y}\n" for x, y in PAIRS),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_to_save_it_reads_the_same(write, name):
    assert read(write(name, SAME[name])) == PAIRS


@pytest.mark.parametrize("header", [[], [("body", "verdict")], [("Opinion", "Topic")]])
def test_columns_by_index_with_or_without_a_header(write, header):
    assert read(write("a.csv", table(header + PAIRS)), text=0, label=-1) == PAIRS


def test_a_class_seen_only_in_the_first_row_is_kept_or_asked_about(write):
    rows = [("a film like no other", "odd"), *PAIRS]
    assert read(write("a.csv", table(rows)), text=0, label=1) == rows
    rows[0] = "rather strange", "odd"
    with pytest.raises(UserError, match=r"a\.csv:1: .*header.*'odd'"):
        read(write("a.csv", table(rows)), text=0, label=1)
    assert read("a.csv", text=0, label=1, header=False) == rows


def test_stray_quotes_in_a_plain_tsv_swallow_no_rows(write):
    rows = [('"It opens', "a"), ("plain", "b"), ('and it closes"', "a"), ('"Up" is good', "b")]
    rows.append(('"never closed', "a"))
    assert read(write("a.tsv", "text\tlabel\n" + "\n".join(map("\t".join, rows)))) == rows


CELLS = st.text('ab ,;"\n=\u2028\x85é', max_size=6).map(lambda x: x.lstrip(" "))


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=5), st.sampled_from(",;\t"))
def test_cells_survive_pythons_writer(rows, separator):
    lines = table(rows, delimiter=separator, lineterminator="\n").split("\n")[:-1]
    assert [tuple(cells) for _, cells in split_rows(lines, separator, "")] == rows


@given(st.text("a\r\né\u2028"), st.integers(1, 5), st.sampled_from(["utf-8", "utf-16"]))
def test_lines_do_not_depend_on_how_bytes_arrive(text, size, encoding):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

        def read1(self, _):
            return self.read(size)

    lines = [
        x for block in files.line_blocks(Pipe(text.encode(encoding)), "", encoding) for x in block
    ]
    plain = re.sub("\r\r\n|\r\n|\r", "\n", text)
    assert lines == (plain.removesuffix("\n").split("\n") if text else [])


def test_a_line_break_in_a_middle_column_of_a_tsv(write):
    rows = [("id", "text", "label"), (1, "two\nlines", "a"), (2, "one", "b")]
    assert read(write("a.tsv", table(rows, delimiter="\t"))) == [row[1:] for row in rows[1:]]


def test_a_class_may_be_named_license(write):
    for name in "d/license/1", "d/readme/license.txt", "d/readme/README", "d/LICENSE":
        write(name, "x")
    assert read("d") == [("x", "license"), ("x", "readme")]


def test_a_long_cell_with_line_breaks(write):
    rows = [("a line\n\n" * 100_000, "pos"), *PAIRS]
    assert read(write("a.csv", table([HEADED[0], *rows]))) == rows


def test_label_first_lines_and_their_kin(write):
    assert read(write("a", "1 a -lrb- b\\/c -rrb-\n0 \n0\n")) == [
        ("a ( b/c )", "1"),
        ("", "0"),
        ("", "0"),
    ]
    assert read(write("q", "LOC:city Where ?\n")) == [("Where ?", "LOC")]
    assert read("q", "label_first") == [("Where ?", "LOC:city")]
    lines = '{"text": null, "label": 1}\n{"text": 42, "label": true}'
    assert read(write("a.jsonl", lines)) == [("", "1"), ("42", "true")]


def test_trees_give_sentences_or_phrases(write):
    path = write("train.txt", "(3 (2 -LRB-) (4 (2 -LRB-) (3 8\xa01\\/2)))\n")
    sentences = documents.read(path, None, Settings())
    assert (sentences.texts, sentences.labels) == (["( ( 8\xa01/2"], ["3"])
    assert documents.phrases_of(sentences, distinct=False).labels == list("22343")
    distinct = documents.phrases_of(sentences, distinct=True)
    assert distinct.texts == ["(", "8\xa01/2", "( 8\xa01/2", "( ( 8\xa01/2"]
    assert renamed(distinct, {"2": None, "4": "3"}).labels == list("333")


@pytest.mark.parametrize("kind", ["folder", "zip", "tar", "folder with an archive"])
def test_a_folder_for_each_class(write, kind):
    content = {f"all/inner/{y}/{i}.txt": x for i, (x, y) in enumerate(PAIRS)}
    content |= {"all/inner/Summary.txt": "4", "all/inner/pos/.DS_Store": "\0", "__MACOSX/x/y": ""}
    for name, text in content.items():
        write(f"root/{name}", text)
    Path("only").mkdir()
    with zipfile.ZipFile("a.zip", "w") as zipped, tarfile.open("only/a.tgz", "w:gz") as tarred:
        tarred.add("root", ".")
        for name, text in content.items():
            zipped.writestr(name, text)
    path = {"folder": "root", "zip": "a.zip", "tar": "only/a.tgz"}.get(kind, "only")
    assert sorted(read(path)) == sorted(PAIRS)
    assert read("root/all/inner/neg", labelled=False) == [(x, None) for x, y in PAIRS if y == "neg"]


@pytest.mark.parametrize("name", ["{}.txt", "reviews.{}", "my.{}.v2.txt"])
def test_a_file_for_each_class(write, name):
    for label in "pos", "neg":
        write("d/" + name.format(label), "".join(f"{x}\n\n" for x, y in PAIRS if y == label))
    write("d/README", "Not a class.")
    assert sorted(read("d")) == sorted(PAIRS)
    assert len(read("d", keep_blank=True)) == 8


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.csv", "body,label\nx,y", {}, "a.csv:1: there is no column 'text'.*body"),
        ("a.csv", "text,lable\nx,y", {}, "no column 'label'.*Did you mean 'lable'"),
        ("a.csv", "x,y\nz,w", {}, "index from 0"),
        ("a.csv", "x,y\nz,w", {"text": 0, "label": 2}, "no column 2"),
        ("a.csv", "text,text,label\nx,y,z", {}, "several columns"),
        ("a.csv", "text,label\nx,y", {"label": 0}, "same column"),
        ("a.csv", "text,label\nx,y\nwell, yes,y", {}, "a.csv:3: found 3 cell"),
        ("a.csv", "text,label\nbroken\nline,y", {}, "a.csv:2: found 1 cell"),
        ("a.csv", 'text,label\n"open,y\nx,y', {}, "a.csv:2: a quote"),
        ("a.csv", 'text,label\n"a\nb",y\nx, ', {}, "a.csv:4: this text has no label"),
        ("a.csv", "text,label\nx,y\ncafé,y".encode("cp1252"), {}, "a.csv:3: this is not utf-8"),
        ("a.csv", "text,label\nx,y".encode("utf-16"), {}, "not utf-8"),
        ("a.csv", "text,label\n", {}, "no texts"),
        ("a.csv", "", {}, "no texts"),
        ("a.xlsx", "PK", {}, "as CSV"),
        ("a.zip", "PK", {}, "cannot be unpacked"),
        ("a.jsonl", '{"text": "x", "stars": 1}', {}, "a.jsonl:1: there is no field 'label'"),
        ("a.jsonl", '{"text": "x", "label": [1]}', {}, "one label"),
        ("a.txt", "__label__a __label__b x", {}, "a.txt:1: there are several labels"),
        ("a.txt", "__label__a x\n" * 9 + "y", {}, "a.txt:10: this text has no label"),
        ("a.txt", "1 x\n" * 9 + "no label", {}, "a.txt:10: .*number"),
        (
            "a.csv",
            "id,body,label\n1,x,y\n2,text,label\n3,z,y",
            {},
            "a.csv:1: there is no column 'text'",
        ),
        ("a.csv", "\ufefftext,label\nx,y", {"encoding": "cp1252"}, "Its encoding is utf-8"),
        ("a.csv", "text,label\nx,y", {"encoding": "hex"}, "Unknown encoding"),
        ("a.txt", "Just some text.", {}, "where the labels are"),
    ],
)
def test_bad_input_names_its_cause(write, name, content, settings, message):
    with pytest.raises(UserError, match=message):
        read(write(name, content), **settings)


@pytest.mark.parametrize("names", [["train/a/1", "test/a/1"], ["train.txt", "test.txt"], ["a.csv"]])
def test_splits_are_not_taken_for_classes(write, names):
    for name in names:
        write(f"d/{name}", "x")
    with pytest.raises(UserError, match=r"is a split|Name one file"):
        read("d")


def test_a_named_folder_fetches_only_what_it_lacks(write, monkeypatch):
    sources = tuple(Download(f"https://example.invalid/x.{label}", "") for label in ("neg", "pos"))
    monkeypatch.setattr(named, "FOLDERS", {"x": sources, "y": sources})
    fetched = []
    monkeypatch.setattr(named, "_download", lambda source, folder: fetched.append(source))
    write("data/x/x.neg", "cut short")
    write("data/y/other.zip", "in another form")
    assert [named.locate(f"named:{name}").name for name in "xy"] == ["x", "y"]
    assert fetched == [sources[1]]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("mr", {"neg": 5331, "pos": 5331}),
        ("subj", {"plot": 5000, "quote": 5000}),
        ("cr", {"neg": 1368, "pos": 2407}),
        ("mpqa", {"neg": 7294, "pos": 3312}),
        ("movie-reviews", {"neg": 1000, "pos": 1000}),
        ("enron-spam", {"ham": 3672, "spam": 1500}),
    ],
)
def test_the_named_sets_have_their_published_sizes(real_data, name, sizes):
    labels = [label for _, label in read(real_data(name), encoding="latin-1", keep_blank=True)]
    assert {label: labels.count(label) for label in set(labels)} == sizes


@given(st.lists(st.text("=+-@\t\r\n ,;\"'a1", max_size=5), min_size=2, max_size=3))
def test_no_written_cell_is_a_formula(cells):
    [written] = csv.reader(io.StringIO(spreadsheet.row(cells), newline=""))
    for cell, given_cell in zip(written, cells, strict=True):
        assert cell in (given_cell, f"'{given_cell}")
        if cell.lstrip().startswith(tuple("=+-@")):
            float(cell.replace(",", "."))  # Only a number may start so.
