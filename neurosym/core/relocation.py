"""Find a run's model and data again, after the run has been moved or copied."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neurosym.core.errors import InputError

_PATHS = "data", "examples", "conceptnet"


def relocated(summary: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A run's summary, with each path leading to where that file is now.

    What the run keeps inside it goes with it. Anything else stays where it was if it is still
    there, and is otherwise looked for at its old place relative to the run.
    """
    here = _plain(folder)
    home = _plain(Path(summary.get("home") or here))

    def find(stored: str) -> str:
        path = _plain(home / stored)
        if path.is_relative_to(home):
            return str(here / path.relative_to(home))
        if path.exists() or path.anchor != home.anchor:
            return stored
        moved = _plain(here / os.path.relpath(path, home))
        return str(moved) if moved.exists() else stored

    result = dict(summary)
    for key in filter(summary.get, _PATHS):
        paths = summary[key]
        result[key] = find(paths) if isinstance(paths, str) else list(map(find, paths))
    if model := summary.get("model"):
        weights = model["weights"] and find(model["weights"])
        file = file_of(spec := model["spec"])
        spec = spec if file is None else spec.replace(file, find(file), 1)
        result["model"] = {**model, "spec": spec, "weights": weights}
    return result


def check_found(path: str | None, option: str) -> None:
    """Refuse a file that a run refers to and that is gone, and say how to give its new place."""
    if path and not Path(path).exists():
        raise InputError(
            f"The run refers to {path}, which does not exist. If it has moved, give it with "
            f"{option}. `neurosym update` remembers the places that you give it."
        )


def _plain(path: Path) -> Path:
    """Absolute and without `..`. Links are not followed, since they move with their folder."""
    return Path(os.path.normpath(path.absolute()))


def file_of(spec: str) -> str | None:
    """`file.py:function`, and `hf:` with a folder, hold a path; a hub's name does not."""
    if (file := spec.rpartition(":")[0]).endswith(".py"):
        return file
    return name if Path(name := spec.partition(":")[2]).is_absolute() else None
