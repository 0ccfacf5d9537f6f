"""Groups without group labels: an estimate of where a concept is, for fitting and judging repairs.

When one sample in twenty goes against a shortcut, a detector that errs once in ten buries them.
The label is strong evidence about the concept, so it joins the detector's score here. Facts,
slices and proofs never rest on these estimates, and a repair never reads a label.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import FACTOR
from neurosym.core.stats import Z95, Interval
from neurosym.debugger.estimates import class_weights
from neurosym.debugger.scored import Scored
from neurosym.linear.mixture import Mixture, fit_mixture
from neurosym.linear.ridge import Ridge

FEWEST_AGAINST = 5
"""With fewer samples against a concept than this, nothing can be measured on them."""
_CLEAR = 5.0
"""A detector whose two groups lie this many widths apart needs no help."""
_EXPLAINED, _AGREEMENT = 0.7, 0.5
_TRUST = 2.0
"""The weight of the concept's own detector, beside one that was trained to agree with itself."""
_MOST_ROUNDS = 12
_RELATED = 0.5
_MOST_APART = 0.07
"""Of the samples. Two estimates that differ on more tell of a third thing, such as indoors."""
_RELIABLE = 0.7
"""A score is cancelled in full where, on equal groups, the concept is this much of it."""
PENALTY = 1.0
"""Of a reading that is trained on the data, as `Ridge` takes it."""


def estimate_groups(scored: Scored, concepts: Sequence[int], refine: bool = True) -> Floats:
    """(samples, `concepts`): the chance that each is present; 0 or 1 where it was read."""
    return _Estimator(scored).each(concepts, refine)


def joint_groups(scored: Scored, concepts: Sequence[int]) -> Floats:
    """As `estimate_groups`, for concepts that one repair cancels together.

    Those that come and go together, as water and the lack of forest do, get one estimate from all
    their scores. Two would differ by their mistakes alone, and cancelling that costs accuracy.
    """
    estimator = _Estimator(scored)
    groups = estimator.each(concepts, True)
    free = np.flatnonzero(~scored.presence.exact[:, concepts].any(0))
    if len(free) < 2:
        return groups
    scores = np.column_stack([_evened(scored, concepts[at]) for at in free.tolist()])
    signs = np.array([follows(scores, groups[:, at], scored.targets) for at in free])
    left = np.ones(len(free), bool)
    for at in range(len(free)):
        sides = (groups[:, free] > 0.5) == (signs[at] > 0)
        agreeing = np.mean(sides != sides[:, [at]], 0) <= _MOST_APART
        together = left & agreeing & (signs[at] * signs[:, at] > 0)
        if left[at] and together.sum() > 1:
            joined = (scores / scores.std(0))[:, together] @ signs[at, together]
            chances = estimator.one(joined, groups[:, free[at]] > 0.5, True)[:, None]
            groups[:, free[together]] = np.where(signs[at, together] > 0, chances, 1 - chances)
            left &= ~together
    return groups


def follows(scores: Floats, present: Floats | Bools, targets: Ints) -> Floats:
    """For each column: 1 if it rises with a concept, even within a class; -1 if it falls; or 0."""
    overall = gap(scores, present, np.zeros_like(targets))
    alike = gap(scores, present, targets) * np.sign(overall) >= _RELATED * np.abs(overall)
    signs: Floats = np.sign(overall) * (_is_tied(scores, present) & alike)
    return signs


def _is_tied(scores: Floats, present: Floats | Bools) -> Bools:
    """Whether the scores, or each column of them, correlate with a concept either way."""
    overall = gap(scores, present, np.zeros(len(present), int))
    tied: Bools = np.abs(overall) * present.std() >= _RELATED * scores.std(0)
    return tied


