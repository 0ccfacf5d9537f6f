"""From photos and their masks to a pattern of concepts at each pixel that the network sees."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from neurosym.core.arrays import Bools, Ints
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.colours import COLOURS, name_colours
from neurosym.data.images import UnreadablePhotoError
from neurosym.data.masks import MaskSource, Regions
from neurosym.data.photos import as_photo, is_photo
from neurosym.data.samples import Samples
from neurosym.data.views import WHOLE, Box, View
from neurosym.network.capture import allocate, warn_of_skipped
from neurosym.units.patterns import VOID, Labelling, make_patterns


def label_pixels(
    samples: Samples,
    sources: Sequence[MaskSource],
    grid: tuple[int, int],
    find_box: Callable[[tuple[int, int]], Box] = lambda _: WHOLE,
    colours: bool = False,
    pooled: bool = False,
) -> tuple[Labelling, dict[int, Box]]:
    """The labelling of the readable samples, and the box of each by its position.

    With `pooled`, a sample has one position, with every concept that is seen anywhere in it.
    """
    given = list(dict.fromkeys(name for source in sources for name in source.names))
    hues = [f"{name} colour" if name in given else name for name in COLOURS if colours]
    builder = _Builder([*given, *hues], len(samples), (1, 1) if pooled else grid)
    boxes: dict[int, Box] = {}
    unread: list[str] = []
    with step("Reading masks", len(samples)) as advance:
        for at, name in enumerate(samples.names):
            advance(1)
            try:
                photo = as_photo(item) if is_photo(item := samples[at]) else None
            except UnreadablePhotoError as error:
                unread.append(str(error))
                continue
            boxes[at] = WHOLE if photo is None else find_box(photo.size)
            view = View(name, boxes[at], grid, None if photo is None else photo.size[::-1])
            read = {source: source.read(at, view) for source in sources}
            regions = _merged([{None: ~view.inside()}, *filter(None, read.values())])
            if hues:
                named = name_colours(view.take(np.asarray(photo or as_photo(item))))
                regions |= {hue: named == number for number, hue in enumerate(hues)}
            if pooled:
                seen = ~regions.pop(None)
                regions = {n: np.full((1, 1), (mask & seen).any()) for n, mask in regions.items()}
            builder.add(regions, tuple(s for s, found in read.items() if found is not None))
    if unread:
        warn_of_skipped(unread)
    return builder.finish(len(given)), boxes


def _merged(parts: list[Regions]) -> Regions:
    merged: Regions = {}
    for part in parts:
        for name, mask in part.items():
            merged[name] = merged[name] | mask if name in merged else mask
    return merged


class _Builder:
    """Gives each pixel a 64-bit hash of its concepts, and keeps one row for each distinct hash."""

    def __init__(self, names: list[str], samples: int, grid: tuple[int, int]) -> None:
        self.names, self.column = names, {name: at for at, name in enumerate(names)}
        self.rng = np.random.default_rng(0)
        self.codes = self.rng.integers(1, 2**63, len(names))
        self.index: Ints = allocate((samples, *grid), np.int32)
        self.strata: dict[tuple[MaskSource, ...], tuple[int, int]] = {}
        """A number and a hash for each set of sources that label a sample together."""
        self.hashes: list[Ints] = []
        self.stratum: list[Ints] = []
        self.entries: list[tuple[Ints, Ints]] = []
        self.rows = 0

    def add(self, regions: Regions, labelled_by: tuple[MaskSource, ...]) -> None:
        fresh = len(self.strata), int(self.rng.integers(2**63))
        stratum, start = self.strata.setdefault(labelled_by, fresh)
        index = self.index[len(self.hashes)]
        masks = {self.column[n]: m.ravel() for n, m in regions.items() if n is not None and m.any()}
        code = np.full(index.size, start)
        for column, mask in masks.items():
            np.bitwise_xor(code, self.codes[column], out=code, where=mask)
        hashes, first, local = _distinct(code)
        present = np.array([mask[first] for mask in masks.values()]).reshape(-1, len(first))
        column_at, row_at = np.nonzero(present)
        self.entries.append((self.rows + row_at, np.array(list(masks), np.int32)[column_at]))
        index[:] = np.where(regions.get(None, False), VOID, self.rows + local.reshape(index.shape))
        self.hashes.append(hashes)
        self.stratum.append(np.full(len(hashes), stratum))
        self.rows += len(hashes)

    def finish(self, masked: int) -> Labelling:
        """The first `masked` concepts come from sources. Those seen nowhere are dropped."""
        row, column = (np.concatenate(part) for part in zip(*self.entries, strict=True))
        if not len(seen := np.unique(column)):
            raise InputError("No concept is present in any of the inputs: every mask is empty.")
        _, first, merged = np.unique(np.concatenate(self.hashes), True, True)
        renumbered = np.append(merged, VOID).astype(np.int32)
        index = self.index[: len(self.hashes)]
        for sample in index:
            sample[:] = renumbered[sample]
        present = sparse.csr_array(
            (np.ones(len(row), bool), (row, column)), (self.rows, len(self.names))
        )
        lacks: Bools = np.tile(np.arange(len(self.names)) < masked, (len(self.strata), 1))
        for sources, (stratum, _) in self.strata.items():
            lacks[stratum, [self.column[name] for s in sources for name in s.names]] = False
        strata = np.concatenate(self.stratum)[first]
        patterns = make_patterns(present[first][:, seen], strata, lacks[:, seen])
        return Labelling(tuple(self.names[at] for at in seen), patterns, index)


def _distinct(code: Ints) -> tuple[Ints, Ints, Ints]:
    """As `np.unique` with index and inverse, but only the first pixel of each run is sorted."""
    changes = np.append(True, code[1:] != code[:-1])
    starts = np.flatnonzero(changes)
    values, first, inverse = np.unique(code[starts], True, True)
    return values, starts[first], inverse[np.cumsum(changes) - 1]
