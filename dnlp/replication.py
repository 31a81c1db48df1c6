"""Running sets of experiments against the figures that they are expected to reach."""

import logging
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from hydra.core.override_parser.types import Override
from hydra.types import RunMode

from dnlp import catalog, config, sweeps
from dnlp.errors import MissingData, UserError, suggest
from dnlp.run import driver
from dnlp.run.experiment import Expectation, checked
from dnlp.run.folder import RUNS, Run, flatten, is_finished
from dnlp.run.saved import load_task

log = logging.getLogger(__name__)

SETS = ("hw1", "hw2", "hw3", "hw4", "hw5", "papers")
_QUICK_EXAMPLES = 200

Verdict = Literal["pass", "fail", "error", "skipped", "ran"]


@dataclass(frozen=True)
class Job:
    name: str  # With its place in a sweep, if it is a cell of a paper's table.
    summary: str
    command: list[str]  # After `dnlp train`.
    config: dict[str, Any]
    expect: Expectation


@dataclass(frozen=True)
class Outcome:
    job: Job
    verdict: Verdict  # `ran` claims nothing: the run was quick, or there is no floor.
    run: Run | None = None
    score: float | None = None
    reason: str = ""


def _experiments(name: str) -> list[str]:
    """A set's own members. Those in deeper folders are the cells of its sweeps."""
    known = catalog.experiments()
    if (name := name.rstrip("/")) in SETS:
        return [x for x in known if x.rpartition("/")[0] == name]
    if name.removesuffix(".yaml") not in known and not Path(name).expanduser().is_file():
        choices = [*SETS, *(x for x in known if x.startswith(SETS))]
        raise UserError(f"There is no set or experiment '{name}'. {suggest(name, choices)}")
    return [name]


def folder_for(overrides: Sequence[Override], quick: bool) -> Path:
    """Other settings get another folder, so that they never meet the runs of the usual ones."""
    own = {x.key_or_group: x for x in overrides}
    given = own.pop("run_dir").value() if "run_dir" in own else None
    root = Path(str(given)).expanduser() if given else None
    others = [x for key, x in own.items() if key not in ("device", "threads")]
    mark = f"-{sweeps.digest(config.lines_of(others))}" if others else ""
    return (root or RUNS / f"replications{mark}") / ("quick" if quick else "")


def plan(names: Sequence[str], overrides: Sequence[Override], quick: bool) -> list[Job]:
    """Composed before any is run, so that a mistake in the last does not wait for the first."""
    root, summaries = folder_for(overrides, quick), catalog.experiments()
    overrides = [x for x in overrides if x.key_or_group != "run_dir"]
    fixed, jobs = [x for x in overrides if not x.is_sweep_override()], []
    for name in dict.fromkeys(x for given in names for x in _experiments(given)):
        source = config.find_experiment(name)
        composed = config.compose(source, fixed)
        is_sweep = composed.hydra.mode == RunMode.MULTIRUN or len(fixed) < len(overrides)
        for swept in sweeps.expand(composed.hydra, overrides) if is_sweep else [[]]:
            plain = config.to_plain(config.compose(source, [*swept, *fixed]) if swept else composed)
            if not plain.get("expect"):
                raise UserError(f"{name} has no expect block. Give it one, or use dnlp train.")
            expect = checked(Expectation, plain["expect"], "expect.")
            stem = source.name.removesuffix(".yaml")
            place = root / f"{stem}-sweep" / sweeps.job_name(swept) if swept else root / stem
            plain = (_shrunk(plain) if quick else plain) | {"run_dir": str(place)}
            cell = [f"{x.key_or_group}={x.value()}" for x in swept]
            title = " ".join([stem, *(x.removeprefix(f"{stem}=") for x in cell)])
            command = [name, *config.lines_of([*swept, *fixed])]
            jobs.append(Job(title, summaries.get(stem, ""), command, plain, expect))
    return jobs


def _shrunk(plain: dict[str, Any]) -> dict[str, Any]:
    data = plain["data"] | dict.fromkeys(["limit", "scored_limit"], _QUICK_EXAMPLES)
    data["folds"] = data.get("folds") and 2
    epochs = {"epochs": 1} if "epochs" in plain["learner"] else {}
    return plain | {"data": data, "learner": plain["learner"] | epochs, "expect": None}


def run(jobs: Sequence[Job], quick: bool) -> Iterator[Outcome]:
    for number, job in enumerate(jobs, 1):
        log.info(f"\n[{number}/{len(jobs)}] {job.name}")
        try:
            outcome = _run(job, quick)
        except MissingData as error:
            outcome = Outcome(job, "skipped", reason=str(error))
        except Exception as error:  # The others go on.
            is_bug = not isinstance(error, UserError | OSError)
            if is_bug:
                log.info(traceback.format_exc())
            outcome = Outcome(
                job, "error", reason=f"{type(error).__name__}: " * is_bug + str(error)
            )
        yield outcome


def _lacks_gpu(job: Job) -> bool:
    is_done = is_finished(Path(job.config["run_dir"]))
    if not job.expect.needs_gpu or job.config["device"] != "auto" or is_done:
        return False
    import torch

    return not torch.cuda.is_available()


def _run(job: Job, quick: bool) -> Outcome:
    if not quick and _lacks_gpu(job):
        return Outcome(job, "skipped", reason="It needs a GPU; device=cpu runs it all the same.")
    finished, expect = driver.train(job.config), job.expect
    scores = flatten(finished.metrics.get(expect.split, {}))
    if expect.metric not in scores:
        raise UserError(f"The run has no {expect.split} {expect.metric} to hold against its floor.")
    outcome = Outcome(job, "ran", finished, reason=finished.metrics.get("note", ""))
    if quick:
        return outcome
    outcome = replace(outcome, score=scores[expect.metric])
    if expect.floor is None:
        return outcome
    is_met = expect.is_met_by(scores[expect.metric], load_task(finished.dir, trust=True))
    return replace(outcome, verdict="pass" if is_met else "fail")
