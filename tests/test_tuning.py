"""`init=RUN`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from topics import topical_lines

import dnlp
from dnlp import UserError

# AIRPORT sorts before every old type, so its rows cannot keep their places by luck.
NEW = "We\tO\nflew\tO\nto\tO\nŽqx\tB-AIRPORT\nField\tI-AIRPORT\n\nZed\tB-PER\nleft\tO\n\n" * 10
STILL = {"learner.lr": 0, "learner.sparse_lr": 0, "learner.epochs": 1, "data.holdout": 0}


def rows(table):
    return dict(zip([None, *table.vocabulary], table.weight.tolist(), strict=True))


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        ("ner/lstm_crf", {"model/embedders/subwords": "bpe", "model/embedders/affixes": "table"}),
        ("ner/lstm_semi_crf", {}),
        ("tag/window", {}),
    ],
)
def test_a_tagger_keeps_every_old_row(train, write, recipe, options):
    old = train(options, recipe)
    new = dnlp.train(None, STILL | {"init": old.dir, "data.train": write("new.conll", NEW)})
    before, after = old.model.model, new.model.model
    labels = old.model.task.labels
    assert new.model.task.labels[: len(labels)] == labels and "B-AIRPORT" in new.model.task.labels
    for name, embedder in before.embedders.items():
        assert rows(embedder.table).items() <= rows(after.embedders[name].table).items()
    assert "žqx" in after.embedders["words"].table.vocabulary
    for source, row in (before.named_transitions() or {}).items():
        assert row.items() <= after.named_transitions()[source].items()

    states, lengths = torch.randn(1, 6, before.encoder.output_dim), torch.tensor([6])
    ours, theirs = (x.head(states, lengths).lattice.scores for x in (after, before))
    np.testing.assert_allclose(ours[..., : theirs.shape[-1]], theirs, atol=1e-5)
    torch.testing.assert_close(after.encoder.state_dict(), before.encoder.state_dict())


def test_tuning_learns_the_new_type_resumes_and_outlives_its_origin(ner_run, write, interrupt):
    shutil.copytree(ner_run.dir, "old")
    settings = {"init": "old", "data.train": write("new.conll", NEW), "learner.epochs": 3}
    whole = dnlp.train(None, settings)
    interrupt(lambda: dnlp.train(None, settings | {"run_dir": "cut"}))
    resumed = dnlp.train("cut/config.yaml", {"run_dir": "cut"})
    shutil.rmtree("old")
    texts = ["We flew to Žqx Field", "Maria Lopez left"]
    assert dnlp.load(resumed.dir).predict(texts) == whole.model.predict(texts)
    assert [x["spans"][0]["label"] for x in whole.model.predict(texts)] == ["AIRPORT", "PER"]


def test_frozen_vectors_need_not_be_given_again(train, write, caplog):
    vectors = write("vectors.txt", "the 1 2 3\nleft 4 5 6\n")
    old = train({"vectors": vectors, "model.embedders.words.freeze": True})
    Path(vectors).unlink()
    new = dnlp.train(
        None, {"init": old.dir, "data.train": write("new.conll", NEW), "learner.epochs": 1}
    )
    table = rows(new.model.model.embedders["words"].table)
    assert table["left"] == [4, 5, 6] and table["zed"] == [0, 0, 0] and "random" not in caplog.text


def test_a_classifier_keeps_its_classes_and_gains_one(write):
    old = dnlp.train("classify/cnn", {"learner.epochs": 1})
    first = old.model.task.labels[0]
    file = write("new.csv", "text,label\n" + f"boil it,aaa\nthe bank,{first}\n" * 5)
    settings = {"init": old.dir, "data.train": file, "task.class_weights": "balanced"}
    new = dnlp.train("classify/cnn", STILL | settings)
    assert new.model.task.labels == [*old.model.task.labels, "aaa"]
    ours, theirs = (
        x.model.predict(x.task.from_inputs(["the match"])).scores for x in (new.model, old.model)
    )
    np.testing.assert_allclose(ours[:, :-1], theirs, atol=1e-5)

    file = write("old.csv", "text,label\n" + "".join(f"a,{x}\n" for x in old.model.task.labels[:2]))
    fewer = dnlp.train(None, STILL | {"init": new.dir, "data.train": file})
    assert fewer.model.task.labels == new.model.task.labels and fewer.model.describe()["size"]


@pytest.mark.parametrize("recipe", ["lm/lstm", "lm/nce", "lm/char_aware", "lm/lstm task.units=bpe"])
def test_a_language_model_keeps_the_odds_of_its_old_words(write, recipe):
    name, *options = recipe.split()
    old = dnlp.train(name, [*options, "learner.epochs=1", "data.limit=100"])
    new = dnlp.train(
        None, STILL | {"init": old.dir, "data.train": write("new.txt", "aaa the zzz\n" * 40)}
    )
    assert options or {"aaa", "zzz"} < set(new.model.task.units.names)

    def odds(trained):
        model, ids = trained.model, trained.task.units.ids
        state = model.advance(model.blank(1), np.array([[ids[old.model.task.units.names[-1]]]]))
        scores = model.distribution(state)[0][[ids[x] for x in old.model.task.units.names]]
        return scores - scores[0]

    np.testing.assert_allclose(odds(new.model), odds(old.model), atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"model.ngrams": [3, 4]}])
def test_word2vec_keeps_its_vectors(topics, write, options):
    old = dnlp.train("embed/skipgram", options | {"data.train": topics, "model.dim": 16})
    text = write("new.txt", "\n".join(f"{line} qqq" for line in topical_lines(20)))
    new = dnlp.train(None, {"init": old.dir, "data.train": text, "learner.lr": 1e-9})
    words = old.model.vectors.words
    assert set(new.model.vectors.words) == {*words, "qqq"}
    np.testing.assert_allclose(new.model.vectors.of(words), old.model.vectors.of(words), atol=1e-5)


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("ner/lstm_crf", {}, "trained with model.encoder.hidden_dim=48"),
        ("ner/lstm_crf", {"model.encoder.layers": 2}, "model.encoder.layers=1"),
        ("ner/lstm_crf", {"model.embedders.words.dim": 7}, "model.embedders.words.dim=100"),
        ("ner/lstm_crf", {"model/head": "softmax"}, "is CRFHead, not SoftmaxHead"),
        ("classify/cnn", {}, "is SpanTagging, not Classification"),
    ],
)
def test_another_architecture_is_refused(ner_run, recipe, options, message):
    with pytest.raises(UserError, match=message):
        dnlp.train(recipe, options | {"init": ner_run.dir})
    assert not Path("runs").exists()


def test_what_cannot_be_tuned_is_refused(ner_run, cli):
    assert "cannot go on from saved" in cli("train", f"init={dnlp.train('ner/hmm').dir}")[2]
    assert "not a run folder" in cli("train", "init=nowhere")[2]
    shutil.copytree(ner_run.dir, "foreign")
    config = Path("foreign/config.yaml")
    config.write_text(config.read_text().replace("torch.optim.Adam", "builtins.print"))
    assert "builtins.print, which is not one of dnlp's" in cli("train", "init=foreign")[2]


def test_with_no_data_it_goes_on_with_the_runs_own(write, train, caplog, cli):
    old = train({"data.train": write("new.conll", NEW), "data.test_holdout": 0.2})
    caplog.clear()
    new = dnlp.train(None, {"init": old.dir})
    assert new.config["data"] == old.config["data"] and "was trained with" not in caplog.text
    names = {row.system.settings["init"] for row in dnlp.compare(old, new)[0].rows}
    assert names == {"none", old.dir.name}
    dnlp.train(None, {"init": old.dir, "model.dropout": 0.123})
    assert "It was trained with model.dropout=" in caplog.text
    assert "name the experiment" in cli("train", f"init={old.dir}", "learner/optimizer=sgd")[2]
    shutil.copytree(old.dir / "model", "bare")
    assert "Set data.train" in cli("train", "ner/lstm_crf", "init=bare")[2]


@pytest.mark.parametrize(
    ("text", "name", "settings", "mend"),
    [
        (NEW, "seen.conll", {"data.folds": 2}, "data.folds=null"),
        (NEW, "copy.conll", {"data.test_holdout": 0.3}, "data.test_holdout=null"),
        (NEW, "seen.conll", {"data.split_seed": 1}, "data.holdout=0"),
        (NEW + "More\tO\n", "seen.conll", {}, "data.holdout=0"),
    ],
    ids=["folds", "test", "other dev", "added to"],
)
def test_nothing_that_the_origin_saw_is_held_out(train, write, text, name, settings, mend):
    first = train({"data.train": write("seen.conll", NEW)})
    second = dnlp.train(None, {"init": first.dir, "data.train": write("b.conll", NEW * 2)})
    for old in first, second:
        with pytest.raises(UserError, match=f"Set {mend}"):
            dnlp.train(None, settings | {"init": old.dir, "data.train": write(name, text)})
