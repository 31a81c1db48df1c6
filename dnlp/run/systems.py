"""Finding finished runs, and grouping those that differ only in their seed."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dnlp.data.files import json_line
from dnlp.errors import UserError
from dnlp.run import folder
from dnlp.run.factory import TARGET
from dnlp.run.folder import Run

log = logging.getLogger(__name__)

_UNSET = "none"


@dataclass(frozen=True)
class System:
    settings: dict[str, str]  # Those in which it differs from the others.
    runs: dict[int, Run]  # By seed.

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.settings.items()) or "all runs"


def find_runs(paths: Iterable[str | Path]) -> list[Run]:
    """The finished runs at or under these paths, each once."""
    found: dict[Path, Run] = {}
    for path in (Path(x).expanduser() for x in paths):
        if not (own := list(_run_folders(path))):
            raise UserError(f"{path}: neither a run folder nor a folder of them.")
        for place in own:
            if folder.is_finished(place):
                found.setdefault(place.resolve(), Run(place))
            else:
                log.warning(f"{place} is not finished, and is left out.")
    if not found:
        raise UserError("None of these runs is finished. Train into their folders again.")
    return list(found.values())


def _run_folders(root: Path) -> Iterator[Path]:
    for place, folders, files in os.walk(root, followlinks=True):
        is_run = folder.CONFIG in files and folder.ENVIRONMENT in files
        folders[:] = [] if is_run else sorted(x for x in folders if not x.startswith("."))
        if is_run:
            yield Path(place)


def _settings(run: Run) -> dict[str, Any]:
    """A part's class goes under the part's key, and a file's checksum under the file's."""
    settings: dict[str, Any] = {"processes": run.environment.get("processes", 1)}
    checksums = run.environment["data"]
    for key, value in folder.flatten(run.config).items():
        if key.partition(".")[0] not in ("seed", *folder.NO_PART_OF_IT) and value is not None:
            settings[key.removesuffix(f".{TARGET}")] = value
            files = [
                x for x in (value if isinstance(value, list) else [value]) if str(x) in checksums
            ]
            if files:
                settings[f"{key}.sha256"] = "+".join(checksums[x][:8] for x in files)
    return {key: x if isinstance(x, str) else json_line(x) for key, x in settings.items()}


def _owners(key: str) -> list[str]:
    """The keys that this one follows from: `model` and `model.head` for `model.head.dim`."""
    steps = key.split(".")
    owners = [".".join(steps[:n]) for n in range(1, len(steps))]
    return [*owners, "data.name"] if steps[0] == "data" and key != "data.name" else owners


def _telling_keys(all_settings: Sequence[dict[str, str]], own: dict[str, str]) -> list[str]:
    """Those in which it differs from another that has the same parts above them."""

    def differs(key: str, other: dict[str, str]) -> bool:
        return own.get(key) != other.get(key) and all(
            own.get(x) == other.get(x) for x in _owners(key)
        )

    keys = dict.fromkeys(key for settings in all_settings for key in settings)
    return [key for key in keys if any(differs(key, other) for other in all_settings)]


def _shortened(value: str, others: set[str]) -> str:
    """A class, a file or a run by its last name, if that is enough."""

    def last(name: str) -> str:
        is_class = name.replace(".", "_").isidentifier() and name.rpartition(".")[2][:1].isupper()
        if is_class:
            return name.rpartition(".")[2]
        return Path(name.removesuffix("/model")).name if name[:1] == "/" else name

    return last(value) if len(set(map(last, others))) == len(others) else value


def group(runs: Sequence[Run]) -> list[System]:
    groups: dict[frozenset[tuple[str, str]], dict[int, Run]] = defaultdict(dict)
    described, first_paths = {}, dict[str, str]()
    for run in runs:
        settings, seed = _settings(run), run.config["seed"]
        for key in [x for x in settings if f"{x}.sha256" in settings]:  # A copy is the same file.
            settings[key] = first_paths.setdefault(settings[f"{key}.sha256"], settings[key])
        described[identity := frozenset(settings.items())] = settings
        if (first := groups[identity].setdefault(seed, run)) is not run:
            log.warning(f"{run.dir} repeats {first.dir}, seed and all, and is left out.")
    every, systems = list(described.values()), []
    for identity, own in described.items():
        shown = {
            key: _shortened(own.get(key, _UNSET), {x.get(key, _UNSET) for x in every})
            for key in _telling_keys(every, own)
        }
        systems.append(System(shown, dict(sorted(groups[identity].items()))))
    return systems
