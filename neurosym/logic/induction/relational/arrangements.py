"""Arrangements: the parts of rules over objects, as concepts that flat rules can cite."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from neurosym.core.arrays import Bools
from neurosym.core.asp import term
from neurosym.core.objects import RELATIONS, Arrangement, Objects
from neurosym.logic.induction.relational.clauses import (
    Atom,
    Body,
    Count,
    Unless,
    Variable,
    rule_text,
    simplified,
    size,
    variables,
)
from neurosym.logic.induction.relational.covering import Covering
from neurosym.logic.induction.relational.database import Database
from neurosym.logic.induction.relational.naming import name_of, object_variables
from neurosym.logic.induction.relational.nodes import Node
from neurosym.logic.induction.relational.search import Space

MOST_ARRANGEMENTS = 12
MOST_LITERALS = 9
"""Of one arrangement: three objects, their categories, and three relations."""
_SAMPLE = Variable(0, 0)
_NEARLY_ALL = 0.95
_MOST_SEARCHED = 16
"""Objects of one picture. The rules that are found then apply to all."""


def find_arrangements(
    objects: Objects, flat: Sequence[Bools], targets: Sequence[Bools], both_sides: bool
) -> list[Arrangement]:
    """Learn rules for each target over the pictures' objects and the `flat` concepts' columns.

    With `both_sides` there are two targets, and the second is just the first's opposite.
    """
    space = space_of(objects, flat)
    found: dict[str, Arrangement] = {}
    for target in targets:
        covering = Covering(space, target)
        rules = covering.fit(np.ones_like(target))
        for rule in rules:
            found |= {one.name: one for one in parts_of(rule.body)}
        if both_sides and (covering.covered(rules) == target).mean() >= _NEARLY_ALL:
            break
    return list(found.values())[:MOST_ARRANGEMENTS]


def space_of(objects: Objects, flat: Sequence[Bools]) -> Space:
    """The rules that can be written over some objects and flat concepts."""
    objects = objects.largest(_MOST_SEARCHED)
    samples = [f"s{at}" for at in range(len(objects.known))]
    facts = {
        (name, len(columns)): list(chain(*zip(*columns, strict=True)))
        for name in ("picture", "object", *RELATIONS)
        if (columns := objects.arguments(name, samples))
    }
    pairs = zip(objects.ids(samples), map(term, objects.categories), strict=True)
    facts["category", 2] = list(chain(*pairs))
    for at, column in enumerate(flat):
        facts[f"concept{at}", 1] = [samples[row] for row in np.flatnonzero(column)]
    return Space(Node(Database(facts, [[sample] for sample in samples])))


def parts_of(body: Body) -> Iterator[Arrangement]:
    """The groups of literals that share objects, but for those that a flat concept could say."""
    groups: list[tuple[set[Variable], list[int]]] = []
    for at, literal in enumerate(body):
        if isinstance(literal, Unless):
            yield from parts_of(literal.body)
        elif own := set(variables([literal])) - {_SAMPLE}:
            met = [group for group in groups if group[0] & own]
            groups = [group for group in groups if group not in met]
            groups.append((own.union(*(g[0] for g in met)), [at, *chain(*(g[1] for g in met))]))
    for _, places in groups:
        part = tuple(body[at] for at in sorted(places))
        if len(part) == 1 and isinstance(count := part[0], Count):
            if (count.operator, count.bound) == ("=", "0"):
                part = count.body
            elif count.operator == "<=":
                part = (replace(count, operator=">=", bound=str(int(str(count.bound)) + 1)),)
        part = simplified(part, frozenset({_SAMPLE}))
        plain = all(isinstance(p, Atom) and p.predicate in ("object", "category") for p in part)
        if 2 * plain < size(part) <= MOST_LITERALS:
            yield _arrangement(part)


def _arrangement(body: Body) -> Arrangement:
    name = name_of(body)
    if _SAMPLE not in variables(body, inner=False):
        body = (Atom("picture", (_SAMPLE,)), *body)

    def rule(predicate: str, shown: Sequence[Variable], literals: Body) -> str:
        return rule_text(Atom(predicate, (_SAMPLE, term(name), *shown)), literals, first="S")

    if shown := object_variables(body):
        witnesses = [rule("witness", shown, body)]
    else:
        counts = (part for part in body if isinstance(part, Count))
        witnesses = [rule("counted", object_variables(c.body)[:1], c.body) for c in counts]
    return Arrangement(name, rule("holds", (), body), tuple(witnesses))
