"""Masks as users keep them: COCO JSON, folders of index or palette PNGs, and arrays.

Each becomes a `MaskSource`, which says which photos it labels. Elsewhere its concepts are
unlabelled, which is not the same as absent.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image
from torch import Tensor

from neurosym.core.arrays import Array, Bools
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike
from neurosym.core.objects import Found
from neurosym.data.coco import CocoFile, read_json
from neurosym.data.images import find_photos, is_hidden
from neurosym.data.pairing import pair_by_name
from neurosym.data.samples import Samples
from neurosym.data.views import WHOLE, View
from neurosym.data.words import read_lines

Regions = dict[str | None, Bools]
"""A mask on a view's grid for each concept that is there. None marks the unlabelled pixels."""
Masks: TypeAlias = PathLike | Mapping[str, Any] | Sequence[PathLike | Mapping[str, Any]]
"""COCO JSON, a folder of PNGs, `{name: masks}`, or a list of these."""
NAME_FILES = ("classes.txt", "class_names.txt", "labels.txt")
VOID_NAMES = ("unlabelled", "unlabeled", "void", "ignore", "__ignore__")
VOID_INDEX = 255
_NUMBERED = re.compile(r"(\d+)[\s:,;]+(.+)")


@dataclass(frozen=True, eq=False)
class MaskSource:
    """Masks for some concepts in some of the photos."""

    names: tuple[str, ...]
    read: Callable[[int, View], Regions | None]
    """From a sample's position and view. None where the sample is unlabelled."""
    shape: tuple[int, int] | None = None
    """The (height, width) that all its masks have, where that is known."""
    listed: Callable[[int], Collection[str] | None] | None = None
    """`shown`, where that takes no look at the pixels."""
    objects: Callable[[int], Found | None] | None = None
    """A sample's objects, where the source tells them apart."""

    def whole(self, at: int) -> Regions | None:
        """The masks of a sample's whole photo. None where it is unlabelled."""
        return self.read(at, _Uncut("", WHOLE, (0, 0), None))

    def shown(self, at: int) -> Collection[str | None] | None:
        """The concepts anywhere in a sample's photo. None where it is unlabelled."""
        if self.listed:
            return self.listed(at)
        regions = self.whole(at)
        return None if regions is None else {name for name in regions if regions[name].any()}


class _Uncut(View):
    """Every pixel of a mask, however many it has."""

    def take(self, array: Array) -> Array:
        return array


def load_masks(
    masks: Any, samples: Samples, classes: PathLike | Sequence[str] | None = None
) -> list[MaskSource]:
    """Read a COCO file, a folder of them, a folder of PNGs, `{name: masks}`, or a list of these.

    `classes` names the values in PNGs. By default, a `classes.txt` in or beside the folder does.
    """
    if masks is None:
        return []
    if isinstance(masks, Mapping):
        return [_from_concept(str(name), value, samples) for name, value in masks.items()]
    if isinstance(masks, list | tuple):
        return [source for part in masks for source in load_masks(part, samples, classes)]
    if not isinstance(masks, str | os.PathLike):
        raise InputError(
            f"A {type(masks).__name__} cannot be used as masks. Give COCO JSON, a folder of PNGs, "
            "{name: Booleans (photos, height, width)}, or a list of these."
        )
    path = Path(masks).expanduser()
    if not path.exists():
        raise InputError(f"There are no masks at {path}.")
    if path.is_dir() and (files := _pictures(path)):
        return [_from_indices(path, files, samples, classes)]
    return _from_coco(path, samples)


def _pictures(folder: Path) -> list[Path]:
    """Lossy files are left out, since they are photos and never masks."""
    return [f for f in find_photos(folder) if f.suffix.lower() in (".png", ".tif", ".tiff", ".bmp")]


def _files(samples: Samples) -> list[Path | None]:
    return [samples.file(at) for at in range(len(samples))]


def _unmatched(where: Path, names: Sequence[str], samples: Samples) -> InputError:
    return InputError(
        f"No mask in {where} belongs to any of the photos. It has {listing(names, 2) or 'none'}, "
        f"and the photos are {listing(samples.names, 2)}."
    )


def _from_coco(path: Path, samples: Samples) -> list[MaskSource]:
    def source(coco: CocoFile, pairs: dict[int, int]) -> MaskSource:
        def read(at: int, view: View) -> Regions | None:
            if at not in pairs:
                return None
            return {name: view.take(mask) for name, mask in coco.masks(pairs[at]).items()}

        return MaskSource(
            coco.names,
            read,
            listed=lambda at: coco.shown(pairs[at]) if at in pairs else None,
            objects=lambda at: coco.objects(pairs[at]) if at in pairs else None,
        )

    found = [path] if path.is_file() else sorted(path.rglob("*.[jJ][sS][oO][nN]"))
    sources, names = [], []
    for file in found:
        content = None if file != path and is_hidden(file) else read_json(file)
        if file == path or (isinstance(content, dict) and "categories" in content):
            coco = CocoFile(file, content)
            names += coco.files
            if pairs := pair_by_name(_files(samples), coco.files, file):
                sources.append(source(coco, pairs))
    if not sources:
        raise _unmatched(path, names, samples)
    return sources


