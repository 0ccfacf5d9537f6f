"""Where the errors are: by class, by pair of classes, and by slice. All are counts of samples."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict

import numpy as np
import pandas as pd

from neurosym.core import stats
from neurosym.network.classes import short_name
from neurosym.report.budget import Budget, spread
from neurosym.report.sections.strips import strip
from neurosym.report.subject import Subject, View

_MATRIX, _CONFUSIONS, _SLICES = 12, 3, 40


def classes(subject: Subject) -> list[View]:
    """The worst first, and last the labels that are no class of the model."""
    outputs, own_names = subject.summary["classes"], subject.seen.network.classes
    counts = pd.DataFrame({"size": 1, "errors": subject.wrong}).groupby(subject.label).sum()
    views = []
    for name, size, errors in counts.itertuples():
        output = outputs.get(name)
        full = None if output is None or own_names is None else own_names[output]
        views.append(
            {
                "name": name,
                "size": int(size),
                "errors": int(errors),
                "accuracy": asdict(stats.proportion(size - errors, size)),
                "output": output,
                "output_name": full,
                "renamed": full is not None and short_name(full).casefold() != name.casefold(),
            }
        )
    return sorted(views, key=lambda view: (view["output"] is None, view["accuracy"]["value"]))


def matrix(subject: Subject, ranked: list[View]) -> View:
    """The worst classes against what they are most often taken for."""
    scored = [view for view in ranked if view["output"] is not None]
    sizes = {view["name"]: view["size"] for view in scored[:_MATRIX]}
    within = np.isin(subject.label, list(sizes))
    pairs = Counter(
        zip(subject.label[within].tolist(), subject.predicted[within].tolist(), strict=True)
    )
    common = Counter(subject.predicted[within].tolist())
    columns = [*sizes, *[name for name, _ in common.most_common() if name not in sizes][:4]]
    rows = [
        {
            "label": label,
            "size": size,
            "counts": (counts := [pairs[label, predicted] for predicted in columns]),
            "rest": size - sum(counts),
        }
        for label, size in sizes.items()
    ]
    return {"columns": columns, "rows": rows, "classes": len(scored)}


def confusions(subject: Subject) -> list[View]:
    """The commonest confusions, each between right answers of both classes."""
    wrong = subject.wrong
    pairs = Counter(
        zip(subject.label[wrong].tolist(), subject.predicted[wrong].tolist(), strict=True)
    )
    found = {(c["label"], c["predicted"]): c["rules"] for c in subject.diagnosis["confusions"]}
    views = []
    for (label, predicted), count in pairs.most_common(_CONFUSIONS):
        own, rules = subject.label == label, found.get((label, predicted), [])[:3]
        taken, first = own & (subject.predicted == predicted), rules[0]["literals"] if rules else {}
        covered = taken.copy()
        for name, value in first.items():
            covered &= subject.facts.column(name) == value if name in subject.bank else True
        concept = next((name for name in first if first[name] and name in subject.bank), None)
        rows = subject.strongest(concept, covered) if concept else spread(covered)
        theirs = subject.right & (subject.label == predicted)
        strips = [
            strip(
                f"{label} taken for {predicted}" + (f", by {concept}" if concept else ""),
                list(dict.fromkeys([*rows[:6], *spread(taken)])),
                concept,
                3,
                {"label": label, "predicted": predicted},
            ),
            strip(f"{label}, classed rightly", spread(own & subject.right)),
            strip(f"{predicted}, classed rightly", spread(theirs)),
        ]
        about = {"label": label, "predicted": predicted, "count": count, "size": int(own.sum())}
        views.append(about | {"rules": rules, "strips": strips})
    return views


def slices(subject: Subject, budget: Budget) -> list[View]:
    """Those that stand out beyond chance first."""
    found = sorted(subject.diagnosis["slices"], key=lambda one: not one["significant"])
    return found[: min(_SLICES, budget.rows)]


def causes(subject: Subject) -> list[View]:
    """The errors by their likely cause."""
    rows = {name: row for row, name in enumerate(subject.facts.samples)}
    by_cause: dict[str, list[int]] = {}
    for error in subject.diagnosis["errors"]:
        by_cause.setdefault(error["cause"], []).append(rows[error["sample"]])
    return [
        {
            "name": cause,
            "count": len(own),
            "strips": [
                strip("For example", own[:: max(1, len(own) // 6)], browse={"cause": cause})
            ],
        }
        for cause, own in sorted(by_cause.items(), key=lambda pair: -len(pair[1]))
    ]
