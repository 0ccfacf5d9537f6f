"""Fit one theory: a list of rules or weighted rules, whichever should err less on fresh rows."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from math import log2
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Words
from neurosym.core.theory import Provenance, Theory
from neurosym.logic.induction.cuts import with_fitted_cuts
from neurosym.logic.induction.forms import settled, shortest_list
from neurosym.logic.induction.mining import revise
from neurosym.logic.induction.problem import Draft, Problem
from neurosym.logic.induction.selection import Selection
from neurosym.logic.induction.shaping import shaped
from neurosym.logic.induction.task import LearningTask
from neurosym.logic.induction.weights import Points, fit_points

FORMS = ("dnf", "exceptions", "counts", "weights")
_OPTIMISM = 1.5
"""Errors that fitting hides, for each error that would cost as many bits as the theory does."""
_READING = 0.0025
"""The share of rows that a theory must win to be twice as long, or to be a sum and not a list."""
_HOPELESS = 1.5
"""A list is given up once its description is this many times as long as that of the weights."""


class Fit(NamedTuple):
    """A solution, and the task whose concepts it cites."""

    task: LearningTask
    solution: Selection | Points
    mined: Draft
    """The list before it was shaped."""

    @property
    def optimism(self) -> float:
        """How many more errors to expect on as many fresh rows."""
        return _errors(self.task.problem, self.solution)[1]

    def theory(self) -> Theory:
        task, rows = self.task, self.task.problem.size
        if isinstance(self.solution, Points):
            theory = task.theory(self.solution)
            plain = theory.rules and theory.rules[-1].is_conjunction and theory.default is not None
            return replace(theory, search=Provenance("dnf" if plain else "weights", rows))
        draft, candidates, optimal, _ = self.solution
        return replace(task.theory(draft), search=Provenance(draft.form, rows, candidates, optimal))

    def resumed(self, rows: Words) -> "Fit":
        """A solution of the same form on more rows, starting from this one."""
        task = self.task.changed(rows=rows)
        if isinstance(self.solution, Points):
            return Fit(task, _points(task), self.mined)
        task = with_fitted_cuts(task, self.mined)
        mined = revise(task.problem, self.mined)
        return Fit(task, shaped(task.problem, mined), mined)

    def selected(self) -> "Fit":
        """With a list's rules chosen anew by clingo, unless it has none or leaves only noise."""
        problem, solution = self.task.problem, self.solution
        if isinstance(solution, Points) or not self.mined.clauses:
            return self
        if not solution.limited and (
            settled(problem, self.mined) or not problem.errors(self.mined)
        ):
            return self
        chosen = shaped(problem, self.mined, resample=True)
        return self._replace(solution=chosen._replace(limited=chosen.limited or solution.limited))


def fit(task: LearningTask, forms: Collection[str]) -> Fit:
    """The mined list or the weighted rules."""
    coarse = task
    weighable = "weights" in forms and len(task.classes) > 1 and task.concepts and task.problem.size
    rival = cache(lambda: _points(coarse))

    def ceiling() -> float:
        return _HOPELESS * (rival().rule_bits + rival().label_bits) if weighable else float("inf")

    draft = shortest_list(task.problem, forms, ceiling=ceiling)
    if (finer := with_fitted_cuts(task, draft)) is not task:
        task, draft = finer, revise(finer.problem, draft)
        if draft.is_short:
            draft = shortest_list(task.problem, {draft.form, "dnf"} & set(forms), draft)
    draft, listed = _shaped_list(task.problem, draft, forms)
    cited = [literal >> 1 for literal in draft.literals]
    repeats = len(cited) > 2 * len(set(cited))
    if not weighable or (not repeats and settled(task.problem, listed.draft)):
        return Fit(task, listed, draft)
    points = rival() if task is coarse else _points(task)
    return Fit(task, points if _weights_win(task.problem, points, listed) else listed, draft)


def _shaped_list(problem: Problem, draft: Draft, forms: Collection[str]) -> tuple[Draft, Selection]:
    """A list that is cut short leaves many rows to its default. So where that is not the commonest
    class, a list with the commonest as its default is tried too."""
    options, commonest = [(draft, shaped(problem, draft))], problem.default_for(problem.rows)
    if options[0][1].limited and draft.default != commonest:
        only = np.where(np.arange(len(problem.members)) == commonest, problem.default_price, np.inf)
        other = shortest_list(replace(problem, default_price=only), set(forms) - {"exceptions"})
        options.append((other, shaped(problem, other)._replace(limited=True)))
    mined, listed = min(options, key=lambda option: problem.length(option[1].draft))
    return mined, listed


def _points(task: LearningTask) -> Points:
    """Neighbouring cuts do nearly alike in a sum, so there they cost half."""
    cuts = (task.problem.column >= 0).repeat(2)
    return fit_points(task.changed(price=task.problem.price / (1 + cuts)).problem)


def _errors(problem: Problem, solution: Selection | Points) -> tuple[float, float]:
    """The errors on the rows that were fitted, and how many more to expect on fresh ones."""
    if isinstance(solution, Points):
        worth = solution.rule_bits / problem.row_bits(round(solution.errors))
        # Weights are not fitted to single rows, so they hide less, unless many lie near the border.
        rate = min(_OPTIMISM / 3 + 6 * solution.errors / problem.size, _OPTIMISM)
        return solution.errors, rate * min(worth, solution.size * problem.copies)
    errors = problem.errors(solution.draft)
    return errors, _OPTIMISM * problem.rule_bits(solution.draft) / problem.row_bits(errors)


def _weights_win(problem: Problem, points: Points, listed: Selection) -> bool:
    """By the errors to expect on fresh rows, with a margin for whichever is easier to read."""
    draft = listed.draft
    chance = problem.graded_length(Draft((), draft.default, "dnf"))
    if points.size <= bool(problem.described) or points.rule_bits + points.label_bits > chance:
        return False
    if draft.clauses and draft.clauses[-1].head == draft.default:  # It only describes its class.
        listed = Selection(draft._replace(clauses=draft.clauses[:-1]))
    literals = len(listed.draft.literals)
    cited = {literal >> 1 for literal in draft.literals}
    nothing_new = cited.issuperset(points.weights.nonzero()[1].tolist())
    if nothing_new and points.size >= literals and points.errors >= problem.errors(draft):
        return False
    margin = _READING * problem.size * (1 + log2((points.size + 1) / (literals + 1)))
    lead = sum(_errors(problem, listed)) - sum(_errors(problem, points))
    return lead > max(margin, problem.copies * (points.size >= literals))
