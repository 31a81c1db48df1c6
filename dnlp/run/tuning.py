"""`init=RUN`: starting from a saved model, whose words and labels the new data adds to."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from dnlp.errors import Mismatch, UserError
from dnlp.run.data_settings import Data
from dnlp.run.environment import checksum_of
from dnlp.run.factory import TARGET
from dnlp.run.folder import ENVIRONMENT, Run, flatten
from dnlp.run.saved import TrainedModel, load_model, read_manifest

log = logging.getLogger(__name__)

# The settings in which a saved part differs from one that is built afresh.
_AS_SAVED = ("architecture", "pieces")
_OWN_TO_A_RUN = (*_AS_SAVED, "vectors", "name")


def classes(config: dict[str, Any]) -> dict[str, str]:
    """By the key of each part."""
    named = {key: x for key, x in flatten(config).items() if key.endswith(f".{TARGET}")}
    return {key.removesuffix(f".{TARGET}"): name for key, name in named.items()}


def _run_of(init: str | None) -> Run | None:
    """None for a `model/` that has left its run folder."""
    if not init:
        return None
    path = Path(init).expanduser()
    places = [path, path.parent] if path.name == "model" else [path]
    return next((Run(x) for x in places if (x / ENVIRONMENT).is_file()), None)


def data_like(init: str, given: Data) -> Data:
    """That run's data, with any keys that were given."""
    read_manifest(Path(init).expanduser())
    if not (run := _run_of(init)):
        raise UserError(f"init: {init} does not say what it was trained on. Set data.train.")
    changed = {key: x for key, x in asdict(given).items() if x != getattr(Data, key)}
    return Data(**run.config["data"] | {"folds": None} | changed)


def _seen_parts(run: Run, data: Data, holds_out_dev: bool) -> Iterator[str]:
    """How to do without each part that `data` would cut from a file that the run trained on."""
    old = Data(**run.config["data"])
    is_copy = checksum_of(str(data.train), True) == run.environment["data"].get(old.train)
    if not (is_copy or data.train == old.train):
        return
    ours, theirs = ((x.reading(), x.split_seed, x.limit, x.test_holdout) for x in (data, old))
    is_cut_alike = is_copy and ours == theirs
    if data.folds:
        yield "data.folds=null"
    if data.test_holdout and not is_cut_alike:
        yield "data.test_holdout=null"
    if holds_out_dev and not (is_cut_alike and not old.dev and old.holdout == data.holdout):
        yield "data.holdout=0"


class Origin:
    """The saved model, which must have the classes that `config` names, and so runs no others."""

    def __init__(self, config: dict[str, Any]) -> None:
        self._path, manifest = read_manifest(Path(config["init"]))
        self._saved, self._wanted = (
            {x: y[x] for x in ("task", "model")} for y in (manifest, config)
        )
        ours, theirs = classes(self._wanted), classes(self._saved)
        for key in (x for x in theirs | ours if ours.get(x) != theirs.get(x)):
            old, new = (x.get(key, "none").rpartition(".")[2] for x in (theirs, ours))
            raise UserError(
                f"init: the {key} of {self._path} is {old}, not {new}. Choose the same parts, or "
                "name no experiment, to go on with that run's own."
            )
        self.model_spec = _sized(config["model"], manifest["model"])
        self._run, wanted = _run_of(str(self._path)), flatten(self._wanted)
        for key, name in flatten(self._run.config if self._run else {}).items():
            if key.endswith(".transformer.name") and wanted.get(key) != name:
                raise UserError(f"init: {self._path} goes on as it began. Set {key}={name}.")

    def refuse_seen(self, data: Data, holds_out_dev: bool) -> None:
        """Scores on examples that the saved weights were trained on would be too good."""
        run = self._run if holds_out_dev or data.folds or data.test_holdout else None
        checked: list[Run] = []
        while run and run not in checked:  # Renamed folders can make a ring.
            if mends := " ".join(_seen_parts(run, data, holds_out_dev)):
                raise UserError(
                    f"init: {run.dir} was trained on {data.train}, so no part of that can score "
                    f"it. Set {mends}, and give new examples as data.dev or data.test."
                )
            checked.append(run)
            run = _run_of(run.config.get("init"))

    @cached_property
    def _trained(self) -> TrainedModel:
        trained = load_model(self._path, "cpu", trust=True)
        if not hasattr(trained.model, "inherit"):
            raise UserError(
                f"init: {type(trained.model).__name__} cannot go on from saved weights, as "
                "networks and word2vec can. Train it on the old and the new data together."
            )
        return trained

    def pass_on_task(self, task: Any) -> None:
        with self._explained():
            old = self._trained.task
            task.inherit(old)
        if added := getattr(task, "labels", [])[len(getattr(old, "labels", [])) :]:
            log.info(f"New labels: {', '.join(added)}.")

    def pass_on_model(self, model: Any) -> None:
        with self._explained():
            model.inherit(self._trained.model)
        log.info(f"Starting from the weights in {self._path}.{self._other_settings()}")

    def _other_settings(self) -> str:
        ours = flatten(self._wanted | {"model": self.model_spec})
        others = " ".join(
            f"{key}={value}".replace(" ", "")
            for key, value in flatten(self._saved).items()
            if ours.get(key, value) != value and key.rpartition(".")[2] not in _OWN_TO_A_RUN
        )
        return f" It was trained with {others}." if others else ""

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Mismatch as error:
            raise UserError(
                f"init: cannot go on from {self._path}: {error}.{self._other_settings()}"
            ) from error


def _sized(spec: dict[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    """With what the saved parts took from their data or their files."""
    parts = {k: _sized(x, saved.get(k) or {}) for k, x in spec.items() if isinstance(x, dict)}
    kept = [*_AS_SAVED, *["dim"] * (spec.get("dim") is None)]
    return spec | parts | {key: saved[key] for key in kept if key in saved}
