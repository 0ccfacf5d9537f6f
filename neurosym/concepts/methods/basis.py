"""A class's weights as a non-negative sum of concepts (Zhou et al. 2018)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from neurosym.concepts.detection import observe
from neurosym.concepts.evidence.location import gradient_tap, locate
from neurosym.concepts.evidence.sensitivity import class_gradients, class_rows
from neurosym.core.arrays import Floats, unit
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.data.arguments import Model, ObservedData
from neurosym.network.capture import capture

RESIDUAL = "(residual)"
_GRADIENT_SAMPLES = 64


def decompose(
    model: Model,
    bank: ConceptBank,
    data: ObservedData,
    target: int | str | Sequence[int | str] | None = None,
    *,
    most: int = 7,
) -> pd.DataFrame:
    """For each target, up to `most` concepts that best add up to its weights, then the residual.

    `weight` multiplies the concept's unit direction. `share` is its part of the squared length of
    the class's weights; shares add up to 1. `logit` is its mean part of the logit on the class's
    samples. Away from a linear head, the mean gradient stands in for the weights.
    """
    if len(bank.taps) > 1:
        layers = listing(tap.layer for tap in bank.taps)
        raise InputError(f"A basis is at one layer, and the bank has {layers}. Select from it.")
    seen = observe(model, bank, data)
    tap, samples = bank.taps[0], seen.captured.samples
    names, rows = class_rows(seen.network, samples, target)
    few = {k: own[:: -(-len(own) // _GRADIENT_SAMPLES)] for k, own in rows.items()}
    basis = np.stack([unit(c.weights if c.direction is None else c.direction) for c in bank], 1)
    if (flat := gradient_tap(seen.network, tap)) != tap:
        placed = basis[:, None] * locate(seen.network, samples, bank.concepts).T
        basis = np.stack([unit(vector) for vector in placed.reshape(-1, len(bank)).T], 1)
    found = []
    for output, gradients in class_gradients(seen.network, samples, few, [flat])[flat].items():
        whole = gradients.mean(0).astype(float)
        chosen, weights = _greedy(basis.astype(float), whole, most)
        parts = [
            (bank.names[at], w, w * basis[:, at]) for at, w in zip(chosen, weights, strict=True)
        ]
        residual = whole - basis[:, chosen] @ weights
        parts = [
            *sorted(parts, key=lambda part: -part[2] @ whole),
            (RESIDUAL, np.linalg.norm(residual), residual),
        ]
        if flat == tap:
            typical = seen.captured.activations[tap][rows[output]].mean(0)
        else:
            typical = (
                capture(seen.network, samples.take(few[output]), [flat]).activations[flat].mean(0)
            )
        length = max(whole @ whole, 1e-30)
        found += [(names[output], c, w, v @ whole / length, v @ typical) for c, w, v in parts]
    return pd.DataFrame(found, columns=["target", "concept", "weight", "share", "logit"])


def _greedy(basis: Floats, whole: Floats, most: int) -> tuple[list[int], Floats]:
    """Add the concept that leaves the shortest residual, while one explains a thousandth."""
    chosen: list[int] = []
    weights: Floats = np.zeros(0)
    while len(chosen) < most:
        residual = whole - basis[:, chosen] @ weights
        helpful = np.flatnonzero(residual @ basis > 1e-6 * np.linalg.norm(whole)).tolist()
        if not (tries := {at: nnls(basis[:, [*chosen, at]], whole) for at in helpful}):
            break
        best = min(tries, key=lambda at: tries[at][1])
        if residual @ residual - tries[best][1] ** 2 < 1e-3 * whole @ whole:
            break
        weights = tries[best][0]
        chosen, weights = np.array([*chosen, best])[weights > 0].tolist(), weights[weights > 0]
    return chosen, weights
