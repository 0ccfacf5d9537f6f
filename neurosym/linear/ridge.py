"""Ridge regression, with the score that each sample would get if it were left out."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Floats
from neurosym.linear.fit import Linear

_PENALTIES = 2.0 ** np.arange(-7, 6)
"""To try, once divided by the number of samples."""


class Ridge:
    """Weighted, at one penalty: one factorisation of (samples, channels) for any targets."""

    def __init__(
        self, activations: Floats, *, penalty: float, weights: Floats | None = None
    ) -> None:
        weights = np.ones(len(activations)) if weights is None else weights / weights.mean()
        precision = np.result_type(activations, np.float32)
        self.centre = (weights @ activations / len(weights)).astype(precision)
        self._weights = weights.astype(np.float32)[:, None]
        self._x = x = (activations - self.centre).astype(np.float32, copy=False)
        self._wide = len(x) < x.shape[1]
        if self._wide:
            self._gram = self._weights * (x @ x.T)
        else:  # A table's product with itself takes half the time of any other.
            rooted = x * np.sqrt(self._weights)
            self._gram = rooted.T @ rooted
        ridge = penalty * float(np.trace(self._gram)) + 1e-12
        self._gram[np.diag_indices_from(self._gram)] += ridge

    def _centred(self, targets: Floats) -> Floats:
        centred: Floats = (targets - (targets * self._weights).mean(0)).astype(np.float32)
        return centred

    def solve(self, targets: Floats) -> Floats:
        """Coefficients (channels, targets). Quicker than `fit` for a single call."""
        weighted = self._centred(targets) * self._weights
        if self._wide:
            coefficients: Floats = self._x.T @ np.linalg.solve(self._gram, weighted)
            return coefficients
        return np.linalg.solve(self._gram, self._x.T @ weighted)

    @cached_property
    def _solver(self) -> tuple[Floats, Floats]:
        """The map from weighted targets to coefficients, and each sample's leverage."""
        inverse = np.linalg.inv(self._gram)
        solver = inverse.T @ self._x if self._wide else self._x @ inverse.T
        return solver.T, np.vecdot(self._x, solver)[:, None] * self._weights

    def fit(self, targets: Floats) -> tuple[Floats, Floats]:
        """Coefficients (channels, targets), and centred leave-one-out scores (samples, targets)."""
        (solver, leverage), centred = self._solver, self._centred(targets)
        coefficients = solver @ (centred * self._weights)
        return coefficients, (self._x @ coefficients - leverage * centred) / (1 - leverage)


class Chosen(NamedTuple):
    """The fit at the penalty that predicts best."""

    penalty: float
    left_out: Floats
    """(samples, targets): each sample's prediction by the fit that leaves it out."""


class RidgePath:
    """Unweighted, at any penalty: one eigendecomposition of (samples, channels)."""

    def __init__(self, activations: Floats) -> None:
        self._centre = activations.mean(0)
        self._x = x = activations - self._centre
        wide = len(x) <= x.shape[1]
        power, vectors = np.linalg.eigh((x @ x.T if wide else x.T @ x).astype(float))
        kept = power > 1e-7 * power[-1]
        self._power, vectors = power[kept].astype(x.dtype), vectors[:, kept].astype(x.dtype)
        self._basis = vectors if wide else x @ (vectors / np.sqrt(self._power))
        self._squares = np.square(self._basis)

    def _penalised(self, penalty: float) -> Floats:
        power: Floats = self._power + penalty * self._power.sum()
        return power

    def _shrinkage(self, penalty: float) -> Floats:
        shrinkage: Floats = (self._power / self._penalised(penalty))[:, None]
        return shrinkage

    def _loadings(self, targets: Floats) -> Floats:
        loadings: Floats = self._basis.T @ (targets - targets.mean(0)).astype(self._x.dtype)
        return loadings

    def leverage(self, penalty: float) -> Floats:
        """(samples, 1): how far each sample's own target moves its fitted value."""
        leverage: Floats = self._squares @ self._shrinkage(penalty) + 1 / len(self._x)
        return leverage.clip(max=1 - 1e-6)

    def fitted(self, targets: Floats, penalty: float) -> Floats:
        """(samples, targets): the predictions of the fit to all samples."""
        shrunk = self._shrinkage(penalty) * self._loadings(targets)
        fitted: Floats = self._basis @ shrunk + targets.mean(0)
        return fitted

    def choose(self, targets: Floats, penalties: Iterable[float] | None = None) -> Chosen:
        """Among `penalties`, or among a wide range."""
        if penalties is None:
            penalties = (_PENALTIES / len(targets)).tolist()
        loadings, centred = self._loadings(targets), targets - targets.mean(0)

        def missed(penalty: float) -> tuple[float, Floats]:
            errors = centred - self._basis @ (self._shrinkage(penalty) * loadings)
            return penalty, errors / (1 - self.leverage(penalty))

        penalty, errors = min(map(missed, penalties), key=lambda m: float(np.square(m[1]).sum()))
        return Chosen(penalty, targets - errors)

    def solve(self, targets: Floats, penalty: float | None = None) -> Linear:
        """By default at the chosen penalty."""
        penalty = self.choose(targets).penalty if penalty is None else penalty
        dual = self._basis @ (self._loadings(targets) / self._penalised(penalty)[:, None])
        coefficients = self._x.T @ dual
        return Linear(coefficients, targets.mean(0) - self._centre @ coefficients)
