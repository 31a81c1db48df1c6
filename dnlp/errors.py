"""The one exception for mistakes that a user can mend."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input or configuration. The command line prints it without a traceback."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Name the nearest choice, or list the choices if none is near."""
    by_folded = {choice.lower(): choice for choice in sorted(choices)}
    if near := difflib.get_close_matches(wrong.lower(), by_folded, n=1):
        return f"Did you mean '{by_folded[near[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}."


def require_positive(**settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not value > 0:
            raise UserError(f"{name} must be above 0, got {value}")


def require_rate(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value < 1:
            raise UserError(f"{name} must be at least 0 and below 1, got {value}")
