"""Concepts that are the network's prediction under another name."""

from collections.abc import Iterable

import numpy as np

from neurosym.concepts.evidence.cautions import TWINS
from neurosym.core.bank import Concept
from neurosym.core.facts import Facts


def restated_classes(concepts: Iterable[Concept], facts: Facts) -> dict[str, str]:
    """Those concepts that hold just where one class is predicted, with that class.

    A concept that the user defined or labelled is left out: it means something of its own, so a
    class that follows it exactly is a finding.
    """
    if facts.predicted is None:
        return {}
    classes, codes, sizes = np.unique(facts.predicted, return_inverse=True, return_counts=True)
    found = {}
    for concept in concepts:
        if concept.definition is None and concept.threshold_from != "labels":
            holds, total = facts.column(concept.name), len(codes)
            both, count = np.bincount(codes, holds, len(classes)), float(holds.sum())
            spread = np.sqrt(count * (total - count) * sizes * (total - sizes))
            for at in np.flatnonzero(total * both - count * sizes > TWINS * spread):
                found[concept.name] = str(classes[at])
    return found
