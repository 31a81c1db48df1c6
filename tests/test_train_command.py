"""`dnlp train`, `dnlp list` and configuration."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import hydra
import pytest
import yaml

import dnlp
from dnlp import catalog, config
from dnlp.data.named import SAMPLE
from dnlp.run.experiment import Experiment

RECIPES = [name for name in catalog.experiments() if not name.startswith(("papers/", "hw"))]
# Than the sample. Each is tested elsewhere.
NEED_MORE = ("lm/mixture", "embed/dependencies", "ner/transformer", "classify/transformer")
OPTIONS = [
    f"{group}={option}"
    for group, options in catalog.groups().items()
    for option in options
    if "/" in group
    and option != "custom"
    and group not in ("model/features", "model/embedders/frozen", "model/embedders/transformer")
]
OPTIONS.remove("model/encoder=none")
OPTIONS.remove("model/head=tree")
FOR_LANGUAGE = ("head=full", "head=flat", "head=nce", "head=adaptive", "words=closed")
OPTIONS = [f"lm/lstm model.tied=false {x}" if x.endswith(FOR_LANGUAGE) else x for x in OPTIONS]
OPTIONS += [f"lm/lstm model/encoder={name}" for name in ("gru", "rnn")]
OPTIONS += ["lm/nnlm model/encoder=cnn", "lm/nnlm model/embedders/subwords=bpe"]
OPTIONS += ["classify/mlp model/embedders/subwords=unigram"]
OPTIONS += [f"classify/mlp model/{x}" for x in ("encoder=gru", "embedders/chars=lstm")]
OPTIONS += ["parse/lstm_crf model/encoder=cnn", "parse/crf model/features=spans"]
OPTIONS += ["tag/crf model/features=window", "ner/semi_crf model/features=names"]


@pytest.fixture(autouse=True)
def restore_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def weights(path):
    return Path(path, "model/weights.safetensors").read_bytes()


@pytest.mark.parametrize("name", catalog.experiments())
def test_every_experiment_composes_and_is_described(name):
    experiment = Experiment(config.to_plain(config.compose(config.find_experiment(name), [])))
    assert catalog.experiments()[name]
    assert (experiment.expect is None) == (name in RECIPES)


@pytest.mark.parametrize("command", [x for x in RECIPES if x not in NEED_MORE] + OPTIONS)
def test_every_recipe_and_option_trains_saves_and_loads(cli, tiny, command):
    file = SAMPLE / ("dev.mrg" if command.startswith("parse/") else "dev.jsonl")
    data = [f"data.{split}={file}" for split in ("train", "dev")]
    shown = yaml.safe_load(cli("train", *command.split(), "--cfg", "job")[1])["model"]
    quick = tiny["hidden_dim" not in shown.get("encoder", {}) :] * ("encoder" in shown)
    status, out, _ = cli("train", *command.split(), *quick, *data, "run_dir=run")
    assert status == 0 and any(
        x in out for x in ("accuracy", "perplexity", "coverage", "v measure", "npmi")
    )
    expected = json.loads(Path("run/metrics.json").read_text())["dev"]
    assert dnlp.load("run").evaluate(file) == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian", "Did you mean 'train'"),
        ("train ner/lstm_cfr", "Did you mean 'ner/lstm_crf'"),
        ("train learner.epoch=3", "Did you mean 'learner.epochs'"),
        ("train epochs=3", "Did you mean 'learner.epochs'"),
        ("train +modle.x=1", "Did you mean 'model'"),
        ("train +data.tran=x", "Did you mean 'train'"),
        ("train +model.encoder.hiden_dim=1", "Did you mean 'hidden_dim'"),
        ("train model/hed=crf", "Did you mean 'model/head'"),
        ("train model/head=cfr", "Did you mean 'crf'"),
        ("train -m model/head=crf,sofmax", "Did you mean 'softmax'"),
        ("train data=conll03", "Did you mean 'conll2003'"),
        ("train model.head=softmax", "model/head=softmax"),
        ("train model.embedders.chars=lstm", "model/"),
        ("train learner.epochs=many", "learner.epochs must be int"),
        ("train learner.epochs=0", "epochs must be above 0"),
        ("train model.encoder.dropout=2", "model.encoder: dropout must be"),
        ("train learner.schedule=cosine", "'linear'"),
        ("train --epochs 3", "learner.epochs=3"),
        (f"train data={SAMPLE / 'dev.jsonl'}", "data.train="),
        ("train learner.optimizer.weight_decay=-1", "learner.optimizer: Invalid weight_decay"),
        ("train +model.embedders.char.dim=3", "Did you mean 'chars'"),
        ("train seed=0,1", "Add -m"),
        ("train device=abacus", "device 'abacus'"),
        ("train data.train=gone.conll", "gone.conll: No such file"),
        ("train vectors=gone.txt", "gone.txt: No such file"),
        ("train vectors=v.txt model/embedders/words=none", "no part of the model uses it"),
        ("train data.test=x.conll", "data.train is not set"),
        ("train data.format=conl", "Did you mean 'conllu'"),
        ("train model/encoder=custom", "model.encoder._target_"),
        ("train model.encoder._target_=no.Such", "cannot import no.Such"),
        ("train ner/lstm seed", "key=value"),
        ("train ner/hmm learner=perceptron", "perceptron cannot train a HMM"),
        ("train ner/memm learner=perceptron", "cannot train"),
        ("train ner/crf learner=counting", "cannot train"),
        ("train tag/naive_bayes learner=lbfgs", "cannot train"),
        ("train ner/crf learner.l2=-1", "cannot be negative"),
        ("train ner/crf vectors=v.txt", "no part of the model uses it"),
        ("train ner/hmm gazetteers=names", "no part of the model uses it"),
        ("train ner/crf gazetteers=gone", "gone: No such file"),
        ("train ner/crf model.features.extra=sufix(3)", "Did you mean 'suffix'"),
        ("train ner/crf model.features.extra=length", "needs ner/semi_crf"),
        ("train ner/crf model.features.extra=column(pos)", "needs a 'pos'"),
        ("train ner/crf model.features.extra=gazetteer(per)", "Set gazetteers="),
        ("train ner/semi_crf model.features.extra=word*length", "Put first()"),
        ("train ner/semi_crf task=tokens", "Start from a ner/"),
        ("train tag/lstm model/head=semi_crf", "needs a ner/ recipe"),
        ("predict nowhere x.txt", "not a run folder"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_run(cli, words, message):
    status, out, err = cli(*words.split())
    assert (status, out) == (1, "")
    assert err.startswith("error: ") and err.count("\n") == 1 and message in err
    assert not list(Path().rglob("config.yaml"))


@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_bad_data_stops_the_run_before_it_starts(cli, write, split):
    write("bad.conll", "Ada B-PER\n\nran\n")
    status, _, err = cli("train", "data=sample", f"data.{split}=bad.conll", "run_dir=run")
    assert status == 1 and "bad.conll:3: " in err and not Path("run").exists()


@pytest.mark.parametrize("name", ["données (1).jsonl", "a=b it's.jsonl"])
def test_paths_need_no_quotes(cli, tiny, train, name):
    shutil.copy(SAMPLE / "dev.jsonl", name)
    assert cli("train", *tiny, f"data.train={name}", "run_dir=2027")[0] == 0
    assert weights(train({"data.train": name}).dir) == weights("2027")


def test_cfg_job_prints_the_config_and_trains_nothing(cli):
    status, out, _ = cli("train", "tag/lstm", "--cfg", "job", "seed=3")
    assert status == 0 and yaml.safe_load(out)["seed"] == 3
    assert not list(Path().iterdir())


def test_a_users_experiment_and_class(cli, write):
    write(
        "my_layers.py",
        "import torch\n"
        "class Plain(torch.nn.Linear):\n"
        "    def __init__(self, input_dim, width, clusters=2, gazetteers=None):\n"
        "        assert (clusters, gazetteers) == (2, 'no file')\n"
        "        super().__init__(input_dim, width)\n"
        "        self.output_dim = width\n"
        "    def forward(self, x, mask):\n"
        "        return super().forward(x)\n",
    )
    write(
        "mine.yaml",
        "# @package _global_\n"
        "defaults: [/ner/lstm_crf, override /model/encoder: custom, _self_]\n"
        "model: {encoder: {_target_: my_layers.Plain, width: 7, gazetteers: no file}}\n"
        "learner: {epochs: 1}\n",
    )
    assert cli("train", "mine.yaml", "run_dir=run")[0] == 0
    status, _, err = cli("predict", "run", write("a.txt", "Hello there"))
    assert status == 1 and "my_layers.Plain" in err
    assert cli("predict", "run", "a.txt", "--trust")[0] == 0


def test_a_sweeps_job_equals_that_job_alone(cli, tiny):
    assert cli("train", "-m", *tiny, "model/head=softmax,crf", "seed=0,1", "run_dir=sweep")[0] == 0
    assert cli("train", *tiny, "seed=1", "run_dir=alone")[0] == 0
    assert len({weights(path.parent) for path in Path("sweep").glob("*/metrics.json")}) == 4
    assert weights("sweep/model.head-crf_seed-1") == weights("alone")


def test_a_failed_job_spares_the_others_and_a_rerun_skips_them(cli, tiny):
    words = ["train", "-m", *tiny, "data.train=a.jsonl,b.jsonl"]
    shutil.copy(SAMPLE / "dev.jsonl", "b.jsonl")
    status, _, err = cli(*words)
    assert status == 1 and "a.jsonl: No such file" in err
    [finished] = Path("runs").rglob("metrics.json")
    before = finished.read_bytes()
    shutil.copy("b.jsonl", "a.jsonl")
    assert cli(*words)[0] == 0
    assert len(list(Path("runs").rglob("metrics.json"))) == 2 and finished.read_bytes() == before


def test_a_sweep_stays_out_of_a_single_runs_folder(cli, ner_run):
    status, _, err = cli("train", "-m", "seed=0,1", f"run_dir={ner_run.dir}")
    assert status == 1 and "single run" in err and not (ner_run.dir / "multirun.yaml").exists()


def test_an_experiment_may_be_a_sweep(cli, tiny, write):
    write(
        "seeds.yaml",
        "# @package _global_\ndefaults: [/ner/lstm, _self_]\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {seed: range(2)}}}\n",
    )
    assert cli("train", "seeds.yaml", *tiny, "run_dir=out")[0] == 0
    assert {path.parent.name for path in Path("out").rglob("metrics.json")} == {"seed-0", "seed-1"}


def test_python_overrides_inside_another_hydra_program():
    overrides = {"data.columns": {"word": 1, "tag": "x y"}, "data": "conll2000", "threads": None}
    with hydra.initialize(version_base=None):
        composed = config.compose_one(config.find_experiment(None), overrides)
        assert hydra.compose(overrides=["+mine=1"]) == {"mine": 1}
    assert composed["data"]["columns"] == {"word": 1, "tag": "x y"}
    assert composed["data"]["train"] == "named:conll2000/train.txt"


def test_list(cli):
    status, out, _ = cli("list")
    assert status == 0
    assert all(x in out for x in ("papers/ma_hovy2016", "conll2003", "model/head", "softmax"))


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "dnlp", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "predict" in done.stdout and "dnlp.cli.main" in imported
    assert not imported & {"torch", "numpy", "numba", "hydra", "rich"}
