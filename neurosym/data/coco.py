"""COCO JSON: polygons, compressed and uncompressed run lengths, things and stuff."""

import json
import logging
import math
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from neurosym.core.arrays import Bools
from neurosym.core.errors import InputError, LimitError
from neurosym.core.objects import Found
from neurosym.data.images import MAX_PIXELS
from neurosym.data.words import tidy

_NOT_STUFF = (183, "other")
"""COCO-Stuff's filler for the pixels of things, which is no concept."""
LEAST_SCORE = 0.5
"""Of a detection that counts as an object."""
logger = logging.getLogger(__name__)


class CocoFile:
    """The photos that a file labels, and their masks. It says nothing of other photos."""

    def __init__(self, path: Path, content: Any) -> None:
        self.path = path
        try:
            categories = {c["id"]: tidy(c["name"]) for c in content["categories"]}
            if nameless := [at for at, name in categories.items() if not name]:
                raise InputError(f"Category {nameless[0]} of {path} has no name.")
            self._regions: dict[Any, list[tuple[str, Any]]] = defaultdict(list)
            self._notes: dict[Any, list[tuple[str, Any]]] = defaultdict(list)
            for note in content["annotations"]:
                if "segments_info" in note:
                    raise InputError(f"{path} is panoptic. Give an instances or a stuff file.")
                shape = note.get("segmentation") or _outline(*note["bbox"])
                self._regions[note["image_id"]].append((categories[note["category_id"]], shape))
                self._notes[note["image_id"]].append((categories[note["category_id"]], note))
            stuff = _NOT_STUFF in categories.items()
            # Stuff covers every pixel, so a photo with none was never labelled.
            self._photos = [p for p in content["images"] if p["id"] in self._regions or not stuff]
            self.files = [str(photo["file_name"]) for photo in self._photos]
        except (KeyError, TypeError) as error:
            raise InputError(f"{path} is not valid COCO JSON: {error!r}") from error
        self.names = tuple(
            dict.fromkeys(name for at, name in categories.items() if (at, name) != _NOT_STUFF)
        )
        self._boxes = sum(not note.get("segmentation") for note in content["annotations"])

    def objects(self, at: int) -> Found:
        """The instances in the photo `files[at]`, but for unsure detections."""
        photo, found = self._photos[at], []
        try:
            height, width = int(photo["height"]), int(photo["width"])
            for name, note in self._notes[photo["id"]]:
                if name in self.names and note.get("score", 1) >= LEAST_SCORE:
                    box = note.get("bbox") or rle.toBbox(
                        rle.merge(_runs(note["segmentation"], height, width))
                    )
                    x, y, w, h = map(float, box)
                    if not math.isfinite(x + y + w + h):
                        raise ValueError(f"its box is {box}")
                    found.append((name, (x / width, y / height, (x + w) / width, (y + h) / height)))
        except (KeyError, TypeError, ValueError, IndexError, ZeroDivisionError) as error:
            raise InputError(
                f"A region of {self.files[at]} in {self.path} is damaged: {error!r}"
            ) from error
        return found

    def shown(self, at: int) -> set[str]:
        """The concepts that have a region in the photo `files[at]`."""
        return {name for name, _ in self._regions[self._photos[at]["id"]]}

    def masks(self, at: int) -> dict[str, Bools]:
        """{concept: (height, width)} for the photo `files[at]`, at the size stated for it."""
        if boxes := self._boxes:
            self._boxes = 0
            logger.warning(
                "%d regions in %s have no outline, so their boxes stand in.", boxes, self.path
            )
        photo = self._photos[at]
        runs: dict[str, list[Any]] = defaultdict(list)
        try:
            for name, shape in self._regions[photo["id"]]:
                if name in self.names:
                    runs[name] += _runs(shape, int(photo["height"]), int(photo["width"]))
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                return {
                    n: rle.decode(rle.merge(parts)).view(bool) for n, parts in runs.items() if parts
                }
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"A region of {self.files[at]} in {self.path} is damaged: {error!r}"
            ) from error


def read_json(path: Path) -> Any:
    """The content of a JSON file, in any Unicode encoding."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} cannot be read as JSON: {error}") from error


def _outline(left: float, top: float, width: float, height: float) -> list[list[float]]:
    return [[left, top, left + width, top, left + width, top + height, left, top + height]]


def _runs(shape: Any, height: int, width: int) -> list[Any]:
    """One region as run lengths. pycocotools trusts its input, so sizes are checked first."""
    if not 0 < height * width <= MAX_PIXELS or height < 0:
        raise LimitError(f"A mask has from 1 to {MAX_PIXELS:,} pixels, not {width} x {height}.")
    if isinstance(shape, dict):
        if list(shape["size"]) != [height, width]:
            raise ValueError(f"its size is {shape['size']}, and the photo's is {[height, width]}")
        if isinstance(shape["counts"], str):
            return [shape]
        if sum(shape["counts"]) != height * width or min(shape["counts"]) < 0:
            raise ValueError("its run lengths do not add up to the photo")
        return [rle.frPyObjects(shape, height, width)]
    nested = shape if isinstance(shape[0], list) else [shape]
    polygons = [points for points in nested if len(points) >= 6]
    if not all((np.abs(points) < 10 * max(height, width)).all() for points in polygons):
        raise ValueError("a polygon lies far outside the photo")
    return list(rle.frPyObjects(polygons, height, width)) if polygons else []
