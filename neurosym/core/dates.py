"""Dates and durations as microseconds, so that a rule can cut them like numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError

Scale = Literal["number", "date", "duration"]
_CLOCK = r"\d+:\d\d(:\d\d(\.\d+)?)?"
_TIME = rf"(,?[ T]{_CLOCK}( ?[AP]M)?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|(?<=/)\d\d){_TIME}", re.IGNORECASE)
_NAMED = re.compile(rf"(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](\d\d){{1,2}}{_TIME}", re.IGNORECASE)
_DURATION = re.compile(rf"-?\d+ days?(,? \+?{_CLOCK})?|{_CLOCK}")
_STEPS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1_000, 1)
"""A day, an hour, a minute, a second and below."""


def microseconds(times: Any) -> Floats:
    """Of a Series or Index of dates or durations, with NaN for gaps. Dates count from 1970, UTC."""
    unit = "datetime64[us]" if times.dtype.kind == "M" else "timedelta64[us]"
    return np.where(times.isna(), np.nan, times.to_numpy(unit).view(np.int64))


def read_times(texts: Sequence[str], column: str) -> tuple[Floats, Scale] | None:
    """The microseconds that the texts spell, or None if they are not all dates or all durations."""
    import pandas as pd

    try:
        if all(map(_DURATION.fullmatch, texts)):
            whole = [f"{text}:00" if text.count(":") == 1 else text for text in texts]
            return microseconds(pd.to_timedelta(whole)), "duration"
        if not all(
            _YEAR_FIRST.fullmatch(t) or _YEAR_LAST.fullmatch(t) or _NAMED.fullmatch(t)
            for t in texts
        ):
            return None
        if all(re.fullmatch(r"\d{4}-\d\d-\d\d[-+T :.\dZ]*", text) for text in texts):
            return microseconds(pd.to_datetime(list(texts), format="ISO8601", utc=True)), "date"
        order = r"\4-\3-\1" if _day_first(texts, column) else r"\4-\1-\3"
        plain = [_year_first(text, order) for text in texts]
        return microseconds(pd.to_datetime(plain, format="mixed", utc=True)), "date"
    except InputError:
        raise
    except ValueError:  # Such as a 40th day: these are codes.
        return None


def _year_first(text: str, order: str) -> str:
    if not (found := _YEAR_LAST.fullmatch(text)):
        return text
    century = "" if len(found[4]) == 4 else "20" if found[4] < "69" else "19"  # As in POSIX.
    return century + found.expand(order) + text[found.end(4) :]


def _day_first(texts: Sequence[str], column: str) -> bool:
    """Whether 01/02/2024 is in February, going by the days past 12 in the same column."""
    dates = [d for text in texts if (d := _YEAR_LAST.fullmatch(text)) and int(d[1]) != int(d[3])]
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    if dates and day_first == any(int(date[3]) > 12 for date in dates):
        raise InputError(
            f"In column {column!r}, the date {dates[0][0]!r} could have the day or the month "
            "first. Write the dates as YYYY-MM-DD."
        )
    return day_first


def time_between(below: float, above: float, scale: Scale) -> str:
    """The roundest time near the middle that is at least `below`, and less than `above`."""
    import pandas as pd

    middle = (int(below) + int(above)) // 2
    cut = next(time for step in _STEPS if (time := middle - middle % step) >= below)
    moment = pd.Timestamp(cut, unit="us") if scale == "date" else pd.Timedelta(cut, unit="us")
    return str(moment).removeprefix("0 days ").removesuffix(" 00:00:00")
