"""Logistic regression: many yes-or-no problems on one table, or one choice among classes."""

import warnings

import numpy as np
import torch
from scipy.special import log_softmax
from threadpoolctl import ThreadpoolController

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.linear.fit import Linear, validation_folds
from neurosym.linear.lbfgs import solve_logistic

PENALTY = 2e-4


def fit_logistic(x: Floats, targets: Floats, weights: Floats, penalty: float = PENALTY) -> Linear:
    """An output for each column of `targets`, whose samples' `weights` add up to 1.

    All problems share one change of basis, from the Gram matrix, in which their curvature is
    nearly diagonal.
    """
    table = torch.tensor(x, dtype=torch.float32)
    centre = table.mean(0)
    table -= centre
    length = (torch.linalg.vector_norm(table, dim=1).square().mean()).sqrt().clamp_min(1e-12)
    table /= length
    if len(table) < table.shape[1]:
        sizes, axes = torch.linalg.eigh((table @ table.T).double())
        real = sizes > 1e-7 * sizes[-1]
        basis = table.T @ (axes[:, real] / sizes[real].sqrt()).float()
    else:
        basis = torch.linalg.eigh(table.T @ table)[1]
    design = table.new_ones(len(table), basis.shape[1] + 1)
    torch.mm(table, basis, out=design[:, 1:])
    del table
    y, w = (
        torch.tensor(np.nan_to_num(a.T), dtype=torch.float32).contiguous()
        for a in (targets, weights)
    )
    solution = solve_logistic(design, y, w, penalty)
    coefficients = basis @ solution[:, 1:].T / length
    return Linear(coefficients.numpy(), (solution[:, 0] - centre @ coefficients).numpy())


def fit_softmax(x: Floats, targets: Ints, classes: int, seed: int = 0) -> Linear:
    """An output for each class, at the penalty with the lowest held-out cross-entropy."""
    from sklearn.exceptions import ConvergenceWarning  # Slow to import, and seldom needed.
    from sklearn.linear_model import LogisticRegression

    # NumPy and SciPy each bring a BLAS. L-BFGS goes back and forth, and their threads collide.
    pools = ThreadpoolController()
    centre = x.mean(0)
    length = float(np.sqrt(np.square(x - centre).sum(1).mean())) or 1.0
    x = ((x - centre) / length).astype(np.float32)

    def fitted(model: LogisticRegression, rows: Bools, strength: float) -> Linear:
        # A class that the rows lack can never win.
        coefficients, intercepts = np.zeros((x.shape[1], classes)), np.full(classes, -30.0)
        if len(seen := np.unique(targets[rows])) == 1:
            intercepts[seen] = 0
            return Linear(coefficients, intercepts)
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            pools.limit(limits=1, user_api="blas"),
        ):
            model.set_params(C=strength).fit(x[rows], targets[rows])
        sides = np.array([-0.5, 0.5]) if len(seen) == 2 else np.ones(1)
        coefficients[:, seen], intercepts[seen] = sides * model.coef_.T, sides * model.intercept_
        return Linear(coefficients, intercepts)

    splits = validation_folds(targets, seed)
    models = [LogisticRegression(warm_start=True, max_iter=200) for _ in splits]
    losses: dict[float, float] = {}
    for strength in 4.0 ** np.arange(7):
        losses[strength] = 0.0
        for model, held in zip(models, splits, strict=True):
            chances = log_softmax(fitted(model, ~held, strength)(x[held]), axis=1)
            losses[strength] -= np.take_along_axis(chances, targets[held, None], 1).mean()
        if losses[strength] > min(losses.values()):
            break
    best = min(losses, key=losses.__getitem__)
    coefficients, intercepts = fitted(LogisticRegression(max_iter=200), np.ones(len(x), bool), best)
    return Linear(coefficients / length, intercepts - centre @ coefficients / length)
