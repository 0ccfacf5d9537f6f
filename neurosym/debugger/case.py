"""The labelled samples that the debugger works on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from neurosym.concepts.detection import Observed, Presence, detect
from neurosym.core.arrays import Array, Bools, Floats, Ints
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.data.samples import NO_LABELS, Samples
from neurosym.debugger.repair.additions import Additions
from neurosym.network.capture import Captured
from neurosym.network.gradients import intervene
from neurosym.network.traced import Head, Traced


@dataclass(frozen=True, eq=False)
class Case:
    """Samples whose labels are classes of the model, as the network and the bank saw them."""

    network: Traced
    bank: ConceptBank
    captured: Captured
    targets: Ints
    """The output that each sample should get."""
    classes: Mapping[int, str]
    rows: Ints
    """Where each sample is among all that were observed."""
    clusters: Array | None = None
    """The patient or video of each sample; no split cuts across one."""

    @classmethod
    def of(cls, seen: Observed, bank: ConceptBank, clusters: Array | None = None) -> Case:
        if seen.matching is None:
            raise InputError(NO_LABELS)
        targets, rows = seen.matching.targets, np.arange(len(seen.captured))
        case = cls(seen.network, bank, seen.captured, targets, seen.matching.names, rows, clusters)
        return case.take(targets >= 0) if seen.matching.unmatched else case

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def samples(self) -> Samples:
        return self.captured.samples

    @property
    def activations(self) -> Mapping[Tap, Floats]:
        return self.captured.activations

    @property
    def logits(self) -> Floats:
        return self.captured.logits

    @cached_property
    def site(self) -> Tap:
        """Where a repair adds its vectors: the head's input, or else the bank's highest layer."""
        return max(self.activations, key=lambda tap: self.network.layer(tap.layer).order)

    @cached_property
    def head(self) -> Head | None:
        """The linear map from `site` to the logits, where there is one."""
        head = self.network.head()
        return head if head and head.layer.name == self.site.layer else None

    @cached_property
    def presence(self) -> Presence:
        return detect(self.bank, self.captured)

    @cached_property
    def scores(self) -> Floats:
        """(samples, concepts)."""
        return self.presence.scores

    @cached_property
    def holds(self) -> Bools:
        """(samples, concepts)."""
        return self.presence.holds

    def repaired(self, additions: Additions, captured: Captured) -> Floats:
        """The network's logits on any captured samples, with the additions in place."""
        shifts = additions.shifts(captured.activations)
        if self.head is None:
            return intervene(self.network, captured.samples, {self.site.layer: shifts})
        return captured.logits + shifts @ self.head.weight.T

    def take(self, rows: ArrayLike) -> Case:
        """Some of the samples, chosen by position or by a mask."""
        at = np.asarray(rows)
        return replace(
            self,
            captured=self.captured.take(at),
            targets=self.targets[at],
            rows=self.rows[at],
            clusters=None if self.clusters is None else self.clusters[at],
        )
