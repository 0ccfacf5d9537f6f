"""Whether a unit matters: how selective it is for a class, and what each class loses without it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from neurosym.network.classes import name_outputs
from neurosym.units.formulas import baseline
from neurosym.units.reading import Units

FEWEST_IN_CLASS = 5
"""Smaller classes are too noisy to be named as the one that a unit serves, unless all are small."""
LEAST_DROP = 0.01


def class_effects(
    seen: Units, channels: int, classes: Sequence[str] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The (units, classes) change in probability, and a summary that includes the rotated units.

    A class is the samples that the network assigns to it, so no labels are needed.
    """
    counts = np.bincount(seen.class_at)
    rows = np.arange(len(seen.class_at))
    average = sparse.csr_array((1 / counts[seen.class_at], (seen.class_at, rows)))
    changes, levels = average @ seen.changes, average @ (seen.means - seen.means.min(0).clip(max=0))
    names = np.array([None])
    if seen.predicted is not None:
        names = name_outputs(np.unique(seen.predicted), classes)
    large = counts >= FEWEST_IN_CLASS
    large |= large.sum() < 2

    # The index of Morcos et al. (2018): the favourite class against the mean of the others.
    favourite = levels[large].max(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        others = (levels[large].sum(0) - favourite) / (large.sum() - 1)
        selectivity = (favourite - others) / (favourite + others)
    drop = 0 - changes[large].min(0)
    measured = np.isfinite(drop)
    chance = baseline(drop[channels:]) if measured.any() else np.nan
    used = pd.array((drop > chance) & (drop >= LEAST_DROP), "boolean")
    used[~measured | np.isnan(chance)] = pd.NA
    hurt = np.where(drop > 0, names[large][changes[large].argmin(0)].astype(object), None)
    summary = pd.DataFrame(
        {
            "selectivity": selectivity,
            "rotated_selectivity": baseline(selectivity[channels:]),
            "hurts": pd.Series(hurt, dtype=object),
            "drop": drop,
            "rotated_drop": chance,
            "used": used,
        }
    )
    effects = pd.DataFrame(changes.T[:channels], columns=pd.Index(names, name="class"))
    effects.attrs["samples"] = counts.tolist()
    return effects.rename_axis("unit"), summary
