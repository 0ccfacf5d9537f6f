"""A row of samples that a section would like to show. The page shows what fits its budget."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from neurosym.report.budget import STRIP
from neurosym.report.subject import View


def strip(
    title: str,
    rows: Sequence[int],
    concept: str | None = None,
    spots: int = 0,
    browse: Mapping[str, object] | None = None,
) -> View:
    """The first `spots` rows ask for the `concept` to be pointed out in them.

    `browse` is the filter under which the samples' section lists all of them.
    """
    shown = list(rows[:STRIP])
    return {"title": title, "rows": shown, "concept": concept, "spots": spots, "browse": browse}


def strips_in(value: Any) -> Iterator[View]:
    """Every strip of some views, in the order of the page."""
    if isinstance(value, dict):
        yield from value.get("strips", ())
    elif isinstance(value, list):
        for part in value:
            yield from strips_in(part)
