"""The exceptions for mistakes that a user can mend."""

import difflib
from collections.abc import Iterable, Sequence


class UserError(ValueError):
    """Bad input or configuration. The command line prints it without a traceback."""


class MissingData(UserError):
    """A named data set or a pretrained model that is not here, and cannot be fetched."""


class Mismatch(UserError):
    """A saved model that differs from a new one in more than its words and labels."""


def nearest(wrong: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice spelled most like it, in any case. Of those that differ only in case, the last."""
    by_folded = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(wrong.lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[near[0]] if near else None


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Name the nearest choice, or list the choices if none is near."""
    listed = {choice.lower(): choice for choice in sorted(choices)}.values()
    if near := nearest(wrong, listed):
        return f"Did you mean '{near}'?"
    return f"Choose from: {', '.join(listed)}."


def require_positive(**settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not value > 0:
            raise UserError(f"{name} must be above 0, got {value}")


def require_rate(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value < 1:
            raise UserError(f"{name} must be at least 0 and below 1, got {value}")


def first_few(names: Sequence[str]) -> str:
    """A list that is short enough for a message."""
    return ", ".join(names[:10]) + ", ..." * (len(names) > 10)
