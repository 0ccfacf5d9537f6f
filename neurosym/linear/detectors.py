"""Many linear detectors on one table of activations, solved together."""

import numpy as np
import torch

from neurosym.core.arrays import Floats
from neurosym.linear.logistic import solve_logistic
from neurosym.linear.ridge import Ridge

PENALTY = 2e-4
"""The L2 penalty beside a mean loss, on activations scaled to a mean square length of 1."""


def balanced(marks: Floats) -> Floats:
    """Sample weights that give present and absent half each in every column, and NaN none."""
    present, absent = marks == 1, marks == 0
    weights: Floats = present / present.sum(0).clip(1) + absent / absent.sum(0).clip(1)
    return weights / 2


def fit_logistic(
    activations: Floats, marks: Floats, weights: Floats, penalty: float = PENALTY
) -> tuple[Floats, Floats]:
    """Coefficients (channels, problems) and intercepts (problems,).

    `marks` and `weights` are (samples, problems). All problems share one change of basis, from the
    Gram matrix, in which their curvature is nearly diagonal.
    """
    x = torch.tensor(activations, dtype=torch.float32)
    centre = x.mean(0)
    x -= centre
    length = (torch.linalg.vector_norm(x, dim=1).square().mean()).sqrt().clamp_min(1e-12)
    x /= length
    if len(x) < x.shape[1]:
        sizes, axes = torch.linalg.eigh((x @ x.T).double())
        real = sizes > 1e-7 * sizes[-1]
        basis = x.T @ (axes[:, real] / sizes[real].sqrt()).float()
    else:
        basis = torch.linalg.eigh(x.T @ x)[1]
    design = x.new_ones(len(x), basis.shape[1] + 1)
    torch.mm(x, basis, out=design[:, 1:])
    del x
    y, w = (
        torch.tensor(np.nan_to_num(a.T), dtype=torch.float32).contiguous() for a in (marks, weights)
    )
    solution = solve_logistic(design, y, w, penalty)
    coefficients = basis @ solution[:, 1:].T / length
    return coefficients.numpy(), (solution[:, 0] - centre @ coefficients).numpy()


def platt(scores: Floats, marks: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each column, the threshold and scale that turn held-out scores into probabilities.

    Targets are drawn in from 0 and 1 as Platt's are, so that separable scores give a finite scale.
    """
    known = np.isfinite(scores) & (weights > 0)
    weights = np.where(known, weights, 0) / np.where(known, weights, 0).sum(0)
    present, absent = (known & (marks == 1)).sum(0), (known & (marks == 0)).sum(0)
    target = np.where(marks == 1, (present + 1) / (present + 2), 1 / (absent + 2))
    scores = np.where(known, scores, 0).astype(float)
    centre = (weights * scores).sum(0)
    spread = np.sqrt((weights * (scores - centre) ** 2).sum(0)) + 1e-12
    design = np.stack([(scores - centre) / spread, np.ones_like(scores)])
    fit = np.zeros((2, scores.shape[1]))
    for _ in range(15):
        p = (1 + np.tanh((design * fit[:, None]).sum(0) / 2)) / 2
        gradient = np.einsum("inc,nc->ci", design, weights * (target - p))
        curvature = np.einsum("inc,jnc->cij", design, design * weights * p * (1 - p))
        fit += np.linalg.solve(curvature + 1e-6 * np.eye(2), gradient[..., None])[..., 0].T
    scale = spread / fit[0].clip(1e-3)
    return centre - fit[1] * scale, scale


def fit_ridge(activations: Floats, marks: Floats, penalty: float = 0.01) -> tuple[Floats, Floats]:
    """As `fit_logistic`, by least squares on targets of 1 and -1, with both sides weighing alike.

    Each problem is solved on its samples or on the channels, whichever are fewer.
    """
    total, solved = float(activations.var(0).sum()), []
    for column, shares in zip(marks.T, balanced(marks).T, strict=True):
        rows = shares > 0
        x, y, shares = activations[rows], 2 * column[rows] - 1, shares[rows] / shares.sum()
        own = float(shares @ np.square(x - shares.astype(x.dtype) @ x).sum(1)) + 1e-12
        ridge = Ridge(x, penalty * len(x) * total / own, shares)
        solution = ridge.solve(y[:, None])[:, 0]
        solved.append((solution, shares @ y - ridge.centre @ solution))
    coefficients, intercepts = zip(*solved, strict=True)
    return np.stack(coefficients, 1), np.array(intercepts, np.float32)
