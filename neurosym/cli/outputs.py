"""Which files a command may write over: only its own kind of result, outside any run."""

from collections.abc import Iterable
from pathlib import Path

from neurosym.core.errors import InputError


def check_out(path: Path | None, kind: str | None = None, used: Iterable[Path | None] = ()) -> None:
    """Refuse a path where something would be lost, before any work is done.

    An earlier result of this `kind` may be replaced. `used` are the command's other files.
    """
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if any(other and other.resolve() == path.resolve() for other in used):
        raise InputError(f"{path} is also read or written here. Choose another file to write.")
    if not path.exists() or not path.stat().st_size:
        return
    from neurosym.core.run import listed

    if path.name in listed(path.parent):
        raise InputError(f"{path} is part of a run. Choose another file to write.")
    if kind is None:
        raise InputError(f"{path} exists. Choose another name, or remove it.")
    if not _is_result(path, kind):
        raise InputError(
            f"{path} exists, and is not a {kind} as neurosym wrote it. Choose another name, or "
            "remove it."
        )


def _is_result(path: Path, kind: str) -> bool:
    """A theory whose rules were edited is the user's own work."""
    from neurosym.core.files import kind_of
    from neurosym.logic.induction.relational.theory import is_unedited

    if kind != "theory":
        return kind_of(path) == kind
    if is_unedited(path):
        return True
    from neurosym.logic.theory_file import load_theory

    try:
        return load_theory(path).digest.encode() in path.read_bytes()
    except InputError:
        return False
