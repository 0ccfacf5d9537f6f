"""From background facts and examples to a relational theory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosym.core import stats
from neurosym.core.arrays import Bools
from neurosym.core.errors import InputError, LimitError
from neurosym.logic.induction.relational.clauses import ANY, Atom, Variable, Writer, size
from neurosym.logic.induction.relational.covering import Covering, Rules
from neurosym.logic.induction.relational.database import Database, Tuples
from neurosym.logic.induction.relational.nodes import MOST_ROWS, Node
from neurosym.logic.induction.relational.reading import (
    LabelledAtoms,
    Program,
    read_background,
    read_examples,
)
from neurosym.logic.induction.relational.search import Space
from neurosym.logic.induction.relational.theory import RelationalRule, RelationalTheory
from neurosym.logic.knowledge.sandbox import LIMITS, Limits

MOST_EXAMPLES = 20_000
"""More are sampled."""
MOST_PREDICATES, MOST_ARITY = 1000, 12
FEW_EXAMPLES = 30
"""With fewer, none is held out, and a rule or two that fit exactly are given with a caution."""


def induce_relational(
    background: Program,
    examples: Program,
    *,
    held_out: Program | None = None,
    seed: int = 0,
    limits: Limits = LIMITS,
) -> RelationalTheory:
    """Learn first-order rules that derive the `pos(ATOM)` examples and not the `neg(ATOM)` ones.

    Each argument is ASP: a file, a text, or a list of those. Types and modes are inferred from the
    facts. Fidelity is measured on the `held_out` examples. Without those it is measured on a fifth
    of `examples`, which may then still revise the rules.
    """
    facts, given = read_background(background, limits), read_examples(examples, limits)
    testing = None if held_out is None else read_examples(held_out, limits)
    _check(facts, given)
    notes = []
    if (total := len(given.labels)) > MOST_EXAMPLES:
        rows = np.random.default_rng(seed).choice(total, MOST_EXAMPLES, replace=False).tolist()
        arguments, signs = zip(*((given.arguments[r], given.labels[r]) for r in rows), strict=True)
        given = LabelledAtoms(given.predicate, arguments, signs)
        notes.append(f"The search used {MOST_EXAMPLES:,} of the {total:,} examples, at random.")
    labels = np.array(given.labels)
    space = Space(Node(Database(facts, given.arguments)))
    apart = stats.folds(labels, 5, seed) == 0
    apart &= testing is None and len(labels) >= FEW_EXAMPLES
    fitted = _fit(space, labels, apart)
    theory = _written(space.root.database, given.predicate, fitted, labels, apart)
    theory = replace(theory, notes=(*notes, *_notes(space, fitted, labels)))
    if testing is None:
        return theory
    fidelity = theory.score(background, testing, limits)
    return replace(theory, fidelity=fidelity, held_out=len(testing.labels))


def _check(facts: Tuples, examples: LabelledAtoms) -> None:
    signature = examples.predicate, len(examples.arguments[0])
    if signature in facts:
        raise InputError(
            f"The background already has atoms of {signature[0]}/{signature[1]}, which is to be "
            "learnt. Take them out of it, or give the examples' predicate another name."
        )
    if len(set(examples.labels)) == 1:
        lacking = "neg" if examples.labels[0] else "pos"
        raise InputError(f"There is no {lacking}(...) example. Rules need both pos and neg ones.")
    if len(facts) > MOST_PREDICATES:
        raise LimitError(
            f"The background has {len(facts):,} predicates; the limit is {MOST_PREDICATES:,}."
        )
    for name, arity in *facts, signature:
        if arity > MOST_ARITY:
            raise LimitError(f"{name} has {arity} arguments; the limit is {MOST_ARITY}.")


class _Fitted(NamedTuple):
    rules: Rules
    before: Bools
    """What was derived before the held-out examples were used."""
    covered: Bools
    unproven: bool = False


def _fit(space: Space, labels: Bools, apart: Bools) -> _Fitted:
    covering, everything = Covering(space, labels), np.ones_like(labels)
    before = covering.covered(rules := covering.fit(~apart))
    if (before != labels)[apart].any():
        rules = covering.fit(everything)
    if len(labels) < FEW_EXAMPLES and (before != labels).any():
        exact = Covering(space, labels, weight=16).fit(everything)
        if len(exact) <= 2 and (covering.covered(exact) == labels).all():
            return _Fitted(exact, labels, labels, unproven=True)
    return _Fitted(rules, before, covering.covered(rules))


def writer_for(database: Database, predicate: str) -> Writer:
    """A writer whose helper predicates are not among the background's."""
    head = Atom(predicate, tuple(Variable(0, at) for at in range(len(database.head))))
    prefix = predicate.lstrip("-")
    while any(
        relation.name.startswith((f"{prefix}_argument", f"{prefix}_exception"))
        for relation in database.relations
    ):
        prefix += "_"
    return Writer(head, [_domain(database, at) for at in range(len(head.terms))], prefix)


