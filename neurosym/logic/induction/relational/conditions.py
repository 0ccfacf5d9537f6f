"""What a rule can ask about its variables, and how many bits it takes to say so."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, product
from math import log2
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Array, Bools, Floats, Ints, evenly
from neurosym.logic.induction.relational.clauses import (
    ANY,
    Atom,
    Body,
    BuiltIn,
    Literal,
    Term,
    Variable,
    moved,
    variables,
)
from neurosym.logic.induction.relational.database import MISSING, Argument, Database, Relation

NEGATION_BITS = OPERATOR_BITS = 2.0
MOST_CUTS = 16
"""Cut points that a search starts with. The best rule's are then refined."""
MOST_CONSTANTS = 128
MOST_ASSIGNMENTS = 2000
"""Ways to fill the arguments of one predicate."""


def literal_bits(database: Database) -> float:
    """The price of a literal: its predicate or operator, and its variables."""
    return log2(len(database.relations) + 4) + 1


@dataclass(frozen=True, eq=False)
class Binding:
    """A variable, and its value in each row of a table."""

    variable: Variable
    argument: Argument
    """Where its values come from."""
    codes: Ints
    database: Database
    is_entity: bool
    """It stands for a thing that has others of its own, and not for a colour or a size."""
    is_ordered: bool
    needs: Body = ()
    """The atoms that give an attribute its value, such as `size(B,V)`."""

    @cached_property
    def numbers(self) -> Floats:
        return self.database.numbers[self.codes]

    @cached_property
    def known(self) -> Bools:
        return np.not_equal(self.codes, MISSING)

    def take(self, rows: Ints) -> Binding:
        return replace(self, codes=self.codes[rows])

    def about(self, things: Sequence[int]) -> Binding:
        """The same variable, with thing i called `things[i]`."""
        variable = Variable(things[self.variable.thing], self.variable.nth)
        return replace(self, variable=variable, needs=moved(self.needs, things.__getitem__))


class Refinement(NamedTuple):
    """A few literals that a search adds in one step, and the rows in which they hold."""

    body: Body
    bits: float
    holds: Bools
    finer: Callable[[], list[Refinement]] | None = None
    """For a cut point, the same condition at those between its neighbours."""

    def take(self, rows: Ints) -> Refinement:
        """The same condition over other rows."""
        finer = self.finer
        return self._replace(
            holds=self.holds[rows], finer=finer and (lambda: [one.take(rows) for one in finer()])
        )


def condition(literal: Literal, about: Iterable[Binding], holds: Bools, bits: float) -> Refinement:
    """A literal after the atoms that its variables need, each of which adds to its price."""
    about = list(about)
    needs = tuple(dict.fromkeys(atom for binding in about for atom in binding.needs))
    return Refinement((*needs, literal), bits + len(needs) * literal_bits(about[0].database), holds)


def distinct(conditions: Iterable[Refinement]) -> list[Refinement]:
    """The cheapest of those that hold in the same rows, but for those that hold in all or none."""
    kept: dict[bytes, Refinement] = {}
    for one in sorted(conditions, key=lambda one: one.bits):
        if 0 < np.count_nonzero(one.holds) < len(one.holds):
            kept.setdefault(np.packbits(one.holds).tobytes(), one)
    return list(kept.values())


def cuts(
    values: Array, make: Callable[[str, str, Bools, float], Refinement]
) -> Iterator[Refinement]:
    """`<=` and `>=` at a number's values. `make` takes the operator, bound, rows and price."""
    levels = np.unique(values[~np.isnan(values)])
    bits = log2(2 * max(len(levels), 1)) + OPERATOR_BITS

    def at(operator: str, places: Ints, end: int) -> list[Refinement]:
        found = []
        for index, place in enumerate(places.tolist()):
            level = levels[place + (operator == ">=")]
            holds = values <= level if operator == "<=" else values >= level
            near = np.arange(
                places[index - 1] + 1 if index else max(2 * place - places[:2][-1], 0),
                places[index + 1] if index + 1 < len(places) else end,
            )
            finer = partial(at, operator, evenly(near, 2 * MOST_CUTS), near[-1] + 1)
            one = make(operator, str(int(level)), holds, bits)
            found.append(one._replace(finer=finer) if len(near) > 1 else one)
        return found

    places = evenly(np.arange(len(levels) - 1), MOST_CUTS)
    for operator in "<=", ">=":
        yield from at(operator, places, len(levels) - 1)


