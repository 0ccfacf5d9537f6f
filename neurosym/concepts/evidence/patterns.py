"""What a concept adds to a layer, as a contrast between its examples and comparable others.

A detector's weights also cancel whatever else is in the layer, so they are a poor guide to what
the concept itself does there. A plain difference of means picks up every concept that is more
common on one side. The contrasts here hold the other concepts as level as the examples allow.
"""

import numpy as np
from scipy.optimize import nnls

from neurosym.core.arrays import Floats


def contrasts(activations: Floats, labels: Floats, labelled: bool) -> Floats:
    """(concepts, samples), such that `contrasts @ activations` is each concept's pattern."""
    return _partial(labels) if labelled else _against_nearest(activations, labels)


def _partial(labels: Floats) -> Floats:
    """Regress on all concepts at once. The ridge shares out what twin concepts have in common."""
    known = np.isfinite(labels)
    design = np.where(known, labels - np.nansum(labels, 0) / known.sum(0).clip(1), 0)
    if len(design) < design.shape[1]:
        return np.linalg.solve(design @ design.T + 0.25 * np.eye(len(design)), design).T
    return np.linalg.solve(design.T @ design + 0.25 * np.eye(labels.shape[1]), design.T)


def _against_nearest(activations: Floats, labels: Floats) -> Floats:
    """Each set against the blend of the other sets that is most like it.

    Rows of zeros are one further set, the negatives, and rows of NaN another.
    """
    concepts = labels.shape[1]
    member = np.vstack([labels.T == 1, (labels == 0).all(1), np.isnan(labels).all(1)])
    member = member[member.any(1)]
    averaging: Floats = member / member.sum(1, keepdims=True)
    if len(member) == 1:
        return averaging
    means = averaging @ activations / spread(activations).clip(1e-12)
    blends = np.zeros((concepts, len(member)))
    for at in range(concepts):
        others = np.arange(len(member)) != at
        gaps = (means[others] - means[at]).T
        # With this row of ones, the solution is the nearest convex blend, up to its scale.
        system = np.vstack([gaps / (np.linalg.norm(gaps) + 1e-12), np.ones(others.sum())])
        shares = nnls(system, np.eye(1, len(system), len(system) - 1)[0])[0]
        blends[at, others] = shares / shares.sum()
    return averaging[:concepts] - blends @ averaging


def spread(activations: Floats) -> Floats:
    """(channels,): standard deviations, raised a little so that a quiet channel is no outlier."""
    variance = activations.var(0, dtype=np.float64)
    deviations: Floats = np.sqrt(variance + 0.01 * variance.mean())
    return deviations
