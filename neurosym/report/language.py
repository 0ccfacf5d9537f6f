"""Pages for the findings about a language model: heat maps and tables in one offline file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from neurosym.report.html import render

if TYPE_CHECKING:
    from neurosym.language.causal_tracing import Trace
    from neurosym.language.mediation import Mediation
    from neurosym.language.probing import LayerProbes

MOST_ROWS = 500


def page(
    title: str,
    finding: str,
    tables: Mapping[str, pd.DataFrame],
    maps: Mapping[str, pd.DataFrame] | None = None,
) -> str:
    """Heat maps, which have a column for each layer and share one scale, and then tables."""
    scale = max((np.abs(grid.to_numpy()).max() for grid in (maps or {}).values()), default=1) or 1
    heat = [
        {
            "caption": caption,
            "layers": list(grid.columns),
            "rows": list(zip(grid.index, grid.to_numpy().tolist(), strict=True)),
        }
        for caption, grid in (maps or {}).items()
    ]
    listed = [
        {
            "caption": caption,
            "columns": [(name, table[name].dtype.kind in "if") for name in table.columns],
            "rows": [list(map(_cell, row)) for row in table[:MOST_ROWS].astype(object).to_numpy()],
            "more": max(0, len(table) - MOST_ROWS),
        }
        for caption, table in tables.items()
    ]
    return render(
        "language.html", title=title, finding=finding, maps=heat, scale=scale, tables=listed
    )


def _cell(value: Any) -> str:
    return "" if pd.isna(value) else f"{value:.3g}" if isinstance(value, float) else str(value)


def trace_maps(trace: Trace) -> dict[str, pd.DataFrame]:
    """The probability that comes back, tokens by layers. A star marks the corrupted tokens."""
    tokens = [t + "*" * int(s) for t, s in zip(trace.tokens, trace.subject, strict=True)]
    return {
        f"Probability regained by restoring the {kind}": pd.DataFrame(table.T, tokens)
        - trace.corrupted
        for kind, table in trace.restored.items()
    }


def mediation_maps(found: Mediation) -> dict[str, pd.DataFrame]:
    """The share of the total effect, kinds of site by layers."""
    grid = found.layers.pivot_table("share", "kind", "layer", dropna=False).fillna(0)
    return {"Share of the total effect, at the subject": grid}


def probe_maps(found: LayerProbes) -> dict[str, pd.DataFrame]:
    """Accuracy above its control, tasks by layers."""
    table = found.table.assign(task=found.table["level"] + " " + found.table["task"])
    return {
        caption: table.pivot_table(column, "task", "layer")
        for caption, column in (("Accuracy", "accuracy"), ("Control task's accuracy", "control"))
    }
