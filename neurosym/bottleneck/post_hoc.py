"""Post-hoc bottlenecks (Yuksekgonul et al. 2023): a head on detectors that are given."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from neurosym.bottleneck.detectors import Detectors, class_means
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import ConceptBank, Evidence
from neurosym.core.errors import InputError
from neurosym.linear.fit import Linear

_FLAWLESS = 0.985
_MOST_COPIES, _MOST_ROWS = 8, 5000


def _flawless(evidence: Sequence[Evidence]) -> Bools:
    return np.array([e.auc is not None and e.auc.low >= _FLAWLESS for e in evidence])


def from_bank(bank: ConceptBank, features: Floats) -> Detectors:
    """A bank's own detectors, on the features of its taps side by side.

    Thresholds stay as they are. A detector that errs on new samples is still sure of those that it
    was fitted on, which would hide their margins from the head. Its probabilities are softened.
    """
    widths = {concept.tap: len(concept.weights) for concept in bank}
    if sum(widths.values()) != features.shape[1]:
        raise InputError(
            f"The bank expects {sum(widths.values())} channels, and this backbone has "
            f"{features.shape[1]}. Learn the concepts on this backbone."
        )
    starts = dict(zip(widths, np.cumsum([0, *widths.values()]), strict=False))
    weight = np.zeros((features.shape[1], len(bank)), np.float32)
    for at, concept in enumerate(bank):
        start = starts[concept.tap]
        weight[start : start + len(concept.weights), at] = concept.weights / concept.scale
    bias = np.array([-concept.threshold / concept.scale for concept in bank])
    flawless = _flawless([concept.evidence for concept in bank])
    softer = np.where(flawless, 1, 1 / (features @ weight).std(0).clip(1))
    weight, bias = weight * softer, bias * softer
    # Whether the backbone's own head used a concept says nothing about the new head.
    evidence = [Evidence(c.evidence.auc, c.evidence.readable, notes=c.evidence.notes) for c in bank]
    return Detectors(bank.names, weight, bias, features @ weight + bias, tuple(evidence))


def harder(
    detectors: Linear, evidence: Sequence[Evidence], features: Floats, classes: Ints, seed: int
) -> tuple[Floats, Ints]:
    """Concept log-odds and classes of samples that are as hard to read as new ones.

    A bank is often learnt on the head's own samples, where its errors do not show. So each sample
    is copied, moved up to halfway to another, and shaken by each channel's spread within a class.
    Flawless detectors keep their readings. With thousands of samples there is little to hide.
    """
    weight, log_odds = detectors.coefficients, detectors(features)
    copies, loose = min(_MOST_COPIES, _MOST_ROWS // len(features)), ~_flawless(evidence)
    if copies < 2 or not loose.any():
        return log_odds, classes
    rng, log_odds = np.random.default_rng(seed), np.tile(log_odds, (copies, 1))
    own, spread = log_odds[:, loose], (features - class_means(features, classes)).std(0)
    # Noise with the covariance that it would have after the detectors, at their smaller width.
    mixing = np.linalg.qr(weight[:, loose] * spread[:, None], mode="r")
    noise = rng.standard_normal((len(own), len(mixing))) @ mixing
    log_odds[:, loose] += rng.uniform(0, 0.5, (len(own), 1)) * (rng.permutation(own) - own) + noise
    return log_odds, np.tile(classes, copies)
