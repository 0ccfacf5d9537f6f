"""Find the best single rule: a beam of conjunctions in each join, and a beam of joins."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Array, Bools, Floats, Words
from neurosym.logic.induction.relational.clauses import Body
from neurosym.logic.induction.relational.conditions import (
    OPERATOR_BITS,
    Refinement,
    distinct,
    literal_bits,
)
from neurosym.logic.induction.relational.joins import Join, JoinTable, Test
from neurosym.logic.induction.relational.nodes import Node

BEAM = 12
MOST_TESTS = 8
_PATIENCE = 2
"""Tests in a row that may fail to pay for themselves."""
ROWS = (600, 600, 300, 150, 150)
"""Rows for each example in all the joins of one, two, ... things that a search tries. Past three
things, only joins below the best so far are tried."""
_LEAST_ROWS = 15
"""A smaller join takes as long as one of this size."""
_EXAMPLE_TESTS = 24
"""Conditions on the example alone that are offered to each join."""
_KEPT = 3
"""Rules of each length and join that go into the pool."""

Saving = Callable[[Array, Array], Floats]
"""The bits that a rule saves, from the numbers of positive and negative examples it covers."""


def surprise(hits: Array | int, misses: Array | int) -> Floats:
    """The bits that it takes to say which of some examples are the hits, knowing how many are."""
    total = np.maximum(hits + misses, 1)
    bits: Floats = hits * np.log2(total / np.maximum(hits, 1))
    bits += misses * np.log2(total / np.maximum(misses, 1))
    return bits


@dataclass(frozen=True, eq=False)
class Goal:
    """The examples that a rule should cover, and those that it should not."""

    positive: Bools
    negative: Bools
    saving: Saving

    @cached_property
    def totals(self) -> tuple[int, int]:
        return int(self.positive.sum()), int(self.negative.sum())

    @property
    def ceiling(self) -> float:
        """What a rule without a mistake would save."""
        return float(self.saving(np.array(self.totals[0]), np.array(0)))

    def is_met(self, covers: Bools) -> bool:
        return bool(covers[self.positive].all() and not covers[self.negative].any())

    def information(self, p: Array, n: Array) -> Floats:
        """The bits that a split gives about the labels; negative if it favours the negatives."""
        all_p, all_n = self.totals
        gained = surprise(all_p, all_n) - surprise(p, n) - surprise(all_p - p, all_n - n)
        return np.where(p * all_n > n * all_p, gained, -gained)

    def promise(self, p: Array, n: Array) -> Floats:
        """What a conjunction is worth if further tests halve the odds of its negatives twice."""
        return self.information(p, n / 4)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A rule, its price in bits, and the examples that it covers."""

    join: Join
    tests: tuple[Test, ...]
    bits: float
    covers: Bools

    @property
    def body(self) -> Body:
        return self.join.body(self.tests)


class Scored(NamedTuple):
    gain: float
    candidate: Candidate


class Space:
    """The joins built so far, and the conditions on the example alone. Every search shares them."""

    def __init__(self, root: Node) -> None:
        self.root, self.start, self.price = root, Join.of(root), literal_bits(root.database)
        self._joins: dict[object, Join | None] = {}
        self._prices: dict[bytes, float] = {}
        self._top = self.start.offering([])
        self.add(root.conditions)

    def add(self, conditions: Iterable[Refinement]) -> None:
        """Offer further conditions on the example, but for those that say nothing new."""
        new = []
        for one in distinct(conditions):
            if one.bits < self._prices.get(key := np.packbits(one.holds).tobytes(), np.inf):
                self._prices[key] = one.bits
                new.append(Test(one, (0,), 0))
        self._top = self._top.extended(new)

    @property
    def example_tests(self) -> Sequence[Test]:
        return self._top.tests

    def below(self, joins: Sequence[Join], rows: float) -> Iterator[Join]:
        """Joins of one more thing, from the first of `joins` on, until `rows` are used up."""
        seen: set[object] = set()
        for parent in joins:
            for extension in parent.extensions:
                if extension.shape in seen or (seen and extension.rows > rows):
                    continue
                if extension.shape not in self._joins:
                    self._joins[extension.shape] = parent.extended(extension)
                if join := self._joins[extension.shape]:
                    seen.add(extension.shape)
                    rows -= max(extension.rows, _LEAST_ROWS)
                    yield join

    @property
    def too_large(self) -> int:
        """The number of joins that were left out for their size."""
        return list(self._joins.values()).count(None)

    def search(self, goal: Goal, floor: float = 0.0, things: int = len(ROWS)) -> list[Scored]:
        """Good rules, best first. Nothing is followed up that cannot gain more than `floor`."""
        found = _Beam(self._top, goal, self.price, floor).run()
        sides = self.start.by_example(np.stack([goal.positive, goal.negative], 1))
        p, n = np.bitwise_count(self._top.columns & sides[:, :, None]).sum(1, np.int32)
        worth = goal.promise(p, n) - self._top.bits
        offered = [self.example_tests[at] for at in np.argsort(-worth)[:_EXAMPLE_TESTS]]
        level = [self.start]
        for depth, rows in enumerate(ROWS[:things], 1):
            best = max(found, key=lambda one: one.gain, default=None)
            floor = max(floor, best.gain if best else floor)
            exact = best and depth > 2 and goal.is_met(best.candidate.covers)
            if exact or goal.ceiling - depth * (self.price + OPERATOR_BITS) <= floor:
                break
            if depth > 3:
                level = [join for join in level if best and join is best.candidate.join]
            reached = []
            for join in self.below(level, rows):
                beam = _Beam(join.offering(offered), goal, self.price, floor)
                found += beam.run()
                floor = beam.floor
                reached.append((beam.most_told, join))
            level = [join for _, join in sorted(reached, key=lambda pair: -pair[0])]
        return sorted(found, key=lambda one: -one.gain)


