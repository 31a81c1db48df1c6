"""Templates, their parser, gazetteers and clusters, against their plain definitions."""

import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dnlp
from dnlp import UserError
from dnlp import features as f
from dnlp.data.corpus import Corpus, Example
from dnlp.data.lexicons import read_clusters, read_gazetteers
from dnlp.data.named import SAMPLE
from dnlp.features import Features, parse
from dnlp.tasks.spans import SpanTagging

QUICK = {"learner.epochs": 2}


def corpus(*sentences):
    return Corpus([Example(text.split()) for text in sentences])


def fired(features, rows):
    names = features.names(range(len(features)))
    return [sorted(names[i] for i in row) for row in np.split(rows.values, rows.offsets[1:-1])]


def fit(templates, *sentences, **settings):
    features = Features(templates, **settings)
    return fired(features, features.fit(corpus(*sentences)))


def test_text_and_python_give_the_same_template():
    built = (
        f.window(f.word + f.shape, -1, 1) + f.suffix(3) * f.column("pos")[-2] + f.before(f.lower)
    )
    text = "window(word + shape, -1, +1) + suffix(3)*column(pos)[-2]\n + before(lower)"
    assert parse(text) == built == parse(str(built))
    assert parse("(word + lower) * case[1]") == f.word * f.case[1] + f.lower * f.case[1]
    assert parse("word * lower + lower * word + word * word") == f.word * f.lower + f.word
    assert str(f.ngrams(f.word, 2, -1, 1)) == "word[-1] * word + word * word[1]"
    every = parse("classes + cluster + cluster(4) + gazetteer('a') + length * span_shape + script")
    assert parse(str(every)) == every


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sufix(3)", "Did you mean 'suffix'"),
        ("suffix", r"write suffix\(n\)"),
        ("suffix(0)", "above 0"),
        ("word(1)", r"word\[-1\]"),
        ("word[-1:1]", "window"),
        ("word + 1", "expected a template"),
        ("word & lower", r"\+ or \*"),
        ("word +", "In the template"),
        ("", "In the template"),
        ("window(word, 2, -2)", "do not fit"),
        ("window(word, -99999, 99999)", "small whole number"),
        ("window(word, -50, 50) * window(lower, -50, 50)", "over 10,000"),
        ("has(digits)", "Did you mean 'digit'"),
        ("length[1]", "takes no offset"),
        ("first(last(word))", "single tokens"),
        ("open('made.txt', 'w')", "unknown name 'open'"),
        ("__import__('pathlib').Path('made.txt').touch()", "not a template"),
        ("word.__class__", "not a template"),
    ],
)
def test_a_bad_template_is_explained_and_never_run(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)
    assert not Path("made.txt").exists()


@pytest.mark.parametrize(
    ("template", "word", "expected"),
    [
        ("shape + outline", "McDonald's", ["outline=XxXx'x", "shape=XxXxxxx'x"]),
        ("shape + case", "Ωμέγα", ["case=initial", "shape=Xxxxx"]),
        ("outline + folded", "Т-٣٤", ["folded=т-0", "outline=X-d"]),
        ("outline + script", "हिन्दी", ["outline=c", "script=DEVANAGARI"]),
        ("prefixes(3) + suffix(2)", "Ab", ["prefix(1)=a", "prefix(2)=ab", "suffix(2)=ab"]),
        (
            "has(digit) + has(hyphen) + has(upper)",
            "x–1",
            ["has('digit')=True", "has('hyphen')=True"],
        ),
    ],
)
def test_atoms(template, word, expected):
    assert fit(template, word) == [expected]


words = st.lists(st.lists(st.sampled_from(["a", "A", "bb", "<s>"]), min_size=1), min_size=1)
terms = st.tuples(st.sampled_from(["word", "lower", "suffix(2)"]), st.integers(-2, 2))
conjunctions = st.lists(st.frozensets(terms, min_size=1, max_size=3), min_size=1, unique=True)


@settings(max_examples=60)
@given(words, words, conjunctions)
def test_features_are_the_distinct_tuples_of_the_training_data(train, test, templates):
    def value(sentence, t, atom):
        if not 0 <= t < len(sentence):
            return t < 0
        word = sentence[t]
        return {"word": word, "lower": word.lower(), "suffix(2)": word[-2:] if word[1:] else None}[
            atom
        ]

    def expected(sentences):
        rows = [
            {frozenset((x, value(s, t + x[1], x[0])) for x in terms) for terms in templates}
            for s in sentences
            for t in range(len(s))
        ]
        return [{x for x in row if all(v is not None for _, v in x)} for row in rows]

    features = Features([" * ".join(f"{a}[{i}]" for a, i in sorted(terms)) for terms in templates])
    found = (
        features.fit(Corpus(list(map(Example, train)))),
        features(Corpus(list(map(Example, test)))),
    )
    actual = [set(row) for rows in found for row in np.split(rows.values, rows.offsets[1:-1])]
    known = set().union(*expected(train))
    wanted = [row & known for row in expected(train) + expected(test)]
    assert len(features) == len(known)
    assert [[len(a & b) for a in actual] for b in actual] == [
        [len(a & b) for a in wanted] for b in wanted
    ]


