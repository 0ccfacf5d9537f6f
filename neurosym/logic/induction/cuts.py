"""Move the numeric cuts that a list uses from the grid of quantiles to where the classes part."""

from dataclasses import replace

import numpy as np

from neurosym.core.arrays import Floats, Words, pack, unpack
from neurosym.core.columns import ColumnTest
from neurosym.logic.induction.features import cut_test
from neurosym.logic.induction.problem import Draft
from neurosym.logic.induction.task import LearningTask

_PREFERENCE = 0.01
"""Bits off a fitted cut's price, so that it wins a tie with a cut of the grid."""


def with_fitted_cuts(task: LearningTask, draft: Draft) -> LearningTask:
    """The task with further concepts: for each cut in a rule, the best place for it."""
    problem, features = task.problem, task.training.features
    if not features.numbers:
        return task
    right = problem.right(draft.clauses, draft.default)
    found: dict[ColumnTest, int] = {}
    reach = problem.rows
    for at, clause in enumerate(draft.clauses):
        own = problem.members[clause.head]
        for literal in () if clause.bounds else clause.literals:
            test = features.tests.get(task.concepts[literal >> 1])
            if test is None or test.relation not in (">", "<="):
                continue
            rest = reach & problem.clause(clause.head, set(clause.literals) - {literal}).cover
            sign = 1 if (test.relation == ">") != bool(literal & 1) else -1
            column = features.numbers[test.column]
            # Later rules may only patch this cut, so it is also fitted as if they were not there.
            for stake in rest & (own ^ right[at + 1]), rest:
                sides = stake & own, stake & ~own
                if gap := _best_gap(column.numbers(test.bound[1]), sides, sign):
                    found.setdefault(cut_test(column, test.relation, *gap), literal >> 1)
        reach = reach & ~clause.cover
    price = problem.price.copy()
    for test in found.keys() & {features.tests.get(name) for name in task.concepts}:
        price.reshape(-1, 2)[task.concepts.index(test.concept)] -= _PREFERENCE
    new = {test: c for test, c in found.items() if test.concept not in features.facts.concepts}
    if not new:
        return task.changed(price=price) if found else task
    names, like = tuple(test.concept for test in new), list(new.values())
    bits = pack(np.array([test.passes(features.numbers[test.column]) for test in new]).T)
    facts = features.facts
    facts = replace(facts, concepts=facts.concepts + names, bits=np.vstack([facts.bits, bits]))
    features = replace(
        features, facts=facts, tests=features.tests | dict(zip(names, new, strict=True))
    )
    task = replace(
        task, training=replace(task.training, features=features), concepts=task.concepts + names
    )
    return task.changed(
        bits=np.vstack([problem.bits, bits]),
        price=np.r_[price, problem.price.reshape(-1, 2)[like].ravel() - _PREFERENCE],
        column=np.r_[problem.column, problem.column[like]],
    )


def _best_gap(values: Floats, sides: tuple[Words, Words], sign: int) -> tuple[float, float] | None:
    """The neighbouring values between which a cut gets most rows right; the widest of equals.

    The first side belongs above the cut if `sign` is 1, and below it if it is -1.
    """
    right, wrong = (unpack(side, len(values)) for side in sides)
    rows = np.flatnonzero((right | wrong) & ~np.isnan(values))
    distinct, place = np.unique(values[rows], return_inverse=True)
    if len(distinct) < 2:
        return None
    lost = np.bincount(place, np.where(right[rows], sign, -sign)).cumsum()[:-1]
    at = int(np.where(lost == lost.min(), np.diff(distinct.astype(float)), -1).argmax())
    return distinct[at], distinct[at + 1]
