"""A user's knowledge base: checked once, then read as rules over the concepts at hand."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from neurosym.core.arrays import Array, Bools, pack
from neurosym.core.asp import Atom
from neurosym.core.errors import InputError
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.core.theory import Rule
from neurosym.logic.knowledge import grounding, sandbox, sources
from neurosym.logic.knowledge.propositions import Nogood, Propositions, Translation
from neurosym.logic.knowledge.sandbox import LIMITS, Limits
from neurosym.logic.knowledge.sources import Source
from neurosym.logic.knowledge.statements import CLASS, HOLDS, Statement, local


@dataclass(frozen=True, eq=False)
class Knowledge:
    """ASP statements about concepts and classes. It is false when it is empty."""

    sources: tuple[Source, ...] = ()
    statements: tuple[Statement, ...] = field(default=(), repr=False)
    facts: tuple[Atom, ...] = field(default=(), repr=False)
    """What follows from the base alone."""
    limits: Limits = LIMITS

    @classmethod
    def from_text(cls, text: str, name: str = "<text>", limits: Limits = LIMITS) -> Knowledge:
        """Read and check a program given as text."""
        return _checked(tuple(sources.expand(Source(name, text), Path(), set())), limits)

    def __bool__(self) -> bool:
        return bool(self.statements)

    def __repr__(self) -> str:
        return f"<Knowledge: {len(self.statements)} statements>"

    @property
    def text(self) -> str:
        """The whole base as one program that needs no other file."""
        return "\n".join(f"{source.text.rstrip()}\n" for source in self.sources)

    @cached_property
    def local(self) -> list[bool]:
        """Which statements are about any one sample, or about none."""
        return local(self.statements)

    def ground(
        self, concepts: Iterable[str], classes: Iterable[str] = (), atoms: Iterable[Atom] = ()
    ) -> Propositions:
        """Definitions, class rules and nogoods for samples that have these concepts.

        `classes` adds to those that the base names; `atoms` are further facts, such as evidence.
        """
        if not self:
            return _NOTHING
        return _ground(self, tuple(concepts), tuple(classes), tuple(atoms))

    def definitions(self, concepts: Iterable[str]) -> tuple[Rule, ...]:
        """The derived concepts, in order of application."""
        return self.ground(concepts).definitions

    def nogoods(self, concepts: Iterable[str], classes: Iterable[str] = ()) -> tuple[Nogood, ...]:
        """The constraints. Their terms may be derived concepts."""
        return self.ground(concepts, classes).nogoods

    @property
    def forbidden(self) -> frozenset[str]:
        """Concepts that no theory may cite. See `ground` for those that depend on evidence."""
        return Propositions(atoms=self.facts).forbidden

    def atoms(
        self, predicate: str, concepts: Iterable[str] = (), atoms: Iterable[Atom] = ()
    ) -> tuple[tuple[str | int, ...], ...]:
        """The arguments of each fact of a predicate. Give `concepts` if rules read `concept/1`."""
        names = tuple(concepts)
        facts = self.ground(names, (), atoms).atoms if names else self.facts
        return tuple(atom[1:] for atom in facts if atom[0] == predicate)

    def derive(self, facts: Facts, *, helpers: bool = False) -> Facts:
        """The facts with all that follows from them: new concepts, and more of the old ones.

        `helpers` keeps the columns of counts and other predicates, which nogoods may cite.
        """
        said = self.ground(facts.concepts, (), facts.atoms)
        return closed(facts, said.definitions, frozenset() if helpers else said.helpers)


Kb = Knowledge | PathLike | Sequence[Knowledge | PathLike] | None
"""Whatever `load_knowledge` takes."""

_NOTHING, _EMPTY = Propositions(), Knowledge()


def load_knowledge(kb: Kb = None, limits: Limits = LIMITS) -> Knowledge:
    """Read and check a `.lp` file, a shipped base such as `"birds"`, or several of them."""
    if isinstance(kb, Knowledge):
        return kb
    found: list[Source] = []
    seen: set[Path] = set()
    for part in [kb] if isinstance(kb, str | os.PathLike) else kb or ():
        if isinstance(part, str) and (":-" in part or part.rstrip().endswith(").")):
            raise InputError("`kb` takes a file's name. For text, use `Knowledge.from_text`.")
        found += part.sources if isinstance(part, Knowledge) else sources.read(part, seen)
    distinct = {source.text.strip(): source for source in found}
    return _checked(tuple(distinct.values()), limits) if found else _EMPTY


@lru_cache(maxsize=16)
def _checked(found: tuple[Source, ...], limits: Limits) -> Knowledge:
    reply = sandbox.run(grounding.read, limits, found)
    statements = tuple(map(Statement.restore, reply["statements"]))
    return Knowledge(found, statements, tuple(map(tuple, reply["atoms"])), limits)


@lru_cache(maxsize=32)
def _ground(
    base: Knowledge, concepts: tuple[str, ...], classes: tuple[str, ...], atoms: tuple[Atom, ...]
) -> Propositions:
    verdicts = list(zip(base.statements, base.local, strict=True))
    kept = [statement for statement, is_local in verdicts if is_local]
    read = {atom.predicate for statement in kept for atom in statement.body}
    evidence = [atom for atom in atoms if atom[0] in read]
    reply = sandbox.run(grounding.on_one_sample, base.limits, kept, concepts, classes, evidence)
    said = Translation(reply, [statement.source for statement in kept], set(concepts)).result()
    beyond = [
        statement.source
        for statement, is_local in verdicts
        if not is_local
        if statement.kind == "constraint" or {a.signature for a in statement.heads} & {HOLDS, CLASS}
    ]
    return replace(
        said, atoms=tuple(map(tuple, reply["atoms"])), left_out=(*beyond, *said.left_out)
    )


def closed(facts: Facts, definitions: Sequence[Rule], hidden: frozenset[str]) -> Facts:
    """Apply definitions in order, and leave the `hidden` heads out of the result."""
    if not definitions:
        return facts
    rows, position = len(facts), {name: at for at, name in enumerate(facts.concepts)}
    derived: dict[str, Bools] = {}
    percent: dict[str, Array] = {}

    def column(name: str) -> Bools:
        return derived[name] if name in derived else facts.column(name)

    def belief(name: str) -> Array:
        given: Array = facts.confidence  # type: ignore[assignment]
        return percent[name] if name in percent else given[:, position[name]]

    for head in dict.fromkeys(rule.head for rule in definitions if rule.head not in position):
        derived[head], percent[head] = np.zeros(rows, bool), np.zeros(rows, np.uint8)
    for rule in definitions:
        fires = rule.fires(column, rows)
        if facts.confidence is not None:
            beliefs = [
                belief(name) if value else 100 - belief(name) for name, value, _ in rule.terms
            ]
            percent[rule.head] = np.maximum(belief(rule.head), _belief(rule, beliefs, fires))
        derived[rule.head] = column(rule.head) | fires
    new = [name for name in derived if name not in position and name not in hidden]
    position |= {name: at for at, name in enumerate(new, len(position))}
    bits = np.pad(facts.bits, [(0, len(new)), (0, 0)])
    confidence = (
        None if facts.confidence is None else np.pad(facts.confidence, [(0, 0), (0, len(new))])
    )
    for name in derived.keys() & position.keys():
        bits[position[name]] = pack(derived[name][:, None])[0]
        if confidence is not None:
            confidence[:, position[name]] = percent[name]
    return replace(facts, concepts=tuple(position), bits=bits, confidence=confidence)


def _belief(rule: Rule, literals: Sequence[Array], fires: Bools) -> Array:
    """A conjunction is as sure as its weakest literal; a count, as its least certain one."""
    percent = np.array([np.full(len(fires), 100), *literals], np.uint8)
    if rule.high is None and rule.low == sum(term.weight for term in rule.terms):
        sure = percent.min(axis=0)
    else:
        sure = np.maximum(percent, 100 - percent).min(axis=0)
        sure = np.where(fires, sure, 100 - sure)
    belief: Array = np.where(fires, sure, np.minimum(sure, 49))
    return belief
