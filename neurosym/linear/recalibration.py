"""Rescale a classifier's logits and move its biases, which changes nothing that it looks at."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from neurosym.core.arrays import Floats, Ints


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
    standard, classes = (logits - centre) / unit, logits.shape[1]
    # Softened targets keep the scale finite when the classes separate.
    truth = np.eye(classes)[targets]
    soft = weights[:, None] * (truth + (1 / classes - truth) / len(targets))

    def loss(fit: Floats) -> tuple[float, Floats]:
        logs = log_softmax(fit[0] * standard + fit[1:], axis=1)
        slope = weights[:, None] * np.exp(logs) - soft
        return -(soft * logs).sum(), np.append((slope * standard).sum(), slope.sum(0))

    start = np.append(1.0, np.zeros(classes))
    bounds = [(0.05, None), *[(None, None)] * classes]
    fit = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Recalibration(float(fit[0] / unit), fit[1:] - fit[0] / unit * centre)
