"""The report's sections as plain values: the finding, rules, concepts, errors and limits.

Samples are named by their row in the facts. A section lists the rows that it would like to show,
and the page shows those that fit its budget.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neurosym.concepts.localisation import nearest_to_concept
from neurosym.core import stats
from neurosym.core.arrays import Bools, Ints
from neurosym.core.bank import Concept
from neurosym.core.explanation import joined, phrase
from neurosym.core.facts import OTHER
from neurosym.core.theory import Rule, Score, Theory
from neurosym.debugger.causes import Cause, Error
from neurosym.report.budget import STRIP, Budget, first_distinct, in_turn, spread
from neurosym.report.subject import Subject

View = dict[str, Any]
_MOST_TERMS = 40
_CAUSES = {
    Cause.SHORTCUT: "A shortcut points from the label to the prediction.",
    Cause.WRONG_LABEL: "It is a typical member of the predicted class. Check its label.",
    Cause.UNSEEN: "A concept that marks the label's class is not detected.",
    Cause.UNEXPLAINED: "No concept in the bank accounts for it.",
}


@dataclass(frozen=True, eq=False)
class Sections:
    """An audit, arranged for reading."""

    audit: Subject
    summary: View
    budget: Budget

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.audit.facts.samples)}

    @cached_property
    def errors(self) -> dict[int, Error]:
        return {self.rows[error.sample]: error for error in self.audit.diagnosis.errors}

    @cached_property
    def deciding(self) -> Ints:
        return self.audit.theory.deciding(self.audit.facts)

    @cached_property
    def agrees(self) -> Bools:
        """Where the rules give the network's class."""
        predicted = np.asarray(self.audit.facts.predicted).astype(str)
        same: Bools = np.array(self.audit.theory.heads)[self.deciding] == predicted
        return same

    @cached_property
    def ranked(self) -> list[Concept]:
        """Shortcuts, then what the rules cite, then by how much the network uses them."""
        audit = self.audit
        shortcuts = {shortcut.concept for shortcut in audit.diagnosis.shortcuts}
        cited = set(audit.theory.concepts)

        def rank(concept: Concept) -> tuple[bool, bool, bool, float]:
            effect = concept.evidence.measures.get("effect")
            size = float(np.nan_to_num(effect.value)) if effect else 0.0
            return (
                concept.name in shortcuts,
                concept.name in cited,
                bool(concept.evidence.used),
                size,
            )

        return sorted(audit.bank, key=rank, reverse=True)

    @cached_property
    def exhibits(self) -> list[tuple[int, str]]:
        """Rows that show the finding, each with the concept to point out."""
        column = self.audit.facts.column
        lists = []
        for shortcut in self.audit.diagnosis.shortcuts:
            name, holds = shortcut.concept, column(shortcut.concept)
            misled = [row for row, error in self.errors.items() if error.concept == name]
            lists.append([(row, name) for row in sorted(misled, key=lambda r: not holds[r])[:4]])
        bank, rules = self.audit.bank, self.audit.theory.rules
        named = (at for at, rule in enumerate(rules) if rule.head != OTHER)
        largest = sorted(named, key=lambda at: -(rules[at].support or 0))
        for at in () if any(lists) else largest[:4]:
            for name in [t.concept for t in rules[at].terms if t.concept in bank][:_MOST_TERMS]:
                if (typical := (self.deciding == at) & self.agrees & column(name)).any():
                    lists.append([(row, name) for row in spread(typical, 4)])
                    break
        for concept in () if any(lists) else self.ranked[:2]:
            lists.append([(row, concept.name) for row in spread(column(concept.name), 4)])
        return list(first_distinct(4, in_turn(lists)))

    @cached_property
    def rules(self) -> list[View]:
        """Each rule with the samples that it decides, and those where the network differs."""
        views = self.written(self.audit.theory, self.summary["theory"])
        for view in views:
            decided = self.deciding == view["at"]
            with_it, against = decided & self.agrees, decided & ~self.agrees
            held = self.audit.held_out
            view |= {
                "decides": int(decided.sum()),
                "differs": int(against.sum()),
                "held_out": asdict(
                    stats.proportion((with_it & held).sum(), (decided & held).sum())
                ),
                "samples": spread(with_it),
                "counterexamples": spread(against),
            }
        return views

    def written(self, theory: Theory, summary: View) -> list[View]:
        """The first rules and the last, in words and as a program."""
        parts: list[Rule | Score] = [*theory.rules, *theory.scores]
        stated = [*summary["rules"], *summary["scores"]]
        marks = {mark["rule"]: mark["verdict"] for mark in summary["common_sense"]}
        shown = dict.fromkeys([*range(len(parts))[: self.budget.rules - 1], len(parts) - 1])
        return [
            {
                "at": at,
                "head": parts[at].head,
                "text": stated[at]["text"],
                "pieces": self._stressed(stated[at]["text"]),
                "concepts": stated[at]["concepts"][:_MOST_TERMS],
                "words": _in_words(parts[at], theory),
                "common_sense": marks.get(str(parts[at])),
            }
            for at in shown
        ]

    def _stressed(self, rule: str) -> list[str]:
        """A rule's text, cut so that every second piece is a shortcut."""
        names = "|".join(re.escape(shortcut.concept) for shortcut in self.audit.diagnosis.shortcuts)
        before = r"(?:(?<=[-,:] )|(?<=not )|(?<=\{))"
        fits = names and len(rule) <= self.budget.characters
        return re.split(rf"{before}({names})(?=[,.}}])", rule) if fits else [rule]

    @cached_property
    def concepts(self) -> list[View]:
        """Every concept in order. The first ones get their nearest samples."""
        seen = self.audit.seen
        stated = {concept["name"]: concept for concept in self.summary["concepts"]}
        pulls = {shortcut.concept: shortcut.target for shortcut in self.audit.diagnosis.shortcuts}
        views = [
            stated[concept.name] | {"shortcut_for": pulls.get(concept.name), "atoms": ()}
            for concept in self.ranked[: self.budget.rows]
        ]
        for view, concept in zip(views, self.ranked[: self.budget.concepts], strict=False):
            nearest = nearest_to_concept(seen.network, concept, seen, STRIP)["sample"]
            view["samples"] = [self.rows[name] for name in nearest]
            view["rules"] = [r["at"] for r in self.rules if concept.name in r["concepts"]]
        return views

    @cached_property
    def failures(self) -> list[View]:
        return [
            asdict(rule) | {"samples": [self.rows[name] for name in rule.examples]}
            for rule in self.audit.diagnosis.rules[: self.budget.rules]
        ]

    @cached_property
    def causes(self) -> list[View]:
        views = []
        for cause, count in Counter(e.cause for e in self.errors.values()).most_common():
            own = {row: error for row, error in self.errors.items() if error.cause == cause}
            blamed = Counter(error.concept for error in own.values() if error.concept)
            rows = list(own)
            views.append(
                {
                    "name": str(cause),
                    "meaning": _CAUSES[cause],
                    "count": count,
                    "concepts": blamed.most_common(8),
                    "samples": rows[:: max(1, count // (2 * STRIP))][: 2 * STRIP],
                }
            )
        return views

    @cached_property
    def chosen(self) -> list[int]:
        """The rows on the page. Every strip gets its first sample before any gets its second."""
        strips = [
            *(view["samples"] for view in (*self.failures, *self.causes, *self.rules)),
            *(view["counterexamples"] for view in self.rules),
            *(view.get("samples", ()) for view in self.concepts),
        ]
        most = self.budget.samples
        others = spread(np.ones(len(self.rows), bool), most)
        pointed = (row for row, _ in self.exhibits)
        rest = in_turn([list(self.errors)[:most], spread(~self.agrees, most), others])
        return list(first_distinct(most, pointed, in_turn(strips), rest))

    def limits(self) -> list[str]:
        """What the audit could not establish, as sentences."""
        audit, diagnosis = self.audit, self.audit.diagnosis
        said = [*map(str, diagnosis.confounds)]
        said += [
            f"No repair was accepted for {s.concept}, so the network still relies on it."
            for s in diagnosis.shortcuts
            if not s.repaired
        ]
        said += diagnosis.notes
        if unexplained := sum(e.cause == Cause.UNEXPLAINED for e in diagnosis.errors):
            said.append(
                f"No concept in the bank explains {unexplained:,} of the {len(diagnosis.errors):,} "
                "errors. What those samples have in common may be a concept to add."
            )
        if differ := int((~self.agrees).sum()):
            said.append(
                f"The rules and the network differ on {differ:,} of the {len(audit.facts):,} "
                "samples. There, a why or a proof describes the rules alone."
            )
        said += audit.theory.search.notes if audit.theory.search else ()
        cited = [audit.bank[name] for name in audit.theory.concepts if name in audit.bank]
        if idle := [concept.name for concept in cited if concept.evidence.used is False]:
            said.append(
                f"The rules cite {joined(idle)}, which the network was not shown to use. Such a "
                "concept may only stand in for something else."
            )
        if cautioned := [c.name for c in cited if c.evidence.notes]:
            said.append(f"The evidence for {joined(cautioned)} comes with cautions: see Concepts.")
        said.append(
            "Only the concepts in the bank were tested, and only on this data. A shortcut through "
            "anything else would go unnoticed."
        )
        return list(dict.fromkeys(said))[: self.budget.rows]

    def model_name(self) -> str:
        """As the user named it, less any folders on their machine."""
        network = self.audit.seen.network
        if (reference := network.reference) is None:
            module = getattr(network.module, "wrapped_model", network.module)
            return type(module).__name__
        spec = str(reference["spec"])
        return (
            spec
            if re.fullmatch(r"\w+:\w[\w.-]*(/[\w.-]+)?", spec)
            else re.split(r"[/\\]", spec.rstrip("/\\"))[-1]
        )


def _in_words(part: Rule | Score, theory: Theory) -> str:
    """What follows the class: `when a is present and b is absent`."""
    if isinstance(part, Score):
        if theory.default is None:
            return "when its score is the highest"
        return "in every other case" if theory.rules else "in every case"
    if not part.terms:
        return "in every case"
    if part.is_conjunction:
        return f"when {phrase({term.concept: term.value for term in part.terms})}"
    return f"with {part.body}"
