"""Each concept with its evidence, and with samples from both sides of its threshold."""

from __future__ import annotations

import pandas as pd

from neurosym.core.bank import Concept
from neurosym.report.budget import Budget, spread
from neurosym.report.sections.strips import strip
from neurosym.report.subject import Subject, View

_MOST_CLASSES = 8


def concepts(subject: Subject, budget: Budget) -> list[View]:
    """Every concept in order. Those within the budget have `strips`, and can be opened."""
    stated = {concept["name"]: concept for concept in subject.summary["concepts"]}
    pulling = {shortcut["concept"] for shortcut in subject.diagnosis["shortcuts"]}
    return [
        stated[concept.name]
        | {"shortcut": concept.name in pulling, "atoms": ()}
        | (_opened(subject, concept) if at < budget.concepts else {})
        for at, concept in enumerate(subject.ranked[: budget.rows])
    ]


def _opened(subject: Subject, concept: Concept) -> View:
    name = concept.name
    holds = subject.facts.column(name)
    exact = bool(subject.presence.exact[:, subject.bank.names.index(name)].all())
    present, absent = {"concept": name}, {"without": name}
    if exact:
        strips = [strip("Where it holds", spread(holds), name, 3, present)]
    else:
        above = subject.strongest(name, holds)
        strips = [
            strip("Where it is strongest", above, name, 3, present),
            strip("Just above the threshold", above[6:][::-1], name),
            strip("Just below the threshold", subject.strongest(name, ~holds), name),
        ]
    strips.append(strip("Where it does not hold", spread(~holds), name, 0, absent))
    counts = pd.Series(holds).groupby(subject.label).agg(["sum", "size", "mean"])
    counts = counts.sort_values("mean", ascending=False, kind="stable")[:_MOST_CLASSES]
    return {
        "strips": strips,
        "exact": exact,
        "kind": concept.details.get("kind"),
        "factor": concept.degree_of if str(concept.degree_of) in subject.bank else None,
        "naming": concept.details.get("name"),
        "by_class": [(label, int(n), int(size)) for label, n, size, _ in counts.itertuples()],
    }
