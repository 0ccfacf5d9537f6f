"""The run folder: what an audit leaves behind, and what later commands read."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, check_format, to_json, write_text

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
REPAIRED_THEORY = "repaired_theory.lp"
MODEL = "model.py"
WEIGHTS = "model.safetensors"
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
    REPAIRED_THEORY,
)
_COMPLETE = ".complete"
_DRAFT = ".draft-"
Writer = Callable[[Path], object]


@dataclass(frozen=True)
class RunFolder:
    """A finished run."""

    path: Path
    summary: dict[str, Any]

    @classmethod
    def open(cls, path: PathLike) -> RunFolder:
        _move_in(Path(path))
        file = Path(path) / SUMMARY
        if not file.is_file():
            raise InputError(f"{path} is not a run folder: it has no {SUMMARY}.")
        try:
            summary = json.loads(file.read_bytes())
        except ValueError as error:
            raise InputError(f"{file} is damaged: {error}") from error
        check_format(file, summary if isinstance(summary, dict) else {}, "run", FORMAT)
        return cls(Path(path), summary)

    def facts(self) -> Facts:
        return Facts.load(self.path / FACTS)

    def bank(self) -> ConceptBank:
        return ConceptBank.load(self.path / CONCEPTS)

    def knowledge(self) -> list[Path]:
        """The knowledge that the audit was given, if any."""
        return list(self.path.glob(KNOWLEDGE))

    def file(self, name: str) -> Path | None:
        """One of the run's own files, if it has it."""
        return self.path / name if name in self.summary["files"] else None


def check_destination(path: PathLike, names: Collection[str] = _AUDIT_FILES) -> None:
    """Refuse a folder in which a run would overwrite files that are not an earlier run's."""
    folder = Path(path)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run needs a folder.")
    own = _listed(folder)
    if foreign := [name for name in names if (folder / name).exists() and name not in own]:
        raise InputError(f"{folder} has {listing(foreign)}, not from a run. Choose another folder.")


def write_run(path: PathLike, summary: Mapping[str, Any], files: Mapping[str, Writer]) -> None:
    """Write a run. If that is cut short at any point, the folder opens as the old or the new one.

    The files go to a draft, which one rename marks as complete; only then do they move in.
    """
    folder, names = Path(path), [*files, SUMMARY]
    check_destination(folder, names)
    for abandoned in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    draft = folder / f"{_DRAFT}{uuid4().hex[:8]}"
    draft.mkdir(parents=True)
    try:
        for name, write in files.items():
            write(draft / name)
        header = {"format": "neurosym.run", "version": FORMAT, "files": names}
        write_text(draft / SUMMARY, to_json({**header, **summary}, indent=2))
        draft.rename(folder / _COMPLETE)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _move_in(folder)


def _listed(folder: Path) -> list[str]:
    try:
        return [Path(name).name for name in RunFolder.open(folder).summary["files"]]
    except InputError:
        return []


def _move_in(folder: Path) -> None:
    complete = folder / _COMPLETE
    if (complete / SUMMARY).is_file():
        new = json.loads((complete / SUMMARY).read_bytes())["files"]
        with suppress(FileNotFoundError):
            for name in set(json.loads((folder / SUMMARY).read_bytes())["files"]) - set(new):
                (folder / Path(name).name).unlink(missing_ok=True)
        for file in sorted(complete.iterdir(), key=lambda file: file.name == SUMMARY):
            file.replace(folder / file.name)
    if complete.is_dir():
        complete.rmdir()
