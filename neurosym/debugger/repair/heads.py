"""New weights for a linear head, as additions to its input; and the two plain baselines."""

from __future__ import annotations

import numpy as np

from neurosym.core.arrays import Floats, Ints
from neurosym.debugger.estimates import class_weights
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.scored import Scored
from neurosym.linear.recalibration import recalibrate
from neurosym.linear.ridge import Ridge
from neurosym.network.traced import Head

THRESHOLDS, BALANCED_REFIT = "moving the thresholds", "class-balanced refit"
PENALTY = 10.0


def class_directions(head: Head, targets: Ints) -> Floats | None:
    """(classes, channels): each raises one logit alone.

    None unless the data covers every class, as a new head would harm the others unseen.
    """
    if len(np.unique(targets)) < len(head.weight):
        return None
    centred = (head.weight - head.weight.mean(0)).astype(float)
    if np.linalg.matrix_rank(centred, rtol=1e-5) < len(centred) - 1:
        return None
    return np.linalg.pinv(centred, 1e-5).T


def regress(scored: Scored, x: Floats, weights: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """Ridge regression on centred activations: (channels, columns), and left-out values."""
    axes = scored.axes
    ridge = Ridge(x if axes is None else x @ axes, penalty=PENALTY / len(x), weights=weights)
    weight, left_out = ridge.fit(wanted)
    return weight if axes is None else axes @ weight, left_out


def head_change(
    scored: Scored,
    name: str,
    centre: Floats,
    old: Floats,
    new: Floats,
    biases: Floats,
    directions: Floats,
) -> Additions:
    """From a head that weighs `x - centre` by `old`, to `(x - centre) @ new + biases`."""
    head, site, readers = scored.head, scored.site, new - old
    assert head is not None
    offsets = centre @ readers + head.weight @ centre + head.bias - biases
    return Additions.of(site, name, site, readers, offsets, directions)


def fit_baselines(scored: Scored) -> dict[str, Additions]:
    """What can be done with no concept at all. Empty where the head cannot be refitted."""
    head, targets = scored.head, scored.targets
    if head is None or (directions := class_directions(head, targets)) is None:
        return {}
    weights, own = class_weights(targets), head.weight.T
    centre = weights @ scored.activations[scored.site]
    x = (scored.activations[scored.site] - centre).astype(np.float32)
    baselines = {}
    for name, (weight, logits) in {
        THRESHOLDS: (own, x @ own),
        BALANCED_REFIT: regress(scored, x, weights, np.eye(len(own.T))[targets]),
    }.items():
        scale, biases = recalibrate(logits, targets, weights)
        baselines[name] = head_change(scored, name, centre, own, scale * weight, biases, directions)
    return baselines
