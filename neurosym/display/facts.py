"""A table of facts, for notebooks."""

from collections.abc import Mapping, Sequence
from typing import Any

from neurosym.display.html import table_html, tag

SHOWN_ROWS = 10
_SHOWN_CONCEPTS = 30


def facts_html(
    samples: Sequence[str], columns: Mapping[str, Any], first: Sequence[Mapping[str, bool]]
) -> str:
    """The `first` samples with any `columns` that are known, and a dot where a concept holds."""
    concepts = list(first[0]) if first else []
    shown = concepts[:_SHOWN_CONCEPTS]
    known = {name: column for name, column in columns.items() if column is not None}
    rows = [
        (
            samples[at],
            *(column[at] for column in known.values()),
            *("\N{BLACK CIRCLE}" * holds[name] for name in shown),
        )
        for at, holds in enumerate(first)
    ]
    size = f"{len(samples):,} samples by {len(concepts):,} concepts."
    if len(samples) > len(first) or len(concepts) > len(shown):
        size += " These are the first; to_frame() gives all."
    return f"<div>{table_html(('sample', *known, *shown), rows)}{tag('p', size)}</div>"
