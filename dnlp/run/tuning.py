"""`init=RUN`: starting from a saved model, whose words and labels the new data adds to."""

import contextlib
import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from dnlp.errors import Mismatch, UserError
from dnlp.run.factory import TARGET
from dnlp.run.folder import flatten
from dnlp.run.saved import TrainedModel, load_model, read_manifest

log = logging.getLogger(__name__)

# The settings in which a saved part differs from one that is built afresh.
_AS_SAVED = ("architecture", "pieces")
_OWN_TO_A_RUN = (*_AS_SAVED, "vectors", "name")


def classes(config: dict[str, Any]) -> dict[str, str]:
    """By the key of each part."""
    named = {key: x for key, x in flatten(config).items() if key.endswith(f".{TARGET}")}
    return {key.removesuffix(f".{TARGET}"): name for key, name in named.items()}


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

    @cached_property
    def _trained(self) -> TrainedModel:
        trained = load_model(self._path, "cpu", trust=True)
        if not hasattr(trained.model, "inherit"):
            raise UserError(
                f"init: a {type(trained.model).__name__} cannot go on from saved weights, as "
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
        log.info(f"Starting from the weights in {self._path}.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Mismatch as error:
            ours = flatten(self._wanted | {"model": self.model_spec})
            others = " ".join(
                f"{key}={value}".replace(" ", "")
                for key, value in flatten(self._saved).items()
                if ours.get(key) != value and key.rpartition(".")[2] not in _OWN_TO_A_RUN
            )
            advice = f" It was trained with {others}." if others else ""
            raise UserError(f"init: cannot go on from {self._path}: {error}.{advice}") from error


def _sized(spec: dict[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    """With what the saved parts took from their data or their files."""
    parts = {k: _sized(x, saved.get(k) or {}) for k, x in spec.items() if isinstance(x, dict)}
    kept = [*_AS_SAVED, *["dim"] * (spec.get("dim") is None)]
    return spec | parts | {key: saved[key] for key in kept if key in saved}
