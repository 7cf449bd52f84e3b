"""Errors that are shown to users as a message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class SegbenchError(Exception):
    """Something failed for a reason that the message explains."""


class InputError(SegbenchError, ValueError):
    """A setting or a file is wrong. The message names it, the cause and the fix."""


class UnknownNameError(InputError):
    """A mistyped name. The message offers the nearest match, or else every choice."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        choices = list(known)
        nearest = get_close_matches(name.lower(), choices, n=1)
        hint = f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from {', '.join(choices)}."
        super().__init__(f"Unknown {kind} '{name}'. {hint}")


def refuse_newer_format(holder: object, kind: str, found: int, known: int) -> None:
    """Raise `InputError` if a later segbench wrote what `holder` names."""
    if found > known:
        raise InputError(f"{holder} has {kind} format {found}. Upgrade segbench.")
