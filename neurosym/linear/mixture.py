"""One detector's scores as two bell curves: the concept absent, and the concept present."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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
    posterior = start.astype(float)
    for _ in range(_STEPS):
        absent = float(np.average(scores, weights=1 - posterior + 1e-12))
        present = float(np.average(scores, weights=posterior + 1e-12))
        below, above = (scores - absent) ** 2, (scores - present) ** 2
        variance = float((below + posterior * (above - below)).mean()) + 1e-4 * total
        prior = ((np.bincount(strata, posterior) + posterior.mean()) / (sizes + 1))[strata]
        prior = prior.clip(1e-9, 1 - 1e-9)
        without = np.log1p(-prior) - below / (2 * variance)
        with_it = np.log(prior) - above / (2 * variance)
        either = np.logaddexp(without, with_it)
        posterior = np.exp(with_it - either)
    gain = either.sum() + len(scores) / 2 * (1 + np.log(total / variance))
    penalty = (1 + np.count_nonzero(sizes)) / 2 * np.log(len(scores))
    overlap = (either - without - posterior * (with_it - without)).sum()
    return Mixture(absent, present, variance, posterior, float(gain - penalty), float(overlap))
