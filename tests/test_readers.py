"""Files as people really save them, and files that are wrong."""

import gzip
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dnlp import UserError
from dnlp.data.tokenizer import Tokenizer
from dnlp.tasks.spans import SpanTagging
from dnlp.tasks.tagging import TokenTagging

read = TokenTagging().read

COLUMNS = "Zoë NNP B-PER\nran VBD O\n\n#rain NN O\n# # O\n"
CONLLU = (
    "# text = Zoë ran\n1\tZoë\t_\tB-PER\tNNP\t_\t_\t_\t_\t_\n2\tran\t_\tO\tVBD\t_\t_\t_\t_\t_\n\n"
    "1\t#rain\t_\tO\tNN\t_\t_\t_\t_\t_\n2\t#\t_\tO\t#\t_\t_\t_\t_\t_\n"
)
EXPECTED = [(["Zoë", "ran"], ["B-PER", "O"]), (["#rain", "#"], ["O", "O"])]
JSONL = "\n\n".join(json.dumps({"tokens": a, "tags": b}, ensure_ascii=False) for a, b in EXPECTED)


def content(corpus):
    return [(example.tokens, example.tags) for example in corpus.examples]


@pytest.mark.parametrize(
    ("name", "text"), [("a", COLUMNS), ("a.conllu", CONLLU), ("a.jsonl", JSONL)]
)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\r\n"),
        lambda text: text.replace("\n\n", "\n \t \n\n"),
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace("\n", "\t\t\n"),
        lambda text: "\n\n" + text.rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(write, name, text, saved):
    assert content(read(write(name, saved(text)))) == EXPECTED
    assert content(read(write(f"{name}.gz", gzip.compress(saved(text).encode())))) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        COLUMNS.replace(" ", "\t"),
        COLUMNS.replace(" ", "   "),
        COLUMNS.replace(" O", "\tO"),
        COLUMNS.replace(" ", " \t "),
        "Token POS Label\n" + COLUMNS,
        "TAG WORD NOTE\nB-PER Zoë x\nO ran x\n\nO #rain x\nO # x\n",
        re.sub(r"(\S+)", r'"\1"', COLUMNS).replace(" ", "\t"),
    ],
)
def test_column_separators_and_headers(write, text):
    assert content(read(write("a", text))) == EXPECTED


def test_quotes_are_tokens_unless_a_spreadsheet_added_them(write):
    cells = ['"', '""""', '","', '"hi"', '""', '"5"""']
    corpus = read(write("a.tsv", "".join(f"{cell}\tO\n" for cell in cells)))
    assert corpus.examples[0].tokens == ['"', '"', ",", '"hi"', '""', '5"']


def test_stray_spaces_do_not_make_new_labels(write):
    assert read(write("a", "a NOUN\u00a0\nb NOUN\n")).tags.counts() == {"NOUN": 2}


@pytest.mark.parametrize("name", ["a.txt", "a.conll"])
@pytest.mark.parametrize("text", [CONLLU, CONLLU.partition("\n")[2], JSONL])
def test_conllu_and_json_are_known_under_other_names(write, name, text):
    assert content(read(write(name, text))) == EXPECTED


@pytest.mark.parametrize(("line", "shape"), [("a O\n", "one sentence"), ("a O\n\n", "each")])
def test_doubtful_sentence_boundaries_are_warned_of(write, caplog, line, shape):
    read(write("a", line * 300))
    assert shape in caplog.text


def test_document_lines_are_boundaries_and_not_tokens(write):
    text = "-DOCSTART- -X- O\n\na O\n\nb O\n-DOCSTART-\nc O\n"
    examples = read(write("a", text)).examples
    assert [(x.tokens, x.document) for x in examples] == [(["a"], 0), (["b"], 0), (["c"], 1)]


def test_only_spaces_and_tabs_part_columns_and_only_newlines_part_lines(write):
    tokens = ["10\u00a0000", "a\u2028b", "c\x85d"]
    assert read(write("a", "".join(f"{x} O\n" for x in tokens))).examples[0].tokens == tokens
    assert read(write("b", "New York\tB-LOC\nis\tO\n")).examples[0].tokens == ["New York", "is"]


def test_any_columns(write):
    example = read(write("a", COLUMNS), columns=["word", "tag", "ner"]).examples[0]
    assert (example.tags, example.extra) == (["NNP", "VBD"], {"ner": ["B-PER", "O"]})
    assert read("a", columns={"tag": -2}).examples[0].tags == ["NNP", "VBD"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"tags": 1}, "Did you mean 'tag'"),
        ({"tag": 3}, "a:1: there is no column 3"),
        ({"tag": 0}, "the same column"),
        (["word", "tag"], "a:1: found 3 columns, but 2 are named"),
        (["word", "pos", "ner"], "must name one 'word' and one 'tag'"),
    ],
)
def test_wrong_columns(write, columns, message):
    with pytest.raises(UserError, match=message):
        read(write("a", COLUMNS), columns=columns)


def test_composed_and_decomposed_accents_are_one_word(write):
    corpus = read(write("a", "Zoë O\nZoe\u0308 O\n"))
    assert corpus.words.counts() == {"Zoë": 2}
    assert corpus.examples[0].tokens[1] == "Zoe\u0308"


