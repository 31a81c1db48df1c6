"""Tables of results, on stdout."""

import shlex
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dnlp.cli import markup
from dnlp.data.files import escaped
from dnlp.run.experiment import Expectation
from dnlp.run.folder import Run
from dnlp.run.saved import load_model
from dnlp.tasks.base import lower_is_better, rounded
from dnlp.tasks.coherence import TOP_WORDS


def printable(text: str) -> Text:
    """Users' text must be neither markup, as in [red], nor control codes to the terminal."""
    return Text(escaped(text))


def print_table(table: markup.Table) -> None:
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for i, name in enumerate(table.header):
        is_number = i in table.numbers
        side: Any = "right" if is_number else "left"
        shown.add_column(printable(name), justify=side, overflow="fold", no_wrap=is_number)
    for row in table.rows:
        shown.add_row(*map(printable, row))
    # Into a file or a pipe, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(shown)
    for note in table.notes:
        print(escaped(note))


def _print_scores(rows: list[tuple[str, dict[str, Any]]], columns: list[str]) -> None:
    header = ["", *(name.replace("_", " ") for name in columns)]
    cells = [[label, *(rounded(name, metrics) for name in columns)] for label, metrics in rows]
    print_table(markup.Table(header, cells, range(1, len(header))))


def print_sets(by_set: dict[str, dict[str, Any]]) -> None:
    """Of questions for word vectors."""
    rows = []
    for name, own in by_set.items():
        rows += [(name, own), *((f"  {x}", y) for x, y in own.get("by_section", {}).items())]
    scores = [x for x in ("accuracy", "spearman") if any(x in own for _, own in rows)]
    _print_scores(rows, [*scores, "answered", "questions"])


def print_topics(topics: list[dict[str, Any]]) -> None:
    rows = [
        [str(k), f"{x['share']:.1%}", rounded("npmi", x), " ".join(x["words"])]
        for k, x in enumerate(topics)
    ]
    print_table(markup.Table(["topic", "share", "npmi", "top words"], rows, (0, 1, 2)))


def print_metrics(splits: dict[str, dict[str, Any]], spread: dict[str, Any] | None = None) -> None:
    """A row for each split. Below the last are its `spread`, and its span types or classes."""
    name, last = list(splits.items())[-1]
    rows = [*splits.items(), *[("  standard deviation", spread or {})] * bool(spread)]
    rows += [(f"  {kind}", x) for kind, x in last.get("by_type", {}).items()]
    scored = (key for x in (last, *splits.values()) for key in x if isinstance(x[key], float))
    _print_scores(rows, [*dict.fromkeys(scored)] + ["tokens"] * ("bits_per_byte" in last))
    if "by_set" in last:
        print(f"\nBy set ({name}):")
        print_sets(last["by_set"])
    if "mode" in last:
        print(f"Spans are scored in {last['mode']} mode.")
    if by_class := last.get("by_class"):
        print(f"\nBy class ({name}):")
        _print_scores(list(by_class.items()), ["precision", "recall", "f1", "texts"])


def _has_task(run: Run, module: str) -> bool:
    return run.config["task"]["_target_"].startswith(f"dnlp.tasks.{module}.")


def learns_vectors(run: Run) -> bool:
    return _has_task(run, "embedding")


def print_run(run: Run) -> None:
    metrics = run.metrics
    splits: dict[str, Any] = {name: metrics[name] for name in ("dev", "test") if name in metrics}
    if _has_task(run, "topics"):
        print_topics(load_model(run.dir, "cpu", trust=True).describe(TOP_WORDS)["topics"])
        print()
    if folds := metrics.get("cross_validation"):
        if splits.get("test") == folds["mean"]:
            del splits["test"]
        splits |= {f"mean of {len(folds['folds'])} folds": folds["mean"]}
    if splits:
        print_metrics(splits, folds and folds["std"])
    elif learns_vectors(run):
        print(f"Nothing was scored. For that: dnlp vectors evaluate {shlex.quote(str(run.dir))}")
    else:
        held_out = ", data.test_holdout=0.2 or data.folds=10"
        held_out = " to a tagged file" if _has_task(run, "induction") else held_out
        held_out = " or data.holdout=0.1" if _has_task(run, "topics") else held_out
        print(f"Nothing was scored. For that, set data.test{held_out}.")
    expect = Expectation(**run.config["expect"]) if run.config["expect"] else None
    if expect and expect.floor is not None and expect.metric in metrics.get(expect.split, {}):
        value = rounded(expect.metric, metrics[expect.split])
        line = f"{expect.split} {expect.metric} {value}; floor {expect.floor}"
        line += " (lower is better)" * lower_is_better(expect.metric)
        if expect.published is not None:
            line += f"; published {expect.published} ({expect.citation})"
        print(line)
    if "note" in metrics:
        print(metrics["note"])
    print(
        f"Epoch {metrics['best_epoch']} of {metrics['epochs']} ({metrics['seconds']:.0f} s) "
        f"is saved in {run.dir}"
    )
