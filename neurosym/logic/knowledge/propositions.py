"""Turn the ground rules of one symbolic sample into rules over concept names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from neurosym.core.arrays import Array, Bools
from neurosym.core.asp import Atom
from neurosym.core.rules import Rule, Term, total
from neurosym.logic.knowledge.grounding import SAMPLE
from neurosym.logic.knowledge.statements import TAG


class Nogood(NamedTuple):
    """Literals that must not all be true of one sample."""

    terms: tuple[Term, ...]
    classes: tuple[Term, ...] = ()
    """Literals on the sample's class: `Term("zebra", False)` says that it is not a zebra."""
    source: str = ""

    def applies_to(self, name: str | None) -> bool:
        """Whether the nogood binds samples of this class, or with None, of an unknown class."""
        return all(name is not None and (t.concept == name) == t.value for t in self.classes)

    def broken(self, column: Callable[[str], Bools], rows: int, classes: Array | None) -> Bools:
        """The rows that break it. Without class names, a nogood on classes binds no row."""
        broken: Bools = total(self.terms, column, rows) == len(self.terms)
        for term in self.classes:
            broken &= classes is not None and (classes == term.concept) == term.value
        return broken


@dataclass(frozen=True)
class Propositions:
    """What a knowledge base says about any one sample with given concepts."""

    definitions: tuple[Rule, ...] = ()
    """Derived concepts, in order of application. The rules of a cycle are repeated."""
    rules: tuple[Rule, ...] = ()
    """The user's own rules for classes, in the order written."""
    nogoods: tuple[Nogood, ...] = ()
    helpers: frozenset[str] = frozenset()
    """Heads of definitions that stand for counts and other predicates, not for `holds`."""
    sources: Mapping[Rule, str] = field(default_factory=dict)
    atoms: tuple[Atom, ...] = ()
    """Facts that are not about a sample."""
    left_out: tuple[str, ...] = ()
    """Rules for `holds` or `class`, and constraints, that only a query can apply: they make a
    choice, compare samples, or read labels, predictions or confidences."""

    @property
    def forbidden(self) -> frozenset[str]:
        """Concepts that no theory may cite."""
        return frozenset(str(a[1]) for a in self.atoms if a[0] == "forbidden" and len(a) == 2)


class _Body(NamedTuple):
    weights: dict[int, int]
    """By literal: an atom's number, negative under `not`."""
    low: int
    high: int | None = None
    statement: int = -1

    @property
    def conjunctive(self) -> bool:
        return self.high is None and self.low == sum(self.weights.values())


def _conjunction(literals: Iterable[int], statement: int) -> _Body:
    weights = dict.fromkeys(literals, 1)
    return _Body(weights, len(weights), None, statement)


