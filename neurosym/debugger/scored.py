"""The samples that the debugger works on: those whose label is a class of the model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from neurosym.concepts.detection import Observed, Presence, detect
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, Ints, evenly
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.data.samples import NO_LABELS, Samples
from neurosym.debugger.duplicates import related
from neurosym.network.capture import Captured
from neurosym.network.tasks import check_classifier
from neurosym.network.traced import Head, Traced

FOLDS = 5
_WIDEST = 512


@dataclass(frozen=True, eq=False)
class Scored:
    """Labelled samples, as the network and the bank saw them."""

    network: Traced
    bank: ConceptBank
    captured: Captured
    presence: Presence
    targets: Ints
    """The output that each sample should get."""
    classes: Mapping[int, str]
    rows: Ints
    """Where each sample is among all that were observed."""
    clusters: Ints
    """Shared by near-duplicates, and by one patient's samples. No split cuts across one."""
    axes: Floats | None = None
    """(channels, fewer): for a wide site, orthonormal directions that hold most of its variance."""

    @classmethod
    def of(
        cls, seen: Observed, bank: ConceptBank, keep_together: str | None = None, seed: int = 0
    ) -> Scored:
        check_classifier(seen.network)
        if seen.matching is None:
            raise InputError(NO_LABELS)
        captured, matching = seen.captured, seen.matching
        rows = np.arange(len(captured))
        presence = detect(bank, captured)
        every = cls(
            seen.network, bank, captured, presence, matching.targets, matching.names, rows, rows
        )
        scored = every.take(matching.targets >= 0)
        given = scored.samples.clusters(keep_together)
        table = scored.activations[scored.site]
        clusters = related(table, scored.targets, given, seed, seen.network.placement()[0])
        return replace(scored, clusters=clusters, axes=_axes(table, seed))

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

    @property
    def predicted(self) -> Ints:
        return self.captured.predicted

    @cached_property
    def right(self) -> Bools:
        right: Bools = self.predicted == self.targets
        return right

    @property
    def holds(self) -> Bools:
        """(samples, concepts)."""
        return self.presence.holds

    @cached_property
    def is_degree(self) -> Bools:
        """(concepts,): further cuts of another concept, which stands for them in every finding."""
        names = set(self.bank.names)
        return np.array([concept.degree_of in names for concept in self.bank], bool)

    @cached_property
    def values(self) -> Floats:
        """(samples, concepts): the best measure of each concept."""
        return self.presence.values

    @cached_property
    def points(self) -> Floats:
        """The site's activations, along `axes` where there are any."""
        table = self.activations[self.site]
        return table if self.axes is None else table @ self.axes

    @cached_property
    def site(self) -> Tap:
        """Where a repair adds its vectors: the head's input, or else the bank's highest layer."""
        return max(self.activations, key=lambda tap: self.network.layer(tap.layer).order)

    @cached_property
    def head(self) -> Head | None:
        """The linear map from `site` to the logits, where there is one."""
        head = self.network.head()
        return head if head and head.layer.name == self.site.layer else None

    def folds(self, seed: int, count: int = FOLDS) -> Ints:
        """A fold for each sample. Every class's errors are spread evenly."""
        return stats.folds(2 * self.targets + self.right, count, seed, self.clusters)

    def draw(self, most: int, seed: int) -> Scored:
        """All the samples, or a seeded draw of `most`."""
        order = np.random.default_rng(seed).permutation(len(self))
        return self if len(self) <= most else self.take(np.sort(order[:most]))

    def take(self, rows: Bools | Ints) -> Scored:
        """Some of the samples, chosen by position or by a mask."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(
            self,
            captured=self.captured.take(rows),
            presence=self.presence.take(rows),
            targets=self.targets[rows],
            rows=self.rows[rows],
            clusters=self.clusters[rows],
        )


def _axes(table: Floats, seed: int) -> Floats | None:
    """The span of random blends of the samples. No label takes part."""
    if table.shape[1] <= _WIDEST:
        return None
    some = evenly(table, 4 * _WIDEST)
    some = (some - some.mean(0)).astype(np.float32)
    start = np.random.default_rng(seed).standard_normal((len(some), _WIDEST), np.float32)
    return np.linalg.qr(some.T @ start[:, : len(some)])[0]
