"""Generator dissection (Bau et al. 2019): the units that draw a concept, checked on pictures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_max_pool2d

from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats
from neurosym.core.errors import InputError, unknown
from neurosym.core.progress import step
from neurosym.data.arguments import Data
from neurosym.data.masks import load_masks
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.hooks import Edit
from neurosym.network.layers import Layer
from neurosym.network.model import Network
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace
from neurosym.units.formulas import (
    ROTATIONS,
    active_from,
    fit_formulas,
    judge,
    random_directions,
    split,
)
from neurosym.units.labelling import label_pixels
from neurosym.units.reading import read_units
from neurosym.units.search import FormulaSearch

Segmenter = Callable[[Tensor], Mapping[str, Any]]
"""From a batch of pictures, as the generator makes them, to {concept: Booleans (N, H, W)}."""
_CANDIDATES = 3
"""So many times the wanted number of units, by IoU, are removed one at a time to choose among."""
_INSERTED_LEVEL = 0.99


@dataclass(frozen=True)
class Intervention:
    """A concept's share of the picture, on latents that took no part in choosing the units."""

    concept: str
    units: tuple[int, ...]
    area: stats.Interval
    removed: stats.Interval
    """With the units at zero."""
    random_removed: stats.Interval
    """With as many random units at zero."""
    inserted: stats.Interval
    """With the units turned up where the concept stands in another picture."""
    random_inserted: stats.Interval
    others: Mapping[str, float]
    """The change in each other concept's area when the units are removed."""

    @property
    def cut(self) -> float:
        """The share of the concept's area that removing the units takes away."""
        return 1 - self.removed.value / self.area.value

    @property
    def random_cut(self) -> float:
        return 1 - self.random_removed.value / self.area.value


@dataclass(frozen=True, eq=False)
class GeneratorDissection:
    """One layer of a generator, with what its units draw."""

    network: Traced
    layer: Layer
    segmenter: Segmenter
    latents: Samples
    held_out: Bools
    masks: Mapping[str, Bools]
    """{concept: (latents, H, W)}."""
    maps: Floats
    """(units, latents, h, w)."""
    table: pd.DataFrame
    """A row for each unit, with the formula, IoU and verdict that `dissect` gives."""

    def __repr__(self) -> str:
        return f"<GeneratorDissection of {self.layer.name}: {len(self.maps)} units>"

    def draw(
        self,
        latents: Data,
        remove: Iterable[int] = (),
        insert: Iterable[int] = (),
        where: Any = None,
    ) -> Tensor:
        """Pictures with units zeroed, or turned up within `where`: Booleans (latents, H, W)."""
        return torch.cat(list(self._drawn(load_inputs(latents), remove, insert, where)))

    def units(self, concept: str, count: int = 10) -> list[int]:
        """The units that draw a concept: of the best by IoU, those whose removal cuts it most."""
        if not 1 <= count <= len(self.maps):
            raise InputError(f"Choose from 1 to {len(self.maps)} units, not {count}.")
        rows = self._showing(concept, ~self.held_out)
        candidates = np.argsort(-self.overlap(concept), kind="stable")[: _CANDIDATES * count]
        left = []
        with step(f"Removing units that overlap {concept}", len(candidates)) as advance:
            for unit in candidates:
                left.append(self._areas(rows, remove=[unit])[concept].mean())
                advance(1)
        return [int(unit) for unit in candidates[np.argsort(left, kind="stable")[:count]]]

    def overlap(self, concept: str) -> Floats:
        """(units,): IoU with a concept, each unit being active on as many cells as it touches."""
        self._showing(concept, ~self.held_out)
        cells = self._cells(self.masks[concept][~self.held_out]).numpy()
        share = min(float(cells.mean()), 0.5)
        actives = (m.astype(float) >= active_from(m, share) for m in self.maps[:, ~self.held_out])
        return np.array([(active & cells).sum() / (active | cells).sum() for active in actives])

    def intervene(
        self, concept: str, units: int | Sequence[int] = 10, draws: int = 10, seed: int = 0
    ) -> Intervention:
        """Remove and insert a concept's units, or given ones, beside `draws` random sets."""
        chosen = self.units(concept, units) if isinstance(units, int) else list(map(int, units))
        rows, rng = np.flatnonzero(self.held_out), np.random.default_rng(seed)
        where = self.masks[concept][rng.choice(self._showing(concept, self.held_out), len(rows))]
        randoms = [
            rng.choice(len(self.maps), len(chosen), replace=False) for _ in range(max(1, draws))
        ]
        before, after = self._areas(rows), self._areas(rows, remove=chosen)

        def area(edits: Iterable[dict[str, Any]]) -> stats.Interval:
            return stats.mean(np.mean([self._areas(rows, **e)[concept] for e in edits], axis=0))

        return Intervention(
            concept,
            tuple(chosen),
            stats.mean(before[concept]),
            stats.mean(after[concept]),
            area({"remove": some} for some in randoms),
            area([{"insert": chosen, "where": where}]),
            area({"insert": some, "where": where} for some in randoms),
            {n: float((after[n] - before[n]).mean()) for n in before if n != concept},
        )

    @cached_property
    def _levels(self) -> Tensor:
        return torch.tensor([float(np.quantile(maps, _INSERTED_LEVEL)) for maps in self.maps])

    def _showing(self, concept: str, among: Bools) -> Any:
        if concept not in self.masks:
            raise unknown("concept", concept, self.masks)
        if not len(rows := np.flatnonzero(among & self.masks[concept].any(axis=(1, 2)))):
            raise InputError(f"The segmenter finds {concept!r} too rarely. Give more latents.")
        return rows

    def _cells(self, where: Any) -> Tensor:
        """(N, H, W) -> (N, h, w): the cells of the layer that a mask touches."""
        return adaptive_max_pool2d(torch.as_tensor(where).cpu().float(), self.maps.shape[2:]) > 0

    def _drawn(
        self,
        latents: Samples,
        remove: Iterable[int] = (),
        insert: Iterable[int] = (),
        where: Any = None,
    ) -> Iterator[Tensor]:
        off, on = list(map(int, remove)), list(map(int, insert))
        if outside := [unit for unit in off + on if unit not in range(len(self.maps))]:
            raise unknown("unit", outside[0], range(len(self.maps)))
        cells = self._cells(np.ones((len(latents), 1, 1)) if where is None else where)
        if cells.shape[:-2] != (len(latents),):
            raise InputError(f"`where` must be Booleans ({len(latents)}, height, width).")

        def edit(rows: list[int]) -> Edit:
            def change(maps: Tensor) -> Tensor:
                maps = maps.clone()
                maps[:, off] = 0
                levels = self._levels[on, None, None].to(maps) if on else 0
                maps[:, on] = torch.where(cells[rows, None].to(maps.device), levels, maps[:, on])
                return maps

            return change

        for rows, batch in self.network.batches(latents):
            yield self.network.forward(batch, [(self.layer, edit(rows))])

    def _areas(self, rows: Any, **edits: Any) -> dict[str, Floats]:
        masks = _segment(self.segmenter, self._drawn(self.latents.take(rows), **edits))
        return {
            n: masks[n].mean(axis=(1, 2)) if n in masks else np.zeros(len(rows)) for n in self.masks
        }


