"""Reasons and changes for a circuit, by multi-shot solving: ground once, then only assume."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from threading import Lock

import clingo
import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.logic import solver
from neurosym.logic.abduction.circuit import NO_GAP, Circuit, Solution

_KEPT_SOLVERS = 32
_NEAR = "--heuristic=Domain"
_SECONDS_ON_SUMS = 0.1
"""That clingo spends on a change under long sums, before an integer program takes over."""
_HITTING = ["--opt-strategy=usc,oll,disjoint"]
_Sets = list[list[int]]


class _Worlds:
    """One clingo solver that holds the circuit. `asked` is the class whose scores it compares."""

    def __init__(self, circuit: Circuit, asked: int, options: Sequence[str]) -> None:
        facts = [*circuit.facts(), ("asked", asked)]
        self.control = control = solver.grounded(["worlds", "decision"], facts, options)
        inputs = range(len(circuit.inputs))
        self.was, self.changed = (
            [solver.literal(control, name, node) or 0 for node in inputs]
            for name in ("was", "changed")
        )
        self.classes = [solver.literal(control, "class", k) for k in range(len(circuit.classes))]
        self._switches = {g: solver.literal(control, "waived", g) or 0 for g in circuit.nogoods}
        self._on: set[int] = set()
        self.lock = Lock()

    def place(self, world: Bools, waived: Iterable[int]) -> None:
        """Centre the worlds on a sample."""
        on = {self.was[node] for node in np.flatnonzero(world)}
        on.update(self._switches[gate] for gate in waived)
        for external in on ^ self._on:
            self.control.assign_external(external, external in on)
        self._on = on

    def other_than(self, outcome: int) -> list[int]:
        """The assumption that a world does not get this class."""
        return [-literal] if (literal := self.classes[outcome]) else []

    def counterexamples(
        self, world: Bools, outcome: int, waived: Sequence[int], kept: Sequence[int]
    ) -> _Sets:
        """Disjoint minimal changes that leave `kept` alone, and give another class."""
        assumed = [*self.other_than(outcome), *(-self.changed[node] for node in kept)]
        found: _Sets = []
        with self.lock:
            self.place(world, waived)
            while True:
                with self.control.solve(assumed, yield_=True) as handle:
                    if (model := handle.model()) is None:
                        return found
                    found.append(_nodes(model.symbols(shown=True)))
                assumed += (-self.changed[node] for node in found[-1])


class Abducer:
    """Answers questions about any sample under one circuit, and keeps its solvers."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._solvers: dict[tuple[int, str], _Worlds] = {}
        self._on_class = [gate for gate, nogood in circuit.nogoods.items() if nogood.classes]
        gaps = [gate for gate, nogood in circuit.nogoods.items() if nogood.source == NO_GAP]
        self._on_changes = [*self._on_class, *gaps]
        # The value that each rule asks of each input, or -1.
        self._wanted = np.full((len(circuit.rules), len(circuit.inputs)), -1, np.int8)
        for row, gate in zip(self._wanted, circuit.rules, strict=True):
            for node, value in circuit.gates[gate - len(row)].terms:
                if node < len(row):
                    row[node] = value

    def _worlds(self, outcome: int, option: str) -> _Worlds:
        circuit = self.circuit
        key = (outcome if len(circuit.biases) > 1 else int(circuit.heads[-1]), option)
        worlds = self._solvers.pop(key, None) or _Worlds(circuit, key[0], option.split())
        self._solvers = dict([*self._solvers.items(), (key, worlds)][-_KEPT_SOLVERS:])
        return worlds

    def reason(self, world: Bools, outcome: int, waived: Sequence[int], doubt: Floats) -> list[int]:
        """A subset-minimal reason. Concepts in doubt are the first to be left out."""
        waived = [*waived, *self._on_changes]
        return self._reason(world, outcome, waived, doubt, self._seeds(world, outcome, waived))

    def _reason(
        self, world: Bools, outcome: int, waived: Sequence[int], doubt: Floats, seeds: _Sets
    ) -> list[int]:
        worlds = self._worlds(outcome, _NEAR)
        keep = [-literal for literal in worlds.changed]
        order = np.argsort(doubt, kind="stable").tolist()
        escapes = [frozenset(keep[node] for node in seed) for seed in seeds]
        with worlds.lock:
            worlds.place(world, waived)
            candidates, other = [keep[node] for node in order], worlds.other_than(outcome)
            needed = set(solver.minimal_core(worlds.control, candidates, other, escapes) or ())
        return [node for node in order if keep[node] in needed]

    def reasons(
        self, world: Bools, outcome: int, waived: Sequence[int], seconds: float
    ) -> Iterator[Solution]:
        """Every subset-minimal reason, smallest first, by implicit hitting sets.

        A reason keeps a concept of each counterexample, so the smallest set that hits those found
        so far is a lower bound. It is either a reason, or leads to more counterexamples.
        """
        deadline = time.monotonic() + seconds
        worlds, waived = self._worlds(outcome, _NEAR), [*waived, *self._on_changes]
        inputs = range(len(world))
        hitter = solver.grounded(["hitting"], (("input", node) for node in inputs), _HITTING)
        keep = [solver.literal(hitter, "keep", node) or 0 for node in inputs]
        missed = self._seeds(world, outcome, waived)
        hits = np.bincount([node for seed in missed for node in seed], minlength=len(world))
        in_hand: list[int] | None = self._reason(world, outcome, waived, -1.0 * hits, missed)
        while True:
            _forbid(hitter, ([-keep[node] for node in changes] for changes in missed))
            shown, proven = solver.optimum(hitter, [], deadline)
            if not proven or time.monotonic() > deadline:
                yield Solution(in_hand, False)
                return
            if shown is None:
                return
            kept, missed = _nodes(shown), []
            if in_hand is not None and len(kept) == len(in_hand):
                kept = in_hand
            else:
                missed = worlds.counterexamples(world, outcome, waived, kept)
            if not missed:
                yield Solution(kept)
                _forbid(hitter, [[keep[node] for node in kept]])
                in_hand, deadline = None, time.monotonic() + seconds

    def _seeds(self, world: Bools, outcome: int, waived: Sequence[int]) -> _Sets:
        """Counterexamples that need no search: make another class's rule fire, and see."""
        circuit = self.circuit
        wanted = self._wanted[circuit.heads[: len(circuit.rules)] != outcome]
        worlds = np.where(wanted < 0, world, wanted > 0)
        values = circuit.evaluate(worlds)
        valid = circuit.heads[circuit.deciding(values)] != outcome
        valid &= ~values[:, sorted(circuit.nogoods.keys() - set(waived))].any(axis=1)
        return [row.nonzero()[0].tolist() for row in worlds[valid] != world]

    def changes(
        self,
        world: Bools,
        target: int | None,
        waived: Sequence[int],
        costs: Ints,
        fixed: Iterable[int],
        seconds: float,
    ) -> Iterator[Solution]:
        """Every subset-minimal change that keeps the nogoods and gives `target`, cheapest first."""
        deadline = time.monotonic() + seconds
        worlds = self._worlds(target or 0, "--opt-strategy=usc,stratify")
        control, changed = worlds.control, worlds.changed
        held = list(fixed)
        assumed = [-changed[node] for node in held]
        patience = min(seconds / 2, _SECONDS_ON_SUMS if self.circuit.has_sums else seconds)
        if target is not None:
            if not (goal := worlds.classes[target]):
                return
            name, nogoods = self.circuit.classes[target], self.circuit.nogoods
            waived = [*waived, *(g for g in self._on_class if not nogoods[g].applies_to(name))]
            assumed.append(goal)
        earlier: list[list[int]] = []
        while True:
            with worlds.lock:
                worlds.place(world, waived)
                control.remove_minimize()
                with control.backend() as backend:
                    backend.add_minimize(0, list(zip(changed, costs.tolist(), strict=True)))
                    active = backend.add_atom()
                    backend.add_external(active, clingo.TruthValue.True_)
                _forbid(control, ([active, *(changed[n] for n in some)] for some in earlier))
                try:
                    until = min(time.monotonic() + patience, deadline)
                    shown, proven = solver.optimum(control, assumed, until)
                finally:
                    control.release_external(active)
            chosen = None if shown is None else _nodes(shown)
            if not proven:
                from neurosym.logic.abduction.integer import cheapest_change  # Slow to import.

                better, proven = cheapest_change(
                    self.circuit, world, target, waived, costs, held, earlier, deadline
                )
                chosen = chosen if better is None else better
            if chosen is not None or not proven:
                yield Solution(chosen, proven)
            if chosen is None or not proven:
                return
            earlier.append(chosen)
            deadline = time.monotonic() + seconds


def _nodes(shown: Iterable[clingo.Symbol]) -> list[int]:
    return sorted(map(_node, shown))


@cache
def _node(symbol: clingo.Symbol) -> int:
    return symbol.arguments[0].number


def _forbid(control: clingo.Control, nogoods: Iterable[Sequence[int]]) -> None:
    with control.backend() as backend:
        for nogood in nogoods:
            backend.add_rule([], nogood)
