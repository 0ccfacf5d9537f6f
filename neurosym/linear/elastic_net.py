"""Elastic nets by accelerated proximal gradient steps (FISTA; Beck and Teboulle 2009)."""

import torch
from torch import Tensor


def descend(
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