def _domain(database: Database, at: int) -> list[Atom]:
    """Atoms that give the values of one argument of the head: a single one, if any has them all."""
    wanted, atoms = database.head[at], []
    lacking = wanted.constants
    for relation in sorted(database.relations, key=lambda relation: len(relation.arguments)):
        for place, argument in enumerate(relation.arguments):
            if (
                wanted.fits(argument)
                and (has := np.isin(wanted.constants, argument.constants)).any()
            ):
                terms = (
                    Variable(0, at) if p == place else ANY for p in range(len(relation.arguments))
                )
                atoms.append(Atom(relation.name, tuple(terms)))
                if has.all():
                    return atoms[-1:]
                lacking = np.setdiff1d(lacking, argument.constants)
    return [*atoms, *(Atom("", (database.constants[code],)) for code in lacking)]


def _written(
    database: Database, predicate: str, fitted: _Fitted, labels: Bools, apart: Bools
) -> RelationalTheory:
    writer = writer_for(database, predicate)
    rules = [
        RelationalRule(
            writer.rule(rule.body), int(rule.covers.sum()), float(labels[rule.covers].mean())
        )
        for rule in sorted(fitted.rules, key=lambda rule: -rule.covers.sum())
    ]
    right = (fitted.before == labels)[apart]
    return RelationalTheory(
        predicate,
        len(database.head),
        tuple(rules),
        tuple(writer.helpers),
        size=sum(size(writer.closed(rule.body)) for rule in fitted.rules),
        examples=len(labels),
        training_fidelity=float((fitted.covered == labels).mean()),
        fidelity=stats.proportion(right.sum(), len(right)) if len(right) else None,
        held_out=len(right),
        baseline=float(max(labels.mean(), 1 - labels.mean())),
        revised=bool(len(right) and (fitted.before != fitted.covered).any()),
    )


def _notes(space: Space, fitted: _Fitted, labels: Bools) -> Iterator[str]:
    if fitted.unproven:
        yield f"The rules fit exactly, but {len(labels)} examples are too few to rule out chance."
    if space.too_large and (fitted.covered != labels).any():
        yield (
            f"{space.too_large} ways to join the facts were left out for their size: "
            f"over {MOST_ROWS:,} rows an example, or too many in all."
        )
    if fitted.rules:
        return
    database = space.root.database
    if not space.root.conditions and not space.root.children:
        example = ", ".join(database.constants[code] for code in database.examples[0])
        yield (
            "No fact tells the examples apart. Check that the background speaks of their "
            f"arguments, spelt the same way: {example}."
        )
    else:
        yield (
            f"No rule tells the {labels.sum():,} positive examples from the {(~labels).sum():,} "
            "negative ones better than chance would. The facts may lack what decides the label, or "
            "the rule may need more examples, recursion or arithmetic."
        )
