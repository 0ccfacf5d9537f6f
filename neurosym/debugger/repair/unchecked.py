"""A correction for a concept that the data never parts from its class, and so cannot check."""

from collections.abc import Sequence

import numpy as np

from neurosym.core.bank import Concept, Tap
from neurosym.debugger.reliance import pattern_of
from neurosym.debugger.repair.additions import Additions

_DISTINCT = 0.05
"""CAVs that differ by less than this count as one, such as a pair of opposites."""


def levelling(concepts: Sequence[Concept], site: Tap) -> Additions:
    """Add each concept's own vector, as far as brings every sample's score to the threshold.

    They are solved together: CAVs that overlap would otherwise cancel their common part twice.
    """
    weights = np.column_stack([concept.weights for concept in concepts])
    sizes = np.linalg.norm(weights, axis=0).clip(1e-30)
    readers, levels = weights / sizes, np.array([c.threshold for c in concepts]) / sizes
    vectors = np.array([pattern_of(concept) for concept in concepts])
    rises = np.diag(vectors @ readers)[:, None]
    steps = np.divide(vectors, rises, out=readers.T.copy(), where=rises > 0)
    directions = -np.linalg.pinv(steps @ readers, _DISTINCT) @ steps
    return Additions(site, tuple(c.name for c in concepts), {site: readers}, levels, directions)
