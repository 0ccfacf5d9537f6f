"""What some known concept values force on the others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.display.words import phrase
from neurosym.logic import solver
from neurosym.logic.abduction.circuit import Circuit
from neurosym.logic.knowledge.base import Kb, load_knowledge
from neurosym.logic.knowledge.propositions import Nogood


class Consequences:
    """Spreads values over `concepts`, by a knowledge base and groups of exclusive concepts."""

    def __init__(
        self, concepts: Sequence[str], kb: Kb = None, groups: Iterable[Sequence[str]] = ()
    ) -> None:
        said = load_knowledge(kb).ground(concepts)
        exclusive = [
            Nogood((Term(a), Term(b)), (), f"{a} and {b} exclude each other")
            for group in groups
            for a, b in combinations(group, 2)
        ]
        nogoods = (*(nogood for nogood in said.nogoods if not nogood.classes), *exclusive)
        heads = dict.fromkeys(rule.head for rule in said.definitions)
        derived = [name for name in heads if name not in concepts and name not in said.helpers]
        # A rule that cites a derived concept gives that concept a gate to assume.
        citing = Theory(tuple(Rule("", (Term(name),), 1) for name in derived), (Score(""),))
        circuit = Circuit(citing, replace(said, nogoods=nogoods), set(concepts))
        self.concepts, self._constrained = tuple(concepts), circuit.inputs
        self._control = solver.grounded(["worlds"], circuit.facts())
        nodes = [*enumerate(circuit.inputs), *zip(circuit.rules, derived, strict=True)]
        self._true = {name: self._literal("true", node) for node, name in nodes}
        self._enforced = {}
        for gate, nogood in circuit.nogoods.items():
            self._control.assign_external(self._literal("waived", gate), None)
            self._enforced[-self._literal("waived", gate)] = nogood.source

    def _literal(self, name: str, node: int) -> int:
        return solver.literal(self._control, name, node) or 0

    def _assumed(self, known: Mapping[str, bool]) -> list[int]:
        if strangers := known.keys() - self._true.keys() - set(self.concepts):
            raise unknown("concept", min(strangers), [*self.concepts, *self._true])
        return [
            self._true[c] * (1 if value else -1) for c, value in known.items() if c in self._true
        ]

    def _world(self, assumptions: Sequence[int], names: Iterable[str]) -> dict[str, bool] | None:
        with self._control.solve([*self._enforced, *assumptions], yield_=True) as handle:
            model = handle.model()
            return None if model is None else {c: model.is_true(self._true[c]) for c in names}

    def of(self, known: Mapping[str, bool]) -> dict[str, bool] | None:
        """The concepts that have one value in every world that fits `known`; None if none fits."""
        assumed = self._assumed(known)
        candidates = self._world(assumed, (c for c in self._constrained if c not in known))
        if candidates is None:
            return None
        forced = {name: bool(value) for name, value in known.items() if name in self.concepts}
        while candidates:
            name, value = candidates.popitem()
            other = self._world([*assumed, *self._assumed({name: not value})], candidates)
            if other is None:
                forced[name] = value
            else:
                candidates = {c: v for c, v in candidates.items() if other[c] == v}
        return forced

    def require(self, known: Mapping[str, bool]) -> dict[str, bool]:
        """As `of`, but contradictory values are refused with the rules that they break."""
        if (forced := self.of(known)) is not None:
            return forced
        clash = solver.minimal_core(self._control, list(self._enforced), self._assumed(known))
        rules = listing(self._enforced[literal] for literal in clash or ())
        raise InputError(
            f"It cannot be that {phrase(known)}: that breaks {rules or 'their definitions'}."
        )
