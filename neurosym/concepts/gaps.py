"""Which discovered concepts add to those that a user gave."""

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtri

from neurosym.concepts.detection import detect, narrowed_values
from neurosym.core.arrays import Floats, unit_columns
from neurosym.core.bank import ConceptBank
from neurosym.network.capture import Captured

SMALLEST_GAIN = 0.03
"""The share of a class's logit, by variance, that a concept must explain beyond the others."""
_RESTATED = 0.2
"""A candidate of whose variance the others leave less than this says nothing new."""
_MOST_CLASSES = 50


def missing_from(bank: ConceptBank, found: ConceptBank, captured: Captured) -> ConceptBank:
    """Those of the `found` concepts that tell something about the outputs which `bank` does not."""
    if not (bank and found):
        return found
    presence, candidates = detect(bank, captured), found.scores(captured.activations)
    given = narrowed_values(unit_columns(presence.values), presence, captured)
    return found.select(found.names[at] for at in fill_gaps(given, candidates, captured.logits))


def fill_gaps(given: Floats, candidates: Floats, logits: Floats) -> list[int]:
    """Of (samples, candidates) scores, those that explain what the `given` scores leave open.

    They are taken one at a time, by forward selection on the logits of the classes that the model
    predicts. So a candidate that restates a given concept, or that the model ignores, stays out.
    """
    counts = np.bincount(logits.argmax(1), minlength=logits.shape[1])
    count = np.clip(np.count_nonzero(counts), 2, _MOST_CLASSES)
    margins = logits[:, np.argsort(-counts, kind="stable")[:count]]
    if margins.shape[1] > 1:
        margins = margins - margins.mean(1, keepdims=True)
    basis = orth(unit_columns(given), 1e-6)
    targets, rest = (x - basis @ (basis.T @ x) for x in map(unit_columns, (margins, candidates)))
    # What the best of these pairs would gain if none of them were related, at the 5% level.
    pairs, freedom = rest.shape[1] * targets.shape[1], max(len(rest) - basis.shape[1], 1)
    chance = chdtri(1, 0.05 / max(pairs, 1)) / freedom
    chosen: list[int] = []
    for _ in range(rest.shape[1]):
        own = np.square(rest).sum(0)
        gains = np.square(rest.T @ targets) / own.clip(1e-9)[:, None]
        real = (gains > chance * np.square(targets).sum(0)) & (gains > SMALLEST_GAIN)
        real &= own[:, None] > _RESTATED
        if not real.any():
            break
        chosen.append(int((gains * real).max(1).argmax()))
        axis = rest[:, chosen[-1]] / np.sqrt(own[chosen[-1]])
        targets, rest = (x - np.outer(axis, axis @ x) for x in (targets, rest))
    return sorted(chosen)
