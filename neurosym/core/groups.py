"""Rows that belong together, such as one patient's, and so may not be split for testing."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosym.core.arrays import Ints
from neurosym.core.columns import find_column

if TYPE_CHECKING:
    import pandas as pd

_OWNERS = ("patient", "subject", "participant", "speaker", "lesion", "video")
"""The widest group first: one patient has many lesions."""
_ANY_OWNER = re.compile("|".join(_OWNERS))
_NUMBER = "(id|uid|uuid|no|nr|nbr|num|number|code|key|name|identifier)"
_ALSO_KINDS = ("lesion",)
"""Without `id` or the like, such a column says what a row shows, not whose it is."""


def group_column(frame: pd.DataFrame, name: object = None) -> Any:
    """The frame's label for the column `name`, or else for one such as `Patient ID`, or None."""
    if name is not None:
        return find_column(frame, name)
    named = {
        label: re.sub(r"[\W_]", "", text)
        for label in frame.columns.tolist()
        if _ANY_OWNER.search(text := str(label).casefold())
    }
    for owner in _OWNERS:
        pattern = f"{owner}{_NUMBER}{'' if owner in _ALSO_KINDS else '?'}|id{owner}"
        for label, text in named.items():
            if re.fullmatch(pattern, text):
                return label
    return None


def group_codes(frame: pd.DataFrame, name: object = None) -> Ints | None:
    """A number for each value of that column. A row with an empty cell stands alone."""
    if (label := group_column(frame, name)) is None:
        return None
    codes = frame[label].factorize()[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)
