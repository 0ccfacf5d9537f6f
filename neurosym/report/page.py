"""The audit's report: one offline page, within a budget."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from neurosym.core.files import PathLike, to_json
from neurosym.core.sample_names import short_names
from neurosym.display.commands import can_export, export_name, is_in_memory, unused_name
from neurosym.report.budget import MOST_BYTES, Budget, first_distinct, in_turn, spread
from neurosym.report.exhibits import Exhibits, Spot
from neurosym.report.html import render
from neurosym.report.sections import errors, limits, rules
from neurosym.report.sections.concepts import concepts
from neurosym.report.sections.index import index
from neurosym.report.sections.reliances import OPEN_CARDS, reliances
from neurosym.report.sections.stories import stories
from neurosym.report.sections.strips import strips_in
from neurosym.report.subject import Subject, View

_MOST_STORIES = 300


class Page(NamedTuple):
    """The text of `report.html`, and each concept's pictures for whatever shows it later."""

    html: str
    pictures: dict[str, View]


def audit_page(subject: Subject, run: PathLike = "run", budget: Budget | None = None) -> Page:
    """A page for the folder `run`. If it would pass 19 MB, it is written again with less in it."""
    budget = budget or Budget.of(len(subject.facts), len(subject.bank))
    exhibits = Exhibits(subject)
    while True:
        values = _sections(subject, budget) | _about(subject, Path(run))
        values |= _samples(subject, values, exhibits, budget)
        html = render("audit.html", **_tidy(values, budget.characters))
        if len(html.encode()) <= MOST_BYTES or budget == budget.shrunk():
            return Page(html, values["pictures"])
        budget = budget.shrunk()


def _sections(subject: Subject, budget: Budget) -> View:
    summary, ranked, classes = subject.summary, concepts(subject, budget), errors.classes(subject)
    repaired = subject.repaired_theory
    return {
        "reliances": reliances(subject, budget),
        "open_cards": OPEN_CARDS,
        "classes": classes[: budget.rows],
        "matrix": errors.matrix(subject, classes),
        "confusions": errors.confusions(subject),
        "slices": errors.slices(subject, budget),
        "causes": errors.causes(subject),
        "theory": rules.with_samples(subject, budget),
        "repaired": repaired and rules.written(repaired, summary["repaired_theory"], budget),
        "concepts": ranked[: budget.concepts],
        "more_concepts": ranked[budget.concepts :],
        "baselines": limits.baselines(subject),
        "confounds": limits.confounds(subject, budget),
        "limits": limits.limits(subject, budget),
    }


def _about(subject: Subject, run: Path) -> View:
    """The parts of the summary that the page shows as they are. No path of the author's is one."""
    summary, diagnosis = subject.summary, subject.diagnosis
    notes, skipped = summary["notes"], list(summary["skipped"])[:100]
    for name, short in zip(skipped, short_names(skipped), strict=True):
        notes = [note.replace(repr(name), repr(short)) for note in notes]
    options = summary.get("data_options") or {}
    repairs = {kind: diagnosis[kind] for kind in ("unverified", "baseline")}
    repairs["repaired"] = diagnosis["repair"]
    state = to_json([summary["concepts"], summary["corrections"], diagnosis["accuracy"]])
    return {
        "model": _model_name(subject),
        "run": {
            "name": run.name if run.is_absolute() else run.as_posix(),
            "state": hashlib.sha256(state.encode(errors="replace")).hexdigest()[:12],
            "can_update": diagnosis["intervened"],
            "in_memory": is_in_memory(summary),
            "tables": unused_name(run, "tables"),
            "exports": {
                kind: export_name(run, kind, repair)
                for kind, repair in repairs.items()
                if repair and can_export(summary, repair)
            },
        },
        "counts": {
            "samples": summary["samples"],
            "scored": int((subject.right | subject.wrong).sum()),
            "errors": int(subject.wrong.sum()),
            "held_out": summary["held_out"],
            "concepts": len(subject.bank),
            "used": sum(bool(concept.evidence.used) for concept in subject.bank),
            "reliances": len(diagnosis["reliances"]),
            "questions": sum(one["verdict"] == "open" for one in diagnosis["reliances"]),
            "slices": sum(one["significant"] for one in diagnosis["slices"]),
        },
        **{name: diagnosis[name] for name in ("finding", "accuracy", "shortcuts", "intervened")},
        **{name: diagnosis[name] for name in ("repair", "unverified", "baseline", "training_set")},
        **{name: summary[name] for name in ("completeness", "corrections", "seed")},
        **{name: summary.get(name) for name in ("demo", "output")},
        "notes": notes,
        "data_options": {name: value for name, value in options.items() if name != "root"},
    }


