import re
from pathlib import Path

import pytest

import dnlp
from dnlp import config

ROOT = Path(__file__).parents[1]
PAGES = ["docs/python.md", "docs/features.md", "docs/classification.md", "docs/language.md"]
PAGES += ["docs/vectors.md", "docs/induction.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "code", [x for page in PAGES for x in blocks(page, "python")], ids=lambda code: str(len(code))
)
def test_the_python_examples_run(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


def test_the_example_function_trains(write):
    [text] = blocks("docs/features.md", "yaml")
    features = dnlp.train(write("mine.yaml", text)).model.model.features
    assert "is_title[-1]" in str(features.template)


def test_the_example_experiment_composes(write):
    [text] = blocks("docs/configuration.md", "yaml")
    composed = config.compose(config.find_experiment(write("mine.yaml", text)), [])
    assert composed.model.encoder.hidden_dim == 100 and "conll2000" in composed.data.train
