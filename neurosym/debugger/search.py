"""Repair, look again, and stop when nothing is left to accept."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.explanation import joined
from neurosym.core.stats import Interval
from neurosym.debugger.beliefs import Beliefs
from neurosym.debugger.case import Case
from neurosym.debugger.groups import within
from neurosym.debugger.repair.verification import CrossFit, Plan
from neurosym.debugger.suspects import (
    SMALLEST_EFFECT,
    Effects,
    Suspect,
    is_testable,
    label_evidence,
)

MOST_ROUNDS = 5
MOST_AT_ONCE = 10
_ALIKE = 0.9
_SOME_EVIDENCE = 1.15
"""Wrong labels alone reach this z one time in eight."""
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


@dataclass(frozen=True)
class _Lead:
    """A suspect, with the others that mark the same samples or just the opposite ones."""

    suspect: Suspect
    alike: tuple[Suspect, ...] = ()
    forced: bool = False
    """The user asked for it."""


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
    _tried: set[int] = field(default_factory=set)
    _unrepaired: list[Suspect] = field(default_factory=list)

    def run(self) -> None:
        for _ in range(MOST_ROUNDS):
            if not (leads := self._leads()):
                return
            self._try(leads)
        self.notes.append(f"The search stopped after {MOST_ROUNDS} rounds; more may remain.")

    def against(self, suspect: Suspect) -> Bools:
        return suspect.against(self.present[:, suspect.concept], self.case.targets)

    def names(self, suspect: Suspect) -> tuple[str, str]:
        return self.case.bank.names[suspect.concept], self.case.classes[suspect.target]

    def corrections(self) -> list[Suspect]:
        """Each corrected concept once, with the surest of the pulls that were named."""
        pairs, predicted = self.beliefs.corrections, self.logits.argmax(1)
        effects = Effects(self.present, self.case.targets, predicted, (to for _, to in pairs))
        pulls = sorted((effects.of(*pair) for pair in pairs), key=lambda pull: pull.bound)
        return list({pull.concept: pull for pull in pulls}.values())

    def is_testable(self, suspect: Suspect) -> bool:
        return is_testable(self.present[:, suspect.concept], self.case.targets)

    def shortcuts(self) -> tuple[Shortcut, ...]:
        """In the order of discovery: each is the strongest, apart from those before it."""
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

    def _leads(self) -> list[_Lead]:
        """New suspects that stand on their own: errors that one explains accuse no other."""
        predicted = self.logits.argmax(1)
        leads = [
            _Lead(s, forced=True)
            for s in self.corrections()
            if s.concept not in self._tried and s.effect.low > 0 and self.is_testable(s)
        ]
        self._tried |= {lead.suspect.concept for lead in leads}
        while len(leads) < MOST_AT_ONCE:
            rows = np.ones(len(predicted), bool)
            for suspect in (*self._unrepaired, *(lead.suspect for lead in leads)):
                rows &= ~self.against(suspect)
            if not (lead := self._strongest(rows, predicted, further=bool(leads))):
                break
            alike = (lead.suspect, *lead.alike)
            self._tried |= {suspect.concept for suspect in alike}
            if excused := [s for s in alike if (s.concept, s.target) in self.beliefs.belongs]:
                concept, target = self.names(excused[0])
                reason = self.beliefs.belongs[excused[0].concept, excused[0].target]
                self.notes.append(f"{concept} belongs to {target}, so it is no shortcut: {reason}.")
                self._unrepaired.append(lead.suspect)
            else:
                leads.append(lead)
        return leads

    def _strongest(self, rows: Bools, predicted: Ints, further: bool) -> _Lead | None:
        """Concepts can share one set of groups; the detector that tracks them best leads.

        Once one suspect is large beyond doubt, a `further` one need only look large and be real.
        """
        present, targets = self.present[rows], self.case.targets[rows]
        suspects = [
            s
            for s in (Effects(present, targets, predicted[rows]).strongest() if rows.any() else ())
            if s.bound >= SMALLEST_EFFECT
            or (further and s.bound > 0 and s.effect.value >= 2 * SMALLEST_EFFECT)
        ]

        def strength(suspect: Suspect) -> float:
            at = suspect.concept
            size = suspect.bound + max(suspect.overall, 0)
            tracking = _correlation(self.present[:, at], self.case.scores[:, at])
            return size * tracking * self._credit(suspect)

        fresh = [suspect for suspect in suspects if suspect.concept not in self._tried]
        if not fresh:
            return None
        first, *others = sorted(fresh, key=strength, reverse=True)
        column = self.present[:, first.concept]
        alike = (
            s for s in others if abs(_correlation(column, self.present[:, s.concept])) > _ALIKE
        )
        return _Lead(first, tuple(alike))

    def _try(self, leads: list[_Lead]) -> None:
        """Cancel the leads together, dropping the weakest one that fails until none does."""
        suspects = [lead.suspect for lead in leads]
        plan = Plan((*self.plan.leaders, *suspects))
        unasked = [lead.suspect for lead in leads if not lead.forced]
        after = self.folds.logits(plan, self.logits, unasked)
        for lead in reversed(leads):
            if self._fails(lead, after):
                rest = [other for other in leads if other is not lead]
                # What fails for a leader may work for a concept that it stood for.
                if lead.alike and lead.suspect not in self.found:
                    rest.append(_Lead(lead.alike[0], lead.alike[1:]))
                else:
                    self._unrepaired.append(lead.suspect)
                if rest:
                    self._try(rest)
                return
        gain, probability_gain = self.folds.gains(suspects, self.logits, after)
        accepted = gain.value > 0 and probability_gain.low > 0
        for lead in leads:
            if accepted or self._mostly_wrong(lead.suspect):
                self._record(lead)
        if accepted:
            self.plan, self.logits = plan, after
            return
        self._unrepaired += suspects
        self.notes.append(
            f"Cancelling {joined([self.names(s)[0] for s in suspects])} was not accepted: on "
            f"held-out samples, the worse side changes by {gain:+.0%} in accuracy and by "
            f"{probability_gain:+.0%} in probability."
        )

    def _fails(self, lead: _Lead, after: Floats) -> bool:
        """Whether cancelling it is pointless or harmful. If so, say why."""
        suspect, (concept, target) = lead.suspect, self.names(lead.suspect)
        column = self.present[:, suspect.concept]
        harm = f"{concept} goes with predictions of {target}, but cancelling it does not help."
        # Each fold's repair has its own offsets, which say nothing about a sample.
        levelled = within(after, 2 * self.folds.fold + column)
        evidence = label_evidence(suspect, column, self.case.targets, self.logits, levelled)
        if evidence >= _SOME_EVIDENCE:
            if self.folds.gains([suspect], self.logits, after)[1].value > 0:
                return False
            note = harm
        elif not self._mostly_wrong(suspect):
            note = harm
        elif self.against(suspect).mean() > _TOO_MANY_FOR_WRONG_LABELS:
            self._record(lead)
            note = (
                f"Without {concept}, nothing in this layer marks {target}, so it must be retrained."
            )
        else:
            note = (
                f"Where {concept} and {target} come apart, the network follows {concept}, and "
                "nothing else in those samples speaks for their labels. Either the labels are "
                f"wrong, or {concept} is all that the network has learnt: look at the errors."
            )
        self.notes.append(note)
        return True

    def _mostly_wrong(self, suspect: Suspect) -> bool:
        """Without a repair that proves it, only this makes a suspect a shortcut."""
        wrong = self.logits.argmax(1) != self.case.targets
        return bool(wrong[self.against(suspect)].mean() > 0.5)

    def _credit(self, suspect: Suspect) -> float:
        """From 0 to 1: how far to believe that the samples which score high have the concept.

        A detector that was learnt against a shortcut's examples also rises where that is missing.
        It then scores lower than on its own examples, or cannot tell those from other sets.
        """
        concept, shown = self.case.bank.concepts[suspect.concept], self.present[:, suspect.concept]
        credit = 2 * concept.evidence.auc.value - 1 if concept.evidence.auc else 1.0
        if concept.levels and (span := concept.levels[1] - concept.levels[0]) > 0:
            level = self.case.scores[shown, suspect.concept].mean() - concept.levels[0]
            credit *= min(1.0, level / span)
        return max(0.1, credit)

    def _record(self, lead: _Lead) -> None:
        self.found.append(lead.suspect)
        if lead.alike:
            others = joined([self.names(other)[0] for other in lead.alike])
            self.notes.append(
                f"The samples with and without {self.names(lead.suspect)[0]} are also told apart "
                f"by {others}, so this data cannot show which of them the network follows."
            )


def _correlation(a: Bools, b: Bools | Floats) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if a.std() and b.std() else 0.0
