"""Conditions on a whole example that are too many to list, and so are looked for by the labels:
how often a conjunction holds, and that a rule for the other class does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.logic.induction.relational.clauses import Body, Unless
from neurosym.logic.induction.relational.conditions import MOST_CUTS, NEGATION_BITS, Refinement
from neurosym.logic.induction.relational.nodes import Node, counting, totals
from neurosym.logic.induction.relational.search import Goal, Space

_BEAM, _MOST_TESTS, _MOST_NODES, _KEPT = 3, 3, 8, 4
Conjunction = tuple[Refinement, ...]


def exceptions(space: Space, goal: Goal) -> list[Refinement]:
    """That the best rules for the negative examples do not hold."""
    opposite = Goal(goal.negative, goal.positive, lambda p, n: goal.information(*_rest(goal, p, n)))
    found = (one.candidate for one in space.search(opposite, things=2))
    return [
        Refinement((Unless(rule.body),), rule.bits + NEGATION_BITS, ~rule.covers)
        for rule in [rule for rule in found if len(rule.join.things) > 1][:_KEPT]
    ]


def _rest(goal: Goal, negatives: Ints, positives: Ints) -> tuple[Ints, Ints]:
    return goal.totals[0] - positives, goal.totals[1] - negatives


def counts(space: Space, goal: Goal) -> Iterator[Refinement]:
    """Counts of the things that pass several tests, one or two links from the example."""
    near = space.root.children
    far = (child for node in near for child in node.children if not child.is_local)
    for node in [*near, *far][:_MOST_NODES]:
        if node.plain:
            yield from _counts(space.root, node, goal)


def _counts(root: Node, node: Node, goal: Goal) -> Iterator[Refinement]:
    chain, tests = [node], list(node.plain)
    if node.parent and node.parent is not root:
        chain.insert(0, node.parent)
        tests += (one.take(node.owner) for one in node.parent.plain)
    links: Body = tuple(literal for step in chain for literal in step.body)
    counted = [binding.variable for step in chain for binding in step.keys]
    in_use = (goal.positive | goal.negative)[node.examples]

    def rows(chosen: Sequence[Refinement]) -> Bools:
        return reduce(and_, (one.holds for one in chosen), np.ones(len(node), bool))

    def best(beam: Sequence[Conjunction], further: Sequence[Refinement]) -> list[Conjunction]:
        holds, worth = np.stack([one.holds for one in further], 1), []
        for chosen in beam:
            among = rows(chosen) & in_use
            told = _information(totals(holds[among], node.examples[among], len(root)), goal)
            worth.append(told - [one.bits for one in further] - sum(one.bits for one in chosen))
        order = np.unique(-np.round(worth, 6), return_index=True)[1][:_BEAM].tolist()
        return [(*beam[at // len(further)], further[at % len(further)]) for at in order]

    def refined(chosen: Conjunction) -> Conjunction:
        """With each cut point moved to the best one nearby."""
        for _ in chosen:
            first, *rest = chosen
            while first.finer:
                first = best([tuple(rest)], first.finer())[0][-1]
            chosen = (*rest, first)
        return chosen

    beam: list[Conjunction] = [()]
    for _ in range(_MOST_TESTS):
        beam = best(beam, tests)
        for chosen in refined(beam[0]), *beam[1:]:
            body = (*links, *(literal for one in chosen for literal in one.body))
            bits = sum(step.bits for step in chain) + sum(one.bits for one in chosen)
            total = np.bincount(node.examples[rows(chosen)], minlength=len(root))
            yield from counting(counted, body, bits, total, root)


def _information(table: Ints, goal: Goal) -> Floats:
    """(examples, columns) counts -> (columns,): the most that a condition on each tells."""
    width = min(int(table.max()), 4 * MOST_CUTS) + 1
    cells = np.minimum(table, width - 1) + width * np.arange(table.shape[1])

    def histogram(side: Bools) -> Ints:
        exact = np.bincount(cells[side].ravel(), minlength=width * table.shape[1]).reshape(
            -1, width
        )
        return np.hstack([exact, exact.cumsum(1)])

    most: Floats = np.abs(goal.information(histogram(goal.positive), histogram(goal.negative))).max(
        1
    )
    return most
