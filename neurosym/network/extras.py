"""Packages that only some features need."""

from importlib import import_module
from typing import Any

from neurosym.core.errors import InputError


def extra(package: str, name: str = "models") -> Any:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {package}. Install it, or install neurosym with its `{name}` extra."
        ) from error