def test_span_features():
    features = Features(
        "inside(lower) + first(word) + last(word) + before(word) + after(word) + length"
        " + span_shape + first(case) * last(case)"
    )
    rows = fired(features, features.fit(corpus("in New York"), np.ones((3, 2), bool)))
    assert rows[5:10] == [
        ["lower=new"],
        ["first(word)=New", "first(word[-1])=in"],
        ["last(word)=New", "last(word[1])=York"],
        ["first(case)=initial & last(case)=initial", "length=1", "whole(outline)=Xx"],
        ["first(case)=initial & last(case)=initial", "length=2", "whole(outline)=Xx Xx"],
    ]
    assert rows[-1] == []  # It would pass the end of the sentence.


NAMES = "New York\nYork\nWashington, D.C.\nApollo 11\nSão Paulo\n北京\n"


def test_gazetteers_match_names_on_tokens_and_on_spans(write):
    lists = {"gazetteers": write("places.txt", NAMES)}

    def places(*sentences):
        return [x[0].partition("=")[2] if x else "-" for x in fit("gazetteer", *sentences, **lists)]

    assert places("in NEW york", "New", "York") == ["-", "B", "E+S", "-", "S"]
    assert places("Washington , D.C. Apollo 13") == ["B", "I", "E", "B", "E"]
    assert places("Sa\u0303o Paulo 北 京 Yorkshire New-York") == ["B", "E", "B", "E", "-", "-"]
    features = Features("whole(gazetteer)", **lists)
    rows = fired(features, features.fit(corpus("New York is"), np.ones((3, 2), bool)))
    assert [i for i, row in enumerate(rows) if row] == [4, 8]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + NAMES.replace("\n", "\r\n"),
        NAMES.replace("\n", " \t\n\n"),
        NAMES.replace("Washington, D.C.", '"Washington, D.C."'),
    ],
)
def test_a_gazetteer_reads_the_same_however_it_was_saved(write, saved):
    write("lists/README.md", "Not names"), write("lists/.hidden", "x"), write("lists/LICENSE", "x")
    write("lists/more/places.txt.gz", gzip.compress(saved.encode()))
    assert read_gazetteers(["lists"]) == {"places": NAMES.splitlines()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Paris\nSão Paulo\n".encode("latin-1"), "a.lst:2: .*model.features.encoding"),
        ("Paris\tLOC\n", "a.lst:1: this line has columns"),
        ("\n", "no names"),
    ],
)
def test_a_bad_gazetteer(write, content, message):
    with pytest.raises(UserError, match=message):
        read_gazetteers([write("a.lst", content)])


def test_clusters(write):
    brown = write("paths", "0110\tparis\t7\n0111\tRome\t3\n")
    assert fit("cluster(2) + cluster", "Paris x", clusters=brown) == [
        ["cluster()=0110", "cluster(2)=01"],
        [],
    ]
    assert read_clusters(write("b", "0110 paris\n0111 Rome\n")) == read_clusters(brown)
    assert read_clusters(write("c", "paris 12\n1 7\nrome 1\n"))["1"] == "7"
    with pytest.raises(UserError, match="d:2: expected"):
        read_clusters(write("d", "paris 12\nrome\nbonn 1\n"))


def names_in(split):
    task = SpanTagging()
    data = task.read(SAMPLE / f"{split}.jsonl")
    spans, words = task.gold_spans(data), data.words.strings()
    return "".join(
        " ".join(words[a : b + 1]) + "\n" for a, b in zip(spans.first, spans.last, strict=True)
    )


def test_a_gazetteer_of_the_training_names_is_warned_of(write, caplog):
    for content, overrides, warning in [
        (NAMES, {}, None),
        (names_in("train") + names_in("dev") + names_in("test"), {}, None),
        (names_in("train"), {}, "looks built from the training data"),
        (names_in("train"), {"data.train": SAMPLE / "train.jsonl"}, "may be built"),
    ]:
        caplog.clear()
        dnlp.train("ner/perceptron", QUICK | overrides | {"gazetteers": write("a.txt", content)})
        assert warning in caplog.text if warning else "built from" not in caplog.text


@pytest.mark.parametrize("recipe", ["ner/crf", "ner/semi_crf"])
def test_a_model_holds_its_gazetteers_and_clusters(write, recipe):
    write("lists/all.txt", "".join(map(names_in, ["train", "dev", "test"])))
    files = {"gazetteers": "lists", "clusters": write("lists/.paths", "01 the 1\n10 in 1\n")}
    run = dnlp.train(recipe, QUICK | files)
    strongest = str(dnlp.load(run.dir).describe(top=10_000)["features"])
    assert "gazetteer('all')" in strongest and "cluster(4)" in strongest
    write("lists/all.txt", "Changed")
    with pytest.raises(UserError, match="has changed"):
        dnlp.train(recipe, QUICK | files | {"run_dir": run.dir})
    shutil.rmtree("lists")
    assert str(Path.cwd()) not in (run.dir / "model/model.json").read_text()
    assert dnlp.load(run.dir).evaluate(SAMPLE / "test.jsonl") == run.metrics["test"]


