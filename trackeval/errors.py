"""Errors that end a command with one message and an exit status, never a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class TrackevalError(Exception):
    exit_status = 5  # the work could not be done, which says nothing of the input or the tracker


class InputError(TrackevalError, ValueError):
    """Bad input. The message names the file, the field or rows, and the fix."""

    exit_status = 2


class TrackerError(TrackevalError):
    """The tracker under test failed on every run."""

    exit_status = 4


class CrossCheckError(TrackevalError):
    """A compiled filter and a library disagree by more than rounding."""

    exit_status = 1


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows 'unknown NAME': the nearest known name, or else all of them."""
    names = {choice.lower(): choice for choice in known}
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Choose from: {', '.join(names.values())}." if names else "There are none to choose from."


def require_among(name: str, known: Collection[str], complaint: str) -> None:
    if name not in known:
        raise InputError(f"{complaint} {suggest(name, known)}")
