"""`induce`: learn a theory, and measure it on rows that took no part."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from neurosym.core.arrays import Bools
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.theory import CurvePoint, Provenance, Rule, Score, Theory
from neurosym.logic.induction.compiling import await_kernels
from neurosym.logic.induction.evaluation import Evaluation, HeldOut, evaluated
from neurosym.logic.induction.fitting import FORMS
from neurosym.logic.induction.preparation import prepare
from neurosym.logic.induction.task import LearningTask
from neurosym.logic.induction.training_set import Data, Together, opened, training_set
from neurosym.logic.knowledge.base import Kb, load_knowledge

Part = TypeVar("Part", Rule, Score)
Size = int | Literal["short"] | None
"""The most literals of a theory. "short" is 20, or 4 a class where that is more."""


def induce(
    data: Data,
    target: Hashable = None,
    *,
    kb: Kb = None,
    forbid: Collection[str] = (),
    prefer: Collection[str] = (),
    forms: Collection[str] = FORMS,
    default: Hashable = None,
    every_class: bool = False,
    max_size: Size = None,
    held_out: Data | None = None,
    keep_together: Together = None,
    curve: bool = False,
    seed: int = 0,
) -> Theory:
    """Learn short rules that predict a target, and measure them on rows that took no part.

    Args:
        data: `Facts`, a DataFrame, or the path of a table.
        target: A column or concept. For `Facts` it is "predicted" by default, or "label".
        kb: Knowledge. Its derived concepts may enter bodies, its class rules stay, its constraints
            hold for every input, and concepts that it marks `forbidden` are not cited.
        forbid: Further concepts or columns not to cite.
        prefer: Concepts or columns to cite before others, unless those are clearly more faithful.
        forms: Some of "dnf", "exceptions", "counts" and "weights".
        default: The class of a list that needs no rule. Otherwise the shortest is found.
        every_class: Give each class but `other` a rule or score of its own, even the default.
        max_size: The most literals that the theory may have. "short" allows 20, or 4 a class where
            that is more, beside those of the knowledge.
        held_out: Data on which to measure fidelity. Without it, some of `data` is set aside.
        keep_together: A column whose rows are tested together, or {sample: group} for `Facts`. A
            column such as `Patient ID`, and copies of a row, are found unaided.
        curve: Also measure fidelity at smaller sizes, as `Theory.curve`.
        seed: Chooses the rows that are set aside.
    """
    forbid, prefer, forms = ([n] if isinstance(n, str) else n for n in (forbid, prefer, forms))
    for form in forms:
        if form not in FORMS:
            raise unknown("form", form, FORMS)
    if not forms:
        raise InputError("`forms` needs at least one form.")
    check_size(max_size)
    knowledge = load_knowledge(kb)
    await_kernels()
    training = training_set(data, target, forbid, knowledge.text, keep_together)
    task = prepare(training, knowledge, forbid, default, prefer, every_class)
    if default is not None and len(task.classes) > 2:
        forms = set(forms) - {"weights"} or forms  # Scores have no default.
    test = None if held_out is None else HeldOut(opened(held_out, target), target, keep_together)
    run = partial(evaluated, forms=forms, held_out=test, seed=seed)
    if max_size == "short":
        outcome = run(task.changed(max_size=max(20, 4 * len(task.classes))))
    else:
        outcome = run(task) if max_size is None else _within(run, task, max_size)
    theory = _with_figures(outcome.fit.task, outcome.theory)
    search = replace(
        theory.search or Provenance("dnf", 0),
        tested=len(outcome.hits),
        notes=(
            *task.notes,
            *_remarks(outcome),
            *_gaps(task, theory, max_size is not None and max_size != "short"),
        ),
        interval=outcome.interval,
    )
    points = _curve(run, task, outcome) if curve else ()
    return replace(theory, fidelity=outcome.fidelity, search=search, curve=points)


def check_size(max_size: object) -> None:
    is_count = isinstance(max_size, int | np.integer) and max_size >= 0
    if not (is_count or max_size in (None, "short")):
        raise InputError(f'`max_size` is a count of literals, "short" or None, not {max_size!r}.')


def _within(run: Callable[[LearningTask], Evaluation], task: LearningTask, size: int) -> Evaluation:
    """The user's rules, definitions and guards count too, so they leave less room to learn in."""
    room = size
    while (outcome := run(task.changed(max_size=room))).theory.size > size:
        if not room:
            raise InputError(f"The knowledge alone takes {outcome.theory.size} literals.")
        room = max(0, room - (outcome.theory.size - size))
    return outcome


def _curve(
    run: Callable[[LearningTask], Evaluation], task: LearningTask, chosen: Evaluation
) -> tuple[CurvePoint, ...]:
    rooms = sorted({int(1.6**step) - 1 for step in range(24)})
    smaller = [run(task.changed(max_size=room)) for room in rooms if room < chosen.theory.size]
    points = {
        theory.size: CurvePoint(
            theory.size, float(hits.mean()) if len(hits) else np.nan, theory.search.form
        )
        for _, theory, hits, *_ in (*smaller, chosen)
        if theory.search
    }
    return tuple(sorted(points.values()))


def _remarks(outcome: Evaluation) -> Iterator[str]:
    if outcome.refitted:
        yield "Fidelity is that of the same search without the held-out rows; these rules saw all."
    if outcome.fit.solution.limited and outcome.theory.size:
        yield "The theory was kept short. A larger `max_size` may give a more faithful one."


def _with_figures(task: LearningTask, theory: Theory) -> Theory:
    """Support is the rows in which a rule fires and no earlier one gives another class."""
    facts, codes = task.facts(theory), task.training.codes
    given, column = task.predicted(theory), theory.reader(facts)
    right = given == codes

    def measured(part: Part, rows: Bools) -> Part:
        rows = rows & (given == task.classes.index(part.head))
        support, hits = int(np.count_nonzero(rows)), int(np.count_nonzero(rows & right))
        return replace(part, support=support, precision=hits / support if support else None)

    rules, undecided = [], np.ones(len(facts), bool)
    for rule in theory.rules:
        rules.append(measured(rule, fires := rule.fires(column, len(facts))))
        undecided &= ~fires
    scores = tuple(measured(score, undecided) for score in theory.scores)
    return replace(theory, rules=tuple(rules), scores=scores)


def _gaps(task: LearningTask, theory: Theory, limited: bool) -> Iterator[str]:
    """Why there is no rule, or which classes have none."""
    never = [name for name in task.training.names if name not in theory.classes]
    if theory.size and never:
        yield f"No rule gives {listing(never)}: none is right often enough to pay for its length."
    elif theory.size:
        return
    elif len(task.training.names) == 1:
        yield f"No rule is needed: every row has the class {task.training.names[0]!r}."
    elif not task.concepts:
        yield "No rule was found, because there is no concept that a rule may cite."
    else:
        yield (
            f"No rule was found: in these {len(task.training.codes):,} rows, nothing made of the "
            f"{len(task.concepts):,} concepts{', at this size,' * limited} beats "
            "the commonest class by more than chance would. More rows or other concepts may help."
        )
