"""A test of whether a concept's examples lie along a gradient, which holds its stated level.

TCAV's own t-test compares scores of CAVs that all share the concept's examples, so it takes the
luck of that one set for a finding. Shuffling which examples are the concept's does not.
"""

from dataclasses import dataclass

import numpy as np

from neurosym.core.arrays import Bools, Floats
from neurosym.core.stats import Z95

SHUFFLES = 1999
_CHUNK = 2**21


@dataclass(frozen=True, eq=False)
class MeanDifferences:
    """One figure for each column that was tested."""

    value: Floats
    error: Floats
    """Half the width of the 95% interval."""
    p_value: Floats


def permutation_test(
    values: Floats, member: Bools, shuffles: int = SHUFFLES, seed: int = 0
) -> MeanDifferences:
    """Two-sided, for the members' mean less the others' in each column of (samples, tests)."""
    inside, outside = values[member].astype(float), values[~member].astype(float)
    pooled = np.vstack([inside, outside])
    pooled -= pooled.mean(0)
    indicator = (np.arange(len(pooled)) < len(inside)).astype(float)
    observed = np.abs(indicator @ pooled) - 1e-9 * np.abs(pooled).sum(0)
    rng, extreme = np.random.default_rng(seed), np.zeros(values.shape[1])
    step = max(1, _CHUNK // max(pooled.shape))
    for done in range(0, shuffles, step):
        shuffled = rng.permuted(np.tile(indicator, (min(step, shuffles - done), 1)), axis=1)
        extreme += (np.abs(shuffled @ pooled) >= observed).sum(0)
    variance = sum(side.var(0) / max(len(side) - 1, 1) for side in (inside, outside))
    gap = inside.mean(0) - outside.mean(0)
    return MeanDifferences(gap, Z95 * np.sqrt(variance), (extreme + 1) / (shuffles + 1))


def shuffles_for(tests: int, alpha: float) -> int:
    """Enough shuffles that a finding can survive the correction for this many tests."""
    return max(SHUFFLES, int(4 * tests / alpha))
