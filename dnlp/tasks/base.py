"""What the driver and the commands ask of a task."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from dnlp.data.arrays import Column

# An entry for each example: counts, which are summed, or outcomes, each of which is counted.
Statistics = dict[str, Any]


class Task(Protocol):
    """Built as `Task(**settings)`. Its data has `len()` and `select(indices)`.

    It may also have `data_keys`, the optional keys of `data` that it reads; `strata(data)`, an id
    for each example, which splits keep in proportion; `expand(train, **settings)`, what to train on
    once the splits are made; `stream(path, **settings)`, a file's unlabelled data in parts;
    `has_quick_epochs`, if a large checkpoint need not follow each; `keeps_order`, if neighbouring
    examples should stay together; `samples(model)`, lines to show in TensorBoard, and
    `pictures(records)`, named images; `sample_suffix`, of the bundled files that it reads;
    `inherit(old)`, to add what a saved task knows; `model_metrics`, the same on any examples;
    `is_unsupervised`, if no score may choose its epoch; and `is_scored(train)`, whether that stands
    in for missing test data.
    """

    metric: str  # The one that chooses the best epoch.
    higher_is_better: bool

    def read(self, path: str | Path, labelled: bool = True, **settings: Any) -> Any:
        """Read a file. `settings` are the experiment's `data` keys, such as `encoding`."""

    def from_inputs(self, inputs: Sequence[Any]) -> Any:
        """Data from the Python objects given to `predict`."""

    def fit(self, train: Any, **settings: Any) -> None:
        """Learn the labels, and the settings that later files should be read with."""

    def check(self, data: Any) -> None:
        """Refuse or warn of anything wrong with data that is to be scored."""

    def statistics(self, data: Any, predictions: Any) -> Statistics:
        """Counts for each example. Any resample of the examples sums to its own metrics."""

    def metrics(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        """Metrics from summed statistics."""

    def records(self, data: Any, predictions: Any) -> Iterator[dict[str, Any]]:
        """A JSON object for each example, with its gold labels if it has any."""

    def render(self, data: Any, predictions: Any, format: str | None) -> Iterator[str]:
        """Lines of output, by default in the format of the input."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> None: ...


def summed(statistics: Statistics) -> dict[str, Any]:
    return {
        n: x.counts() if isinstance(x, Column) else x.sum().item() for n, x in statistics.items()
    }


def score(task: Task, data: Any, predictions: Any) -> dict[str, Any]:
    return task.metrics(summed(task.statistics(data, predictions)))


def lower_is_better(metric: str, task: Task | None = None) -> bool:
    if task is not None and metric == task.metric:
        return not task.higher_is_better
    return metric.endswith(("perplexity", "error", "bits_per_byte", "unknown_rate"))


def is_percentage(metric: str) -> bool:
    of_clusters = ("many_to_one", "v_measure", "homogeneity", "completeness")
    return metric.endswith(("accuracy", "f1", "precision", "recall", "unknown_rate", *of_clusters))


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def rounded(name: str, metrics: Mapping[str, Any]) -> str:
    """A metric as it is printed. Small perplexities differ in their third decimal."""
    if not isinstance(value := metrics.get(name, ""), float):
        return str(value)
    is_fine = name in ("bits_per_byte", "spearman", "npmi") or ("perplexity" in name and value < 10)
    return f"{value:.3f}" if is_fine else f"{value:.2f}" if value < 1e9 else f"{value:.2e}"
