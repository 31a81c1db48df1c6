"""Tables of results, on stdout."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dnlp.run.experiment import Expectation
from dnlp.run.folder import Run
from dnlp.tasks.base import rounded


def printable(text: str) -> Text:
    """Users' text must be neither markup, as in [red], nor control codes to the terminal."""
    return Text("".join(x if x.isprintable() else ascii(x)[1:-1] for x in text))


def _print_table(rows: list[tuple[str, dict[str, Any]]], columns: list[str]) -> None:
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False)
    for name in columns:
        table.add_column(name.replace("_", " "), justify="right")
    for label, metrics in rows:
        table.add_row(printable(label), *(rounded(name, metrics) for name in columns))
    Console().print(table)


def print_metrics(splits: dict[str, dict[str, Any]], spread: dict[str, Any] | None = None) -> None:
    """A row for each split. Below the last are its `spread`, and its span types or classes."""
    name, last = list(splits.items())[-1]
    rows = [*splits.items(), *[("  standard deviation", spread or {})] * bool(spread)]
    rows += [(f"  {kind}", x) for kind, x in last.get("by_type", {}).items()]
    columns = [key for key, value in last.items() if isinstance(value, float)]
    _print_table(rows, columns + ["tokens"] * ("bits_per_byte" in last))
    if "mode" in last:
        print(f"Spans are scored in {last['mode']} mode.")
    if by_class := last.get("by_class"):
        print(f"\nBy class ({name}):")
        _print_table(list(by_class.items()), ["precision", "recall", "f1", "texts"])


def print_run(run: Run) -> None:
    metrics = run.metrics
    splits: dict[str, Any] = {name: metrics[name] for name in ("dev", "test") if name in metrics}
    if folds := metrics.get("cross_validation"):
        if splits.get("test") == folds["mean"]:
            del splits["test"]
        splits |= {f"mean of {len(folds['folds'])} folds": folds["mean"]}
    if splits:
        print_metrics(splits, folds and folds["std"])
    else:
        print(
            "Nothing was scored. For that, set data.test, data.test_holdout=0.2 or data.folds=10."
        )
    expect = Expectation(**run.config["expect"]) if run.config["expect"] else None
    if expect and expect.floor is not None and expect.metric in metrics.get(expect.split, {}):
        value = rounded(expect.metric, metrics[expect.split])
        line = f"{expect.split} {expect.metric} {value}; floor {expect.floor}"
        line += " (lower is better)" * expect.is_ceiling
        if expect.published is not None:
            line += f"; published {expect.published} ({expect.citation})"
        print(line)
    if "note" in metrics:
        print(metrics["note"])
    print(
        f"Epoch {metrics['best_epoch']} of {metrics['epochs']} ({metrics['seconds']:.0f} s) "
        f"is saved in {run.dir}"
    )
