"""Tests for reasons to doubt a concept. `notes` keeps what they find."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats
from neurosym.core.bank import Concept
from neurosym.data.samples import Samples
from neurosym.network.capture import capture
from neurosym.network.traced import Traced, to_numpy

TWINS = 0.9
"""The correlation from which two yes-or-no columns count as one."""
COLOUR_EXAMPLES = 16


def twins(labels: Floats | Bools) -> Bools:
    """(concepts, concepts): which columns of 1, 0 and NaN nearly always agree, or disagree."""
    # Counts are exact in float32, in which the products take half the time.
    values = (labels == 1).astype(np.float32)
    rows, ones = np.array(float(len(labels))), values.sum(0, float)[:, None]
    if np.isnan(labels).any():
        known = np.isfinite(labels).astype(np.float32)
        rows, ones = (known.T @ known).astype(float), (values.T @ known).astype(float)
    spread = np.sqrt(ones * (rows - ones))
    alike: Bools = np.abs(rows * (values.T @ values) - ones * ones.T) > TWINS * spread * spread.T
    np.fill_diagonal(alike, False)
    return alike


def mixed_up(held_out: Floats, labels: Floats) -> Bools:
    """(concepts, concepts): pairs of sets that neither concept's detector can separate."""
    member = labels.T == 1
    blind = np.zeros((len(member), len(member)), bool)
    for a, b in np.ndindex(blind.shape):
        if a != b:
            rows = member[a] | member[b]
            blind[a, b] = stats.auc(held_out[rows, a], member[a, rows]).value < 0.7
    return blind & blind.T


def learnt_domain(concept: Concept, examples: Floats, labels: Floats, data: Floats) -> bool:
    """Whether the line from the data to the examples does the detector's whole job."""
    examples, present = examples[np.isfinite(labels)], labels[np.isfinite(labels)] == 1
    axis = examples.mean(0) - data.mean(0)
    along, scores = examples @ axis, examples @ concept.weights
    if present.all() or not (along.std() and scores.std()):
        return False
    far = max(along[present], along[~present], key=np.mean)
    both = np.concatenate([far, data @ axis])
    outside = stats.auc(both, np.arange(len(both)) < len(far)).value > 0.98
    return bool(outside and abs(np.corrcoef(along, scores)[0, 1]) > 0.9)


def learnt_colour(
    network: Traced, concepts: Sequence[Concept], samples: Sequence[Samples], labels: Floats
) -> list[bool]:
    """Whether each detector needs colour. `labels` has a row for each sample of the sets in turn.

    Only where the examples' average hue gives them away are they run again, in grey.
    """
    example = network.example
    if not isinstance(example, Tensor) or example.ndim != 4 or example.shape[1] != 3:
        return [False] * len(concepts)
    places = [(part, at) for part in samples for at in range(len(part))]
    hues: dict[int, Floats] = {}
    # An order that goes by name, so that a new concept leaves the others' choices in the cache.
    order = np.argsort([zlib.crc32(part.names[at].encode()) for part, at in places], kind="stable")

    def item(row: int) -> Any:
        part, at = places[row]
        return part[at]

    def grey(given: Any) -> Tensor:
        prepared: Tensor = network.prepare(given)
        return prepared.float().mean(0).expand(3, -1, -1)

    def given_away(column: Floats) -> list[int]:
        yes, no = (
            sorted(order[column[order] == label].tolist(), key=lambda row: row not in hues)
            for label in (1, 0)
        )
        rows = yes[:COLOUR_EXAMPLES] + no[:COLOUR_EXAMPLES]
        if min(len(yes), len(no)) < 5:
            return []
        for row in set(rows) - set(hues):
            hues[row] = to_numpy(network.prepare(item(row)).float().mean((1, 2)).diff())
        hue, present = np.stack([hues[row] for row in rows]), column[rows] == 1
        found = stats.auc(hue @ (hue[present].mean(0) - hue[~present].mean(0)), present)
        return rows if found.value >= 0.85 else []

    chosen = [given_away(column) for column in labels.T]
    if not (rerun := sorted(set().union(*chosen))):
        return [False] * len(concepts)
    inputs = [one if isinstance(one, Path) else grey(one) for one in map(item, rerun)]
    taps = [concept.tap for concept in concepts]
    seen = capture(replace(network, transform=grey), inputs, taps, "Reading examples in grey")

    def by_colour(concept: Concept, column: Floats, rows: list[int]) -> bool:
        scores = seen.activations[concept.tap][np.searchsorted(rerun, rows)] @ concept.weights
        present = column[rows] == 1
        span = concept.levels[1] - concept.levels[0] if concept.levels else np.ptp(scores)
        return bool(scores[present].mean() - scores[~present].mean() < 0.4 * span)

    each = zip(concepts, labels.T, chosen, strict=True)
    return [bool(rows) and by_colour(concept, column, rows) for concept, column, rows in each]
