"""Concepts that sway the prediction among samples of one class.

A concept that goes with a class proves nothing. The question is whether two samples with the
same label get different predictions when one shows the concept and the other does not.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.stats import Z95, Interval

SMALLEST_EFFECT = 0.15
"""A shortcut moves at least this share of predictions, after correcting for the search."""
FEWEST_AGAINST = 5
"""With fewer samples against a concept than this, no repair can be verified."""


@dataclass(frozen=True)
class Suspect:
    """A concept, by its position in the bank, that pulls predictions towards an output."""

    concept: int
    target: int
    effect: Interval
    """How much more often the target is predicted with the concept, at the same label."""
    bound: float
    """The least that the effect can be, allowing for every pair that was tried."""
    overall: float
    """The same over all labels. The absence of a shortcut is as strong as it on one side only."""

    def against(self, present: Bools, targets: Ints) -> Bools:
        """The samples on which the concept points the wrong way."""
        conflicting: Bools = present != (targets == self.target)
        return conflicting


def is_testable(present: Bools, targets: Ints) -> bool:
    """Whether enough samples of one label differ in a concept for its pull to be measured."""
    with_it, sizes = np.bincount(targets, present), np.bincount(targets)
    return bool(np.minimum(with_it, sizes - with_it).sum() >= FEWEST_AGAINST)


class Effects:
    """The pull of every concept towards every labelled class, and the outputs in `also`.

    Effects are Mantel-Haenszel risk differences, over all labels, over the target's own, and over
    the others, since a shortcut may show on one side only. Counts are smoothed as Agresti and
    Caffo's are, so that a group of two samples cannot look certain.
    """

    def __init__(
        self, present: Bools, targets: Ints, predicted: Ints, also: Iterable[int] = ()
    ) -> None:
        labels = np.union1d(targets, np.fromiter(also, int))
        self.labels: list[int] = labels.tolist()
        self._effect, self._error = _risk_differences(present, targets, predicted, labels)
        self._bounds = (
            self._effect - NormalDist().inv_cdf(1 - 0.05 / self._effect.size) * self._error
        )

    def of(self, concept: int, target: int) -> Suspect:
        """The effect on the side where it is surest."""
        column = self.labels.index(target)
        at = self._bounds[:, concept, column].argmax(), concept, column
        value, half = float(self._effect[at]), Z95 * float(self._error[at])
        interval = Interval(value, max(-1.0, value - half), min(1.0, value + half))
        return Suspect(
            concept,
            target,
            interval,
            float(self._bounds[at]),
            float(self._bounds[0, concept, column]),
        )

    def strongest(self) -> list[Suspect]:
        """Each concept's surest pull."""
        best = self._bounds.max(0).argmax(1)
        return [self.of(concept, self.labels[column]) for concept, column in enumerate(best)]


def _risk_differences(
    present: Bools, targets: Ints, predicted: Ints, labels: Ints
) -> tuple[Floats, Floats]:
    """Effects and their standard errors, (3 sides, concepts, labels)."""
    whole, own = np.zeros((2, 3, present.shape[1], len(labels)))
    for at, label in enumerate(labels):
        rows = targets == label
        shown = present[rows].astype(np.float32)
        chosen = (predicted[rows, None] == labels).astype(np.float32)
        with_it, without = shown.sum(0)[:, None], (1 - shown).sum(0)[:, None]
        hits = shown.T @ chosen
        # One pseudo-sample of each outcome is shared among the labels that are pooled.
        prior = np.where(labels == label, 1, 1 / max(1, len(labels) - 1))
        p, q = (
            (hits + prior) / (with_it + 2 * prior),
            (chosen.sum(0) - hits + prior) / (without + 2 * prior),
        )
        variance = p * (1 - p) / (with_it + 2 * prior) + q * (1 - q) / (without + 2 * prior)
        weight = np.broadcast_to(with_it * without / max(1, len(shown)), p.shape)
        sums = np.stack([weight, weight * (p - q), weight**2 * variance])
        whole += sums
        own[:, :, at] = sums[:, :, at]
    weight, effect, variance = np.stack([whole, own, whole - own], axis=1)
    known = weight > 1e-6
    effect = np.divide(effect, weight, out=np.zeros_like(effect), where=known)
    error = np.divide(np.sqrt(variance.clip(0)), weight, out=np.ones_like(effect), where=known)
    return effect, error


def margins(logits: Floats, target: int) -> Floats:
    """How far the target's logit is above the best of the others."""
    margin: Floats = logits[:, target] - np.delete(logits, target, axis=1).max(1)
    return margin


def label_evidence(
    suspect: Suspect, present: Bools, targets: Ints, before: Floats, after: Floats
) -> float:
    """Does anything speak for the label once the concept is held fixed? Van Elteren's z.

    Wrong labels look just like a shortcut: samples with another class's concept, and that class's
    prediction. They differ in that nothing else about such a sample supports its label. Only the
    side of the concept on which the errors arise is asked, with the logits `after` a repair.
    """
    own, chosen = targets == suspect.target, before.argmax(1) == suspect.target
    sides = [rows for rows in (present, ~present) if 0 < own[rows].sum() < rows.sum()]
    against = suspect.against(present, targets)
    errors = np.array([(chosen != own)[rows & against].mean() for rows in sides])
    excess = variance = 0.0
    for rows, rate in zip(sides, errors, strict=True):
        if rate >= errors.max() / 2:
            ranks = pd.Series(margins(after[rows], suspect.target)).rank().to_numpy()
            ranks = ranks / (rows.sum() + 1)
            excess += float((ranks[own[rows]] - 0.5).sum())
            variance += own[rows].sum() * (~own[rows]).sum() / (12 * (rows.sum() + 1))
    return excess / variance**0.5 if variance else 0.0
