"""A theory as people read it: `zebra :- striped, not dotted.`"""

import json
import re
from collections.abc import Sequence
from html import escape

from neurosym.display.figures import Summary, share_text

Terms = Sequence[tuple[str, bool, int]]
"""Each a concept, the value asked of it, and a weight."""


def _name(name: str) -> str:
    """Quoted only where it could be mistaken for part of the rule."""
    plain = name.isprintable() and not re.search(r'[,{}"]|:-|^not |^\s|\s$|^$', name)
    return name if plain else json.dumps(name, ensure_ascii=False)


def literal_text(concept: str, value: bool = True) -> str:
    """`striped`, `not dotted` or `colour = red`."""
    return _name(concept) if value else f"not {_name(concept)}"


def conjunction_text(terms: Terms) -> str:
    return ", ".join(literal_text(concept, value) for concept, value, _ in terms)


def _weighted(terms: Terms) -> str:
    return ", ".join(f"{weight}: {literal_text(name, value)}" for name, value, weight in terms)


def count_text(terms: Terms, low: int, high: int | None) -> str:
    """`at least 2 of {...}`, or with weights, `at least 4 points from {...}`."""
    if high is None:
        bound = f"at least {low}"
    elif low <= 0:
        bound = f"at most {high}"
    else:
        bound = f"exactly {low}" if low == high else f"{low} to {high}"
    if all(weight == 1 for *_, weight in terms):
        return f"{bound} of {{{conjunction_text(terms)}}}"
    return f"{bound} points from {{{_weighted(terms)}}}"


def rule_text(head: str, body: str) -> str:
    return f"{_name(head)} :- {body}." if body else f"{_name(head)}."


def score_text(head: str, terms: Terms, bias: int) -> str:
    points = f" + {{{_weighted(terms)}}}" if terms else ""
    return f"{_name(head)} scores {bias}{points}."


def with_figures(line: str, support: int | None, precision: float | None) -> str:
    """A rule, with its support and precision as a comment where they are known."""
    if support is None:
        return line
    right = "" if precision is None else f", precision {precision:.1%}"
    return f"{line}  % support {support}{right}"


def remarks(theory: Summary) -> list[str]:
    """Sentences on how to read the theory, how good it is, and how it was found."""
    said, search, size = [], theory["search"], theory["size"]
    if len({rule["class"] for rule in theory["rules"]}) > 1:
        said.append("The first rule that fires decides.")
    if theory["default"] is None:
        said.append("The highest score decides, and the first one on a tie.")
    said.append(f"{size} literal{'' if size == 1 else 's'}.")
    if interval := theory["fidelity_interval"]:
        said[-1] += (
            f" Fidelity {share_text(interval, '.1%')} on {search['tested']:,} held-out rows."
        )
    elif theory["fidelity"] is not None:
        said[-1] += f" Held-out fidelity {theory['fidelity']:.1%}."
    if search and search["candidates"] > len(theory["rules"]):
        proof = "and proved that none of" if search["optimal"] else "with no proof that none of"
        said.append(
            f"clingo chose among {search['candidates']} mined rules, {proof} their other subsets "
            "is better."
        )
    return [*said, *(search["notes"] if search else ())]


def theory_text(theory: Summary) -> str:
    lines = [f"{text}  % a derived concept" for text in theory["definitions"]]
    for part in theory["rules"] + theory["scores"]:
        lines.append(with_figures(part["text"], part["support"], part["precision"]))
    curve = ["{size:>8} literals {fidelity:>7.1%}  {form}".format(**p) for p in theory["curve"]]
    said = [*theory["remarks"], *(["Held-out fidelity against size:", *curve] if curve else [])]
    return "\n".join([*lines, *(f"% {remark}" for remark in said)])


def theory_html(theory: Summary) -> str:
    rows = []
    definitions = [{"text": t, "support": None, "precision": None} for t in theory["definitions"]]
    for part in definitions + theory["rules"] + theory["scores"]:
        support = "" if part["support"] is None else f"{part['support']:,}"
        precision = "" if part["precision"] is None else f"{part['precision']:.1%}"
        rows.append(
            f'<tr><td style="text-align:left"><code>{escape(part["text"])}</code></td>'
            f"<td>{support}</td><td>{precision}</td></tr>"
        )
    return (
        '<table><thead><tr><th style="text-align:left">rule</th><th>support</th>'
        f"<th>precision</th></tr></thead><tbody>{''.join(rows)}</tbody></table>"
        f"<p>{escape(' '.join(theory['remarks']))}</p>"
    )
