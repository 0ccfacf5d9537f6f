"""Dense and sparse linear heads, with penalties chosen by cross-validation, and their logic."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from neurosym.bottleneck.labels import is_regression, strata
from neurosym.core.arrays import Array, Bools, Floats
from neurosym.core.errors import InputError
from neurosym.core.stats import folds
from neurosym.core.theory import Score, Term, Theory
from neurosym.linear.elastic_net import descend
from neurosym.linear.ridge import RidgePath

PER_CLASS = 15
_LEVELS = 32
"""A Boolean model's weights are whole multiples of one power of two, of this size at most."""
_FINEST = 2.0**-10
_L1 = (0.3, 0.1, 0.03, 0.003)
"""Strongest first, as multiples of the gradient's sampling noise."""
_STEPS, _ROUNDS = 40, 8


def as_linear(weight: Floats | Tensor, bias: Floats | Tensor) -> nn.Linear:
    """From (outputs, inputs) and (outputs,), without drawing random numbers."""
    linear: nn.Linear = nn.utils.skip_init(nn.Linear, weight.shape[1], weight.shape[0])
    linear.load_state_dict({"weight": torch.as_tensor(weight), "bias": torch.as_tensor(bias)})
    return linear


def _held_out(targets: Array, seed: int) -> list[Bools]:
    """Three folds, or one of them where it is large enough to choose on."""
    fold = folds(strata(targets), 3, seed)
    return [fold == at for at in range(3 if len(targets) < 2000 else 1)]


def fit_dense(values: Floats, targets: Array, outputs: int, seed: int = 0) -> nn.Linear:
    """Softmax regression on class positions, or ridge regression on numbers."""
    if is_regression(targets):
        weight, bias = RidgePath(values).solve(targets[:, None])
        return as_linear(weight.T, bias)
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # NumPy and SciPy each bring a BLAS. L-BFGS goes back and forth, and their threads collide.
    pools = ThreadpoolController()

    centre = values.mean(0)
    length = float(np.sqrt(np.square(values - centre).sum(1).mean())) or 1.0
    x = ((values - centre) / length).astype(np.float32)

    def fitted(model: LogisticRegression, rows: Bools, strength: float) -> tuple[Floats, Floats]:
        # A class that the rows lack can never win.
        weight, bias = np.zeros((outputs, x.shape[1])), np.full(outputs, -30.0)
        if len(seen := np.unique(targets[rows])) == 1:
            bias[seen] = 0
            return weight, bias
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            pools.limit(limits=1, user_api="blas"),
        ):
            model.set_params(C=strength).fit(x[rows], targets[rows])
        sides = np.array([-0.5, 0.5]) if len(seen) == 2 else np.ones(1)
        weight[seen], bias[seen] = sides[:, None] * model.coef_, sides * model.intercept_
        return weight, bias

    splits = _held_out(targets, seed)
    models = [LogisticRegression(warm_start=True, max_iter=200) for _ in splits]
    losses: dict[float, float] = {}
    for strength in 4.0 ** np.arange(7):
        losses[strength] = 0.0
        for model, held in zip(models, splits, strict=True):
            weight, bias = fitted(model, ~held, strength)
            logits = torch.tensor(x[held] @ weight.T + bias)
            losses[strength] += float(
                nn.functional.cross_entropy(logits, torch.tensor(targets[held]))
            )
        if losses[strength] > min(losses.values()):
            break
    best = min(losses, key=losses.__getitem__)
    weight, bias = fitted(LogisticRegression(max_iter=200), np.ones(len(x), bool), best)
    return as_linear(weight / length, bias - weight @ centre / length)


def fit_sparse(
    values: Floats, targets: Array, outputs: int, most: int = PER_CLASS, seed: int = 0
) -> nn.Linear:
    """An elastic net with at most `most` concepts a class: the sparsest that predicts well."""
    x = torch.tensor(values, dtype=torch.float32)
    centre, y = x.mean(0), torch.tensor(targets)
    x = x - centre
    regression = is_regression(targets)
    mean, spread = (float(y.mean()), float(y.std()) or 1.0) if regression else (0.0, 1.0)
    wanted = (
        (y[None] - mean) / spread if regression else nn.functional.one_hot(y, outputs).T.float()
    )
    noise = float(x.square().mean() * wanted.var(1).mean() / len(x)) ** 0.5
    penalties, errors = noise * torch.tensor(_L1), []
    for held in map(torch.tensor, _held_out(targets, seed)):
        weight, bias = _elastic_net(x[~held], wanted[:, ~held], penalties, most)
        guess = weight @ x[held].T + bias
        errors.append(
            (guess[:, 0] - wanted[:, held]) ** 2 if regression else guess.argmax(1) != y[held]
        )
    error = torch.cat(errors, dim=1).float().mean(1)
    chosen = penalties[error <= 1.02 * error.min() + 0.001][:1]
    weight, bias = (part[0] for part in _elastic_net(x, wanted, chosen, most))
    return as_linear(weight * spread, (bias[:, 0] - weight @ centre) * spread + mean)


def _elastic_net(x: Tensor, wanted: Tensor, l1: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Weights (penalties, outputs, concepts) and biases (penalties, outputs, 1), by FISTA.

    `wanted` is (outputs, samples): classes one-hot, or one row of numbers. Between rounds each
    class loses its weakest concepts, so that the rest can take over their work, down to `most`.
    """
    rows, concepts = x.shape
    influence = x.std(0)
    x = torch.cat([x, torch.full((rows, 1), 0.5)], dim=1)
    l2 = 0.02 * float(x[:, :-1].square().sum(1).mean()) / rows
    # A softmax over many classes is far flatter than its worst case of one half.
    curvature = 1.0 if len(wanted) == 1 else max(1 / len(wanted), 0.1)
    rate = 1 / (curvature * float(torch.linalg.eigvalsh(x.T @ x / rows)[-1]) + l2)
    weight = torch.zeros(len(l1), len(wanted), concepts + 1)
    allowed = torch.ones_like(weight)
    limits = np.geomspace(concepts, min(most, concepts), _ROUNDS - 2).round().astype(int)
    for limit in [*limits, *limits[-1:].repeat(2)]:
        if limit < concepts:
            strongest = (weight[..., :-1].abs() * influence).topk(int(limit)).indices
            allowed[..., :-1] = torch.zeros_like(weight[..., :-1]).scatter(2, strongest, 1.0)
        weight = descend(
            x, wanted, weight, rate=rate, l1=l1[:, None, None], l2=l2, steps=_STEPS, allowed=allowed
        )
    return weight[..., :-1], weight[..., -1:] / 2


def on_grid(head: nn.Linear, values: Floats) -> nn.Linear:
    """The head in small multiples of a power of two, which floats add without rounding.

    The biases take up what rounding does to the logits of the mean of `values`.
    """
    weight, bias = head.weight.detach().cpu(), head.bias.detach().cpu()
    unit = 2.0 ** np.ceil(np.log2(max(float(weight.abs().max()) / _LEVELS, _FINEST)))
    rounded = (weight / unit).round() * unit
    bias = bias + (weight - rounded) @ torch.tensor(values.mean(0), dtype=weight.dtype)
    return as_linear(rounded, (bias / unit).round() * unit)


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
