"""Ways to look at a concept: where it is in a picture, and which samples are most like it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from neurosym.concepts.detection import Observed, check_bank, observe
from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.errors import InputError, unknown
from neurosym.data.arguments import Data, Model, ObservedData
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.capture import Captured, capture, resolve
from neurosym.network.grids import as_grid, grid_layer
from neurosym.network.layers import pool
from neurosym.network.memory import within_memory
from neurosym.network.model import Batch
from neurosym.network.shifts import Shift, gradient
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace


@torch.inference_mode(False)
def heat_maps(model: Model, concept: Concept, inputs: Data) -> Floats:
    """(samples, height, width), over each picture as the model sees it, crop included.

    Values are log-odds, above 0 where the concept is, and a map's mean is the whole picture's.
    They are shared out by the gradient of the score times the activations, at the concept's layer
    or, if that is pooled, at the last one with a grid.
    """
    samples = load_inputs(inputs)
    network = trace(model, samples)
    check_bank(network, ConceptBank((concept,)))
    return concept_maps(network, concept, samples)


@within_memory
def concept_maps(network: Traced, concept: Concept, samples: Samples) -> Floats:
    """As `heat_maps`, for a concept that is known to be of this network."""
    maps = []
    for _, batch in network.batches(samples):
        (grid,) = heat_grids(network, [concept], batch)
        size = batch.shape[2:] if isinstance(batch, Tensor) else None
        maps.append(to_numpy(interpolate(grid[:, None], size, mode="bilinear")[:, 0]))
    return np.concatenate(maps)


def heat_grids(network: Traced, concepts: Sequence[Concept], batch: Batch) -> list[Tensor]:
    """As `heat_maps`, (samples, rows, columns) on the layer's own grid, from one pass a tap."""
    if not isinstance(batch, Tensor) or batch.ndim != 4:
        raise InputError("Heat maps are for pictures, and these inputs are not.")
    passes = {tap: _attached(network, batch, tap) for tap in {c.tap for c in concepts}}
    grids = []
    for concept in concepts:
        maps, amounts, activations = passes[concept.tap]
        weights = torch.tensor(concept.weights).to(activations)
        (gradients,) = gradient(activations, [amounts], weights.expand_as(activations))
        shares = (gradients * maps).sum(1, keepdim=True).float()
        layer = grid_layer(network, network.layer(concept.layer))
        grid = as_grid(network, layer, shares, batch)[:, 0]
        grid = (grid - grid.mean((1, 2), keepdim=True)) * grid[0].numel()
        scores = (activations.detach() @ weights)[:, None, None]
        grids.append((grid + scores - concept.threshold) / concept.scale)
    return grids


def _attached(network: Traced, batch: Batch, tap: Tap) -> list[Tensor]:
    """The maps of the tap's grid layer, a shift of them, and the tap's activations under it."""
    seen: list[Tensor] = []

    def attach(maps: Tensor) -> Tensor:
        seen.extend([maps.clone(), torch.zeros_like(maps, requires_grad=True)])
        return Shift(tap.layer, seen[1])(maps)

    def read(maps: Tensor) -> None:
        seen.append(pool(maps.clone(), tap.pooling))

    layer = network.layer(tap.layer)
    network.forward(batch, [(grid_layer(network, layer), attach), (layer, read)])
    return seen


def nearest_to_concept(
    model: Model, concept: Concept, data: ObservedData, count: int = 8
) -> pd.DataFrame:
    """The samples that point most along the concept: `sample`, `position` and `similarity`.

    Similarity is the cosine about the data's mean, so a sample cannot win by being large.
    """
    captured = observe(model, ConceptBank((concept,)), data).captured
    direction = concept.weights if concept.direction is None else concept.direction
    return _nearest(captured.activations[concept.tap], direction, captured, count)


def nearest_to_sample(
    model: Model, sample: str | int, data: ObservedData, layer: str | None = None, count: int = 8
) -> pd.DataFrame:
    """As `nearest_to_concept`, for one sample of the data, given by name or by position."""
    if isinstance(data, Observed):
        network, captured = data.network, data.captured
        if (tap := resolve(network, layer)) not in captured.activations:
            captured = capture(network, captured.samples, [tap])
    else:
        network = trace(model, samples := load_inputs(data))
        captured = capture(network, samples, [tap := resolve(network, layer)])
    known = list(captured.samples.names) if isinstance(sample, str) else captured.kept.tolist()
    if sample not in known:
        raise unknown("sample", sample, known)
    table, row = captured.activations[tap], known.index(sample)
    found = _nearest(table, table[row] - table.mean(0), captured, count + 1)
    itself = found.index[found["position"] == captured.kept[row]]
    return found.drop(index=itself).head(count).reset_index(drop=True)


def _nearest(table: Floats, direction: Floats, captured: Captured, count: int) -> pd.DataFrame:
    centre = table.mean(0)
    squares = np.einsum("nc,nc->n", table, table) - 2 * table @ centre + centre @ centre
    lengths = np.sqrt(squares.clip(0)) * np.linalg.norm(direction)
    cosines = (table @ direction - centre @ direction) / lengths.clip(1e-12)
    rows = np.argsort(-cosines, kind="stable")[:count]
    names = [captured.samples.names[row] for row in rows]
    return pd.DataFrame(
        {"sample": names, "position": captured.kept[rows], "similarity": cosines[rows]}
    )