def _segment(segmenter: Segmenter, batches: Iterable[Tensor]) -> dict[str, Bools]:
    """A concept that the segmenter leaves out of a batch is absent there."""
    found, sizes = [], []
    for pictures in batches:
        with torch.no_grad():
            given = segmenter(pictures)
        masks = (
            {n: torch.as_tensor(m) for n, m in given.items()}
            if isinstance(given, Mapping)
            else None
        )
        if masks is None or any(m.ndim != 3 or len(m) != len(pictures) for m in masks.values()):
            raise InputError("The segmenter must return {concept: Booleans (pictures, H, W)}.")
        found.append({name: (mask > 0.5).cpu().numpy() for name, mask in masks.items()})
        sizes.append(len(pictures))
    shapes = {name: mask.shape[1:] for masks in found for name, mask in masks.items()}
    return {
        name: np.concatenate(
            [m.get(name, np.zeros((n, *shape), bool)) for m, n in zip(found, sizes, strict=True)]
        )
        for name, shape in shapes.items()
    }


def dissect_generator(
    generator: nn.Module,
    latents: Data,
    segmenter: Segmenter,
    layer: str,
    max_length: int = 1,
    *,
    top: float | None = None,
    seed: int = 0,
) -> GeneratorDissection:
    """Match a layer's units with what a segmenter finds in the pictures that come of `latents`.

    `latents` is a tensor, or a list of keyword arguments for a conditional generator. Half of
    them choose formulas and units, and the other half measure.
    """
    samples = load_inputs(latents)
    if len(samples) < 4:
        raise InputError(f"{len(samples)} latents are too few. Give some hundreds.")
    network = replace(trace(Network(generator), samples), squashing=None)
    read_at = network.layer(layer)
    if len(read_at.shape) != 3:
        raise InputError(f"{read_at.name} has no map: its shape is {read_at.shape}.")
    masks = _segment(segmenter, (network.forward(batch) for _, batch in network.batches(samples)))
    grid = max((mask.shape[1:] for mask in masks.values()), default=(1, 1))
    labelling, _ = label_pixels(samples, load_masks(masks, samples), grid)
    channels, held_out = read_at.shape[0], split(len(samples), 0.5, seed)
    turned = random_directions(channels, ROTATIONS, seed)
    maps = read_units(network, samples, read_at, turned, "none", spatial=True).maps
    search = FormulaSearch.plan(labelling.patterns, max_length)
    found = fit_formulas(maps, labelling, search, held_out, top)
    table = judge(found[:channels], found[channels:])
    return GeneratorDissection(
        network, read_at, segmenter, samples, held_out, masks, maps[:channels], table
    )
