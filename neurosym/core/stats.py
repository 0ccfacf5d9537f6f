"""The few statistics that every step shares: intervals, AUC, corrections and splits."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from neurosym.core.arrays import Array, Bools, Floats, Ints

Z95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def proportion(hits: float, total: float) -> Interval:
    """A share with Wilson's interval."""
    if total == 0:
        return Interval(float("nan"), 0.0, 1.0)
    share, prior = hits / total, Z95**2 / total
    centre = (share + prior / 2) / (1 + prior)
    half = Z95 * (share * (1 - share) / total + prior / (4 * total)) ** 0.5 / (1 + prior)
    low, high = centre - half if hits > 0 else 0, centre + half if hits < total else 1
    return Interval(float(share), float(max(0.0, low)), float(min(1.0, high)))


def mean(values: Floats) -> Interval:
    """A mean with the normal interval of its standard error."""
    centre = float(values.mean())
    half = Z95 * float(values.std(ddof=1)) / len(values) ** 0.5 if len(values) > 1 else np.inf
    return Interval(centre, centre - half, centre + half)


def auc(scores: Floats, truth: Bools) -> Interval:
    """The area under the ROC curve, with Hanley and McNeil's interval. Ties count half."""
    positives, negatives = scores[truth], np.sort(scores[~truth])
    p, n = len(positives), len(negatives)
    if not (p and n):
        return Interval(float("nan"), 0.0, 1.0)
    below = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    area = float(below.sum() / (2 * p * n))
    # The variance is taken one pair away from 0 and 1, where it would vanish for any sample.
    a = (area * p * n + 1) / (p * n + 2)
    spread = a * (1 - a) + (p - 1) * (a / (2 - a) - a * a) + (n - 1) * (2 * a * a / (1 + a) - a * a)
    half = Z95 * (spread / (p * n)) ** 0.5
    return Interval(area, max(0.0, area - half), min(1.0, area + half))


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values, which bound the chance of any false finding."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def folds(strata: Array, count: int, seed: int = 0, groups: Array | None = None) -> Ints:
    """A fold for each row. Every stratum is spread evenly, and a group stays in one fold."""
    codes = np.unique(strata, return_inverse=True)[1]
    if groups is not None:
        _, first, member = np.unique(groups, return_index=True, return_inverse=True)
        return folds(codes[first], count, seed)[member]
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    fold = np.empty(len(codes), np.int64)
    fold[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes)) % count
    return fold
