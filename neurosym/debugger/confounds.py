"""Concepts and classes that the data never parts, and corrections that it cannot check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from neurosym.core.bank import Concept, Tap
from neurosym.core.errors import InputError
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.repair.verification import Plan
from neurosym.debugger.search import Search
from neurosym.debugger.suspects import FEWEST_AGAINST, Suspect

WANTED = 20
"""About this many samples of each missing kind let a repair be verified."""
_TIGHT = 0.7
_SOUND = 0.85
_DISTINCT = 0.05
"""CAVs that differ by less than this count as one, such as a pair of opposites."""


@dataclass(frozen=True)
class Confound:
    """A concept that marks a class throughout the data. It may be a feature, or a shortcut."""

    concept: str
    target: str
    against: int
    collect: tuple[str, ...]
    """The kinds of example that would settle it."""

    def __str__(self) -> str:
        few = "one sample" if self.against == 1 else f"{self.against} samples"
        apart = f"seem to come apart in only {few}" if self.against else "seem never to come apart"
        return (
            f"{self.target} and {self.concept} {apart}, so no repair can be verified. Unless "
            f"{self.concept} belongs to {self.target}, collect about {WANTED} examples each of "
            f"{' and '.join(self.collect)}."
        )


def find_confounds(search: Search) -> tuple[Confound, ...]:
    """Tight pairs with too few exceptions to test, unless the concept is known to belong."""
    case, found = search.case, []
    settled = {suspect.concept for suspect in search.found}
    for target in np.unique(case.targets).tolist() if np.ptp(case.targets) else ():
        own = case.targets == target
        rest = [name for output, name in case.classes.items() if output != target]
        others = rest[0] if len(rest) == 1 else "other classes"
        tight = search.present[own].mean(0) - search.present[~own].mean(0) >= _TIGHT
        # A poor detector misses the exceptions, which is not the same as there being none.
        tight &= (search.present == case.holds).mean(0) >= _SOUND
        for at in np.flatnonzero(tight).tolist():
            against = int((search.present[:, at] != own).sum())
            if (
                against < 2 * FEWEST_AGAINST
                and at not in settled
                and (at, target) not in search.beliefs.belongs
            ):
                concept, name = case.bank.names[at], case.classes[target]
                collect = f"{name} without {concept}", f"{others} with {concept}"
                found.append(Confound(concept, name, against, collect))
    return tuple(found)


def compile_corrections(search: Search, pending: Sequence[Suspect]) -> Additions:
    """The accepted plan, with CAV additions for corrections that could not be verified.

    Where concept and class come apart, the data gives the addition. Where they do not, the CAV
    itself is added, at the weight that brings every sample's score to the threshold.
    """
    case = search.case
    plan = Plan((*search.plan.leaders, *filter(search.is_testable, pending)))
    parts = [plan.fit(case, search.present)] if plan.leaders else []
    if unparted := [case.bank.concepts[s.concept] for s in pending if s not in plan.leaders]:
        parts.append(_levelling(unparted, case.site))
    return reduce(Additions.then, parts)


def _levelling(concepts: Sequence[Concept], site: Tap) -> Additions:
    """Solved together: CAVs that overlap would otherwise cancel their common part twice."""
    vectors = []
    for concept in concepts:
        if concept.tap != site or concept.direction is None:
            raise InputError(
                f"The data never parts {concept.name} from its class, so the correction needs a "
                f"CAV for it at {site.layer}. Learn the concept at that layer."
            )
        vectors.append(concept.direction if concept.pattern is None else concept.pattern)
    weights = np.column_stack([concept.weights for concept in concepts])
    sizes = np.linalg.norm(weights, axis=0)
    readers, levels = weights / sizes, np.array([c.threshold for c in concepts]) / sizes
    steps = np.array(vectors) / np.diag(vectors @ readers)[:, None]
    directions = -np.linalg.pinv(steps @ readers, _DISTINCT) @ steps
    return Additions(site, tuple(c.name for c in concepts), {site: readers}, levels, directions)
