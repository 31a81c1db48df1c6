"""Objects from plain configuration: `{"_target_": "dnlp.nn.CharCNN", "filters": 30}`."""

import inspect
import pkgutil
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Union, get_args, get_origin

from dnlp.errors import UserError, suggest

TARGET = "_target_"
_OWN = ("dnlp.models.", "dnlp.nn.", "dnlp.tasks.")


class SettingError(UserError):
    """A mistake whose message already names its key."""


class Factory:
    """A class and its settings, to be called with whatever else the class needs.

    Settings that have a `_target_` of their own reach the class as factories.

    Args:
        key: where `spec` is in the config, for messages.
        trust: allow any `_target_`. Otherwise only dnlp's model, layer and task classes.
    """

    def __init__(self, spec: Any, key: str, trust: bool = True) -> None:
        if not (isinstance(spec, dict) and isinstance(spec.get(TARGET), str)):
            raise SettingError(f"{key} needs a {TARGET}. Choose one of its options in `dnlp list`.")
        self.key, self.name = key, spec[TARGET]
        self.target = _resolve(self.name, key, trust)
        settings = {name: value for name, value in spec.items() if name != TARGET}
        self.settings = _with_factories(settings, key, trust)
        check_settings(self.target, self.settings, f"{key}.")
        self._replaced: dict[str, Any] = {}

    def __call__(self, **given: Any) -> Any:
        try:
            inspect.signature(self.target).bind(**self.settings, **given)
        except TypeError as error:
            raise SettingError(f"{self.key}: cannot build {self.name}: {error}.") from error
        try:
            built = self.target(**self.settings, **given)
        except SettingError:
            raise
        except ValueError as error:
            raise SettingError(f"{self.key}: {error}") from error
        self._replaced = getattr(built, "saved_settings", {})
        return built

    def spec(self) -> dict[str, Any]:
        """The spec that rebuilds what was last built, with its `saved_settings` in place."""
        return {TARGET: self.name, **_as_specs(self.settings), **self._replaced}


def _with_factories(settings: dict[str, Any], key: str, trust: bool) -> dict[str, Any]:
    nested = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            convert = Factory if TARGET in value else _with_factories
            nested[name] = convert(value, f"{key}.{name}", trust) if value else None
    return settings | nested


def _as_specs(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_specs(inner) for name, inner in value.items()}
    return value.spec() if isinstance(value, Factory) else value


def _resolve(name: str, key: str, trust: bool) -> Callable[..., Any]:
    untrusted = SettingError(
        f"This model names {name}, which is not one of dnlp's classes, and loading it would run "
        "that code. If you trust the model, add --trust (in Python, trust=True)."
    )
    if not (trust or name.startswith(_OWN)):
        raise untrusted
    try:
        target = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingError(f"{key}.{TARGET}: cannot import {name}: {error}") from error
    # A name under dnlp can still lead outside it, through a module's own imports.
    if not (trust or (isinstance(target, type) and target.__module__.startswith(_OWN))):
        raise untrusted
    if not callable(target):
        raise SettingError(f"{key}.{TARGET}: {name} is not a class or a function.")
    return target


def check_settings(target: Callable[..., Any], settings: Mapping[str, Any], prefix: str) -> None:
    """Refuse a name that `target` does not take, or a value that its annotation rules out."""
    parameters = inspect.signature(target).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if name not in parameters:
            if not takes_any:
                raise SettingError(f"Unknown key '{key}'. {suggest(str(name), parameters)}")
        elif not _fits(value, annotation := parameters[name].annotation):
            if "Callable" in (wanted := inspect.formatannotation(annotation)):
                raise SettingError(
                    f"{key} cannot be {_as_specs(value)!r}. Choose a part with slashes, as in "
                    "model/head=softmax; `dnlp list` shows the options."
                )
            wanted = wanted.replace("collections.abc.", "").replace("None", "null")
            raise SettingError(f"{key} must be {wanted}, not {value!r}.")


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if origin in (Sequence, list):
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    if origin in (Mapping, dict):
        return isinstance(value, dict) and all(_fits(x, arguments[1]) for x in value.values())
    if origin is Callable:
        return callable(value)
    if annotation in (int, float):
        return type(value) in (int, annotation)
    if isinstance(annotation, type) and annotation not in (Any, inspect.Parameter.empty):
        return isinstance(value, (annotation, Factory))
    return True
