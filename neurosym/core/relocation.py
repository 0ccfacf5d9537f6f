"""Find a run's model and data again, after the run has been moved or copied."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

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
        result["model"] = {**model, "spec": _spec(model["spec"], find), "weights": weights}
    return result


def _plain(path: Path) -> Path:
    """Absolute and without `..`. Links are not followed, since they move with their folder."""
    return Path(os.path.normpath(path.absolute()))


def _spec(spec: str, find: Callable[[str], str]) -> str:
    """`file.py:function`, and `hf:` with a folder, hold a path; a hub's name does not."""
    file, _, function = spec.rpartition(":")
    if file.endswith(".py"):
        return f"{find(file)}:{function}"
    hub, _, name = spec.partition(":")
    return f"{hub}:{find(name)}" if Path(name).is_absolute() else spec
