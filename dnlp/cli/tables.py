"""Tables of results, on stdout."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dnlp.run.folder import Run


def print_metrics(splits: dict[str, dict[str, Any]]) -> None:
    """A row for each split, and below the last, a row for each of its span types."""
    last = list(splits.values())[-1]
    rows = [*splits.items(), *((f"  {kind}", x) for kind, x in last.get("by_type", {}).items())]
    columns = [name for name, value in last.items() if isinstance(value, float)]
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False)
    for name in columns:
        table.add_column(name.replace("_", " "), justify="right")
    for label, metrics in rows:
        # Text, so that a label such as [red] is not read as markup.
        table.add_row(Text(label), *(f"{metrics[x]:.2f}" if x in metrics else "" for x in columns))
    Console().print(table)
    if "mode" in last:
        print(f"Spans are scored in {last['mode']} mode.")


def print_run(run: Run) -> None:
    metrics = run.metrics
    if splits := {name: scores for name, scores in metrics.items() if name in ("dev", "test")}:
        print_metrics(splits)
    expect = run.config["expect"]
    if expect and (value := metrics.get(expect["split"], {}).get(expect["metric"])) is not None:
        line = f"{expect['split']} {expect['metric']} {value:.2f}; floor {expect['floor']}"
        if expect.get("published") is not None:
            line += f"; published {expect['published']} ({expect.get('citation')})"
        print(line)
    if "note" in metrics:
        print(metrics["note"])
    print(
        f"Epoch {metrics['best_epoch']} of {metrics['epochs']} ({metrics['seconds']:.0f} s) "
        f"is saved in {run.dir}"
    )
