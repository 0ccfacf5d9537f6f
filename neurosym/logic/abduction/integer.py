"""The cheapest change as an integer program, for circuits with long sums.

To show that no 17 of 60 concepts reach a bound, clingo tries the subsets. A linear relaxation
counts them at once.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from scipy.optimize import LinearConstraint
from scipy.sparse import csr_array

from neurosym.core.arrays import Bools, Ints
from neurosym.logic.abduction.circuit import Circuit, Solution
from neurosym.logic.abduction.highs import minimise

_Row = tuple[Mapping[int, float], float]
"""Weights by variable, and the least that they add up to."""


def cheapest_change(
    circuit: Circuit,
    world: Bools,
    target: int | None,
    waived: Collection[int],
    costs: Ints,
    fixed: Sequence[int],
    earlier: Iterable[Sequence[int]],
    deadline: float,
) -> Solution:
    """The cheapest change that gives `target`, keeps the nogoods, and holds no `earlier` one.

    The variables are the nodes, one for each gate whose sum is too high, and one for each rule or
    score of the target that decides.
    """
    first, signs = circuit.size + len(circuit.gates), np.where(world, -1, 1)
    deciders = dict(enumerate(np.flatnonzero(circuit.heads == target).tolist(), first))
    rows = [*_gates(circuit), *(() if target is None else _decision(circuit, deciders))]
    for some in map(list, earlier):
        rows.append((dict(zip(some, -signs[some], strict=True)), world[some].sum() + 1 - len(some)))
    size, enforced = first + len(deciders), sorted(circuit.nogoods.keys() - set(waived))
    starts = np.cumsum([0, *(len(weights) for weights, _ in rows)])
    entries = np.array([entry for weights, _ in rows for entry in weights.items()]).reshape(-1, 2)
    matrix = csr_array((entries[:, 1], entries[:, 0].astype(int), starts), (len(rows), size))
    low, high, held = np.zeros(size), np.ones(size), list(fixed)
    low[held] = high[held] = world[held]
    high[enforced] = 0
    constraint = LinearConstraint(matrix, lb=[least for _, least in rows])
    prices = np.pad(costs * signs, (0, size - len(world)))
    solution, proven = minimise(prices, constraint, deadline, low, high)
    if solution is None:
        return Solution(None, proven)
    changed = solution[: len(world)]
    nodes = circuit.evaluate(changed[None])
    # The solver has a tolerance, and the circuit has none.
    if nodes[0, enforced].any() or target not in (None, circuit.heads[circuit.deciding(nodes)[0]]):
        return Solution(None, False)
    return Solution(np.flatnonzero(changed != world).tolist(), proven)


def _gates(circuit: Circuit) -> Iterator[_Row]:
    """Each gate's sum is within its bounds, above them, or else below them."""
    for node, gate in enumerate(circuit.gates, len(circuit.inputs)):
        above, whole = node + len(circuit.gates), sum(gate.terms.values())
        weights, offset = gate.linear()
        yield {node: -1, above: -1}, -1
        yield weights | {node: -gate.low, above: -gate.high - 1}, -offset
        room = {node: gate.high - gate.low + 1, above: whole - gate.low + 1}
        yield {read: -weight for read, weight in weights.items()} | room, offset - gate.low + 1


def _decision(circuit: Circuit, deciders: Mapping[int, int]) -> Iterator[_Row]:
    """One of `deciders` fires or scores highest, and no earlier rule of another class fires."""
    yield dict.fromkeys(deciders, 1), 1
    yield dict.fromkeys(deciders, -1), -1
    own = set(deciders.values())
    for at, gate in enumerate(circuit.rules):
        if at not in own:
            yield {gate: -1} | {variable: -1 for variable, to in deciders.items() if to > at}, -1
    for variable, at in deciders.items():
        if (score := at - len(circuit.rules)) < 0:
            yield {circuit.rules[at]: 1, variable: -1}, 0
            continue
        for rival, leads in enumerate(circuit.points[score] - circuit.points):
            need = circuit.biases[rival] - circuit.biases[score] + (rival < score)
            if need > (worst := np.minimum(leads, 0).sum()):
                weights = {int(node): leads[node] for node in np.flatnonzero(leads)}
                yield weights | {variable: worst - need}, worst
