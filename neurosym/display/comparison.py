"""A comparison of concept methods, for a terminal and for notebooks."""

from html import escape

import pandas as pd

from neurosym.display.figures import Summary


def comparison_text(comparison: Summary) -> str:
    """The table, then which method won each concept, and what was left out."""
    table = _table(comparison).to_string(float_format="{:.3f}".format, na_rep="", line_width=100)
    return "\n".join([table, "", *_sentences(comparison)])


def comparison_html(comparison: Summary) -> str:
    """As `comparison_text`."""
    table = _table(comparison).to_html(float_format="{:.3f}".format, na_rep="")
    return table + "".join(f"<p>{escape(sentence)}</p>" for sentence in _sentences(comparison))


def _table(comparison: Summary) -> pd.DataFrame:
    table = pd.DataFrame(comparison["rows"]).set_index("method")
    return table.rename_axis(None).dropna(axis=1, how="all")


def _sentences(comparison: Summary) -> list[str]:
    won: dict[str, list[str]] = {}
    for concept, method in comparison["winners"].items():
        won.setdefault(method, []).append(concept)
    split = "Of the data, {fit} samples fitted, {choose} chose and {test} scored."
    return [
        split.format_map(comparison["samples"]),
        *(f"Merged from {method}: {', '.join(names)}." for method, names in won.items()),
        *(f"Left out {method}: {reason}" for method, reason in comparison["left_out"].items()),
        *(f"Note: {note}" for note in comparison["notes"]),
    ]
