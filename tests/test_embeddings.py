"""The `embed/` recipes, from files to saved vectors."""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from topics import purity, topical_lines

import dnlp
from dnlp import UserError
from dnlp.data import dependencies
from dnlp.features.ranks import split_edges
from dnlp.features.text import Text
from dnlp.models.embedding.base import VectorModel
from dnlp.models.embedding.word2vec import Word2Vec
from dnlp.tasks.embedding import Embedding

RECIPES = ["skipgram", "cbow", "dbow", "dm", "glove", "swivel", "svd", "coals"]
PARSED = [
    ("Australian", 2, "amod"),
    ("scientist", 3, "nsubj"),
    ("discovers", 0, "root"),
    ("star", 3, "obj"),
    ("with", 6, "case"),
    ("telescope", 3, "obl"),
]


def embed(command, corpus, *more):
    name, *options = command.split()
    settings = [f"data.train={corpus}", "model.dim=16", "threads=1", "device=cpu", *options, *more]
    return dnlp.train(f"embed/{name}", settings)


def conllu(sentences):
    rows = (
        [f"{i}\t{x}\t_\t_\t_\t_\t{head}\t{link}\t_\t_\n" for i, (x, head, link) in enumerate(s, 1)]
        for s in sentences
    )
    return "\n".join(map("".join, rows))


@pytest.mark.parametrize(
    "command",
    [
        *RECIPES[:-2],
        *(f"{x} model.dim=4" for x in RECIPES[-2:]),
        *(f"{x} model.hierarchical=true" for x in RECIPES[:4]),
        *(f"{x} model.ngrams=[2,3]" for x in RECIPES[:2]),
        "dbow model.window=0",
    ],
)
def test_each_model_finds_the_topics(topics, command):
    assert purity(embed(command, topics).model.vectors) == 1


@pytest.mark.parametrize("command", ["skipgram", "skipgram model.hierarchical=true", "glove"])
def test_so_do_the_batched_steps_that_a_gpu_takes(topics, monkeypatch, command):
    monkeypatch.setattr(
        VectorModel, "check", lambda x, _: setattr(x, "device", torch.device("cpu"))
    )
    monkeypatch.setattr("dnlp.kernels.cpu.word2vec.descend", None)
    monkeypatch.setattr("dnlp.models.embedding.glove.descend", None)
    assert purity(embed(command, topics).model.vectors) == 1


@pytest.mark.parametrize(
    ("settings", "on_cuda"),
    [
        ({}, True),
        ({"method": "cbow"}, False),
        ({"hierarchical": True}, False),
        ({"ngrams": [2, 3]}, False),
        ({"ngrams": [2, 3], "device": "cuda"}, True),
    ],
)
def test_auto_takes_a_gpu_only_where_batches_learn_well(monkeypatch, settings, on_cuda):
    monkeypatch.setattr("dnlp.models.embedding.base._may_use_cuda", lambda: True)
    monkeypatch.setattr("dnlp.devices.choose_device", lambda _: torch.device("cuda"))
    (task := Embedding(1)).fit(Text.of([["cat cats"]], "text"))
    (model := Word2Vec(task, **settings)).choose_device()
    assert bool(model.device) == on_cuda


@pytest.mark.parametrize("command", [f"{x} learner.epochs=3" for x in RECIPES[:-2]] + ["svd"])
def test_one_thread_repeats_exactly_even_across_a_resume(topics, interrupt, command):
    straight = embed(command, topics).model.vectors.matrix
    interrupt(lambda: embed(command, topics, "run_dir=broken"))
    assert Path("broken/checkpoint.safetensors").exists()
    assert (embed(command, topics, "run_dir=broken").model.vectors.matrix == straight).all()
    assert (embed(command, topics, "seed=1").model.vectors.matrix != straight).any()


def test_glove_is_the_same_on_any_number_of_threads(topics):
    one, three = (embed("glove", topics, f"threads={n}").model.vectors.matrix for n in (1, 3))
    assert (one == three).all()


