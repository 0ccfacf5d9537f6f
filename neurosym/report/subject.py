"""What a report is written from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from neurosym.concepts.detection import Observed
from neurosym.core.arrays import Bools
from neurosym.core.bank import ConceptBank
from neurosym.core.facts import Facts
from neurosym.core.theory import Theory
from neurosym.data.examples import Examples
from neurosym.debugger.diagnosis import Diagnosis
from neurosym.logic.knowledge.base import Knowledge


@dataclass(frozen=True, eq=False)
class Subject:
    """An audit's summary, and the values behind it that the page shows sample by sample."""

    summary: dict[str, Any]
    bank: ConceptBank
    facts: Facts
    theory: Theory
    diagnosis: Diagnosis
    repaired_theory: Theory | None
    held_out: Bools
    seen: Observed
    examples: Examples | None
    knowledge: Knowledge
