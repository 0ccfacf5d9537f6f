"""The part of a photo that a network sees, and how to cut a mask in the same way."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from neurosym.core.arrays import Array, Bools, Floats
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

    def _centres(self) -> tuple[Floats, Floats]:
        (left, top, right, bottom), (height, width) = self.box, self.grid
        return (
            top + (np.arange(height) + 0.5) * (bottom - top) / height,
            left + (np.arange(width) + 0.5) * (right - left) / width,
        )

    def inside(self) -> Bools:
        """(height, width): false on padding."""
        down, across = ((centres >= 0) & (centres < 1) for centres in self._centres())
        return np.outer(down, across)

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
        down, across = self._centres()
        rows = (down * height).astype(np.intp).clip(0, height - 1)
        columns = (across * width).astype(np.intp).clip(0, width - 1)
        taken: Array = array[rows][:, columns]
        return taken


def cut(photo: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
    """A box of a photo at (width, height). Padding is black, and a reversed box is mirrored."""
    left, top, right, bottom = (
        round(share * side) for share, side in zip(box, photo.size * 2, strict=True)
    )
    whole = max(1, abs(right - left)), max(1, abs(bottom - top))
    part = photo.transform(whole, Image.Transform.EXTENT, (left, top, right, bottom))
    return part.resize(size, Image.Resampling.BICUBIC)
