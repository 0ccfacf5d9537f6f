"""A theory as an ASP program, one rule a line. `logic.theory_file` reads it back."""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import groupby

from neurosym.core.asp import fact, term
from neurosym.core.columns import ColumnTest
from neurosym.core.files import to_json
from neurosym.core.rules import DecisionList, Rule, Score, Term
from neurosym.display.theory import with_figures

FORMAT = 1
HEADER = "% neurosym "
FIRST_DECIDES = "class(S,C) :- fires(S,N,C), N = #min { M : fires(S,M,_) }."
HIGHEST_FIRES = (
    "fires(S,N,C) :- best(S,P), score(S,N,C,P).",
    "best(S,P) :- sample(S), P = #max { Q : score(S,_,_,Q) }.",
)
_MOST_GUARDS = 7


def literal(part: Term) -> str:
    return f"{'' if part.value else 'not '}holds(S,{term(part.concept)})"


def _sum(terms: tuple[Term, ...]) -> str:
    elements = (f"{term(t.weight)},{at} : {literal(t)}" for at, t in enumerate(terms, 1))
    return f"#sum {{ {'; '.join(elements)} }}"


def body(rule: Rule) -> str:
    """The condition of a rule, about the sample S."""
    if rule.is_conjunction:
        bound = [] if any(part.value for part in rule.terms) else ["sample(S)"]
        return ", ".join([*bound, *map(literal, rule.terms)])
    high = "" if rule.high is None else f" <= {term(rule.high)}"
    return f"sample(S), {term(rule.low)} <= {_sum(rule.terms)}{high}"


def _decisions(theory: DecisionList) -> list[tuple[str, Rule | Score | None]]:
    """The statements that derive class/2, each with the rule or score that it stands for.

    A few classes, each with its rules together, are written directly. Otherwise the rules are
    numbered, and the lowest number that fires decides.
    """
    ordered: list[tuple[Rule, Rule | Score]] = [(rule, rule) for rule in theory.rules]
    if theory.default is not None and not theory.scores[0].terms:
        ordered.append((Rule(theory.default, (), 0), theory.scores[0]))
        blocks = [head for head, _ in groupby(rule.head for rule, _ in ordered)]
        if len(blocks) == len(set(blocks)) <= _MOST_GUARDS + 1:
            guards = [f", not class(S,{term(head)})" for head in blocks]
            unless = {head: "".join(guards[:at]) for at, head in enumerate(blocks)}
            return [
                (f"class(S,{term(rule.head)}) :- {body(rule)}{unless[rule.head]}.", part)
                for rule, part in ordered
            ]
    lines: list[tuple[str, Rule | Score | None]] = [
        (f"fires(S,{at},{term(rule.head)}) :- {body(rule)}.", part)
        for at, (rule, part) in enumerate(ordered, 1)
    ]
    if len(ordered) == len(theory.rules):
        for at, score in enumerate(theory.scores, len(lines) + 1):
            head = f"score(S,{at},{term(score.head)},P{score.bias:+})"
            lines.append((f"{head} :- sample(S), P = {_sum(score.terms)}.", score))
        lines += [(line, None) for line in HIGHEST_FIRES]
    return [*lines, (FIRST_DECIDES, None)]


def _statements(
    theory: DecisionList, tests: Sequence[ColumnTest]
) -> list[tuple[str, Rule | Score | None]]:
    premises = [fact(("column_test", *test)) for test in tests]
    premises += [f"holds(S,{term(rule.head)}) :- {body(rule)}." for rule in theory.definitions]
    return [*((line, None) for line in premises), *_decisions(theory), ("#show class/2.", None)]


def digest(theory: DecisionList, tests: Sequence[ColumnTest]) -> str:
    """A hash of the statements, whatever their order and comments."""
    lines = sorted({line for line, _ in _statements(theory, tests)})
    return sha256("\n".join(lines).encode()).hexdigest()[:16]


def program(theory: DecisionList, tests: Sequence[ColumnTest], about: Mapping[str, object]) -> str:
    """The statements, then a comment that holds `about` and each rule's figures."""
    header = {
        "format": "neurosym.theory",
        "version": FORMAT,
        "digest": digest(theory, tests),
        **about,
        "figures": [(part.support, part.precision) for part in theory.parts],
    }
    lines = [
        with_figures(line, part.support, part.precision) if part else line
        for line, part in _statements(theory, tests)
    ]
    return "\n".join([*lines, HEADER + json.dumps(json.loads(to_json(header))), ""])
