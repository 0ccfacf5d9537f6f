"""Linear detectors of concepts on a backbone's features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from neurosym.concepts.evidence.readability import readability
from neurosym.core import stats
from neurosym.core.arrays import Array, Bools, Floats, Ints
from neurosym.core.bank import Evidence
from neurosym.core.errors import InputError, listing
from neurosym.linear.detectors import cross_fit, cut_at_share, fitter, platt
from neurosym.linear.fit import Linear, is_regression
from neurosym.linear.ridge import RidgePath

CLASS_SHARE = 0.9
"""How far denoising draws a label towards its class's mean."""
_FOLDS = 3
_CERTAIN = 10.0
_BY_CLASS = (
    "The features do not show how its labels differ within a class, so the detector reads what is "
    "typical of the class."
)


@dataclass(frozen=True, eq=False)
class Detectors:
    """A concept holds where `features @ weight + bias >= 0`."""

    names: tuple[str, ...]
    weight: Floats
    """(features, concepts)."""
    bias: Floats
    log_odds: Floats
    """(samples, concepts) for a head to learn from: held out, unless they come from a bank."""
    evidence: tuple[Evidence, ...]
    taught: Floats | None = None
    """(samples, concepts): the labels after denoising, NaN where unknown."""
    shift: Floats | None = None
    """(concepts,): added to log-odds, it undoes the choice of thresholds and calibrates them."""


class RidgeDetectors(NamedTuple):
    fitted: Linear
    held_out: Floats
    """(samples, concepts): each sample's prediction by the fit that leaves it out."""
    denoised: Bools
    """(concepts,): those that were fitted to targets drawn towards their class's mean."""


def fit_denoised(features: Floats, targets: Floats, classes: Ints | None) -> RidgeDetectors:
    """Ridge regression for each concept, at the penalty that predicts best.

    With `classes`, a concept is denoised if the features tell nothing of how its targets differ
    within a class. Any other is fitted to its own targets, or its detector would go by the class.
    """
    path = RidgePath(features)
    fitted, held_out = _fit_ridge(path, targets, classes, 0.0)
    if classes is None:
        return RidgeDetectors(fitted, held_out, np.zeros(targets.shape[1], bool))
    blind = ~_seen_within_classes(held_out, targets, classes)
    drawn, drawn_held_out = _fit_ridge(path, targets, classes, CLASS_SHARE)
    chosen = Linear(*(np.where(blind, new, old) for new, old in zip(drawn, fitted, strict=True)))
    return RidgeDetectors(chosen, np.where(blind, drawn_held_out, held_out), blind)


def _fit_ridge(
    path: RidgePath, targets: Floats, classes: Ints | None, share: float
) -> tuple[Linear, Floats]:
    taught = targets if classes is None else denoised(targets, classes, share)
    penalty, held_out = path.choose(taught := np.nan_to_num(taught).astype(np.float32))
    if classes is not None and share:
        # A sample's label is also in its classmates' targets, through their class's mean.
        members = np.eye(classes.max() + 1, dtype=np.float32)[classes]
        pull = np.take_along_axis(path.fitted(members, penalty), classes[:, None], axis=1)
        leverage = path.leverage(penalty)
        held_out -= share * _own_part(targets, classes) * (pull - leverage) / (1 - leverage)
    return path.solve(taught, penalty), held_out


def _seen_within_classes(held_out: Floats, targets: Floats, classes: Ints) -> Bools:
    """Whether scores and targets vary together within classes, by one standard error or more."""
    scores, labels = (np.nan_to_num(v - class_means(v, classes)) for v in (held_out, targets))
    products = scores * labels
    seen: Bools = products.sum(0) > np.sqrt(np.square(products).sum(0))
    return seen


