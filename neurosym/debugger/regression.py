"""A regressor's slices and reliances, in the units of its output."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import stdtr

from neurosym.concepts.detection import Observed
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.bank import ConceptBank
from neurosym.core.stats import Z95, Interval
from neurosym.debugger.reliance import MOST_THROUGH_NETWORK, flips
from neurosym.debugger.scored import Scored
from neurosym.debugger.slices import MOST_SLICES, conditions_of
from neurosym.network.memory import within_memory
from neurosym.network.ranges import range_values
from neurosym.network.response import responses

_FEWEST = 5
"""Independent samples on each side of a slice."""


@dataclass(frozen=True)
class Residuals:
    """How far the output is from the target, on some samples."""

    size: int
    error: Interval
    """The mean absolute error."""
    bias: Interval
    """The mean of output minus target."""


@dataclass(frozen=True)
class ErrorSlice:
    """The residuals with and without a concept, or a column's value."""

    concept: str | None
    column: str | None
    value: str | None
    inside: Residuals
    outside: Residuals
    differs_in: tuple[str, ...]
    """`error`, `bias`, both or neither: at 5% over all the slices that were tried."""


@dataclass(frozen=True)
class OutputEffect:
    """How much higher the output is with a concept than without, all else in the layer kept."""

    concept: str
    effect: float
    used: bool | None
    """Whether that is more than a random direction does."""


@dataclass(frozen=True)
class Regression:
    """What an audit of a regressor finds beyond its ranges."""

    overall: Residuals
    spread: float
    """The standard deviation of the targets."""
    slices: tuple[ErrorSlice, ...]
    """The surest first."""
    reliances: tuple[OutputEffect, ...]
    """The largest first."""


def measure_regression(
    seen: Observed, bank: ConceptBank, keep_together: str | None, seed: int
) -> Regression | None:
    """None unless the labels are a regressor's ranges."""
    if seen.captured.samples.values is None:
        return None
    scored, network = Scored.of(seen, bank, keep_together, seed), seen.network
    targets, hidden = (
        np.asarray(scored.samples.values),
        scored.samples.cluster_column(keep_together),
    )
    residuals = range_values(scored.logits, network.cuts, network.scale) - targets
    return Regression(
        _described(residuals, scored.clusters),
        float(targets.std()),
        _slices(scored, residuals, hidden),
        tuple(sorted(_effects(scored, seed), key=lambda one: -abs(one.effect))),
    )


def _mean(values: Floats, clusters: Ints) -> tuple[float, float]:
    """And its variance, with each cluster's deviations added up first."""
    sums, count = np.bincount(clusters, values - values.mean()), len(np.unique(clusters))
    return float(values.mean()), float(sums @ sums) / len(values) ** 2 * count / max(count - 1, 1)


def _described(residuals: Floats, clusters: Ints) -> Residuals:
    means = (_mean(values, clusters) for values in (np.abs(residuals), residuals))
    error, bias = (Interval(m, m - Z95 * v**0.5, m + Z95 * v**0.5) for m, v in means)
    return Residuals(len(residuals), error, bias)


def _p_value(values: Floats, inside: Bools, clusters: Ints) -> float:
    """Two-sided, that the mean is the same on both sides."""
    (a, of_a), (b, of_b) = (_mean(values[rows], clusters[rows]) for rows in (inside, ~inside))
    # Errors are skewed, so a few small ones look surer of their mean than they are.
    pooled = _mean(values, clusters)[1] / (inside.mean() * (1 - inside.mean()))
    fewer = min(len(np.unique(clusters[rows])) for rows in (inside, ~inside))
    if fewer < _FEWEST or not pooled:
        return np.nan
    return float(2 * stdtr(fewer - 1, -abs(a - b) / max(of_a + of_b, pooled) ** 0.5))


def _slices(scored: Scored, residuals: Floats, hidden: object) -> tuple[ErrorSlice, ...]:
    conditions, table = conditions_of(scored, hidden)
    parted = np.flatnonzero(table.any(0) & ~table.all(0))
    measures, clusters = {"error": np.abs(residuals), "bias": residuals}, scored.clusters
    p = np.array(
        [[_p_value(v, table[:, at], clusters) for v in measures.values()] for at in parted]
    )
    tried = np.isfinite(p := p.reshape(-1, 2))
    significant = np.zeros(p.shape, bool)
    significant[tried] = stats.holm(p[tried]) < 0.05
    found = []
    for row in np.argsort(np.fmin(*p.T), kind="stable")[: min(MOST_SLICES, tried.any(1).sum())]:
        inside, (concept, column, value, _) = table[:, parted[row]], conditions[parted[row]]
        within, without = (_described(residuals[at], clusters[at]) for at in (inside, ~inside))
        differs = tuple(name for name, yes in zip(measures, significant[row], strict=True) if yes)
        found.append(ErrorSlice(concept, column, value, within, without, differs))
    return tuple(found)


@torch.inference_mode(False)
@within_memory
def _effects(scored: Scored, seed: int) -> list[OutputEffect]:
    """Take each concept out of the samples that have it, and put it into the others."""
    network, found = scored.network, []

    def draw(linear: bool) -> Scored:
        return scored.draw(1 if linear else MOST_THROUGH_NETWORK, seed)

    for concepts, drawn, signs, shift in flips(scored, draw):
        sums = np.zeros(len(concepts))
        for rows, respond in responses(network, drawn.samples, [shift.layer], drawn.logits):
            logits = torch.cat([respond.logits[:, None], *respond.each(shift.take(rows))], dim=1)
            values = range_values(logits.detach().numpy(), network.cuts, network.scale)
            sums += ((values[:, 1:] - values[:, :1]) * signs[rows]).sum(0)
        for at, effect in zip(concepts, (sums / len(drawn)).tolist(), strict=True):
            concept = scored.bank.concepts[at]
            found.append(OutputEffect(concept.name, effect, concept.evidence.used))
    return found
