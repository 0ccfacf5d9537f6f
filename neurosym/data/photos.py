"""Any sample as a photo, for a person or a second model to look at."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image

from neurosym.core.errors import InputError
from neurosym.data.images import open_photo, to_rgb


def is_photo(item: Any) -> bool:
    """Whether an input is still to be preprocessed."""
    return isinstance(item, Path | Image.Image)


def as_photo(item: Any, stretch: bool = False) -> Image.Image:
    """An RGB photo from a file, an image, or a tensor (1 or 3, height, width) from 0 to 1.

    A normalised tensor has lost its colours. It is refused, or with `stretch` fitted to 0 to 1.
    """
    if isinstance(item, str | Path):
        return open_photo(Path(item))
    if isinstance(item, Image.Image):
        return to_rgb(item)
    pixels = torch.as_tensor(item).detach().cpu()
    if pixels.ndim != 3 or len(pixels) not in (1, 3):
        raise InputError(f"An input of shape {tuple(pixels.shape)} is not a picture.")
    pixels = pixels / 255 if pixels.dtype == torch.uint8 else pixels.float()
    low, high = pixels.aminmax()
    if low < 0 or high > 1:
        if not stretch:
            raise InputError(
                f"This needs the photos themselves, and the tensors run from {low:.2f} to "
                f"{high:.2f}. Give files, PIL images, or tensors from 0 to 1."
            )
        pixels = (pixels - low) / (high - low).clamp_min(1e-12)
    octets = (pixels * 255).round().byte().expand(3, -1, -1)
    return Image.fromarray(octets.permute(1, 2, 0).numpy())
