"""A sweep's jobs: their settings, their names, and their share of the machine."""

import contextlib
import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig

from dnlp import config, cores
from dnlp.run import console


def expand(hydra: DictConfig, overrides: Sequence[Override]) -> list[list[Override]]:
    """What each job of a grid sets, other than what is overridden alike for all."""
    own = config.parse_overrides([f"{key}={x}" for key, x in (hydra.sweeper.params or {}).items()])
    by_key = {x.key_or_group: x for x in [*own, *overrides]}
    axes = [
        [f"{x.get_key_element()}={value}" for value in x.sweep_string_iterator()]
        if x.is_sweep_override()
        else [str(x.input_line)]
        for x in by_key.values()
        if x.is_sweep_override() or x not in overrides
    ]
    return [config.parse_overrides(job) for job in itertools.product(*axes)]


def digest(parts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:8]


def job_name(swept: Sequence[Override]) -> str:
    """Such as `model.head-crf_seed-0`: distinct for each job, and needing no quotes."""
    settings = [f"{x.key_or_group}-{x.value()}" for x in swept]
    name = "_".join(re.sub(r"/(?=[^-]*-)", ".", setting) for setting in settings) or "job"
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", name)[:100]
    return name if plain == name else f"{plain}-{digest(settings)}"


def jobs_at_once(hydra: DictConfig, overrides: Sequence[Override]) -> int:
    """On this machine. Slurm gives each job cores and GPUs of its own."""
    launcher = hydra.launcher._target_.rpartition(".")[2]
    if launcher not in ("JoblibLauncher", "LocalLauncher"):
        return 1
    is_grid = hydra.sweeper._target_.endswith("BasicSweeper")
    jobs = len(expand(hydra, overrides)) if is_grid else cores.count()
    workers = hydra.launcher.get("n_jobs", jobs)
    return max(1, min(jobs, workers if workers > 0 else cores.count() + 1 + workers))


@contextlib.contextmanager
def sharing_the_machine(name: str, at_once: int, sweep: Path) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        if at_once > 1:
            held.enter_context(cores.limited(cores.share(at_once)))
            held.enter_context(console.beside_others(name))
            # Jobs end in any order, so each takes the first place that no other holds.
            for slot in itertools.count():
                with contextlib.suppress(filelock.Timeout):
                    lock = filelock.FileLock(sweep / f".slot-{slot}")
                    held.enter_context(lock.acquire(blocking=False))
                    break
            held.callback(cores.slot.reset, cores.slot.set(slot))
        yield
