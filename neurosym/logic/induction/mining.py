"""Mine a list of rules: cover the rows with pure rules, then revise each beside the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha1
from itertools import islice
from math import isclose, log2

import numpy as np

from neurosym.core.arrays import Words
from neurosym.core.popcount import count, overlaps
from neurosym.logic.induction.conjunctions import LONGEST, climb, grow, merit
from neurosym.logic.induction.counts import grow_count
from neurosym.logic.induction.problem import Clause, Draft, Problem

MOST_RULES = 400
"""Beyond two for each class."""
_PASSES = 4
_RESAMPLES = 3
_RESAMPLED_PRICE = 0.6
"""Low, so that rules which only just fail to pay are met too."""
_DESCRIPTION = 2
"""The most literals of a rule that is there only to say what its class is like."""
_PURE = 0.0
"""As `row_bits`: seek the surest rule, not the one that saves most."""


def _sides(problem: Problem, head: int, right: Words, wrong: Words) -> Words:
    sides: Words = np.array([right, wrong]) & problem.allowed[head]
    return sides


def _merit(clause: Clause, sides: Words, row_bits: float) -> float:
    right, wrong = overlaps(sides, clause.cover[None])[0].tolist()
    return merit(right, wrong, clause.bits, row_bits)


def _pays(problem: Problem, clause: Clause, sides: Words, row_bits: float) -> bool:
    """An empty rule would only replace the default, unless constraints give it a body."""
    stands = bool(clause.literals) or clause.head in problem.bound
    return stands and _merit(clause, sides, row_bits) > 0


def _conjunction(
    problem: Problem,
    head: int,
    sides: Words,
    row_bits: float,
    start: tuple[int, ...] | None = None,
    thorough: bool = False,
) -> Clause:
    """The best conjunction near `start`, or near the one that a beam search finds.

    Unless it is `thorough`, the beam sees only a sample of a large table.
    """
    key = head, row_bits, start, thorough, sha1(sides.data).digest()
    if key not in problem.searched:
        longest = min(LONGEST, problem.max_size)
        if start is None:
            table, some = (problem.table(), sides) if thorough else problem.sampled(sides)
            body = grow(
                table, some, problem.price, problem.column, problem.widths, row_bits, longest
            )
        else:
            body = np.array(start, np.int64)
        body = climb(problem.table(), sides, problem.price, body, row_bits, longest)
        problem.searched[key] = problem.clause(head, body.tolist())
    return problem.searched[key]


def _counting(
    problem: Problem, head: int, sides: Words, row_bits: float, start: Clause | None = None
) -> Clause | None:
    """The best counting rule from a beam search, or from growing `start` less any one literal."""
    starts: list[tuple[int, ...]] = [()]
    widths = np.maximum(problem.widths - 3, 1)
    if start:
        body, widths = start.literals, np.ones(2, np.int64)
        starts = [body[:at] + body[at + 1 :] for at in range(len(body) + 1)]
    table, some = (problem.table(), sides) if start else problem.sampled(sides)
    searches = (
        grow_count(table, some, problem.price, np.array(s, np.int64), widths, row_bits)
        for s in starts
    )
    value, found, low, high = max(searches, key=lambda result: result[0])
    if value == -np.inf:
        return None
    if 2 * (found & 1).sum() > len(found):
        found, low, high = found ^ 1, len(found) - high, len(found) - low
    return problem.clause(head, found.tolist(), (low, high))


def _surest(problem: Problem, head: int, sides: Words, counting: bool) -> Clause | None:
    """The surest rule for a class, if it is right more often than chance can explain."""
    found = [_conjunction(problem, head, sides, _PURE)]
    if counting and (counted := _counting(problem, head, sides, _PURE)):
        found.append(counted)
    clause = max(found, key=lambda clause: _merit(clause, sides, _PURE))
    right, wrong = overlaps(sides, clause.cover[None])[0].tolist()
    prior = min(0.5, count(sides[0]) / max(1, count(sides[0]) + count(sides[1])))
    share = right / max(1, right + wrong)
    if share <= max(prior, 1 / len(problem.members)):
        return None
    saved = right * log2(share / prior) + (wrong and wrong * log2((1 - share) / (1 - prior)))
    return clause if saved > 0.7 * clause.bits else None


def description(problem: Problem, head: int, rows: Words) -> Clause | None:
    """A short rule that tells a class from the others in some rows, if any does beyond chance."""
    brief, own = replace(problem, max_size=_DESCRIPTION), problem.members[head]
    sides = _sides(problem, head, rows & own, rows & ~own)
    broad = _conjunction(brief, head, sides, problem.row_bits(problem.size // 10))
    clause = broad if broad.literals else _surest(brief, head, sides, counting=False)
    return clause if clause and clause.literals else None


def cover_by_class(
    problem: Problem, order: Sequence[int], default: int, counting: bool
) -> Iterator[Draft]:
    """Rules for each class in turn, against the classes after it. Yields after each rule."""
    clauses: list[Clause] = []
    left, room = problem.rows, MOST_RULES // max(1, len(order)) + 2
    for head in order:
        own = problem.members[head]
        for _ in range(room):
            clause = _surest(
                problem, head, _sides(problem, head, left & own, left & ~own), counting
            )
            if clause is None:
                break
            clauses.append(clause)
            left = left & ~clause.cover
            yield Draft(tuple(clauses), default, "counts" if counting else "dnf")
        left = left & ~own


def cover_freely(problem: Problem) -> Iterator[Draft]:
    """The surest rule of any class first, so that exceptions come before their defaults."""
    clauses: list[Clause] = []
    left = problem.rows
    hopes = dict.fromkeys(range(len(problem.members)), np.inf)
    while len(clauses) < MOST_RULES + 2 * len(problem.members):
        fresh: dict[int, Clause] = {}
        while hopes and (head := max(hopes, key=hopes.__getitem__)) not in fresh:
            own = problem.members[head]
            sides = _sides(problem, head, left & own, left & ~own)
            if clause := _surest(problem, head, sides, counting=False):
                fresh[head], hopes[head] = clause, _merit(clause, sides, _PURE)
            else:
                del hopes[head]
        if not hopes or not fresh[head].literals:
            return
        clauses.append(fresh[head])
        left = left & ~fresh[head].cover
        yield Draft(tuple(clauses), problem.default_for(left), "exceptions")


def rivals(problem: Problem, draft: Draft) -> Iterator[Clause]:
    """The rules of lists like this one, each mined afresh on three quarters of the rows."""
    rng, order = np.random.default_rng(0), list(dict.fromkeys(c.head for c in draft.clauses))
    for _ in range(_RESAMPLES):
        halves = rng.integers(2**64, size=(2, len(problem.rows)), dtype=np.uint64)
        rows = problem.rows & (halves[0] | halves[1])
        drawn = replace(problem, rows=rows, price=problem.price * _RESAMPLED_PRICE)
        covering = cover_by_class(drawn, order, draft.default, counting=False)
        covering = cover_freely(drawn) if draft.form == "exceptions" else covering
        *_, mined = draft._replace(clauses=()), *islice(covering, 2 * len(draft.clauses))
        row_bits = drawn.row_bits(drawn.errors(mined))
        yield from _extend(drawn, _mine_again(drawn, mined, row_bits), row_bits).clauses


def turned(problem: Problem, draft: Draft) -> Draft | None:
    """Of two classes, the default's own counting rule: where several rules count the same
    literals, one range between theirs may say it all."""
    counted = [clause for clause in draft.clauses if clause.bounds]
    if len(problem.members) != 2 or len(draft.clauses) < 2 or not counted:
        return None
    head, row_bits = draft.default, problem.row_bits(problem.errors(draft))
    sides = _stakes(problem, head, problem.rows, problem.members[1 - head])
    longest = max(counted, key=lambda clause: len(clause.literals))
    clause = _counting(problem, head, sides, row_bits, longest)
    return clause and Draft((clause,), 1 - head, "counts")


def revise(problem: Problem, draft: Draft) -> Draft:
    """Mine each rule again on the rows that the others leave, until the list stops shrinking."""
    versions = [draft]
    for _ in range(_PASSES):
        before, row_bits = draft, problem.row_bits(problem.errors(draft))
        draft = _extend(problem, _mine_again(problem, draft, row_bits), row_bits)
        if [clause.key for clause in draft.clauses] == [clause.key for clause in before.clauses]:
            break
        versions.append(draft)
        if isclose(problem.length(draft), problem.length(before), rel_tol=0.002):
            break
    versions = [_best_default(problem, _without_flukes(problem, each)) for each in versions]
    length = problem.graded_length if draft.is_short else problem.length
    return min(versions, key=length)._replace(spares=draft.spares)


def _best_default(problem: Problem, draft: Draft) -> Draft:
    """With the commonest class of the rows that no rule decides, where that does better."""
    other = draft._replace(default=problem.default_for(problem.reach(draft.clauses)[-1]))
    return other if other.default != draft.default and problem.beaten(draft, other) else draft


def _without_flukes(problem: Problem, draft: Draft) -> Draft:
    """A short list, less the impure rules whose rows are much like those that they would join."""
    while draft.is_short and draft.clauses:
        counts = overlaps(problem.members, np.array(problem.decided(draft))).tolist()
        options = [
            draft._replace(clauses=draft.clauses[:at] + draft.clauses[at + 1 :])
            for at, clause in enumerate(draft.clauses)
            if counts[at][clause.head] < 0.75 * sum(counts[at])
        ]
        if not options or (best := min([draft, *options], key=problem.graded_length)) is draft:
            break
        draft = best
    return draft


def _stakes(problem: Problem, head: int, reach: Words, right_later: Words) -> Words:
    own = problem.members[head]
    return _sides(problem, head, reach & own & ~right_later, reach & right_later & ~own)


def _mine_again(problem: Problem, draft: Draft, row_bits: float) -> Draft:
    right = problem.right(draft.clauses, draft.default)
    kept, spares, reach = [], list(draft.spares), problem.rows
    for at, clause in enumerate(draft.clauses):
        head = clause.head
        sides = _stakes(problem, head, reach, right[at + 1])
        found = [clause, _conjunction(problem, head, sides, row_bits)]
        if clause.bounds and (counted := _counting(problem, head, sides, row_bits, clause)):
            found.append(counted)
        elif not clause.bounds and found[1].key != clause.key:
            found[0] = _conjunction(problem, head, sides, row_bits, clause.literals)
        if paying := [option for option in found if _pays(problem, option, sides, row_bits)]:
            spares += paying
            kept.append(max(paying, key=lambda option: _merit(option, sides, row_bits)))
            reach = reach & ~kept[-1].cover
    return draft._replace(clauses=tuple(kept), spares=tuple(spares))


def _extend(problem: Problem, draft: Draft, row_bits: float) -> Draft:
    """Add rules that pay, first in the list or last. Unless order is free, a class's rules stay
    together."""
    clauses, free = list(draft.clauses), draft.form == "exceptions"
    reach, right = problem.reach(clauses), problem.right(clauses, draft.default)
    for head in range(len(problem.members)):
        for first in True, False:
            while len(clauses) < MOST_RULES + 2 * len(problem.members):
                own = [at + 1 for at, clause in enumerate(clauses) if clause.head == head]
                is_default = head == draft.default
                if (not free and (is_default or bool(own))) if first else is_default:
                    break
                at = 0 if first else len(clauses) if free or not own else own[-1]
                sides = _stakes(problem, head, reach[at], right[at])
                clause = _conjunction(problem, head, sides, row_bits, thorough=True)
                if not _pays(problem, clause, sides, row_bits):
                    break
                clauses.insert(at, clause)
                reach, right = problem.reach(clauses), problem.right(clauses, draft.default)
    return draft._replace(clauses=tuple(clauses))