class _Beam:
    """One search for conjunctions of a table's tests."""

    def __init__(self, table: JoinTable, goal: Goal, price: float, floor: float) -> None:
        self.table, self.goal, self.price, self.floor = table, goal, price, floor
        sides = table.join.by_example(np.stack([goal.positive, goal.negative], 1))
        self._sides = sides[:, :, None, None]
        self._seen: set[tuple[int, int, int]] = set()
        self._found: list[Scored] = []
        self._best: tuple[int, ...] | None = None
        self._most = floor - 2 * price
        self.most_told = -np.inf

    def run(self) -> list[Scored]:
        if not self.table.tests:
            return []
        beam = self.table.openings()[:BEAM]
        reached = []
        for _ in range(MOST_TESTS):
            beam = self._step(beam)
            reached.append(self.most_told)
            if not beam or reached[-1:] == reached[-1 - _PATIENCE : -_PATIENCE]:
                break
        self._polish()
        return self._found

    def _polish(self) -> None:
        """Exchange one or two tests of a rule that is near the best, and refine its cut points."""
        while self._best:
            best, self._best = self._best, None
            for at in best:
                test = self.table.tests[at]
                if test.condition.finer:
                    finer = [test._replace(condition=one) for one in test.condition.finer()]
                    self.table = self.table.extended(finer)
            self._step([tuple(other for other in best if other != at) for at in best])
            if self._best is None and len(best) > 1:
                rest = [
                    tuple(c for c in best if c not in (a, b)) for a in best for b in best if a < b
                ]
                self._step(rest)

    def _counts(self, states: Words, columns: Words) -> tuple[Array, Array]:
        covered = self.table.join.covered(states, columns)
        p, n = (np.bitwise_count(covered & side).sum(0, np.int32) for side in self._sides)
        return p, n

    def _step(self, beam: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
        """Try every test after each conjunction. Keeps the best as rules; gives the next beam."""
        table, goal = self.table, self.goal
        states = np.stack([table.state(chosen) for chosen in beam], 1)
        p, n = self._counts(states, table.columns)
        before = self._counts(states, table.join.everything[:, None])[1]
        spent = table.join.bits + np.array([table.bits[list(chosen)].sum() for chosen in beam])
        parents, tests = np.nonzero((n < before) & (p > 1))
        p, n, bits = p[parents, tests], n[parents, tests], spent[parents] + table.bits[tests]
        gains = goal.saving(p, n) - bits

        for at in _top(gains, _KEPT):
            if gains[at] > max(self.floor / 2, 0):
                chosen = (*beam[parents[at]], tests[at])
                covers = table.join.examples(table.state(chosen))
                rule = Candidate(
                    table.join, tuple(table.tests[c] for c in chosen), bits[at], covers
                )
                self._found.append(Scored(gains[at], rule))
                self.floor = max(self.floor, gains[at])
                if gains[at] > self._most + 1e-6:
                    self._most, self._best = gains[at], chosen

        told = goal.information(p, n) - bits
        self.most_told = max(self.most_told, told.max(initial=-np.inf))
        at_best = goal.saving(p, np.array(0)) - bits - self.price / 2
        hopeful = np.flatnonzero((n > 0) & (at_best > self.floor))
        promise = goal.promise(p[hopeful], n[hopeful]) - bits[hopeful]
        following: list[tuple[int, ...]] = []
        for share, worth in (BEAM // 2, told[hopeful]), (BEAM, promise):
            tried = hopeful[_top(worth, 8 * BEAM)]
            rows = np.bitwise_count(states[:, parents[tried]] & table.columns[:, tests[tried]]).sum(
                0
            )
            for at, key in zip(
                tried,
                zip(p[tried].tolist(), n[tried].tolist(), rows.tolist(), strict=True),
                strict=True,
            ):
                if len(following) == share:
                    break
                if key not in self._seen:
                    self._seen.add(key)
                    following.append((*beam[parents[at]], int(tests[at])))
        return following


def _top(values: Floats, count: int) -> Array:
    """The places of the largest values, largest first."""
    some = (
        np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
    )
    return some[np.lexsort((some, -values[some]))]
