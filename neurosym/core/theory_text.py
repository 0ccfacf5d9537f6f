"""A theory as people read it: `zebra :- striped, not dotted.`"""

import json
import re
from dataclasses import asdict
from html import escape
from typing import Any

from neurosym.core.stats import proportion
from neurosym.core.theory import Rule, Score, Term, Theory


def _name(name: str) -> str:
    """Quoted only where it could be mistaken for part of the rule."""
    plain = name.isprintable() and not re.search(r'[,{}"]|:-|^not |^\s|\s$|^$', name)
    return name if plain else json.dumps(name, ensure_ascii=False)


def literal_text(term: Term) -> str:
    """`striped`, `not dotted`, `colour = red` or `not age > 30`."""
    return _name(term.concept) if term.value else f"not {_name(term.concept)}"


def _weighted(terms: tuple[Term, ...]) -> str:
    return ", ".join(f"{term.weight}: {literal_text(term)}" for term in terms)


def body_text(rule: Rule) -> str:
    """The condition of a rule."""
    literals = ", ".join(map(literal_text, rule.terms))
    if rule.is_conjunction:
        return literals
    if rule.high is None:
        bound = f"at least {rule.low}"
    elif rule.low <= 0:
        bound = f"at most {rule.high}"
    else:
        bound = f"exactly {rule.low}" if rule.low == rule.high else f"{rule.low} to {rule.high}"
    if all(term.weight == 1 for term in rule.terms):
        return f"{bound} of {{{literals}}}"
    return f"{bound} points from {{{_weighted(rule.terms)}}}"


def rule_text(rule: Rule) -> str:
    body = body_text(rule)
    return f"{_name(rule.head)} :- {body}." if body else f"{_name(rule.head)}."


def score_text(score: Score) -> str:
    points = f" + {{{_weighted(score.terms)}}}" if score.terms else ""
    return f"{_name(score.head)} scores {score.bias}{points}."


def _lines(theory: Theory) -> list[tuple[str, Rule | Score]]:
    """Each rule and score with its text, in the order of `Theory.deciding`."""
    lines: list[tuple[str, Rule | Score]] = [(rule_text(rule), rule) for rule in theory.rules]
    if theory.default is None:
        return lines + [(score_text(score), score) for score in theory.scores]
    return [*lines, (f"{_name(theory.default)} :- otherwise.", theory.scores[0])]


def figures_text(part: Rule | Score) -> str:
    """A rule's support and precision, where they are known."""
    support = "" if part.support is None else f"support {part.support}"
    return support if part.precision is None else f"{support}, precision {part.precision:.1%}"


def remarks(theory: Theory) -> list[str]:
    """Sentences on how to read the theory, how good it is, and how it was found."""
    said = []
    if len({rule.head for rule in theory.rules}) > 1:
        said.append("The first rule that fires decides.")
    if theory.default is None:
        said.append("The highest score decides, and the first one on a tie.")
    search = theory.search
    said.append(f"{theory.size} literal{'' if theory.size == 1 else 's'}.")
    if theory.fidelity is not None and search and search.tested:
        share = proportion(theory.fidelity * search.tested, search.tested)
        said[-1] += f" Fidelity {share:.1%} on {search.tested:,} held-out rows."
    elif theory.fidelity is not None:
        said[-1] += f" Held-out fidelity {theory.fidelity:.1%}."
    if search and search.candidates:
        verdict = "Proven" if search.optimal else "Not proven to be"
        mined = f"{search.candidates} mined rule{'s' * (search.candidates > 1)}"
        said.append(f"{verdict} the shortest description from {mined}.")
    elif search and theory.size:
        said.append("Found by local search, and not proven optimal.")
    return [*said, *(search.notes if search else ())]


def theory_text(theory: Theory) -> str:
    lines = [f"{rule_text(rule)}  % a derived concept" for rule in theory.definitions]
    for text, part in _lines(theory):
        lines.append(f"{text}  % {figures_text(part)}" if figures_text(part) else text)
    curve = [f"{p.size:>8} literals {p.fidelity:>7.1%}  {p.form}" for p in theory.curve]
    said = [*remarks(theory), *(["Held-out fidelity against size:", *curve] if curve else [])]
    return "\n".join([*lines, *(f"% {remark}" for remark in said)])


def theory_summary(theory: Theory) -> dict[str, Any]:
    described = [
        {
            "class": part.head,
            "text": text,
            "concepts": [term.concept for term in part.terms],
            "support": part.support,
            "precision": part.precision,
        }
        for text, part in _lines(theory)
    ]
    return {
        "rules": described[: len(theory.rules)],
        "scores": described[len(theory.rules) :],
        "default": theory.default,
        "definitions": [rule_text(rule) for rule in theory.definitions],
        "size": theory.size,
        "fidelity": theory.fidelity,
        "search": theory.search and asdict(theory.search),
        "curve": [point._asdict() for point in theory.curve],
        "remarks": remarks(theory),
    }


def theory_html(theory: Theory) -> str:
    rows = []
    for text, part in [*((rule_text(rule), rule) for rule in theory.definitions), *_lines(theory)]:
        support = "" if part.support is None else f"{part.support:,}"
        precision = "" if part.precision is None else f"{part.precision:.1%}"
        rows.append(
            f'<tr><td style="text-align:left"><code>{escape(text)}</code></td>'
            f"<td>{support}</td><td>{precision}</td></tr>"
        )
    return (
        '<table><thead><tr><th style="text-align:left">rule</th><th>support</th>'
        f"<th>precision</th></tr></thead><tbody>{''.join(rows)}</tbody></table>"
        f"<p>{escape(' '.join(remarks(theory)))}</p>"
    )