def _class_totals(values: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """For each sample's class, the sum and the count of the known values.

    Both start from half a sample at the overall mean, which stands in where none is known.
    """
    sums, counts = np.zeros((2, classes.max() + 1, values.shape[1]))
    np.add.at(sums, classes, np.nan_to_num(values))
    np.add.at(counts, classes, np.isfinite(values))
    return (sums + sums.sum(0) / counts.sum(0).clip(1) / 2)[classes], (counts + 0.5)[classes]


def class_means(values: Floats, classes: Ints) -> Floats:
    """(samples, columns): the mean of the known values in each sample's class."""
    sums, counts = _class_totals(values, classes)
    return sums / counts


def denoised(values: Floats, classes: Ints, share: float = CLASS_SHARE) -> Floats:
    """Values drawn towards their class's mean, which also fills the gaps."""
    means = class_means(values, classes)
    return means + (1 - share) * np.nan_to_num(values - means)


def _own_part(values: Floats, classes: Ints) -> Floats:
    """How far each known value moves its class's mean."""
    sums, counts = _class_totals(values, classes)
    return np.nan_to_num((values - sums / counts) / (counts - 1))


def from_labels(
    features: Floats,
    labels: Floats,
    names: Sequence[str],
    targets: Array,
    denoise: bool = True,
    seed: int = 0,
) -> Detectors:
    """Detectors from (samples, concepts) labels of 1, 0 and NaN.

    Each is a logistic probe, or with `denoise` a ridge fit where that ranks held-out labels
    better. A concept holds as often as its labels say.
    """
    known = np.isfinite(labels)
    if not known.any(0).all():
        raise InputError(f"No sample has a label for {listing(np.array(names)[~known.any(0)])}.")
    weight, scores = cross_fit(fitter("logistic"), features, labels, seed, _FOLDS)
    bias, taught, by_class = np.zeros(len(names)), labels, np.zeros(len(names), bool)
    if denoise and not is_regression(targets):
        ridge = fit_denoised(features, labels, targets)
        areas = zip(aucs(ridge.held_out, labels), aucs(scores, labels), strict=True)
        better = np.array([new.value > old.value for new, old in areas])
        pairs = zip((*ridge.fitted, ridge.held_out), (weight, bias, scores), strict=True)
        weight, bias, scores = (np.where(better, new, old) for new, old in pairs)
        by_class = better & ridge.denoised
        taught = np.where(by_class, denoised(labels, targets), labels)
    even, scale = platt(scores, labels, known.astype(float))
    share = np.nanmean(labels, axis=0)
    cut = np.array(
        [cut_at_share(s[k], p) for s, k, p in zip(scores.T, known.T, share, strict=True)]
    )
    # Labels that never vary teach nothing but their value.
    varies, constant = (share > 0) & (share < 1), _CERTAIN * (2 * share - 1)
    return Detectors(
        tuple(names),
        np.where(varies, weight / scale, 0),
        np.where(varies, (bias - cut) / scale, constant),
        np.where(varies, (scores - cut) / scale, constant),
        noting_class(evidence_of(scores, labels), by_class),
        taught,
        np.where(varies, (cut - even) / scale, 0),
    )


def aucs(scores: Floats, labels: Floats) -> list[stats.Interval]:
    """For each concept, over the samples that have a label for it."""
    pairs = zip(scores.T, labels.T, strict=True)
    return [
        stats.auc(score[np.isfinite(label)], label[np.isfinite(label)] == 1)
        for score, label in pairs
    ]


def evidence_of(held_out: Floats, labels: Floats, *notes: str) -> tuple[Evidence, ...]:
    """Whether each concept is readable, from the scores of samples that the fit left out."""
    return tuple(
        replace(readability(scores[known], label[known] == 1), notes=notes)
        if len(np.unique(label[known])) == 2
        else Evidence(notes=("Its labels do not vary, so its detector is untested.",))
        for scores, label, known in zip(held_out.T, labels.T, np.isfinite(labels).T, strict=True)
    )


def noting_class(evidence: Sequence[Evidence], by_class: Bools) -> tuple[Evidence, ...]:
    """The evidence, with a caution on each detector that was denoised."""
    return tuple(
        replace(one, notes=(*one.notes, _BY_CLASS)) if drawn else one
        for one, drawn in zip(evidence, by_class, strict=True)
    )
