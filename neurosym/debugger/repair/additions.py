"""CAV additions: vectors that are added to a layer, each weighted by a reading of the input."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.network.capture import Captured
from neurosym.network.response import shifted_logits
from neurosym.network.shifts import Shift
from neurosym.network.traced import Traced

Table = TypeVar("Table", Floats, Tensor)


@dataclass(frozen=True, eq=False)
class Additions:
    """At `site`, add `sum(activations[tap] @ readers[tap]) - offsets` times `directions`."""

    site: Tap
    names: tuple[str, ...]
    """What each addition is about."""
    readers: Mapping[Tap, Floats]
    """(channels of the tap, additions)."""
    offsets: Floats
    """(additions,)."""
    directions: Floats
    """(additions, channels of the site)."""

    @classmethod
    def of(
        cls, site: Tap, name: str, tap: Tap, readers: Floats, offsets: Floats, directions: Floats
    ) -> Additions:
        """Additions of one name that all read one tap."""
        return cls(site, (name,) * len(offsets), {tap: readers}, offsets, directions)

    def __add__(self, other: Additions) -> Additions:
        mine, theirs = len(self.names), len(other.names)
        readers = {tap: np.pad(r, [(0, 0), (0, theirs)]) for tap, r in self.readers.items()}
        for tap, reader in other.readers.items():
            readers[tap] = readers.get(tap, 0) + np.pad(reader, [(0, 0), (mine, 0)])
        offsets = np.concatenate([self.offsets, other.offsets])
        directions = np.vstack([self.directions, other.directions])
        return Additions(self.site, self.names + other.names, readers, offsets, directions)

    def then(self, other: Additions) -> Additions:
        """Both, where `other` reads the site as these have left it."""
        through = self.directions @ other.readers[self.site]
        readers = dict(other.readers)
        for tap, reader in self.readers.items():
            readers[tap] = readers.get(tap, 0) + reader @ through
        offsets = other.offsets + self.offsets @ through
        return self + replace(other, readers=readers, offsets=offsets)

    def arrays(self) -> dict[str, Floats]:
        """Every array, by the name that it has in a saved repair and in a wrapped model."""
        readers = {f"reader{at}": reader for at, reader in enumerate(self.readers.values())}
        return {"offsets": self.offsets, "directions": self.directions, **readers}

    def shifts(self, activations: Mapping[Tap, Floats]) -> Floats:
        """(samples, channels): what is added at the site."""
        return shifts(activations, self.readers, self.offsets, self.directions)

    def logits(self, network: Traced, captured: Captured) -> Floats:
        """The network's logits on any captured samples, with the additions in place."""
        shift = Shift(self.site.layer, self.shifts(captured.activations))
        return shifted_logits(network, captured.samples, [shift], captured.logits)


def shifts(
    activations: Mapping[Tap, Table],
    readers: Mapping[Tap, Table],
    offsets: Table,
    directions: Table,
) -> Table:
    """The sum of the additions, in NumPy or in torch."""
    weights = -offsets
    for tap, reader in readers.items():
        weights = weights + activations[tap] @ reader
    return weights @ directions
