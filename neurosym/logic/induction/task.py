"""A `Problem` with its names and knowledge, and the way from its solution back to a `Theory`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from neurosym.core.arrays import Ints, pack
from neurosym.core.columns import ColumnTest
from neurosym.core.facts import Facts
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.logic.induction.features import Features
from neurosym.logic.induction.problem import Clause, Draft, Problem
from neurosym.logic.induction.training_set import TrainingSet
from neurosym.logic.induction.weights import Points


@dataclass(frozen=True)
class LearningTask:
    """A problem, with the names and knowledge that turn its numbers back into a theory."""

    training: TrainingSet
    problem: Problem
    concepts: tuple[str, ...]
    classes: tuple[str, ...]
    definitions: tuple[Rule, ...]
    given: tuple[Rule, ...]
    """The user's own rules."""
    bars: dict[int, list[tuple[Term, ...]]]
    """For each class, the conjunctions under which a constraint rules it out."""
    notes: tuple[str, ...]

    @cached_property
    def _opposites(self) -> dict[str, ColumnTest]:
        return opposites(self.training.features)

    def changed(self, **fields: Any) -> LearningTask:
        """The task with some fields of its problem replaced."""
        return replace(self, problem=replace(self.problem, **fields))

    def predicted(self, theory: Theory) -> Ints:
        """The number of the class that a theory gives to each example."""
        number = {name: k for k, name in enumerate(self.classes)}
        heads = np.array([number[name] for name in theory.heads])
        return heads[theory.deciding(self.facts(theory))]

    def facts(self, theory: Theory) -> Facts:
        """The examples' concepts, with the opposites of cuts that a theory cites."""
        facts = self.training.features.facts
        cited = set(theory.concepts) - set(facts.concepts)
        flipped = {t.concept: name for name, t in self._opposites.items() if t.concept in cited}
        if not flipped:
            return facts
        bits = pack(~np.column_stack(list(map(facts.column, flipped.values()))))
        return replace(
            facts, concepts=(*facts.concepts, *flipped), bits=np.vstack([facts.bits, bits])
        )

    def theory(self, solution: Draft | Points) -> Theory:
        """The user's rules, then the solution's, each guarded so that no constraint can break."""
        if isinstance(solution, Draft):
            rules, scores = self._list(solution)
        else:
            rules, scores = self._scores(solution)
        rules = [*self.given, *rules]
        parts: list[Rule | Score] = [*rules, *scores]
        tests = self.training.features.tests | {t.concept: t for t in self._opposites.values()}
        cited = {term.concept for part in parts for term in part.terms}
        cited = _reached(cited, self.definitions)
        labels: dict[str, Hashable] = dict(zip(self.classes, self.training.labels, strict=False))
        definitions = tuple(rule for rule in self.definitions if rule.head in cited)
        heads = dict.fromkeys(rule.head for rule in definitions)
        return Theory(
            tuple(rules),
            tuple(scores),
            definitions,
            {name: label for name, label in labels.items() if label != name} or None,
            tests=tuple(t for name, t in tests.items() if name in cited),
            observed=tuple(h for h in heads if h in self.training.features.facts.concepts),
        )

    def _list(self, draft: Draft) -> tuple[list[Rule], list[Score]]:
        *last, default = self.problem.fallback(draft.default)
        rules = [self._rule(clause) for clause in (*draft.clauses, *last)]
        # Last rules for the default class change nothing, but one may be wanted to describe it.
        own = [at + 1 for at, clause in enumerate(draft.clauses) if clause.head == default.head]
        kept = own[0] if own and default.head in self.problem.described else 0
        while len(rules) > kept and rules[-1].head == self.classes[default.head]:
            rules.pop()
        return rules, [Score(self.classes[default.head])]

    def _rule(self, clause: Clause) -> Rule:
        terms = tuple(Term(self.concepts[n >> 1], not n & 1) for n in clause.literals)
        if clause.bounds is None:
            terms = tuple(sorted(terms, key=lambda term: not term.value))
            terms = self._readable(terms) + self._guards(clause.head, terms)
            return Rule(self.classes[clause.head], terms, len(terms))
        low, high = clause.bounds
        guards = self._guards(clause.head, weight=len(terms) + 1)
        lift = sum(guard.weight for guard in guards)
        top = None if high == len(terms) else high + lift
        return Rule(self.classes[clause.head], self._readable(terms) + guards, low + lift, top)

    def _readable(self, terms: Iterable[Term]) -> tuple[Term, ...]:
        """`age <= 39` for `not age > 39`."""
        return tuple(
            Term(self._opposites[term.concept].concept, True, term.weight)
            if not term.value and term.concept in self._opposites
            else term
            for term in terms
        )

    def _scores(self, points: Points) -> tuple[list[Rule], list[Score]]:
        def score(k: int, weights: Ints, bias: int) -> Score:
            order = [c for c in np.argsort(-np.abs(weights), kind="stable").tolist() if weights[c]]
            terms = [
                Term(self.concepts[c], bool(weights[c] > 0), abs(int(weights[c]))) for c in order
            ]
            return Score(
                self.classes[k], self._readable(terms), int(bias + weights[weights < 0].sum())
            )

        if len(self.classes) == len(self.problem.described) == 2 and points.size > 1:
            points = _shared_out(points)
        elif len(self.classes) == 2 and not self.bars:
            price, sizes = self.problem.default_price, self.problem.class_sizes
            default = min((0, 1), key=lambda k: (price[k], -sizes[k]))
            sign = -1 if default else 1
            rule = score(1 - default, sign * points.weights[1], sign * points.bias[1])
            low = 1 - default - rule.bias
            return [Rule(rule.head, rule.terms, low)], [Score(self.classes[default])]
        scores = [score(k, points.weights[k], points.bias[k]) for k in range(len(self.classes))]
        lowest = min(s.bias for s in scores)
        veto = 1 + max(s.bias + sum(t.weight for t in s.terms) for s in scores) - lowest
        for k, s in enumerate(scores):
            guards = self._guards(k, weight=veto)
            scores[k] = Score(s.head, s.terms + guards, s.bias - lowest - veto * len(guards))
        return [], scores

    def _guards(self, k: int, body: tuple[Term, ...] = (), weight: int = 1) -> tuple[Term, ...]:
        """Literals that keep a rule for a class from firing where it is ruled out."""
        guards = []
        for bar in self.bars.get(k, ()):
            if not any(term._replace(value=not term.value) in body for term in bar):
                rest = [term for term in bar if term not in body]
                term = rest[0] if len(rest) == 1 else Term(barred(self.classes[k]))
                guards.append(Term(term.concept, not term.value, weight))
        return tuple(dict.fromkeys(guards))


def _shared_out(points: Points) -> Points:
    """The same two scores, with each weight given to the class that it speaks for."""
    lead = points.weights[1]
    first = lead < 0
    if not 0 < np.count_nonzero(first) < points.size:
        weakest = np.where(lead == 0, np.inf, np.abs(lead)).argmin()
        first[weakest] = not first[weakest]
    return points._replace(weights=np.array([-lead * first, lead * ~first]))


def opposites(features: Features) -> dict[str, ColumnTest]:
    """For each cut in a column without gaps, the test that passes just where it fails."""
    whole = {name for name, column in features.numbers.items() if not column.missing().any()}
    return {
        name: ColumnTest(f"{test.column} <= {test.value}", test.column, "<=", test.value)
        for name, test in features.tests.items()
        if test.relation == ">" and test.column in whole
    }


def barred(name: str) -> str:
    """The derived concept that holds where constraints forbid a class."""
    return f"{name} is ruled out"


def _reached(names: set[str], definitions: tuple[Rule, ...]) -> set[str]:
    """The names, and all that their definitions read."""
    while more := {t.concept for r in definitions if r.head in names for t in r.terms} - names:
        names = names | more
    return names
