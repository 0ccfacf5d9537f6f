"""Groups without group labels: where a concept is present, as well as the data can tell.

When one sample in twenty goes against a shortcut, a detector that errs once in ten buries them.
The label is strong evidence about the concept, so it joins the detector's score here. This
serves diagnosis and fitting only; facts and repairs never read a label.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from neurosym.concepts.calibration import SMALLEST_GAP
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import Concept, Tap
from neurosym.debugger.case import Case
from neurosym.linear.mixture import fit_mixture
from neurosym.linear.ridge import Ridge

_CLEAR = 5.0
"""A detector whose two groups lie this many widths apart needs no help."""
_TIED = 0.15
"""A concept goes with some classes when its rate differs this much between them."""
_AGREEMENT = 0.7
_MOST_ROUNDS = 12
"""A class with a clear mark of its own is slow to give up the samples that go against its grain."""
_MOST_WEIGHT = 20.0


def presence(case: Case) -> Bools:
    """(samples, concepts): the facts, sharpened where a concept goes with some classes.

    Each class has its own rate of the concept, which weighs against a doubtful score. Where that
    leaves doubt, a detector is trained on the data itself to tell those classes from the rest.
    Scored as if left out, a sample that goes against the grain lands among the other classes. These
    groups replace the facts only if the concept's own detector confirms them among samples of one
    class.
    """

    @cache
    def ridge(tap: Tap) -> Ridge:
        return Ridge(case.activations[tap], penalty=1.0)

    @cache
    def retrained(tap: Tap, classes: tuple[int, ...]) -> Bools:
        posterior: Floats = np.isin(case.targets, classes).astype(float)
        for _ in range(_MOST_ROUNDS):
            scores = ridge(tap).fit(posterior[:, None])[1][:, 0].astype(float)
            before, posterior = posterior, fit_mixture(scores, case.targets, posterior).posterior
            if np.abs(posterior - before).max() < 0.01:
                break
        return posterior > 0.5

    present, labels = case.holds.copy(), np.unique(case.targets)
    for at, concept in enumerate(case.bank):
        scores, holds = case.scores[:, at], case.holds[:, at]
        rates = np.bincount(case.targets, holds)[labels] / np.bincount(case.targets)[labels]
        if np.ptp(rates) < _TIED or concept.threshold_from == "labels":
            continue
        own = fit_mixture(scores, case.targets, holds.astype(float))
        if own.gain > 0 and own.absent < concept.threshold < own.present:
            present[:, at] = own.posterior > 0.5
            if own.present - own.absent > _CLEAR * own.variance**0.5:
                continue
        groups = retrained(concept.tap, tuple(labels[rates > (rates.max() + rates.min()) / 2]))
        if _confirms(concept, scores, groups, case.targets):
            present[:, at] = groups
    return np.where(case.presence.exact, case.holds, present)


def _gap(scores: Floats, groups: Bools, strata: Ints | None = None) -> float:
    """The mean score with the concept less that without it, within strata."""
    apart = within(groups, np.zeros(len(groups), int) if strata is None else strata)
    return float(apart @ scores / max(float(apart @ apart), 1e-9))


def _width(scores: Floats, groups: Bools) -> float:
    return float(within(scores, groups.astype(int)).std())


def _confirms(concept: Concept, scores: Floats, groups: Bools, targets: Ints) -> bool:
    overall = _gap(scores, groups)
    span = concept.levels[1] - concept.levels[0] if concept.levels else 3 * _width(scores, groups)
    return overall >= SMALLEST_GAP * span and _gap(scores, groups, targets) >= _AGREEMENT * overall


def within(values: Floats | Bools, strata: Ints, weights: Floats | None = None) -> Floats:
    """`values` less the weighted mean of their stratum, along the first axis."""
    centred = values.astype(np.result_type(values, np.float32))
    for stratum in np.unique(strata):
        rows = strata == stratum
        centred[rows] -= np.average(centred[rows], 0, None if weights is None else weights[rows])
    return centred


def balancing(present: Bools, targets: Ints) -> Floats:
    """Sample weights under which no column of (samples, concepts) goes with any class."""
    sizes = np.bincount(targets)
    weights = np.ones(len(targets))
    for column in present.T:
        share = (np.bincount(targets, column) / sizes.clip(1))[targets]
        weights /= np.where(column, share, 1 - share)
    weights = np.minimum(weights, _MOST_WEIGHT * weights.min())
    balanced: Floats = weights / np.bincount(targets, weights)[targets]
    return balanced