class Translation:
    """Reads the reply of `grounding.on_one_sample`."""

    def __init__(self, reply: Mapping[str, Any], sources: Sequence[str], concepts: Collection[str]):
        self.sources = [*sources, "a rule without `holds` in its head"]
        self.atoms: dict[int, Atom] = {number: tuple(atom) for number, atom in reply["names"]}
        self.concepts, self.classes = (
            {n: str(a[2]) for n, a in self.atoms.items() if a[:2] == (kind, SAMPLE) and len(a) == 3}
            for kind in ("holds", "class")
        )
        self.observed = {number for number, name in self.concepts.items() if name in concepts}
        self.bodies: dict[int, list[_Body]] = defaultdict(list)
        self.demands: list[tuple[int | None, _Body]] = []
        """Class rules, and with no head constraints."""
        self.undecided: set[int] = set()
        self.cyclic: set[int] = set()
        self.skipped: set[int] = set()
        self.names = dict(self.concepts)
        tags = {number: int(atom[1]) for number, atom in self.atoms.items() if atom[0] == TAG}
        idle = set(reply["idle"])
        for choice, heads, low, weighted in reply["rules"]:
            weights: Counter[int] = Counter()
            statement = -1
            for literal, weight in weighted:
                if literal in tags:
                    statement, low = tags[literal], low - weight
                else:
                    weights[literal if weight > 0 else -literal] += abs(weight)
                    low -= min(weight, 0)
            if statement not in idle:
                self._file(choice, heads, _Body(dict(weights), low, None, statement))

    def _file(self, choice: bool, heads: Sequence[int], body: _Body) -> None:
        if choice or len(heads) > 1:
            self.undecided.update(set(heads) - self.observed - self.classes.keys())
            self.skipped.add(body.statement)
        elif not heads or heads[0] in self.classes:
            self.demands.append((heads[0] if heads else None, body))
        elif heads[0] in self.observed and body.conjunctive and self._on_class(body):
            # "A zebra is striped" cannot define a concept that decides the class; it constrains it.
            self.demands.append((None, _conjunction([*body.weights, -heads[0]], body.statement)))
        else:
            self.bodies[heads[0]].append(body)

    def _on_class(self, body: _Body) -> bool:
        return any(abs(literal) in self.classes for literal in body.weights)

    def _open(self, body: _Body) -> bool:
        return any(abs(literal) in self.undecided for literal in body.weights)

    def _strata(self) -> list[list[int]]:
        """Atoms that depend on one another, each group after those that it reads."""
        reads = {
            head: [abs(literal) for body in bodies for literal in body.weights]
            for head, bodies in self.bodies.items()
        }
        with suppress(CycleError):
            return [[atom] for atom in TopologicalSorter(reads).static_order()]
        import networkx as nx  # Slow to import, and only a cycle needs it.

        groups = nx.condensation(nx.DiGraph(reads))
        return [sorted(groups.nodes[g]["members"]) for g in nx.topological_sort(groups)][::-1]

    def _settle(self, group: list[int]) -> bool:
        """Simplify a group's rules, or mark it undecided. Returns whether it is decided."""
        inside = set(group)
        bodies = [body for head in group for body in self.bodies[head]]
        if inside & self.undecided or any(
            self._open(body) or self._on_class(body) or inside & {-one for one in body.weights}
            for body in bodies
        ):
            self.skipped.update(body.statement for body in bodies)
            self.undecided |= inside - self.observed
            return False
        if any(literal in inside for body in bodies for literal in body.weights):
            self.cyclic |= inside
        for head in group:
            self.bodies[head] = [part for body in self.bodies[head] for part in self._inline(body)]
        return True

    def _inline(self, body: _Body, counts: bool = True) -> list[_Body]:
        """Replace helper atoms by what they stand for. Without `counts`, only by conjunctions."""

        def meaning(literal: int) -> list[_Body]:
            named = abs(literal) in self.concepts or abs(literal) in self.cyclic
            return [] if named else self.bodies[abs(literal)]

        weights: Counter[int] = Counter()
        for literal, weight in body.weights.items():
            match meaning(literal):
                case [only] if only.conjunctive and len(only.weights) == 1:
                    weights[next(iter(only.weights)) * (1 if literal > 0 else -1)] += weight
                case [only] if only.conjunctive and body.conjunctive and literal > 0:
                    weights.update(only.weights)
                case _:
                    weights[literal] += weight
        if not body.conjunctive:
            return [body._replace(weights=dict(weights))]
        parts = {literal: meaning(literal) for literal in weights}
        if counts and parts and all(len(part) == 1 for part in parts.values()):
            first = next(iter(parts.values()))[0].weights
            if all(part.weights == first and part.high is None for [part] in parts.values()):
                low = max((part.low for at, [part] in parts.items() if at > 0), default=0)
                high = min((part.low - 1 for at, [part] in parts.items() if at < 0), default=None)
                return [_Body(first, low, high, body.statement)]
        cases = parts[min(parts)] if len(parts) == 1 and min(parts) > 0 else []
        if cases and (counts or all(case.conjunctive for case in cases)):
            return [case._replace(statement=body.statement) for case in cases]
        return [_conjunction(weights, body.statement)]

    def _name(self, number: int) -> str:
        if number not in self.names:
            self.names[number] = name = f"part {number}"
            if number in self.atoms:
                predicate, *rest = (str(part) for part in self.atoms[number] if part != SAMPLE)
                name = f"{predicate}({', '.join(rest)})" if rest else predicate
            elif bodies := self.bodies[number]:
                name = " or ".join(map(self._describe, bodies))
            while name in self.names.values():
                name += "'"
            self.names[number] = name
        return self.names[number]

    def _describe(self, body: _Body) -> str:
        listed = ", ".join(
            f"{weight} x " * (weight != 1) + "not " * (not value) + concept
            for concept, value, weight in self._terms(body.weights)
        )
        if body.conjunctive:
            return f"all of ({listed})"
        span = f"at least {body.low}" if body.high is None else f"{body.low} to {body.high}"
        return f"{span} of ({listed})"

    def _terms(self, weights: Mapping[int, int]) -> tuple[Term, ...]:
        return tuple(sorted(Term(self._name(abs(at)), at > 0, w) for at, w in weights.items()))

    def result(self) -> Propositions:
        strata = [group for group in self._strata() if self._settle(group)]
        sources: dict[Rule, str] = {}

        def rule(head: str, body: _Body) -> Rule:
            made = Rule(head, self._terms(body.weights), body.low, body.high)
            sources.setdefault(made, self.sources[body.statement] if body.statement >= 0 else "")
            return made

        ranked, nogoods = [], []
        for head, whole in self.demands:
            on_class = [literal for literal in whole.weights if abs(literal) in self.classes]
            if self._open(whole) or (head and max(on_class, default=0) > 0):
                self.skipped.add(whole.statement)
                continue
            rest = (literal for literal in whole.weights if literal not in on_class)
            stripped = _conjunction(rest, whole.statement) if on_class else whole
            for body in self._inline(stripped, counts=head is not None):
                if head:
                    ranked.append(((len(on_class), body.statement), rule(self.classes[head], body)))
                else:
                    classes = tuple(Term(self.classes[abs(at)], at > 0) for at in on_class)
                    source = self.sources[body.statement]
                    nogoods.append(Nogood(self._terms(body.weights), classes, source))
        # Naming an atom is what asks for its definition, so readers go before what they read.
        definitions: list[Rule] = []
        for group in reversed(strata):
            if any(head in self.names for head in group):
                once = [rule(self._name(h), body) for h in group for body in self.bodies[h]]
                definitions += once[::-1] * len(group)
        heads = self.observed | {h for group in strata for h in group if self.bodies[h]}
        never = [Rule(name, (), 1) for number, name in self.names.items() if number not in heads]
        cited = {t.concept for one in [*sources, *nogoods] for t in one.terms}  # type: ignore[attr-defined]
        return Propositions(
            definitions=(*(one for one in never if one.head in cited), *definitions[::-1]),
            rules=tuple(dict.fromkeys(one for _, one in sorted(ranked, key=lambda pair: pair[0]))),
            nogoods=tuple(dict.fromkeys(nogoods)),
            helpers=frozenset(self.names.values()) - set(self.concepts.values()),
            sources=sources,
            left_out=tuple(self.sources[index] for index in sorted(self.skipped - {-1})),
        )
