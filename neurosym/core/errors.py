"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class NeurosymError(Exception):
    """The base of every error that names its own cause."""


class InputError(NeurosymError, ValueError):
    """An argument or a file is not what the call needs."""


class LimitError(NeurosymError):
    """A stated limit of size, time or memory was passed."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with near matches."""
    options = [str(option) for option in known]
    if near := get_close_matches(str(name), options):
        return InputError(f"There is no {kind} {str(name)!r}. Did you mean {listing(near)}?")
    return InputError(f"There is no {kind} {str(name)!r}. Known: {listing(options) or 'none'}.")
