"""Find how a model's preprocessing resizes, crops and pads, by showing it ramps."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image

from neurosym.core.arrays import Array, Bools, Floats
from neurosym.core.errors import InputError
from neurosym.data.views import WHOLE, Box
from neurosym.network.model import Network

_BENT = 0.02
_PROBLEM = (
    "Masks cannot be matched with the photos, because the model's preprocessing {}. Give the "
    "transform used for evaluation, or give preprocessed tensors with masks as arrays."
)


def box_finder(network: Network) -> Callable[[tuple[int, int]], Box]:
    """A function from a photo's (width, height) to the box of it that the network sees."""

    def shown(grey: Array, size: tuple[int, int]) -> Floats:
        photo = Image.fromarray(grey.astype(np.uint8)).convert("RGB")
        seen: Floats = (
            network.prepare(photo.resize(size, Image.Resampling.NEAREST))[0].float().cpu().numpy()
        )
        return seen

    def ramp(length: int) -> Array:
        return np.rint(255 * (np.arange(length) + 0.5) / length)

    @cache
    def find(size: tuple[int, int]) -> Box:
        if network.transform is None:
            return WHOLE
        black, white = (shown(np.full((1, 1), level), size) for level in (0, 255))
        span = np.abs(white - black)
        photo = span > 0.99 * span.max()
        if not photo.any():
            raise InputError(_PROBLEM.format("does not keep a photo's brightness"))
        with np.errstate(divide="ignore", invalid="ignore"):
            across, down = (
                (shown(grey, size) - black) / (white - black)
                for grey in (ramp(size[0])[None], ramp(size[1])[:, None])
            )
        (left, right), (top, bottom) = _ends(across, photo), _ends(down.T, photo.T)
        return left, top, right, bottom

    if network.transform is not None:
        noise = np.random.default_rng(0).integers(256, size=(301, 467))
        first, *again = (shown(noise, (467, 301)) for _ in range(8))
        if not all(np.array_equal(first, other) for other in again):
            raise InputError(_PROBLEM.format("is random"))
    return find


def _ends(shares: Floats, photo: Bools) -> tuple[float, float]:
    """Where the left and right edges of the input lie in the photo, from a straight line."""
    row = photo.sum(1).argmax()
    place = (np.flatnonzero(photo[row]) + 0.5) / photo.shape[1]
    slope, start = np.polyfit(place, shares[row, photo[row]], 1)
    line = start + slope * (np.arange(photo.shape[1]) + 0.5) / photo.shape[1]
    if abs(slope) < _BENT or np.abs(shares - line)[photo].mean() > _BENT:
        raise InputError(_PROBLEM.format("does more than resize, crop, pad and normalise"))
    return float(start), float(start + slope)
