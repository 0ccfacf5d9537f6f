"""Where a mean-pooled concept lies, for networks that weigh each position on its own.

A head that flattens its maps may count a concept for a class where it occurs, and against it in
places where it never does. A gradient summed over all positions can then have the wrong sign.
"""

from collections.abc import Sequence

import numpy as np

from neurosym.core.arrays import Floats, evenly
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.data.samples import Samples
from neurosym.network.capture import capture
from neurosym.network.layers import Layer
from neurosym.network.traced import Traced

_MOST_SAMPLES = 256


def reads_positions(network: Traced, layer: Layer) -> bool:
    """Whether the layer has maps, and a linear layer reads the last maps unpooled."""
    maps = [c for c in network.layers.values() if len(c.shape) == 3 and c.order >= layer.order]
    if len(layer.shape) != 3 or np.prod(maps[-1].shape[1:]) == 1:
        return False
    later = (c for c in network.layers.values() if c.order > maps[-1].order and c.kind == "Linear")
    return any(c.before and c.shape == (int(np.prod(maps[-1].shape)),) for c in later)


def gradient_tap(network: Traced, tap: Tap) -> Tap:
    """The tap itself, or its flat form where its concepts have to be located."""
    located = tap.pooling == "mean" and reads_positions(network, network.layer(tap.layer))
    return Tap(tap.layer, "flat") if located else tap


def locate(network: Traced, samples: Samples, concepts: Sequence[Concept]) -> Floats:
    """(concepts, positions): how much of each concept of one tap lies at each position.

    A row has a mean of 1, or is 0 where none of the samples shows the concept.
    """
    tap, flat = concepts[0].tap, Tap(concepts[0].layer, "flat")
    few = samples.take(evenly(np.arange(len(samples)), _MOST_SAMPLES))
    table = capture(network, few, [flat], "Locating the concepts").activations[flat]
    maps = table.reshape(len(table), len(concepts[0].weights), -1)
    shown = ConceptBank(tuple(concepts)).log_odds({tap: maps.mean(2)}) >= 0
    profiles = np.zeros((len(concepts), maps.shape[2]), np.float32)
    for profile, concept, holds in zip(profiles, concepts, shown.T, strict=True):
        if holds.any():
            scores = concept.weights @ maps
            absent = concept.threshold if holds.all() else scores[~holds].mean(0)
            excess = (scores[holds].mean(0) - absent).clip(1e-12)
            profile[:] = excess / excess.mean()
    return profiles
