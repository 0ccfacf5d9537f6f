"""The run folder: what an audit leaves behind, and what later commands read."""

from __future__ import annotations

import codecs
import hashlib
import json
import logging
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, check_format, replacing, to_json, write_text
from neurosym.core.relocation import relocated

FORMAT = 1
SUMMARY = "audit.json"
REPORT = "report.html"
FACTS = "facts.safetensors"
FACTS_ASP = "facts.lp"
THEORY = "theory.lp"
KNOWLEDGE = "knowledge.lp"
CONCEPTS = "concepts.safetensors"
REPAIR = "repair.safetensors"
UNVERIFIED_REPAIR = "unverified_repair.safetensors"
BASELINE = "baseline.safetensors"
REPAIRED_THEORY = "repaired_theory.lp"
SAMPLES = "samples.parquet"
PICTURES = "pictures.json"
MODEL = "model.py"
WEIGHTS = "model.safetensors"
DATA = "data.parquet"
_AUDIT_FILES = (
    SUMMARY,
    REPORT,
    FACTS,
    FACTS_ASP,
    THEORY,
    KNOWLEDGE,
    CONCEPTS,
    REPAIR,
    UNVERIFIED_REPAIR,
    BASELINE,
    REPAIRED_THEORY,
    SAMPLES,
    PICTURES,
)
_KEPT_INPUTS = MODEL, WEIGHTS, DATA
_EDITABLE = THEORY, KNOWLEDGE, REPAIRED_THEORY
_COMPLETE = ".neurosym-complete"
_DRAFT = ".neurosym-draft"
Writer = Callable[[Path], object]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunFolder:
    """A finished run."""

    path: Path
    summary: dict[str, Any]

    @classmethod
    def open(cls, path: PathLike) -> RunFolder:
        """The summary's model and data are given where they are now, if the run has moved."""
        folder = Path(path)
        if (folder / _COMPLETE).is_dir():
            with _turn(folder):
                _move_in(folder)
        if outputs := (summary := _summary(folder)).get("outputs"):
            runs = listing(folder / one["run"] for one in outputs.values())
            raise InputError(f"{folder} has a run for each output. Give one of {runs}.")
        return cls(folder, relocated(summary, folder))

    def facts(self) -> Facts:
        return Facts.load(self.path / FACTS)

    def bank(self) -> ConceptBank:
        return ConceptBank.load(self.path / CONCEPTS)

    def knowledge(self) -> list[Path]:
        """The knowledge that the audit was given, if any."""
        return list(self.path.glob(KNOWLEDGE))

    def pictures(self) -> dict[str, Any]:
        """What the report showed of each concept, since its examples may be gone by now."""
        return json.loads(file.read_bytes()) if (file := self.file(PICTURES)) else {}

    def file(self, name: str) -> Path | None:
        """One of the run's own files, if it has it."""
        return self.path / name if name in self.summary["files"] else None

    def is_edited(self, name: str) -> bool:
        """Whether one of the `.lp` files may hold something that a user wrote."""
        file = self.path / name
        return file.is_file() and _digest(file) != self.summary.get("written", {}).get(name)


def _summary(folder: Path) -> dict[str, Any]:
    file = folder / SUMMARY
    if not file.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {SUMMARY}.")
    try:
        summary: dict[str, Any] = json.loads(file.read_bytes())
        check_format(file, summary if isinstance(summary, dict) else {}, "run", FORMAT)
        summary["files"] = [Path(name).name for name in summary["files"]]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged: {error!r}") from error
    return summary


def listed(folder: Path) -> list[str]:
    """The files of the run in a folder, if there is one."""
    try:
        return list(_summary(folder)["files"])
    except InputError:
        return []


def check_destination(path: PathLike, names: Collection[str] = _AUDIT_FILES) -> None:
    """Refuse a folder that cannot be written, or where a run would replace what is not a run's."""
    folder = Path(path)
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.path.lexists(one))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, and a run needs a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {nearest}.")
    own = listed(folder / _COMPLETE) + listed(folder)
    own += [KNOWLEDGE] * bool(own)  # A user may add one to a run that has none.
    if foreign := [name for name in names if os.path.lexists(folder / name) and name not in own]:
        raise InputError(f"{folder} has {listing(foreign)}, not from a run. Choose another folder.")


def write_run(path: PathLike, summary: Mapping[str, Any], files: Mapping[str, Writer]) -> None:
    """Write a run. If that is cut short at any point, the folder opens as the old or the new one.

    The files go to a draft, which one rename marks as complete; only then do they move in. A model
    or data that the old run kept stays, since the new one may refer to it. Whatever a user wrote in
    its `.lp` files is either in the new ones or set aside.
    """
    folder, names = Path(path), [*files, SUMMARY]
    check_destination(folder, names)
    with _turn(folder):
        _move_in(folder)
        names += [name for name in listed(folder) if name in _KEPT_INPUTS and name not in names]
        header = {"format": "neurosym.run", "version": FORMAT, "files": names}
        draft = folder / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            for name, write in files.items():
                write(draft / name)
            header |= {"home": str(folder.absolute()), "written": _keep_edits(folder, draft)}
            write_text(draft / SUMMARY, to_json({**header, **summary}, indent=2))
            for file in draft.iterdir():
                with file.open("r+b") as written:
                    os.fsync(written)
            draft.rename(folder / _COMPLETE)
        except OSError as error:
            reason = (
                f"{error.strerror or error}. The run was not written, and {folder} is as it was"
            )
            raise OSError(error.errno, reason) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _move_in(folder)


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16]


def _keep_edits(folder: Path, draft: Path) -> dict[str, str]:
    """Set aside the edited files that the draft would lose, and digest those that are all ours."""
    old = RunFolder(folder, _summary(folder) if listed(folder) else {"files": []})
    written = {name: _digest(draft / name) for name in _EDITABLE if (draft / name).exists()}
    for name in filter(old.is_edited, _EDITABLE):
        text = (folder / name).read_bytes()
        if name in written and _lines(text) in _lines((draft / name).read_bytes()):
            del written[name]
        elif name in written or old.file(name):
            copies = (folder / f"{Path(name).stem}.old{at or ''}.lp" for at in count())
            copy = next(one for one in copies if not one.exists() or one.read_bytes() == text)
            with replacing(copy) as scratch:
                scratch.write_bytes(text)
            logger.warning("What you wrote in %s is kept as %s.", folder / name, copy.name)
    return written


def _lines(text: bytes) -> bytes:
    return b"\n".join(text.removeprefix(codecs.BOM_UTF8).strip().splitlines())


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Wait for any other process that is changing the folder. A lock ends with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _move_in(folder: Path) -> None:
    """Finish what the last rename of a draft began. The summary goes last."""
    complete = folder / _COMPLETE
    if new := listed(complete):
        for name in set(listed(folder)) - set(new):
            (folder / name).unlink(missing_ok=True)
        for file in sorted(complete.iterdir(), key=lambda file: file.name == SUMMARY):
            file.replace(folder / file.name)
    if complete.is_dir():
        complete.rmdir()
