"""The eleven basic colour names of English, from hue, saturation and value."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

COLOURS = (
    *("black", "white", "grey", "brown", "pink", "red"),
    *("orange", "yellow", "green", "blue", "purple"),
)


@cache
def _names() -> NDArray[np.uint8]:
    """(32, 32, 32): a position in `COLOURS` for each RGB value, less its three lowest bits."""
    cube = (np.indices((32, 32, 32), np.uint8) * 8 + 4).reshape(3, 1, -1).transpose(1, 2, 0)
    hue, saturation, value = np.asarray(Image.fromarray(cube).convert("HSV"))[0].T / 255
    hue = 360 * hue
    reddish = (hue < 14) | (hue >= 335)
    rules = (
        value < 0.18,
        (saturation < 0.15) & (value > 0.82),
        saturation < 0.15,
        (hue >= 10) & (hue < 50) & ((value < 0.68) | ((saturation < 0.45) & (value < 0.85))),
        (reddish & (saturation < 0.5) | (hue >= 305) & ~reddish) & (value > 0.65),
        reddish,
        hue < 42,
        hue < 68,
        hue < 170,
        hue < 258,
        hue >= 258,
    )
    return np.asarray(np.argmax(rules, axis=0), np.uint8).reshape(32, 32, 32)


def name_colours(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(height, width) positions in `COLOURS`, from (height, width, 3) RGB."""
    coarse = pixels >> 3
    return np.asarray(_names()[coarse[..., 0], coarse[..., 1], coarse[..., 2]])
