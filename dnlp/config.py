"""Composing an experiment with Hydra, and putting Hydra's complaints in plain words."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, cast

import hydra
import numpy as np
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dnlp import catalog
from dnlp.errors import UserError, suggest
from dnlp.features import Template
from dnlp.features.parser import import_paths, split_choices
from dnlp.features.templates import union
from dnlp.run import tuning
from dnlp.run.folder import CONFIG, Run, flatten
from dnlp.run.saved import read_manifest

_TUNED = "tuned"  # The experiment that `init` stands for when none is named.
VERSION_BASE = "1.3"
_PATH_KEYS = ["data.train", "data.dev", "data.test", "vectors", "gazetteers", "clusters"]
_PATH_KEYS += ["run_dir", "init"]
_COLUMN_KEYS = ("data.text", "data.label", "data.separator")
_TEMPLATE_KEYS = ("model.features", "model.features.templates", "model.features.extra")


@dataclass(frozen=True)
class Source:
    """Where Hydra finds an experiment."""

    directory: Path
    name: str

    @property
    def label(self) -> str:
        return self.name.removesuffix(".yaml").replace("/", "-")


def find_experiment(experiment: str | Path | None, overrides: Sequence[Override] = ()) -> Source:
    """If none is named, the default one, or else that of the run given as `init`."""
    runs = [x for x in overrides if x.key_or_group == "init" and not x.is_sweep_override()]
    if not experiment and runs and runs[-1].value():
        return _source_like(Path(str(runs[-1].value())).expanduser())
    name, known = str(experiment or catalog.DEFAULT_EXPERIMENT), catalog.experiments()
    path = Path(name).expanduser().absolute()
    if name not in known and path.is_file():
        if path.suffix != ".yaml":
            raise UserError(
                f"{name}: an experiment's file must end in .yaml. For data, use data.train={name}."
            )
        return Source(path.parent, path.name)
    if name.removesuffix(".yaml") in known:
        return Source(catalog.EXPERIMENTS, name)
    raise UserError(f"There is no experiment or file '{name}'. {suggest(name, known)}")


def _source_like(run: Path) -> Source:
    """That run's task, model and learner, with the data left open."""
    if not (file := read_manifest(run)[0].parent / CONFIG).is_file():
        raise UserError(f"init: there is no {file}. Name the experiment that it was trained with.")
    theirs = {key: Run(file.parent).config[key] for key in ("task", "model", "learner")}
    for name in sorted(set(tuning.classes(theirs).values()) - catalog.classes()):
        raise UserError(
            f"init: {run} names {name}, which is not one of dnlp's classes. If you trust it, name "
            "the experiment that it was trained with."
        )
    base = yaml.safe_load((catalog.CONFIGS / "base.yaml").read_bytes())
    node = base | {"defaults": ["_self_", {"data": "files"}]} | theirs
    ConfigStore.instance().store(_TUNED, node)
    return Source(catalog.EXPERIMENTS, _TUNED)


def quoted(text: str | PurePath) -> str:
    return QuotedString(str(text), Quote.single).with_quotes()


def _literal(value: Any) -> str:
    """A Python value in Hydra's grammar."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_literal, value)) + "]"
    if isinstance(value, str | PurePath | Template):
        return quoted(str(value))
    try:
        return json.dumps(value.item() if isinstance(value, np.generic) else value)
    except TypeError as error:
        raise UserError(
            f"{value!r} cannot be saved in a config. Name a class or a function by its _target_, "
            "or put a feature in a template with dnlp.features.function."
        ) from error


def _function_overrides(value: Any) -> list[str]:
    """What tells the model where the user's functions in some templates are."""
    templates = [
        x for x in (value if isinstance(value, list) else [value]) if isinstance(x, Template)
    ]
    paths = import_paths(union(templates)).items()
    return [f"++model.features.functions.{name}._target_={quoted(path)}" for name, path in paths]


def _quoted_templates(text: str) -> str:
    if text.startswith("[") and text.endswith("]"):
        return f"[{_quoted_templates(text[1:-1])}]"
    return ",".join(map(quoted, split_choices(text)))