@pytest.mark.parametrize("command", ["cbow", "svd"])
def test_a_gzipped_file_or_a_folder_gives_the_same_vectors(write, command):
    lines = [f"{line}\n" for line in topical_lines(200)]
    write("parts/1.txt", "".join(lines[:70]).replace("\n", "\r\n").rstrip())
    write("parts/more/2.txt.gz", gzip.compress("".join(lines[70:]).encode()))
    write("parts/.hidden", "ak " * 9)
    plain, zipped = (
        write("a", "".join(lines)),
        write("a.gz", gzip.compress("".join(lines).encode())),
    )
    first, *others = (embed(command, x).model.vectors.matrix for x in (plain, zipped, "parts"))
    assert all((first == x).all() for x in others)


def test_one_huge_line_is_read_whole_in_parts(write):
    text = Embedding().read(write("huge", " ".join(f"é{i % 7}" for i in range(700_000))))
    assert text.counts[2:].tolist() == [100_000] * 7 and len(text) > 1


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("(Ada's),", "( Ada 's ) ,"),
        ("U.S.,", "U.S. ,"),
        ('"well-known".', '" well-known " .'),
        ("3.5", "3.5"),
        ("don't", "do n't"),
        ("so—yes!", "so — yes !"),
        ("...", "..."),
        ("दुनिया,", "दुनिया ,"),
        ("है।", "है ।"),
        ("مرحبا،", "مرحبا ،"),
        ("($5),", "( $5 ) ,"),
        ("C++,", "C++ ,"),
        ("»,", "» ,"),
        (".5", ".5"),
    ],
)
def test_punctuation_is_split_from_the_edges_of_words(written, words):
    assert split_edges(written) == words.split()


def test_a_no_break_space_parts_raw_words_but_not_a_number():
    task = Embedding(1, split_punctuation=True)
    task.fit(text := Text.of([["a\xa0b \xa0 10\xa0000 c\u202f!", "\xa0\xa0"]], "text"))
    words = [task.ranks.words[i] for i in task.ranks.encode(text) if i >= 0]
    assert words == ["a", "b", "10\xa0000", "c", "!"]


def test_only_raw_text_is_split(write):
    raw, tokenised = "Dogs bark, cats purr.\n" * 5, "Mr. Li , of Inc. , left .\n" * 5
    assert "bark" in embed("svd", write("a", raw)).model.vectors.words
    assert "Mr." in embed("svd", write("b", tokenised)).model.vectors.words
    assert "dogs" in embed("svd task.lowercase=true", "a").model.vectors.words


@pytest.mark.parametrize("recipe", ["svd", "dm"])
def test_a_model_of_tokenised_text_reads_raw_text(recipe, write):
    corpus = write("a", "Mr. Li , of Inc. , left .\n" * 50)
    model = embed(recipe, corpus, *["model.sample=null"] * (recipe == "dm")).model
    raw, tokenised = model.predict(["Mr. Li, left.", "Mr. Li , left ."])
    assert raw["known_words"] == 5 and any(raw["vector"]) and raw["vector"] == tokenised["vector"]


def test_ngrams_give_an_unseen_word_a_vector(write):
    lines = [" ".join(x[0] * 4 + x[1] for x in line.split()) for line in topical_lines(2000)]
    vectors = embed("skipgram model.ngrams=[3,4]", write("a", "\n".join(lines))).model.vectors
    assert "ccccz" not in vectors and {x[0] for x, _ in vectors.similar("ccccz")} == {"c"}
    with pytest.raises(UserError, match="no vector for 'zzz'"):
        vectors["zzz"]


