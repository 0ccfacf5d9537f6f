"""Commands for a user to copy, which run as they are shown."""

import shlex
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


def export_command(audit: Summary, run: Path | str) -> str:
    """A repair that does not fold into the weights needs a program of its own."""
    if not audit["model"]:
        return f"repaired = ns.load_run({str(run)!r}).repair.apply(model)"
    suffix = "safetensors" if audit["diagnosis"]["repair"]["folds"] else "pt2"
    return command("export", run, "--out", f"repaired.{suffix}")
