"""Accuracies and their changes, with intervals that count related samples as one.

`clusters` gives each sample a number. Samples that share one, such as a patient's scans or copies
of a photo, are not independent, so an interval is as wide as their joint errors make it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.stats import Z95, Interval


@dataclass(frozen=True)
class Change:
    """An accuracy before and after something is done to the model."""

    before: Interval
    after: Interval
    change: Interval


def effective_size(hits: Bools, clusters: Ints) -> float:
    """How many independent samples would measure the share of `hits` as precisely."""
    sizes, counts = np.bincount(clusters), np.bincount(clusters, hits)
    if sizes.max(initial=0) <= 1:
        return float(len(hits))
    # One more cluster, of either outcome, keeps a share of 0 or 1 from looking certain.
    squares = float(sizes @ sizes)
    typical = squares / len(hits)
    share = (counts.sum() + typical / 2) / (len(hits) + typical)
    scatter = float(np.square(counts - hits.mean() * sizes).sum()) + typical**2 / 2
    return float(np.clip(share * (1 - share) * len(hits) ** 2 / scatter, 1, len(hits)))


def share(hits: Bools, clusters: Ints) -> Interval:
    """The share of `hits`, with Wilson's interval."""
    size = effective_size(hits, clusters)
    return stats.proportion(float(hits.mean()) * size if size else 0, size)


def class_weights(strata: Ints) -> Floats:
    """Sample weights that add up to 1, and give every stratum the same."""
    sizes = np.bincount(strata)
    weights: Floats = 1 / (sizes[strata] * np.count_nonzero(sizes))
    return weights


def mean_and_error(values: Floats | Bools, strata: Ints, clusters: Ints) -> tuple[float, float]:
    """The mean of the strata's means and its standard error, for values of at most 1 in size."""
    weights, sizes = class_weights(strata), np.bincount(strata).clip(1)
    residuals = weights * (values - (np.bincount(strata, values) / sizes)[strata])
    # As if one more cluster had gone each way, so that a handful cannot look certain.
    typical = float(np.square(np.bincount(clusters, weights)).sum())
    variance = float(np.square(np.bincount(clusters, residuals)).sum()) + 2 * typical**2
    return float(weights @ values), variance**0.5


def balanced(values: Floats | Bools, strata: Ints, clusters: Ints, least: float = 0) -> Interval:
    """The mean of the strata's means, which lies between `least` and 1."""
    value, error = mean_and_error(values, strata, clusters)
    return Interval(value, max(least, value - Z95 * error), min(1.0, value + Z95 * error))


def accuracy_change(before: Bools, after: Bools, clusters: Ints) -> Change:
    """From whether each sample is right before and after."""
    change = balanced(after * 1.0 - before, np.zeros(len(before), int), clusters, -1)
    return Change(share(before, clusters), share(after, clusters), change)


def balanced_change(before: Bools, after: Bools, targets: Ints, clusters: Ints) -> Change:
    """The same for class-balanced accuracy."""
    was, now = (balanced(right, targets, clusters) for right in (before, after))
    return Change(was, now, balanced(after * 1.0 - before, targets, clusters, -1))


def lowest(intervals: Sequence[Interval]) -> Interval:
    """The least of several estimates."""
    return Interval(*np.min([(one.value, one.low, one.high) for one in intervals], axis=0).tolist())


def difference(before: Interval, after: Interval) -> Change:
    """With Newcombe's interval, which takes the two estimates as independent."""
    value = after.value - before.value
    low = value - float(np.hypot(after.value - after.low, before.high - before.value))
    high = value + float(np.hypot(after.high - after.value, before.value - before.low))
    return Change(before, after, Interval(value, low, high))
