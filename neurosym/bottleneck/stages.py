"""The two stages of every bottleneck: from inputs to concepts, and from concepts to outputs."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from torch import nn

from neurosym.core.arrays import Array, Floats
from neurosym.core.bank import Evidence, Tap
from neurosym.data.samples import Samples


class Reading(NamedTuple):
    """What a bottleneck made of the samples that could be read."""

    samples: Samples
    features: Floats
    """(samples, features): what the detectors read."""
    probabilities: Floats
    """(samples, concepts)."""
    residual: Floats
    """(samples, outputs), or (samples, 1) of zeros: what reaches the output past the concepts."""


class Stages(nn.Module):
    """What a kind of bottleneck has to supply. `Bottleneck` builds the rest on it."""

    names: tuple[str, ...]
    """Of the concepts, in order."""
    classes: tuple[Hashable, ...] | None
    """The original label of each output; None for regression."""
    groups: tuple[tuple[str, ...], ...]
    """Of each, at most one concept holds."""
    boolean: bool
    """Whether the head sees only if each concept holds, and not its probability."""
    evidence: tuple[Evidence, ...]
    source: str
    """How the concepts were made."""
    tap: Tap
    """The concept layer."""
    logits: bool = False
    """Whether the concept layer holds log-odds, as opposed to values from 0 to 1."""
    answer_rates: Floats | None = None
    """(classes, concepts): how often people said yes, kept where their labels were noisy."""

    def read(self, samples: Samples) -> Reading:
        raise NotImplementedError

    def decide(self, probabilities: Floats) -> Floats:
        """The head alone: (samples, concepts) -> (samples, outputs)."""
        raise NotImplementedError

    def whole_head(self) -> nn.Module | None:
        """The module that gives the output from concept values alone, if there is one."""
        raise NotImplementedError

    def name_outputs(self, outputs: Floats) -> Array:
        """(samples, outputs) -> each sample's class as its original label, or its number."""
        return outputs[:, 0] if self.classes is None else np.array(self.classes)[outputs.argmax(1)]
