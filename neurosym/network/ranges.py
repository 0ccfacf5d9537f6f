"""One output as a classifier of the range that it lies in."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from neurosym.core.arrays import Floats


def range_logits(cuts: Sequence[float], scale: float) -> tuple[Floats, Floats]:
    """(ranges,) each: with `value * slopes + offsets` as logits, the value's own range wins.

    The odds of a range against the one below it are e to the power of (value - cut) / `scale`.
    """
    return np.arange(len(cuts) + 1) / scale, -np.cumsum([0, *cuts]) / scale


def range_values(logits: Floats, cuts: Sequence[float] | None, scale: float | None) -> Floats:
    """The output itself, from its ranges' logits along the last axis."""
    odds: Floats = (logits[..., 1] - logits[..., 0]).astype(float)
    return odds * (scale or 1) + (cuts or [0])[0]


def range_names(name: str, cuts: Sequence[float]) -> tuple[str, ...]:
    """Such as `age up to 30`, `age 30 to 50` and `age above 50`."""
    shown = [np.format_float_positional(cut, trim="-") for cut in cuts]
    between = (f"{name} {low} to {high}" for low, high in pairwise(shown))
    return f"{name} up to {shown[0]}", *between, f"{name} above {shown[-1]}"


def middle_cut(values: Floats) -> float:
    """A round number near the median, with values on both sides where they differ at all."""
    distinct = np.unique(values.astype(float))
    middle = min(float(np.median(values)), float(distinct[-2:].mean()))
    return round(middle, 1 - int(np.floor(np.log10(values.std() or 1))))
