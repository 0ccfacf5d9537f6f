"""A known transform in two halves: photos to bytes in a worker, and normalisation on the device.

Bytes are a quarter the size of floats. The halves are used only where they give the same pixels
as the transform itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from neurosym.core.arrays import Array

_TO_TENSOR = {"ToTensor", "MaybeToTensor", "PILToTensor", "MaybePILToTensor", "ToImage"}
_SCALING = {"Normalize", "ToDtype", "ConvertImageDtype", "ToPureTensor"}
_PROBE_SIZES = (467, 301), (61, 97)
_GREY_LEVELS = 0.01
Step = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class ByteTransform:
    """`transform(photo)` is `to_bytes(photo) * scale + shift`."""

    transform: Step
    to_bytes: Callable[[Image.Image], Array]
    """From an RGB photo to (3, height, width) of uint8."""
    scale: Tensor
    shift: Tensor

    def finish(self, pixels: Tensor) -> Tensor:
        """Floats from (..., 3, height, width) of bytes, on their device."""
        return pixels.float().mul_(self.scale.to(pixels.device)).add_(self.shift.to(pixels.device))

    def agrees_on(self, photo: Image.Image) -> bool:
        """Whether no pixel differs from the transform's own by more than rounding."""
        ours, theirs = self.finish(torch.tensor(self.to_bytes(photo))), self.transform(photo)
        alike = (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        return alike and bool(((ours - theirs) / self.scale).abs().max() < _GREY_LEVELS)


def split_transform(transform: Any) -> ByteTransform | None:
    """The halves, if they agree with `transform` on noise."""
    try:
        if (halves := _halves(transform)) is None:
            return None
        to_bytes, normalise = halves
        flat = (Image.new("RGB", (64, 64), shade) for shade in ("black", "white"))
        black, white = (normalise(one).as_subclass(Tensor)[:, :1, :1] for one in flat)
        found = ByteTransform(transform, to_bytes, (white - black) / 255, black)
        rng = np.random.default_rng(0)
        noise = (rng.integers(256, size=(h, w, 3), dtype=np.uint8) for w, h in _PROBE_SIZES)
        return found if all(found.agrees_on(Image.fromarray(one)) for one in noise) else None
    except Exception:  # A step that takes no probe is no fault: the transform is run as it is.
        return None


def _halves(transform: Any) -> tuple[Step, Step] | None:
    """From a photo to bytes, and from a photo of one colour to its normalised tensor."""
    if (processor := getattr(transform, "processor", None)) is not None:
        own = not type(processor).__module__.startswith("transformers.")
        return None if own else (partial(_unscaled, processor), transform)
    steps = _steps(transform)
    names = list(map(_library_name, steps))
    at = next((at for at, name in enumerate(names) if name in _TO_TENSOR), None)
    if at is None or not _SCALING.issuperset(names[at + 1 :]):
        return None
    to_bytes: Step = partial(_through, steps[:at])
    if names[:at] in (["Resize"], ["Resize", "CenterCrop"]):
        to_bytes = _ResizeAndCrop.of(steps[0], steps[1] if at > 1 else None, to_bytes)
    return to_bytes, partial(_apply, steps[at:])


def _library_name(step: Any) -> str:
    """The name of one of torchvision's or timm's own classes. A subclass may do anything."""
    own = type(step).__module__.startswith(("torchvision.transforms", "timm.data"))
    return type(step).__name__ if own else ""


def _steps(transform: Any) -> list[Any]:
    if _library_name(transform) == "Compose":
        return [step for part in transform.transforms for step in _steps(part)]
    if _library_name(transform) == "ImageClassification":
        from torchvision import transforms

        return [
            transforms.Resize(transform.resize_size, transform.interpolation),
            transforms.CenterCrop(transform.crop_size),
            transforms.ToTensor(),
            transforms.Normalize(transform.mean, transform.std),
        ]
    return [transform]


def _apply(steps: Sequence[Step], photo: Image.Image) -> Any:
    return reduce(lambda value, step: step(value), steps, photo)


def _through(steps: Sequence[Step], photo: Image.Image) -> Array:
    return np.ascontiguousarray(np.asarray(_apply(steps, photo)).transpose(2, 0, 1))


def _unscaled(processor: Any, photo: Image.Image) -> Array:
    found = processor(photo, do_rescale=False, do_normalize=False, return_tensors="pt")
    pixels: Array = found["pixel_values"][0].to(torch.uint8).numpy()
    return pixels


@dataclass(frozen=True)
class _ResizeAndCrop:
    """torchvision's `Resize`, with or without a `CenterCrop`. Sizes are (height, width)."""

    size: tuple[int, ...]
    """One number is the shorter side."""
    crop: tuple[int, ...] | None
    cubic: bool
    otherwise: Step

    @classmethod
    def of(cls, resize: Any, crop: Any, otherwise: Step) -> Step:
        kind = getattr(resize.interpolation, "value", resize.interpolation)
        kind = Image.Resampling(kind).name.lower() if isinstance(kind, int) else kind
        if resize.max_size is not None or kind not in ("bilinear", "bicubic"):
            return otherwise
        size = tuple(np.atleast_1d(resize.size).tolist())
        return cls(size, crop and tuple(crop.size), kind == "bicubic", otherwise)

    def __call__(self, photo: Image.Image) -> Any:
        from neurosym.data.resampling import resize_and_crop

        short, long = sorted(photo.size)
        if len(self.size) == 2:
            height, width = self.size
        else:
            sides = self.size[0], int(self.size[0] * long / short)
            width, height = sides if photo.width <= photo.height else sides[::-1]
        down, across = self.crop or (height, width)
        # Where a photo loses far more rows than columns, Pillow 13 rounds in the other order.
        rows_first = photo.height - height > max(0, 2 * (photo.width - width))
        if down > height or across > width or rows_first:
            return self.otherwise(photo)
        left, top = round((width - across) / 2), round((height - down) / 2)
        box = left, top, left + across, top + down
        return resize_and_crop(photo, (width, height), box, self.cubic)
