"""Detectors of concepts: the ways to fit them, their held-out scores, and thresholds on those.

`targets` are (samples, concepts): 1 present, 0 absent, NaN unknown.
"""

from collections.abc import Callable

import numpy as np

from neurosym.core import stats
from neurosym.core.arrays import Floats
from neurosym.core.errors import unknown
from neurosym.linear.fit import Linear
from neurosym.linear.logistic import fit_logistic
from neurosym.linear.ridge import Ridge

FOLDS = 5
Fitter = Callable[[Floats, Floats], Linear]


def balanced(targets: Floats) -> Floats:
    """Sample weights that give present and absent half each in every column, and NaN none."""
    present, absent = targets == 1, targets == 0
    weights: Floats = present / present.sum(0).clip(1) + absent / absent.sum(0).clip(1)
    return weights / 2


def fit_balanced(x: Floats, targets: Floats) -> Linear:
    """Logistic regression in which present and absent weigh alike."""
    return fit_logistic(x, targets, balanced(targets))


def fit_ridge(x: Floats, targets: Floats, penalty: float = 0.01) -> Linear:
    """As `fit_balanced`, by least squares on 1 and -1."""
    total, solved = float(x.var(0).sum()), []
    for column, shares in zip(targets.T, balanced(targets).T, strict=True):
        rows = shares > 0
        known, y, shares = x[rows], 2 * column[rows] - 1, shares[rows] / shares.sum()
        own = float(shares @ np.square(known - shares.astype(x.dtype) @ known).sum(1)) + 1e-12
        ridge = Ridge(known, penalty=penalty * total / own, weights=shares)
        solution = ridge.solve(y[:, None])[:, 0]
        solved.append((solution, shares @ y - ridge.centre @ solution))
    coefficients, intercepts = zip(*solved, strict=True)
    return Linear(np.stack(coefficients, 1), np.array(intercepts, np.float32))


def _difference(x: Floats, targets: Floats) -> Linear:
    weights = balanced(targets)
    gaps = x.T @ np.where(targets == 1, 2 * weights, -2 * weights)
    return Linear(gaps, -(x.T @ weights * gaps).sum(0))


def _positives(x: Floats, targets: Floats) -> Linear:
    means = x.T @ ((targets == 1) / (targets == 1).sum(0).clip(1))
    return Linear(means, -x.mean(0) @ means)


FITTERS: dict[str, Fitter] = {
    "logistic": fit_balanced,
    "ridge": fit_ridge,
    "difference": _difference,
    "positives": _positives,
}


def fitter(method: str) -> Fitter:
    """The named way to fit detectors."""
    if method not in FITTERS:
        raise unknown("CAV method", method, FITTERS)
    return FITTERS[method]


def cross_fit(
    fit: Fitter, x: Floats, targets: Floats, seed: int, folds: int = FOLDS
) -> tuple[Floats, Floats]:
    """Coefficients from all samples, and (samples, concepts) scores from fits that left each out.

    The scores are on the scale of `x @ coefficients`, with no intercept.
    """
    count = targets.shape[1]
    fold = np.column_stack([stats.folds(np.nan_to_num(t, nan=-1), folds, seed) for t in targets.T])
    parts = (np.where(fold == k, np.nan, targets) for k in range(folds))
    fitted = fit(x, np.hstack([targets, *parts]))
    scores = fitted(x).reshape(len(targets), folds + 1, count)
    held_out = np.take_along_axis(scores, fold[:, None] + 1, axis=1)[:, 0]
    return fitted.coefficients[:, :count], held_out - fitted.intercepts[:count]


def platt(scores: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each column, the threshold and scale that turn held-out scores into probabilities.

    Targets are drawn in from 0 and 1 as Platt's are, so that separable scores give a finite scale.
    """
    known = np.isfinite(scores) & (weights > 0)
    weights = np.where(known, weights, 0) / np.where(known, weights, 0).sum(0)
    present, absent = (known & (targets == 1)).sum(0), (known & (targets == 0)).sum(0)
    goal = np.where(targets == 1, (present + 1) / (present + 2), 1 / (absent + 2))
    scores = np.where(known, scores, 0).astype(float)
    centre = (weights * scores).sum(0)
    spread = np.sqrt((weights * (scores - centre) ** 2).sum(0)) + 1e-12
    design = np.stack([(scores - centre) / spread, np.ones_like(scores)])
    fit = np.zeros((2, scores.shape[1]))
    for _ in range(15):
        p = (1 + np.tanh((design * fit[:, None]).sum(0) / 2)) / 2
        gradient = np.einsum("inc,nc->ci", design, weights * (goal - p))
        curvature = np.einsum("inc,jnc->cij", design, design * (weights * p * (1 - p)))
        step = np.linalg.solve(curvature + 1e-6 * np.eye(2), gradient[..., None])[..., 0].T
        fit += step
        if np.abs(step).max() < 1e-4:  # Each step squares the error.
            break
    scale = spread / fit[0].clip(1e-3)
    return centre - fit[1] * scale, scale


def cut_at_share(scores: Floats, share: float) -> float:
    """The threshold midway between the highest `share` of the scores and the rest."""
    ordered, at = np.sort(scores), round((1 - share) * len(scores))
    return float(ordered[max(at - 1, 0) : at + 1].mean())


def otsu(scores: Floats) -> Floats:
    """For each column, the threshold that leaves the least variance on its two sides."""
    ordered = np.sort(scores, axis=0)
    below = np.arange(1, len(scores))[:, None]
    sums = np.cumsum(ordered - ordered.mean(0), axis=0)[:-1]
    at, each = (sums**2 / (below * (len(scores) - below))).argmax(0), np.arange(scores.shape[1])
    cuts: Floats = (ordered[at, each] + ordered[at + 1, each]) / 2
    return cuts
