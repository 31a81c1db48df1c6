"""`dnlp train`: hand the arguments to Hydra, and each of its jobs to the driver."""

import argparse
import contextlib
import io
import os
import re
import shlex
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from dnlp import config, processes, sweeps
from dnlp.cli.tables import learns_vectors, print_run
from dnlp.errors import UserError
from dnlp.run.folder import CONFIG, METRICS, RUNS, Run

_OPTIONS_WITH_VALUES = ("--cfg", "-c", "--package", "-p", "--info", "-i", "--config-dir", "-cd")
_OPTIONS = (*_OPTIONS_WITH_VALUES, "-m", "--multirun", "--resolve", "--hydra-help")


def train(argv: Sequence[str]) -> None:
    options, words = _split_options(argv)
    named = bool(words) and (Path(words[0]).is_file() or not re.search("^~[^/]|=", words[0]))
    overrides = config.parse_overrides(words[named:])
    source = config.find_experiment(words[0] if named else None, overrides)
    fixed = [override for override in overrides if not override.is_sweep_override()]

    # The same command finds the same folder, so that running a sweep again skips what is done.
    lines = config.lines_of([x for x in fixed if not x.is_hydra_override()])
    default = RUNS / f"{source.label}-sweep-{sweeps.digest([str(source), *lines])}"
    given = (str(x.value()) for x in fixed if x.key_or_group == "run_dir" and x.value())
    sweep_dir = Path(next((path for path in given if "${" not in path), default)).expanduser()
    if (sweep_dir / CONFIG).exists() and (
        {"-m", "--multirun"} & set(options)
        or config.compose(source, fixed).hydra.mode == RunMode.MULTIRUN
    ):
        raise UserError(f"{sweep_dir} holds a single run. Choose another run_dir for the sweep.")
    settings = [
        *config.hydra_settings(),
        f"hydra.sweep.dir={config.quoted(sweep_dir)}",
        "hydra.sweep.subdir=.",
    ]
    fixed_keys = frozenset(override.key_or_group for override in fixed)
    job = Job(source.label, config.lines_of(overrides), fixed_keys, default)
    main = hydra.main(str(source.directory), source.name, config.VERSION_BASE)(lambda x: job(x))
    with (
        config.explained(source, overrides),
        mock.patch.object(sys, "argv", ["dnlp", *settings, *config.lines_of(overrides), *options]),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),  # Raise errors instead of printing them.
        # argparse rejects one of Hydra's help strings.
        mock.patch.object(argparse.ArgumentParser, "_check_help", mock.Mock()),
    ):
        main()
    for mistake in filter(None, job.outcomes):
        raise mistake
    if not job.outcomes and any(sweep_dir.glob(f"*/{METRICS}")) and processes.rank() == 0:
        print(f"Compare them: dnlp compare {shlex.quote(str(sweep_dir))}", file=sys.stderr)


def _split_options(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Hydra's options with their values, and the other words."""
    options: list[str] = []
    words: list[str] = []
    for previous, word in zip(["", *argv], argv, strict=False):
        is_value = previous in _OPTIONS_WITH_VALUES and "=" not in word
        (options if word.startswith("-") or is_value else words).append(word)
        if word.startswith("-") and (name := word.partition("=")[0]) not in _OPTIONS:
            raise UserError(f"There is no option {name}. Write settings as in learner.epochs=3.")
    return options, words


@dataclass(frozen=True)
class Job:
    """What Hydra calls for each config, here or in a launcher's worker."""

    label: str
    overrides: list[str]
    fixed_keys: frozenset[str]  # Those overridden alike for every job.
    default_sweep_dir: Path
    # Of a single run. Raising its mistake through Hydra would print all the overrides above it.
    outcomes: list[UserError | None] = field(default_factory=list)

    def __call__(self, composed: DictConfig) -> None:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            return self._run_in_sweep(composed)
        try:
            if not HydraConfig.get().launcher._target_.endswith("BasicLauncher"):
                raise UserError("Only a sweep has a launcher. Add -m, even for one job.")
            run = self._train(config.to_plain(composed))
            hint = "vectors similar {} WORD" if learns_vectors(run) else "predict {} FILE"
            if processes.rank() == 0:
                print(f"Try it: dnlp {hint.format(shlex.quote(str(run.dir)))}", file=sys.stderr)
            self.outcomes.append(None)
        except UserError as error:
            self.outcomes.append(error)

    def _train(self, plain: dict[str, Any], heading: str = "") -> Run:
        from dnlp.run import driver  # Not needed to print a config.

        run = driver.train(plain, self.label)
        if processes.rank() == 0:
            # In one piece, so that jobs which end together do not mix their tables.
            with contextlib.redirect_stdout(io.StringIO()) as results:
                print_run(run)
            print(heading + results.getvalue(), end="", flush=True)
        return run

    def _run_in_sweep(self, composed: DictConfig) -> None:
        hydra_config: Any = HydraConfig.get()
        overrides = config.parse_overrides(list(hydra_config.overrides.task))
        swept = [x for x in overrides if x.key_or_group not in self.fixed_keys]
        name = sweeps.job_name(swept)
        at_once = sweeps.jobs_at_once(hydra_config, config.parse_overrides(self.overrides))
        heading = f"Job {name}\n" * (processes.rank() == 0)
        print(heading * (at_once == 1), end="", flush=True)
        try:
            plain = config.to_plain(composed)
            has_own_dir = any(x.key_or_group == "run_dir" for x in swept)
            if not (has_own_dir or OmegaConf.is_interpolation(composed, "run_dir")):
                plain["run_dir"] = str(Path(plain["run_dir"] or self.default_sweep_dir) / name)
            with sweeps.sharing_the_machine(name, at_once, Path(hydra_config.sweep.dir)):
                self._train(plain, heading * (at_once > 1))
        except Exception as error:  # Hydra goes on with the others, and raises the first failure.
            print(f"Job {name} failed: {error}", file=sys.stderr)
            if isinstance(error, UserError):
                logs = hydra_config.launcher.get("submitit_folder")  # Not shown on the terminal.
                hint = f"\nThe other jobs' output is under {Path(logs).parent}." if logs else ""
                raise UserError(f"The sweep's job {name} failed: {error}{hint}") from error
            if processes.count() > 1:  # The other processes are still in this job.
                sys.exit(traceback.format_exc())
            raise
