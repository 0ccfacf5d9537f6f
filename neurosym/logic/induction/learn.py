"""`induce`: learn a theory, and measure it on rows that took no part."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np

from neurosym.core.arrays import Bools, Ints, pack
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.stats import folds
from neurosym.core.theory import CurvePoint, Provenance, Rule, Score, Theory
from neurosym.logic.induction.fitting import FORMS, Fit, fit
from neurosym.logic.induction.task import LearningTask, prepare
from neurosym.logic.induction.training_set import Data, opened, target_codes, training_set
from neurosym.logic.knowledge.base import Kb, load_knowledge

Part = TypeVar("Part", Rule, Score)
FEW_ROWS = 1_000
"""Below this, fidelity is cross-validated."""
MANY_ROWS = 10_000
"""From this on, the held-out rows are never learnt from."""
_FOLDS = 5


def induce(
    data: Data,
    target: Hashable = None,
    *,
    kb: Kb = None,
    forbid: Collection[str] = (),
    forms: Collection[str] = FORMS,
    default: Hashable = None,
    max_size: int | None = None,
    held_out: Data | None = None,
    curve: bool = False,
    seed: int = 0,
) -> Theory:
    """Learn the rules that describe a target in the fewest bits.

    Args:
        data: `Facts`, a DataFrame, or the path of a table.
        target: A column or concept. For `Facts` it is "predicted" by default, or "label".
        kb: Knowledge. Its derived concepts may enter bodies, its class rules stay, its constraints
            hold for every input, and concepts that it marks `forbidden` are not cited.
        forbid: Further concepts or columns not to cite.
        forms: Some of "dnf", "exceptions", "counts" and "weights".
        default: The class of a list that needs no rule. Otherwise the shortest is found.
        max_size: The most literals that the theory may have.
        held_out: Data on which to measure fidelity. Without it, some of `data` is set aside.
        curve: Also measure fidelity at smaller sizes, as `Theory.curve`.
        seed: Chooses the rows that are set aside.
    """
    forbid, forms = ([names] if isinstance(names, str) else names for names in (forbid, forms))
    for form in forms:
        if form not in FORMS:
            raise unknown("form", form, FORMS)
    if not forms or (max_size is not None and max_size < 0):
        raise InputError("`forms` needs at least one form, and `max_size` cannot be negative.")
    knowledge = load_knowledge(kb)
    task = prepare(training_set(data, target, forbid, knowledge.text), knowledge, forbid, default)
    if default is not None and len(task.classes) > 2:
        forms = set(forms) - {"weights"} or forms  # Scores have no default.
    trial = _Trial(
        task, forms, None if held_out is None else opened(held_out, target), target, seed
    )
    outcome = trial.run(1.0) if max_size is None else trial.within(max_size)
    theory = _with_figures(outcome.task, outcome.theory)
    notes = (*task.notes, *outcome.notes, *_gaps(task, theory, max_size))
    return replace(
        theory,
        fidelity=outcome.fidelity,
        search=replace(theory.search or Provenance("dnf", 0), tested=outcome.tested, notes=notes),
        curve=trial.curve(outcome) if curve else (),
    )


class _Outcome(NamedTuple):
    task: LearningTask
    theory: Theory
    fidelity: float | None
    tested: int
    notes: tuple[str, ...] = ()

    @property
    def point(self) -> CurvePoint:
        form = self.theory.search.form if self.theory.search else ""
        return CurvePoint(
            self.theory.size, np.nan if self.fidelity is None else self.fidelity, form
        )


@dataclass(frozen=True)
class _Trial:
    """Fits a task at some price of literals, and tests the result."""

    task: LearningTask
    forms: Collection[str]
    held_out: Data | None
    target: Hashable
    seed: int

    def run(self, thrift: float) -> _Outcome:
        """`thrift` multiplies the price of each literal."""
        task = self.task.changed(price=self.task.problem.price * thrift)
        if self.held_out is None:
            return self._split_and_run(task)
        final = fit(task, self.forms)
        theory, table = final.theory(), opened(self.held_out, self.target)
        truth = target_codes(table, self.target, theory.classes)
        given = np.array([theory.classes.index(head) for head in theory.heads])
        tested = int((truth >= 0).sum())
        hits = int((given[theory.deciding(table)] == truth).sum())
        return _Outcome(final.task, theory, hits / tested if tested else None, tested)

    def _split_and_run(self, task: LearningTask) -> _Outcome:
        codes, rows = task.training.codes, task.problem.rows
        hits = tested = 0
        tried: list[tuple[Fit, Theory]] = []
        for held in _held_out(codes, self.seed):
            last = fit(task.changed(rows=rows & ~pack(held[:, None])[0]), self.forms)
            theory = last.theory() if len(codes) >= MANY_ROWS else last.task.theory(last.solution)
            hits += int(np.count_nonzero(held & (last.task.predicted(theory) == codes)))
            tested += int(np.count_nonzero(held))
            tried.append((last, theory))
        fidelity = hits / tested if tested else None
        if len(tried) == 1 and len(codes) >= MANY_ROWS:
            return _Outcome(last.task, theory, fidelity, tested)
        final = last.resumed(rows) if len(tried) == 1 else fit(task, self.forms)
        theory = final.theory()
        if all(_same_rules(theory, earlier) for _, earlier in tried):
            return _Outcome(final.task, theory, fidelity, tested)
        note = "Fidelity is that of the same search without the held-out rows; these rules saw all."
        return _Outcome(final.task, theory, fidelity, tested, (note,))

    def within(self, size: int) -> _Outcome:
        """The fullest theory of at most `size` literals that some price of literals gives."""
        cheap, dear, best = 1.0, 1.0, self.run(1.0)
        while best.theory.size > size:
            if dear > len(self.task.training.codes) * 64:
                raise InputError(f"The knowledge alone takes {best.theory.size} literals.")
            cheap, dear = dear, dear * 4
            best = self.run(dear)
        while dear / cheap > 1.2 and best.theory.size < size:
            outcome = self.run(middle := (cheap * dear) ** 0.5)
            if outcome.theory.size > size:
                cheap = middle
            else:
                dear, best = middle, max(best, outcome, key=lambda found: found.theory.size)
        return best

    def curve(self, chosen: _Outcome) -> tuple[CurvePoint, ...]:
        points: dict[int, CurvePoint] = {}
        for step in count():
            point = self.run(0.5 * 1.6**step).point
            points.setdefault(point.size, point)
            if not point.size or 1.6**step > len(self.task.training.codes) * 64:
                break
        return tuple(sorted((points | {chosen.theory.size: chosen.point}).values()))


def _held_out(codes: Ints, seed: int) -> Iterator[Bools]:
    """Each set of rows to test on."""
    if len(codes) >= FEW_ROWS:
        share = 0.15 if len(codes) < MANY_ROWS else min(0.1, 2 * MANY_ROWS / len(codes))
        # A stream of its own, since data is often drawn from the same seed.
        yield np.random.default_rng([seed, len(codes)]).random(len(codes), np.float32) < share
    elif len(codes) >= 2 * _FOLDS:
        fold = folds(codes, _FOLDS, seed)
        yield from (fold == at for at in range(_FOLDS))


def _same_rules(one: Theory, other: Theory) -> bool:
    same_order = one.heads == other.heads and len(set(one.heads[: len(one.rules)])) < 2
    same = one.rules == other.rules or (same_order and set(one.rules) == set(other.rules))
    return same and one.scores == other.scores


def _with_figures(task: LearningTask, theory: Theory) -> Theory:
    """Support is the rows in which a rule fires and no earlier one gives another class."""
    facts, codes = task.training.features.facts, task.training.codes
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


def _gaps(task: LearningTask, theory: Theory, max_size: int | None) -> Iterator[str]:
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
            f"{len(task.concepts):,} concepts{'' if max_size is None else ', at this size,'} beats "
            "the commonest class by more than chance would. More rows or other concepts may help."
        )
