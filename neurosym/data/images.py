"""Photos as people keep them, opened as upright 8-bit RGB."""

import io
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from neurosym.core.errors import InputError, LimitError

MAX_PIXELS = 120_000_000
MAX_BYTES = 16 * MAX_PIXELS
MAX_ASPECT = 1000
"""Resizing a thinner strip by its shorter side would take gigabytes."""
_NOT_PHOTOS = {"BUFR", "EPS", "GRIB", "HDF5", "ICNS", "ICO", "MPEG", "WMF"}
_NEED_PLUGIN = {".heic", ".heif", ".jxl", ".dcm", ".dng"}
"""These are photos all the same, so one that cannot be opened is counted and named."""
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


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
    """8-bit RGB, in which transparency is white."""
    return to_mode(image, "RGB")


def to_mode(image: Image.Image, mode: str | None) -> Image.Image:
    """An image as "RGB" or "L", with 8 bits, or with None as it is stored."""
    if mode is None:
        return image
    if is_deep(image):
        image = _eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def is_deep(image: Image.Image) -> bool:
    """Whether an image has more than 8 bits a pixel, as scans do."""
    return image.mode.startswith(("I", "F"))


def _eight_bits(image: Image.Image) -> Image.Image:
    """Values up to 255 stay, as `convert` leaves them. It would clip deeper ones to white.

    No file says how many of its 16 bits are used, so the depth is the least of 8, 12 and 16 that
    holds the values. Floats up to 1 are shares of white.
    """
    values = np.nan_to_num(np.asarray(image)).clip(0, 65535)
    if image.mode == "F" and values.max() <= 1:
        return Image.fromarray(np.rint(values * 255).astype(np.uint8))
    unused = next(bits - 8 for bits in (8, 12, 16) if values.max() < 2**bits)
    return Image.fromarray((values.astype(np.uint16) >> unused).astype(np.uint8))


def read_photo(photo: Path | bytes) -> bytes:
    """The bytes of a photo's file."""
    if isinstance(photo, bytes):
        return photo
    try:
        if photo.stat().st_size > MAX_BYTES:
            raise OversizedPhotoError(
                f"{printable(photo)} is too large: the limit is {MAX_BYTES:,} bytes."
            )
        return photo.read_bytes()
    except OSError as error:
        raise UnreadablePhotoError(
            printable(f"{photo} cannot be read as a photo: {error}")
        ) from error


def open_photo(photo: Path | bytes, mode: str | None = "RGB", name: object = None) -> Image.Image:
    """Decode a file or its bytes, and turn it as its EXIF tag says. `name` is for errors."""
    name = printable(name or (photo if isinstance(photo, Path) else "A photo in the table"))
    source = io.BytesIO(photo) if isinstance(photo, bytes) else photo
    try:
        with Image.open(source, formats=_formats()) as image:
            short, long = sorted(image.size)
            if short * long > MAX_PIXELS or long > short * MAX_ASPECT:
                raise Image.DecompressionBombError
            image.load()
            return to_mode(_upright(image), mode)
    except Image.DecompressionBombError:
        raise OversizedPhotoError(
            f"{name} is too large: the limit is {MAX_PIXELS:,} pixels, with one side at most "
            f"{MAX_ASPECT:,} times the other."
        ) from None
    except MemoryError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadablePhotoError(f"{name} cannot be read as a photo: unknown format") from error
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
        reason = printable(error)
        raise UnreadablePhotoError(f"{name} cannot be read as a photo: {reason}") from error


def _upright(image: Image.Image) -> Image.Image:
    """`exif_transpose` would also write the other tags back, and fails on a mistyped one."""
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):
        return image
    return image if turn is None else image.transpose(turn)


@dataclass(frozen=True, eq=False)
class EncodedPhotos:
    """Photos whose files' bytes are in memory. Each is decoded when it is asked for."""

    contents: Sequence[bytes]

    def __len__(self) -> int:
        return len(self.contents)

    def __getitem__(self, row: int) -> Image.Image:
        return open_photo(self.contents[row], None, f"The photo in row {row}")
