"""Elastic nets by accelerated proximal gradient steps (FISTA; Beck and Teboulle 2009)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from neurosym.core.arrays import Array, Floats, Ints
from neurosym.linear.fit import Linear, is_regression, validation_folds

_L1 = (0.3, 0.1, 0.03, 0.003)
"""To try, strongest first, as multiples of the gradient's sampling noise."""
_MOST_STEPS, _STEPS, _ROUNDS = 500, 40, 8


def fit_elastic_net(x: Floats, targets: Ints, classes: int, l1: float, l2: float) -> Linear:
    """A softmax at given penalties. They apply to `x` as it is, so standardise it first."""
    design = torch.cat([torch.tensor(x).float(), torch.ones(len(x), 1)], dim=1)
    truth = torch.eye(classes)[:, torch.tensor(targets)]
    axis = torch.linspace(1, 2, design.shape[1])
    for _ in range(30):
        axis = design.T @ (design @ (axis / axis.norm())) / len(x)
    rate = 1 / (0.55 * float(axis.norm()) + l2)
    start = torch.zeros(classes, design.shape[1])
    weights = _descend(
        design, truth, start, rate=rate, l1=l1, l2=l2, steps=_MOST_STEPS, tolerance=1e-4
    ).T
    return Linear(weights[:-1].numpy(), weights[-1].numpy())


def fit_sparse(x: Floats, targets: Array, outputs: int, most: int, seed: int = 0) -> Linear:
    """The sparsest elastic net that predicts well, with at most `most` features an output.

    It is a softmax for classes, and least squares for numbers.
    """
    table, y = torch.tensor(x, dtype=torch.float32), torch.tensor(targets)
    centre = table.mean(0)
    table -= centre
    regression = is_regression(targets)
    mean, spread = (float(y.mean()), float(y.std()) or 1.0) if regression else (0.0, 1.0)
    wanted = (y[None] - mean) / spread if regression else one_hot(y, outputs).T.float()
    noise = float(table.square().mean() * wanted.var(1).mean() / len(table)) ** 0.5
    penalties, errors = noise * torch.tensor(_L1), []
    for held in map(torch.tensor, validation_folds(targets, seed)):
        weight, bias = _pruned(table[~held], wanted[:, ~held], penalties, most)
        guess = weight @ table[held].T + bias
        errors.append(
            (guess[:, 0] - wanted[:, held]) ** 2 if regression else guess.argmax(1) != y[held]
        )
    error = torch.cat(errors, dim=1).float().mean(1)
    chosen = penalties[error <= 1.02 * error.min() + 0.001][:1]
    weight, bias = (part[0] for part in _pruned(table, wanted, chosen, most))
    intercepts = (bias[:, 0] - weight @ centre) * spread + mean
    return Linear((weight.T * spread).numpy(), intercepts.numpy())


def _pruned(x: Tensor, wanted: Tensor, l1: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Weights (penalties, outputs, features) and biases (penalties, outputs, 1), by FISTA.

    `wanted` is (outputs, samples): classes one-hot, or one row of numbers. Between rounds each
    output loses its weakest features, so that the rest can take over their work, down to `most`.
    """
    rows, features = x.shape
    influence = x.std(0)
    x = torch.cat([x, torch.full((rows, 1), 0.5)], dim=1)
    l2 = 0.02 * float(x[:, :-1].square().sum(1).mean()) / rows
    # A softmax over many classes is far flatter than its worst case of one half.
    curvature = 1.0 if len(wanted) == 1 else max(1 / len(wanted), 0.1)
    rate = 1 / (curvature * float(torch.linalg.eigvalsh(x.T @ x / rows)[-1]) + l2)
    weight = torch.zeros(len(l1), len(wanted), features + 1)
    allowed = torch.ones_like(weight)
    limits = np.geomspace(features, min(most, features), _ROUNDS - 2).round().astype(int)
    for limit in [*limits, *limits[-1:].repeat(2)]:
        if limit < features:
            strongest = (weight[..., :-1].abs() * influence).topk(int(limit)).indices
            allowed[..., :-1] = torch.zeros_like(weight[..., :-1]).scatter(2, strongest, 1.0)
        weight = _descend(
            x,
            wanted,
            weight,
            rate=rate,
            l1=l1[:, None, None],
            l2=l2,
            steps=_STEPS,
            allowed=allowed,
        )
    return weight[..., :-1], weight[..., -1:] / 2


def _descend(
    design: Tensor,
    wanted: Tensor,
    weight: Tensor,
    *,
    rate: float,
    l1: Tensor | float,
    l2: float,
    steps: int,
    allowed: Tensor | float = 1.0,
    tolerance: float = 0.0,
) -> Tensor:
    """Weights (..., outputs, columns), moved on from `weight`, and zero where not `allowed`.

    `design` is (samples, columns); its last column is constant and goes unpenalised. `wanted` is
    (outputs, samples): classes one-hot for a softmax, or one row of numbers for least squares.
    """
    penalised = torch.arange(design.shape[1]) < design.shape[1] - 1
    cut = rate * l1 * penalised
    ahead = weight = weight * allowed
    for step in range(steps):
        guess = ahead @ design.T
        guess = guess if len(wanted) == 1 else guess.softmax(-2)
        moved = ahead - rate * ((guess - wanted) @ design / len(design) + l2 * penalised * ahead)
        new = (moved - moved.clamp(-cut, cut)) * allowed
        if tolerance and (new - ahead).abs().max() < tolerance * rate:
            return new
        weight, ahead = new, new + step / (step + 3) * (new - weight)
    return weight
