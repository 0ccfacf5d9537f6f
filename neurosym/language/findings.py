"""A folder in which findings about one language model gather as facts, for `neurosym query`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neurosym.core import run
from neurosym.core.asp import Atom
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, check_format, to_json, write_text

FORMAT, _KIND = 1, "findings"
SUMMARY = "findings.json"


def as_facts(*atoms: Iterable[Atom]) -> Facts:
    """Facts with no samples, from the `atoms()` of any findings, for `query` to join."""
    joined = dict.fromkeys(atom for some in atoms for atom in some)
    return Facts.of(np.zeros((0, 0), bool), [], atoms=tuple(joined))


@dataclass(frozen=True)
class Findings:
    """Findings by name. A new one replaces its namesake, and leaves the others."""

    folder: Path
    model: str
    atoms: dict[str, list[list[str | int]]]

    @classmethod
    def open(cls, path: PathLike, model: str) -> Findings:
        """Refuse a folder that holds other work, or findings about another model."""
        folder = Path(path)
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder.")
        if not (file := folder / SUMMARY).exists():
            ours = (f for f in folder.glob("*") if f.suffix == ".html" or f.stem == "facts")
            if taken := sorted(f.name for f in ours):
                raise InputError(f"{folder} holds {listing(taken)} of other work. Name another.")
            return cls(folder, model, {})
        try:
            stored = dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{file} is damaged: {error}") from error
        check_format(file, stored, _KIND, FORMAT)
        if stored["model"] != model:
            raise InputError(f"{folder} is about {stored['model']}, not {model}. Name another.")
        return cls(folder, model, stored["atoms"])

    def add(self, name: str, atoms: Iterable[Atom]) -> None:
        """Store one finding, and write all of them as facts."""
        found = Findings.open(self.folder, self.model).atoms | {name: list(map(list, atoms))}
        header = {"format": f"neurosym.{_KIND}", "version": FORMAT, "model": self.model}
        write_text(self.folder / SUMMARY, to_json({**header, "atoms": found}))
        facts = as_facts(*(map(tuple, some) for some in found.values()))
        facts.save(self.folder / run.FACTS)
        facts.write_asp(self.folder / run.FACTS_ASP)