class _Estimator:
    def __init__(self, scored: Scored) -> None:
        self.scored, self.targets = scored, scored.targets

    def each(self, concepts: Sequence[int], refine: bool) -> Floats:
        scored = self.scored
        exact, groups = scored.presence.exact[:, concepts], scored.holds[:, concepts].astype(float)
        for at in np.flatnonzero(~exact.all(0)).tolist():
            chances = self.one(_evened(scored, concepts[at]), scored.holds[:, concepts[at]], refine)
            groups[:, at] = np.where(exact[:, at], groups[:, at], chances)
        return groups

    def one(self, scores: Floats, holds: Bools, refine: bool) -> Floats:
        """Each class has its own rate of the concept, which weighs against a doubtful score.

        Where that leaves doubt, a detector is trained on those groups, each sample scored as if
        left out, until they settle. That is tried from two starts: from the classes, and from the
        scores. The first result that the concept's own detector confirms stands, and the two
        detectors then decide together.
        """
        targets = self.targets
        start = holds if 0 < holds.sum() < len(holds) else scores > scores.mean()
        own = fit_mixture(scores, targets, start.astype(float))
        # A mixture can also settle on the classes themselves, which a weak score hardly follows.
        parted = own.gain > 0 and _is_tied(scores, own.posterior > 0.5)
        plain = own.posterior if parted else holds.astype(float)
        if not refine or own.present - own.absent >= _CLEAR * own.variance**0.5:
            return plain
        rates = np.bincount(targets, start) / np.bincount(targets).clip(1)
        usual = rates[targets] > (rates[targets].max() + rates[targets].min()) / 2
        # The second start tends to keep the detector's own mistakes, which the detector confirms.
        for reading, mixture in (
            self._settled(q.astype(float)) for q in (usual, own.posterior) if q.std()
        ):
            if _confirms(scores, own, mixture.posterior > 0.5, targets):
                both = reading / mixture.scale + _TRUST * scores / own.scale
                return fit_mixture(both, targets, mixture.posterior).posterior
        return plain

    @cached_property
    def _ridge(self) -> Ridge:
        return Ridge(self.scored.points, penalty=PENALTY / len(self.scored))

    def _settled(self, posterior: Floats) -> tuple[Floats, Mixture]:
        for _ in range(_MOST_ROUNDS):
            reading = self._ridge.fit(posterior[:, None])[1][:, 0].astype(float)
            mixture = fit_mixture(reading, self.targets, posterior)
            before, posterior = posterior, mixture.posterior
            if np.abs(posterior - before).max() < 0.05:
                break
        return reading, mixture


def _evened(scored: Scored, at: int) -> Floats:
    """A concept's scores, on a scale where they vary as much with it as without.

    A factor's amount is near 0 where it is absent, and of any size where it is present.
    """
    scores = scored.presence.scores[:, at]
    if scored.bank.concepts[at].source != FACTOR:
        return scores
    roots: Floats = np.sqrt((scores - np.quantile(scores, 0.01)).clip(0))
    return roots


def _confirms(scores: Floats, own: Mixture, groups: Bools, targets: Ints) -> bool:
    """Whether the groups part the scores nearly as well as they can be, and within a class too."""
    overall = float(gap(scores, groups, np.zeros_like(targets)))
    explained = overall * groups.std() / ((own.present - own.absent) * own.posterior.std() + 1e-12)
    if explained < _EXPLAINED or not (_is_tied(scores, groups) and is_parted(groups, targets)):
        return False
    error = within(scores, 2 * targets + groups).std() / np.linalg.norm(within(groups, targets))
    return bool(gap(scores, groups, targets) - error >= _AGREEMENT * overall)


def gap(values: Floats, present: Floats | Bools, strata: Ints) -> Floats:
    """The mean of `values` with a concept less that without it, among samples of one stratum."""
    apart = within(present, strata)
    gaps: Floats = apart @ values / max(float(apart @ apart), 1e-9)
    return gaps


