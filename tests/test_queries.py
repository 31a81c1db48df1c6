"""`dnlp vectors` and `WordVectors`, with gensim as the oracle; and reusing a run's vectors."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dnlp
from dnlp import UserError
from dnlp.data import questions
from dnlp.data.lexicons import read_clusters
from dnlp.data.named import SAMPLE
from dnlp.data.vectors import Vectors
from dnlp.run import projector
from dnlp.vectors import WordVectors

STILL = ["learner.lr=1e-9", "learner.sparse_lr=1e-9"]
ROYALS = "man 1 0 0\nwoman 1 1 0\nking 1 0 3\nqueen 1 1 3\npear -1 0 0.1\nnothing 0 0 0\n"


@pytest.fixture
def vectors():
    """A grid with noise, on which about half of the analogies hold, and words in other cases."""
    rng = np.random.default_rng(0)
    grid = (rng.normal(size=(40, 1, 12)) + rng.normal(size=(1, 30, 12))).reshape(-1, 12)
    words = [f"é{i}_{j}" for i, j in np.ndindex(40, 30)]
    matrix = np.vstack([grid, grid[:99]]) + rng.normal(0, 0.4, (1299, 12))
    return WordVectors(words + [x.upper() for x in words[:99]], matrix.astype(np.float32))


@pytest.fixture
def keyed():
    return pytest.importorskip("gensim.models").KeyedVectors


@pytest.fixture(scope="module")
def sample_run(tmp_path_factory):
    settings = {"task.min_count": 1, "model.dim": 12, "run_dir": tmp_path_factory.mktemp("embed")}
    return dnlp.train("embed/skipgram", settings)


@pytest.mark.parametrize(
    ("name", "format"), [("v.txt", None), ("v.bin", None), ("v.bin.gz", None), ("v", "glove")]
)
def test_gensim_reads_our_files_and_we_read_its(vectors, keyed, name, format):
    vectors.export(name, format)
    options = {"binary": ".bin" in name, "no_header": format == "glove"}
    theirs = keyed.load_word2vec_format(name, **options)
    assert theirs.index_to_key == vectors.words and (theirs.vectors == vectors.matrix).all()
    theirs.save_word2vec_format(f"g{name}", binary=".bin" in name, write_header=not format)
    ours = dnlp.load_vectors(f"g{name}")
    assert ours.words == vectors.words and (ours.matrix == vectors.matrix).all()


@pytest.mark.parametrize("limit", [300_000, 700])
def test_queries_and_scores_equal_gensims(vectors, keyed, write, limit):
    theirs, rng = keyed(12), np.random.default_rng(1)
    theirs.add_vectors(vectors.words, vectors.matrix)
    for a, b, c, d in rng.choice(vectors.words, (20, 4), replace=False).tolist():
        for ours, expected in [
            (vectors.similar(a), theirs.most_similar(a)),
            (vectors.analogy(a, b, c, top=3), theirs.most_similar([b, c], [a], topn=3)),
        ]:
            assert ours == [(word, pytest.approx(x, abs=1e-5)) for word, x in expected]
        assert vectors.odd_one_out([a, b, c, d]) == theirs.doesnt_match([a, b, c, d])

    places = rng.integers(33, size=(900, 4))
    lines = [f"é{i}_{j} É{i}_{k} é{m}_{j} é{m}_{k}\n" for i, j, k, m in places]
    write("q.txt", ": one\n" + "".join(lines[:300]) + ": two\n" + "".join(lines[300:]))
    write("p.tsv", "".join(f"é{i}_{j}\té{i // 2}_{k}\t{m % 5}\n" for i, j, k, m in places))
    ours = vectors.evaluate("q.txt", "p.tsv", limit=limit)
    accuracy, sections = theirs.evaluate_word_analogies("q.txt", limit)
    assert 20 < ours["accuracy"] == pytest.approx(100 * accuracy)
    two = ours["by_set"]["q"]["by_section"]["two"]
    assert two["answered"] == len(sections[1]["correct"] + sections[1]["incorrect"]) < 600
    spearman = theirs.evaluate_word_pairs("p.tsv", restrict_vocab=limit)[1][0]
    assert ours["spearman"] == pytest.approx(spearman, abs=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "# A comment\nking\tqueen\t8.5\nman\tpear\t1\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\nking,queen,8.5\r\nman,pear,1\r\n",
        '"king";"queen";"8,5"\n"man";"pear";"1"',
        "king  queen 8.5 \n\nman pear 1\n",
        "word1\tword2\tPOS\tSimLex999\tSD\nking\tqueen\tN\t8.5\t2\nman\tpear\tN\t1\t3\n",
        ",word1,word2,similarity\n0,king,queen,8.5\n1,man,pear,1\n",
        "id,w1,w2,score\np1,king,queen,8.5\np2,man,pear,1\n",
        "type\tw1\tw2\tscore\nsyn\tking\tqueen\t8.5\nnone\tman\tpear\t1\n",
        "word1,word2,id,score\nking,queen,1,8.5\nman,pear,2,1\n",
        "w1,w2,score1,score2,mean\nking,queen,8,9,8.5\nman,pear,,1,1\n",
        "Word 1,Word 2,Human (mean),1,2\nking,queen,8.5,8,9\nman,pear,1,1,1\n",
        "My pairs,,,\n,,,\nw1,w2,score,note\nking,queen,8.5,\nman,pear,1,odd\n",
        "king\t\tqueen\t8.5\nman\tpear\t1\t\n",
        "score,word1,word2\n8.5,king,queen\n1,man,pear\n",
    ],
)
def test_pairs_as_people_save_them(write, text):
    [found] = questions.read([write("p", text)])
    assert (found.words, found.ratings) == ([["king", "queen"], ["man", "pear"]], [8.5, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat dog 7.x\na b 1\nc d 2\n", "p:1: expected two words"),
        *(
            (f"cat,dog,{x}\na,b,1\nc,d,2\n", "p:1: expected two")
            for x in ("n/a", "NaN", "#N/A", "-")
        ),
        ("w1,w2,score\ncat,dog,about 7\na,b,1\nc,d,2\n", "p:2: expected two words"),
        ("cat dog\na b 1\nc d 2\n", "p:1: expected two words"),
        ("a,b,1\nc,d,2\ne,f,7,5\n", "p:3: expected two words"),
        ("a,b,1,2\ne,f,3,4\nc,d,,2\n", "p:3: expected two words"),
        ("kind,left,right,score\nsyn,a,b,1\n", "which columns"),
        ("w1,w2,ann,bob\na,b,1,2\n", "which columns"),
        (": s\na b c d\na b c\n", "p:3: expected an analogy"),
    ],
)
def test_faulty_questions_are_refused_and_not_taken_for_text(sample_run, write, text, message):
    with pytest.raises(UserError, match=message):
        sample_run.model.evaluate(write("p", text))


def test_a_set_with_no_answer_has_no_correlation(sample_run, write):
    known = write("known", "the\tthe\t9\n\nthe\tsaid\t1\nNew York\tRome\t3\n")
    assert sample_run.model.evaluate(known)["spearman"] == pytest.approx(1)
    found = sample_run.model.vectors.evaluate(known, write("none", "zz yy 1\nxx yy 2\n"))
    assert found["spearman"] == pytest.approx(1)
    assert found["by_set"]["none"] == {"answered": 0, "questions": 2}


def test_the_commands(write, cli):
    path = write("v.txt", ROYALS)
    assert cli("vectors", "similar", path, "King", "--top", 1)[1] == "0.9535\tqueen\n"
    answers = json.loads(cli("vectors", "analogy", path, "man", "woman", "king", "--json")[1])
    assert answers[0]["word"] == "queen" and len(answers) == 3
    assert cli("vectors", "odd-one-out", path, "man", "pear", "woman")[1] == "pear\n"
    write("q.txt", ": [red]royal\nman woman king queen\nman woman duke duchess\n")
    row = cli("vectors", "evaluate", path, "q.txt")[1].splitlines()[-1]
    assert json.loads(cli("vectors", "evaluate", path, "--json", "q.txt")[1])["accuracy"] == 100
    assert row.split() == ["[red]royal", "100.00", "1", "2"]
    assert cli("vectors", "export", path, "out.txt", "--format", "glove")[0] == 0
    assert Path("out.txt").read_text().splitlines()[2] == "king 1 0 3"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("similar v.txt quen", "Did you mean 'queen'"),
        ("similar v.txt QUEN", "Did you mean 'queen'"),
        ("similar v.txt nothing", "is zero"),
        ("similar v.txt king --top 0", "above 0"),
        ("similar gone.txt king", "No such file"),
        ("similar v.txt king --documents", "embed/dbow"),
        ("odd-one-out v.txt king man", "three or more"),
        ("export v.txt v.txt", "already exists"),
        ("export v.txt out.txt --format binary", "ends in .bin"),
        ("evaluate v.txt q.txt", "q.txt:3: expected an analogy"),
        ("plot v.txt out.gif", "must end in .png"),
        ("plot v.txt out.png king man", "three words"),
        ("plot v.txt out.png --method tsne man man man", "the same way"),
        ("cluster v.txt out.txt --count 1", "two clusters"),
    ],
)
def test_mistakes(write, cli, words, message):
    write("v.txt", ROYALS)
    write("q.txt", ": s\na b c d\na b c\n")
    status, out, err = cli("vectors", *words.split())
    assert (status, out) == (1, "") and message in err
    assert Path("v.txt").read_text() == ROYALS and not list(Path().glob("out.*"))


def test_an_export_keeps_every_word_and_holds_no_nan():
    WordVectors(["New York", "New_York", " ", "10\u00a0000"], np.eye(4, dtype="f")).export("v.bin")
    assert dnlp.load_vectors("v.bin").words == ["New_York_", "New_York", "_", "10\u00a0000"]
    with pytest.raises(UserError, match="not finite"):
        WordVectors(["a"], np.float32([[np.nan]])).export("nan.txt")
    assert not Path("nan.txt").exists()


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_plot_keeps_groups_apart_and_words_as_text(method):
    words = [*(f"a{i}" for i in range(9)), *(f"b{i}" for i in range(7)), r"$\x$", "<b>&"]
    matrix = np.eye(5)[[0] * 9 + [1] * 9] + np.random.default_rng(0).normal(0, 0.05, (18, 5))
    figure = WordVectors(words, np.float32(matrix)).plot("p.svg", method=method)
    places = np.array([label.xy for label in figure.axes[0].texts])
    distances = np.linalg.norm(places[:9, None] - places, axis=2)
    assert distances[:, :9].max() < distances[:, 9:].min()
    assert r"$\x$" in Path("p.svg").read_text() and "&lt;b&gt;&amp;" in Path("p.svg").read_text()


def test_like_clusters_have_paths_that_start_alike():
    centres = np.float32([[9, 1, 0], [9, -1, 0], [0, 1, 9], [0, -1, 9]]).repeat(5, 0)
    noise = np.random.default_rng(0).normal(0, 0.05, centres.shape).astype(np.float32)
    vectors = WordVectors([f"w{i}" for i in range(18)] + ["0", "#"], centres + noise)
    paths = np.array(list(vectors.clusters(4).values())).reshape(4, 5)
    assert (paths == paths[:, :1]).all() and sorted(paths[:, 0]) == ["00", "01", "10", "11"]
    assert paths[0, 0][0] == paths[1, 0][0]
    vectors.export_clusters("c.txt", 4)
    assert read_clusters("c.txt") == vectors.clusters(4)


def test_tensorboard_reads_the_projector_with_labels_in_line():
    from tensorboard.plugins.base_plugin import TBContext
    from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin

    projector.write(Path(), {"words": Vectors(["a\nb", " ", "c\td"], np.eye(3, 2, dtype="f"))})
    plugin = ProjectorPlugin(TBContext(logdir=str(Path.cwd())))
    plugin._update_configs()
    [embedding] = plugin._configs["."].embeddings
    assert list(embedding.tensor_shape) == [3, 2]
    assert Path(embedding.metadata_path).read_text() == "a\\nb\n' '\nc\\td\n"


@pytest.mark.parametrize(
    "recipe",
    [
        *("ner/window", "tag/lstm", "classify/cnn_multichannel", "classify/mlp"),
        *("classify/fasttext", "lm/lstm", "lm/nnlm", "induce/gaussian_hmm"),
    ],
)
def test_a_run_feeds_any_model_whose_own_vectors_can_then_be_queried(sample_run, recipe):
    source = shutil.copytree(sample_run.dir, "source")
    still = {"classify/fasttext": STILL[:1], "induce/gaussian_hmm": []}.get(recipe, STILL)
    run = dnlp.train(recipe, [f"vectors={source}", "learner.epochs=1", *still])
    shutil.rmtree(source)
    ours, theirs = dnlp.load_vectors(run.dir), sample_run.model.vectors
    words = ["the", "said", "of"]
    assert_allclose(ours[words] @ ours[words].T, theirs[words] @ theirs[words].T, atol=1e-3)
    labels = (run.dir / "projector/words.labels.tsv").read_text("utf-8").splitlines()
    rows = np.loadtxt(run.dir / "projector/words.tsv")
    assert_allclose(rows[labels.index("said")], ours["said"], atol=1e-3)
    assert "the" in labels[:6]


def test_a_model_of_characters_composes_vectors_and_one_of_counts_has_none(tiny):
    vectors = dnlp.train("lm/char_aware", tiny[:2]).model.vectors
    assert "ferrying" not in vectors and vectors.similarity("ferrying", "ferrying") > 0.999
    run = dnlp.train("lm/ngram")
    with pytest.raises(UserError, match="no word vectors"):
        dnlp.train("tag/lstm", {"vectors": run.dir})
    assert not (run.dir / "projector").exists()


def test_a_runs_clusters_feed_the_templates(sample_run):
    source = shutil.copytree(sample_run.dir, "source")
    settings = {"clusters": source, "model.features.templates": "cluster", "run_dir": "run"}
    run = dnlp.train("tag/logistic", settings)
    assert "cluster()=" in json.dumps(run.model.describe()["features"])
    sample_run.model.vectors.export("source/vectors.txt")  # Which is no change to its model.
    assert dnlp.train("tag/logistic", settings).metrics == run.metrics
    shutil.rmtree(source)
    assert dnlp.load("run").evaluate(SAMPLE / "test.jsonl") == run.metrics["test"]
