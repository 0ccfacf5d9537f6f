"""Pillow's resize and then a crop, to the same bytes, several times as fast. Importing loads numba.

Only the pixels inside the crop are computed, and both passes run along rows, which vectorises. The
arithmetic is Pillow's: weights of 22 bits, the width first, and rounding after each pass. The
kernels are bare loops that allocate nothing, since those compile in a fraction of the time.
"""

from functools import lru_cache

import numpy as np
from PIL import Image

from neurosym.core.arrays import Array
from neurosym.core.popcount import kernel

_BITS = 22


def resize_and_crop(
    photo: Image.Image, size: tuple[int, int], box: tuple[int, int, int, int], cubic: bool
) -> Array:
    """(3, height, width) of `photo.resize(size).crop(box)`, bilinear or bicubic, for RGB."""
    pixels = np.frombuffer(photo.tobytes("raw", "RGBX"), np.uint32).reshape(photo.size[::-1])
    columns, across = _weights(photo.width, size[0], box[0], box[2], cubic)
    rows, down = _weights(photo.height, size[1], box[1], box[3], cubic)
    pixels = pixels[rows[0, 0] : rows[-1, 1]]
    for spans, weights, first in (columns, across, columns[0, 0]), (rows, down, 0):
        turned = np.empty((spans[-1, 1] - spans[0, 0], len(pixels)), np.uint32)
        pixels.flags.writeable = False  # As at first, so that one compiled version serves.
        _transpose(pixels, first, turned)
        pixels = np.empty((len(spans), turned.shape[1]), np.uint32)
        sums = np.empty(4 * turned.shape[1], np.int32)
        _mix_rows(turned.view(np.uint8), spans, weights, sums, pixels.view(np.uint8))
    planes = np.empty((3, pixels.size), np.uint8)
    _part_channels(pixels.ravel(), planes)
    return planes.reshape(3, *pixels.shape)


@lru_cache(1024)
def _weights(old: int, new: int, first: int, end: int, cubic: bool) -> tuple[Array, Array]:
    """For each new position from `first` to `end`, the span of old ones and their weights."""
    scale = old / new
    spread = max(scale, 1.0)
    support, centres = spread * (2 if cubic else 1), (np.arange(first, end) + 0.5) * scale
    ends = np.stack([centres - support + 0.5, centres + support + 0.5])
    low, high = spans = np.minimum(np.maximum(ends, 0), old).astype(np.int64)
    places = low + np.arange(2 * int(np.ceil(support)) + 1)[:, None]
    shares = _filter(np.abs((places - centres + 0.5) * (1 / spread)), cubic) * (places < high)
    shares /= shares.cumsum(0)[-1]
    weights = (shares * (1 << _BITS) + np.copysign(0.5, shares)).astype(np.int32)
    return spans.T.copy(), weights.T.copy()


def _filter(distance: Array, cubic: bool) -> Array:
    """The triangle, or Keys's cubic with a = -0.5."""
    if not cubic:
        return np.where(distance < 1, 1 - distance, 0.0)
    near = (1.5 * distance - 2.5) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * -0.5
    return np.where(distance < 1, near, far * (distance < 2))


@kernel
def _mix_rows(source: Array, spans: Array, weights: Array, sums: Array, mixed: Array) -> None:
    """Weighted sums of rows, byte by byte. `source` starts at the first span."""
    for at in range(len(spans)):
        for byte in range(len(sums)):
            sums[byte] = 1 << (_BITS - 1)
        for tap in range(spans[at, 1] - spans[at, 0]):
            row, weight = np.uint64(spans[at, 0] - spans[0, 0] + tap), weights[at, tap]
            for byte in range(len(sums)):
                sums[byte] += source[row, byte] * weight
        for byte in range(len(sums)):
            level = np.int32(sums[byte] >> _BITS)
            mixed[at, byte] = 0 if level < 0 else 255 if level > 255 else level


@kernel
def _transpose(pixels: Array, first: int, turned: Array) -> None:
    """The columns from `first` on become rows."""
    for start in range(0, len(pixels), 16):
        end = start + 16 if start + 16 < len(pixels) else len(pixels)
        for column in range(len(turned)):
            for row in range(np.uint64(start), np.uint64(end)):
                turned[column, row] = pixels[row, np.uint64(first + column)]


@kernel
def _part_channels(pixels: Array, planes: Array) -> None:
    for channel in range(3):
        for at in range(len(pixels)):
            planes[channel, at] = pixels[at] >> np.uint32(8 * channel)
