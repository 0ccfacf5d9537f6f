"""Weighted ridge regression, with the score that each sample would get if it were left out."""

import numpy as np

from neurosym.core.arrays import Floats


class Ridge:
    """One factorisation of (samples, channels), for any number of targets.

    `penalty` is in units of a sample's mean square length, so it needs no tuning to the layer.
    """

    def __init__(self, activations: Floats, penalty: float, weights: Floats | None = None) -> None:
        weights = np.ones(len(activations)) if weights is None else weights / weights.mean()
        self._weights = weights.astype(np.float32)[:, None]
        self._x = x = (activations - np.average(activations, 0, weights)).astype(np.float32)
        weighted = x * self._weights
        ridge = penalty * float((weighted * x).sum()) / len(x) + 1e-12
        self._solver: Floats
        if len(x) < x.shape[1]:
            gram = weighted @ x.T + ridge * np.eye(len(x), dtype=np.float32)
            self._solver = x.T @ (np.linalg.inv(gram) * self._weights.T)
        else:
            gram = x.T @ weighted + ridge * np.eye(x.shape[1], dtype=np.float32)
            self._solver = np.linalg.inv(gram) @ weighted.T
        self._leverage = (x * self._solver.T).sum(1, keepdims=True)

    def fit(self, targets: Floats) -> tuple[Floats, Floats]:
        """Coefficients (channels, targets), and centred leave-one-out scores (samples, targets)."""
        centred = (targets - (targets * self._weights).mean(0)).astype(np.float32)
        coefficients = self._solver @ centred
        left_out = (self._x @ coefficients - self._leverage * centred) / (1 - self._leverage)
        return coefficients, left_out
