"""`induce`: learn a theory, and measure it on rows that took no part."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from neurosym.core.arrays import Bools
from neurosym.core.errors import InputError, unknown
from neurosym.core.stats import folds
from neurosym.core.theory import CurvePoint, Rule, Score, Search, Theory
from neurosym.logic.induction.examples import Data, classes_of, load_examples, opened, target_of
from neurosym.logic.induction.fitting import FORMS, finished, resumed, solve
from neurosym.logic.induction.task import Task, prepare, restricted
from neurosym.logic.knowledge import Kb, load_knowledge

Part = TypeVar("Part", Rule, Score)


def induce(
    data: Data,
    target: Hashable = None,
    *,
    kb: Kb = None,
    forbid: Collection[str] = (),
    forms: Collection[str] = FORMS,
    held_out: Data | None = None,
    seed: int = 0,
) -> Theory:
    forbid, forms = ([x] if isinstance(x, str) else x for x in (forbid, forms))
    for form in forms:
        if form not in FORMS:
            raise unknown("form", form, FORMS)
    task = prepare(load_examples(data, target), load_knowledge(kb), forbid)
    problem, codes = task.problem, task.examples.codes
    hits = tested = 0
    solution = None
    if held_out is None:
        for held in _splits(codes, seed):
            problem = restricted(task.problem, ~held)
            solution = solve(problem, forms)
            hits += int((_predicted(task, task.theory(solution)) == codes)[held].sum())
            tested += int(held.sum())
    if solution is None or len(codes) < 1000:
        problem = task.problem
        solution = solve(problem, forms)
    elif len(codes) < 10000:
        problem = task.problem
        solution = resumed(problem, solution)
    theory = finished(task, problem, solution)
    if held_out is not None:
        table = opened(held_out, target)
        truth, _, names = classes_of(target_of(table, target))
        heads = np.array(
            [
                names.index(p.head) if p.head in names else -2
                for p in (*theory.rules, *theory.scores)
            ]
        )
        hits, tested = int((heads[theory.deciding(table)] == truth).sum()), int((truth >= 0).sum())
    search = replace(theory.search, tested=tested, notes=task.notes)
    return replace(
        _with_figures(task, theory), fidelity=hits / tested if tested else None, search=search
    )


def _splits(codes, seed) -> Iterator[Bools]:
    if len(codes) < 1000:
        fold = folds(codes, 5, seed)
        yield from ((fold == at) & (codes >= 0) for at in range(5))
    else:
        yield (np.random.default_rng(seed).random(len(codes), np.float32) < 0.1) & (codes >= 0)


def _predicted(task: Task, theory: Theory):
    heads = [task.classes.index(p.head) for p in (*theory.rules, *theory.scores)]
    return np.array(heads)[theory.deciding(task.examples.features.facts)]


def _with_figures(task: Task, theory: Theory) -> Theory:
    facts, codes = task.examples.features.facts, task.examples.codes
    deciding, column, given = theory.deciding(facts), theory.reader(facts), _predicted(task, theory)

    def measured(part: Part, rows: Bools) -> Part:
        k = task.classes.index(part.head)
        rows = rows & (given == k) & (codes >= 0)
        support, right = np.count_nonzero(rows), np.count_nonzero(rows & (codes == k))
        return replace(
            part, support=int(support), precision=float(right / support) if support else None
        )

    rules = tuple(measured(rule, rule.fires(column, len(facts))) for rule in theory.rules)
    scores = tuple(measured(s, deciding == at) for at, s in enumerate(theory.scores, len(rules)))
    return replace(theory, rules=rules, scores=scores)
