"""From the user's data and knowledge to a `LearningTask`: what may be cited, and at what price."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from math import log2

import numpy as np

from neurosym.core.arrays import Bools, Floats, pack
from neurosym.core.columns import TRUTH, match_name, spelled
from neurosym.core.errors import listing, unknown
from neurosym.core.facts import OTHER, Facts
from neurosym.core.theory import Rule
from neurosym.logic.induction.problem import RULE_BITS, Problem
from neurosym.logic.induction.task import LearningTask, barred, opposites
from neurosym.logic.induction.training_set import TrainingSet
from neurosym.logic.knowledge.base import Knowledge, closed
from neurosym.logic.knowledge.propositions import Propositions
from neurosym.logic.knowledge.statements import CLASS, HOLDS, Pattern, Signature, unquote

_NEGATION_BITS = RULE_BITS
"""So that `a :- p. a :- q.` is shorter than `b :- not p, not q.`"""
_DEFAULT_BITS = 3.0
"""Spent on a default other than `other`, or than false where the target is Boolean."""
_UNUSED_FACTOR = 2.0
"""On the price of a concept that the network was shown not to use."""
_PREFERENCE = 0.03
"""Bits a row on the price of a concept that is not preferred: up to a point of fidelity."""


def prepare(
    training: TrainingSet,
    knowledge: Knowledge,
    forbid: Collection[str],
    default: Hashable = None,
    prefer: Collection[str] = (),
    every_class: bool = False,
) -> LearningTask:
    facts, tests = training.features.facts, training.features.tests
    said = knowledge.ground(facts.concepts, training.names, facts.atoms)
    classes = tuple(dict.fromkeys([*training.names, *(rule.head for rule in said.rules)]))
    bars = {
        k: found
        for k, name in enumerate(classes)
        if (found := [n.terms for n in said.nogoods if n.classes and n.applies_to(name)])
    }
    vetoes = [Rule(barred(classes[k]), bar, len(bar)) for k in bars for bar in bars[k]]
    whole = closed(facts, (*said.definitions, *vetoes), frozenset())
    rows = len(facts)
    allowed, open_ = np.ones((len(classes), 1), bool).repeat(rows, 1), np.ones(rows, bool)
    for k in bars:
        allowed[k] = ~whole.column(barred(classes[k]))
    if bars:  # No theory may get a row right whose own class is ruled out.
        open_ &= allowed[training.codes, np.arange(rows)]
    for rule in said.rules:
        open_ &= ~rule.fires(whole.column, rows)

    columns = {name: tests[name].column if name in tests else name for name in whole.concepts}
    hidden = (
        _forbidden(columns, forbid, said, training.unread)
        | said.helpers
        | {rule.head for rule in vetoes}
    )
    usable = [at for at, name in enumerate(whole.concepts) if name not in hidden]
    concepts = tuple(whole.concepts[at] for at in usable)
    siblings = Counter(columns[name] for name in concepts)
    unused = {atom[1] for atom in facts.atoms if atom[0] == "unused"}
    naming = log2(2 * max(len(siblings), 2))
    price = np.array([naming + 0.5 * log2(siblings[columns[name]]) for name in concepts])
    preferred = _named(columns, prefer, training.unread) or set(columns)
    preferred |= {rule.head for rule in said.definitions}
    price *= [_UNUSED_FACTOR if name in unused else 1 for name in concepts]
    price = training.copies * price + [_PREFERENCE * rows * (n not in preferred) for n in concepts]
    reversible = opposites(training.features)
    negation = [_NEGATION_BITS * (name not in reversible) for name in concepts]
    ruled = {rule.head for rule in said.rules} | {name for name in classes if name.lower() == OTHER}
    place = {column: at for at, column in enumerate(siblings)}
    problem = Problem(
        bits=whole.bits if len(usable) == len(whole.concepts) else whole.bits[usable],
        price=np.column_stack([price, price + negation]).ravel(),
        column=np.array(
            [
                place[columns[n]] if columns[n] in training.features.numbers else -1 - at
                for at, n in enumerate(concepts)
            ],
            np.int64,
        ),
        labels=training.codes,
        members=np.concatenate([pack((training.codes == k)[:, None]) for k in range(len(classes))]),
        allowed=pack(allowed.T),
        bound=frozenset(bars),
        default_price=_default_price(classes, default),
        rows=pack(open_[:, None])[0],
        copies=training.copies,
        described=frozenset(
            k for k, name in enumerate(classes) if every_class and name not in ruled
        ),
        residual=frozenset(k for k, name in enumerate(classes) if _is_residual(name)),
    )
    notes = (*training.features.notes, *_cautions(said, whole, allowed))
    if strangers := _strangers(knowledge, columns, classes):
        notes += (f"The knowledge names {listing(strangers)}, which the data does not have.",)
    return LearningTask(
        training, problem, concepts, classes, (*said.definitions, *vetoes), said.rules, bars, notes
    )


def _default_price(classes: tuple[str, ...], default: Hashable) -> Floats:
    if default is None:
        return np.array([_DEFAULT_BITS * (not _is_residual(name)) for name in classes])
    if spelled(default) not in classes:
        raise unknown("class", default, classes)
    return np.array([0 if name == spelled(default) else np.inf for name in classes])


def _is_residual(name: str) -> bool:
    return name.lower() == OTHER or TRUTH.get(name.lower()) is False


def _named(columns: dict[str, str], names: Iterable[str], unread: Iterable[str]) -> set[str]:
    """The concepts that are named, or that test a named column."""
    known = dict.fromkeys([*columns, *columns.values(), *unread])
    named: set[Hashable] = set()
    for name in names:
        if not (matches := [name] if name in known else match_name(known, name)):
            raise unknown("concept or column", name, known)
        named.update(matches)
    return {name for name, column in columns.items() if name in named or column in named}


def _forbidden(
    columns: dict[str, str], forbid: Iterable[str], said: Propositions, unread: Iterable[str]
) -> set[str]:
    """Concepts that are named, test a named column, or are derived from either."""
    known = [*columns, *columns.values()]
    present = [name for name in said.forbidden if match_name(known, name)]
    hidden = _named(columns, [*forbid, *present], unread)
    while (
        more := {r.head for r in said.definitions if any(t.concept in hidden for t in r.terms)}
        - hidden
    ):
        hidden |= more
    return hidden


def _strangers(
    knowledge: Knowledge, columns: dict[str, str], classes: Collection[str]
) -> list[str]:
    """Concepts and classes that the knowledge reads or forbids, but nothing gives: likely typos."""

    def named(atoms: Iterable[Pattern]) -> list[tuple[Signature, str]]:
        found = ((a.signature, a.arguments[1]) for a in atoms if a.signature in (HOLDS, CLASS))
        return [(kind, unquote(name)) for kind, name in found if name.startswith('"')]

    known = {(HOLDS, name) for name in columns} | {(CLASS, name) for name in classes}
    known.update(named(atom for statement in knowledge.statements for atom in statement.heads))
    read = named(atom for statement in knowledge.statements for atom in statement.body)
    strangers = {name for kind, name in read if (kind, name) not in known}
    for name in knowledge.forbidden:
        if not match_name([*columns, *columns.values()], name):
            strangers.add(name)
    return sorted(strangers)


def _cautions(said: Propositions, facts: Facts, allowed: Bools) -> Iterable[str]:
    if said.left_out:
        yield f"Not applied, as they look beyond one sample's concepts: {listing(said.left_out)}."
    for nogood in said.nogoods:
        if not nogood.classes and (rows := nogood.broken(facts.column, len(facts), None).sum()):
            yield f"The concepts of {rows} rows break the constraint {nogood.source}."
    if said.nogoods and (rows := (~allowed.any(axis=0)).sum()):
        yield f"The constraints rule out every class in {rows} rows."
