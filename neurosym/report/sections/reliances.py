"""Each reliance with the samples that show it, so that a reader can answer its question."""

from __future__ import annotations

from neurosym.report.budget import Budget, in_turn, spread
from neurosym.report.sections.strips import strip
from neurosym.report.subject import Subject, View

OPEN_CARDS = 6
"""Further reliances are folded away, and show no samples."""


def reliances(subject: Subject, budget: Budget) -> list[View]:
    """Shortcuts, then open questions, then what belongs, then the twins that those settled."""
    order = {"shortcut": 0, "open": 1, "belongs": 2}
    found = subject.diagnosis["reliances"]
    found = sorted(found, key=lambda one: (one["ground"] == "twin", order[one["verdict"]]))
    return [
        one
        | {
            "strips": _strips(subject, one["concept"], one["target"], at == 0)
            if at < OPEN_CARDS
            else []
        }
        for at, one in enumerate(found[: budget.reliances])
    ]


def _strips(subject: Subject, concept: str, target: str, first: bool) -> list[View]:
    holds, own = subject.facts.column(concept), subject.label == target
    by_score = subject.strongest(concept, holds)
    # The same concept on other classes shows what it is, apart from the class that it goes with.
    shown = in_turn([[r for r in by_score if own[r]][:6], [r for r in by_score if not own[r]][:6]])
    pulled = subject.strongest(concept, holds & subject.wrong & (subject.predicted == target))
    lacking = ~holds & subject.wrong & own
    return [
        strip("Where it is strongest", list(shown), concept, 6, {"concept": concept}),
        strip(
            f"With it, and wrongly taken for {target}: {len(pulled):,}",
            pulled,
            concept,
            4 * first,
            {"concept": concept, "predicted": target, "only": "errors"},
        ),
        strip(
            f"{target} without it, and missed: {lacking.sum():,}",
            spread(lacking),
            browse={"without": concept, "label": target, "only": "errors"},
        ),
    ]