def test_dependency_contexts_are_those_of_levy_and_goldberg(write):
    lines = [
        x for part in dependencies.stream(write("a", conllu([PARSED])), "utf-8", True) for x in part
    ]
    assert lines == [
        "Australian scientist/amod-1",
        "scientist Australian/amod discovers/nsubj-1",
        "discovers scientist/nsubj star/obj telescope/obl:with",
        "star discovers/obj-1",
        "with",
        "telescope discovers/obl:with-1",
    ]


def test_dependency_vectors_group_words_by_their_role(write):
    rng = np.random.default_rng(0)
    roles = [("s", 2, "nsubj"), ("v", 0, "root"), ("o", 2, "obj")]
    sentences = [[(f"{x}{rng.integers(5)}", *arc) for x, *arc in roles] for _ in range(8000)]
    run = embed("dependencies", write("a.conllu", conllu(sentences)), "data.test=a.conllu")
    assert purity(run.model.vectors) == 1 and run.metrics["test"]["coverage"] == 100
    bad = conllu([*sentences, [("x", "_", "_")]])
    with pytest.raises(UserError, match=r"b.conllu:32001: '_' is no head"):
        embed("dependencies", write("b.conllu", bad))


@pytest.mark.parametrize(
    "command", ["dbow", "dbow model.window=0", "dm", "dm model.hierarchical=true"]
)
def test_a_new_document_lands_among_those_of_its_topic(write, command):
    # A word's neighbours tell nothing of its topic, so only the document can.
    lines = [line.replace(" ", " - ") for line in topical_lines(408)]
    window = ["model.window=1"] * ("window" not in command)
    model = embed(command, write("a", "\n".join(lines[:400])), "model.sample=null", *window).model
    before, texts = model.model.state_dict()["outputs"].copy(), lines[400:]
    records = model.predict(texts)
    for topic, record in enumerate(records):
        near = model.documents.similar(np.array(record["vector"]), top=5)
        assert {(int(name) - 1) % 4 for name, _ in near} == {topic % 4}
    assert model.predict(texts[3:4]) == records[3:4]
    assert (model.model.state_dict()["outputs"] == before).all()
    assert not any(model.predict(["", "unknown words"])[1]["vector"])


def test_documents_keep_their_line_numbers_or_their_files_names(write, cli):
    first, second, *rest = topical_lines(40)
    lines = embed("dbow", write("a", "\n".join([first, "", second, *rest]))).model.documents
    assert len(lines) == 41 and lines.matrix.any(1).tolist()[:3] == [True, False, True]
    for i, line in enumerate(rest):
        write(f"docs/{i % 2}/{i}.txt", line.replace(" ", "\n", 3))
    run = embed("dbow", "docs")
    assert run.model.documents.words[:2] == ["0/0.txt", "0/10.txt"]
    assert ".txt" in cli("vectors", "similar", run.dir, "ak al am", "--documents")[1]
    named = cli("predict", run.dir, "docs", "--format", "jsonl")[1].splitlines()
    assert [json.loads(x)["name"] for x in named] == run.model.documents.words


def test_a_document_is_found_only_by_its_own_name(write):
    lines = topical_lines(40)
    for name, line in zip(["0.txt", "a.txt", "cafe\u0301.txt"], lines, strict=False):
        write(f"docs/{name}", line * 9)
    documents = embed("dbow", "docs").model.documents
    assert [x in documents for x in ("0.txt", "café.txt", "1.txt", "A.txt")] == [1, 1, 0, 0]
    numbered = embed("dbow", write("a", "\n".join(lines))).model.documents
    assert numbered.similar(3) == numbered.similar("3")


