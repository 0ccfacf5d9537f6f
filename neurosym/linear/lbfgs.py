"""L-BFGS for many logistic regressions on one design matrix.

Every problem has its own history, step and end, but a step of all of them is two matrix products.
"""

import torch
from torch import Tensor

TOLERANCE = 1e-7
"""A problem is done when a step lowers its loss by less than this."""
_HISTORY, _MOST_STEPS = 8, 200


def solve_logistic(design: Tensor, targets: Tensor, weights: Tensor, penalty: float) -> Tensor:
    """(problems, columns) from (samples, columns) and (problems, samples) targets and weights.

    The design's columns should be uncorrelated. The first is all ones, and goes unpenalised.
    """
    ridge = torch.full((design.shape[1],), float(penalty))
    ridge[0] = 1e-9
    squares = torch.linalg.vector_norm(design, dim=0).square() / len(design)
    solution = design.new_zeros(len(targets), design.shape[1])
    active, theta, logits = torch.arange(len(targets)), solution.clone(), torch.zeros_like(targets)
    history: list[tuple[Tensor, Tensor]] = []
    errors, curvatures = _derivatives(logits, targets, weights)
    gradient = errors @ design
    for _ in range(_MOST_STEPS):
        diagonal = curvatures.sum(1, keepdim=True) * squares + ridge
        direction = _direction(gradient, diagonal, history)
        slope, change = _dot(gradient, direction), direction @ design.T
        bend = _dot(direction * ridge, direction)
        size = -slope / (_dot(curvatures, change.square()) + bend).clamp_min(1e-30)
        size = size.clamp(0, 4)
        errors, curvatures = _derivatives(logits.addcmul(size, change), targets, weights)
        reached = _dot(errors, change) + _dot(theta * ridge, direction) + size * bend
        # The loss is convex along the line, so where its slope has turned, a secant steps back.
        if (over := (reached > -0.5 * slope)[:, 0]).any():
            size[over] *= (slope / (slope - reached).clamp_max(-1e-30))[over]
            moved = logits[over].addcmul(size[over], change[over])
            errors[over], curvatures[over] = _derivatives(moved, targets[over], weights[over])
        logits.addcmul_(size, change)
        theta += size * direction
        previous, gradient = gradient, torch.addmm(theta * ridge, errors, design)
        history = [*history[1 - _HISTORY :], (size * direction, gradient - previous)]
        solution[active] = theta
        going = (-slope * size / 2 > TOLERANCE)[:, 0]
        if not going.any():
            break
        if going.float().mean() < 0.9:
            active, theta, gradient = active[going], theta[going], gradient[going]
            logits, curvatures = logits[going], curvatures[going]
            targets, weights = targets[going], weights[going]
            history = [(step[going], turn[going]) for step, turn in history]
    return solution


def _derivatives(logits: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Of each sample's loss, by its logit: the first and the second."""
    p = logits.clamp(-30, 30).sigmoid_()
    return (p - targets).mul_(weights), p.addcmul_(p, p, value=-1).mul_(weights)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.vecdot(a, b)[:, None]  # type: ignore[no-any-return]


def _direction(gradient: Tensor, diagonal: Tensor, history: list[tuple[Tensor, Tensor]]) -> Tensor:
    """The two-loop recursion, from a diagonal guess at the curvature."""
    direction, undo = -gradient, []
    for step, turn in reversed(history):
        agreement = _dot(step, turn)
        inverse = torch.where(agreement > 1e-12, 1 / agreement, 0)
        share = inverse * _dot(step, direction)
        direction.addcmul_(share, turn, value=-1)
        undo.append((step, turn, inverse, share))
    direction /= diagonal
    for step, turn, inverse, share in reversed(undo):
        direction.addcmul_(share - inverse * _dot(turn, direction), step)
    return direction
