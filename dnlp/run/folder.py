"""The run folder: who may write to it, and what it holds."""

import contextlib
import itertools
import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dnlp import processes
from dnlp.data.files import as_json, write_text
from dnlp.errors import UserError
from dnlp.run.saved import TrainedModel, load_model

RUNS = Path("runs")
CONFIG, ENVIRONMENT, METRICS = "config.yaml", "environment.json", "metrics.json"
FOLD_METRICS = "scores.json"  # Like METRICS, it is written last and marks the work as finished.
CHECKPOINT, LOG, LOCK = "checkpoint.safetensors", "train.log", ".lock"
NO_PART_OF_IT = ("device", "threads", "run_dir", "expect")  # May differ when a run is resumed.


@dataclass(frozen=True)
class Run:
    """A finished run."""

    dir: Path

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return json.loads((self.dir / METRICS).read_bytes())

    @cached_property
    def config(self) -> dict[str, Any]:
        return _read_config(self.dir)

    @cached_property
    def environment(self) -> dict[str, Any]:
        return json.loads((self.dir / ENVIRONMENT).read_bytes())

    @cached_property
    def model(self) -> TrainedModel:
        # The caller has just asked for this very config, and so for its classes.
        return load_model(self.dir, self.config["device"], trust=True)


def new_folder(label: str) -> Path:
    """A folder of its own under `runs/`, even if another run starts in the same second."""
    stem = f"{label}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count(1):
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def is_finished(folder: Path) -> bool:
    return (folder / METRICS).exists()


def flatten(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def _read_config(folder: Path) -> Any:
    import yaml

    with contextlib.suppress(OSError, yaml.YAMLError):
        return yaml.safe_load((folder / CONFIG).read_bytes())
    return None


def as_yaml(config: dict[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def check_reusable(folder: Path, config: dict[str, Any], checksums: dict[str, str]) -> None:
    """Refuse a folder unless it is new, empty, or holds this very experiment."""
    if folder.is_file():
        raise UserError(f"{folder} is a file. Choose another run_dir.")
    if not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir()):
        return
    if not isinstance(saved := _read_config(folder), dict):
        raise UserError(f"{folder} is neither empty nor a run folder. Choose another run_dir.")
    old, new = flatten(saved), flatten(config)
    for key in new | old:
        if key.partition(".")[0] not in NO_PART_OF_IT and old.get(key) != new.get(key):
            raise UserError(
                f"{folder} holds a run with {key}={old.get(key)}, not {new.get(key)}. "
                "Choose another run_dir."
            )
    if (folder / ENVIRONMENT).exists():
        begun = Run(folder).environment
        for path, checksum in begun["data"].items():
            if checksums.get(path) != checksum:
                raise UserError(f"{path} has changed since {folder} began. Choose another run_dir.")
        if (count := begun.get("processes", 1)) != processes.count() and not is_finished(folder):
            raise UserError(
                f"{folder} was begun by {count} process(es), and another number would change its "
                "batches. Start as many, or choose another run_dir."
            )


def holds_finished(folder: Path, config: dict[str, Any], checksums: dict[str, str]) -> bool:
    check_reusable(folder, config, checksums)
    return is_finished(folder)


@contextlib.contextmanager
def claim(folder: Path, config: dict[str, Any], environment: dict[str, Any]) -> Iterator[None]:
    """Hold the folder for this process alone, and record the experiment in it."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout as error:
        raise UserError(f"Another process is training into {folder}.") from error
    with lock:
        check_reusable(folder, config, environment["data"])
        for leftover in list(folder.rglob(".*.[0-9]*.partial")):  # From a kill during a write.
            (shutil.rmtree if leftover.is_dir() else Path.unlink)(leftover)
        if not (folder / ENVIRONMENT).exists():
            write_text(folder / CONFIG, as_yaml(config))
            write_json(folder / ENVIRONMENT, environment)
        yield


def write_json(path: Path, value: Any) -> None:
    write_text(path, as_json(value, indent=2) + "\n")
