"""Many linear detectors on one table of activations, solved together."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from neurosym.core.arrays import Floats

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

    `marks` and `weights` are (samples, problems). All problems share one change of basis that
    evens out the curvature, so L-BFGS needs few steps.
    """
    x = torch.tensor(activations, dtype=torch.float32)
    centre = x.mean(0)
    x -= centre
    length = x.square().sum(1).mean().sqrt().clamp_min(1e-12)
    x /= length
    if len(x) < x.shape[1]:
        basis = torch.linalg.svd(x, full_matrices=False)[2].T
    else:
        basis = torch.linalg.eigh(x.T @ x)[1]
    x = x @ basis
    stretch = (0.1 * x.square().mean(0) + penalty).rsqrt()[:, None]
    y, w = (torch.tensor(np.nan_to_num(a), dtype=torch.float32) for a in (marks, weights))
    solution = torch.zeros(x.shape[1] + 1, y.shape[1], requires_grad=True)
    search = torch.optim.LBFGS(
        [solution],
        max_iter=100,
        history_size=10,
        tolerance_grad=1e-5,
        line_search_fn="strong_wolfe",
    )

    def loss() -> torch.Tensor:
        search.zero_grad()
        coefficients = solution[1:] * stretch
        fit = binary_cross_entropy_with_logits(
            x @ coefficients + 3 * solution[0], y, w, reduction="sum"
        )
        total = fit + penalty / 2 * coefficients.square().sum()
        total.backward()
        return total

    search.step(loss)
    with torch.no_grad():
        coefficients = basis @ (solution[1:] * stretch) / length
        return coefficients.numpy(), (3 * solution[0] - centre @ coefficients).numpy()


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
    x = torch.tensor(activations, dtype=torch.float32)
    ridge = penalty * float(x.var(0, correction=0).sum()) + 1e-12
    coefficients, intercepts = [], []
    for column, shares in zip(marks.T, torch.tensor(balanced(marks).T).float(), strict=True):
        rows = shares > 0
        shares, y = shares[rows] / shares.sum(), torch.tensor(2 * column - 1).float()[rows]
        centre, root = shares @ x[rows], shares.sqrt()
        a, b = (x[rows] - centre) * root[:, None], (y - shares @ y) * root
        if len(a) < a.shape[1]:
            solution = a.T @ torch.linalg.solve(a @ a.T + ridge * torch.eye(len(a)), b)
        else:
            solution = torch.linalg.solve(a.T @ a + ridge * torch.eye(a.shape[1]), a.T @ b)
        coefficients.append(solution)
        intercepts.append(shares @ y - centre @ solution)
    return torch.stack(coefficients, 1).numpy(), torch.stack(intercepts).numpy()
