"""The gallery of a dissected layer: each unit's top regions, formula, words and verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from neurosym.core.files import PathLike, write_text
from neurosym.core.progress import step
from neurosym.data.photos import is_photo
from neurosym.report.html import data_uri, render
from neurosym.units.formulas import STRONG_IOU, VERDICTS, WEAK_IOU

if TYPE_CHECKING:
    from neurosym.units.results import Dissection

PICTURED = 512
"""So many units get pictures by default, which keeps the page near 10 MB."""
_REGIONS, _SIDE, _CLASSES = 4, 112, 5


def write_gallery(dissection: Dissection, path: PathLike, pictured: int = PICTURED) -> None:
    """Write one offline page with every unit. The first `pictured` of `ranked()` get pictures."""
    table = dissection.ranked()
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    pictured = pictured if _has_pictures(dissection) else 0
    with step("Drawing the gallery", len(rows)) as advance:
        for place, row in enumerate(rows):
            row["pictures"] = _pictures(dissection, row["unit"]) if place < pictured else []
            row["effects"] = _largest_effects(dissection.effects, row["unit"])
            advance(1)
    page = render(
        "gallery.html",
        layer=dissection.layer,
        units=rows,
        photos=len(dissection.peaks),
        concepts=len(dissection.concepts),
        method=dissection.method,
        counts={verdict: int((table["verdict"] == verdict).sum()) for verdict in VERDICTS},
        used=int(table["used"].sum()),
        compared=[
            (name, len(part), *part[["iou_fit", "iou", "selectivity", "drop"]].mean())
            for name, part in (("Units", table), ("Rotated units", dissection.rotated))
        ],
        weak=WEAK_IOU,
        strong=STRONG_IOU,
    )
    write_text(path, page)


def _has_pictures(dissection: Dissection) -> bool:
    first = dissection.regions.samples[0]
    shape: tuple[int, ...] = getattr(first, "shape", ())
    return is_photo(first) or (len(shape) == 3 and shape[0] in (1, 3))


def _pictures(dissection: Dissection, unit: int) -> list[dict[str, str]]:
    top = dissection.regions
    # Drawn a little large, so that they are scaled down and compressed as photos.
    return [
        {"uri": data_uri(top.picture(unit, rank, _SIDE + 16), _SIDE), "name": top.name(unit, rank)}
        for rank in range(min(_REGIONS, top.count(unit)))
    ]


def _largest_effects(effects: pd.DataFrame, unit: int) -> list[tuple[Any, float, int]]:
    """The classes that change most in all, with the mean change and the number of samples."""
    changes = zip(effects.columns, effects.iloc[unit], effects.attrs["samples"], strict=True)
    visible = [entry for entry in changes if abs(entry[1]) >= 0.005]
    return sorted(visible, key=lambda entry: -abs(entry[1]) * entry[2])[:_CLASSES]
