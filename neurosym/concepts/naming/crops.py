"""What an image-text model makes of the crops where each concept is, and where it is not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import adaptive_avg_pool2d

from neurosym.concepts.localisation import heat_grids
from neurosym.concepts.naming.vocabulary import embed_words
from neurosym.concepts.patches import SHOWN_PATCHES, Patch, as_seen, whereabouts
from neurosym.core.arrays import Floats, evenly
from neurosym.core.bank import Concept
from neurosym.core.errors import InputError
from neurosym.network.capture import Captured
from neurosym.network.image_text import ImageText
from neurosym.network.layers import CELLS_A_SIDE
from neurosym.network.traced import Traced, to_numpy

CROPS = 10
_FEWEST_OTHERS = 16
_SMALLEST_CROPPED = 96
"""A picture with a shorter side is read whole: nothing can be made out in a part of it."""


def located(network: Traced, concept: Concept, captured: Captured) -> Concept:
    """The concept with patches, from its heat maps on the pictures that have most of it."""
    scores = captured.activations[concept.tap] @ concept.weights
    best = np.argsort(-scores, kind="stable")[:SHOWN_PATCHES]
    rows = best[scores[best] >= concept.threshold]
    if not len(rows):
        return concept
    chosen = captured.samples.take(rows)
    try:
        with torch.inference_mode(False):
            heat = torch.cat(
                [heat_grids(network, [concept], b)[0] for _, b in network.batches(chosen)]
            )
        cells = to_numpy(adaptive_avg_pool2d(heat, CELLS_A_SIDE).flatten(1))
        amounts = (cells - np.median(cells, 1, keepdims=True)).clip(0)
    except InputError:  # The network has no grid.
        amounts = np.ones((len(rows), 1))
    return replace(concept, details={**concept.details, **whereabouts(amounts, chosen.names)})


def read_crops(
    network: Traced,
    concepts: Sequence[Concept],
    captured: Captured,
    judge: ImageText,
    terms: Sequence[str],
    prompt: str,
) -> Iterator[tuple[Floats, Floats]]:
    """For each concept, (crops, terms) of fit, beyond a crop's mean: its own crops, and others.

    The others are crops of pictures that lack the concept. Those of the other concepts serve, so
    that each crop is read once.
    """
    position = {name: at for at, name in enumerate(captured.samples.names)}
    own = [
        [_spot(stored, position) for stored in c.details.get("patches", ())[:CROPS]]
        for c in concepts
    ]
    lacking = [captured.activations[c.tap] @ c.weights < c.threshold for c in concepts]
    spots = dict.fromkeys(spot for some in own for spot in some)
    for some, lacks in zip(own, lacking, strict=True):
        short = _FEWEST_OTHERS - sum(lacks[row] for row, _ in spots)
        if some and short > 0:
            rows = evenly(np.flatnonzero(lacks), short).tolist()
            spots |= {(row, some[at % len(some)][1]): None for at, row in enumerate(rows)}
    table = np.zeros((0, len(terms)))
    if spots:
        photos = [_crop(as_seen(network, captured.samples[row]), box) for row, box in spots]
        cosines = judge.embed_images(photos, crops=True) @ embed_words(judge, terms, prompt).T
        table = cosines - cosines.mean(1, keepdims=True)
    index = {spot: at for at, spot in enumerate(spots)}
    for some, lacks in zip(own, lacking, strict=True):
        others = [at for spot, at in index.items() if lacks[spot[0]] and spot not in some]
        yield table[[index[spot] for spot in some]], table[others]


def _spot(stored: dict[str, Any], position: dict[str, int]) -> tuple[int, tuple[float, ...]]:
    if stored["sample"] not in position:
        raise InputError(
            f"The concepts were found in other data: this has no {stored['sample']!r}."
        )
    return position[stored["sample"]], Patch.from_json(stored).box


def _crop(photo: Image.Image, box: tuple[float, ...]) -> Image.Image:
    if min(photo.size) < _SMALLEST_CROPPED:
        return photo
    return photo.crop(tuple(np.multiply(box, photo.size * 2).tolist()))
