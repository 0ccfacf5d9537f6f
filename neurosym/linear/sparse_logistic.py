"""Multinomial logistic regression with few weights (an L0 penalty), and its rounding to integers.

Each class in turn takes a Newton step, in which features enter, leave and swap by what they save
under the quadratic model. NumPy only, since induction uses it and never loads torch.

`table` is always (1 + features, samples), with ones in its first row, and weights are
(classes, 1 + features), biases first.
"""

from itertools import count

import numpy as np

from neurosym.core.arrays import Bools, Floats, Ints

_SWEEPS = 8
_BUDGET_SWEEPS = 24
_ENTRANTS = 24


def fit_sparse_logistic(
    table: Floats,
    labels: Ints,
    classes: int,
    price: Floats,
    ridge: float,
    budget: int,
    least: int = 0,
) -> Floats:
    """Weights that each save their `price` in nats of loss. Of two classes, the first has none.

    Where more than `budget` would, all prices rise until just so many do. Each class keeps at
    `least` so many, if the budget allows.
    """
    weights = np.zeros((classes, len(table)))
    sizes = np.bincount(labels, minlength=classes) + 0.5
    weights[:, 0] = np.log(sizes / sizes[0])
    odds = np.exp(weights[:, :1]).repeat(len(labels), axis=1)
    least, markup = min(least, budget // (classes - (classes == 2))), 1.0
    for sweep in count():
        damping = ridge * max(1, 4 - sweep)
        before, total = weights.copy(), odds.sum(axis=0)
        # Once the prices have settled, the budget is met exactly: first by exits, then by entries.
        closing = sweep >= _BUDGET_SWEEPS or (sweep >= _SWEEPS and markup == 1)
        for k in range(classes == 2, classes):
            rest = np.maximum(total - odds[k], 1e-12 * total)
            own, spare = np.count_nonzero(weights[k, 1:]), budget - np.count_nonzero(weights[:, 1:])
            most = int(own) + max(int(spare), 0) if closing else len(table)
            most = min(most, budget) if classes == 2 else most
            weights[k], odds[k] = _improved(
                table,
                labels == k,
                weights[k],
                odds[k],
                rest,
                price * markup,
                damping,
                (least, most),
            )
            total = rest + odds[k]
        if sweep == _SWEEPS // 2 and classes > 20:
            sure = np.mean(odds[labels, np.arange(len(labels))] / total) > 0.8
            price = price * (1 + sure)  # More weights would only widen clear margins.
        excess = np.count_nonzero(weights[:, 1:]) / max(budget, 0.5)
        still = damping == ridge and np.abs(weights - before).max() < 0.05
        if sweep >= _SWEEPS and 0.99 < excess <= 1 and budget > 1000:
            break
        if excess > 1:
            markup *= min(excess, 2) + (0.15 if closing else 0.03)
        elif ((excess == 1 or markup == 1) and (still or closing)) or sweep > 2 * _BUDGET_SWEEPS:
            break
        else:
            markup = max(1.0, markup * (excess if closing else excess**0.5) * (1 - 0.1 * closing))
    return weights


def _improved(
    table: Floats,
    own: Bools,
    weights: Floats,
    odds: Floats,
    rest: Floats,
    price: Floats,
    ridge: float,
    bounds: tuple[int, int],
) -> tuple[Floats, Floats]:
    """One class's weights and odds against the `rest`, after a step that truly lowers the loss.

    Where classes are far apart, the quadratic model takes needed weights for spare ones.
    """

    def loss(weights: Floats, odds: Floats) -> float:
        penalty = price @ (weights != 0) + ridge * weights[1:] @ weights[1:] / 2
        return float(np.log(rest + odds).sum() - np.log(odds[own]).sum() + penalty)

    chance = (odds / (odds + rest)).astype(np.float32) + 1e-12
    residual, before = own - chance, loss(weights, odds)
    # The floor on the curvature keeps a step short where the model is still far off.
    curvature = np.maximum(chance * (1 - chance), np.abs(residual) / 4)
    for caution in 1, 3, 9:
        stepped = _newton_step(table, residual, caution * curvature, weights, price, ridge, bounds)
        used = np.flatnonzero(stepped)
        logits = (stepped[used].astype(np.float32) @ table[used]).astype(float)
        after = np.exp(np.clip(logits, -80, 80))
        if loss(stepped, after) <= before + 1e-2 or np.count_nonzero(weights[1:]) < bounds[0]:
            return stepped, after
    return weights, odds


def _newton_step(
    table: Floats,
    residual: Floats,
    curvature: Floats,
    weights: Floats,
    price: Floats,
    ridge: float,
    bounds: tuple[int, int],
) -> Floats:
    """One class's new weights, of which so many as `bounds` allow are not zero."""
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
    stepped[pool] = _stepwise(gram, target, (weights[pool] != 0) | (pool == 0), price[pool], bounds)
    return stepped


def _stepwise(
    gram: Floats, target: Floats, inside: Bools, price: Floats, bounds: tuple[int, int]
) -> Floats:
    """Minimise w'Gw / 2 - w't plus the price of each nonzero w. The first w is the bias."""
    inside = inside.copy()
    a, b = np.flatnonzero(inside)[:, None], np.flatnonzero(~inside)[:, None]
    system = np.column_stack([gram, target])
    inverse = np.linalg.inv(gram[a, a.T])
    solved = inverse @ system[a[:, 0]]
    system -= gram[:, a[:, 0]] @ solved
    system[a[:, 0]], system[a, a.T], system[b, a.T] = solved, -inverse, solved[:, b[:, 0]].T
    for _ in range(3 * len(target)):
        if not (moves := _best_move(system, inside, price, *bounds)):
            break
        for j in moves:  # The sweep operator moves j into or out of the solved block.
            pivot, row, sign = system[j, j], system[j].copy(), -1 if inside[j] else 1
            system -= np.outer(row[:-1], row / pivot)
            system[j], system[:, j] = sign * row / pivot, sign * row[:-1] / pivot
            system[j, j], inside[j] = -1 / pivot, not inside[j]
    return np.where(inside, system[:, -1], 0)


def _best_move(system: Floats, inside: Bools, price: Floats, least: int, most: int) -> list[int]:
    """The entry or exit that gains most or, where none gains, an entry and an exit together."""
    value, pivot, size = system[:, -1], np.abs(system.diagonal()), np.count_nonzero(inside) - 1
    worth = value**2 / (2 * pivot) - price
    gain = np.where(inside, -worth if size > least else -np.inf, worth if size < most else -np.inf)
    gain[0] = -np.inf
    if gain[j := int(gain.argmax())] > (-np.inf if size < least else 1e-9):
        return [j]
    old, new = np.flatnonzero(inside)[1:], np.flatnonzero(~inside)
    if not (len(old) and len(new)):
        return []
    tie = system[old[:, None], new]
    moved = value[old, None] - tie * (value[new] / pivot[new])
    lost = moved**2 / (2 * (pivot[old, None] + tie**2 / pivot[new])) - price[old, None]
    leaving, entering = divmod(int((swap := worth[new] - lost).argmax()), len(new))
    return [new[entering], old[leaving]] if swap[leaving, entering] > 1e-3 else []


def round_weights(
    table: Floats, labels: Ints, weights: Floats, unit: float
) -> tuple[Ints, float, int]:
    """Weights as multiples of `unit`, with biases fitted anew; the loss in bits; the errors."""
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
