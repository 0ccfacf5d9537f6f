"""A theory's rules, in words first, with the samples that each decides."""

from __future__ import annotations

from dataclasses import asdict

from neurosym.core import stats
from neurosym.core.rules import Rule, Score
from neurosym.core.theory import Theory
from neurosym.report.budget import Budget, spread
from neurosym.report.sections.strips import strip
from neurosym.report.subject import Subject, View

_MOST_TERMS = 40


def written(theory: Theory, summary: View, budget: Budget) -> View:
    """The first rules and the last, and the derived concepts that they cite."""
    stated = [*summary["rules"], *summary["scores"]]
    marks = {mark["rule"]: mark["verdict"] for mark in summary["common_sense"]}
    shown = dict.fromkeys([*range(len(stated))[: budget.rules - 1], len(stated) - 1])
    rules = [
        _in_words(theory.parts[at], theory)
        | {"at": at, "text": stated[at]["text"], "common_sense": marks.get(str(theory.parts[at]))}
        for at in shown
    ]
    return {
        "rules": rules,
        "count": len(stated),
        "scored": theory.default is None,
        "definitions": [_in_words(rule, theory) for rule in theory.definitions[: budget.rules]],
        **{name: summary.get(name) for name in ("fidelity", "size", "remarks", "caution")},
    }


def with_samples(subject: Subject, budget: Budget) -> View:
    """The audit's own theory, with counterexamples: where the network gives another class."""
    theory, held = written(subject.theory, subject.summary["theory"], budget), subject.held_out
    for rule in theory["rules"]:
        decided, number = subject.deciding == rule["at"], rule["at"] + 1
        agreed, against = decided & subject.agrees, decided & ~subject.agrees
        rule |= {
            "decides": int(decided.sum()),
            "held_out": asdict(stats.proportion((agreed & held).sum(), (decided & held).sum())),
            "strips": [
                strip("Samples", spread(agreed), browse={"rule": number}),
                strip(
                    f"Counterexamples, where the network differs: {against.sum():,}",
                    spread(against),
                    browse={"rule": number, "only": "counterexamples"},
                ),
            ],
        }
    return theory


def _in_words(part: Rule | Score, theory: Theory) -> View:
    """The class, the words that lead into its terms, and how those are joined."""
    weighted = isinstance(part, Score) or any(term.weight != 1 for term in part.terms)
    joint = ","
    if isinstance(part, Score) and theory.default is None:
        lead = f"scores {part.bias}{',' * bool(part.terms)}"
    elif isinstance(part, Score) or not part.terms:
        lead = "in every other case" if theory.rules else "in every case"
    elif part.is_conjunction:
        lead, joint, weighted = "if", " and", False
    else:
        lead = f"with {_bound(part.low, part.high)} {'points:' if weighted else 'of'}"
    terms = [term._asdict() for term in part.terms[:_MOST_TERMS]]
    more = len(part.terms) - len(terms)
    return {
        "head": part.head,
        "lead": lead,
        "terms": terms,
        "more": more,
        "joint": joint,
        "weighted": weighted,
    }


def _bound(low: int, high: int | None) -> str:
    if high is None:
        return f"at least {low}"
    return (
        f"at most {high}" if low <= 0 else f"exactly {low}" if low == high else f"{low} to {high}"
    )
