"""The words for a regressor's findings, and for the audits of several outputs."""

from collections.abc import Mapping
from pathlib import Path

from neurosym.display.figures import Summary, share_text
from neurosym.display.html import table_html

_MOST_TOLD, _MOST_ROWS = 3, 20


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.3g}"


def _ranged(interval: Summary, sign: str = "") -> str:
    value, low, high = (_number(interval[part], sign) for part in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def _where(part: Summary) -> str:
    return str(part["concept"] or f"{part['column']} {part['value']}")


def _slice_sentence(part: Summary) -> str:
    inside, outside = part["inside"], part["outside"]
    if "bias" in part["differs_in"]:
        here, there = (_number(side["bias"]["value"], "+") for side in (inside, outside))
        told = f"is off by {here} on average, and elsewhere by {there}"
    else:
        here, there = (_number(side["error"]["value"]) for side in (inside, outside))
        told = f"has a mean absolute error of {here}, and elsewhere of {there}"
    return f"With {_where(part)} ({inside['size']:,} samples) the output {told}."


def regression_card(found: Summary) -> Summary:
    """A title, sentences and tables, all in the output's units."""
    overall = found["overall"]
    slices = [part for part in found["slices"] if part["differs_in"]]
    used = [one for one in found["reliances"] if one["used"]]
    sentences = [
        f"The mean absolute error is {_ranged(overall['error'])}, where the targets' standard "
        f"deviation is {_number(found['spread'])}.",
        *map(_slice_sentence, slices[:_MOST_TOLD]),
        *["The errors differ with no concept or column."] * (not slices),
        *(
            f"Putting {one['concept']} into the layer moves the output by "
            f"{_number(one['effect'], '+')}."
            for one in used[:_MOST_TOLD]
        ),
    ]
    tables = [
        {
            "title": "Slices by error",
            "header": ["where", "samples", "absolute error", "elsewhere", "bias", "elsewhere"],
            "rows": [
                [
                    _where(part),
                    part["inside"]["size"],
                    *(_ranged(part[side]["error"]) for side in ("inside", "outside")),
                    *(_ranged(part[side]["bias"], "+") for side in ("inside", "outside")),
                ]
                for part in slices[:_MOST_ROWS]
            ],
        },
        {
            "title": "What the output relies on",
            "header": ["concept", "change of the output"],
            "rows": [[one["concept"], _number(one["effect"], "+")] for one in used[:_MOST_ROWS]],
        },
    ]
    tables = [table for table in tables if table["rows"]]
    return {"title": "In the output's units", "sentences": sentences, "tables": tables}


def _rows(summary: Summary) -> list[tuple[str, str, str]]:
    return [
        (name, share_text(one["balanced_accuracy"]), one["finding"])
        for name, one in summary["outputs"].items()
    ]


def outputs_text(summary: Summary, run: Path | None = None) -> str:
    """A finding for each output, and where each one's run is."""
    lines = [
        f"{name}: balanced accuracy {accuracy}. {finding}"
        for name, accuracy, finding in _rows(summary)
    ]
    blocks = ["\n".join(lines), "\n".join(summary["notes"])]
    if run is not None:
        first: Mapping[str, str] = next(iter(summary["outputs"].values()))
        blocks.append(
            f"Open {run / 'report.html'} to see it all. Other commands take one output's run, such "
            f"as {run / first['run']}."
        )
    return "\n\n".join(filter(None, blocks))


def outputs_html(summary: Summary) -> str:
    """The same as a table."""
    return table_html(("output", "balanced accuracy", "finding"), _rows(summary))
