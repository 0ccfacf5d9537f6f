"""Fit one theory: the shortest description among lists of rules and weighted rules."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Words
from neurosym.core.theory import Provenance, Theory
from neurosym.logic.induction.cuts import with_fitted_cuts
from neurosym.logic.induction.forms import settled, shortest_list
from neurosym.logic.induction.mining import revise
from neurosym.logic.induction.problem import Draft, Problem
from neurosym.logic.induction.selection import select
from neurosym.logic.induction.task import LearningTask
from neurosym.logic.induction.weights import Points, fit_points

FORMS = ("dnf", "exceptions", "counts", "weights")
_MANY_CLASSES = 20
"""With more, a list learns its few rows a class by heart, and its errors there say little."""


class Fit(NamedTuple):
    """A solution, and the task whose concepts it cites."""

    task: LearningTask
    solution: Draft | Points

    def theory(self) -> Theory:
        """The theory, once clingo has chosen among the mined rules."""
        task, rows = self.task, self.task.problem.size
        if isinstance(self.solution, Points):
            return replace(task.theory(self.solution), search=Provenance("weights", rows))
        draft, candidates, optimal = select(task.problem, self.solution)
        return replace(task.theory(draft), search=Provenance(draft.form, rows, candidates, optimal))

    def resumed(self, rows: Words) -> "Fit":
        """A solution of the same form on more rows, starting from this one."""
        task = self.task.changed(rows=rows)
        if isinstance(self.solution, Points):
            return Fit(task, _points(task))
        task = with_fitted_cuts(task, self.solution)
        return Fit(task, revise(task.problem, self.solution))


def fit(task: LearningTask, forms: Collection[str]) -> Fit:
    """The mined list or the weighted rules, whichever describes the labels in fewer bits."""
    draft = shortest_list(task.problem, forms)
    if (finer := with_fitted_cuts(task, draft)) is not task:
        task, draft = finer, revise(finer.problem, draft)
        if draft.is_short:
            draft = shortest_list(task.problem, {draft.form, "dnf"} & set(forms), draft)
    problem = task.problem
    trivial = len(problem.members) < 2 or not len(problem.bits) or not problem.size
    cited = [literal >> 1 for literal in draft.literals]
    repeats = len(cited) > 2 * len(set(cited))
    if trivial or "weights" not in forms or (not repeats and settled(problem, draft)):
        return Fit(task, draft)
    points = _points(task)
    wins = _weights_win(problem, points, draft) or _more_measurements_help(task, points, draft)
    return Fit(task, points if wins else draft)


def _points(task: LearningTask) -> Points:
    """Neighbouring cuts do nearly alike in a sum, so there they cost half."""
    cuts = np.repeat(task.problem.column >= 0, 2)
    return fit_points(task.changed(price=task.problem.price / (1 + cuts)).problem)


def _more_measurements_help(task: LearningTask, points: Points, draft: Draft) -> bool:
    """Whether weights over more numeric columns clearly fit better, at a similar length.

    A list rests on a few cuts, each fitted to a handful of rows, which flatters it.
    """
    problem = task.problem
    weighed = {c for c in problem.column[points.weights.any(axis=0)].tolist() if c >= 0}
    listed = {problem.column[literal >> 1] for literal in draft.literals}
    similar = points.rule_bits + points.label_bits < 1.5 * problem.graded_length(draft)
    return len(weighed) > len(listed) and similar and points.errors <= 0.7 * problem.errors(draft)


def _weights_win(problem: Problem, points: Points, draft: Draft) -> bool:
    """By description length, with the benefit of the doubt to whichever is easier to read."""
    errors, classes = problem.errors(draft), len(problem.members)
    weights, literals = np.count_nonzero(points.weights), len(draft.literals)
    if not weights or (points.errors > errors and classes <= _MANY_CLASSES):
        return False
    ratio = (points.rule_bits + points.label_bits) / problem.graded_length(draft)
    if draft.is_short or literals <= 2 * classes:
        plainly_better = weights < literals or points.errors < errors - errors**0.5
        return bool(ratio < 0.95 and plainly_better)
    return ratio < 1.25