def test_conllu_tags_only_integer_ids(write):
    rows = [("1-2", "du"), ("1", "de"), ("2", "10 000"), ("2.1", "gap"), ("3", "_")]
    text = "".join(f"{id}\t{form}\t_\tX\tY\t_\t_\t_\t_\t_\n" for id, form in rows)
    corpus = read(write("a.conllu", text), columns={"tag": "XPOS"})
    assert content(corpus) == [(["de", "10 000", "_"], ["Y"] * 3)]


def test_json_spans_become_tags_and_win_over_the_tokeniser(write):
    text = "Ask Yahoo! Japan. Ada's here."
    spans = [{"start": 18, "end": 21, "label": "PER"}, {"start": 4, "end": 16, "label": "ORG"}]
    corpus = read(write("a.jsonl", json.dumps({"text": text, "spans": spans})))
    example = corpus.examples[0]
    assert example.tokens == ["Ask", "Yahoo", "!", "Japan", ".", "Ada", "'s", "here", "."]
    assert example.tags == ["O", "B-ORG", "I-ORG", "I-ORG", "O", "B-PER", "O", "O", "O"]
    assert corpus.sentences.lengths.tolist() == [5, 4]


def spans(*bounds):
    found = [{"start": start, "end": end, "label": "X"} for start, end in bounds]
    return json.dumps({"text": "New York Times", "spans": found})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a", "a X O\nb O\nc X O\n", "a:2: found 2 column"),
        ("a", "a O\nb\n", "a:2: found 1 column"),
        ("a", "a\tX\tO\nb\t\tO\nc\tX\tO\n", "a:2: found 2 column"),
        ("a", "a,O\nb,O\n", "a:1: found one column"),
        ("a", "a O\n\nb B-\n", "a:3: 'B-' is not a span tag"),
        ("a", "a O\nb o\n", "a:2: 'o' is not a span tag"),
        ("a", "a O\nb NOUN\n", "a:2: .*tag/ recipe"),
        ("a", "1 EU B-ORG\n2 said O\n", "a:1: .*only numbers.*data.columns"),
        ("a", "a O\n".encode("utf-16-le"), "a:1: .*utf-16"),
        ("a.jsonl", '{"text": "\\ud83d", "spans": []}', "a.jsonl:1: .*half a character"),
        ("a", "\n \n", "a: there are no sentences"),
        ("a", "a O\nZoë O\n".encode("cp1252"), "a:2: this is not utf-8 .*data.encoding"),
        ("a.gz", gzip.compress(b"a O\n" * 99)[:-9], "a.gz: cut off"),
        ("a.conllu", "1 a _ X _ _ _ _ _ _\n", "a.conllu:1: .*tabs"),
        ("a.jsonl", '\n{"tokens": ["a"]', "a.jsonl:2: not JSON"),
        ("a.jsonl", '{"tokens": ["a"], "tags": []}', "a.jsonl:1: 1 tokens but 0 tags"),
        ("a.jsonl", '{"tokens": ["a"], "tags": [0]}', "a.jsonl:1: 'tags' must be a list of str"),
        ("a.jsonl", '{"tokens": ["a"], "ner": ["O"]}', "a.jsonl:1: .*'ner'.*data.columns"),
        ("a.jsonl", spans((0, 8), (4, 14)), "a.jsonl:1: .*overlap"),
        ("a.jsonl", spans((9, 99)), "a.jsonl:1: .*outside the text"),
    ],
)
def test_bad_input_names_the_file_and_line(write, name, text, message):
    with pytest.raises(UserError, match=message):
        SpanTagging().read(write(name, text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(write, encoding):
    assert content(read(write("a", COLUMNS.encode(encoding)), encoding=encoding)) == EXPECTED


PENN = {"Mr.": 9, "U.S.": 9, "'s": 9, "n't": 9, "l'": 9, "one-off": 9, "said.": 1, "said": 9}


@given(st.text() | st.text("ab.'’- \n😀中M"))
def test_tokens_cover_the_text_at_their_offsets(text):
    example = Tokenizer(words=PENN)(text)
    assert [text[s : s + len(t)] for s, t in zip(example.starts, example.tokens, strict=True)] == (
        example.tokens
    )
    assert "".join(example.tokens) == "".join(text.split())
    assert all(0 < token < len(example.tokens) for token in example.breaks)


def test_tokens_follow_the_training_data():
    text = "😀 Mr. O'Neil’s well-known U.S. firm didn't, he said. Vive l'eau!"
    example = Tokenizer(words=PENN)(text)
    expected = "😀 Mr. O'Neil ’s well-known U.S. firm did n't , he said . Vive l' eau !"
    assert example.tokens == expected.split()
    assert example.breaks == [example.tokens.index("Vive")]
    assert Tokenizer(words={"-": 1})("well-known").tokens == ["well", "-", "known"]


def test_languages_without_spaces_are_cut_into_words():
    assert Tokenizer("zh")("我喜欢北京。").tokens == ["我", "喜欢", "北京", "。"]
