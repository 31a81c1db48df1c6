"""`dnlp.train`, `dnlp.load`, `dnlp.load_vectors` and `dnlp.compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dnlp.run import reuse
from dnlp.run.folder import Run
from dnlp.run.saved import TrainedModel, load_model
from dnlp.vectors import WordVectors

if TYPE_CHECKING:
    from dnlp.run.comparison import Comparison


def train(
    experiment: str | Path | None = None, overrides: Mapping[str, Any] | Sequence[str] = ()
) -> Run:
    """Run an experiment, as `dnlp train` does.

    Args:
        experiment: a name from `dnlp list`, or a YAML file.
        overrides: such as `{"data.train": "my.conll", "model/head": "softmax"}`, or the strings
            that the command line takes.
    """
    from dnlp import config  # Loading a model needs neither Hydra nor the driver.
    from dnlp.run import driver

    source = config.find_experiment(experiment, config.parse_overrides(overrides))
    return driver.train(config.compose_one(source, overrides), source.label)


def load(path: str | Path, device: str = "auto", trust: bool = False) -> TrainedModel:
    """Load a run folder, the `model/` from one, or a count model in a `.arpa` file.

    Args:
        trust: allow the model to name classes outside dnlp, which runs their code.
    """
    return load_model(Path(path).expanduser(), device, trust)


def load_vectors(source: str | Path, trust: bool = False, documents: bool = False) -> WordVectors:
    """Load a GloVe or word2vec file, or the word vectors of any run that has some.

    Args:
        trust: as for `load`.
        documents: take a run's paragraph vectors instead.
    """
    return reuse.load_vectors(source, trust, documents)


def compare(
    *runs: str | Path | Run,
    metric: str | None = None,
    split: str | None = None,
    baseline: str | Path | None = None,
    by_data: bool = False,
    trust: bool = False,
) -> list["Comparison"]:
    """Group runs by their settings and test the differences, as `dnlp compare` does.

    Args:
        runs: run folders, or folders of them.
        metric, split: by default the task's own metric, on test if all have it and else on dev.
        baseline: a system's run folder or settings. By default, the best.
        by_data: give a comparison for each data set, where runs on several would be refused.
    """
    from dnlp.run import comparison

    paths = [run.dir if isinstance(run, Run) else run for run in runs]
    return comparison.compare(paths, metric, split, baseline, by_data, trust)
