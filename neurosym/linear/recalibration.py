"""Rescale a classifier's logits and move its biases, which changes nothing that it looks at."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from neurosym.core.arrays import Floats, Ints

_AT_ONCE = 2**17
"""Logits that stay in the cache."""


class Recalibration(NamedTuple):
    """`scale * logits + biases`."""

    scale: float
    biases: Floats

    def __call__(self, logits: Floats) -> Floats:
        return self.scale * logits + self.biases


def recalibrate(logits: Floats, targets: Ints, weights: Floats) -> Recalibration:
    """The likeliest under sample `weights` that add up to 1. The scale stays positive."""
    centre = weights @ logits
    unit = float((logits - centre).std()) + 1e-12
    standard, classes = ((logits - centre) / unit).T.astype(np.float32, "C"), logits.shape[1]
    # Softened targets keep the scale finite when the classes separate.
    doubt, own = 1 / len(targets), standard[targets, np.arange(len(targets))]
    wanted = np.append(
        weights @ ((1 - doubt) * own + doubt * standard.mean(0)),
        (1 - doubt) * np.bincount(targets, weights, classes) + doubt / classes,
    )
    # The loss curves less in a bias the more classes there are. In these units, all curve alike.
    units = np.append(1, np.full(classes, (classes / 2) ** 0.5))
    size = max(1, _AT_ONCE // classes)

    def loss(point: Floats) -> tuple[float, Floats]:
        fit, total, found = (point * units).astype(np.float32), 0.0, np.zeros(classes + 1)
        for rows in (slice(at, at + size) for at in range(0, len(targets), size)):
            odds = fit[0] * standard[:, rows] + fit[1:, None]
            odds -= (top := odds.max(0))
            sums = np.exp(np.maximum(odds, -50, out=odds), out=odds).sum(0)
            total += (weights[rows] * (np.log(sums, dtype=float) + top)).sum()
            odds *= (weights[rows] / sums).astype(np.float32)
            found += np.append(np.einsum("kn,kn->n", odds, standard[:, rows]).sum(), odds.sum(1))
        return total - (wanted * fit).sum(), (found - wanted) * units

    start = np.append(1.0, np.zeros(classes))
    bounds = [(0.05, None), *[(None, None)] * classes]
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    )
    fit = found.x * units
    return Recalibration(float(fit[0] / unit), fit[1:] - fit[0] / unit * centre)
