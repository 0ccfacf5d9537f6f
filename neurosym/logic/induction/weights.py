"""Weighted rules: a sparse logistic model, rounded to small integers."""

from math import log
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Floats, Ints, unpack
from neurosym.linear.sparse_logistic import fit_sparse_logistic, round_weights
from neurosym.logic.induction.problem import Problem, error_bits

_CELLS = 30_000_000
"""Rows are sampled so that neither the table nor the scores pass this many floats."""
_DISCOUNT = 0.14
"""The least share of its price that a weight must save. The more classes there are, the more sets
of weights do alike, and the less a plain count of bits says about overfitting."""
_TERMS_PER_CLASS = 20
"""On average, where classes are many."""
_LARGEST = (1, 2, 3, 5, 9, 15)
"""The sizes tried for the largest integer weight."""
_BIAS_BITS = 4


class Points(NamedTuple):
    """A class's score is its bias plus the weights of the concepts that hold."""

    weights: Ints
    """(classes, concepts)."""
    bias: Ints
    rule_bits: float
    label_bits: float
    """The length of the labels, given the scores."""
    errors: float
    limited: bool
    """Whether the limit on size kept anything out."""

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.weights))


def fit_points(problem: Problem) -> Points:
    classes, concepts = len(problem.members), len(problem.bits)
    rows = np.flatnonzero(unpack(problem.rows, len(problem.labels)))
    if len(rows) > (most := _CELLS // max(classes, concepts)):
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    table = np.ones((concepts + 1, len(rows)), np.float32)
    for c, column in enumerate(problem.bits):
        table[c + 1] = unpack(column, len(problem.labels))[rows]
    labels, scale = problem.labels[rows], problem.size / len(rows)
    price = np.r_[0, problem.price[::2]] * max(_DISCOUNT, 1 / classes)
    budget = min(_TERMS_PER_CLASS * max(classes, 20), problem.max_size)
    least = int(bool(problem.described) and classes > 2)
    ridge = (1.1 + 5 / classes) * problem.copies
    weights = fit_sparse_logistic(table, labels, classes, price * log(2), ridge, budget, least)
    limited = bool(np.count_nonzero(weights[:, 1:]) >= problem.max_size)
    largest = max(np.abs(weights[:, 1:]).max(), 1e-9)
    options = []
    for top in _LARGEST:
        visible = _visible(weights, largest / top) if least else weights
        points, bits, errors = round_weights(table, labels, visible, largest / top)
        shrinkage = ridge / log(4) * ((points[:, 1:] * largest / top) ** 2).sum()
        # Where errors are as common far from the boundary as near it, one error rate codes best.
        flat = error_bits(errors, len(rows), classes) if classes == 2 else np.inf
        options.append((min(bits + shrinkage, flat), points, min(bits, flat), errors))
    tolerable = 1.01 * min(option[0] for option in options) + 1
    _, points, bits, errors = next(option for option in options if option[0] <= tolerable)
    each = problem.price[::2] + np.log2(np.abs(points[:, 1:]).max() + 1)
    spent = ((points[:, 1:] != 0) @ each).sum() * max(_DISCOUNT, 2 / classes)
    spent += _BIAS_BITS * (classes - 1)
    return Points(points[:, 1:], points[:, 0], float(spent), bits * scale, errors * scale, limited)


def _visible(weights: Floats, unit: float) -> Floats:
    """With each class's largest weight at least one unit, so that rounding keeps it."""
    lifted, place = weights.copy(), (range(len(weights)), np.abs(weights[:, 1:]).argmax(axis=1) + 1)
    lifted[place] = np.sign(weights[place]) * np.maximum(np.abs(weights[place]), unit)
    return lifted
