"""Repair, look again, and stop when nothing is left to accept."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from neurosym.core.arrays import Bools, Floats
from neurosym.core.stats import Interval
from neurosym.debug.beliefs import Beliefs
from neurosym.debug.case import Case
from neurosym.debug.suspects import Effects, Suspect, label_evidence
from neurosym.debug.verification import CrossFit, Plan

MOST_TRIALS = 12
FEWEST_AGAINST = 5
"""With fewer samples against a concept than this, no repair can be verified."""
_SOME_EVIDENCE = 1.28
"""z for a one-sided 10%."""
_TOO_MANY_FOR_WRONG_LABELS = 0.2


@dataclass(frozen=True)
class Shortcut:
    """A concept that pulls the network towards a class, whatever the label."""

    concept: str
    target: str
    effect: Interval
    """How much more often `target` is predicted with the concept, among samples of one label."""
    against: int
    """The samples on which the concept points the wrong way."""
    errors: int
    """How many of those the network gets wrong."""
    repaired: bool

    def __str__(self) -> str:
        return (
            f"The network predicts {self.target} when it sees {self.concept}: at the same label, "
            f"that prediction is {100 * self.effect.value:.0f} points more likely with it. The "
            f"network is wrong on {self.errors} of the {self.against} samples where the two part."
        )


@dataclass
class Search:
    """The state of the search. `logits` are cross-fitted, under the plan accepted so far."""

    case: Case
    present: Bools
    beliefs: Beliefs
    folds: CrossFit
    logits: Floats
    plan: Plan = field(default_factory=Plan)
    found: list[Suspect] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tried: set[int] = field(default_factory=set)
    set_aside: list[Suspect] = field(default_factory=list)
    """Suspects that stay unrepaired. The errors that they explain must not accuse a look-alike."""

    def run(self) -> None:
        for concept, target in self.beliefs.corrections:
            suspect = self._effects().of(concept, target)
            if concept not in self.tried and self.against(suspect).sum() >= FEWEST_AGAINST:
                self._try(suspect, self._suspects(), forced=True)
        for _ in range(MOST_TRIALS):
            if not (suspects := self._suspects()):
                return
            self._try(suspects[0], suspects)
        self.notes.append(f"The search stopped after {MOST_TRIALS} suspects; more may remain.")

    def against(self, suspect: Suspect) -> Bools:
        return suspect.against(self.present[:, suspect.concept], self.case.targets)

    def names(self, suspect: Suspect) -> tuple[str, str]:
        return self.case.bank.names[suspect.concept], self.case.classes[suspect.target]

    def shortcuts(self) -> tuple[Shortcut, ...]:
        """In the order of discovery, each the strongest once those before it were cancelled."""
        wrong = self.case.logits.argmax(1) != self.case.targets
        return tuple(
            Shortcut(
                *self.names(suspect),
                suspect.effect,
                int(self.against(suspect).sum()),
                int(wrong[self.against(suspect)].sum()),
                suspect.concept in self.plan.concepts,
            )
            for suspect in self.found
        )

    def _effects(self) -> Effects:
        predicted = self.logits.argmax(1)
        for suspect in self.set_aside:
            predicted = np.where(self.against(suspect), self.case.targets, predicted)
        return Effects(self.present, self.case.targets, predicted)

    def _suspects(self) -> list[Suspect]:
        """Concepts can share one set of groups; the detector that tracks them best goes first."""

        def strength(suspect: Suspect) -> float:
            at = suspect.concept
            return suspect.bound * _correlation(self.present[:, at], self.case.scores[:, at])

        fresh = (s for s in self._effects().suspects() if s.concept not in self.tried)
        return sorted(fresh, key=strength, reverse=True)

    def _try(self, suspect: Suspect, others: list[Suspect], forced: bool = False) -> None:
        column = self.present[:, suspect.concept]
        likeness = {s: _correlation(column, self.present[:, s.concept]) for s in others}
        mirrors = [s for s in others if likeness[s] < -0.9][:1]
        twins = [s for s in others if likeness[s] > 0.9 and s.concept != suspect.concept]
        alike = [suspect, *(s for s in others if abs(likeness[s]) > 0.9)]
        self.tried |= {s.concept for s in alike}
        self.set_aside.append(suspect)
        for s in () if forced else alike:
            if reason := self.beliefs.belongs.get((s.concept, s.target)):
                self.notes.append(
                    "{} belongs to {}, so it is no shortcut: ".format(*self.names(s)) + f"{reason}."
                )
                return

        plan = Plan((*self.plan.leaders, suspect), (*self.plan.mirrors, *mirrors))
        after = self.folds.logits(plan, self.logits, forced)
        evidence = label_evidence(suspect, column, self.case.targets, self.logits, after)
        concept, target = self.names(suspect)
        supported = evidence >= _SOME_EVIDENCE
        if not (supported or forced or self.against(suspect).mean() > _TOO_MANY_FOR_WRONG_LABELS):
            self.notes.append(
                f"Where {concept} and {target} come apart, the network follows {concept}, and "
                "nothing else in those samples speaks for their labels. Either the labels are "
                f"wrong, or {concept} is all that the network has learnt: look at the errors."
            )
            return
        gain, probability_gain = self.folds.gains([suspect], self.logits, after)
        accepted = supported and gain.value > 0 and probability_gain.low > 0
        helps = probability_gain.value > 0
        if accepted or (not forced and (helps or not supported)):
            self.found += [suspect, *mirrors]
        if accepted:
            self.plan, self.logits = plan, after
            self.set_aside.remove(suspect)
        elif not supported:
            self.notes.append(f"Without {concept}, nothing in this layer marks {target}: retrain.")
        else:
            verdict = (
                "was not accepted" if helps else f"does harm, so it is a real sign of {target}"
            )
            self.notes.append(
                f"Cancelling {concept} {verdict}: on held-out samples, the worse side changes by "
                f"{gain:+.0%} in accuracy and by {probability_gain:+.0%} in probability."
            )
        self.notes += [
            f"{self.names(twin)[0]} marks the same samples as {concept}, so this data cannot tell "
            "which of the two the network follows."
            for twin in twins
        ]


def _correlation(a: Bools, b: Bools | Floats) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if a.std() and b.std() else 0.0
