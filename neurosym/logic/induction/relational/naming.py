"""A short name for a rule over objects, such as `tanker left of and touching logs`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations
from string import ascii_uppercase

from neurosym.core.objects import RELATIONS
from neurosym.logic.induction.relational.clauses import (
    ANY,
    Atom,
    Body,
    BuiltIn,
    Count,
    Term,
    Variable,
)
from neurosym.logic.knowledge.statements import unquote

_WORDS = {
    "left_of": ("left of", "right of"),
    "above": ("above", "below"),
    "inside": ("inside", "around"),
    "touching": ("touching", "touching"),
    "near": ("near", "near"),
    "larger": ("larger than", "smaller than"),
}
_AMOUNTS = {">=": "at least", "<=": "at most", "=": "exactly"}
_THAN = {
    "=": "as many {} as {}",
    "!=": "not as many {} as {}",
    "<": "fewer {} than {}",
    ">": "more {} than {}",
    "<=": "no more {} than {}",
    ">=": "no fewer {} than {}",
}


def object_variables(body: Body) -> list[Variable]:
    """The variables outside counts that stand for objects."""
    terms: list[Term] = []
    for atom in body:
        if isinstance(atom, Atom) and not atom.negated:
            terms += atom.terms[1:] if atom.predicate == "object" else ()
            terms += atom.terms if atom.predicate in RELATIONS else ()
    return [term for term in dict.fromkeys(terms) if isinstance(term, Variable)]


def name_of(body: Body, outer: Mapping[Term, str] | None = None) -> str:
    """`outer` has the nouns of the objects around a count."""
    atoms = [literal for literal in body if isinstance(literal, Atom)]
    tests = [literal for literal in body if isinstance(literal, BuiltIn)]
    counts = [literal for literal in body if isinstance(literal, Count)]
    kinds = {atom.terms[0]: atom.terms[1] for atom in atoms if atom.predicate == "category"}
    own = [variable for variable in object_variables(body) if variable not in (outer or ())]

    def noun(kind: Term | None) -> str:
        if isinstance(kind, str):
            return unquote(kind)
        others = [unquote(t.right) for t in tests if t.left == kind and isinstance(t.right, str)]
        return f"non-{'/'.join(others)}" if others else "object"

    pairs: dict[tuple[Term, Term], list[str]] = defaultdict(list)
    for atom in atoms:
        if atom.predicate in RELATIONS:
            (a, b), (forwards, backwards) = atom.terms, _WORDS[atom.predicate]
            turned = a == ANY or (b, a) in pairs or (a in (outer or ()) and b != ANY)
            words = "not " * atom.negated + (backwards if turned else forwards)
            pairs[(b, a) if turned else (a, b)].append(words)
    for a, b in combinations([*own, *(outer or ())], 2):
        a, b = (b, a) if (b, a) in pairs else (a, b)
        unequal = [{t.left, t.right} for t in tests if t.operator == "!="]
        if isinstance(kinds.get(a), Variable) and kinds[a] == kinds.get(b):
            pairs[a, b].append("of the same category as")
        elif {kinds.get(a), kinds.get(b)} in unequal:
            pairs[a, b].append("of another category than")
        elif {a, b} in unequal and (a, b) not in pairs:
            pairs[a, b].append("besides")

    nouns: dict[Term, str] = {variable: noun(kinds.get(variable)) for variable in own}
    if len(pairs) + len(counts) > 1:
        uses = Counter(nouns.values())
        for letter, (variable, word) in zip(ascii_uppercase, list(nouns.items()), strict=False):
            nouns[variable] = f"{word} {letter}" if uses[word] > 1 else word
    nouns |= outer or {}
    said = [
        f"{nouns[a]} {' and '.join(words)} {nouns.get(b, 'anything')}"
        for (a, b), words in pairs.items()
    ]
    inner = [
        name_of(count.body, dict.fromkeys(nouns, "it") if len(own) == 1 else nouns)
        for count in counts
    ]
    if len(counts) == 2 and isinstance(counts[0].bound, Variable):
        return _THAN[counts[1].operator].format(inner[1], inner[0])
    amounts = [
        f"{'no' if c.bound == '0' else f'{_AMOUNTS[c.operator]} {c.bound}'} {words}"
        for c, words in zip(counts, inner, strict=True)
    ]
    return " with ".join([*(said or [nouns[variable] for variable in own]), *amounts])
