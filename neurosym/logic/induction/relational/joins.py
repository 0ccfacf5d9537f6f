"""A few things side by side: every way to bind them, with the conditions as packed columns.

Examples are sorted by their number of rows and taken 64 at a time. Word k of a block holds the
kth row of each of its examples, so "some row fits" is an OR over the block's words.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints, Words, pack, spread, unpack
from neurosym.logic.induction.relational.clauses import (
    Atom,
    Body,
    BuiltIn,
    Variable,
    moved,
    variables,
)
from neurosym.logic.induction.relational.conditions import Binding, Refinement, between, distinct
from neurosym.logic.induction.relational.nodes import MOST_CONDITIONS, MOST_ROWS, Node

MOST_WORDS = 40_000
"""Of one column of a join."""
_ROWS_AT_ONCE = 1 << 15
_CACHED_WORDS = 1 << 16
_DEEPEST = 16


class Thing(NamedTuple):
    node: Node
    path: tuple[int, ...]
    """The things that lead to it from the example, and itself."""


class Test(NamedTuple):
    """A condition, with the things of a join that its own stand for."""

    condition: Refinement
    path: tuple[int, ...]
    about: int | None
    """The thing whose rows the condition is over. None if it is over the join's."""


class Extension(NamedTuple):
    """A join that is yet to be built."""

    shape: object
    """The same for joins that differ only in the order of their things."""
    things: tuple[Thing, ...]
    rows: float
    """For each example, on average."""


def _fan_out(node: Node) -> Ints:
    return np.bincount(node.owner, minlength=len(node.parent or ()))


