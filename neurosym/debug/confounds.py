"""Concepts and classes that the data never parts, and corrections that it cannot check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from neurosym.core.errors import InputError
from neurosym.debug.additions import Additions
from neurosym.debug.search import FEWEST_AGAINST, Search
from neurosym.debug.suspects import Suspect
from neurosym.debug.verification import Plan

WANTED = 20
"""About this many samples of each missing kind let a repair be verified."""
_TIGHT = 0.7
_SOUND = 0.85


@dataclass(frozen=True)
class Confound:
    """A concept that marks a class throughout the data. It may be a feature, or a shortcut."""

    concept: str
    target: str
    against: int
    collect: tuple[str, ...]
    """The kinds of example that would settle it."""

    def __str__(self) -> str:
        apart = f"come apart in only {self.against} samples" if self.against else "never come apart"
        return (
            f"{self.target} and {self.concept} {apart}, so this data cannot show whether "
            f"{self.concept} is a shortcut, and no repair can be verified. Collect about {WANTED} "
            f"examples each of {' and '.join(self.collect)}."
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
    case, plan = search.case, search.plan
    fitted = [s for s in pending if search.against(s).sum() >= FEWEST_AGAINST]
    plan = Plan((*plan.leaders, *fitted), plan.mirrors)
    parts = [plan.fit(case, search.present)] if plan.leaders else []
    concepts = [
        case.bank.concepts[at]
        for at in dict.fromkeys(s.concept for s in pending if s not in fitted)
    ]
    for concept in concepts:
        if concept.tap != case.site or concept.direction is None:
            raise InputError(
                f"The data never parts {concept.name} from its class, so the correction needs a "
                f"CAV for it at {case.site.layer}. Learn the concept at that layer."
            )
        vector = concept.direction if concept.pattern is None else concept.pattern
        undo = -vector / (vector @ concept.weights)
        level = np.array([concept.threshold])
        parts.append(
            Additions.of(
                case.site, concept.name, case.site, concept.weights[:, None], level, undo[None]
            )
        )
    return reduce(add, parts)