def best_blend(own: Floats, trained: Floats, groups: Floats, targets: Ints) -> Floats:
    """(2, concepts): the weights of two readings under which they best tell the groups apart.

    A detector from a few examples is noisy on other data, and cancelling copies that noise into
    the logits. A reading that is `trained` on the data is quieter, but may read the class too.
    """
    sides, readings = (
        within(groups, targets),
        np.stack([within(own, targets), within(trained, targets)]),
    )
    units = readings.std(1) + 1e-12
    readings = readings / units[:, None]
    moments = np.einsum("anc,bnc->cab", readings, readings) + 1e-3 * len(targets) * np.eye(2)
    blend = np.linalg.solve(moments, (readings * sides).sum(1).T[..., None])[..., 0].T.clip(0)
    blend[0, ~blend.any(0)] = 1
    weights: Floats = blend / blend.sum(0) / units
    return weights


def slope_solver(scores: Floats, groups: Floats, targets: Ints) -> Floats:
    """(concepts, samples): times any table, its slope on each concept's score within a class.

    A plain regression on noisy scores is too flat, so the slope is taken between the groups, as
    with an instrumental variable. Groups that are in doubt lean the other way, since the samples
    that the network misses most easily pass for exceptions. The scores join in by that doubt.

    Cancelling a poor score in full adds more noise than it takes bias away, so its slope is shrunk.
    """
    sides, apart = within(groups, targets), within(scores, targets)
    units = apart.std(0) + 1e-12
    apart = apart / units
    doubt = (groups * (1 - groups)).sum(0) / np.abs((sides * apart).sum(0)).clip(1e-12)
    instruments = sides + doubt * apart
    instruments /= np.linalg.norm(instruments, axis=0) + 1e-12
    gaps = (sides * apart).sum(0) / np.square(sides).sum(0).clip(1e-12)
    signal = gaps**2 / 4
    reliability = signal / (signal + (apart - gaps * sides).var(0) + 1e-12)
    kept = np.minimum(1, reliability / _RELIABLE) / units
    solver: Floats = kept[:, None] * np.linalg.pinv(instruments.T @ apart, 1e-2) @ instruments.T
    return solver


def pull(chosen: Bools, present: Bools, scored: Scored) -> Interval:
    """How much more often a class is `chosen` with a concept, among samples of one label."""
    apart = within(present, scored.targets).astype(float)
    weights = apart / max(float(apart @ apart), 1e-9)
    value, cells = float(weights @ chosen), 2 * scored.targets + present
    scatter = np.bincount(scored.clusters, weights * within(chosen, cells))
    sizes = np.square(np.bincount(scored.clusters, np.abs(weights))).sum()
    # As if one more cluster had gone each way, so that a handful cannot look certain.
    half = Z95 * float(scatter @ scatter + 2 * sizes**2) ** 0.5
    return Interval(value, max(-1.0, value - half), min(1.0, value + half))


def is_parted(present: Bools, targets: Ints) -> bool:
    """Whether enough samples of one label differ in a concept to tell it from the class."""
    with_it, sizes = np.bincount(targets, present), np.bincount(targets)
    return bool(np.minimum(with_it, sizes - with_it).sum() >= FEWEST_AGAINST)


def within(values: Floats | Bools, strata: Ints) -> Floats:
    """`values` less the mean of their stratum, along the first axis."""
    centred = values.astype(np.result_type(values, np.float32))
    sizes = np.bincount(strata).clip(1)
    for column in [centred] if centred.ndim == 1 else centred.T:
        column -= (np.bincount(strata, column) / sizes)[strata]
    return centred


def balancing(present: Bools, targets: Ints) -> Floats:
    """Sample weights under which no column of (samples, concepts) goes with any class.

    They add up to 1, with the same for each class. A group of very few gets less than its share.
    """
    weights, sizes = class_weights(targets), np.bincount(targets)
    rates = weights @ present
    for _ in range(1 if len(rates) == 1 else 8):
        for column, rate in zip(present.T, rates, strict=True):
            counts = np.bincount(targets, column)
            with_it, without = counts / (counts + 2), (sizes - counts) / (sizes - counts + 2)
            cell = 2 * targets + column
            wanted = np.column_stack([(1 - rate) * without, rate * with_it]).ravel()
            weights = weights * wanted[cell] / np.bincount(cell, weights)[cell]
            weights /= np.bincount(targets, weights)[targets] * np.count_nonzero(sizes)
    return weights
