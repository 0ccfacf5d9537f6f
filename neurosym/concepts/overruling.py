"""Correct a detector on single samples."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from neurosym.concepts.calibration import settled
from neurosym.concepts.degrees import following, side_of
from neurosym.concepts.detection import observe
from neurosym.concepts.reading import annotated
from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError, unknown
from neurosym.data.arguments import Model, ObservedData
from neurosym.linear.ridge import Ridge

_HALF_WEIGHT = 20
"""This many corrections together weigh half as much as all the other samples."""
_PENALTY = 0.01


def overrule(
    model: Model,
    bank: ConceptBank,
    data: ObservedData,
    labels: Mapping[str, Mapping[str, bool] | Mapping[int, bool]],
) -> ConceptBank:
    """A bank that agrees with `{concept: {sample: is it present}}`, and has learnt from it.

    Samples go by the names that their facts have. Those samples are read from then on, and not
    detected. The detector moves towards them, as far as it can while changing little on the rest
    of `data`, so that samples like them are put right too.
    """
    named = bank.select(labels)
    if not named:
        return bank
    seen = observe(model, named, data)
    samples = seen.captured.samples
    place = {name: at for at, name in enumerate(samples.names)}
    table = np.full((len(samples), len(named)), np.nan)
    for column, stated in zip(table.T, labels.values(), strict=True):
        for sample, present in stated.items():
            if str(sample) not in place:
                raise unknown("sample", sample, place)
            if present not in (True, False):
                raise InputError(f"Mark sample {sample!r} as True or False, not {present!r}.")
            column[place[str(sample)]] = present
    named = annotated(settled(seen.network, named, seen), samples, table)
    taught = {
        concept.name: _taught(concept, seen.captured.activations[concept.tap], column)
        for concept, column in zip(named, table.T, strict=True)
    }
    for degree in (c for c in bank if c.degree_of in labels and c.name not in labels):
        factor = str(degree.degree_of)
        marks = table[:, [named.names.index(factor)]]
        ruled_out = np.where(marks == (side_of(degree) < 0), 0, np.nan)
        moved = ConceptBank((following(degree, named[factor], taught[factor]),))
        (taught[degree.name],) = annotated(moved, samples, ruled_out)
    return ConceptBank(tuple(taught.get(concept.name, concept) for concept in bank))


def _taught(concept: Concept, activations: Floats, labels: Floats) -> Concept:
    """Least squares for a change that takes the marked samples to a typical score on their side."""
    margins = activations @ concept.weights - concept.threshold
    stated, sign = np.isfinite(labels), np.where(labels == 1, 1, -1)
    wanted = stated * sign * np.maximum(np.abs(margins).mean() - sign * margins, 0)
    weights = np.where(stated, max(1, len(labels) / (stated.sum() + _HALF_WEIGHT)), 1)
    ridge = Ridge(activations, penalty=_PENALTY, weights=weights)
    change = ridge.solve(wanted[:, None])[:, 0]
    shift = float(ridge.centre @ change - np.average(wanted, weights=weights))
    return replace(
        concept,
        weights=(concept.weights + change).astype(np.float32),
        threshold=concept.threshold + shift,
        levels=concept.levels and (concept.levels[0] + shift, concept.levels[1] + shift),
        threshold_from="labels",
    )