def _paired_files(folder: Path, files: list[Path], samples: Samples) -> dict[int, Path]:
    photos = _files(samples)
    own = set(photos)
    files = [file for file in files if file.absolute() not in own]
    names = [file.relative_to(folder).as_posix() for file in files]
    if not (pairs := pair_by_name(photos, names, folder)):
        raise _unmatched(folder, names, samples)
    return {at: files[entry] for at, entry in pairs.items()}


def _read_values(file: Path) -> Array:
    """(height, width): a picture's palette indices or grey levels."""
    try:
        with Image.open(file) as picture:
            values = np.asarray(picture)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} cannot be read as a mask: {error}") from error
    if values.ndim == 3 and values.shape[2] > 2 and (values[..., :3] != values[..., :1]).any():
        raise InputError(f"{file} is in colour. Save masks as index or palette PNGs.")
    return (values[..., 0] if values.ndim == 3 else values).astype(np.int32)


def _index_names(folder: Path, classes: PathLike | Sequence[str] | None) -> dict[int, str]:
    if classes is None:
        near = (file for place in (folder, folder.absolute().parent) for file in place.iterdir())
        if (classes := next((f for f in near if f.name.casefold() in NAME_FILES), None)) is None:
            return {}
    lines = read_lines(Path(classes)) if isinstance(classes, str | os.PathLike) else list(classes)
    numbered = [found for line in lines if (found := _NUMBERED.fullmatch(line))]
    if len(numbered) == len(lines):
        return {int(found[1]): found[2] for found in numbered}
    return dict(enumerate(line for line in lines if line != "__ignore__"))


def _from_indices(
    folder: Path, files: list[Path], samples: Samples, classes: PathLike | Sequence[str] | None
) -> MaskSource:
    paired = _paired_files(folder, files, samples)
    if not (named := _index_names(folder, classes)):
        values = {int(v) for file in paired.values() for v in np.unique(_read_values(file))}
        named = {value: f"class {value}" for value in sorted(values - {VOID_INDEX})}
        if values == {0, VOID_INDEX}:
            named = {VOID_INDEX: folder.absolute().name, 0: ""}
    meaning: dict[int, str | None] = {VOID_INDEX: None}
    meaning |= {at: None if name.casefold() in VOID_NAMES else name for at, name in named.items()}

    def read(at: int, view: View) -> Regions | None:
        if at not in paired:
            return None
        values, regions = view.take(_read_values(paired[at])), Regions()
        for value in np.unique(values).tolist():
            if value not in meaning:
                raise InputError(
                    f"{paired[at]} has the value {value}, and only {len(named)} classes are named."
                )
            if (name := meaning[value]) != "":
                regions[name] = regions.get(name, False) | (values == value)
        return regions

    return MaskSource(tuple(dict.fromkeys(filter(None, meaning.values()))), read)


def _from_concept(name: str, masks: Any, samples: Samples) -> MaskSource:
    """One concept: a folder of black-and-white pictures, or an array for each sample."""
    if isinstance(masks, str | os.PathLike):
        if not (folder := Path(masks).expanduser()).is_dir():
            raise InputError(f"The masks of {name!r} are not at {folder}: it is no folder.")
        paired = _paired_files(folder, _pictures(folder), samples)
        return MaskSource(
            (name,),
            lambda at, view: (
                {name: view.take(_read_values(paired[at])) > 0} if at in paired else None
            ),
        )
    masks = masks.detach().cpu().numpy() if isinstance(masks, Tensor) else masks
    if len(masks) != len(samples):
        raise InputError(f"Concept {name!r} has {len(masks)} masks for {len(samples)} inputs.")

    def read(at: int, view: View) -> Regions | None:
        if masks[at] is None:
            return None
        mask = np.asarray(masks[at])
        mask = mask[0] if mask.ndim == 3 and len(mask) == 1 else mask
        if mask.ndim != 2:
            raise InputError(f"A mask of {name!r} has the shape {mask.shape}, not (height, width).")
        mask = view.take(mask)
        if mask.dtype.kind != "f":
            return {name: mask.astype(bool, copy=False)}
        return None if np.isnan(mask).all() else {name: mask >= 0.5, None: np.isnan(mask)}

    stacked = isinstance(masks, np.ndarray) and masks.ndim > 2
    return MaskSource((name,), read, (masks.shape[-2], masks.shape[-1]) if stacked else None)
