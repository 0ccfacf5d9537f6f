"""clingo chooses among the mined rules, on rows collapsed by the rules that cover them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import clingo
import numpy as np

from neurosym.core.arrays import Ints, Words
from neurosym.core.popcount import count, kernel, popcount
from neurosym.logic.induction.problem import Clause, Draft, Problem
from neurosym.logic.solver import encoding

_SLOTS = 64
"""Candidates and defaults, whose cover of a row fits one word."""
MOST_RULES = 40
"""A longer list leaves too few slots for its rivals."""
_OPTIONS = ["--opt-strategy=usc,stratify", "--solve-limit=2000", "--warn=none"]
_UNITS = 4
"""Of clingo's integer costs, to a bit."""


class Selection(NamedTuple):
    draft: Draft
    candidates: int = 0
    optimal: bool = False
    limited: bool = False
    """Whether the limit on size kept anything out."""


def select(problem: Problem, draft: Draft, room: int) -> Selection:
    """The best list of at most `room` literals from a draft's rules and spares.

    The draft stands if clingo finds no better.
    """
    defaults, row_bits = problem.fallback(draft.default), problem.row_bits(problem.errors(draft))
    pool = _pool(problem, draft, room, row_bits, _SLOTS - len(defaults))
    if len(pool) == len(draft.clauses) < 2 or len(pool) + len(defaults) > _SLOTS:
        return Selection(draft)
    facts = []
    if room < sum(len(clause.literals) for clause in pool):
        facts = [f"room({room}).", *(f"size({n},{len(c.literals)})." for n, c in enumerate(pool))]
    control = clingo.Control(_OPTIONS)
    control.add(
        encoding("select") + "".join([*facts, *_instance(problem, pool, defaults, row_bits)])
    )
    control.ground([("base", [])])
    models: list[Sequence[clingo.Symbol]] = []
    result = control.solve(on_model=lambda model: models.append(model.symbols(shown=True)))
    used = sorted(atom.arguments[0].number for atom in models[-1]) if models else []
    chosen = draft._replace(clauses=tuple(pool[at] for at in used if at < len(pool)))
    better = bool(models) and problem.length(chosen) < problem.length(draft) - 1e-6
    if better and draft.is_short and problem.graded_length(chosen) > problem.graded_length(draft):
        # The gain comes from rows that are a toss-up, which one price for all errors cannot see.
        return Selection(draft, len(pool))
    return Selection(chosen if better else draft, len(pool), result.exhausted)


def _pool(problem: Problem, draft: Draft, room: int, row_bits: float, slots: int) -> list[Clause]:
    """The rules and the latest spares that could pay, each spare after its class's rules."""
    pool, known = list(draft.clauses), {clause.key for clause in draft.clauses}
    for spare in reversed(draft.spares):
        if len(pool) >= slots:
            break
        fits = 0 < len(spare.literals) <= room and (not spare.bounds or draft.form == "counts")
        fits &= spare.head != draft.default or draft.form == "exceptions"
        right = count(spare.cover & problem.rows & problem.members[spare.head])
        if fits and spare.key not in known and right * row_bits > spare.bits:
            known.add(spare.key)
            own = [at + 1 for at, clause in enumerate(pool) if clause.head == spare.head]
            pool.insert(max(own, default=len(pool)), spare)
    return pool


def _instance(
    problem: Problem, pool: list[Clause], defaults: list[Clause], row_bits: float
) -> Iterator[str]:
    """The facts that `select.lp` reads: only numbers, and text is their fastest way in."""
    rules = [*pool, *defaults]
    yield from (f"candidate({at},{round(c.bits * _UNITS)})." for at, c in enumerate(pool))
    yield f"fixed({len(pool)}..{len(rules) - 1})."
    covers = np.array([clause.cover for clause in rules])
    labelled: dict[int, dict[int, int]] = defaultdict(dict)
    for label in {clause.head for clause in rules}:
        patterns = _patterns(covers, problem.rows & problem.members[label])
        distinct, counts = np.unique(patterns, return_counts=True)
        for pattern, rows in zip(distinct.tolist(), counts.tolist(), strict=True):
            labelled[pattern][label] = rows
    group = 0
    for pattern, rows_of in labelled.items():
        covering = [at for at in range(len(rules)) if pattern >> at & 1]
        heads = {rules[at].head for at in covering}
        # Whatever is chosen, some head wins here: only the differences between them count.
        least = min((rows_of.get(head, 0) for head in heads), default=0)
        for head in heads:
            if rows_of.get(head, 0) > least:
                group += 1
                yield f"group({group},{round((rows_of[head] - least) * row_bits * _UNITS)})."
                for at in covering:
                    yield f"{'helps' if rules[at].head == head else 'hurts'}({group},{at})."


@kernel
def _patterns(covers: Words, rows: Words) -> Ints:
    """For each of the rows, a word whose bit R says whether rule R covers it."""
    patterns = np.zeros(count(rows), np.int64)
    first, one = 0, np.uint64(1)
    for w in range(len(rows)):
        for rule in range(len(covers)):
            covered = covers[rule, w] & rows[w]
            while covered:
                below = ~covered & (covered - one)
                patterns[first + popcount(rows[w] & below)] |= 1 << rule
                covered &= covered - one
        first += popcount(rows[w])
    return patterns
