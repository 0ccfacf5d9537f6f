"""Objects as users have them: COCO JSON, a detector's output, or the regions of masks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from neurosym.core.arrays import Bools
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike
from neurosym.core.objects import Box, Found, Objects
from neurosym.core.progress import step
from neurosym.data.coco import LEAST_SCORE, CocoFile, read_json
from neurosym.data.masks import Masks, MaskSource, load_masks
from neurosym.data.pairing import pair_by_name
from neurosym.data.photos import as_photo
from neurosym.data.samples import Samples

Boxes: TypeAlias = PathLike | Sequence[PathLike] | Sequence[Mapping[str, Any] | None]
"""COCO JSON; COCO results, listed with the file that names their photos and categories; or for
each sample `{"boxes": (n, 4) corners in pixels, "labels": (n,)}` and perhaps `"scores"`."""
_SMALLEST_REGION = 0.002
"""Of a picture's pixels. A smaller region of a mask is a speck."""


def load_boxes(boxes: Boxes, samples: Samples) -> Objects:
    """The objects of each sample, but for detections that score under `LEAST_SCORE`."""
    parts = [boxes] if isinstance(boxes, str | os.PathLike) else list(boxes)
    if paths := [Path(part).expanduser() for part in parts if isinstance(part, str | os.PathLike)]:
        return Objects.of(_from_files(paths, samples))
    if len(parts) != len(samples):
        raise InputError(
            f"There are objects for {len(parts)} pictures, and {len(samples)} samples."
        )
    return Objects.of([_detected(part, samples, at) for at, part in enumerate(parts)])


def _detected(output: Any, samples: Samples, at: int) -> Found | None:
    if output is None:
        return None
    try:
        corners, labels = (_plain(output[key]) for key in ("boxes", "labels"))
        scores = _plain(output.get("scores", [1] * len(labels)))
        shares = np.reshape(corners, (-1, 4)) / (as_photo(samples[at], stretch=True).size * 2)
        found = zip(labels, shares.tolist(), scores, strict=True)
        sure = [(str(label), tuple(box)) for label, box, score in found if score >= LEAST_SCORE]
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(
            f'The objects of {samples.names[at]} are not {{"boxes": (n, 4), "labels": (n,)}}: '
            f"{error!r}"
        ) from error
    if (shares[:, 2:] < shares[:, :2]).any() or (len(shares) and np.max(corners) <= 1):
        raise InputError(
            f"The boxes of {samples.names[at]} are not left, top, right, bottom in pixels."
        )
    return sure


def _plain(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _from_files(paths: Sequence[Path], samples: Samples) -> list[Found | None]:
    if missing := [path for path in paths if not path.is_file()]:
        raise InputError(f'There is no file {listing(missing)}. Objects are COCO JSON, or "maps".')
    contents = {path: read_json(path) for path in paths}
    results = [
        note for content in contents.values() if isinstance(content, list) for note in content
    ]
    described = {
        path: content for path, content in contents.items() if not isinstance(content, list)
    }
    if len(described) < len(contents):
        if len(described) != 1 or not isinstance(content := next(iter(described.values())), dict):
            raise InputError(
                "A detector's COCO results have only ids. Give with them the one COCO file that "
                "lists their images and categories."
            )
        described = dict.fromkeys(described, content | {"annotations": results})
    found: list[Found | None] = [None] * len(samples)
    for path, content in described.items():
        coco = CocoFile(path, content)
        pairs = pair_by_name([samples.file(at) for at in range(len(samples))], coco.files, path)
        if not pairs:
            raise InputError(
                f"{path} has none of the photos. It has {listing(coco.files, 2) or 'none'}, and "
                f"the photos are {listing(samples.names, 2)}."
            )
        for at, entry in pairs.items():
            found[at] = [*(found[at] or ()), *coco.objects(entry)]
    return found


def masked_objects(masks: Masks, samples: Samples) -> Objects:
    """COCO's own instances; in other masks, each connected region is an object."""
    sources, found = load_masks(masks, samples), []
    with step("Finding objects in the masks", len(samples)) as advance:
        for at in range(len(samples)):
            known = [some for source in sources if (some := _in_source(source, at)) is not None]
            found.append([one for some in known for one in some] if known else None)
            advance(1)
    return Objects.of(found)


def _in_source(source: MaskSource, at: int) -> Found | None:
    if source.objects:
        return source.objects(at)
    if (masks := source.whole(at)) is None:
        return None
    return [(name, box) for name, mask in masks.items() if name for box in regions(mask)]


def regions(mask: Bools) -> Iterator[Box]:
    """The boxes of a mask's connected regions."""
    from scipy import ndimage

    labelled, _ = ndimage.label(mask, np.ones((3, 3)))
    sizes, (height, width) = np.bincount(labelled.ravel())[1:], mask.shape
    for size, (down, across) in zip(sizes, ndimage.find_objects(labelled), strict=True):
        if size >= _SMALLEST_REGION * mask.size:
            yield across.start / width, down.start / height, across.stop / width, down.stop / height


def presence(objects: Objects) -> pd.DataFrame:
    """A column for each category: 1, 0, or NaN for a picture whose objects are not known."""
    marks = np.zeros((len(objects.known), len(objects.vocabulary)), np.float32)
    marks[objects.rows, objects.codes], marks[~objects.known] = 1, np.nan
    return pd.DataFrame(marks, columns=list(objects.vocabulary))