def _samples(subject: Subject, views: View, exhibits: Exhibits, budget: Budget) -> View:
    """Every strip gets its first sample before any gets its second, and errors before the rest."""
    first = list(strips_in([views["reliances"], views["confusions"]]))
    others = list(strips_in([views["concepts"], views["theory"]["rules"], views["causes"]]))
    everything = np.ones(len(subject.facts), bool)
    wrong, most = spread(subject.wrong, budget.listed), budget.samples
    shown = first_distinct(
        most,
        first_distinct(most // 3, in_turn(strip["rows"] for strip in first)),
        wrong[: most // 6],
        in_turn(strip["rows"] for strip in (*first, *others)),
        wrong,
        spread(everything, most),
    )
    listed = first_distinct(
        max(budget.listed, most), shown, wrong, spread(everything, budget.listed)
    )
    listed = sorted(listed, key=lambda row: not subject.wrong[row])
    names = [concept["name"] for concept in views["concepts"]]
    pictures = {name: exhibits.concept(subject.bank[name]) for name in names}

    faces = {row: {**exhibits.sample(row), "spots": {}} for row in shown}
    told = stories(subject, sorted(shown, key=lambda row: not subject.wrong[row])[:_MOST_STORIES])
    for row, story in told.items():
        if story["outlines"] and (whole := exhibits.whole(row)):
            faces[row]["objects"] = whole | {"outlines": story["outlines"]}
    wishes = (
        spot
        for spot in _wishes(subject, [*first, *others], exhibits.kind != "picture")
        if spot[0] in faces
    )
    for (row, name), spot in exhibits.spots(wishes, budget.passes).items():
        faces[row]["spots"][name] = spot
    sizes = [face["size"] for face in faces.values() if "size" in face]
    return {
        "kind": exhibits.kind,
        "wide": any(width > 1.9 * height for width, height in sizes),
        "faces": faces,
        "index": index(subject, listed, names),
        "pictures": pictures,
        "stories": told,
        "errors_shown": int(subject.wrong[list(shown)].sum()),
        "unreadable": len(faces) - len(sizes) if exhibits.kind == "picture" else 0,
        "problems": list(exhibits.problems)[:1],
    }


def _wishes(subject: Subject, strips: Sequence[View], is_cheap: bool) -> Iterator[Spot]:
    """Heat maps where a strip asks for them; if they are cheap, wherever its concept holds."""
    for everywhere in dict.fromkeys([False, is_cheap]):
        for strip in strips:
            if (concept := strip["concept"]) is not None:
                holds = subject.facts.column(concept)
                rows = strip["rows"] if everywhere else strip["rows"][: strip["spots"]]
                yield from ((row, concept) for row in rows if holds[row])


def _model_name(subject: Subject) -> str:
    """As the user named it, less any folders on their machine."""
    if not subject.diagnosis["intervened"]:
        return "a model's saved activations"
    if not (reference := subject.summary["model"]):
        module = subject.seen.network.module
        return type(getattr(module, "wrapped_model", module)).__name__
    spec = str(reference["spec"])
    on_a_hub = re.fullmatch(r"\w+:\w[\w.-]*(/[\w.-]+)?", spec)
    return spec if on_a_hub else re.split(r"[/\\]", spec.rstrip("/\\"))[-1]


def _tidy(value: Any, most: int) -> Any:
    """The same values with every text cut to length, and fit to be written as UTF-8."""
    if isinstance(value, str):
        fit = len(value) <= most and value.isascii()
        if fit or isinstance(value, Markup) or value.startswith("data:image/"):
            return value
        text = value if len(value) <= most else f"{value[:most]}\N{HORIZONTAL ELLIPSIS}"
        return text.encode(errors="replace").decode()
    if isinstance(value, (list, tuple)):
        return [_tidy(part, most) for part in value]
    if isinstance(value, int) or not isinstance(value, Mapping):
        return value
    return {_tidy(name, most): _tidy(part, most) for name, part in value.items()}
