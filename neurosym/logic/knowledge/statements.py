"""A program as statements that say which atoms they read and derive."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Signature = tuple[str, int]
HOLDS, CLASS = ("holds", 2), ("class", 2)
OBSERVED = frozenset({("label", 2), ("predicted", 2), ("confidence", 3)})
"""What is known of a sample besides its concepts."""
PER_SAMPLE = OBSERVED | {("sample", 1), HOLDS, CLASS}
TAG, ANSWER = "__rule", "__answer"


class Pattern(NamedTuple):
    """An atom as written. Each argument is a constant, a variable, or `_` for any other term."""

    predicate: str
    arguments: tuple[str, ...]
    role: str = "plain"
    """`plain`, `not`, or `inner` inside an aggregate or a condition."""

    @property
    def signature(self) -> Signature:
        return self.predicate, len(self.arguments)


def is_constant(argument: str) -> bool:
    return argument[0] in '"0123456789'


def is_variable(argument: str) -> bool:
    return argument.lstrip("_")[:1].isupper()


class Statement(NamedTuple):
    """One rule, fact or directive."""

    source: str
    """File, line and text, for messages."""
    code: str
    kind: str
    """`rule` (facts too), `constraint`, `choice` (any other head), or `directive`."""
    heads: tuple[Pattern, ...] = ()
    body: tuple[Pattern, ...] = ()
    variables: tuple[str, ...] = ()
    """One entry for each occurrence."""
    has_body: bool = False

    @classmethod
    def restore(cls, stored: Sequence[Any]) -> Statement:
        """Undo the trip through JSON."""
        source, code, kind, *atoms, variables, has_body = stored
        heads, body = (tuple(Pattern(p, tuple(a), r) for p, a, r in part) for part in atoms)
        return cls(source, code, kind, heads, body, tuple(variables), has_body)

    def tagged(self, index: int) -> str:
        """The code with a switch in its body, which marks its ground rules or turns it off."""
        if self.kind == "directive":
            return self.code
        return f"{self.code[:-1]}{';' if self.has_body else ' :-'} {TAG}({index})."


def strings(statements: Sequence[Statement]) -> list[str]:
    """Every string that the statements mention."""
    quoted = (re.findall(r'"(?:\\.|[^"\\])*"', statement.code) for statement in statements)
    return [unquote(text) for text in dict.fromkeys(text for found in quoted for text in found)]


def unquote(constant: str) -> str:
    """The text of a string constant."""
    return re.sub(r"\\(.)", lambda pair: pair[1].replace("n", "\n"), constant[1:-1])


def reached(statements: Sequence[Statement], seeds: frozenset[Signature]) -> set[Signature]:
    """The seeds, and each predicate that depends on one."""
    found, rules = set(seeds), [statement for statement in statements if statement.body]
    while new := {
        head.signature
        for rule in rules
        if any(atom.signature in found for atom in rule.body)
        for head in rule.heads
        if head.signature not in found
    }:
        found |= new
    return found


def local(statements: Sequence[Statement]) -> list[bool]:
    """Which statements treat all samples alike and one at a time, by concepts and class alone.

    These mean the same on one symbolic sample as on all the real ones.
    """
    per_sample = reached(statements, PER_SAMPLE)

    def one_sample(statement: Statement) -> bool:
        atoms = [a for a in statement.heads + statement.body if a.signature in per_sample]
        if not atoms:
            return True
        subjects = {atom.arguments[0] if atom.arguments else "_" for atom in atoms}
        subject = subjects.pop()
        return (
            not subjects
            and is_variable(subject)
            and statement.variables.count(subject) == len(atoms)
            and any(atom.role == "plain" for atom in atoms)
        )

    verdicts, beyond = [one_sample(statement) for statement in statements], set(OBSERVED)
    while True:
        for index, statement in enumerate(statements):
            verdicts[index] &= not any(atom.signature in beyond for atom in statement.body)
        heads = (s.heads for s, kept in zip(statements, verdicts, strict=True) if not kept)
        if not (new := {atom.signature for some in heads for atom in some} - beyond - PER_SAMPLE):
            return verdicts
        beyond |= new
