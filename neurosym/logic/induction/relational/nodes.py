"""The things that a rule can speak of: an example, its cars, their loads, and so on.

A predicate that gives each thing at most one value is an attribute, and costs no rows. One that
gives several is a link to a further node. So modes need no declaring.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations
from math import log2

import numpy as np

from neurosym.core.arrays import Array, Bools, Ints, spread
from neurosym.logic.induction.relational.clauses import ANY, Body, Count, Variable
from neurosym.logic.induction.relational.conditions import (
    MOST_CUTS,
    NEGATION_BITS,
    OPERATOR_BITS,
    Binding,
    Mode,
    Refinement,
    comparisons,
    cuts,
    distinct,
    is_simple,
    literal_bits,
    modes,
    of_value,
)
from neurosym.logic.induction.relational.database import MISSING, NUMBER, Argument, Database

MOST_ROWS = 1000
"""Rows for each example, on average, in a node or a join."""
MOST_ATTRIBUTES = 160
MOST_LINKS = 48
MOST_CONDITIONS = 400
"""Of a node but the root, besides two for each predicate. The cheapest are kept."""
ATTRIBUTE_DEPTH = 2
"""An attribute of an attribute, such as the polarity of a drug's substituent."""
_FEW_VALUES = 32


class Node:
    """Every binding of a chain of links from the example. Thing i is at depth i of the chain."""

    def __init__(self, database: Database, parent: Node | None = None, link: Mode | None = None):
        self.database, self.parent = database, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.bindings: list[Binding] = []
        """This thing's variables: its link's first, then its attributes."""
        self.inherited: list[Binding] = []
        self.body: Body = ()
        """The literals that lead here from the parent."""
        self.bits = 0.0
        self.owner: Ints = np.arange(len(database.examples))
        """Each row's row in the parent, ascending."""
        self.examples: Ints = self.owner
        if parent and link:
            starts, counts, order = link.lookup()
            self.owner, facts = spread(starts, counts)
            self.examples = parent.examples[self.owner]
            self.inherited = [b.take(self.owner) for b in (*parent.bindings, *parent.inherited)]
            terms = [self._bind(link, at, order[facts]) for at in link.outputs]
            needs = (atom for binding in link.inputs.values() for atom in binding.needs)
            self.body = (*dict.fromkeys(needs), link.atom(terms))
            self.bits = (len(self.body) - 1) * literal_bits(database)
        else:
            for argument, codes in zip(database.head, database.examples.T, strict=True):
                self._add(argument, codes, ())
        self.keys = tuple(self.bindings)

    def __len__(self) -> int:
        return len(self.owner)

    def _add(self, argument: Argument, codes: Ints, needs: Body) -> Variable:
        n_values, n_examples = len(argument.constants), len(self.database.examples)
        is_head = not (self.depth or needs)
        few = n_values <= min(_FEW_VALUES, n_examples / 8)
        like_head = any(argument.type == head.type != NUMBER for head in self.database.head)
        is_entity = is_head or like_head or not (few or argument.is_quantity)
        is_ordered = argument.type == NUMBER and (argument.is_quantity or few)
        variable = Variable(self.depth, len(self.bindings))
        self.bindings.append(
            Binding(variable, argument, codes, self.database, is_entity, is_ordered, needs)
        )
        return variable

    def _same(self, codes: Ints) -> Binding | None:
        """A variable that already has these values, wherever there is one."""
        rows = np.flatnonzero(codes)
        for binding in *self.inherited, *self.bindings:
            if (
                binding.codes[rows[0]] == codes[rows[0]]
                and (binding.codes[rows] == codes[rows]).all()
            ):
                return binding
        return None

    def _bind(self, link: Mode, at: int, facts: Ints) -> Variable:
        codes = link.relation.rows[facts, at]
        known = self._same(codes)
        if known and not known.needs:
            return known.variable
        return self._add(link.relation.arguments[at], codes, ())

    @cached_property
    def _explored(self) -> tuple[list[Refinement], list[Mode]]:
        """Find the attributes. Gives the conditions on facts, and the links."""
        conditions: list[Refinement] = []
        links, done = [], 0
        while fresh := self.bindings[done:]:
            earlier, done = [*self.bindings[:done], *self.inherited], len(self.bindings)
            for mode in modes([fresh], earlier):
                starts, counts, order = mode.lookup()
                if not (most := counts.max()):
                    continue
                conditions += mode.conditions(counts)
                if most == 1 and mode.outputs:
                    self._attributes(mode, np.where(counts, order[starts * counts], -1))
                elif most > 1 and counts.sum() <= MOST_ROWS * len(self.database.examples):
                    links += [mode] * any(binding.is_entity for binding in mode.inputs.values())
        return conditions, links

    def _attributes(self, mode: Mode, facts: Ints) -> None:
        needs = tuple(dict.fromkeys(atom for b in mode.inputs.values() for atom in b.needs))
        if len(needs) >= ATTRIBUTE_DEPTH or len(self.bindings) >= MOST_ATTRIBUTES:
            return
        columns = np.where(facts[:, None] < 0, MISSING, mode.relation.rows[facts])
        new = [at for at in mode.outputs if not self._same(columns[:, at])]
        terms = [
            Variable(self.depth, len(self.bindings) + new.index(at)) if at in new else ANY
            for at in mode.outputs
        ]
        for at in new:
            self._add(mode.relation.arguments[at], columns[:, at], (*needs, mode.atom(terms)))

    @cached_property
    def plain(self) -> list[Refinement]:
        """The conditions that count nothing."""
        on_facts, _ = self._explored
        pairs = chain(
            combinations(self.bindings, 2), ((a, b) for a in self.bindings for b in self.inherited)
        )
        found = distinct(
            chain(
                on_facts,
                *(of_value(binding, self.examples) for binding in self.bindings),
                *(comparisons(*pair) for pair in pairs),
            )
        )
        return self._cheapest(found)

    @cached_property
    def children(self) -> list[Node]:
        """A node for each set of things that this one links to."""
        found: dict[bytes, Node] = {}
        links = sorted(self._explored[1], key=lambda link: (-len(link.inputs), len(link.outputs)))
        for link in links[:MOST_LINKS]:
            if (child := Node(self.database, self, link)).keys:
                found.setdefault(child._identity(), child)
        for child in found.values():
            child.bits += log2(len(found)) + OPERATOR_BITS
        return sorted(found.values(), key=lambda child: child.bits)

    def _identity(self) -> bytes:
        """The same for two links to the same things, whatever else their facts say of them."""
        keys = self.owner
        for binding in self.keys:
            keys = keys * len(self.database.constants) + binding.codes
            if np.diff(ordered := np.sort(keys)).all():
                break
        return ordered.tobytes()

    @cached_property
    def is_local(self) -> bool:
        """Whether it leads to another of the same few things, as `touches(B,C)` does among pieces.

        Then the link serves as a condition between two of those, and needs no join of its own.
        """
        if not (self.parent and self.parent.parent) or len(self.keys) > len(self.parent.keys):
            return False
        peers, radix = self.parent, len(self.database.constants)
        if len(peers) > 8 * len(self.parent.parent):
            return False
        mine = peers.owner[self.owner] * radix + self.keys[0].codes
        theirs = np.sort(peers.owner * radix + peers.keys[0].codes)
        return bool((theirs.take(np.searchsorted(theirs, mine), mode="clip") == mine).all())

    @cached_property
    def conditions(self) -> list[Refinement]:
        """The plain conditions and, near the example, counts of the things that it links to."""
        if self.depth > 1:
            return self.plain
        return self._cheapest(distinct(chain(self.plain, *map(self._counts, self.children))))

    def _cheapest(self, found: list[Refinement]) -> list[Refinement]:
        return found[: MOST_CONDITIONS + 2 * len(self.database.relations)] if self.parent else found

    def _counts(self, child: Node) -> Iterator[Refinement]:
        inner = [Refinement((), 0.0, np.ones(len(child), bool))]
        inner += filter(is_simple, child.plain) if self.parent else child.plain
        counts = totals(np.stack([one.holds for one in inner], 1), child.owner, len(self))
        keys = tuple(binding.variable for binding in child.keys)
        bodies = [(*child.body, *one.body) for one in inner]
        for one, body, column in zip(inner, bodies, counts.T, strict=True):
            yield from counting(keys, body, child.bits + one.bits, column, self)
        if self.parent:
            return
        named = [at for at, one in enumerate(inner) if not at or is_simple(one)][: 2 * MOST_CUTS]
        total, price = Variable(self.depth + 1, -1), literal_bits(self.database)
        for a, b in combinations(named, 2):
            bits = 2 * child.bits + inner[a].bits + inner[b].bits + price
            for operator, signs in _ORDERS.items():
                body = Count(keys, bodies[b], "=", total), Count(keys, bodies[a], operator, total)
                yield Refinement(body, bits, signs(counts[:, a], counts[:, b]))


