"""An experiment's config, checked before any work starts."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from dnlp.data import named
from dnlp.errors import UserError, require_positive
from dnlp.run.data_settings import SPLITS, Data
from dnlp.run.factory import TARGET, Factory, check_settings
from dnlp.run.tuning import Origin, data_like
from dnlp.tasks.base import Task, lower_is_better

# Keys that name files, at any depth, and the folder of named data in which to look for a bare name.
_FILE_KEYS = {"vectors": "glove", "gazetteers": "gazetteers", "clusters": None, "tag_ids": None}
_FILE_KEYS |= {"runs": None, "init": None}
_SHARED = ("vectors", "gazetteers", "clusters")  # Given to whichever part of the model takes them.
_OF_RUNS = ("vectors", "clusters", "init")


def _model_of(path: str) -> str:
    """Of a run, only its model is read, so the rest of the folder is free to change."""
    return str(model) if (model := Path(path, "model")).is_dir() else path


@dataclass
class Expectation:
    """What a replication should reach.

    A paper's `table` has the published figure and the floor of each `cell`, in place of those two.
    One that `needs_gpu` would take hours on a CPU.
    """

    metric: str
    split: Literal["dev", "test"]
    floor: float | None = None
    published: float | None = None
    citation: str | None = None
    cell: str | None = None
    table: Mapping[str, list[float]] | None = None
    needs_gpu: bool = False

    def __post_init__(self) -> None:
        if self.table is not None:
            self.published, self.floor = self.table.get(str(self.cell), (None, None))
        elif self.floor is None:
            raise UserError("The experiment does not set expect.floor.")
        if self.floor is not None and math.isinf(self.floor):  # No run could miss it.
            self.floor = None

    def is_met_by(self, score: float, task: Task) -> bool:
        assert self.floor is not None
        return score <= self.floor if lower_is_better(self.metric, task) else score >= self.floor


@dataclass
class Config:
    """The keys of `configs/base.yaml`."""

    data: dict
    task: dict
    model: dict
    learner: dict
    seed: int = 0
    device: str = "auto"
    threads: int | None = None
    run_dir: str | None = None
    vectors: str | None = None
    gazetteers: str | list[str] | None = None
    clusters: str | None = None
    init: str | None = None
    expect: dict | None = None


def checked(kind: Any, settings: dict[str, Any], prefix: str = "") -> Any:
    check_settings(kind, settings, prefix)
    try:
        return kind(**settings)
    except TypeError as error:
        missing = [prefix + field.name for field in fields(kind) if field.name not in settings]
        hint = "" if prefix else " Start from a recipe: `defaults: [/ner/lstm_crf, _self_]`."
        raise UserError(f"The experiment does not set {missing[0]}.{hint}") from error


class Experiment:
    """Checked settings, and factories for the task, the model and the learner.

    Its `config` is complete and has paths that work from any directory, so that it can be saved.
    `loaders` are as for `Factory`.
    """

    def __init__(self, config: dict[str, Any], loaders: Mapping[str, Any] | None = None) -> None:
        top: Config = checked(Config, config)
        self.seed, self.device, self.threads = top.seed, top.device, top.threads
        self.run_dir = top.run_dir
        self.expect = checked(Expectation, top.expect, "expect.") if top.expect else None
        self.data: Data = checked(Data, top.data, "data.")
        if top.init and not self.data.files():
            self.data = data_like(top.init, self.data)
        require_positive(threads=top.threads)
        self.data.check()
        if min(self.seed, self.data.split_seed) < 0:
            raise UserError("A seed cannot be negative.")

        if runs := top.model.get("runs"):
            self._choose_data_to_mix(runs)
        if self.data.train is None and not self.data.files():
            suffix = getattr(Factory(top.task, "task").target, "sample_suffix", ".jsonl")
            for split in SPLITS:
                if not (split == "test" and self.data.test_holdout):
                    setattr(self.data, split, f"{named.PREFIX}sample/{split}{suffix}")
        elif not self.data.train:
            raise UserError("data.train is not set. Give a file, or a named set: data=conll2000.")
        is_named = str(self.data.train).startswith(named.PREFIX)
        if self.data.stand_in and is_named and not named.is_available(str(self.data.train)):
            self.data.train = self.data.stand_in
        self.notes: list[str] = []  # Of what makes its results unlike published ones.
        if self.data.train == self.data.stand_in:
            self.notes.append(
                f"Trained on the stand-in {self.data.train}, not on the set's own training file, "
                "so published figures do not compare."
            )
        for split, path in self.data.files().items():
            setattr(self.data, split, named.pin(path))

        self.files = list(self.data.files().values())  # All that the run reads.
        # Without the folder, running the saved config again starts a new one.
        self.config = self._pin_files(asdict(top)) | {"data": asdict(self.data), "run_dir": None}
        shared = {name: self.config[name] for name in _SHARED if self.config[name]}
        self.origin = Origin(self.config) if top.init else None
        specs = self.config | ({"model": self.origin.model_spec} if self.origin else {})
        self.task, self.model, self.learner = (
            Factory(specs[key], key, shared={"vectors": None} | shared, loaders=loaders)
            for key in ("task", "model", "learner")
        )
        for name in shared:
            if name not in self.model.shared_used:
                hint = " Feature templates take a run as clusters=." * (name == "vectors")
                raise UserError(
                    f"{name} is set, but no part of the model uses it. Set {name}=null.{hint}"
                )

    def _choose_data_to_mix(self, runs: Any) -> None:
        """A mixture is fitted on dev data: that given, or else that of the first of its runs.

        Nothing is cut from a training file, since its parts may have seen all of that.
        """
        if self.data.folds or self.data.test_holdout:
            raise UserError("A mixture's parts are not trained again, so give it data.test.")
        paths = runs if isinstance(runs, list) else [runs]
        files = [Path(str(run)).expanduser() / "config.yaml" for run in paths]
        if found := next(filter(Path.is_file, files), None):
            import yaml

            theirs = checked(Data, yaml.safe_load(found.read_bytes())["data"], "data.")
            if self.data == Data():
                self.data = replace(theirs, folds=None, test_holdout=None)
            elif self.data.keep_blank is None:
                self.data.keep_blank = theirs.keep_blank
        if not self.data.dev:
            raise UserError("Set data.dev to text that none of model.runs was trained on.")
        self.data.train = self.data.dev

    def _or_subset(self, reference: str) -> str:
        if subset := named.subset_in_place_of(reference):
            self.notes.append(f"Used {subset}, since the whole of {reference} is not here.")
        return subset or reference

    def _pin_files(self, node: dict[str, Any]) -> dict[str, Any]:
        is_ours = str(node.get(TARGET, "dnlp.")).startswith("dnlp.")
        for key, value in node.items():
            names_files = key == "vectors" or (is_ours and key in _FILE_KEYS)
            paths = value if isinstance(value, list) else [value]
            if isinstance(value, dict):
                self._pin_files(value)
            elif names_files and all(isinstance(path, str) for path in paths):
                pinned = [named.pin(path, _FILE_KEYS[key]) for path in paths]
                pinned = list(map(self._or_subset, pinned))
                pinned = list(map(_model_of, pinned)) if key in _OF_RUNS else pinned
                node[key] = pinned if isinstance(value, list) else pinned[0]
                self.files += pinned
        return node
