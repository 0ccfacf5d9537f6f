"""Linear heads as modules, and as programs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import torch
from torch import nn

from neurosym.core.arrays import Array, Floats
from neurosym.core.errors import InputError
from neurosym.core.theory import Score, Term, Theory
from neurosym.linear.fit import Linear, is_regression
from neurosym.linear.logistic import fit_softmax
from neurosym.linear.ridge import RidgePath
from neurosym.network.traced import to_numpy

PER_CLASS = 15
_LEVELS = 32
"""A Boolean model's weights are whole multiples of one power of two, of this size at most."""
_FINEST = 2.0**-10


def as_module(fitted: Linear) -> nn.Linear:
    """The same map in torch, made without drawing random numbers."""
    linear: nn.Linear = nn.utils.skip_init(nn.Linear, *fitted.coefficients.shape)
    weight, bias = torch.as_tensor(fitted.coefficients.T), torch.as_tensor(fitted.intercepts)
    linear.load_state_dict({"weight": weight, "bias": bias})
    return linear


def fit_dense(values: Floats, targets: Array, outputs: int, seed: int = 0) -> Linear:
    """Softmax regression on class positions, or ridge regression on numbers."""
    if is_regression(targets):
        return RidgePath(values).solve(targets[:, None])
    return fit_softmax(values, targets, outputs, seed)


def on_grid(head: nn.Linear, values: Floats) -> nn.Linear:
    """The head in small multiples of a power of two, which floats add without rounding.

    The biases take up what rounding does to the logits of the mean of `values`.
    """
    weight, bias = to_numpy(head.weight).T, to_numpy(head.bias)
    unit = 2.0 ** np.ceil(np.log2(max(float(np.abs(weight).max()) / _LEVELS, _FINEST)))
    rounded = (weight / unit).round() * unit
    bias = bias + values.mean(0) @ (weight - rounded)
    return as_module(Linear(rounded, (bias / unit).round() * unit))


def head_theory(head: nn.Linear, names: Sequence[str], classes: Sequence[Hashable]) -> Theory:
    """A score for each class that picks the same class as the head on all Boolean concepts."""
    weight = head.weight.detach().cpu().double()
    bias = weight.new_zeros(len(weight)) if head.bias is None else head.bias.detach().cpu().double()
    table = torch.cat([weight, bias[:, None]], dim=1).numpy() / _FINEST
    if (table % 1).any():
        raise InputError(
            "The head's weights are not whole multiples of one unit, so no program would match it "
            'exactly. Make a head that has one: refit(data, head="sparse", boolean=True).'
        )
    points = table.astype(np.int64)
    points //= np.gcd.reduce(points, axis=None) or 1
    scores = []
    for label, (*weights, start) in zip(classes, points.tolist(), strict=True):
        terms = [Term(c, w > 0, abs(w)) for c, w in zip(names, weights, strict=True) if w]
        start -= sum(term.weight for term in terms if not term.value)
        scores.append(Score(str(label), tuple(sorted(terms, key=lambda t: -t.weight)), start))
    return Theory((), tuple(scores), labels=original_labels(classes))


def original_labels(classes: Sequence[Hashable]) -> dict[str, Hashable] | None:
    """What `Theory.labels` needs for these classes."""
    return {str(label): label for label in classes if not isinstance(label, str)} or None
