"""Photos as people keep them, opened as upright 8-bit RGB."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from neurosym.core.errors import InputError, LimitError

MAX_PIXELS = 120_000_000
_NOT_PHOTOS = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}


class UnreadablePhotoError(InputError):
    """A file that does not decode as a photo."""


@cache
def _extensions() -> frozenset[str]:
    known = Image.registered_extensions().items()
    return frozenset(end for end, kind in known if kind in Image.OPEN and kind not in _NOT_PHOTOS)


def is_hidden(path: Path) -> bool:
    """Whether a file manager or a notebook made this entry, and not the user."""
    return path.name.startswith((".", "__MACOSX", "__pycache__", "@eaDir"))


def find_photos(folder: Path) -> list[Path]:
    """Every photo under a folder, in a fixed order. Other files are passed over."""
    found: list[Path] = []
    for entry in sorted(folder.iterdir()):
        if is_hidden(entry):
            continue
        if entry.is_dir():
            found += find_photos(entry)
        elif entry.suffix.lower() in _extensions():
            found.append(entry)
    return found


def to_rgb(image: Image.Image) -> Image.Image:
    """8-bit RGB: 16-bit values are scaled, and what is transparent is white."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def open_photo(path: Path) -> Image.Image:
    """Decode a photo and turn it as its EXIF tag says."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return to_rgb(image)
    except Image.DecompressionBombError:
        raise LimitError(f"{path} has more than the limit of {MAX_PIXELS:,} pixels.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UnreadablePhotoError(f"{path} cannot be read as a photo: {error}") from error
