"""What an audit could not establish, and the baselines of its headline figures."""

from __future__ import annotations

import numpy as np

from neurosym.core.arrays import Array
from neurosym.display.words import joined
from neurosym.report.budget import Budget
from neurosym.report.subject import Subject, View


def baselines(subject: Subject) -> View:
    """What always naming the commonest class would score, against labels and predictions."""

    def commonest(classes: Array) -> float:
        return float(np.unique(classes, return_counts=True)[1].max() / len(classes))

    return {
        "accuracy": commonest(subject.label[subject.right | subject.wrong]),
        "fidelity": commonest(np.asarray(subject.facts.predicted)[subject.held_out]),
    }


def confounds(subject: Subject, budget: Budget) -> list[View]:
    """Pairs that the data hardly parts, with the counts that the facts give."""
    scored, views = subject.right | subject.wrong, []
    for pair in subject.diagnosis["confounds"][: budget.rows]:
        holds, own = subject.facts.column(pair["concept"]), subject.label == pair["target"]
        others = scored & ~own
        counts = {"without": own & ~holds, "own": own, "with": others & holds, "others": others}
        views.append(pair | {name: int(rows.sum()) for name, rows in counts.items()})
    return views


def limits(subject: Subject, budget: Budget) -> list[str]:
    """As sentences."""
    diagnosis, theory, bank = subject.diagnosis, subject.theory, subject.bank
    said = [
        f"No repair was accepted for {shortcut['concept']}, so the network still relies on it."
        for shortcut in diagnosis["shortcuts"]
        if not shortcut["repaired"]
    ]
    said += diagnosis["notes"]
    if unexplained := diagnosis["causes"].get("unexplained"):
        said.append(
            f"No concept explains {unexplained:,} of the {len(diagnosis['errors']):,} errors. "
            "What those samples have in common may be a concept to add."
        )
    if differ := int((~subject.agrees).sum()):
        said.append(
            f"The rules and the network differ on {differ:,} of the {len(subject.facts):,} "
            "samples. There, a reason or a proof describes the rules alone."
        )
    said += theory.search.notes if theory.search else ()
    cited = [bank[name] for name in theory.concepts if name in bank]
    if idle := [concept.name for concept in cited if concept.evidence.used is False]:
        said.append(
            f"The rules cite {joined(idle)}, which the network was not shown to use. Such a "
            "concept may only stand in for something else."
        )
    said.append(
        "Only these concepts were tested, and only on this data. A shortcut through anything else "
        "would go unnoticed."
    )
    return list(dict.fromkeys(said))[: budget.rows]
