"""Objects from the bank itself: the regions of a picture in which a concept's map is high."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from neurosym.concepts.detection import Observed, detect
from neurosym.concepts.localisation import heat_grids
from neurosym.core.arrays import Bools, Floats
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.objects import Box, Objects
from neurosym.core.progress import step
from neurosym.data.objects import regions
from neurosym.data.photos import as_photo, is_photo
from neurosym.network.cropping import box_finder
from neurosym.network.memory import within_memory
from neurosym.network.traced import to_numpy

MOST_REGIONS = 12
"""In one picture; the clearest are kept."""


@torch.inference_mode(False)
def concept_regions(seen: Observed, bank: ConceptBank, fitting: Bools) -> Objects:
    """A concept has regions only in pictures that it holds of. They take a pass of the network.

    A position is in a region if its score is nearer to the peak of a typical picture that has the
    concept than to the peak of one that lacks it. Those two come from the `fitting` samples.
    """
    holds = detect(bank, seen.captured).holds
    varied = np.flatnonzero(holds[fitting].any(0) & ~holds[fitting].all(0))
    concepts = [bank.concepts[at] for at in varied]
    found: list[list[tuple[float, str, Box]]] = [[] for _ in holds]
    for concept, present, maps in zip(
        concepts, holds.T[varied], _maps(seen, concepts), strict=True
    ):
        peaks = maps.max((1, 2))
        low, high = (np.median(peaks[fitting & side]) for side in (~present, present))
        if high > low:
            for at in np.flatnonzero(present).tolist():
                clarity = float((peaks[at] - low) / (high - low))
                inside = maps[at] >= min((low + high) / 2, peaks[at])
                found[at] += ((clarity, concept.name, box) for box in regions(inside))
    clearest = (sorted(some, reverse=True)[:MOST_REGIONS] for some in found)
    objects = Objects.of([[(name, box) for _, name, box in some] for some in clearest])
    return _in_whole_photos(objects, seen)


def _in_whole_photos(objects: Objects, seen: Observed) -> Objects:
    """Maps cover what the network sees, which its preprocessing may have cropped or padded."""
    samples = seen.captured.samples
    if seen.network.transform is None or not is_photo(samples[0]):
        return objects
    try:
        find = box_finder(seen.network)
        views = np.array([find(as_photo(samples[at]).size) for at in range(len(samples))])
    except InputError:
        return objects  # Only their outlines in the report are off.
    start, end = (np.tile(corner[objects.rows], 2) for corner in np.hsplit(views, 2))
    edges = (start + objects.boxes * (end - start)).reshape(-1, 2, 2)
    return replace(objects, boxes=np.sort(edges, axis=1).reshape(-1, 4))


@within_memory
def _maps(seen: Observed, concepts: Sequence[Concept]) -> list[Floats]:
    """For each concept, (samples, rows, columns): what each position adds to its score."""
    samples, parts = seen.captured.samples, []
    with step("Finding where the concepts are", len(samples)) as advance:
        for rows, batch in seen.network.batches(samples):
            parts.append(list(map(to_numpy, heat_grids(seen.network, concepts, batch))))
            advance(len(rows))
    return [np.concatenate(maps) for maps in zip(*parts, strict=True)]
