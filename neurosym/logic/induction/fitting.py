"""Fit one theory: the shortest description among lists of rules and weighted rules."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosym.core.popcount import overlaps
from neurosym.core.theory import Search, Theory
from neurosym.logic.induction.forms import settled, shortest_list
from neurosym.logic.induction.mining import revise
from neurosym.logic.induction.problem import Draft, Problem, entropy_bits
from neurosym.logic.induction.selection import select
from neurosym.logic.induction.task import Task
from neurosym.logic.induction.weights import Points, fit_points

FORMS = ("dnf", "exceptions", "counts", "weights")
_MARGIN = 0.05
"""The share by which weighted rules must be shorter than a list, which is easier to read."""


def solve(problem: Problem, forms: Collection[str]) -> Draft | Points:
    """The mined list or the weighted rules, whichever describes the labels in fewer bits."""
    draft = shortest_list(problem, forms)
    errors = problem.errors(draft)
    if "weights" not in forms or not len(problem.bits) or not problem.size:
        return draft
    if len(problem.members) < 2 or settled(problem, draft):
        return draft
    points = fit_points(problem)
    length = (points.rule_bits + points.label_bits) * (1 + _MARGIN)
    better = length < problem.rule_bits(draft) + _label_bits(problem, draft)
    if __debug__ and DEBUG:
        print(
            draft.form,
            len(draft.clauses),
            errors,
            problem.rule_bits(draft),
            _label_bits(problem, draft),
            points[2:],
        )
    return points if better and points.weights.any() and points.errors <= errors else draft


DEBUG = False


def _label_bits(problem: Problem, draft: Draft) -> float:
    """The length of the labels when each rule has its own error rate, as scores have."""
    left, decided = problem.rows, []
    for clause in (*draft.clauses, *problem.fallback(draft.default)):
        decided.append(left & clause.cover)
        left = left & ~clause.cover
    counts = overlaps(problem.members, np.array(decided))
    outcomes = np.maximum((counts > 0).sum(axis=1) - 1, 1)
    return entropy_bits(counts) + float(outcomes @ np.log2(counts.sum(axis=1) + 1)) / 2


def resumed(problem: Problem, earlier: Draft | Points) -> Draft | Points:
    """A solution of the same form as one found on most of the problem's rows."""
    return revise(problem, earlier) if isinstance(earlier, Draft) else fit_points(problem)


def finished(task: Task, problem: Problem, solution: Draft | Points) -> Theory:
    """The theory of a solution, once clingo has chosen among its rules."""
    if isinstance(solution, Points):
        return replace(task.theory(solution), search=Search("weights", problem.size))
    draft, candidates, optimal = select(problem, solution)
    return replace(task.theory(draft), search=Search(draft.form, problem.size, candidates, optimal))
