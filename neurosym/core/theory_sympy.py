"""A theory as sympy formulas, to simplify, compare or typeset."""

from collections.abc import Hashable
from itertools import groupby
from typing import Any

import sympy

from neurosym.core.theory import Rule, Term, Theory


def formulas(theory: Theory) -> dict[Hashable, Any]:
    """Symbols are named after the concepts. Derived concepts are replaced by their definitions."""
    derived: dict[str, Any] = dict.fromkeys((r.head for r in theory.definitions), sympy.false)
    derived |= {name: sympy.Symbol(name) for name in theory.observed}

    def literal(term: Term) -> Any:
        atom = derived.get(term.concept, sympy.Symbol(term.concept))
        return atom if term.value else ~atom

    def total(terms: tuple[Term, ...]) -> Any:
        return sympy.Add(*(sympy.Piecewise((t.weight, literal(t)), (0, True)) for t in terms))

    def compare(relation: Any, count: Any, *rivals: Any) -> Any:
        """With the largest rival. Left as written, which is far faster, unless all are numbers."""
        known = all(sympy.sympify(side).is_Number for side in (count, *rivals))
        return relation(count, sympy.Max(*rivals, evaluate=known), evaluate=known)

    def body(rule: Rule) -> Any:
        if rule.is_conjunction:
            return sympy.And(*map(literal, rule.terms))
        count = total(rule.terms)
        below = sympy.true if rule.high is None else compare(sympy.Le, count, rule.high)
        return compare(sympy.Ge, count, rule.low) & below

    for rule in theory.definitions:
        derived[rule.head] |= body(rule)
    given = dict.fromkeys(theory.classes, sympy.false)
    undecided = sympy.true
    for head, block in groupby(theory.rules, lambda rule: rule.head):
        fires = sympy.Or(*map(body, block))
        given[head] |= undecided & fires
        undecided &= ~fires
    points = [total(score.terms) + score.bias for score in theory.scores]
    for at, score in enumerate(theory.scores):
        wins = [
            compare(relation, points[at], *rivals)
            for relation, rivals in ((sympy.Gt, points[:at]), (sympy.Ge, points[at + 1 :]))
            if rivals
        ]
        given[score.head] |= sympy.And(undecided, *wins)
    return {(theory.labels or {}).get(head, head): formula for head, formula in given.items()}