@pytest.mark.parametrize("recipe", ["dbow", "cbow"])
def test_no_markup_in_a_folder_or_an_archive_is_taken_for_text(write, recipe):
    lines = topical_lines(40)
    write("json/1.jsonl", "".join(json.dumps({"text": line}) + "\n" for line in lines))
    write("csv/1.csv", "id,body\n" + "".join(f"7,{line}\n" for line in lines))
    expected = embed(recipe, write("a", "\n".join(lines))).model.vectors.matrix
    for command, folder in (recipe, "json"), (f"{recipe} data.text=body", "csv"):
        assert (embed(command, folder).model.vectors.matrix == expected).all()
    with pytest.raises(UserError, match=r"1\.jsonl is not plain text"):
        embed(recipe, shutil.make_archive("packed", "zip", "json"))
    write("mixed/a.txt", "\n".join(lines))
    write("mixed/meta.json", '{"year": 2020}')
    with pytest.raises(UserError, match=r"meta\.json.*(move it|of their own)"):
        embed(recipe, "mixed")


def test_tagged_columns_in_a_folder_are_not_taken_for_text(write):
    write("tagged/a.txt", "the D\ndog N\nran V\n\n" * 9)
    with pytest.raises(UserError, match="a token a line"):
        embed("cbow", "tagged")


def test_a_text_gets_the_mean_of_its_words(topics, write, cli):
    run = embed("cbow", topics)
    rows = np.loadtxt(cli("predict", run.dir, write("a.txt", "ak zzz bl\n\nzzz\n"))[1].splitlines())
    expected = run.model.vectors[["ak", "bl"]].mean(0)
    np.testing.assert_allclose(rows, [expected, 0 * expected, 0 * expected], atol=1e-5)
    assert run.model.evaluate("a.txt") == {"coverage": 50, "words": 4}


def test_questions_are_scored_but_choose_no_epoch(topics, write):
    write("q/pairs.csv", "ak,al,9\nbk,bl,8\nak,bk,1\nck,dl,1\n")
    run = embed("skipgram", topics, "data.dev=q", "data.folds=3")
    assert run.metrics["dev"]["spearman"] > 0.7 and run.metrics["best_epoch"] == 5
    assert "cross_validation" not in run.metrics


def test_the_loss_is_each_epochs_mean(topics):
    log = (embed("cbow learner.epochs=30", topics).dir / "train.log").read_text()
    losses = [
        float(line.split("loss ")[1].split()[0]) for line in log.splitlines() if "loss" in line
    ]
    assert len(losses) == 30 and 1 < losses[-1] < losses[0] < 6 * np.log(2)


@pytest.mark.parametrize("command", ["glove learner.lr=50", "swivel", "svd"])
def test_a_tiny_vocabulary_with_huge_counts_stays_finite(write, command):
    matrix = embed(command, write("a", "a b a c b " * 200_000)).model.vectors.matrix
    assert np.isfinite(matrix).all() and matrix.any()


@pytest.mark.parametrize("name", ["skipgram", "dm", "glove", "swivel"])
def test_vectors_that_diverge_are_never_saved(topics, name):
    with pytest.raises(UserError, match=r"Lower learner\.lr"):
        embed(f"{name} learner.lr=1e30", topics, "run_dir=run")
    assert not list(Path("run").rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("cbow", "one two three\n", "lower task.min_count"),
        ("cbow", "", "no text"),
        ("cbow data.format=text", "a\nb\n" * 9, "no word had a neighbour"),
        ("glove data.format=text", "a\nb\n" * 9, "no word has a neighbour"),
        ("cbow", ": capitals\na b c d\n", "belong in data.test"),
        ("cbow model.ngrams=[6,3]", "a b " * 9, "ngrams must be"),
        ("dm model.window=0", "a b " * 9, "window must be"),
        ("glove learner=lock_free", "a b " * 9, "Use learner=shards"),
        ("dependencies", "a b " * 9, "a:1"),
    ],
)
def test_mistakes(write, command, text, message):
    with pytest.raises(UserError, match=message):
        embed(command, write("a", text))


def test_training_and_querying_need_no_torch(topics):
    code = f"""import sys, dnlp
for name in "skipgram", "glove":
    run = dnlp.train("embed/" + name, {{"data.train": {str(topics)!r}, "device": "cpu"}})
    dnlp.load_vectors(run.dir).similar("ak")
sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