class Join:
    """The bindings of some things for each example. Thing 0 is the example."""

    def __init__(self, things: tuple[Thing, ...], rows: Sequence[Ints]) -> None:
        self.things, self._rows = things, rows
        """For each thing, its node's row in each of the join's."""
        self.bits = sum(thing.node.bits for thing in things)
        self.n_examples = len(things[0].node)
        counts = np.bincount(rows[0], minlength=self.n_examples)
        self._order = np.argsort(-counts, kind="stable")
        self._counts = counts
        self._heights = np.maximum(counts[self._order[::64]], 1)
        self._edges: list[int] = [0, *np.cumsum(self._heights).tolist()]
        self.n_words = self._edges[-1]

    @classmethod
    def of(cls, root: Node) -> Join:
        return cls((Thing(root, (0,)),), [root.examples])

    @cached_property
    def extensions(self) -> list[Extension]:
        """Each node that could be added below a thing, the smallest join first."""
        found = []
        for at, thing in enumerate(self.things):
            for node in thing.node.children:
                if not node.is_local:
                    things = (*self.things, Thing(node, (*thing.path, len(self.things))))
                    rows = int(_fan_out(node)[self._rows[at]].sum())
                    found.append(Extension(_shape(things), things, rows / self.n_examples))
        return sorted(found, key=lambda extension: extension.rows)

    def extended(self, extension: Extension) -> Join | None:
        """The join with one more thing, or None if that would be too large."""
        if not 0 < extension.rows <= min(MOST_ROWS, 64 * MOST_WORDS / self.n_examples):
            return None
        node, (*_, at, _) = extension.things[-1]
        sizes = _fan_out(node)
        counts = sizes[self._rows[at]]
        old, new = spread((np.cumsum(sizes) - sizes)[self._rows[at]], counts)
        join = Join(extension.things, [*(rows[old] for rows in self._rows), new])
        return join if join.n_words <= MOST_WORDS else None

    @cached_property
    def _layout(self) -> tuple[Ints, Words]:
        """The row at each bit, and which bits have one."""
        examples = self._rows[0]
        rank = np.argsort(self._order)[examples]
        nth = np.arange(len(examples)) - (np.cumsum(self._counts) - self._counts)[examples]
        rows = np.full(64 * self.n_words, -1)
        rows[(np.array(self._edges)[rank // 64] + nth) * 64 + rank % 64] = np.arange(len(examples))
        return np.maximum(rows, 0), pack((rows >= 0)[:, None])[0]

    @property
    def everything(self) -> Words:
        return self._layout[1]

    def _packed(self, conditions: Sequence[Refinement], about: int | None) -> Words:
        """(words, conditions)."""
        if not conditions:
            return np.empty((self.n_words, 0), np.uint64)
        holds = np.stack([one.holds for one in conditions], 1)
        if about == 0:
            return np.repeat(self.by_example(holds).T, self._heights, axis=0)
        rows = self._layout[0] if about is None else self._rows[about][self._layout[0]]
        parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        return np.concatenate([pack(holds.take(part, axis=0)).T for part in parts])

    def by_example(self, table: Bools) -> Words:
        """(examples, columns) -> (columns, blocks)."""
        return pack(table[self._order])

    def _bindings(self, at: int) -> list[Binding]:
        node, path = self.things[at]
        return [binding.take(self._rows[at]).about(path) for binding in node.bindings]

    @cached_property
    def _own(self) -> tuple[list[Test], Words, Floats]:
        tests: list[Test] = []
        columns = [self._packed([], None)]
        for at, (node, path) in list(enumerate(self.things))[1:]:
            tests += (Test(one, path, at) for one in node.conditions)
            columns.append(self._packed(node.conditions, at))
        if across := distinct(self._across())[:MOST_CONDITIONS]:
            columns.append(self._packed(across, None))
            path = tuple(range(len(self.things)))
            tests += (Test(one._replace(holds=one.holds[:0]), path, None) for one in across)
        return tests, np.concatenate(columns, 1), np.array([t.condition.bits for t in tests])

    def _across(self) -> Iterator[Refinement]:
        """Conditions between things of which neither leads to the other."""
        pairs = [
            (a, b, path)
            for b, (_, path) in enumerate(self.things)
            for a in range(1, b)
            if a not in path
        ]
        bindings = [self._bindings(at) for at in range(len(self.things))] if pairs else []
        for a, b, path in pairs:
            shared = [key for at in path if at in self.things[a].path for key in bindings[at]]
            yield from between(bindings[a], bindings[b], [s for s in shared if not s.needs])

    def offering(self, further: Sequence[Test]) -> JoinTable:
        """The join's own tests and further ones, ready for a search."""
        return JoinTable(self, *self._own).extended(further)

    def columns(self, tests: Sequence[Test]) -> Words:
        """(words, tests), for tests that are all about one thing."""
        return self._packed([test.condition for test in tests], tests[0].about if tests else None)

    def covered(self, states: Words, columns: Words) -> Words:
        """(words, states) and (words, tests) -> (blocks, states, tests): examples with both."""
        found = np.zeros((len(self._heights), states.shape[1], columns.shape[1]), np.uint64)
        step = max(_CACHED_WORDS // found[0].size, 8)
        for block, (start, stop) in enumerate(pairwise(self._edges)):
            for at in range(start, stop, step):
                words = slice(at, min(at + step, stop))
                found[block] |= np.bitwise_or.reduce(states[words, :, None] & columns[words, None])
        return found

    def examples(self, state: Words) -> Bools:
        """(words,) -> (examples,): those with a row in the state."""
        holds = np.empty(self.n_examples, bool)
        blocks = np.bitwise_or.reduceat(state, self._edges[:-1])
        holds[self._order] = unpack(blocks, self.n_examples)
        return holds

    def body(self, tests: Sequence[Test]) -> Body:
        """The links and the tests as one body, each thing's literals together."""
        parts = []
        for index, test in enumerate(tests):
            body = _placed(test, index)
            last = max(variable.thing for variable in variables(body)) if test.about is None else 0
            parts.append((test.about or last or len(self.things), body))
        used = {variable.thing for _, body in parts for variable in variables(body)}
        needed = {
            step for at in used if 0 <= at < len(self.things) for step in self.things[at].path
        }
        stand_ins = {(self.things[at].node, self.things[at].path[:-1]) for at in needed}
        links = [
            (at, moved(node.body, path.__getitem__))
            for at, (node, path) in enumerate(self.things)
            if at in needed or (node, path[:-1]) not in stand_ins or self._leads(at)
        ]
        ordered = sorted([*links, *parts], key=lambda part: part[0])
        return tuple(dict.fromkeys(literal for _, body in ordered for literal in body))

    def _leads(self, at: int) -> bool:
        return any(at in path[:-1] for _, path in self.things)


def _placed(test: Test, index: int) -> Body:
    """A test's literals in a join. Its local variables get things that nothing else has."""
    path = test.path
    fresh = -_DEEPEST * (index + 1)
    return moved(test.condition.body, lambda at: path[at] if at < len(path) else fresh + at)


def _shape(things: Sequence[Thing], at: int = 0) -> tuple[object, ...]:
    below = (_shape(things, b) for b, (_, path) in enumerate(things) if path[-2:-1] == (at,))
    return id(things[at].node), *sorted(below)


class JoinTable(NamedTuple):
    """A join with the tests that a search may use."""

    join: Join
    tests: list[Test]
    columns: Words
    """(words, tests)."""
    bits: Floats

    def extended(self, further: Sequence[Test]) -> JoinTable:
        return JoinTable(
            self.join,
            [*self.tests, *further],
            np.concatenate([self.columns, self.join.columns(further)], 1),
            np.concatenate([self.bits, [test.condition.bits for test in further]]),
        )

    def state(self, chosen: Sequence[int]) -> Words:
        """(words,): the rows in which all the chosen tests hold."""
        rows: Words = np.bitwise_and.reduce(self.columns[:, list(chosen)], axis=1)
        return rows & self.join.everything

    def openings(self) -> list[tuple[int, ...]]:
        """Conjunctions to start from, since they may tell nothing until a further test is added:
        none, that the things differ, and each relation between two of them."""
        apart, related = [], []
        for at, (one, _, about) in enumerate(self.tests):
            match one.body if about is None else ():
                case [BuiltIn(Variable(_, 0), "!=", Variable(_, 0))]:
                    apart.append(at)
                case [Atom(negated=False)]:
                    related.append((at,))
        return list(dict.fromkeys([(), tuple(apart), *related]))