def parse_overrides(overrides: Mapping[str, Any] | Sequence[str]) -> list[Override]:
    if isinstance(overrides, Mapping):
        functions = [line for value in overrides.values() for line in _function_overrides(value)]
        overrides = [f"{key}={_literal(value)}" for key, value in overrides.items()] + functions
    elif isinstance(overrides, str):
        overrides = shlex.split(overrides)
    parser, parsed = OverridesParser.create(), []
    for line in overrides:
        key, _, value = line.partition("=")
        name = key.lstrip("+")
        is_text = name in (*_PATH_KEYS, *_TEMPLATE_KEYS)
        misread: Any = (
            (int, float) if name in ("gazetteers", *_TEMPLATE_KEYS) else (int, float, list)
        )
        if name in _COLUMN_KEYS:  # A number is an index.
            is_text, misread = True, (list,)
            line = f"{key}={quoted(value)}" if value in (",", "\t", " ", "\\t") else line
        # Unquoted, Hydra refuses `données (1).conll` and takes `2027` for a number.
        requoted = _quoted_templates(value) if name in _TEMPLATE_KEYS else quoted(value)
        for attempt in [line, f"{key}={requoted}"][: 1 + is_text]:
            with contextlib.suppress(HydraException):
                override = parser.parse_overrides([attempt])[0]
                if not (is_text and isinstance(override.value(), misread)):
                    parsed.append(override)
                    break
        else:
            raise UserError(
                f"Cannot read the override {line}. Write key=value, and quote a value that has "
                f"special characters: \"{key}='...'\"."
            )
    return parsed


def hydra_settings() -> list[str]:
    """Put dnlp's folders on the search path, and leave folders and logs to the driver."""
    search = [f"file://{folder}" for folder in (catalog.CONFIGS, catalog.EXPERIMENTS)]
    return [
        f"hydra.searchpath={_literal(search)}",
        "hydra.run.dir=.",
        "hydra.output_subdir=null",
        "hydra/job_logging=none",
        "hydra/hydra_logging=none",
    ]


def lines_of(overrides: Sequence[Override]) -> list[str]:
    return [str(override.input_line) for override in overrides]


def _compose(source: Source, lines: Sequence[str]) -> DictConfig:
    # The caller may be a Hydra program itself.
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with hydra.initialize_config_dir(str(source.directory), "dnlp", VERSION_BASE):
            return hydra.compose(source.name, [*hydra_settings(), *lines], return_hydra_config=True)
    finally:
        GlobalHydra.instance().hydra = outer


def compose(source: Source, overrides: Sequence[Override]) -> DictConfig:
    """The config, with its `hydra` node."""
    with explained(source, overrides):
        return _compose(source, lines_of(overrides))


def compose_one(source: Source, overrides: Mapping[str, Any] | Sequence[str]) -> dict[str, Any]:
    parsed = parse_overrides(overrides)
    config = compose(source, parsed)
    if config.hydra.mode == RunMode.MULTIRUN:
        raise UserError(f"{source.name} is a sweep. Run it with `dnlp train`.")
    return to_plain(config)


def to_plain(config: DictConfig) -> dict[str, Any]:
    job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    try:
        return cast(dict, OmegaConf.to_container(job, resolve=True, throw_on_missing=True))
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error


@contextlib.contextmanager
def explained(source: Source, overrides: Sequence[Override]) -> Iterator[None]:
    try:
        yield
    except yaml.YAMLError as error:
        raise UserError(f"Not valid YAML: {' '.join(str(error).split())}") from error
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_explain(error, source, overrides)) from error


def _explain(error: Exception, source: Source, overrides: Sequence[Override]) -> str:
    message, groups = str(error) or str(error.__cause__), catalog.groups()
    if isinstance(error, MissingConfigException) and (missing := error.missing_cfg_file):
        group, _, option = missing.rpartition("/")
        if missing.startswith("data/") and Path(path := missing.removeprefix("data/")).is_file():
            return f"data= takes the name of a data set. For a file, write data.train={path}."
        if group == "hydra/launcher":
            return (
                f"There is no launcher '{option}'. For joblib, submitit_slurm and submitit_local, "
                "run pip install '.[cluster]' in dnlp's folder."
            )
        if group in groups:
            return f"{group} has no option '{option}'. {suggest(option, groups[group])}"
        return f"There is no config '{missing}'. {suggest(missing, catalog.experiments())}"
    if match := re.search(r"Ambiguous value for argument '(.*)'", message):
        return f"{match[1]}: a comma makes a sweep. Add -m, or write a list as [a,b], or quote it."
    if match := re.search(r"Could not override '([^']*)'", message):
        key = match[1]
        if key in groups and source.name == _TUNED:
            return f"With init alone, {key} is that run's. To choose it, name the experiment too."
        if key in groups:
            return (
                f"{source.name} makes no choice of {key} to override, or loses it to another "
                "override. Start from a recipe of the model that you want; see `dnlp list`."
            )
        choices = [x for x in overrides if x.key_or_group in groups and not x.is_sweep_override()]
        keys = set(groups)
        with contextlib.suppress(HydraException):
            config = OmegaConf.to_container(_compose(source, lines_of(choices)))
            keys |= {x for x in flatten(cast(dict, config)) if not x.startswith("hydra.")}
        same_ending = [x for x in keys if re.split(r"[./]", x)[-1] == key]
        if same_ending:
            return f"Unknown key '{key}'. Did you mean '{min(same_ending, key=len)}'?"
        return f"Unknown key '{key}'. {suggest(key, keys)}"
    return " ".join(message.split("\n")[:2]).strip()
