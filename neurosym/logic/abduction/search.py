"""Reasons and changes for a circuit, by multi-shot solving: ground once, then only assume."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from threading import Lock
from typing import NamedTuple

import clingo
import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.logic import solver
from neurosym.logic.abduction.circuit import Circuit

_KEPT_SOLVERS = 32


class Found(NamedTuple):
    """Positions of concepts. None, with `proven` false, means that time ran out first."""

    chosen: list[int] | None
    proven: bool = True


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


class Search:
    """Answers questions about any sample under one circuit, and keeps its solvers."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._solvers: dict[tuple[int, str], _Worlds] = {}
        self._on_class = [gate for gate, nogood in circuit.nogoods.items() if nogood.classes]

    def _worlds(self, outcome: int, option: str) -> _Worlds:
        circuit = self.circuit
        key = (outcome if len(circuit.biases) > 1 else int(circuit.heads[-1]), option)
        worlds = self._solvers.pop(key, None) or _Worlds(circuit, key[0], option.split())
        self._solvers = dict([*self._solvers.items(), (key, worlds)][-_KEPT_SOLVERS:])
        return worlds

    def reason(self, world: Bools, outcome: int, waived: Sequence[int], doubt: Floats) -> list[int]:
        """A subset-minimal reason. Concepts in doubt are the first to be left out."""
        worlds = self._worlds(outcome, "--heuristic=Domain")
        order = np.argsort(doubt, kind="stable").tolist()
        other = [-literal] if (literal := worlds.classes[outcome]) else []
        with worlds.lock:
            worlds.place(world, [*waived, *self._on_class])
            kept = solver.minimal_core(worlds.control, [-worlds.changed[n] for n in order], other)
        needed = set(kept or ())
        return [node for node in order if -worlds.changed[node] in needed]

    def reasons(
        self, world: Bools, outcome: int, waived: Sequence[int], seconds: float
    ) -> Iterator[Found]:
        """Every subset-minimal reason, smallest first, by implicit hitting sets."""
        worlds = self._worlds(outcome, "--heuristic=Domain")
        other = [-literal] if (literal := worlds.classes[outcome]) else []
        waived = [*waived, *self._on_class]
        inputs = range(len(world))
        hitter = solver.grounded(
            ["hitting"], (("input", n) for n in inputs), ["--opt-strategy=usc"]
        )
        keep = [solver.literal(hitter, "keep", node) or 0 for node in inputs]

        def counterexample(kept: Iterable[int]) -> list[int] | None:
            assumed = [*other, *(-worlds.changed[node] for node in kept)]
            with worlds.control.solve(assumed, yield_=True) as handle:
                model = handle.model()
                return model and [n for n in inputs if model.is_true(worlds.changed[n])]

        _forbid(hitter, ([-keep[n] for n in seed] for seed in self._seeds(world, outcome, waived)))
        deadline = time.monotonic() + seconds
        while True:
            values, proven = solver.optimum(hitter, [], keep, deadline)
            if not proven or time.monotonic() > deadline:
                yield Found(None, False)
            if not proven or values is None or time.monotonic() > deadline:
                return
            kept = [node for node in inputs if values[node]]
            missed: list[list[int]] = []
            with worlds.lock:
                worlds.place(world, waived)
                while (changes := counterexample(kept)) is not None:
                    missed.append(changes)
                    kept = kept + changes
            if missed:
                _forbid(hitter, ([-keep[node] for node in changes] for changes in missed))
                continue
            yield Found(kept)
            _forbid(hitter, [[keep[node] for node in kept]])
            deadline = time.monotonic() + seconds

    def _seeds(self, world: Bools, outcome: int, waived: Sequence[int]) -> list[list[int]]:
        """Counterexamples that need no search: make another class's rule fire, and see."""
        circuit, first = self.circuit, len(world)
        rivals = [g for g, k in zip(circuit.rules, circuit.heads, strict=False) if k != outcome]
        worlds = np.tile(world, (len(rivals), 1))
        for row, gate in zip(worlds, rivals, strict=True):
            for node, value in circuit.gates[gate - first].terms:
                if node < first:
                    row[node] = value
        values = circuit.evaluate(worlds)
        valid = circuit.heads[circuit.deciding(values)] != outcome
        valid &= ~values[:, sorted(circuit.nogoods.keys() - set(waived))].any(axis=1)
        return [np.flatnonzero(row).tolist() for row in worlds[valid] != world]

    def changes(
        self,
        world: Bools,
        target: int | None,
        waived: Sequence[int],
        costs: Ints,
        fixed: Iterable[int],
        seconds: float,
    ) -> Iterator[Found]:
        """Every subset-minimal change that keeps the nogoods and gives `target`, cheapest first."""
        worlds = self._worlds(target or 0, "--opt-strategy=usc,stratify")
        control, changed = worlds.control, worlds.changed
        assumed = [-changed[node] for node in fixed]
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
                    values, proven = _cheapest(control, assumed, changed, seconds)
                finally:
                    control.release_external(active)
            chosen = None if values is None else np.flatnonzero(values).tolist()
            if chosen is not None or not proven:
                yield Found(chosen, proven)
            if chosen is None or not proven:
                return
            earlier.append(chosen)


def _cheapest(
    control: clingo.Control, assumed: Sequence[int], changed: Sequence[int], seconds: float
) -> solver.Best:
    """Cores prove an optimum fastest, but may run out of time with no model. Descent has one."""
    start, options = time.monotonic(), control.configuration.solver
    options.opt_strategy = "usc,stratify"  # type: ignore[union-attr]
    best = solver.optimum(control, assumed, changed, start + seconds / 2)
    if best.proven:
        return best
    options.opt_strategy = "bb"  # type: ignore[union-attr]
    return solver.optimum(control, assumed, changed, start + seconds)


def _forbid(control: clingo.Control, nogoods: Iterable[Sequence[int]]) -> None:
    with control.backend() as backend:
        for nogood in nogoods:
            backend.add_rule([], nogood)
