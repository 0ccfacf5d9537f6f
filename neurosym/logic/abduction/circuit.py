"""A theory and its knowledge as one circuit of threshold gates, for clingo and for NumPy."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Bools, Ints
from neurosym.core.asp import MAX_INTEGER, Atom
from neurosym.core.columns import ColumnTest, impossible
from neurosym.core.errors import LimitError
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.logic.knowledge.propositions import Nogood, Propositions

NO_GAP = "no new gap"
"""The source of nogoods that bind only changes: none may empty a cell."""
_Terms = dict[tuple[int, bool], int]
"""Weights by node and value."""


class Solution(NamedTuple):
    """Positions of concepts. None, with `proven` false, means that time ran out first."""

    chosen: list[int] | None
    proven: bool = True


class _Gate(NamedTuple):
    terms: _Terms
    low: int
    high: int
    depth: int

    @property
    def is_sum(self) -> bool:
        """Whether it is more than an `and` or an `or`."""
        whole = sum(self.terms.values())
        return 1 < self.low < whole or self.high < whole

    def linear(self) -> tuple[dict[int, int], int]:
        """The sum as a signed weight on each node, and a constant."""
        weights: Counter[int] = Counter()
        for (node, value), weight in self.terms.items():
            weights[node] += weight if value else -weight
        return dict(weights), sum(w for (_, value), w in self.terms.items() if not value)


class Circuit:
    """Nodes are numbered: first the sample's concepts that matter, then the gates."""

    def __init__(self, theory: Theory, said: Propositions, observed: Collection[str]) -> None:
        clashes = ((dict(clash), "one amount of each factor") for clash in theory.clashes)
        nogoods = [
            Nogood(tuple(Term(*pair) for pair in pairs.items()), (), source)
            for pairs, source in (*_column_nogoods(theory.tests), *clashes)
            if all(concept in observed for concept in pairs)
        ]
        nogoods += said.nogoods
        definitions = (*theory.definitions, *said.definitions)
        parts = (theory.rules, theory.scores, definitions, nogoods)
        cited = [term.concept for some in parts for part in some for term in part.terms]
        cited += [rule.head for rule in definitions]
        self.inputs = tuple(name for name in dict.fromkeys(cited) if name in observed)
        self.classes = theory.classes
        self.gates: list[_Gate] = []
        self.nogoods: dict[int, Nogood] = {}
        given = {name: node for node, name in enumerate(self.inputs)}

        known, own = dict(given), {rule.head for rule in theory.definitions}
        for rule, gate in self._define(said.definitions, known):
            # A detected concept is not free to be absent where the knowledge implies it.
            if rule.head in given and rule.head not in own:
                node = self._gate({(gate, True): 1, (given[rule.head], False): 1}, 2)
                terms = (*rule.terms, Term(rule.head, False))
                self.nogoods[node] = Nogood(terms, (), said.sources.get(rule) or str(rule))
        for nogood in nogoods:
            self.nogoods[self._gate(self._terms(nogood.terms, known), len(nogood.terms))] = nogood

        nodes = {name: node for name, node in known.items() if name not in own} | given
        self._define(theory.definitions, nodes)
        self.rules = [self._gate(self._terms(r.terms, nodes), r.low, r.high) for r in theory.rules]
        scored = [self._terms(score.terms, nodes) for score in theory.scores]
        deciders: tuple[Rule | Score, ...] = (*theory.rules, *theory.scores)
        self.heads = np.array([self.classes.index(part.head) for part in deciders])
        self.size = len(self.inputs) + len(self.gates)
        self.points = np.zeros((len(scored), self.size))
        self.biases = np.array([score.bias for score in theory.scores], float)
        for at, weights in enumerate(scored):
            for (node, value), weight in weights.items():
                self.points[at, node] += weight if value else -weight
                self.biases[at] += 0 if value else weight
        _check_range(2 * (np.abs(self.points).sum(axis=1) + np.abs(self.biases)).max())
        self.has_sums = len(scored) > 1 or any(gate.is_sum for gate in self.gates)
        self._layers = self._layered()

    def _terms(self, terms: Iterable[Term], nodes: dict[str, int]) -> _Terms:
        weights: Counter[tuple[int, bool]] = Counter()
        for concept, value, weight in terms:
            if concept not in nodes:
                nodes[concept] = self._gate({}, 1)
            weights[nodes[concept], bool(value)] += int(weight)
        return weights

    def _gate(self, terms: _Terms, low: int, high: int | None = None) -> int:
        whole, first = sum(terms.values()), len(self.inputs)
        _check_range(whole + 1)
        depth = max((self.gates[n - first].depth for n, _ in terms if n >= first), default=0) + 1
        high = whole if high is None else max(min(high, whole), -1)
        self.gates.append(_Gate(terms, int(min(max(low, 0), whole + 1)), int(high), depth))
        return first + len(self.gates) - 1

    def _define(self, rules: Sequence[Rule], nodes: dict[str, int]) -> list[tuple[Rule, int]]:
        """Each definition makes a new node for its head, so a recursive one makes no cycle."""
        made = []
        for rule in rules:
            gate = self._gate(self._terms(rule.terms, nodes), rule.low, rule.high)
            made.append((rule, gate))
            if rule.head in nodes:
                gate = self._gate({(gate, True): 1, (nodes[rule.head], True): 1}, 1)
            nodes[rule.head] = gate
        return made

    def _layered(self) -> list[tuple[Ints, ...]]:
        by_depth = defaultdict(list)
        for node, gate in enumerate(self.gates, len(self.inputs)):
            by_depth[gate.depth].append((node, gate))
        layers = []
        for _, members in sorted(by_depth.items()):
            # A weightless term keeps each gate's run of terms from being empty.
            runs = [gate.terms or {(0, True): 0} for _, gate in members]
            terms = np.array([(*key, weight) for run in runs for key, weight in run.items()])
            starts = np.cumsum([0, *map(len, runs[:-1])])
            bounds = np.array([(node, gate.low, gate.high) for node, gate in members])
            layers.append((*bounds.T, starts, *terms.T.astype(np.int32)))
        return layers

    def evaluate(self, worlds: Bools) -> Bools:
        """(worlds, inputs) -> (worlds, nodes)."""
        values = np.zeros((len(worlds), self.size), bool)
        values[:, : len(self.inputs)] = worlds
        for nodes, low, high, starts, read, wanted, weights in self._layers:
            counts = np.add.reduceat((values[:, read] == wanted) * weights, starts, axis=1)
            values[:, nodes] = (counts >= low) & (counts <= high)
        return values

    def deciding(self, values: Bools) -> Ints:
        """(worlds, nodes) -> the position among rules and scores of the one that decides."""
        best: Ints = np.argmax(values @ self.points.T + self.biases, axis=1) + len(self.rules)
        if not self.rules:
            return best
        fired = values[:, self.rules]
        return np.where(fired.any(axis=1), fired.argmax(axis=1), best)

    def reads(self, gate: int) -> set[int]:
        """The inputs that a gate depends on."""
        first, reached = len(self.inputs), {gate}
        for node in range(gate, first - 1, -1):
            if node in reached:
                reached.update(read for read, _ in self.gates[node - first].terms)
        return {node for node in reached if node < first}

    def facts(self) -> Iterator[Atom]:
        """The instance for `worlds.lp` and `decision.lp`."""
        yield from (("input", node) for node in range(len(self.inputs)))
        for node, gate in enumerate(self.gates, len(self.inputs)):
            yield "gate", node, gate.low, gate.high
            yield from (("term", node, n, int(value), w) for (n, value), w in gate.terms.items())
        yield from (("nogood", node) for node in self.nogoods)
        heads = self.heads.tolist()
        yield "rules", len(self.rules)
        yield from (("rule", at, gate, heads[at]) for at, gate in enumerate(self.rules))
        for at, row in enumerate(self.points):
            yield "score", at, heads[len(self.rules) + at], int(self.biases[at])
            yield from (("points", at, int(n), int(row[n])) for n in np.flatnonzero(row))


def _column_nogoods(tests: Sequence[ColumnTest]) -> Iterator[tuple[dict[str, bool], str]]:
    if not tests:
        return
    always = {frozenset(pairs.items()) for pairs in impossible(tests)}
    for pairs in impossible(tests, gaps=False):
        yield pairs, "one value in each column" if frozenset(pairs.items()) in always else NO_GAP


def _check_range(value: float) -> None:
    if value > MAX_INTEGER:
        raise LimitError("The theory's weights add up to more than clingo's 32-bit integers hold.")
