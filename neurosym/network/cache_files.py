"""Where the cache is, how large it is and may be, and how to clear it. None needs torch."""

import os
from pathlib import Path

import platformdirs

from neurosym.core.errors import InputError

LIMIT_VARIABLE = "NEUROSYM_CACHE_GB"
DEFAULT_GB = 5.0


def cache_file() -> Path:
    """Where the cache is: in the platform's cache folder."""
    return platformdirs.user_cache_path("neurosym") / "activations-2.sqlite"


def _files() -> list[Path]:
    return list(cache_file().parent.glob("activations-*.sqlite*"))


def cache_size() -> int:
    """The bytes that the cache takes."""
    return sum(file.stat().st_size for file in _files())


def clear_cache() -> None:
    """Delete every cached activation."""
    for file in _files():
        file.unlink(missing_ok=True)


def cache_limit() -> float:
    """The most bytes that the cache may take; 0 turns it off."""
    stated = os.environ.get(LIMIT_VARIABLE, DEFAULT_GB)
    try:
        return float(stated) * 1e9
    except ValueError:
        raise InputError(f"{LIMIT_VARIABLE} must be a number, not {stated!r}.") from None
