import gzip

import numpy as np
import pytest
import torch

from dnlp import UserError
from dnlp.data.vectors import Vectors, read_vectors
from dnlp.nn import WordEmbedder

TEXT = "the 0.5 -1\n. . . 2 3\nzoë 4 5e-1\nthe 9 9\n7 1 1\n"
WORDS, MATRIX = ["the", ". . .", "zoë", "7"], [[0.5, -1], [2, 3], [4, 0.5], [1, 1]]


def binary(separator=b"\n"):
    rows = [("the", [0.5, -1]), ("zoë", [4, 0.5]), ("the", [9, 9])]
    return b"3 2\n" + b"".join(
        f"{w} ".encode() + np.float32(v).tobytes() + separator for w, v in rows
    )


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "5 2\n" + TEXT,
        TEXT.replace("\n", " \r\n"),
        "\ufeff" + TEXT.rstrip(),
        TEXT.replace(" ", "\t") + "\n\n",
    ],
)
def test_text_files(write, text):
    for path in write("v.txt", text), write("v.txt.gz", gzip.compress(text.encode())):
        vectors = read_vectors(path)
        assert (vectors.words, vectors.matrix.tolist()) == (WORDS, MATRIX)


def test_binary_files(write):
    for path in write("v.bin", binary()), write("v.bin.gz", gzip.compress(binary(b""))):
        vectors = read_vectors(path)
        assert (vectors.words, vectors.matrix.tolist()) == (["the", "zoë"], [[0.5, -1], [4, 0.5]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v", TEXT + "cut 1", "v:6: expected a word and 2 numbers"),
        ("v", TEXT + "long 0.1 0.2 0.3\nok 1 2\n", "v:6: expected"),
        ("v", "a 1 2\nb 1 x\nc 1 2\n", "v:2: expected"),
        ("v", "6 2\n" + TEXT, "declares 6 vectors but has 5"),
        ("v", "a 1 nan\n", "'a' is not finite"),
        ("v", "", "no vectors"),
        ("v", binary(), "must end in .bin"),
        ("v.bin", binary()[:-4], "cut off"),
        ("v.bin", b"99999999999 300\nx", "cut off"),
        ("v.bin", TEXT, "must be word2vec's"),
        ("v.gz", gzip.compress(TEXT.encode())[:-12], "cut off"),
    ],
)
def test_bad_files(write, name, content, message):
    with pytest.raises(UserError, match=message):
        read_vectors(write(name, content))


VECTORS = Vectors(["paris", "rome", "US", "us"], np.float32([[1, 2], [3, 4], [5, 6], [7, 8]]))


def embed(embedder, *words):
    return embedder.eval()(embedder.encode(words)).tolist()


@pytest.mark.parametrize("settings", [{}, {"lowercase": False}, {"freeze": True}])
def test_a_word_outside_the_training_data_gets_its_vector(settings, caplog):
    caplog.set_level("INFO", "dnlp")
    embedder = WordEmbedder({"Paris": 3, "xyzzy": 1}, vectors=VECTORS, **settings)
    assert embed(embedder, "Paris", "Rome", "US", "Us", "new") == [*VECTORS.matrix.tolist(), [0, 0]]
    assert "75.0% of the training tokens" in caplog.text


def test_numbers_share_a_vector_by_shape():
    year, other, short = embed(WordEmbedder({"1996": 1}), "1996", "2027", "27")
    assert year == other != short


def test_vectors_of_another_width_keep_their_dot_products():
    flat = Vectors(VECTORS.words, VECTORS.matrix @ np.float32([[0.6, 0, 0.8], [0, 1, 0]]))
    for dim in 2, 5:
        rows = np.array(embed(WordEmbedder({"a": 1}, dim=dim, vectors=flat), *flat.words))
        assert rows.shape == (4, dim)
        np.testing.assert_allclose(rows @ rows.T, VECTORS.matrix @ VECTORS.matrix.T, rtol=1e-5)


def test_singleton_dropout_spares_other_words():
    torch.manual_seed(0)
    embedder = WordEmbedder({"once": 1, "Twice": 1, "twice": 1}, singleton_dropout=0.5)
    dropped = (embedder(embedder.encode(["once", "twice"] * 500)) == 0).all(1).view(500, 2)
    assert dropped.float().mean(0).tolist() == [pytest.approx(0.5, abs=0.1), 0]


@pytest.mark.parametrize("freeze", [False, True])
def test_vectors_are_frozen_or_tuned(train, write, freeze):
    overrides = {"vectors": write("v.txt", "the 1 2\nunseen 3 4\n")}
    run = train(overrides | {"model.embedders.words.freeze": freeze})
    the, unseen = embed(run.model.model.embedders.words, "the", "unseen")
    assert unseen == [3, 4]
    assert (the == [1, 2]) == freeze


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"caf\xe9 1 2\ncaf\xe8 3 4\n", "not UTF-8"),
        (b"0.1 0.2 0.3\n0.4 0.5 0.6\n", "a word before"),
    ],
)
def test_a_file_with_no_readable_words_is_refused(write, content, message):
    with pytest.raises(UserError, match=message):
        read_vectors(write("v.txt", content))
