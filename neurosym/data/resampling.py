"""Pillow's resize and then a crop, to the same bytes, several times as fast. Importing loads numba.

Only the pixels inside the crop are computed, and both passes run along rows, which vectorises. The
arithmetic is Pillow's: weights of 22 bits, the width first, and rounding after each pass.
"""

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
    return _resize_and_crop(pixels, size[0], size[1], box, cubic)


@kernel
def _resize_and_crop(
    pixels: Array, width: int, height: int, box: tuple[int, int, int, int], cubic: bool
) -> Array:
    left, top, right, bottom = box
    columns, across = _weights(pixels.shape[1], width, left, right, cubic)
    rows, down = _weights(pixels.shape[0], height, top, bottom, cubic)
    needed = pixels[rows[0, 0] : rows[-1, 1], columns[0, 0] : columns[-1, 1]]
    narrow = _mix_rows(_transposed(needed), columns, across)
    done = _mix_rows(_transposed(narrow), rows, down).ravel()
    planes = np.empty((3, len(done)), np.uint8)
    for channel in range(3):
        for at in range(len(done)):
            planes[channel, at] = done[at] >> np.uint32(8 * channel)
    return planes.reshape(3, bottom - top, right - left)


@kernel
def _weights(old: int, new: int, first: int, end: int, cubic: bool) -> tuple[Array, Array]:
    """For each new position from `first` to `end`, the span of old ones and their weights."""
    scale = old / new
    spread = max(scale, 1.0)
    support = spread * (2 if cubic else 1)
    shares = np.empty(2 * int(np.ceil(support)) + 1)
    spans = np.empty((end - first, 2), np.int64)
    weights = np.zeros((end - first, len(shares)), np.int32)
    for at in range(end - first):
        centre = (first + at + 0.5) * scale
        low, high = max(0, int(centre - support + 0.5)), min(old, int(centre + support + 0.5))
        spans[at, 0], spans[at, 1], total = low, high, 0.0
        for tap in range(high - low):
            shares[tap] = _filter(abs((tap + low - centre + 0.5) * (1 / spread)), cubic)
            total += shares[tap]
        for tap in range(high - low):
            share = shares[tap] / total
            weights[at, tap] = int(share * (1 << _BITS) + (0.5 if share >= 0 else -0.5))
    return spans, weights


@kernel
def _filter(distance: float, cubic: bool) -> float:
    """The triangle, or Keys's cubic with a = -0.5."""
    if not cubic:
        return max(0.0, 1 - distance)
    if distance < 1:
        return (1.5 * distance - 2.5) * distance * distance + 1
    return (((distance - 5) * distance + 8) * distance - 4) * -0.5 if distance < 2 else 0.0


@kernel
def _mix_rows(pixels: Array, spans: Array, weights: Array) -> Array:
    """Weighted sums of rows, byte by byte. `pixels` starts at the first span."""
    source = pixels.view(np.uint8)
    mixed = np.empty((len(spans), source.shape[1]), np.uint8)
    sums = np.empty(source.shape[1], np.int32)
    for at in range(len(spans)):
        sums[:] = 1 << (_BITS - 1)
        for tap in range(spans[at, 1] - spans[at, 0]):
            row, weight = source[spans[at, 0] - spans[0, 0] + tap], weights[at, tap]
            for byte in range(len(sums)):
                sums[byte] += row[byte] * weight
        for byte in range(len(sums)):
            mixed[at, byte] = min(max(np.int32(sums[byte] >> _BITS), np.int32(0)), np.int32(255))
    return mixed.view(np.uint32)


@kernel
def _transposed(pixels: Array) -> Array:
    turned = np.empty(pixels.shape[::-1], np.uint32)
    for start in range(0, pixels.shape[0], 16):
        band = pixels[start : start + 16]
        for column in range(band.shape[1]):
            target = turned[column, start : start + 16]
            for row in range(len(target)):
                target[row] = band[row, column]
    return turned
