"""Weighted rules: a sparse logistic model, rounded to small integers.

Each class in turn takes a Newton step, in which concepts enter and leave by what they save under
the quadratic model. A concept stays only while it saves more than its price.
"""

from itertools import count
from math import log
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Floats, Ints, unpack
from neurosym.logic.induction.problem import Problem, error_bits

_CELLS = 30_000_000
"""Rows are sampled so that neither the table nor the scores pass this many floats."""
_SWEEPS = 8
_ENTRANTS = 16
_RIDGE = 1.2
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
    weights = _descend(table, labels, classes, price * log(2), _TERMS_PER_CLASS * max(classes, 20))
    largest = max(np.abs(weights[:, 1:]).max(), 1e-9)
    options = []
    for top in _LARGEST:
        points, bits, errors = _rounded(table, labels, weights, largest / top)
        shrinkage = _RIDGE / log(4) * ((points[:, 1:] * largest / top) ** 2).sum()
        # Where errors are as common far from the boundary as near it, one error rate codes best.
        flat = error_bits(errors, len(rows), classes) if classes == 2 else np.inf
        options.append((min(bits + shrinkage, flat), points, min(bits, flat), errors))
    tolerable = 1.01 * min(option[0] for option in options) + 1
    _, points, bits, errors = next(option for option in options if option[0] <= tolerable)
    each = problem.price[::2] + np.log2(np.abs(points[:, 1:]).max() + 1)
    spent = ((points[:, 1:] != 0) @ each).sum() * max(_DISCOUNT, 2 / classes)
    spent += _BIAS_BITS * (classes - 1)
    return Points(points[:, 1:], points[:, 0], float(spent), bits * scale, errors * scale)


def _descend(table: Floats, labels: Ints, classes: int, price: Floats, budget: int) -> Floats:
    """(classes, 1 + concepts): biases and weights. Of two classes, the first keeps zeros."""
    weights = np.zeros((classes, len(table)))
    sizes = np.bincount(labels, minlength=classes) + 0.5
    weights[:, 0] = np.log(sizes / sizes[0])
    odds = np.exp(weights[:, :1]).repeat(len(labels), axis=1)
    for sweep in count():
        ridge = _RIDGE * max(1, 4 - sweep)
        before, total = weights.copy(), odds.sum(axis=0)
        for k in range(classes == 2, classes):
            rest = np.maximum(total - odds[k], 1e-12 * total)
            chance = (odds[k] / (odds[k] + rest)).astype(np.float32) + 1e-12
            residual = (labels == k) - chance
            # The floor on the curvature keeps a step short where the model is still far off.
            curvature = np.maximum(chance * (1 - chance), np.abs(residual) / 4)
            weights[k] = _newton_step(table, residual, curvature, weights[k], price, ridge)
            used = np.flatnonzero(weights[k])
            odds[k] = np.exp(np.clip(weights[k, used].astype(np.float32) @ table[used], -80, 80))
            total = rest + odds[k]
        excess = np.count_nonzero(weights[:, 1:]) / budget
        if sweep == _SWEEPS // 2 and np.mean(odds[labels, np.arange(len(labels))] / total) > 0.8:
            price = price * (1 + (classes > 20))  # More weights would only widen clear margins.
        if excess > 1:
            price = price * (excess + 0.02)
        elif sweep >= _SWEEPS or (ridge == _RIDGE and np.abs(weights - before).max() < 0.05):
            break
    return weights


def _newton_step(
    table: Floats, residual: Floats, curvature: Floats, weights: Floats, price: Floats, ridge: float
) -> Floats:
    """One class's new weights. `table` is (1 + concepts, rows), with ones in its first row."""
    slope, mass = table @ residual, table @ curvature
    mean = mass / (mass[0] + 1e-9)
    promise = (slope - mean * slope[0]) ** 2 / (mass * (1 - mean) + ridge) / (price + 1e-9)
    promise[weights != 0] = promise[0] = np.inf
    pool = np.argsort(-promise, kind="stable")[: np.isinf(promise).sum() + _ENTRANTS]
    part = table[pool]
    part *= np.sqrt(curvature)
    gram = (part @ part.T).astype(float)
    target = gram @ weights[pool] + slope[pool]
    gram[np.diag_indices_from(gram)] += np.where(pool == 0, 1e-6, ridge)
    stepped = np.zeros_like(weights)
    stepped[pool] = _stepwise(gram, target, (weights[pool] != 0) | (pool == 0), price[pool])
    return stepped


def _stepwise(gram: Floats, target: Floats, inside: Ints, price: Floats) -> Floats:
    """Minimise w'Gw / 2 - w't plus the price of each nonzero w, by one entry or exit at a time."""
    inside = inside.copy()
    a, b = np.flatnonzero(inside)[:, None], np.flatnonzero(~inside)[:, None]
    system = np.column_stack([gram, target])
    inverse = np.linalg.inv(gram[a, a.T])
    solved = inverse @ system[a[:, 0]]
    system -= gram[:, a[:, 0]] @ solved
    system[a[:, 0]], system[a, a.T], system[b, a.T] = solved, -inverse, solved[:, b[:, 0]].T
    for _ in range(3 * len(target)):
        saving = system[:, -1] ** 2 / (2 * np.abs(system.diagonal()))
        gain = np.where(inside, price - saving, saving - price)
        if gain[j := gain.argmax()] <= 1e-9:
            break
        # The sweep operator moves j into or out of the solved block.
        pivot, row, sign = system[j, j], system[j].copy(), -1 if inside[j] else 1
        system -= np.outer(row[:-1], row / pivot)
        system[j], system[:, j] = sign * row / pivot, sign * row[:-1] / pivot
        system[j, j], inside[j] = -1 / pivot, not inside[j]
    return np.where(inside, system[:, -1], 0)


def _rounded(table: Floats, labels: Ints, weights: Floats, unit: float) -> tuple[Ints, float, int]:
    """Weights as multiples of `unit`, with the length of the labels in bits, and the errors."""
    points = np.rint(weights / unit)
    used = np.flatnonzero(points[:, 1:].any(axis=0)) + 1
    sums = points[:, used].astype(np.float32) @ table[used]
    sizes = np.bincount(labels, minlength=len(weights)) + 0.5
    bias = weights[:, 0] + (weights[:, 1:] - unit * points[:, 1:]) @ table[1:].mean(axis=1)
    odds = np.exp(np.float32(unit) * (sums - sums.max(axis=0)) + (bias - bias.max())[:, None])
    factor = np.ones(len(bias))
    for _ in range(12):
        factor = sizes / (odds @ (1 / (factor @ odds + 1e-300)) + 0.5 / factor)
    chance = factor[labels] * odds[labels, np.arange(len(labels))] / (factor @ odds + 1e-300)
    bias = (bias + np.log(factor)) / unit
    # Ties go to the first class, so of two classes the second must pass the other's score.
    points[:, 0] = [0, np.ceil(bias[1] - bias[0])] if len(bias) == 2 else np.rint(bias - bias.max())
    errors = ((sums + points[:, :1].astype(np.float32)).argmax(axis=0) != labels).sum()
    return points.astype(np.int64), float(-np.log2(chance + 1e-12).sum()), int(errors)
