"""Results as plain HTML for notebooks: no scripts and no colours, so any theme suits them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from neurosym.display.html import table_html, tag

if TYPE_CHECKING:
    from neurosym.core.explanation import Explanation
    from neurosym.core.facts import Facts

_ROWS, _COLUMNS = 10, 30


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
    return f"<div>{table_html(('sample', *columns, *concepts), rows)}{tag('p', size)}</div>"


def explanation_html(explanation: Explanation) -> str:
    """The sentence, each concept with its detector's confidence, and what has been proven."""
    states = ("absent", "present") if explanation.why_not is None else ("remove", "add")
    sure = {name: (f"{share:.0%}",) for name, share in explanation.confidence.items()}
    header = "concept", "value" if explanation.why_not is None else "change"
    rows = [
        (name, states[held], *sure.get(name, ())) for name, held in explanation.literals.items()
    ]
    rule = [f"It is decided by: {explanation.rule}"] if explanation.rule else []
    said = "".join(tag("p", text) for text in (*rule, explanation.scope, *explanation.notes))
    table = table_html((*header, "detector's confidence") if sure else header, rows)
    return f"<div>{tag('h4', explanation)}{table}{said}</div>"
