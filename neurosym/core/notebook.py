"""Results as plain HTML for notebooks: no scripts and no colours, so any theme suits them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from neurosym.core.summaries import Summary, share_text

if TYPE_CHECKING:
    from neurosym.core.explanation import Explanation
    from neurosym.core.facts import Facts

_ROWS, _COLUMNS, _MOST_LINES = 10, 30, 40


def _tag(name: str, text: object) -> str:
    return f'<{name} style="text-align:left">{escape(str(text))}</{name}>'


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(_tag("td", cell) for cell in row) for row in rows]
    if not lines:
        return ""
    head = "".join(_tag("th", name) for name in header)
    body = "".join(f"<tr>{line}</tr>" for line in lines[:_MOST_LINES])
    rest = _tag("p", f"And {len(lines) - _MOST_LINES:,} more.") if len(lines) > _MOST_LINES else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{rest}"


def _listed(title: str, sentences: Sequence[str]) -> str:
    items = "".join(_tag("li", sentence) for sentence in sentences[:_MOST_LINES])
    return f"{_tag('h4', title)}<ul>{items}</ul>" if items else ""


def diagnosis_html(diagnosis: Summary, rules: str = "") -> str:
    """The finding, then any HTML of `rules`, the errors, the repair and cautions."""
    causes = ", ".join(f"{count} {cause}" for cause, count in diagnosis["causes"].items())
    failures = [
        (rule["text"], rule["size"], rule["errors"], share_text(rule["rate"]))
        for rule in diagnosis["rules"]
    ]
    parts = [
        _tag("h3", diagnosis["finding"]),
        *(_tag("p", shortcut["sentence"]) for shortcut in diagnosis["shortcuts"]),
        rules,
        _tag("h4", "Errors"),
        _tag("p", f"Accuracy {share_text(diagnosis['accuracy'])}. Errors: {causes or 'none'}."),
        _table(("fails where", "samples", "errors", "held-out error rate"), failures),
    ]
    if repair := diagnosis["repair"]:
        whole = {**repair, "sentence": "all the data, as biased as it is", "size": ""}
        groups = [
            (group["sentence"], group["size"], *(share_text(group[k]) for k in ("before", "after")))
            for group in (whole, *sorted(repair["groups"], key=lambda g: g["before"]["value"]))
        ]
        parts.append(_tag("h4", "Accuracy under the repair, on samples that did not fit it"))
        parts.append(_table(("group", "samples", "before", "after"), groups))
    cautions = [*(confound["sentence"] for confound in diagnosis["confounds"]), *diagnosis["notes"]]
    return f"<div>{''.join(parts)}{_listed('Cautions', cautions)}</div>"


def audit_html(audit: Summary, rules: str, repaired_rules: str | None) -> str:
    """The diagnosis, with the HTML of the rules before and after the repair."""
    parts = [diagnosis_html(audit["diagnosis"], _tag("h4", "Rules that mimic the network") + rules)]
    if repaired_rules:
        parts += [_tag("h4", "Rules that mimic the repaired network"), repaired_rules]
    return f"<div>{''.join(parts)}{_listed('How the data was read', audit['notes'])}</div>"


def facts_html(facts: Facts) -> str:
    """The first samples, with a dot where a concept holds."""
    concepts, first = facts.concepts[:_COLUMNS], range(min(len(facts), _ROWS))
    given = {"predicted": facts.predicted, "label": facts.labels}
    columns = {name: np.asarray(column) for name, column in given.items() if column is not None}
    rows = [
        (
            facts.samples[at],
            *(column[at] for column in columns.values()),
            *("\N{BLACK CIRCLE}" * held for held in list(facts.row(at).values())[:_COLUMNS]),
        )
        for at in first
    ]
    size = f"{len(facts):,} samples by {len(facts.concepts):,} concepts."
    if len(facts) > _ROWS or len(facts.concepts) > _COLUMNS:
        size += " These are the first; to_frame() gives all."
    return f"<div>{_table(('sample', *columns, *concepts), rows)}{_tag('p', size)}</div>"


def explanation_html(explanation: Explanation) -> str:
    """The sentence, each concept with its detector's confidence, and what has been proven."""
    states = ("absent", "present") if explanation.why_not is None else ("remove", "add")
    sure = {name: (f"{share:.0%}",) for name, share in explanation.confidence.items()}
    header = "concept", "value" if explanation.why_not is None else "change"
    rows = [
        (name, states[held], *sure.get(name, ())) for name, held in explanation.literals.items()
    ]
    rule = [f"It is decided by: {explanation.rule}"] if explanation.rule else []
    said = "".join(_tag("p", text) for text in (*rule, explanation.scope, *explanation.notes))
    table = _table((*header, "detector's confidence") if sure else header, rows)
    return f"<div>{_tag('h4', explanation)}{table}{said}</div>"
