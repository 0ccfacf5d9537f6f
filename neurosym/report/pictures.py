"""Pictures, heat maps and marked words, as the page embeds them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np
from PIL import Image, ImageOps

from neurosym.core.arrays import Floats
from neurosym.report.html import data_uri
from neurosym.report.subject import View

GRID = 24
"""The side of a heat map."""
_DRAWN_SIDE, _THUMBNAIL = 96, 80
_VEIL = {
    0.0: (10, 10, 30, 185),
    0.35: (16, 12, 44, 150),
    0.7: (255, 190, 80, 25),
    1.0: (255, 225, 90, 0),
}


def picture(photo: Image.Image, side: int) -> View:
    """A small drawing is kept pixel for pixel; anything else is compressed as a photo."""
    drawn, longest = max(photo.size) <= _DRAWN_SIDE, max(photo.size)
    side = longest if drawn else min(side, longest - 1)
    size = [max(1, round(length * side / longest)) for length in photo.size]
    return {"uri": data_uri(photo, side), "size": size, "drawn": drawn}


def thumbnail(photo: Image.Image, heat: Floats | None = None) -> str:
    """A square, around the peak of the `heat` map where there is one."""
    if heat is not None:
        row, column = divmod(int(np.nan_to_num(heat).argmax()), GRID)
        side = min(min(photo.size), round(max(photo.size) / 2.5))
        centre = (np.array([column, row]) + 0.5) / GRID * photo.size
        left, top = np.clip(centre - side / 2, 0, np.array(photo.size) - side).astype(int).tolist()
        photo = photo.crop((left, top, left + side, top + side))
    smooth = Image.Resampling.BICUBIC if min(photo.size) > 40 else Image.Resampling.NEAREST
    square = ImageOps.fit(photo, (_THUMBNAIL + 1,) * 2, smooth)
    return data_uri(square, _THUMBNAIL)


def veil(grid: Floats) -> View:
    """A cover for the picture, clear where the concept is found and dark where it is not."""
    grid = np.nan_to_num(grid).reshape(GRID, GRID)
    low, high = np.percentile(grid, [15, 92])
    heat = (grid - low) / max(high - low, 1e-9)
    colours = np.array(list(_VEIL.values())).T
    cover = np.stack([np.interp(heat, list(_VEIL), channel) for channel in colours], -1)
    return {"veil": data_uri(Image.fromarray(cover.astype(np.uint8)))}


def marked(text: str, values: Floats) -> View:
    """Pieces of the text with strengths from 0 to 4, from each piece's length and score in turn."""
    lengths, scores = np.nan_to_num(values).reshape(-1, 2).T
    strengths = np.rint(4 * scores.clip(0) / scores.max(initial=0.5)).astype(int).tolist()
    edges = pairwise([0, *np.cumsum(lengths.astype(int))])
    return {"marks": [(text[a:b], s) for (a, b), s in zip(edges, strengths, strict=True)]}


def underlined(text: str, spans: Iterable[tuple[int, int]]) -> View:
    """As `marked`, where the very words are known."""
    edges = pairwise([0, *(edge for span in spans for edge in span), len(text)])
    return {"marks": [(text[a:b], 4 * (at % 2)) for at, (a, b) in enumerate(edges)]}


def column_first(cells: Iterable[tuple[str, str]], column: str) -> View:
    """As `marked`, for a row of a table and the column that a concept reads."""
    ordered = sorted(cells, key=lambda cell: cell[0] != column)
    pieces = ([(f"{name} {value}", 4 * (name == column)), ("; ", 0)] for name, value in ordered)
    return {"marks": list(chain.from_iterable(pieces))[:-1]}
