"""Ground facts as integer tables, with what each argument holds inferred from the facts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints

Tuples = Mapping[tuple[str, int], Sequence[str]]
"""For each predicate and arity, the ASP text of its facts' arguments, one fact after another."""
MISSING = 0
"""The code of no constant."""
NUMBER = -1
"""The type of every argument that holds only integers."""
_RADIX = 2_097_169


@dataclass(frozen=True, eq=False)
class Argument:
    """One argument of a predicate."""

    type: int
    """Arguments that share a symbol have one type."""
    constants: Ints
    """The distinct codes that stand there."""
    is_quantity: bool
    """It holds numbers that measure a thing, not numbers that name one."""

    def fits(self, other: Argument) -> bool:
        """Whether a value from this argument may be looked up in the other.

        Numbers coincide by chance: the size 3 is not the scene 3.
        """
        mine, theirs = len(self.constants), len(other.constants)
        if self.type != other.type or self.is_quantity == other.is_quantity:
            return self.type == other.type
        return theirs <= max(4 * mine, 32) if self.is_quantity else mine <= 4 * theirs


@dataclass(frozen=True, eq=False)
class Relation:
    """The facts of one predicate."""

    name: str
    rows: Ints
    """(facts, arity) codes."""
    arguments: tuple[Argument, ...]
    n_constants: int
    _indexes: dict[tuple[int, ...], tuple[Ints, Ints]] = field(default_factory=dict)

    def lookup(self, inputs: tuple[int, ...], values: Sequence[Ints]) -> tuple[Ints, Ints, Ints]:
        """For `values` at `inputs`: each query's start and count, and the facts' order."""
        if inputs not in self._indexes:
            keys = _keys([self.rows[:, at] for at in inputs])
            order = np.argsort(keys, kind="stable")
            direct = np.arange(self.n_constants + 1)
            index = keys[order] if len(inputs) > 1 else np.searchsorted(keys[order], direct)
            self._indexes[inputs] = order, index
        (rows, table), keys = self._indexes[inputs], _keys(values)
        if len(inputs) == 1:
            starts = table[keys]
            return starts, table[keys + 1] - starts, rows
        starts = np.searchsorted(table, keys)
        return starts, np.searchsorted(table, keys, "right") - starts, rows


def _keys(columns: Sequence[Ints]) -> Ints:
    keys = columns[0]
    for column in columns[1:]:
        keys = keys * _RADIX + column
    return keys


class Database:
    """Background facts, and the examples' arguments in the same codes."""

    def __init__(self, facts: Tuples, examples: Sequence[Sequence[str]]) -> None:
        self.constants = list(dict.fromkeys(chain([""], *examples, *facts.values())))
        codes = {constant: code for code, constant in enumerate(self.constants)}

        def coded(texts: Sequence[str], arity: int) -> Ints:
            return np.array(list(map(codes.__getitem__, texts)), np.int64).reshape(-1, arity)

        self.examples = coded(list(chain(*examples)), len(examples[0]))
        signatures = sorted(signature for signature, texts in facts.items() if texts)
        tables = [_distinct(coded(facts[signature], signature[1])) for signature in signatures]
        *described, self.head = self._arguments([*tables, self.examples])
        self.relations = [
            Relation(name, rows, arguments, len(codes))
            for (name, _), rows, arguments in zip(signatures, tables, described, strict=True)
        ]

    @cached_property
    def numbers(self) -> Floats:
        """The value of each code, or NaN where it is no integer."""
        return np.array(
            [c if c.removeprefix("-").isdigit() else "nan" for c in self.constants], float
        )

    def _arguments(self, tables: Sequence[Ints]) -> list[tuple[Argument, ...]]:
        places = [(rows, at) for rows in tables for at in range(rows.shape[1])]
        constants = [np.flatnonzero(np.bincount(rows[:, at])) for rows, at in places]
        is_symbol: Bools = np.isnan(self.numbers)
        types = np.full(len(places), NUMBER)
        seen_in = np.full(len(is_symbol), NUMBER)
        for place, codes in enumerate(constants):
            if len(symbols := codes[is_symbol[codes]]):
                earlier = seen_in[symbols]
                types[np.isin(types, types[earlier[earlier != NUMBER]])] = place
                types[place] = seen_in[symbols] = place
        uses = np.bincount(np.concatenate(constants))

        def is_quantity(place: int) -> bool:
            (rows, at), codes = places[place], constants[place]
            if types[place] != NUMBER or rows is self.examples or rows.shape[1] == 1:
                return False
            is_key = len(codes) == len(rows) and np.mean(uses[codes] > 1) > 0.5
            others = _distinct(np.delete(rows, at, axis=1))
            names_examples = len(codes) > 32 and any(
                np.isin(column, codes).mean() > 0.75 for column in self.examples.T
            )
            return len(others) == len(rows) and not is_key and not names_examples

        found = iter(
            Argument(int(types[at]), constants[at], is_quantity(at)) for at in range(len(places))
        )
        return [tuple(next(found) for _ in range(rows.shape[1])) for rows in tables]


def _distinct(rows: Ints) -> Ints:
    return rows[np.unique(_keys(list(rows.T)), return_index=True)[1]]
