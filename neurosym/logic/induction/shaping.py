"""Shape a mined list for its readers: within a size, and with a rule for every class."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from neurosym.logic.induction.mining import description, revise, rivals
from neurosym.logic.induction.problem import Draft, Problem
from neurosym.logic.induction.selection import MOST_RULES, Selection, select

_MARKUP = 1.2, 1.5
"""The least and most by which the price of a literal rises at a step, until a list fits."""


def shaped(problem: Problem, draft: Draft, resample: bool = False) -> Selection:
    """The best list found within `problem.max_size`, with a rule for each class in `described`.

    With `resample`, clingo chooses its rules anew, among those of searches on other rows too.
    """
    room = problem.max_size
    while True:
        found = _within(problem, draft, room, resample)
        whole = _described(problem, _without_subsumed(found.draft))
        if (excess := len(whole.literals) - problem.max_size) <= 0:
            break
        room = max(0, len(found.draft.literals) - excess)
    if whole.clauses or room == problem.max_size:
        return found._replace(draft=whole)
    return shaped(replace(problem, described=frozenset()), draft, resample)


def _within(problem: Problem, draft: Draft, room: int, resample: bool) -> Selection:
    """Literals grow dearer until the list fits. Then clingo fills the room from the rules met."""
    dear, limited = problem, len(draft.literals) > room
    while len(draft.literals) > room:
        markup = np.clip((len(draft.literals) / max(room, 0.5)) ** 0.5, *_MARKUP)
        dear = replace(dear, price=dear.price * markup, max_size=room)
        draft = revise(dear, dear.repriced(draft._replace(spares=draft.spares + draft.clauses)))
    if not (resample or limited) or len(draft.clauses) > MOST_RULES:
        return Selection(problem.repriced(draft), limited=limited)
    if resample:
        draft = draft._replace(spares=(*draft.spares, *rivals(dear, draft)))
    return select(problem, problem.repriced(draft), room)._replace(limited=limited)


def _without_subsumed(draft: Draft) -> Draft:
    """Less the rules that only add literals to a neighbour of the same class."""
    kept = []
    for _, block in groupby(draft.clauses, lambda clause: clause.head):
        clauses = list(block)
        bodies = [set(clause.literals) for clause in clauses if not clause.bounds]
        kept += [c for c in clauses if c.bounds or not any(b < set(c.literals) for b in bodies)]
    return draft._replace(clauses=tuple(kept))


def _described(problem: Problem, draft: Draft) -> Draft:
    """The list, and after it a short rule for each class that has none. The default's is last."""
    lacking = problem.described - {clause.head for clause in draft.clauses}
    for head in sorted(lacking, key=lambda head: (head == draft.default, head)):
        rows = problem.rows if head == draft.default else problem.reach(draft.clauses)[-1]
        if draft.clauses and (clause := description(problem, head, rows)):
            draft = draft._replace(clauses=(*draft.clauses, clause))
    return draft
