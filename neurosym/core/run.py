"""The run folder: what an audit leaves behind, and what later commands read."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, check_format

FORMAT = 1
SUMMARY = "audit.json"
REPORT = "report.html"
FACTS = "facts.safetensors"
FACTS_ASP = "facts.lp"
THEORY = "theory.lp"
KNOWLEDGE = "knowledge.lp"
CONCEPTS = "concepts.safetensors"
REPAIR = "repair.safetensors"
REPAIRED_THEORY = "repaired_theory.lp"


@dataclass(frozen=True)
class RunFolder:
    """A finished run."""

    path: Path
    summary: dict[str, Any]

    @classmethod
    def open(cls, path: PathLike) -> RunFolder:
        file = Path(path) / SUMMARY
        if not file.is_file():
            raise InputError(f"{path} is not a run folder: it has no {SUMMARY}.")
        try:
            summary = json.loads(file.read_bytes())
        except ValueError as error:
            raise InputError(f"{file} is damaged: {error}") from error
        check_format(file, summary, "run", FORMAT)
        return cls(Path(path), summary)

    def facts(self) -> Facts:
        return Facts.load(self.path / FACTS)

    def bank(self) -> ConceptBank:
        return ConceptBank.load(self.path / CONCEPTS)

    def knowledge(self) -> list[Path]:
        """The knowledge that the audit was given, if any."""
        return list(self.path.glob(KNOWLEDGE))
