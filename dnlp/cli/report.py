"""A replication's results: as data, as a table, and as a Markdown report with learning curves."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dnlp.cli.markup import Table, as_markdown
from dnlp.data.files import write_text
from dnlp.replication import Outcome
from dnlp.run import board
from dnlp.run.factory import TARGET
from dnlp.run.folder import Run, flatten, write_json
from dnlp.run.saved import load_task
from dnlp.tasks.base import lower_is_better, rounded

Result = dict[str, Any]  # An entry of `results.json`.
_COUNTED = {"pass": "passed", "fail": "missed their floor", "error": "ended in an error"}
_COUNTED |= {"skipped": "skipped", "ran": "ran"}


def result_of(outcome: Outcome) -> Result:
    job, run, expect = outcome.job, outcome.run, outcome.job.expect
    result = {"experiment": job.name, "command": shlex.join(["dnlp", "train", *job.command])}
    figures = ("split", "metric", "published", "citation", "floor")
    measured: Result = {"ours": outcome.score, "verdict": outcome.verdict, "note": outcome.reason}
    if run:
        measured |= {"seconds": round(run.metrics["seconds"], 1), "machine": _machine(run)}
    return result | {name: getattr(expect, name) for name in figures} | measured


def _machine(run: Run) -> str:
    device, threads = run.environment["device"], run.environment["threads"]
    if device == "cpu":
        return f"CPU, {threads} thread{'s' * (threads > 1)}"
    return device.partition("(")[2].removesuffix(")") or device


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.1f} min"


def table(results: Sequence[Result]) -> Table:
    rows, noted = [], defaultdict(list)
    for x in results:
        floor = (
            ""
            if x["floor"] is None
            else "at most " * lower_is_better(x["metric"]) + str(x["floor"])
        )
        ours = "" if x["ours"] is None else rounded(x["metric"], {x["metric"]: x["ours"]})
        time = duration(x["seconds"]) if "seconds" in x else ""
        figures = ["" if x["published"] is None else str(x["published"]), floor, ours, time]
        rows.append([x["experiment"], f"{x['split']} {x['metric']}", *figures, x["verdict"]])
        if x["note"]:
            noted["Skipped " * (x["verdict"] == "skipped"), x["note"]].append(x["experiment"])
    header = ["experiment", "metric", "published", "floor", "ours", "time", "result"]
    notes = [f"{kind}{', '.join(names)}: {note}" for (kind, note), names in noted.items()]
    return Table(header, rows, range(2, 6), notes)


def verdict(results: Sequence[Result], quick: bool) -> str:
    counts = Counter(x["verdict"] for x in results)
    told = ", ".join(f"{counts[name]} {words}" for name, words in _COUNTED.items() if counts[name])
    time = duration(sum(x.get("seconds", 0) for x in results))
    caveat = " These were short runs on a little of the data, and claim no result."
    return f"Of {len(results)}: {told}. The runs took {time}.{caveat * quick}"


def write(folder: Path, outcomes: Sequence[Outcome], quick: bool) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    results = list(map(result_of, outcomes))
    write_json(folder / "results.json", results)
    parts = ["# Replication report", verdict(results, quick)]
    parts += (
        "This file is written anew each time, so copy its folder before you add to it.",
        "## Results",
    )
    parts.append(table(results).markdown())
    for number, (outcome, result) in enumerate(zip(outcomes, results, strict=True), 1):
        if outcome.run:
            parts += f"## {as_markdown(outcome.job.name)}", as_markdown(outcome.job.summary)
            parts.append(f"    {' '.join(result['command'].splitlines())}")
            parts += () if quick else _findings(outcome.run, result)
            if _draw_curves(outcome.run, folder / f"curves-{number}.png"):
                parts.append(f"![Learning curves](curves-{number}.png)")
    write_text(folder / "report.md", "\n\n".join(filter(None, parts)) + "\n")
    return folder / "report.md"


def _findings(run: Run, result: Result) -> Iterator[str]:
    metrics, config = run.metrics, flatten(run.config)
    splits = {split: metrics[split] for split in ("dev", "test") if split in metrics}
    names = [name for name, x in splits[result["split"]].items() if isinstance(x, float)]
    rows = [[split, *(rounded(name, own) for name in names)] for split, own in splits.items()]
    yield Table(["split", *names], rows, range(1, len(names) + 1)).markdown()
    told = f"Epoch {metrics['best_epoch']} of {metrics['epochs']} was kept. The run took "
    told += f"{duration(result['seconds'])} ({result['machine']}), and is in {run.dir}."
    if result["published"] is not None:
        told += f" The published figure is {result['published']} ({result['citation']})."
    yield as_markdown(told)
    settings = {key: x for key, x in config.items() if key.startswith(("model.", "learner."))}
    shown = (f"{key}={x}".replace(f".{TARGET}", "") for key, x in settings.items() if x is not None)
    yield as_markdown(f"Settings: {', '.join(shown)}.")


def _draw_curves(run: Run, path: Path) -> bool:
    """False if there is nothing to draw, as for a model that is counted in one pass."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    curves = board.curves(run.dir)
    tags = "train/loss", f"dev/{load_task(run.dir, trust=True).metric}"
    if not (drawn := {tag: curves[tag] for tag in tags if len(curves.get(tag, ())) > 1}):
        return False
    figure = Figure((4.5 * len(drawn), 3), layout="constrained")
    for (tag, curve), axes in zip(
        drawn.items(), figure.subplots(1, len(drawn), squeeze=False)[0], strict=True
    ):
        axes.plot(list(curve), list(curve.values()), marker=".")
        axes.axvline(run.metrics["best_epoch"], color="grey", linestyle=":", label="kept")
        axes.set(xlabel="epoch", ylabel=tag.replace("/", " "))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    figure.savefig(path)
    return True
