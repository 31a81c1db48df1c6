import re
from pathlib import Path

import pytest

from dnlp import config

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("number", range(len(blocks("docs/python.md", "python"))))
def test_the_python_examples_run(number, capsys):
    exec(blocks("docs/python.md", "python")[number], {})
    assert capsys.readouterr().out


def test_the_example_experiment_composes(write):
    [text] = blocks("docs/configuration.md", "yaml")
    composed = config.compose(config.find_experiment(write("mine.yaml", text)), [])
    assert composed.model.encoder.hidden_dim == 100 and "conll2000" in composed.data.train