_ORDERS = {
    "=": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}


def totals(holds: Bools, owner: Ints, n_owners: int) -> Ints:
    """(rows, columns) -> (owners, columns): in how many of its rows each column holds."""
    running = np.zeros((len(holds) + 1, holds.shape[1]), np.int32)
    np.cumsum(holds, axis=0, out=running[1:])
    return np.diff(running[np.searchsorted(owner, np.arange(n_owners + 1))], axis=0)


def counting(
    counted: Sequence[Variable], body: Body, bits: float, counts: Array, node: Node
) -> Iterator[Refinement]:
    """Conditions on how often a body holds: at all, never, at least, at most or just so often."""
    price, most = literal_bits(node.database), int(counts.max())

    def count(operator: str, bound: str, holds: Bools, more: float) -> Refinement:
        return Refinement((Count(tuple(counted), body, operator, bound),), bits + more, holds)

    if not most:
        return
    yield Refinement(body, bits, counts > 0)
    yield count("=", "0", counts == 0, NEGATION_BITS)
    if most > MOST_CUTS:
        yield from cuts(counts, count)
    for bound in range(1, (min(most, MOST_CUTS) if node.parent is None else min(most, 2)) + 1):
        more = price / 2 + 2 * log2(bound) + OPERATOR_BITS
        yield count("=", str(bound), counts == bound, more + 1)
        yield count("<=", str(bound), counts <= bound, more + 1)
        yield count(">=", str(bound + 1), counts > bound, more)
