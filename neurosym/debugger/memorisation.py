"""Does the data look like the model's own training set?

Training fits the head to its samples, so their errors cancel: two similar samples tend to be
missed in opposite directions. On fresh data the errors of similar samples are unrelated, or alike.
"""

import numpy as np
from scipy.special import softmax

from neurosym.core.arrays import evenly
from neurosym.debugger.scored import Scored

_FEWEST, _MOST, _LARGEST = 100, 4000, 1000
_SURE = 2.5
"""Standard deviations below what unrelated errors give, whose tail on that side is thin."""


def looks_memorised(scored: Scored) -> bool:
    """True for no errors at all, or for errors that cancel as a fit leaves them."""
    if len(scored) < _FEWEST:
        return False
    if scored.right.all():
        return True
    rows = evenly(np.unique(scored.clusters, return_index=True)[1], _MOST)
    residuals = -softmax(scored.logits[rows].astype(float), axis=1)
    residuals[np.arange(len(rows)), scored.targets[rows]] += 1
    # Only the samples that the model is least sure of have residuals worth comparing.
    largest = np.argsort(-np.abs(residuals).sum(1))[:_LARGEST]
    residuals, points = residuals[largest], scored.points[rows[largest]]
    points = (points - points.mean(0)).astype(float)
    power, axes = np.linalg.eigh(points.T @ points)
    kept = np.flatnonzero(power > 1e-8 * power[-1])[-(len(points) // 3) :]
    basis = points @ (axes[:, kept] / np.sqrt(power[kept]))
    residuals -= residuals.mean(0)
    products = (basis @ basis.T) * (residuals @ residuals.T)
    np.fill_diagonal(products, 0)
    return bool(products.sum() < -_SURE * np.sqrt(2 * np.square(products).sum()))
