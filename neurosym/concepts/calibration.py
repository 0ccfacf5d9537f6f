"""Move thresholds from the concepts' examples to the data that is audited.

A detector learnt on texture photos scores every animal higher or lower than any texture, so its
threshold does not carry over. Cutting the data's scores at a quantile would make every concept
hold somewhere. A threshold therefore moves only when the scores fall into two groups, and the
upper group looks like the concept's own examples.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from neurosym.concepts.detection import detect, observe
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import Concept, ConceptBank
from neurosym.data.arguments import Model, ObservedData
from neurosym.linear.detectors import platt
from neurosym.linear.mixture import Mixture, fit_mixture

# Scores are measured from 0, the examples without the concept, to 1, those with it.
SMALLEST_GAP = 0.35
LOWEST_PRESENT = 0.35
HIGHEST_ABSENT = 0.7
_FIRST_CUTS = (0.1, 0.35, 0.6, 0.85)
_MOST_SAMPLES = 20_000


def calibrate(model: Model, bank: ConceptBank, data: ObservedData) -> ConceptBank:
    """A bank with thresholds set on `data`. Its labels, if any, take no part."""
    captured = observe(model, bank, data).captured
    found = detect(bank, captured)
    moved = calibrated(bank, found.scores, captured.predicted)
    each = zip(moved, found.scores.T, found.holds.T, found.exact.T, strict=True)
    return ConceptBank(tuple(_on_truth(c, s[read], holds[read]) for c, s, holds, read in each))


def _on_truth(concept: Concept, scores: Floats, present: Bools) -> Concept:
    """Where the concept can be read, those samples set its detector's threshold."""
    if concept.threshold_from == "labels" or not concept.definition or len(set(present)) < 2:
        return concept
    labels = present[:, None].astype(float)
    (threshold,), (scale,) = platt(scores[:, None], labels, np.ones_like(labels))
    return replace(concept, threshold=float(threshold), scale=float(scale))


def settled(model: Model, bank: ConceptBank, data: ObservedData) -> ConceptBank:
    """The bank with those thresholds calibrated that never were. The others stay frozen."""
    if bank.calibrated:
        return bank
    loose = ConceptBank(tuple(c for c in bank if c.threshold_from == "examples"))
    moved = {concept.name: concept for concept in calibrate(model, loose, data)}
    return ConceptBank(tuple(moved.get(concept.name, concept) for concept in bank))


def calibrated(bank: ConceptBank, scores: Floats, predicted: Ints) -> ConceptBank:
    """As `calibrate`, from (samples, concepts) scores and the network's predictions.

    The predictions help to find the groups, since a concept is more common in some classes.
    """
    every = -(-len(scores) // _MOST_SAMPLES)
    strata = _common(predicted[::every])
    return ConceptBank(
        tuple(
            concept if concept.threshold_from == "labels" else _moved(concept, column, strata)
            for concept, column in zip(bank, scores[::every].T, strict=True)
        )
    )


def _common(predicted: Ints) -> Ints:
    """Classes as strata, with the rare ones pooled."""
    _, codes, counts = np.unique(predicted, return_inverse=True, return_counts=True)
    return np.unique(np.where(counts[codes] >= 10, codes, -1), return_inverse=True)[1]


def _moved(concept: Concept, scores: Floats, strata: Ints) -> Concept:
    kept = replace(concept, threshold_from="data")
    if concept.levels is None or (span := concept.levels[1] - concept.levels[0]) <= 0:
        return kept
    origin = concept.levels[0]
    scores = (scores - origin) / span
    if (split := _best_split(scores, strata)) is None:
        return kept
    # With three levels (other things, horses, zebras), only the top one shows the concept.
    upper = scores >= split.threshold
    again = _best_split(scores[upper], strata[upper])
    if again is not None and again.gain > again.overlap:
        split = again
    return replace(kept, threshold=origin + span * split.threshold, scale=span * split.scale)


def _best_split(scores: Floats, strata: Ints) -> Mixture | None:
    starts = (scores >= cut for cut in _FIRST_CUTS)
    fits = (fit_mixture(scores, strata, s.astype(float)) for s in starts if 0 < s.sum() < len(s))
    plausible = (
        fit
        for fit in fits
        if fit.gain > 0
        and fit.present - fit.absent >= SMALLEST_GAP
        and fit.present >= LOWEST_PRESENT
        and fit.absent <= HIGHEST_ABSENT
    )
    return max(plausible, key=lambda fit: fit.gain, default=None)
