"""One detector's scores as two bell curves: the concept absent, and the concept present."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from neurosym.core.arrays import Floats, Ints

_STEPS = 12


@dataclass(frozen=True, eq=False)
class Mixture:
    """Two curves of one width. How often the concept is present may differ between strata."""

    absent: float
    present: float
    variance: float
    posterior: Floats
    """(samples,): the chance that the concept is present, given the score and the stratum."""
    gain: float
    """Log-likelihood above that of a single curve, less the BIC penalty."""
    overlap: float
    """The total entropy of the posterior. Where `gain` is larger, a valley parts the curves."""

    @property
    def scale(self) -> float:
        """The rise in score that multiplies the odds by e."""
        return self.variance / max(self.present - self.absent, 1e-12)

    @property
    def threshold(self) -> float:
        """The score at which the concept is as likely present as not, whatever the stratum."""
        share = float(np.clip(self.posterior.mean(), 1e-6, 1 - 1e-6))
        return (self.absent + self.present) / 2 - self.scale * float(np.log(share / (1 - share)))


def fit_mixture(scores: Floats, strata: Ints, start: Floats) -> Mixture:
    """Expectation-maximisation from `start`, a first guess at the posterior."""
    sizes = np.bincount(strata)
    total = float(scores.var()) + 1e-12
    posterior, centre = start.astype(float), float(scores.mean(dtype=float))
    centred, count = scores.astype(float) - centre, len(scores)
    squares = float(centred @ centred)
    for step in reversed(range(_STEPS)):
        # A step needs only sums: the log-odds of curves of one width are linear in the score.
        held = np.bincount(strata, posterior)
        mass, moment = float(held.sum()), float(posterior @ centred)
        low, high = -moment / (count - mass + 1e-12 * count), moment / (mass + 1e-12 * count)
        variance = (squares - moment * (high - low)) / count + 1e-4 * total
        prior = ((held + mass / count) / (sizes + 1)).clip(1e-9, 1 - 1e-9)
        odds = logit(prior)[strata] + (high - low) / variance * (centred - (low + high) / 2)
        # In single precision it is several times as fast, and the last step makes up for that.
        posterior = 0.5 + 0.5 * np.tanh(odds / 2, dtype=np.float32 if step else float).astype(float)
    absent, present = centre + low, centre + high
    excess = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
    either = np.log1p(-prior)[strata] - (centred - low) ** 2 / (2 * variance) + excess
    gain = either.sum() + len(scores) / 2 * (1 + np.log(total / variance))
    penalty = (1 + np.count_nonzero(sizes)) / 2 * np.log(len(scores))
    overlap = (excess - posterior * odds).sum()
    return Mixture(absent, present, variance, posterior, float(gain - penalty), float(overlap))
