"""Numbers and their intervals, in words."""

from collections.abc import Mapping
from math import isnan
from typing import Any

Summary = Mapping[str, Any]


def share_text(stored: Summary, spec: str = ".0%") -> str:
    """A stored interval, such as `94% (93% to 95%)`."""
    if stored["value"] is None or isnan(stored["value"]):
        return "not measured"
    return f"{stored['value']:{spec}} ({stored['low']:{spec}} to {stored['high']:{spec}})"
