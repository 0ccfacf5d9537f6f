"""One pass that keeps the map of every unit in a layer, and what removing each unit does."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch

from neurosym.core.arrays import Floats, Ints
from neurosym.core.errors import InputError, listing
from neurosym.core.progress import step
from neurosym.data.samples import Samples
from neurosym.network.capture import allocate, warn_of_skipped
from neurosym.network.grids import as_grid, has_grid
from neurosym.network.layers import Layer, pool
from neurosym.network.mapping import map_batches
from neurosym.network.model import Batch
from neurosym.network.tasks import is_classifier
from neurosym.network.traced import Traced
from neurosym.units.ablation import ablate, choose_ablation


@dataclass(frozen=True, eq=False)
class Units:
    """A layer's channels, followed by rotated ones, on the samples that could be read."""

    samples: Samples
    kept: Ints
    maps: Floats
    """(units, samples, h, w)."""
    means: Floats
    """(samples, units)."""
    peaks: Floats
    """(samples, units): each sample as one value, which `pooling` gives."""
    pooling: str
    changes: Floats
    """(samples, units): in the predicted class's probability, when the unit is zeroed."""
    predicted: Ints | None
    ablation: str

    @cached_property
    def class_at(self) -> Ints:
        """(samples,): each prediction's position among the distinct ones."""
        known = np.zeros(len(self.kept), int) if self.predicted is None else self.predicted
        return np.unique(known, return_inverse=True)[1]


class _BatchPart(NamedTuple):
    """One batch's part of `Units`."""

    maps: Floats
    means: Floats
    peaks: Floats
    changes: Floats
    predicted: list[int]


def _read(
    layer: Layer, turned: Floats, method: str, spatial: bool, network: Traced, batch: Batch
) -> _BatchPart:
    extra = torch.tensor(turned, device=network.placement()[0])
    logits, maps, changes = ablate(network, batch, layer, extra, method)
    means = pool(maps, "mean", network.padding_mask(batch))
    grid = as_grid(network, layer, maps, batch) if spatial else means[:, :, None, None]
    parts = grid.transpose(0, 1), means, pool(maps, "max") if spatial else means, changes
    arrays = [part.cpu().numpy() for part in parts]
    return _BatchPart._make([*arrays, logits.argmax(1).tolist() if is_classifier(network) else []])


def read_units(
    network: Traced, samples: Samples, layer: Layer, turned: Floats, ablation: str, spatial: bool
) -> Units:
    """Read a layer and the (rotations, channels) `turned`. Unless `spatial`, maps are 1 x 1."""
    spatial = spatial and has_grid(network, layer)
    units = layer.shape[0] + len(turned)
    method = choose_ablation(network, layer, units * len(samples), ablation)
    means, peaks, changes = (allocate((len(samples), units)) for _ in range(3))
    kept: list[int] = []
    predicted: list[int] = []
    skipped: dict[int, str] = {}
    maps, work = np.empty(0), partial(_read, layer, turned, method, spatial)
    with step("Reading the units", len(samples)) as advance:
        for rows, part in map_batches(network, samples, work, skipped):
            if len(odd := np.flatnonzero(~np.isfinite(part.means).all(1))):
                names = listing((samples.names[rows[at]] for at in odd), 3)
                raise InputError(f"There is NaN or infinity in {layer.name}, for {names}.")
            if not kept:
                maps = allocate((units, len(samples), *part.maps.shape[2:]))
            if part.maps.shape[2:] != maps.shape[2:]:
                raise InputError(f"The size of {layer.name} changes from one input to another.")
            at = slice(len(kept), len(kept) + len(rows))
            maps[:, at], means[at], peaks[at], changes[at] = part[:4]
            kept += rows
            predicted += part.predicted
            advance(len(rows))
    if skipped:
        warn_of_skipped(list(skipped.values()))
    count = len(kept)
    return Units(
        samples.take(kept),
        np.array(kept),
        maps[:, :count],
        means[:count],
        peaks[:count],
        "max" if spatial else "mean",
        changes[:count],
        np.array(predicted) if predicted else None,
        method,
    )
