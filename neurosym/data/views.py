"""The part of a photo that a network sees, and how to cut a mask in the same way."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image

from neurosym.core.arrays import Array, Bools, Floats, Ints
from neurosym.core.errors import InputError

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in shares of a photo. It passes 0 or 1 where there is padding."""
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
_STRETCH = 0.03


@dataclass(frozen=True)
class View:
    """A box of one photo, sampled on a grid."""

    name: str
    box: Box
    grid: tuple[int, int]
    """(height, width)."""
    size: tuple[int, int] | None
    """The photo's (height, width), or None for an input that is already preprocessed."""

    def inside(self) -> Bools:
        """(height, width): false on padding. It is shared, and cannot be written to."""
        return _inside(self.box, self.grid)

    def take(self, array: Array) -> Array:
        """The nearest values on the grid, from an array of any size that covers the whole photo."""
        height, width = array.shape[:2]
        if self.size is not None:
            stretch = abs(np.log(height / width * self.size[1] / self.size[0]))
            if stretch > _STRETCH + 1 / min(height, width):
                raise InputError(
                    f"The mask of {self.name} is {width} x {height}, and the photo is "
                    f"{self.size[1]} x {self.size[0]}. A mask covers its whole photo, upright. For "
                    "masks that are already cropped, give the inputs as tensors."
                )
        if self.box == WHOLE and (height, width) == self.grid:
            return array
        rows, columns = _nearest(self.box, self.grid, height, width)
        taken: Array = array[rows].take(columns, 1)
        return taken


def _centres(box: Box, grid: tuple[int, int]) -> tuple[Floats, Floats]:
    (left, top, right, bottom), (height, width) = box, grid
    return (
        top + (np.arange(height) + 0.5) * (bottom - top) / height,
        left + (np.arange(width) + 0.5) * (right - left) / width,
    )


@lru_cache(16)
def _inside(box: Box, grid: tuple[int, int]) -> Bools:
    down, across = ((centres >= 0) & (centres < 1) for centres in _centres(box, grid))
    inside: Bools = np.outer(down, across)
    inside.flags.writeable = False
    return inside


@lru_cache(16)
def _nearest(box: Box, grid: tuple[int, int], height: int, width: int) -> tuple[Ints, Ints]:
    """The rows and columns under the grid's centres. A photo's masks nearly always share them."""
    down, across = _centres(box, grid)
    rows = (down * height).astype(np.intp).clip(0, height - 1)
    return rows, (across * width).astype(np.intp).clip(0, width - 1)


def cut(photo: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
    """A box of a photo at (width, height). Padding is black, and a reversed box is mirrored."""
    left, top, right, bottom = (
        round(share * side) for share, side in zip(box, photo.size * 2, strict=True)
    )
    whole = max(1, abs(right - left)), max(1, abs(bottom - top))
    part = photo.transform(whole, Image.Transform.EXTENT, (left, top, right, bottom))
    return part.resize(size, Image.Resampling.BICUBIC)
