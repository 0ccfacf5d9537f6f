"""Patches: the regions of pictures that show a discovered concept."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import isqrt
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from neurosym.concepts.detection import Observed
from neurosym.core.arrays import Bools, Floats
from neurosym.core.bank import Concept
from neurosym.core.errors import InputError
from neurosym.data.arguments import Model, ObservedData
from neurosym.data.photos import as_photo
from neurosym.data.samples import load_inputs
from neurosym.network.loading import as_network
from neurosym.network.model import Network, pixels

SHOWN_PATCHES = 12
"""How many of its patches a concept keeps."""
_OUTLINE_SIDE = 16
CENTRAL = 0.35
"""A concept with more of itself in the central quarter is no background."""
_TRIED, _AVOIDANCE = 60, 0.5
"""Pictures that are searched for a background's boxes, and the weight of the subject in them."""
_SMALLEST_SIDE = 0.4
"""Of a patch on a grid, as a share of the picture's. A smaller one is hard to make out."""
_EXTREMES: WeakKeyDictionary[Network, list[Tensor]] = WeakKeyDictionary()
"""What each network's preprocessing makes of black and of white."""


@dataclass(frozen=True, eq=False)
class Patch:
    """A region of one picture, as the model sees that picture."""

    box: tuple[float, ...]
    """Left, top, right and bottom, as shares of the picture."""
    mask: Bools
    """The region inside its box, at any resolution."""

    def to_json(self) -> dict[str, Any]:
        outline = np.array(Image.fromarray(self.mask).resize((_OUTLINE_SIDE,) * 2))
        return {
            "box": [round(v, 4) for v in self.box],
            "mask": np.packbits(outline).tobytes().hex(),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Patch:
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(stored["mask"]), np.uint8))
        return cls(tuple(stored["box"]), bits.reshape(_OUTLINE_SIDE, -1).astype(bool))

    def cut(self, picture: Tensor, fill: Tensor, size: Sequence[int] | None = None) -> Tensor:
        """(channels, *size): the picture's box, with `fill` around the region."""
        left, top, right, bottom = np.rint(np.multiply(self.box, [*picture.shape[:0:-1]] * 2))
        crop = picture[None, :, int(top) : int(bottom), int(left) : int(right)].float()
        mask = interpolate(torch.from_numpy(self.mask)[None, None].float(), crop.shape[2:])
        shown = torch.lerp(fill[:, None, None], crop, mask)
        fitted: Tensor = interpolate(shown, size or crop.shape[2:], mode="bilinear")[0]
        return fitted


def whereabouts(
    amounts: Floats, names: Sequence[str], subject: Floats | None = None
) -> dict[str, Any]:
    """A concept's details, from (pictures, cells of a square grid) with the clearest picture first.

    `centre` is its share in the central quarter of the area. `patches` are the boxes that have
    most of it, where a cell counts by what it has beyond a share of the picture's peak. That share
    is low for a central thing, which is hard to know from a part. A background's boxes keep away
    from the `subject`, the amount of all central things, or they would be taken for that.
    """
    side = isqrt(amounts.shape[1])
    spans = [(a, b) for a, b in combinations(range(side + 1), 2) if b - a >= _SMALLEST_SIDE * side]
    inside = np.array([[a <= at < b for at in range(side)] for a, b in spans], np.float32)
    centre = float(centre_share(amounts.sum(0)))
    tried = amounts[:_TRIED]
    worth = tried - tried.max(1, keepdims=True) / (8 if centre > CENTRAL else 3)
    avoided = None if subject is None or centre > CENTRAL else _AVOIDANCE * subject[:_TRIED]
    grids = (worth if avoided is None else worth - avoided).reshape(-1, side, side)
    totals = inside @ grids @ inside.T
    order = np.arange(len(tried)) if avoided is None else (-totals.max((1, 2))).argsort(stable=True)
    patches = []
    for at in order[:SHOWN_PATCHES].tolist():
        (top, bottom), (left, right) = (spans[i] for i in divmod(totals[at].argmax(), len(spans)))
        box = tuple(edge / side for edge in (left, top, right, bottom))
        patches.append({"sample": names[at], **Patch(box, np.ones((1, 1), bool)).to_json()})
    return {"centre": round(centre, 3), "patches": patches}


def centre_share(amounts: Floats) -> Floats:
    """Of (..., cells of a square grid), the share that is in the central quarter of the area."""
    side = isqrt(amounts.shape[-1])
    central = np.diff(np.arange(side + 1).clip(side / 4, 3 * side / 4))
    share: Floats = amounts @ np.outer(central, central).ravel() / amounts.sum(-1).clip(1e-30)
    return share


def patch_photos(
    model: Model, concept: Concept, data: ObservedData, count: int = 8
) -> list[Image.Image]:
    """A discovered concept's most typical patches, with their surroundings faded.

    `data` is what it was discovered in. Any other concept has none.
    """
    samples = data.captured.samples if isinstance(data, Observed) else load_inputs(data)
    network = data.network if isinstance(data, Observed) else as_network(model)
    positions = {name: at for at, name in enumerate(samples.names)}
    photos = []
    for stored in concept.details.get("patches", ())[:count]:
        if stored["sample"] not in positions:
            raise InputError(
                f"{concept.name!r} was found in other data: this has no {stored['sample']!r}."
            )
        picture = pixels(as_seen(network, samples[positions[stored["sample"]]]))
        patch, white = Patch.from_json(stored), torch.ones(3)
        whole = Patch(patch.box, np.ones((1, 1), bool)).cut(picture, white)
        photos.append(as_photo(torch.lerp(patch.cut(picture, white), whole, 0.35).clamp(0, 1)))
    return photos


def as_seen(network: Network, item: Any) -> Image.Image:
    """A picture as the model gets it, resized and cropped, in its own colours."""
    if not isinstance(prepared := network.prepare(item), Tensor):
        raise InputError("Only pictures can be drawn, and these inputs are not.")
    prepared = prepared.float().cpu()
    if network.transform is not None and len(prepared) == 3:
        if network not in _EXTREMES:
            plain = (Image.new("RGB", (256, 256), colour) for colour in ("black", "white"))
            _EXTREMES[network] = [network.prepare(p).flatten(1).median(1).values for p in plain]
        black, white = _EXTREMES[network]
        restored = (prepared - black[:, None, None]) / (white - black)[:, None, None]
        if restored.min() > -0.05 and restored.max() < 1.05:
            prepared = restored.clamp(0, 1)
    return as_photo(prepared, stretch=True)
