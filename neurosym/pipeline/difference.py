"""What changed between two audits of the same samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import pandas as pd

from neurosym.core import stats
from neurosym.core.stats import Interval
from neurosym.display.diff import diff_html, diff_text
from neurosym.pipeline.tables import Tables

Change = Literal["new", "gone", "stronger", "weaker", "verdict"]


@dataclass(frozen=True, eq=False, repr=False)
class Diff:
    """The result of `diff`. Each table lists only what changed, and is empty if nothing did."""

    before: Interval
    """The accuracy of the audited model."""
    after: Interval
    gain: Interval
    """`after` less `before`, with the interval of a paired comparison."""
    rules: pd.DataFrame
    """`change` is new or gone."""
    old_rules_fit: Interval
    """How often the audited model's rules give the other model's class, on held-out samples."""
    reliances: pd.DataFrame
    """`change` is new, gone, verdict, or, where the two intervals part, stronger or weaker."""
    slices: pd.DataFrame
    """As `reliances`, for the slices that are significant on either side."""
    flipped: pd.DataFrame
    """The samples that get another class. `change` is fixed, broken, or other."""
    samples: int
    notes: tuple[str, ...]

    @classmethod
    def of(cls, old: Tables, new: Tables, fit: Interval, notes: Sequence[str]) -> Diff:
        columns = ["sample", "label", "predicted", "correct"]
        both = old["samples"][columns].merge(
            new["samples"][columns], on=["sample", "label"], suffixes=("_before", "_after")
        )
        scored = both.dropna(subset=["correct_before", "correct_after"])
        was, now = (scored[f"correct_{when}"].to_numpy(bool) for when in ("before", "after"))
        return cls(
            stats.proportion(was.sum(), len(was)),
            stats.proportion(now.sum(), len(now)),
            stats.mean(now - was.astype(float)),
            _rules(old["rules"], new["rules"]),
            fit,
            _changed(old["reliances"], new["reliances"], ["concept", "target"], "effect"),
            _changed(old["slices"], new["slices"], ["concept", "column", "value", "label"], "rate"),
            _flipped(both),
            len(both),
            tuple(notes),
        )

    def summary(self) -> dict[str, Any]:
        """The differences as JSON values."""

        def plain(value: Any) -> Any:
            if isinstance(value, pd.DataFrame):
                return value.astype(object).where(value.notna(), None).to_dict("records")
            return asdict(value) if isinstance(value, Interval) else value

        return {name: plain(value) for name, value in vars(self).items()}

    def __repr__(self) -> str:
        return diff_text(self.summary())

    def _repr_html_(self) -> str:
        return diff_html(self.summary())


def _rules(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    def only_in(own: pd.DataFrame, other: pd.DataFrame, change: Change) -> pd.DataFrame:
        rows = own.loc[~own["text"].isin(other["text"]), ["class", "text", "support"]]
        return rows.assign(change=change)

    return pd.concat([only_in(old, new, "gone"), only_in(new, old, "new")], ignore_index=True)


def _changed(old: pd.DataFrame, new: pd.DataFrame, keys: list[str], figure: str) -> pd.DataFrame:
    """Findings by their `keys`, each with its `figure` before and after."""

    def by_key(frame: pd.DataFrame) -> dict[tuple[Any, ...], Any]:
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return {tuple(row[key] for key in keys): row for row in rows}

    sides = {"before": by_key(old), "after": by_key(new)}
    fields = [figure, *["verdict"] * ("verdict" in new)]
    records = [
        [*key, change, *(side.get(key, {}).get(f) for f in fields for side in sides.values())]
        for key in sides["after"] | sides["before"]
        if (change := _change(sides["before"].get(key), sides["after"].get(key), figure))
    ]
    figures = [f"{field}_{when}" for field in fields for when in sides]
    return pd.DataFrame(records, columns=[*keys, "change", *figures])


def _change(was: Any, now: Any, figure: str) -> Change | None:
    had, has = (row is not None and row.get("significant", True) for row in (was, now))
    came_or_went: Change | None = None if had == has else "new" if has else "gone"
    if was is None or now is None or not (had or has):
        return came_or_went
    if was.get("verdict") != now.get("verdict"):
        return "verdict"
    # A slice can cross the line of significance with hardly any change in its rate.
    if now[f"{figure}_low"] > was[f"{figure}_high"]:
        return came_or_went or "stronger"
    return (came_or_went or "weaker") if now[f"{figure}_high"] < was[f"{figure}_low"] else None


def _flipped(both: pd.DataFrame) -> pd.DataFrame:
    rows = both[both["predicted_before"] != both["predicted_after"]]
    change = pd.Series("other", rows.index)
    change[rows["correct_after"].fillna(False)] = "fixed"
    change[rows["correct_before"].fillna(False)] = "broken"
    shown = rows.drop(columns=["correct_before", "correct_after"]).assign(change=change)
    return shown.sort_values("change", kind="stable", ignore_index=True)
