"""Network dissection with compositional formulas (Bau et al. 2017; Mu and Andreas 2020)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.data.arguments import Data, Masks, Model
from neurosym.data.examples import concept_labels
from neurosym.data.masks import MaskSource, load_masks
from neurosym.data.photos import is_photo
from neurosym.data.samples import Samples, load_inputs
from neurosym.data.views import WHOLE
from neurosym.network.cropping import box_finder
from neurosym.network.grids import has_grid
from neurosym.network.layers import Layer
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace
from neurosym.units.effects import class_effects
from neurosym.units.formulas import (
    HOLDOUT,
    ROTATIONS,
    fit_formulas,
    judge,
    random_directions,
    split,
)
from neurosym.units.labelling import label_pixels
from neurosym.units.patterns import label_samples
from neurosym.units.reading import read_units
from neurosym.units.regions import top_regions
from neurosym.units.results import Dissection
from neurosym.units.search import FormulaSearch, check_search

RESOLUTION = 112


def dissect(
    model: Model,
    inputs: Data,
    masks: Masks | pd.DataFrame | None = None,
    layer: str | None = None,
    max_length: int = 3,
    **options: Any,
) -> pd.DataFrame:
    """A row for each unit: its `formula` in sympy, the held-out `iou`, baselines and verdicts.

    This is the table of `dissect_layer`, which describes the arguments, and whose result also
    gives facts, a concept bank and each unit's top regions.
    """
    return dissect_layer(model, inputs, masks, layer, max_length, **options).table


def dissect_layer(
    model: Model,
    inputs: Data,
    masks: Masks | pd.DataFrame | None = None,
    layer: str | None = None,
    max_length: int = 3,
    *,
    beam: int = 10,
    exact: int | None = None,
    min_gain: float = 0.01,
    top: float | None = None,
    holdout: float | ArrayLike = HOLDOUT,
    keep_together: str | None = None,
    rotations: int = ROTATIONS,
    ablation: str = "auto",
    colours: bool | None = None,
    mask_classes: PathLike | Sequence[str] | None = None,
    resolution: int | None = None,
    seed: int = 0,
) -> Dissection:
    """Find the formula over concepts that each unit's most active places follow.

    `masks` is COCO JSON, a folder of PNGs, `{name: Booleans (N, H, W)}`, a list of these, or a
    DataFrame with a yes-or-no column for each concept. The default `layer` is the last with a map,
    or for a DataFrame the input of the last linear layer. `colours` adds the eleven colour names,
    by default where the inputs are photos and not tensors.

    A unit is active at its `top` share of values. Formulas of up to `max_length` concepts are
    searched: all of them up to the length `exact`, then with a `beam`. A longer one must gain
    the share `min_gain`. They are scored on the `holdout`, a share or a mask of the inputs.
    Rows of a manifest with one value in `keep_together`, by default a column such as `patient` or
    `video`, are held out together and count as one.
    """
    check_search(max_length, beam, exact)
    if rotations < 0:
        raise InputError(f"The number of rotated units cannot be negative: got {rotations}.")
    samples = load_inputs(inputs)
    groups = samples.clusters(keep_together)
    held_out = split(len(samples), holdout, seed, groups)
    network = trace(model, samples)
    if (table := _label_table(masks, samples)) is not None:
        read_at = network.layer(layer)
        labelling = label_samples(concept_labels(table), list(table.columns))
        boxes = dict.fromkeys(range(len(samples)), WHOLE)
    else:
        read_at = network.layer(layer) if layer else last_map(network)
        sources, photos = load_masks(masks, samples, mask_classes), is_photo(samples[0])
        if not sources and not (photos if colours is None else colours):
            raise InputError("There are no concepts to match. Give masks, or photos for colours.")
        labelling, boxes = label_pixels(
            samples,
            sources,
            _grid(network, sources, photos, resolution),
            box_finder(network if photos else replace(network, transform=None)),
            photos if colours is None else colours,
            pooled=not has_grid(network, read_at),
        )
    search = FormulaSearch.plan(labelling.patterns, max_length, beam, exact, min_gain)

    channels = read_at.shape[0]
    turned = random_directions(channels, rotations, seed)
    seen = read_units(network, samples.take(list(boxes)), read_at, turned, ablation, table is None)
    if len(seen.kept) < len(boxes):
        labelling = replace(labelling, index=labelling.index[seen.kept])
    kept = np.array(list(boxes))[seen.kept]
    found = fit_formulas(
        seen.maps, labelling, search, held_out[kept], top, None if groups is None else groups[kept]
    )
    effects, summary = class_effects(seen, channels, network.classes)
    units, rotated = judge(found[:channels], found[channels:]), found[channels:]
    return Dissection(
        table=units.join(summary),
        rotated=rotated.join(summary[["selectivity", "drop"]]).reset_index(drop=True),
        effects=effects,
        layer=read_at.name,
        concepts=labelling.names,
        regions=top_regions(seen, units["threshold"].to_numpy(), [boxes[at] for at in kept]),
        peaks=seen.peaks[:, :channels],
        pooling=seen.pooling,
        predicted=None if seen.predicted is None else effects.columns[seen.class_at].to_numpy(),
        model=network.digest(read_at),
        method={
            "held_out": int(held_out[kept].sum()),
            "max_length": max_length,
            "exact_length": search.exact,
            "ablation": seen.ablation,
        },
    )


def last_map(network: Traced) -> Layer:
    """The last layer that has a map. Without one, the input of the last linear layer."""
    outputs = [c for c in network.layers.values() if not c.before and has_grid(network, c)]
    return outputs[-1] if outputs else network.layer()


def _label_table(masks: Any, samples: Samples) -> pd.DataFrame | None:
    """The concepts as a table, where they come with one value a sample."""
    if isinstance(masks, Mapping) and masks and all(map(_is_column, masks.values())):
        columns = {name: pd.Series(np.asarray(column)) for name, column in masks.items()}
        masks = pd.DataFrame(columns)
    if not isinstance(masks, pd.DataFrame):
        return None
    if len(masks) != len(samples):
        raise InputError(f"There are {len(masks)} rows of concepts for {len(samples)} inputs.")
    return masks


def _is_column(value: Any) -> bool:
    if isinstance(value, list):
        return all(np.isscalar(cell) for cell in value)
    return getattr(value, "ndim", None) == 1


def _grid(
    network: Traced, sources: Sequence[MaskSource], photos: bool, resolution: int | None
) -> tuple[int, int]:
    """The (height, width) at which maps and masks meet. Arrays beside tensors keep their own."""
    if getattr(network.example, "ndim", 0) != 4:
        raise InputError("Masks need pictures as inputs. For others, give a table of concepts.")
    if resolution is not None and resolution < 1:
        raise InputError(f"The resolution is 1 or more pixels, not {resolution}.")
    if resolution is None and not photos and (shapes := [s.shape for s in sources if s.shape]):
        return max(shapes)
    height, width = network.example.shape[2:]  # type: ignore[union-attr]
    scale = (resolution or min(RESOLUTION, max(height, width))) / max(height, width)
    return max(1, round(height * scale)), max(1, round(width * scale))
