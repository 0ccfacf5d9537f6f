"""What the page says of one sample: the rules' reason, the change that would matter, the proof."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from neurosym.core.errors import NeurosymError
from neurosym.core.facts import Facts
from neurosym.core.rules import Rule
from neurosym.display.explanation import changes_text, objects_text
from neurosym.logic.abduction.explain import UnreachableError, explain
from neurosym.logic.query.proof import Proof, justify
from neurosym.report.subject import Subject, View

_SECONDS_EACH, _SECONDS_IN_ALL = 0.5, 20.0
_MOST_STEPS = 40
_MOST_WITH_SCORES = 40
"""Samples that get a why-not where scores decide, since each is then an integer program."""


def stories(subject: Subject, rows: Sequence[int]) -> dict[int, View]:
    """A view of each row, as far as time allows."""
    facts = subject.facts.take(rows)
    # A manifest's columns are facts of every sample; the reasoner needs only these samples'.
    names = set(facts.samples)
    facts = replace(facts, atoms=tuple(a for a in facts.atoms if a[0] != "column" or a[1] in names))
    if not (subject.knowledge or subject.theory.definitions):  # Then no other concept matters.
        cited = set(subject.theory.concepts)
        facts = facts.select([name for name in facts.concepts if name in cited])
    errors = {error["sample"]: error for error in subject.diagnosis["errors"]}
    deadline, views = time.monotonic() + _SECONDS_IN_ALL, {}
    changes = _MOST_WITH_SCORES if subject.theory.default is None else len(rows)
    for at, row in enumerate(rows):
        if time.monotonic() > deadline:
            break
        with suppress(NeurosymError):
            why = explain(subject.theory, facts, at)
            views[row] = {
                "error": errors.get(facts.samples[at]),
                "reason": None if _is_plain(subject, row) else why.literals,
                "objects": objects_text(why.objects),
                "outlines": list(dict.fromkeys(chain(*why.objects.values()))),
                "change": _change(subject, facts, at, row) if at < changes else None,
                "proof": _tree(justify(facts, at, theory=subject.theory), set()),
            }
    return views


def _is_plain(subject: Subject, row: int) -> bool:
    """Where a plain rule decides, that rule is the reason, and no other is offered."""
    part = subject.theory.parts[subject.deciding[row]]
    return isinstance(part, Rule) and bool(part.terms) and part.is_conjunction


def _change(subject: Subject, facts: Facts, at: int, row: int) -> View | None:
    """Towards the class that a reader would ask about: the network's, the label, or the other."""
    theory = subject.theory
    said = theory.heads[subject.deciding[row]]
    rivals = [
        subject.predicted[row],
        subject.label[row],
        *theory.classes * (len(theory.classes) == 2),
    ]
    if (rival := next((str(c) for c in rivals if c != said and c in theory.classes), None)) is None:
        return None
    kb = subject.knowledge or None
    try:
        found = explain(
            theory, facts, at, why_not=rival, kb=kb, confidence=True, seconds=_SECONDS_EACH
        )
    except UnreachableError as error:
        return {"to": rival, "literals": {}, "note": str(error)}
    except NeurosymError:
        return None
    note = "A cheaper change may exist." * (found.guarantee == "unproven")
    if found.changes:
        return {"to": rival, "literals": {}, "note": f"If {changes_text(found.changes)}. {note}"}
    return {"to": rival, "literals": found.literals, "note": note}


def _tree(step: Proof, opened: set[Proof]) -> View:
    """A step that was already opened, or one past the limit, is cut short."""
    again = step in opened
    opened.add(step)
    premises = []
    for premise in () if again else step.premises:
        if len(opened) < _MOST_STEPS:
            premises.append(_tree(premise, opened))
    return {
        "claim": step.claim,
        "basis": "see above" if again and step.premises else step.basis,
        "confidence": step.confidence,
        "premises": premises,
        "left_out": 0 if again else len(step.premises) - len(premises),
    }
