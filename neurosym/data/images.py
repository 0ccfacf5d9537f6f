"""Photos as people keep them, opened as upright 8-bit RGB."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from neurosym.core.errors import InputError, LimitError

MAX_PIXELS = 120_000_000
MAX_ASPECT = 1000
"""Resizing a thinner strip by its shorter side would take gigabytes."""
_NOT_PHOTOS = {"BUFR", "EPS", "GRIB", "HDF5", "ICNS", "ICO", "MPEG", "WMF"}
_NEED_PLUGIN = {".heic", ".heif", ".jxl", ".dcm", ".dng"}
"""These are photos all the same, so one that cannot be opened is counted and named."""


class UnreadablePhotoError(InputError):
    """A file that does not decode as a photo."""


class OversizedPhotoError(UnreadablePhotoError, LimitError):
    """A photo past `MAX_PIXELS` or `MAX_ASPECT`. It is never decoded."""


def _formats() -> list[str]:
    """Pillow's, the common ones first. Of the others, PostScript would be run as a program."""
    Image.init()
    return [kind for kind in dict.fromkeys(["JPEG", "PNG", *Image.ID]) if kind not in _NOT_PHOTOS]


@cache
def _extensions() -> frozenset[str]:
    known, formats = Image.registered_extensions().items(), _formats()
    return frozenset(_NEED_PLUGIN.union(end for end, kind in known if kind in formats))


def is_photo_name(name: str) -> bool:
    """Whether a file of this name is taken for a photo."""
    return name[name.rfind(".") :].lower() in _extensions()


def is_hidden(path: Path | os.DirEntry[str]) -> bool:
    """Whether a file manager or a notebook made this entry, and not the user."""
    return path.name.startswith((".", "__MACOSX", "__pycache__", "@eaDir"))


def printable(name: object) -> str:
    """A file's name, with any byte that is not UTF-8 written as an escape."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


def find_photos(folder: Path) -> list[Path]:
    """Every photo under a folder, in a fixed order. Other files are passed over."""
    return _photos_under(folder, {folder.resolve(), *folder.resolve().parents})


def _photos_under(folder: Path, above: set[Path]) -> list[Path]:
    found: list[Path] = []
    with os.scandir(folder) as entries:
        shown = sorted((e for e in entries if not is_hidden(e)), key=lambda entry: entry.name)
    for entry in shown:
        if entry.is_dir():
            # A link to a folder above would lead round in a circle.
            if (real := Path(entry).resolve()) not in above:
                found += _photos_under(folder / entry.name, above | {real})
        elif is_photo_name(entry.name) and (entry.is_file() or entry.is_symlink()):
            found.append(folder / entry.name)
    return found


def to_rgb(image: Image.Image) -> Image.Image:
    """8-bit RGB: 16-bit values and floats from 0 to 1 are scaled, and transparency is white."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F" and (values := np.nan_to_num(np.asarray(image))).max() <= 1:
        image = Image.fromarray(np.rint(values.clip(0) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def open_photo(path: Path) -> Image.Image:
    """Decode a photo and turn it as its EXIF tag says."""
    try:
        with Image.open(path, formats=_formats()) as image:
            short, long = sorted(image.size)
            if short * long > MAX_PIXELS or long > short * MAX_ASPECT:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return to_rgb(image)
    except Image.DecompressionBombError:
        raise OversizedPhotoError(
            f"{printable(path)} is too large: the limit is {MAX_PIXELS:,} pixels, with one side "
            f"at most {MAX_ASPECT:,} times the other."
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
        raise UnreadablePhotoError(
            printable(f"{path} cannot be read as a photo: {error}")
        ) from error
