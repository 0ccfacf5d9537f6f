"""A run as DataFrames, and those as files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurosym.core.facts import Facts
from neurosym.core.files import replacing
from neurosym.core.theory import Theory
from neurosym.display.figures import Summary

Tables = dict[str, pd.DataFrame]


def _estimates(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


_PREVIEWS = (
    f"preview_{accuracy}_{when}"
    for accuracy in ("accuracy", "balanced", "worst_group")
    for when in ("before", "after", "change")
)
_COLUMNS = {
    "concepts": (
        "concept", "source", "layer", "holds", "readable", "used", *_estimates("auc"), "notes",
    ),
    "rules": ("rule", "class", "text", "support", "precision", "concepts"),
    "slices": (
        "concept", "column", "value", "label", "size", "errors", *_estimates("rate"), "other_size",
        "other_errors", *_estimates("other_rate"), "significant", "goal", "sentence",
    ),
    "reliances": (
        "concept", "target", "verdict", *_estimates("effect"), "ground", "source", "margin_share",
        *_estimates("pull"), "twins", "against", "errors", "repaired", "sentence", "reason",
        "answers_shortcut", "answers_belongs", *_estimates(*_PREVIEWS), "preview_group",
        "preview_sentence",
    ),
}  # fmt: skip
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?!\d+(?:\.\d+)?$)")


def run_tables(
    summary: Summary, facts: Facts, theory: Theory, outcomes: pd.DataFrame | None
) -> Tables:
    """The tables `samples`, `concepts`, `rules`, `slices` and `reliances`.

    An estimate is followed by its 95% interval, as in `rate`, `rate_low` and `rate_high`.
    """
    diagnosis, stated = summary["diagnosis"], theory.summary()
    # Runs of the first release have shortcuts and failure rules in place of reliances and slices.
    shortcuts = [{**one, "verdict": "shortcut"} for one in diagnosis["shortcuts"]]
    rules = [*stated["rules"], *stated["scores"]]
    records = {
        "concepts": [
            {"concept": one["name"], **_less(one, "name", "atoms", "measures"), **one["measures"]}
            for one in summary["concepts"]
        ],
        "rules": [{"rule": number, **rule} for number, rule in enumerate(rules, 1)],
        "slices": [_less(one, "examples") for one in diagnosis.get("slices", diagnosis["rules"])],
        "reliances": diagnosis.get("reliances", shortcuts),
    }
    frames = {name: _frame(rows, _COLUMNS[name]) for name, rows in records.items()}
    return {"samples": _samples(summary, facts, theory, outcomes), **frames}


def _samples(
    summary: Summary, facts: Facts, theory: Theory, outcomes: pd.DataFrame | None
) -> pd.DataFrame:
    """How each sample fared, the rule that decides it, and a column for each concept."""
    if outcomes is None:
        label, predicted = (np.asarray(c).astype(str) for c in (facts.labels, facts.predicted))
        outcomes = pd.DataFrame({"sample": facts.samples, "label": label, "predicted": predicted})
        correct = pd.Series(label == predicted, dtype="boolean")
        outcomes["correct"] = correct.where(outcomes["label"].isin(summary["classes"]))
    deciding = theory.deciding(facts)
    frame = outcomes.assign(rule=deciding + 1, rule_class=np.array(theory.heads)[deciding])
    names = [f"{name} (concept)" if name in frame else name for name in facts.concepts]
    return pd.concat([frame, pd.DataFrame(facts.table(), columns=names)], axis=1)


def _less(record: Summary, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


def _frame(records: Sequence[Summary], first: Sequence[str]) -> pd.DataFrame:
    """With the `first` columns whatever the rows hold, and then any others that have a value."""
    rows = [dict(_flat(record)) for record in records]
    others = (name for row in rows for name, cell in row.items() if cell is not None)
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*first, *others])))


def _flat(record: Summary, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}_")
        elif isinstance(value, list | tuple):
            yield prefix + key, "; ".join(map(str, value))
        elif key == "value":
            # The value of an interval takes its name; that of a user's column may be of any type.
            yield (prefix[:-1], value) if prefix else (key, None if value is None else str(value))
        else:
            yield prefix + key, value


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it."""
    with replacing(path) as scratch:
        if path.suffix == ".parquet":
            frame.to_parquet(scratch, index=False)
        else:
            texts = frame.select_dtypes(exclude=["number", "bool", "boolean"])
            inert = frame.assign(**{str(name): texts[name].map(_inert) for name in texts})
            inert.rename(columns=_inert).to_csv(scratch, index=False, encoding="utf-8-sig")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