def is_vowel(word):
    return word[0] in "aeiou"


def test_a_users_function_needs_trust_to_load():
    assert fit(f.function(is_vowel)[1], "b a c") == [["is_vowel[1]=True"], [], ["is_vowel[1]=</s>"]]
    run = dnlp.train("ner/crf", QUICK | {"model.features.extra": f.function(is_vowel)})
    with pytest.raises(UserError, match="--trust"):
        dnlp.load(run.dir)
    assert dnlp.load(run.dir, trust=True).evaluate(SAMPLE / "dev.jsonl") == run.metrics["dev"]
    with pytest.raises(UserError, match="ord failed on 'no'"):
        fit(f.function(ord), "a no b")


def test_any_column_in_any_format(cli, write):
    text = "a X yes\na Y no\n\nb Y no\nb X yes\n\n" * 5
    settings = {"data.train": write("a.conll", text), "data.columns": ["word", "xpos", "tag"]}
    run = dnlp.train("tag/crf", settings | {"model.features.templates": "column(xpos)"})
    record = {"tokens": ["c", "c"], "xpos": ["Y", "X"]}
    assert run.model.predict([record])[0]["tags"] == ["no", "yes"]
    conllu = "1\tc\t_\t_\tY\t_\t_\t_\t_\t_\n2\tc\t_\t_\tX\t_\t_\t_\t_\t_\n"
    for name, content in [
        ("b.conll", "c Y\nc X\n"),
        ("b.jsonl", json.dumps(record)),
        ("b.conllu", conllu),
    ]:
        out = cli("predict", run.dir, write(name, content), "--format", "jsonl")[1]
        assert json.loads(out)["tags"] == ["no", "yes"]
    status, _, err = cli("predict", run.dir, write("c.txt", "Some raw text."))
    assert status == 1 and "c.txt:1: the model needs a 'xpos'" in err
    assert "needs a 'xpos'" in cli("predict", run.dir, write("d.conll", "a yes\nb no\n"))[2]


def test_the_tags_are_no_column_for_features(write):
    settings = {"data.train": write("a.conllu", "1\tc\t_\tX\tY\t_\t_\t_\t_\t_\n")}
    with pytest.raises(UserError, match="needs a 'upos'"):
        dnlp.train("tag/crf", settings | {"model.features.extra": "column(upos)"})


def test_templates_need_no_quotes_on_the_command_line(cli, caplog):
    words = "model.features.templates=window(word, -1, 1) + suffix(2)[1]", "learner.epochs=1"
    assert cli("train", "tag/perceptron", *words)[0] == 0 and "4 templates" in caplog.text


def test_functions_of_one_name_stay_apart():
    both = f.function(lambda w: len(w)) + f.function(lambda w: w[:1])
    assert fit(both, "abc") == [["<lambda>=3", "<lambda>=a"]]
    for template, message in (both, "with def"), (f.function(is_vowel, "lower"), "rename"):
        with pytest.raises(UserError, match=message):
            dnlp.train("ner/crf", {"model.features.templates": template})
    with pytest.raises(UserError, match="cannot be saved"):
        dnlp.train("ner/crf", {"model.features.functions": {"mine": is_vowel}})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Gießen", "GIESSEN"),
        ("İzmir", "İZMİR"),
        ("Diyarbakır", "DİYARBAKIR"),
        ("กรุงเทพ", "กรุง เทพ"),
    ],
)
def test_names_match_in_other_scripts(write, name, text):
    assert all(fit("gazetteer", text, gazetteers=write("a.txt", f'" "\n{name}')))


def test_a_gazetteer_that_matches_nothing_is_warned_of(write, caplog):
    dnlp.train("ner/perceptron", QUICK | {"gazetteers": write("names.csv", "London,LOC\n")})
    assert "No name in names" in caplog.text


@pytest.mark.parametrize(
    ("extra", "message"), [("column(tags)", "needs a 'tags'"), ("cluster(4)", "Set clusters=")]
)
def test_an_extra_template_that_would_leak_or_do_nothing(extra, message):
    with pytest.raises(UserError, match=message):
        dnlp.train("ner/crf", {"model.features.extra": extra})


def test_templates_can_be_swept_and_listed(cli, caplog):
    key = "model.features.templates"
    assert cli("train", "-m", "tag/naive_bayes", f"{key}=word,window(shape,-1,1)")[0] == 0
    assert cli("train", "tag/naive_bayes", f"{key}=[word[1],suffix(3)]")[0] == 0
    assert re.findall(r"(\d) templates", caplog.text) == ["1", "3", "2"]