def of_value(binding: Binding, examples: Ints) -> Iterator[Refinement]:
    """Constants and cut points. A constant that only one example has would merely name it."""
    price, variable = literal_bits(binding.database), binding.variable

    def compared(operator: str, bound: str, holds: Bools, bits: float) -> Refinement:
        return condition(BuiltIn(variable, operator, bound), [binding], holds, bits)

    one_example = np.zeros(binding.codes.max(initial=0) + 1, examples.dtype)
    one_example[binding.codes] = examples
    others = np.bincount(binding.codes[one_example[binding.codes] != examples], minlength=1)
    others[MISSING] = 0
    shared = np.flatnonzero(others)
    in_head = not (variable.thing or binding.needs)
    bits = log2(len(binding.argument.constants)) + price * in_head
    if not (binding.is_ordered and len(shared) > 2 * MOST_CUTS):
        for code in shared[np.argsort(-others[shared], kind="stable")[:MOST_CONSTANTS]].tolist():
            constant, same = binding.database.constants[code], binding.codes == code
            yield compared("=", constant, same, bits + binding.is_ordered * (OPERATOR_BITS + 1))
            yield compared(
                "!=", constant, binding.known & ~same, bits + OPERATOR_BITS + NEGATION_BITS
            )
    if binding.is_ordered:
        yield from cuts(binding.numbers, compared)


def comparisons(left: Binding, right: Binding) -> Iterator[Refinement]:
    """Equality, order and succession of two variables of one type."""
    if not (left.argument.fits(right.argument) and right.argument.fits(left.argument)):
        return
    alike = left.argument is right.argument
    price = literal_bits(left.database) * (1 if alike else 1.5)

    def compared(operator: str, holds: Bools, bits: float, offset: int = 0) -> Refinement:
        literal = BuiltIn(left.variable, operator, right.variable, offset)
        return condition(literal, [left, right], holds, bits)

    same, known = left.codes == right.codes, left.known & right.known
    yield compared("=", same & known, price / 2)
    if same.any():
        yield compared("!=", ~same & known, price / 2 + NEGATION_BITS)
    if left.is_ordered and right.is_ordered:
        difference = left.numbers - right.numbers
        yield compared("<", difference < 0, price)
        yield compared(">", difference > 0, price)
        yield compared("<=", difference <= 0, price + 1)
        yield compared(">=", difference >= 0, price + 1)
        if alike:
            yield compared("=", difference == 1, price + 1, 1)
            yield compared("=", difference == -1, price + 1, -1)


class Mode(NamedTuple):
    """A predicate with variables in some of its arguments. The others are free."""

    relation: Relation
    inputs: dict[int, Binding]

    def atom(self, outputs: Sequence[Term] = (), negated: bool = False) -> Atom:
        free = iter(outputs)
        terms = (
            self.inputs[at].variable if at in self.inputs else next(free, ANY)
            for at in range(len(self.relation.arguments))
        )
        return Atom(self.relation.name, tuple(terms), negated)

    @property
    def outputs(self) -> list[int]:
        return [at for at in range(len(self.relation.arguments)) if at not in self.inputs]

    def lookup(self) -> tuple[Ints, Ints, Ints]:
        return self.relation.lookup(tuple(self.inputs), [b.codes for b in self.inputs.values()])

    def conditions(self, counts: Ints) -> Iterator[Refinement]:
        """That some fact fits, and that none does."""
        about = list(self.inputs.values())
        price, none = literal_bits(about[0].database), counts == 0
        yield condition(self.atom(), about, ~none, price)
        for binding in about:
            none = none & binding.known if binding.needs else none
        yield condition(self.atom(negated=True), about, none, price + NEGATION_BITS)


def modes(required: Sequence[Sequence[Binding]], others: Sequence[Binding]) -> Iterator[Mode]:
    """Each way to put variables into a predicate that uses one of every `required` group.

    Where arguments stay free, several inputs must all be entities, or set by the thing's own atom.
    """
    available = [*(binding for group in required for binding in group), *others]
    for relation in available[0].database.relations:
        if len(relation.arguments) < len(required):
            continue
        fitting = [[b for b in available if b.argument.fits(a)] for a in relation.arguments]
        keys = [[None, *(b for b in some if b.is_entity or not b.needs)] for some in fitting]
        choices: list[Iterable[Sequence[Binding | None]]] = [product(*keys), product(*fitting)]
        for at, some in enumerate(fitting):
            choices.append([*[None] * at, b, *[None] * (len(fitting) - at - 1)] for b in some)
        for chosen in {tuple(c): 0 for way in choices for c in islice(way, MOST_ASSIGNMENTS)}:
            inputs = {at: binding for at, binding in enumerate(chosen) if binding}
            used = set(inputs.values())
            if len(used) == len(inputs) and not any(map(used.isdisjoint, required)):
                yield Mode(relation, inputs)


def between(
    left: Sequence[Binding], right: Sequence[Binding], shared: Sequence[Binding]
) -> Iterator[Refinement]:
    """What can be asked of two groups of variables together."""
    for pair in product(left, right):
        yield from comparisons(*pair)
    for mode in modes([left, right], shared):
        if (counts := mode.lookup()[1]).any():
            yield from mode.conditions(counts)


def is_simple(one: Refinement) -> bool:
    """Whether it can stand inside a count: a named property or a constant, and nothing local."""
    last = one.body[-1]
    named = isinstance(last, Atom) or (isinstance(last, BuiltIn) and last.operator == "=")
    return named and len({variable.thing for variable in variables(one.body)}) == 1
