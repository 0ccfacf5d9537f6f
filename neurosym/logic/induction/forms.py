"""Race the forms that a list of rules can take, and keep the shortest description."""

import heapq
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from math import inf, log

import numpy as np

from neurosym.core.arrays import Words
from neurosym.core.popcount import count, overlaps
from neurosym.logic.induction.mining import cover_by_class, cover_freely, revise, turned
from neurosym.logic.induction.problem import Draft, Problem

_DEFAULTS_TRIED = 6
_WIDE_COUNTS = 100
"""The most concepts among which counting rules get a wide search, which is slow."""
_LONGEST_COUNTS = 80
"""Literals of a list of counting rules. Past that, plain rules or weights say it better."""
_MARGIN = {"dnf": 0.0, "counts": 0.02, "exceptions": 0.04}
"""The share by which a form must be shorter than plain conjunctions, which are easier to read."""
_MAJORITY_MARGIN = 0.1
"""The same for rules about a commoner class than their default, at the greatest imbalance."""


def shortest_list(
    problem: Problem,
    forms: Collection[str],
    rival: Draft | None = None,
    ceiling: Callable[[], float] = lambda: inf,
) -> Draft:
    """The best list of the given forms, unless the rival or the empty list is shorter.

    A long list is given up once its description passes the `ceiling`, which is dear to work out.
    """
    empty = Draft((), problem.default_for(problem.rows), "dnf")
    if not len(problem.bits):
        return empty
    best = _race(problem, forms, rival or empty, empty, ceiling)
    poor = problem.errors(best) > problem.errors(empty) / 3
    if len(problem.members) <= _DEFAULTS_TRIED and poor and problem.graded_length(best) < ceiling():
        plain = set(forms) - {"counts"} if len(problem.bits) > _WIDE_COUNTS else forms
        return _race(replace(problem, wide=True), plain or forms, best, empty, ceiling)
    return best


def _coverings(problem: Problem, forms: Collection[str]) -> Iterator[tuple[Draft, Iterator[Draft]]]:
    """For each form and likely default: the empty list, and the search that fills it."""
    rare_first = np.argsort(problem.class_sizes, kind="stable").tolist()
    few = len(rare_first) <= _DEFAULTS_TRIED
    likely = [problem.default_for(problem.rows), int(problem.default_price.argmin())]
    for default in dict.fromkeys([*likely, *rare_first] if few else likely[:1]):
        if problem.default_price[default] == np.inf:
            continue
        order = [head for head in rare_first if head != default]
        for form in "dnf", "counts":
            worthwhile = len(order) == 1 or (len(order) < 20 and default in likely)
            if form in forms and (form == "dnf" or worthwhile or "dnf" not in forms):
                start = Draft((), default, form)
                yield start, cover_by_class(problem, order, default, form == "counts")
    if "exceptions" in forms:
        yield Draft((), likely[0], "exceptions"), cover_freely(problem)


def _race(
    problem: Problem,
    forms: Collection[str],
    best: Draft,
    empty: Draft,
    ceiling: Callable[[], float],
) -> Draft:
    """Always advance the list that is shortest so far, so that a poor form never gets long."""

    def handicapped(draft: Draft) -> float:
        rarity = (problem.class_sizes.max() - problem.class_sizes[draft.default]) / max(
            problem.size, 1
        )
        margin = _MAJORITY_MARGIN * rarity * (draft.default not in problem.residual)
        return float(problem.graded_length(draft) * (1 + _MARGIN[draft.form] + margin))

    def spent(draft: Draft) -> float:
        plain = draft.form == "counts" and not any(clause.bounds for clause in draft.clauses)
        return problem.rule_bits(draft) * (8 if plain and draft.clauses else 1)

    racers = [(0.0, at, *racer) for at, racer in enumerate(_coverings(problem, forms))]
    shortest, enough = handicapped(best), np.inf
    finished: list[Draft] = []
    while racers and racers[0][0] < shortest:
        bits, at, draft, covering = heapq.heappop(racers)
        # Once a list leaves only noise, only plain rules that err no more may grow longer.
        if bits >= enough and (draft.form != "dnf" or problem.errors(draft) > problem.errors(best)):
            continue
        if not draft.is_short:
            shortest = min(shortest, ceiling())
        if draft.form == "counts" and "dnf" in forms and len(draft.literals) > _LONGEST_COUNTS:
            continue
        if longer := next(covering, None):
            heapq.heappush(racers, (spent(longer), at, longer, covering))
            continue
        if "dnf" in forms and draft.form == "counts" and not any(c.bounds for c in draft.clauses):
            continue
        if problem.length(draft) - problem.rule_bits(draft) / 2 > 1.25 * shortest:
            continue
        finished.append(draft := revise(problem, draft))
        if other := turned(problem, draft):
            draft = min(draft, revise(problem, other), key=handicapped)
        if (length := handicapped(draft)) < shortest and not problem.beaten(draft, empty):
            best, shortest = draft, length
            if settled(problem, best):
                enough = problem.rule_bits(best)
    others = [c for draft in finished if draft.default == best.default for c in draft.clauses]
    return best._replace(spares=(*best.spares, *others))


def settled(problem: Problem, draft: Draft) -> bool:
    """Whether a list is short, and its errors look like noise that no other form could explain.

    They do when no concept goes with them, nor all together, among the rows of any class given.
    """
    if problem.size < 1000 or not draft.is_short:
        return False
    given: dict[int, Words] = {}
    heads = [clause.head for clause in (*draft.clauses, *problem.fallback(draft.default))]
    for head, decided in zip(heads, problem.decided(draft), strict=True):
        given[head] = given.get(head, np.uint64(0)) | decided
    masks = np.array([m for k, rows in given.items() for m in (rows, rows & ~problem.members[k])])
    sizes = np.array([count(mask) for mask in masks], float)[:, None]
    shared = overlaps(problem.bits, masks)
    rows, wrong = np.maximum(sizes[::2], 1), sizes[1::2]
    share = shared[::2] / rows
    variance = wrong * (1 - wrong / rows) * share * (1 - share)
    excess = np.abs(shared[1::2] - wrong * share)
    none_stands_out = np.maximum(excess - 1, 0) ** 2 <= 2 * log(1000 * share.size) * variance
    squares = excess[variance > 1] ** 2 / variance[variance > 1]
    return bool(
        none_stands_out.all() and squares.sum() <= len(squares) + 3 * (2 * len(squares)) ** 0.5
    )
