"""From the user's data and knowledge to a `Problem`, and from its solution back to a `Theory`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import log2
from typing import Any

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints, pack
from neurosym.core.columns import TRUTH, ColumnTest, match_name, spelled
from neurosym.core.errors import listing, unknown
from neurosym.core.facts import OTHER, Facts
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.logic.induction.features import Features
from neurosym.logic.induction.problem import RULE_BITS, Clause, Draft, Problem
from neurosym.logic.induction.training_set import TrainingSet
from neurosym.logic.induction.weights import Points
from neurosym.logic.knowledge.base import Knowledge, closed
from neurosym.logic.knowledge.propositions import Propositions
from neurosym.logic.knowledge.statements import CLASS, HOLDS, Pattern, Signature, unquote

_NEGATION_BITS = RULE_BITS
"""So that `a :- p. a :- q.` is shorter than `b :- not p, not q.`"""
_DEFAULT_BITS = 3.0
"""Spent on a default other than `other`, or than false where the target is Boolean."""
_UNUSED_FACTOR = 2.0
"""On the price of a concept that the network was shown not to use."""
_PREFERENCE = 0.03
"""Bits a row on the price of a concept that is not preferred: up to a point of fidelity."""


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
    def opposites(self) -> dict[str, ColumnTest]:
        return _opposites(self.training.features)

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
        flipped = {t.concept: name for name, t in self.opposites.items() if t.concept in cited}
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
        tests = self.training.features.tests | {t.concept: t for t in self.opposites.values()}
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
        heads = [clause.head for clause in draft.clauses]
        own = default.head in self.problem.described and default.head in heads
        while len(rules) > (own and heads.index(default.head) + 1) and (
            rules[-1].head == self.classes[default.head]
        ):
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
            Term(self.opposites[term.concept].concept, True, term.weight)
            if not term.value and term.concept in self.opposites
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
                term = rest[0] if len(rest) == 1 else Term(_barred(self.classes[k]))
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


def _opposites(features: Features) -> dict[str, ColumnTest]:
    """For each cut in a column without gaps, the test that passes just where it fails."""
    whole = {name for name, column in features.numbers.items() if not column.missing().any()}
    return {
        name: ColumnTest(f"{test.column} <= {test.value}", test.column, "<=", test.value)
        for name, test in features.tests.items()
        if test.relation == ">" and test.column in whole
    }


def _barred(name: str) -> str:
    return f"{name} is ruled out"


def _reached(names: set[str], definitions: tuple[Rule, ...]) -> set[str]:
    """The names, and all that their definitions read."""
    while more := {t.concept for r in definitions if r.head in names for t in r.terms} - names:
        names = names | more
    return names


def prepare(
    training: TrainingSet,
    knowledge: Knowledge,
    forbid: Collection[str],
    default: Hashable = None,
    prefer: Collection[str] = (),
    every_class: bool = False,
) -> LearningTask:
    facts, tests = training.features.facts, training.features.tests
    said = knowledge.ground(facts.concepts, training.names, facts.atoms)
    classes = tuple(dict.fromkeys([*training.names, *(rule.head for rule in said.rules)]))
    bars = {
        k: found
        for k, name in enumerate(classes)
        if (found := [n.terms for n in said.nogoods if n.classes and n.applies_to(name)])
    }
    vetoes = [Rule(_barred(classes[k]), bar, len(bar)) for k in bars for bar in bars[k]]
    whole = closed(facts, (*said.definitions, *vetoes), frozenset())
    rows = len(facts)
    allowed, open_ = np.ones((len(classes), 1), bool).repeat(rows, 1), np.ones(rows, bool)
    for k in bars:
        allowed[k] = ~whole.column(_barred(classes[k]))
    if bars:  # No theory may get a row right whose own class is ruled out.
        open_ &= allowed[training.codes, np.arange(rows)]
    for rule in said.rules:
        open_ &= ~rule.fires(whole.column, rows)

    columns = {name: tests[name].column if name in tests else name for name in whole.concepts}
    hidden = (
        _forbidden(columns, forbid, said, training.unread)
        | said.helpers
        | {rule.head for rule in vetoes}
    )
    usable = [at for at, name in enumerate(whole.concepts) if name not in hidden]
    concepts = tuple(whole.concepts[at] for at in usable)
    siblings = Counter(columns[name] for name in concepts)
    unused = {atom[1] for atom in facts.atoms if atom[0] == "unused"}
    naming = log2(2 * max(len(siblings), 2))
    price = np.array([naming + 0.5 * log2(siblings[columns[name]]) for name in concepts])
    preferred = _named(columns, prefer, training.unread) or set(columns)
    preferred |= {rule.head for rule in said.definitions}
    price *= [_UNUSED_FACTOR if name in unused else 1 for name in concepts]
    price = training.copies * price + [_PREFERENCE * rows * (n not in preferred) for n in concepts]
    opposites = _opposites(training.features)
    negation = [_NEGATION_BITS * (name not in opposites) for name in concepts]
    ruled = {rule.head for rule in said.rules} | {name for name in classes if name.lower() == OTHER}
    place = {column: at for at, column in enumerate(siblings)}
    problem = Problem(
        bits=whole.bits if len(usable) == len(whole.concepts) else whole.bits[usable],
        price=np.column_stack([price, price + negation]).ravel(),
        column=np.array(
            [
                place[columns[n]] if columns[n] in training.features.numbers else -1 - at
                for at, n in enumerate(concepts)
            ],
            np.int64,
        ),
        labels=training.codes,
        members=np.concatenate([pack((training.codes == k)[:, None]) for k in range(len(classes))]),
        allowed=pack(allowed.T),
        bound=frozenset(bars),
        default_price=_default_price(classes, default),
        rows=pack(open_[:, None])[0],
        copies=training.copies,
        described=frozenset(
            k for k, name in enumerate(classes) if every_class and name not in ruled
        ),
        residual=frozenset(k for k, name in enumerate(classes) if _is_residual(name)),
    )
    notes = (*training.features.notes, *_cautions(said, whole, allowed))
    if strangers := _strangers(knowledge, columns, classes):
        notes += (f"The knowledge names {listing(strangers)}, which the data does not have.",)
    return LearningTask(
        training, problem, concepts, classes, (*said.definitions, *vetoes), said.rules, bars, notes
    )


def _default_price(classes: tuple[str, ...], default: Hashable) -> Floats:
    if default is None:
        return np.array([_DEFAULT_BITS * (not _is_residual(name)) for name in classes])
    if spelled(default) not in classes:
        raise unknown("class", default, classes)
    return np.array([0 if name == spelled(default) else np.inf for name in classes])


def _is_residual(name: str) -> bool:
    return name.lower() == OTHER or TRUTH.get(name.lower()) is False


def _named(columns: dict[str, str], names: Iterable[str], unread: Iterable[str]) -> set[str]:
    """The concepts that are named, or that test a named column."""
    known = dict.fromkeys([*columns, *columns.values(), *unread])
    named: set[Hashable] = set()
    for name in names:
        if not (matches := [name] if name in known else match_name(known, name)):
            raise unknown("concept or column", name, known)
        named.update(matches)
    return {name for name, column in columns.items() if name in named or column in named}


def _forbidden(
    columns: dict[str, str], forbid: Iterable[str], said: Propositions, unread: Iterable[str]
) -> set[str]:
    """Concepts that are named, test a named column, or are derived from either."""
    known = [*columns, *columns.values()]
    present = [name for name in said.forbidden if match_name(known, name)]
    hidden = _named(columns, [*forbid, *present], unread)
    while (
        more := {r.head for r in said.definitions if any(t.concept in hidden for t in r.terms)}
        - hidden
    ):
        hidden |= more
    return hidden


def _strangers(
    knowledge: Knowledge, columns: dict[str, str], classes: Collection[str]
) -> list[str]:
    """Concepts and classes that the knowledge reads or forbids, but nothing gives: likely typos."""

    def named(atoms: Iterable[Pattern]) -> list[tuple[Signature, str]]:
        found = ((a.signature, a.arguments[1]) for a in atoms if a.signature in (HOLDS, CLASS))
        return [(kind, unquote(name)) for kind, name in found if name.startswith('"')]

    known = {(HOLDS, name) for name in columns} | {(CLASS, name) for name in classes}
    known.update(named(atom for statement in knowledge.statements for atom in statement.heads))
    read = named(atom for statement in knowledge.statements for atom in statement.body)
    strangers = {name for kind, name in read if (kind, name) not in known}
    for name in knowledge.forbidden:
        if not match_name([*columns, *columns.values()], name):
            strangers.add(name)
    return sorted(strangers)


def _cautions(said: Propositions, facts: Facts, allowed: Bools) -> Iterable[str]:
    if said.left_out:
        yield f"Not applied, as they look beyond one sample's concepts: {listing(said.left_out)}."
    for nogood in said.nogoods:
        if not nogood.classes and (rows := nogood.broken(facts.column, len(facts), None).sum()):
            yield f"The concepts of {rows} rows break the constraint {nogood.source}."
    if said.nogoods and (rows := (~allowed.any(axis=0)).sum()):
        yield f"The constraints rule out every class in {rows} rows."
