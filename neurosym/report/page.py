"""The audit's report: one offline page, within a budget."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from markupsafe import Markup

from neurosym.report.budget import MOST_BYTES, Budget, in_turn
from neurosym.report.exhibits import Exhibits, Spot
from neurosym.report.html import render
from neurosym.report.sections import Sections, View
from neurosym.report.stories import stories
from neurosym.report.subject import Subject

_SPOTS_EACH = 3


def audit_page(audit: Subject, budget: Budget | None = None) -> str:
    """The text of `report.html`. If it would pass 19 MB, it is written again with less in it."""
    examples = 0 if audit.examples is None else len(audit.examples.marks)
    budget = budget or Budget.of(len(audit.facts), examples)
    summary, exhibits = audit.summary, Exhibits(audit)
    while True:
        values = _tidy(_values(Sections(audit, summary, budget), exhibits), budget.characters)
        page = render("audit.html", embedded={}, **values)
        if len(page.encode()) <= MOST_BYTES or budget == budget.shrunk():
            return page
        budget = budget.shrunk()


def _values(sections: Sections, exhibits: Exhibits) -> View:
    audit, summary, budget = sections.audit, sections.summary, sections.budget
    samples = stories(sections)
    spots = exhibits.spots(_wishes(sections, samples), budget.passes)
    for row, view in samples.items():
        view |= exhibits.sample(row) | {"name": _short(view["name"]), "spots": {}}
    for (row, name), spot in spots.items():
        samples[row]["spots"][name] = spot
    concepts = sections.concepts[: budget.concepts]
    for view in concepts:
        concept = audit.bank[view["name"]]
        view |= {"examples": exhibits.examples(concept), "patched": "patches" in concept.details}

    diagnosis, repaired = summary["diagnosis"], summary["repaired_theory"]
    if repair := diagnosis["repair"]:
        groups = sorted(repair["groups"], key=lambda group: group["before"]["value"])
        repair = repair | {"groups": groups[: budget.rows], "group_count": len(groups)}
    notes = summary["notes"]
    for name in list(summary["skipped"])[: budget.rows]:
        notes = [note.replace(repr(name), repr(_short(name))) for note in notes]
    proposals = [error.proposal.confirmed for error in audit.diagnosis.errors if error.proposal]
    return {
        "model": sections.model_name(),
        "kind": exhibits.kind,
        "wide": any(w > 1.9 * h for w, h in (s["size"] for s in samples.values() if "size" in s)),
        "counts": {
            "samples": summary["samples"],
            "held_out": summary["held_out"],
            "concepts": len(audit.bank),
            "used": sum(bool(concept.evidence.used) for concept in audit.bank),
            "rules": len(audit.theory.heads),
            "repaired_rules": len(audit.repaired_theory.heads) if audit.repaired_theory else 0,
            "failures": len(audit.diagnosis.rules),
            "errors": len(audit.diagnosis.errors),
            "proposals": len(proposals),
            "confirmed": sum(proposals),
            "spotted": len({row for row, _ in spots}),
        },
        **{name: diagnosis[name] for name in ("finding", "accuracy", "shortcuts")},
        "confounds": [confound["sentence"] for confound in diagnosis["confounds"][: budget.rows]],
        "exhibits": sections.exhibits,
        "theory": _theory(summary["theory"], sections.rules, budget),
        "repaired": audit.repaired_theory
        and _theory(repaired, sections.written(audit.repaired_theory, repaired), budget),
        "concepts": concepts,
        "more_concepts": sections.concepts[budget.concepts :],
        "completeness": summary["completeness"],
        "failures": sections.failures,
        "causes": sections.causes,
        "repair": repair,
        "limits": sections.limits(),
        "notes": notes,
        "problems": list(exhibits.problems)[:1],
        "corrections": list(summary["corrections"]),
        "seed": summary["seed"],
        "demo": summary.get("demo"),
        "samples": samples,
    }


def _theory(summary: View, rules: list[View], budget: Budget) -> View:
    about = {name: summary[name] for name in ("fidelity", "size", "remarks")}
    about["caution"] = summary.get("caution")
    return about | {"rules": rules, "definitions": summary["definitions"][: budget.rules]}


def _wishes(sections: Sections, samples: Mapping[int, View]) -> Iterator[Spot]:
    """The finding's samples, then each concept's nearest, then every sample's reasons."""
    yield from ((row, name) for row, name in sections.exhibits if row in samples)
    facts, bank = sections.audit.facts, sections.audit.bank
    holds = {row: facts.row(row) for row in samples}
    nearest = [
        [(row, c["name"]) for row in c["samples"][: 2 if c["used"] else 1] if row in samples]
        for c in sections.concepts[: sections.budget.concepts]
    ]
    used = {concept.name for concept in bank if concept.evidence.used}

    def own(row: int, view: View) -> list[Spot]:
        names = [view["blamed"], *view.get("reasons", ()), *(c for c in view["holds"] if c in used)]
        return [(row, name) for name in dict.fromkeys(names) if holds[row].get(name)][:_SPOTS_EACH]

    yield from ((row, name) for row, name in in_turn(nearest) if holds[row][name])
    yield from in_turn(own(row, view) for row, view in samples.items())


def _short(name: str) -> str:
    """An absolute path tells of the author's machine, so only its folder and file are kept."""
    if PurePosixPath(name).is_absolute() or PureWindowsPath(name).is_absolute():
        return "/".join(re.split(r"[/\\]+", name)[1:][-2:])
    return name


def _tidy(value: Any, most: int) -> Any:
    """The same values with every text cut to length, and fit to be written as UTF-8."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, str):
        text = value if len(value) <= most else f"{value[:most]}\N{HORIZONTAL ELLIPSIS}"
        return text.encode(errors="replace").decode()
    if isinstance(value, Mapping):
        return {_tidy(name, most): _tidy(part, most) for name, part in value.items()}
    return [_tidy(part, most) for part in value] if isinstance(value, list | tuple) else value
