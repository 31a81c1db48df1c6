"""Classes as users name them in settings, and renaming them."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dnlp.data.documents import Documents
from dnlp.errors import UserError, first_few, suggest

log = logging.getLogger(__name__)

Renaming = Mapping[str, str | None]  # None leaves a class out.


def listed(names: Sequence[str]) -> str:
    return first_few([repr(x[:40]) for x in names])


def as_label(key: Any, labels: Collection[str] = ()) -> str:
    """YAML and the command line read `1`, `true` and `True` as other things than text."""
    if not isinstance(key, bool):
        return str(key)
    return next((x for x in labels if x.lower() == str(key).lower()), str(key).lower())


def renaming(given: Mapping[Any, Any], train: Documents) -> Renaming:
    """`data.relabel`, with an entry for every label of the training file."""
    labels = train.classes.types
    names = {
        as_label(old, labels): new if new is None else as_label(new) for old, new in given.items()
    }
    for name in sorted(names.keys() - set(labels)):
        message = f"data.relabel: no training text has the label '{name}'. {suggest(name, labels)}"
        if names.keys().isdisjoint(labels):
            raise UserError(message)
        log.warning(message)
    return {label: label for label in labels} | names


def renamed(data: Documents, names: Renaming | None) -> Documents:
    if not (names and data.labels):
        return data
    labels: list[Any] = [names.get(label, label) for label in data.labels]
    if not (kept := [i for i, label in enumerate(labels) if label is not None]):
        raise UserError(f"{data.source}: data.relabel leaves out every text.")
    return replace(data, labels=labels, layout=data.layout | {"relabel": names}).select(kept)


def renamed_if_need_be(data: Documents, names: Renaming | None) -> Documents:
    """A file to be scored may have the training file's labels, or those that they became."""
    labels = set(data.classes.types)
    if not names or len(labels & set(names.values())) > len(labels & names.keys()):
        return data
    result = renamed(data, names)
    if len(result.classes.types) == 1 < len(labels) and len(result) == len(data):
        raise UserError(
            f"{data.source}: data.relabel would make one class of {listed(sorted(labels))}. "
            "If these are not the training file's labels, rename them to the model's own."
        )
    log.info(f"{data.source}: its labels are renamed by data.relabel.")
    return result
