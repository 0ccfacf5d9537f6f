"""What the report says of one sample: its why, its why-not, its proof, and the error's cause."""

from __future__ import annotations

import time
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from neurosym.core.errors import NeurosymError
from neurosym.core.explanation import phrase
from neurosym.core.facts import Facts
from neurosym.logic.abduction.explain import UnreachableError, explain
from neurosym.logic.query.proof import Proof, justify
from neurosym.network.classes import name_outputs
from neurosym.report.sections import Sections, View

_SECONDS_EACH, _SECONDS_IN_ALL = 0.5, 20.0
_MOST_STEPS = 40


def stories(sections: Sections) -> dict[int, View]:
    """A view of each chosen row."""
    audit, rows = sections.audit, sections.chosen
    facts = audit.facts.take(rows)
    # A manifest's columns are facts of every sample; the reasoner needs only these samples'.
    names = set(facts.samples)
    facts = replace(facts, atoms=tuple(a for a in facts.atoms if a[0] != "column" or a[1] in names))
    logits = audit.seen.captured.logits[rows]
    own_names = name_outputs(logits.argmax(1), audit.seen.network.classes)
    matching = audit.seen.matching
    targets = matching.targets[rows] if matching else np.full(len(rows), -1)
    known = matching.names if matching else {}
    deadline, views = time.monotonic() + _SECONDS_IN_ALL, {}
    for at, row in enumerate(rows):
        output, target = int(logits[at].argmax()), int(targets[at])
        holds, error = facts.row(at), sections.errors.get(row)
        view = views[row] = {
            "name": facts.samples[at],
            "label": str(np.asarray(facts.labels)[at]),
            "predicted": known.get(output, str(own_names[at])),
            "verdict": "unknown" if target < 0 else "right" if output == target else "wrong",
            "held_out": bool(audit.held_out[row]),
            "holds": [c.name for c in sections.ranked[: sections.budget.concepts] if holds[c.name]],
            "holds_count": sum(holds.values()),
            "rule": int(sections.deciding[row]),
            "agrees": bool(sections.agrees[row]),
            "repaired": bool(audit.diagnosis.logits[row].argmax() == target)
            if audit.diagnosis.repair and target >= 0
            else None,
            "cause": error and str(error.cause),
            "blamed": error and error.concept,
            "fixes": [str(f) for f in (error.counterfactual, error.proposal) if f] if error else [],
        }
        view["why"] = None
        if time.monotonic() < deadline:
            rivals = [str(view["label"]), *map(known.get, np.argsort(-logits[at])[:8].tolist())]
            view |= _reasons(sections, facts, at, rivals)
    return views


def _reasons(sections: Sections, facts: Facts, at: int, rivals: Sequence[Hashable]) -> View:
    """The why, the proof, and the why-not of the first rival that is not the rules' own class."""
    theory, kb = sections.audit.theory, sections.audit.knowledge or None
    try:
        why = explain(theory, facts, at)
        proof = justify(facts, at, theory=theory)
    except NeurosymError:
        return {}
    others = (c for c in (*rivals, *theory.classes) if c in theory.classes)
    rival = next((c for c in others if c != str(why.outcome)), None)
    change = "The rules know no other class."
    try:
        if rival is not None:
            found = explain(
                theory, facts, at, why_not=rival, kb=kb, confidence=True, seconds=_SECONDS_EACH
            )
            change = f"It becomes {rival} if {phrase(found.literals, 'added', 'removed')}."
            change += " A cheaper change may exist." * (found.guarantee == "unproven")
    except UnreachableError as error:
        change = str(error)
    except NeurosymError:
        change = "No change was found in time; `neurosym explain` looks for longer."
    cause = f"because {phrase(why.literals)}" if why.literals else "whatever its concepts"
    return {
        "why": f"The rules say {why.outcome} {cause}.",
        "scope": why.scope,
        "reasons": [name for name, held in why.literals.items() if held],
        "rival": rival,
        "why_not": change,
        "proof": _tree(proof, set()),
    }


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
