"""Gather rules into the theory that describes the labels in the fewest bits, itself included.

A theory that saves k bits on labels that are only noise turns up with a chance of about 2^-k, so
the same measure stops the search from fitting noise and from finding rules where there are none.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from operator import or_

import numpy as np

from neurosym.core.arrays import Array, Bools, Floats, pack
from neurosym.logic.induction.relational import patterns
from neurosym.logic.induction.relational.search import Candidate, Goal, Saving, Space, surprise

MOST_RULES = 24
MARGIN_BITS = 7.0
"""What a theory must save: by chance, fewer than 1 in 100 would."""
_RULE_BITS = 2.0
_POOLED = 60
"""Rules kept from each search."""

Rules = tuple[Candidate, ...]


def _region_bits(right: Array | int, wrong: Array | int) -> Floats:
    """The bits to mark the mistakes among examples that a theory gives one class."""
    return np.where(right > wrong, surprise(right, wrong), right + wrong) + np.log2(1 + wrong)


class Covering:
    """A pool of rules, and the best theory among them for the examples in use."""

    def __init__(self, space: Space, labels: Bools, weight: float = 1.0) -> None:
        """Each example counts as `weight` of them."""
        self.space, self.labels, self.weight = space, labels, weight
        self._pool: dict[bytes, Candidate] = {}
        self.rules: Rules = ()

    def fit(self, used: Bools) -> Rules:
        """The best theory found for the `used` examples, going on from the last one."""
        self._positive, self._negative = self.labels & used, ~self.labels & used
        self._totals = int(self._positive.sum()), int(self._negative.sum())
        self._tried: set[bytes] = set()
        if not self.rules:
            self._look_for_counts(())
            self._select(self._cover((), None))
        while self._improve():
            pass
        empty = self.weight * float(surprise(*self._totals))
        return self.rules if self.bits(self.rules) + MARGIN_BITS <= empty else ()

    def covered(self, rules: Iterable[Candidate]) -> Bools:
        return reduce(or_, (rule.covers for rule in rules), np.zeros_like(self.labels))

    def bits(self, rules: Sequence[Candidate]) -> float:
        """The length of the rules, and of the labels given the rules."""
        own = sum(rule.bits + _RULE_BITS for rule in rules)
        return own + float(self._label_bits(*self._tally(rules)))

    def _tally(self, rules: Iterable[Candidate]) -> tuple[int, int]:
        covered = self.covered(rules)
        return int((covered & self._positive).sum()), int((covered & self._negative).sum())

    def _label_bits(self, p: Array | int, n: Array | int) -> Floats:
        all_p, all_n = self._totals
        return self.weight * (_region_bits(p, n) + _region_bits(all_n - n, all_p - p))

    def _goal(self, others: Rules, saving: Saving) -> Goal:
        rest = ~self.covered(others)
        return Goal(self._positive & rest, self._negative & rest, saving)

    def _search(self, goal: Goal, floor: float = 0.0) -> Candidate | None:
        found = self.space.search(goal, floor)
        for _, rule in found[:_POOLED]:
            key = np.packbits(rule.covers).tobytes()
            if key not in self._pool or rule.bits < self._pool[key].bits:
                self._pool[key] = rule
        return found[0].candidate if found and found[0].gain > floor else None

    def _cover(self, rules: Rules, noise: float | None) -> Rules:
        """Add the rule that is most unlike chance, until there is none.

        Its precision is taken as it comes, or else it is held to a rate of `noise`.
        """
        while len(rules) < MOST_RULES:
            p, n = (
                all_of - done for all_of, done in zip(self._totals, self._tally(rules), strict=True)
            )
            if p < 2 or not n:
                break
            rule = self._search(self._goal(rules, partial(self._unlike_chance, p / (p + n), noise)))
            if rule is None:
                break
            rules = (*rules, rule)
        return rules

    def _unlike_chance(self, share: float, noise: float | None, p: Array, n: Array) -> Floats:
        by_chance = -p * np.log2(share) - n * np.log2(1 - share)
        if noise is None:
            return self.weight * np.where(p > share * (p + n), by_chance - _region_bits(p, n), 0)
        saved: Floats = by_chance + p * np.log2(1 - noise) + n * np.log2(noise)
        return self.weight * saved

    def _exact_goal(self, others: Rules) -> Goal:
        """To save the most bits beside the other rules."""
        done_p, done_n = self._tally(others)
        before = self._label_bits(done_p, done_n) - _RULE_BITS
        return self._goal(others, lambda p, n: before - self._label_bits(done_p + p, done_n + n))

    def _look_for_counts(self, others: Rules) -> None:
        self.space.add(patterns.counts(self.space, self._exact_goal(others)))

    def _improve(self) -> bool:
        """Try to replace all rules by one, to add one, and to replace each by one or several."""
        rules = self.rules
        if len(rules) == 1 and self._exact_goal(()).is_met(rules[0].covers):
            return False
        for dropped in rules, (), *((rule,) for rule in rules):
            others = tuple(rule for rule in rules if rule not in dropped)
            goal = self._exact_goal(others)
            key = np.packbits(goal.positive | goal.negative).tobytes()
            if key in self._tried or goal.totals[0] < 2 or len(others) == MOST_RULES:
                continue
            self._tried.add(key)
            floor = self.bits(others) - self.bits(rules)
            if others:
                self._look_for_counts(others)
            if goal.ceiling > floor + 2 * self.space.price:
                self.space.add(patterns.exceptions(self.space, goal))
            self._search(goal, floor)
            if self._select(others):
                return True
        return any(map(self._purify, rules))

    def _purify(self, rule: Candidate) -> bool:
        """Try to do without a rule's mistakes, by an exception to it or by several purer rules."""
        others = tuple(other for other in self.rules if other is not rule)
        goal = self._exact_goal(others)
        within = Goal(goal.positive & rule.covers, goal.negative & rule.covers, goal.saving)
        right, wrong = within.totals
        key = np.packbits(within.positive | within.negative).tobytes()
        if key in self._tried or surprise(right, wrong) * self.weight < self.space.price:
            return False
        self._tried.add(key)
        self.space.add(patterns.exceptions(self.space, within))
        return self._select(self._cover(others, wrong / (right + wrong) / 16))

    def _select(self, start: Rules) -> bool:
        """Choose from the pool by local search. Returns whether the theory is now shorter."""
        pool = list(self._pool.values())
        if not pool:
            return False
        covers, prices = (
            pack(np.stack([r.covers for r in pool], 1)),
            np.array([r.bits for r in pool]),
        )

        def with_best(rules: Rules) -> Rules:
            both = covers | pack(self.covered(rules)[:, None])
            sides = pack(np.stack([self._positive, self._negative], 1))
            p, n = (np.bitwise_count(both & side).sum(1, np.int64) for side in sides)
            return (*rules, pool[int(np.argmin(self._label_bits(p, n) + prices))])

        def descended(rules: Rules) -> Rules:
            while True:
                fewer = [rules[:at] + rules[at + 1 :] for at in range(len(rules))]
                best = min([*fewer, *map(with_best, [*fewer, rules])], key=self.bits)
                if self.bits(best) >= self.bits(rules) - 1e-6:
                    return rules
                rules = best

        best = min(map(descended, dict.fromkeys([self.rules, start, ()])), key=self.bits)
        shorter = self.bits(best) < self.bits(self.rules) - 1e-6
        self.rules = best if shorter else self.rules
        return shorter
