"""A correction for a concept that the data never parts from its class, and so cannot check."""

from collections.abc import Sequence

import numpy as np

from neurosym.debugger.estimates import class_weights
from neurosym.debugger.reliance import pattern_of
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.scored import Scored

_DISTINCT = 0.05
"""CAVs that differ by less than this count as one, such as a pair of opposites."""


def levelling(scored: Scored, chosen: Sequence[int]) -> Additions:
    """Add each concept's own vector, as far as brings every sample's score to one level.

    That level is its mean over the classes, or its threshold if that is lower: half of one class's
    background in every picture would favour that class over five others. The concepts are solved
    together, since CAVs that overlap would otherwise cancel their common part twice.
    """
    site, concepts = scored.site, [scored.bank.concepts[at] for at in chosen]
    means = class_weights(scored.targets) @ scored.presence.scores[:, chosen]
    weights = np.column_stack([concept.weights for concept in concepts])
    sizes = np.linalg.norm(weights, axis=0).clip(1e-30)
    readers, levels = weights / sizes, np.minimum(means, [c.threshold for c in concepts]) / sizes
    vectors = np.array([pattern_of(concept) for concept in concepts])
    rises = np.diag(vectors @ readers)[:, None]
    steps = np.divide(vectors, rises, out=readers.T.copy(), where=rises > 0)
    directions = -np.linalg.pinv(steps @ readers, _DISTINCT) @ steps
    return Additions(site, tuple(c.name for c in concepts), {site: readers}, levels, directions)
