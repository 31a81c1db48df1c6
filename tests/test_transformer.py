"""With tiny Transformers of random weights, so that nothing is downloaded."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dnlp
from dnlp.data.arrays import Ragged, offsets_of
from dnlp.data.named import SAMPLE
from dnlp.nn import TransformerEmbedder
from dnlp.nn.transformer import slide

transformers = pytest.importorskip("transformers")

NAME = "model.embedders.transformer.name"
WORDS = ["Maria", "flew", "to", "Ouagadougou", "'s", "airport", "."]


@pytest.fixture(scope="module", params=["bert", "roberta"])
def folder(request, tmp_path_factory):
    texts = [
        " ".join(json.loads(x)["tokens"]) for x in (SAMPLE / "train.jsonl").open(encoding="utf-8")
    ]
    is_bert = request.param == "bert"
    blank = (
        transformers.BertTokenizer(do_lower_case=False)
        if is_bert
        else transformers.RobertaTokenizer()
    )
    tokenizer = blank.train_new_from_iterator(texts, 1500, show_progress=False)
    tokenizer.model_max_length = 64
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "max_position_embeddings": 66, "vocab_size": len(tokenizer)}
    torch.manual_seed(0)
    network = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(request.param, **sizes)
    )
    place = tmp_path_factory.mktemp(request.param)
    for part in tokenizer, network:
        part.save_pretrained(place)
    return place


def embed(embedder, *texts):
    words = [word for text in texts for word in text]
    return embedder.eval()(embedder.encode(words), offsets_of(list(map(len, texts))))


@given(st.lists(st.integers(0, 40), min_size=1, max_size=5), st.integers(2, 12))
def test_each_value_is_read_in_its_own_row_with_context_on_both_sides(lengths, room):
    texts = Ragged(np.arange(sum(lengths)), offsets_of(lengths))
    windows, places = slide(texts, room)
    assert (
        windows.values[places].tolist() == texts.values.tolist() and windows.lengths.max() <= room
    )
    for value, place in enumerate(places):
        row, window = (
            x.offsets.searchsorted(i, "right") for x, i in ((texts, value), (windows, place))
        )
        sides = [
            (i - x.offsets[n - 1], x.offsets[n] - 1 - i)
            for x, i, n in ((texts, value, row), (windows, place, window))
        ]
        for whole, seen in zip(*sides, strict=True):
            assert min(whole, room // 4) <= seen <= whole


@pytest.mark.parametrize("pooling", ["first", "mean"])
def test_vectors_are_those_of_the_librarys_own_alignment(folder, pooling):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    inputs = tokenizer(WORDS, is_split_into_words=True, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0]
    pieces = [states[slice(*inputs.word_to_tokens(i))] for i in range(len(WORDS))]
    expected = torch.stack([x[0] if pooling == "first" else x.mean(0) for x in pieces])
    found = embed(
        TransformerEmbedder({}, str(folder), pooling=pooling), ["Hi"], WORDS, [], WORDS * 20
    )
    assert max(map(len, pieces)) > 1 and len(found) == 1 + 21 * len(WORDS)
    torch.testing.assert_close(found[1 : 1 + len(WORDS)], expected, atol=1e-5, rtol=1e-5)


def test_odd_words_are_only_words(folder):
    embedder = TransformerEmbedder({}, str(folder), recase=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert tokenizer.sep_token_id not in embedder.encode([tokenizer.sep_token]).values
    assert embed(embedder, ["\u200b", "", "qz." * 200]).isfinite().all()
    assert embedder.encode(["THE"]).values.tolist() == embedder.encode(["The"]).values.tolist()


def test_a_tagger_learns_and_stands_alone(folder, interrupt, cli):
    shutil.copytree(folder, "pretrained")
    settings = {NAME: "pretrained", "learner.pretrained_lr": 0.01, "learner.lr": 0.01}
    settings |= {"learner.epochs": 3, "device": "cpu"}
    run = dnlp.train("ner/transformer", settings)
    assert run.metrics["dev"]["f1"] > 25
    interrupt(lambda: dnlp.train("ner/transformer", settings | {"run_dir": "cut"}))
    assert (
        dnlp.train("ner/transformer", settings | {"run_dir": "cut"}).metrics["test"]
        == run.metrics["test"]
    )

    shutil.rmtree("pretrained")
    assert "pretrained" not in (run.dir / "model" / "model.json").read_text()
    model = dnlp.load(run.dir, "cpu")
    assert model.evaluate(SAMPLE / "test.jsonl") == run.metrics["test"]
    assert [len(x["tags"]) for x in model.predict(["", WORDS * 500, WORDS])] == [0, 3500, 7]
    tuned = dnlp.train(
        None,
        {"init": run.dir, "learner.epochs": 1, "learner.lr": 1e-9, "learner.pretrained_lr": 1e-9},
    )
    assert tuned.metrics["dev"]["f1"] == run.metrics["dev"]["f1"]
    assert cli("inspect", run.dir)[0] == 0
    assert f"Set {NAME}=pretrained" in cli("train", "ner/transformer", f"init={run.dir}")[2]


@pytest.mark.parametrize("freeze", [False, True])
def test_a_classifier_frozen_or_tuned(folder, freeze):
    settings = {NAME: folder, "model.embedders.transformer.freeze": freeze, "learner.epochs": 1}
    run = dnlp.train("classify/transformer", settings | {"model/embedders/words": "table"})
    before = TransformerEmbedder({}, str(folder)).vectors().matrix
    moved = np.abs(run.model.model.embedders["transformer"].vectors().matrix - before).max()
    assert moved == 0 if freeze else 0 < moved < 60 * 3e-5  # At its own rate, and not the head's.
    texts = ["", "Goal!", "The bank raised its rates. " * 100]
    assert run.model.predict(texts) == [
        pytest.approx(run.model.predict([x])[0], abs=1e-5) for x in texts
    ]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_tagger_tuned_on_cuda_predicts_the_same_on_the_cpu(folder):
    settings = {NAME: folder, "learner.pretrained_lr": 0.01, "learner.precision": "bf16"}
    run = dnlp.train("ner/transformer", settings | {"device": "cuda"})
    on_cpu = dnlp.load(run.dir, "cpu").evaluate(SAMPLE / "test.jsonl")
    assert on_cpu["accuracy"] == pytest.approx(run.metrics["test"]["accuracy"], abs=0.5)


def test_mistakes(folder, cli):
    Path("empty").mkdir()
    data = [f"data.{x}={SAMPLE / 'dev.jsonl'}" for x in ("train", "dev", "test")]
    assert (
        "cannot load the Transformer empty" in cli("train", "ner/transformer", f"{NAME}=empty")[2]
    )
    status, out, _ = cli("replicate", "papers/sanh2019", "--quick", f"{NAME}=./typo", *data)
    assert status == 1 and "./typo: not found" in out
    wide = "model.embedders.transformer.window=65"
    assert (
        "window must be from 4 to 64"
        in cli("train", "ner/transformer", f"{NAME}={folder}", wide)[2]
    )
    part = {"_target_": "dnlp.nn.TransformerEmbedder", "name": folder}
    with pytest.raises(dnlp.UserError, match="would see the word to predict"):
        dnlp.train("lm/lstm", {"+model.embedders.transformer": part})
