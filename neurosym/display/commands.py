"""Commands for a user to copy, which run as they are shown."""

import shlex
from itertools import count
from pathlib import Path

from neurosym.display.figures import Summary


def command(*words: object) -> str:
    """`neurosym` with its arguments, quoted for a POSIX shell."""
    return shlex.join(["neurosym", *map(str, words)])


def is_in_memory(audit: Summary) -> bool:
    """Whether the model or the data cannot be had again from files."""
    return not (audit["model"] and audit["data"])


def answer_command(audit: Summary, run: Path | str, sentence: str) -> str:
    """In Python, where the command line cannot reach the model or the data."""
    if is_in_memory(audit):
        return f"ns.update_run({str(run)!r}, model, data, corrections=[{sentence!r}])"
    return command("update", run, "--correct", sentence)


def unused_name(folder: Path, stem: str, suffix: str = "") -> str:
    """No command writes over a file, so the one that is offered names a new one."""
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(name for name in names if not (folder / name).exists())


def export_name(run: Path, kind: str, repair: Summary) -> str:
    """A repair that does not fold into the weights needs a program of its own."""
    return unused_name(run, kind, ".safetensors" if repair["folds"] else ".pt2")


def can_export(audit: Summary, repair: Summary) -> bool:
    """Whether the command line can reach the model and, for a program, example inputs."""
    return bool(audit["model"] and (repair["folds"] or audit["data"]))


def export_command(audit: Summary, run: Path) -> str:
    """In Python, where the command line cannot export the repair."""
    if not can_export(audit, repair := audit["diagnosis"]["repair"]):
        return f"repaired = ns.load_run({str(run)!r}).repair.apply(model)"
    return command("export", run, "--out", run / export_name(run, "repaired", repair))
