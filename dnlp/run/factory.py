"""Objects from plain configuration: `{"_target_": "dnlp.nn.CharCNN", "filters": 30}`."""

import inspect
import pkgutil
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Union, get_args, get_origin

from dnlp.errors import MissingData, UserError, suggest

TARGET = "_target_"
_OWN = ("dnlp.models.", "dnlp.nn.", "dnlp.tasks.", "dnlp.features.")


class SettingError(UserError):
    """A mistake whose message already names its key."""


class Factory:
    """A class and its settings, to be called with whatever else the class needs.

    Settings that have a `_target_` of their own reach the class as factories.

    Args:
        key: where `spec` is in the config, for messages.
        trust: allow any `_target_`. Otherwise only dnlp's model, layer and task classes.
        shared: settings for every class here that takes them and is not given its own.
        loaders: by a setting's name, what turns its path into the value that the class is given.
    """

    def __init__(
        self,
        spec: Any,
        key: str,
        trust: bool = True,
        shared: Mapping[str, Any] | None = None,
        loaders: Mapping[str, Callable[[str], Any]] | None = None,
    ) -> None:
        if not (isinstance(spec, dict) and isinstance(spec.get(TARGET), str)):
            raise SettingError(f"{key} needs a {TARGET}. Choose one of its options in `dnlp list`.")
        self.key, self.name = key, spec[TARGET]
        self.target = _resolve(self.name, key, trust)
        parameters = _parameters(self.target)
        self.shared_used = {name for name in shared or () if name in parameters} - set(spec)
        self._loaders = loaders or {}
        self._replaced: dict[str, Any] = {}
        self._own_spec: dict[str, Any] | None = None

        def convert(value: Any, key: str) -> Any:
            if not isinstance(value, dict):
                return value
            if TARGET not in value:
                return {name: convert(x, f"{key}.{name}") for name, x in value.items()} or None
            inner = Factory(value, key, trust, shared, loaders)
            self.shared_used |= inner.shared_used
            return inner

        own = {name: value for name, value in (shared or {}).items() if name in self.shared_used}
        own |= {name: value for name, value in spec.items() if name != TARGET}
        self.settings = convert(own, key) or {}
        check_settings(self.target, self.settings, f"{key}.")

    def __call__(self, *arguments: Any, **given: Any) -> Any:
        if arguments:  # A function to apply, such as a feature, and not a part to build.
            return self.target(*arguments, **self.settings, **given)
        try:
            inspect.signature(self.target).bind(**self.settings, **given)
        except TypeError as error:
            raise SettingError(f"{self.key}: cannot build {self.name}: {error}.") from error
        paths = {name: x for name in self._loaders if isinstance(x := self.settings.get(name), str)}
        loaded = {name: self._loaders[name](path) for name, path in paths.items()}
        try:
            built = self.target(**self.settings | loaded, **given)
        except (SettingError, MissingData):
            raise
        except ValueError as error:
            raise SettingError(f"{self.key}: {error}") from error
        self._replaced = getattr(built, "saved_settings", {})
        self._own_spec = getattr(built, "saved_spec", None)
        return built

    def takes(self, **given: Any) -> bool:
        """Whether these arguments fit the class's annotations."""
        parameters = _parameters(self.target)
        return all(_fits(x, parameters[name].annotation) for name, x in given.items())

    def spec(self) -> dict[str, Any]:
        """The spec that rebuilds what was last built: with its `saved_settings`, or its own."""
        return self._own_spec or {TARGET: self.name, **_as_specs(self.settings), **self._replaced}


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


def _parameters(target: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(target).parameters
    except ValueError:  # Some built-in functions have no signature.
        return {}


def check_settings(target: Callable[..., Any], settings: Mapping[str, Any], prefix: str) -> None:
    """Refuse a name that `target` does not take, or a value that its annotation rules out."""
    parameters = _parameters(target)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if name not in parameters:
            if not takes_any:
                nest = "In YAML, nest it: a: {b: c}, not a.b: c."
                mend = nest if "." in str(name) else suggest(str(name), parameters)
                raise SettingError(f"Unknown key '{key}'. {mend}")
        elif not _fits(value, annotation := parameters[name].annotation):
            wanted = inspect.formatannotation(annotation)
            if isinstance(value, dict) and get_origin(annotation) in (Mapping, dict):
                wrong = next(x for x in value if not _fits(value[x], get_args(annotation)[1]))
                key, others = f"{key}.{wrong}", value.keys() - {wrong}
                if isinstance(value[wrong], dict):
                    raise SettingError(f"{key} has no {TARGET}. {suggest(wrong, others)}")
            if "Callable" in wanted or annotation is dict:
                raise SettingError(
                    f"{key} is a part, chosen on the command line as in model/head=softmax, or "
                    "under `defaults` as in `override /data: conll2000`. See `dnlp list`."
                )
            wanted = wanted.replace("collections.abc.", "").replace("NoneType", "None")
            wanted = wanted.replace("None", "null")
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
