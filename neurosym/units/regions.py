"""Each unit's top regions in real photos."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.data.photos import as_photo
from neurosym.data.samples import Samples
from neurosym.data.views import Box, cut
from neurosym.units.reading import Units

KEPT = 8
_DIMMED = 0.42
_SMALLEST_CROP = 0.4


@dataclass(frozen=True, eq=False)
class TopRegions:
    """The samples that excite each unit most, and where."""

    samples: Samples
    boxes: Sequence[Box]
    best: Ints
    """(units, ranks): positions in `samples`."""
    maps: Floats
    """(units, ranks, h, w)."""
    thresholds: Floats
    active: Ints
    """(units,): how many of all the samples each unit is active in."""

    def count(self, unit: int) -> int:
        """How many of the kept samples the unit is active in."""
        return min(int(self.active[unit]), self.best.shape[1])

    def name(self, unit: int, rank: int) -> str:
        """The name of a unit's first, second or later sample."""
        return self.samples.names[int(self.best[unit, rank])]

    def picture(self, unit: int, rank: int, side: int = 224) -> Image.Image:
        """What the network saw, dimmed where the unit is not active."""
        photo, active = self._view(unit, rank, side, stretch=True)
        dark = photo.point(lambda level: int(level * _DIMMED))
        return Image.composite(photo, dark, Image.fromarray(active))

    def crop(self, unit: int, rank: int, side: int = 448) -> Image.Image:
        """A square around the unit's largest active region."""
        photo, active = self._view(unit, rank, side, stretch=False)
        regions = ndimage.label(active)[0]
        rows, columns = np.nonzero(regions == 1 + np.bincount(regions.ravel())[1:].argmax())
        extent = float(np.ptp([rows, columns], axis=1).max())
        length = min(float(min(photo.size)), max(extent, _SMALLEST_CROP * side))
        left, top = (
            np.clip((along.min() + along.max() - length) / 2, 0, size - length)
            for along, size in zip((columns, rows), photo.size, strict=True)
        )
        return photo.crop((left, top, left + length, top + length))

    def _view(self, unit: int, rank: int, side: int, stretch: bool) -> tuple[Image.Image, Bools]:
        at = self.best[unit, rank]
        photo, (left, top, right, bottom) = as_photo(self.samples[at], stretch), self.boxes[at]
        width, height = abs(right - left) * photo.width, abs(bottom - top) * photo.height
        scale = side / max(width, height)
        size = max(1, round(width * scale)), max(1, round(height * scale))
        resized = np.asarray(
            Image.fromarray(self.maps[unit, rank]).resize(size, Image.Resampling.BILINEAR)
        )
        active = resized >= min(self.thresholds[unit], resized.max())
        return cut(photo, self.boxes[at], size), active


def top_regions(seen: Units, thresholds: Floats, boxes: Sequence[Box]) -> TopRegions:
    """Keep the best few maps of each unit that has a threshold, so the rest can be freed."""
    units = seen.maps[: len(thresholds)]
    peaks = np.asarray(units.max(axis=(2, 3)))
    best = np.argsort(-peaks, axis=1, kind="stable")[:, :KEPT]
    maps = np.asarray(units[np.arange(len(units))[:, None], best])
    return TopRegions(
        seen.samples, boxes, best, maps, thresholds, (peaks >= thresholds[:, None]).sum(1)
    )
