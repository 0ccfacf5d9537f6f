"""Further cuts of a factor's amount, for rules: `no_trace_of_sea` and `much_sea` beside `sea`.

A network weighs how much there is of a thing, and one threshold loses most of that.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept, ConceptBank, Evidence, Tap
from neurosym.linear.detectors import otsu

SOURCE = "degree"
LEAST, MOST = "no_trace_of_", "much_"
_FEWEST = 10
"""Samples on each side of a cut."""
_MOST_SAMPLES = 4000
Name = TypeVar("Name", str, str | None)


def degrees(factors: ConceptBank, activations: Mapping[Tap, Floats]) -> ConceptBank:
    """For each factor, the cuts that best part the samples without it, and those with it."""
    step = -(-len(activations[factors.taps[0]]) // _MOST_SAMPLES)
    scores = factors.scores({tap: activations[tap][::step] for tap in factors.taps})
    each = zip(factors, scores.T, strict=True)
    return ConceptBank(tuple(degree for factor, own in each for degree in _degrees(factor, own)))


def with_degrees(bank: ConceptBank, changes: Mapping[str, Name]) -> dict[str, Name]:
    """New names of concepts, or None for those that are dropped; and the same for their degrees."""
    own = {concept.name for concept in bank if concept.source == SOURCE}
    following = {
        prefix + old: new and prefix + new
        for old, new in changes.items()
        for prefix in (LEAST, MOST)
        if prefix + old in own
    }
    return following | dict(changes)


def _degrees(factor: Concept, scores: Floats) -> Iterator[Concept]:
    """Each has the factor's detector, and so its verdicts, but none of its cautions."""
    evidence = Evidence(factor.evidence.auc, factor.evidence.readable, factor.evidence.used)
    details = {k: factor.details[k] for k in ("discovered", "kind") if k in factor.details}
    for prefix, sign in (LEAST, -1), (MOST, 1):
        beyond = sign * scores[sign * scores > sign * factor.threshold]
        if len(beyond) < 2 * _FEWEST:
            continue
        cut = float(otsu(beyond[:, None])[0])
        holds = sign * scores >= cut
        if _FEWEST <= holds.sum() <= len(beyond) - _FEWEST:
            yield replace(
                factor,
                name=prefix + factor.name,
                weights=sign * factor.weights,
                threshold=cut,
                direction=None if factor.direction is None else sign * factor.direction,
                levels=(
                    float(np.mean(sign * scores[~holds])),
                    float(np.mean(sign * scores[holds])),
                ),
                examples=None,
                source=SOURCE,
                evidence=evidence,
                details=details,
                pattern=None if factor.pattern is None else sign * factor.pattern,
            )
