"""A theory as sympy formulas, to simplify, compare or typeset."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import sympy

from neurosym.core.rules import DecisionList, Rule, Term


def formulas(theory: DecisionList, observed: Iterable[str]) -> dict[str, Any]:
    """Symbols are named after the concepts. Derived concepts are replaced by their definitions."""
    derived: dict[str, Any] = dict.fromkeys((r.head for r in theory.definitions), sympy.false)
    derived |= {name: sympy.Symbol(name) for name in observed}

    def literal(term: Term) -> Any:
        atom = derived.get(term.concept, sympy.Symbol(term.concept))
        return atom if term.value else ~atom

    @cache
    def worth(weight: int, condition: Any) -> Any:
        return sympy.Piecewise((weight, condition), (0, True))

    def total(terms: tuple[Term, ...]) -> Any:
        return sympy.Add(*(worth(term.weight, literal(term)) for term in terms))

    def body(rule: Rule) -> Any:
        if rule.is_conjunction:
            return sympy.And(*map(literal, rule.terms))
        count = total(rule.terms)
        below = sympy.true if rule.high is None else _compare(sympy.Le, count, rule.high)
        return _compare(sympy.Ge, count, rule.low) & below

    for rule in theory.definitions:
        derived[rule.head] |= body(rule)
    given = dict.fromkeys(theory.classes, sympy.false)
    undecided = sympy.true
    for head, block in groupby(theory.rules, lambda rule: rule.head):
        fires = sympy.Or(*map(body, block))
        given[head] |= undecided & fires
        undecided &= ~fires
    points = [total(score.terms) + score.bias for score in theory.scores]
    for score, wins in zip(theory.scores, _first_highest(points), strict=True):
        # Even `true & wins` would walk through every score, to sort its arguments.
        wins = wins if undecided is sympy.true else undecided & wins
        given[score.head] = wins if given[score.head] is sympy.false else given[score.head] | wins
    return given


def _compare(relation: Any, left: Any, right: Any) -> Any:
    """Left as written, which is far faster, unless both sides are numbers."""
    return relation(left, right, evaluate=all(sympy.sympify(s).is_Number for s in (left, right)))


def _first_highest(points: Sequence[Any]) -> list[Any]:
    """For each sum of whole numbers, that it is the first of the highest."""
    if len(points) == 1:
        return [sympy.true]
    if len(points) == 2:
        return [_compare(sympy.Ge, *points), _compare(sympy.Gt, *reversed(points))]
    # A handicap of under a point breaks the ties, so that all can share one maximum.
    marks = [point - sympy.Rational(at, len(points)) for at, point in enumerate(points)]
    highest = sympy.Max(*marks, evaluate=all(mark.is_Number for mark in marks))
    return [_compare(sympy.Ge, mark, highest) for mark in marks]
