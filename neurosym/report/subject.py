"""What a report is written from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neurosym.concepts.detection import Observed, Presence, detect
from neurosym.core.arrays import Array, Bools, Ints
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.facts import Facts
from neurosym.core.theory import Theory
from neurosym.data.examples import Examples
from neurosym.logic.knowledge.base import Knowledge

View = dict[str, Any]
"""Plain values for a template."""


@dataclass(frozen=True, eq=False)
class Subject:
    """An audit's summary, and the values behind it that the page shows sample by sample."""

    summary: View
    bank: ConceptBank
    facts: Facts
    theory: Theory
    repaired_theory: Theory | None
    outcomes: pd.DataFrame
    """As `Audit.outcomes` gives them."""
    seen: Observed
    examples: Examples | None
    knowledge: Knowledge
    earlier_pictures: Mapping[str, View]
    """Of concepts whose examples an updated run no longer has at hand."""

    @property
    def diagnosis(self) -> View:
        return dict(self.summary["diagnosis"])

    @cached_property
    def label(self) -> Array:
        return np.asarray(self.outcomes["label"], str)

    @cached_property
    def predicted(self) -> Array:
        return np.asarray(self.outcomes["predicted"], str)

    @cached_property
    def right(self) -> Bools:
        return self.outcomes["correct"].to_numpy(bool, na_value=False)

    @cached_property
    def wrong(self) -> Bools:
        """A sample whose label is no class of the model is neither right nor wrong."""
        return ~self.outcomes["correct"].to_numpy(bool, na_value=True)

    @cached_property
    def held_out(self) -> Bools:
        return self.outcomes["held_out"].to_numpy(bool)

    @cached_property
    def deciding(self) -> Ints:
        return self.theory.deciding(self.facts)

    @cached_property
    def agrees(self) -> Bools:
        """Where the rules give the network's class."""
        predicted = np.asarray(self.facts.predicted).astype(str)
        same: Bools = np.array(self.theory.heads)[self.deciding] == predicted
        return same

    @cached_property
    def presence(self) -> Presence:
        return detect(self.bank, self.seen.captured)

    @cached_property
    def cited(self) -> list[str]:
        """The concepts that a reliance or a rule names, the most suspicious first."""
        relied = [reliance["concept"] for reliance in self.diagnosis["reliances"]]
        names = dict.fromkeys([*relied[:6], *self.theory.concepts, *relied])
        return [name for name in names if name in self.bank]

    @cached_property
    def ranked(self) -> list[Concept]:
        """The cited concepts, then the others by how much the network uses them."""

        def effect(concept: Concept) -> float:
            measured = concept.evidence.measures.get("effect")
            return float(np.nan_to_num(measured.value)) if measured else 0.0

        by_name = {c.name: c for c in sorted(self.bank, key=effect, reverse=True)}
        return [by_name[name] for name in dict.fromkeys([*self.cited, *by_name])]

    def strongest(self, concept: str, among: Bools) -> list[int]:
        """The marked rows, from the concept's highest score to its lowest."""
        rows = np.flatnonzero(among)
        scores = self.presence.scores[rows, self.bank.names.index(concept)]
        ordered: list[int] = rows[np.argsort(-scores, kind="stable")].tolist()
        return ordered
