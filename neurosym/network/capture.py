"""Pooled activations of several layers, and the logits, from one streamed pass."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from neurosym.core.arrays import Array, Floats, Ints
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError, LimitError, listing
from neurosym.core.progress import step
from neurosym.core.running import pass_options, running
from neurosym.data.arguments import Data, Model
from neurosym.data.fingerprints import remember
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.cache import Cache
from neurosym.network.cache_entries import Entries
from neurosym.network.fusion import quickened
from neurosym.network.grids import as_grid
from neurosym.network.layers import CELLS, pool
from neurosym.network.linear_kernels import apply_linear, is_linear
from neurosym.network.mapping import Work, map_batches, map_sets
from neurosym.network.model import Batch
from neurosym.network.replay import standing_in
from neurosym.network.tokens import is_text
from neurosym.network.torch_internals import forward_hooks
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace

SPILL_BYTES = 256 * 2**20
"""A larger table of activations lives in a temporary file."""
_WORTH_FOLDING = 128
"""The samples from which folding batch norms saves more than it costs."""
_RECHECKED = 4
logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Captured:
    """What a network made of some samples. Photos that could not be read are left out."""

    samples: Samples
    activations: Mapping[Tap, Floats]
    """(samples, channels) for each tap."""
    logits: Floats
    """(samples, classes)."""
    kept: Ints
    """Where each sample was among the inputs."""
    skipped: Mapping[str, str]
    """The reason for each sample that was left out, by name."""

    def __len__(self) -> int:
        return len(self.samples)

    @cached_property
    def predicted(self) -> Ints:
        """(samples,): the output with the highest logit."""
        predicted: Ints = np.asarray(self.logits).argmax(1)
        return predicted

    def viewed(self, view: Traced) -> Captured:
        """With the logits of a view, from those of the whole network."""
        if view.whole() is view:
            return self
        return replace(self, logits=view.viewed(torch.tensor(self.logits)).numpy())

    def take(self, rows: ArrayLike) -> Captured:
        """Some of the samples, chosen by position or by a mask."""
        at = np.arange(len(self))[np.asarray(rows)]

        def part(table: Floats) -> Floats:
            room = allocate((len(at), *table.shape[1:]), table.dtype.type)
            return np.take(table, at, axis=0, out=room, mode="clip")

        activations = {tap: part(table) for tap, table in self.activations.items()}
        return Captured(
            self.samples.take(at), activations, part(self.logits), self.kept[at], self.skipped
        )


def resolve(network: Traced, tap: Tap | str | None) -> Tap:
    """A tap with its layer's full name. A bare name, or None for the default, is mean-pooled."""
    if isinstance(tap, Tap):
        return Tap(network.layer(tap.layer).name, tap.pooling)
    return Tap(network.layer(tap).name)


def pooled(network: Traced, batch: Batch, taps: Sequence[Tap]) -> list[Tensor]:
    """The logits of one batch, then (samples, channels) for each tap. The batch is used up."""
    seen: dict[Tap, Tensor] = {}
    mask = network.padding_mask(batch)

    def keep(tap: Tap, maps: Tensor) -> None:
        if tap.pooling == CELLS:
            maps = as_grid(network, network.layer(tap.layer), maps, batch)
        seen[tap] = pool(maps, tap.pooling, mask)

    if isinstance(batch, Tensor):
        layout = torch.channels_last if network.channels_last else torch.contiguous_format
        batch = batch.contiguous(memory_format=layout)
    logits = network.consume(batch, [(network.layer(t.layer), partial(keep, t)) for t in taps])
    if idle := [tap.layer for tap in taps if tap not in seen]:
        raise InputError(f"{listing(idle)} runs for some inputs only. Choose another layer.")
    return [logits.flatten(1), *(seen[tap] for tap in taps)]


def capture(
    model: Model,
    inputs: Data,
    layers: Iterable[Tap | str | None] = (None,),
    title: str = "Reading",
    *,
    batch_size: int | None = None,
    workers: int | None = None,
    precision: str | None = None,
) -> Captured:
    """Run inputs through a model once. What it makes of files and texts is cached by content.

    See `running` for the last three options.
    """
    with running(batch_size, workers, precision):
        return capture_sets(model, [inputs], layers, title)[0]


def capture_sets(
    model: Any, sets: Sequence[Any], layers: Iterable[Tap | str | None], title: str = "Reading"
) -> list[Captured]:
    """As `capture`, for each of several sets of inputs."""
    loaded = [load_inputs(inputs) for inputs in sets]
    view, total = trace(model, loaded[0]), sum(map(len, loaded))
    network = view.whole()  # So all of a model's outputs share their entries in the cache.
    taps = list(dict.fromkeys(resolve(network, layer) for layer in layers))
    with Cache() as cache, step(title, total) as advance:
        entries = Entries(cache, network, taps, loaded)
        tables = [_Tables(samples, taps, entries, advance) for samples in loaded]
        network, work = capturing(network, taps, total)

        def run(chosen: list[Ints], known: set[bytes] | None) -> None:
            skipped: list[dict[int, str]] = [{} for _ in loaded]
            parts = [samples.take(rows) for samples, rows in zip(loaded, chosen, strict=True)]
            for done in map_sets(network, parts, work, skipped, known):
                tables[done.number].add(chosen[done.number][done.rows], done.contents, done.result)
            for table, rows, reasons in zip(tables, chosen, skipped, strict=True):
                table.unreadable |= {int(rows[at]): reason for at, reason in reasons.items()}

        run(list(map(_running_order, loaded)), entries.known())
        if stale := not all(
            table.agrees(network, work, rows) for table, rows in _rechecked(tables)
        ):
            logger.warning("The model or its preprocessing has changed, so the cache is renewed.")
            entries.forget()
        again = [np.array(table.lost + table.hits * stale, int) for table in tables]
        if any(map(len, again)):
            run(again, set())
    return [table.result().viewed(view) for table in tables]


def capturing(network: Traced, taps: list[Tap], count: int) -> tuple[Traced, Work[list[Floats]]]:
    """The quickest network for `count` samples, and the work that gives logits and activations."""
    if count >= _WORTH_FOLDING:
        network = quickened(network, [tap.layer for tap in taps])
    return network, partial(_read, taps, _token_wise(network))


def _running_order(samples: Samples) -> Ints:
    """Texts of like lengths need the least padding."""
    if not isinstance(samples.source, list) or not is_text(samples[0]):
        return np.arange(len(samples))
    return np.argsort([len(str(samples[at])) for at in range(len(samples))], kind="stable")


def _rounding(network: Traced) -> float:
    """The share by which results may differ in another batch. cuDNN keeps 10 bits of float32."""
    device, dtype = network.placement()
    if dtype.itemsize < 4 or pass_options().precision not in (None, "float32"):
        return 0.05
    return 1e-3 if device.type == "cpu" else 5e-3


def _rechecked(tables: Sequence[_Tables]) -> list[tuple[_Tables, list[int]]]:
    """A few of the samples that came from the cache, spread over all the sets."""
    hits = [(table, row) for table in tables for row in table.hits]
    places = np.unique(np.linspace(0, len(hits) - 1, _RECHECKED if hits else 0, dtype=int))
    by_table = groupby((hits[at] for at in places), lambda hit: hit[0])
    return [(table, [row for _, row in some]) for table, some in by_table]


def _token_wise(network: Traced) -> list[str]:
    """The linear layers that run at many positions, where a quicker kernel pays.

    A hook, such as pruning's, may set a layer's weight as it is called, so those are left out.
    """
    names = (c.module for c in network.layers.values() if len(c.shape) > 1)
    modules = {name: network.module.get_submodule(name) for name in names}
    return [
        name
        for name, part in modules.items()
        if is_linear(part) and not forward_hooks(part, before=True)
    ]


def _read(taps: list[Tap], linear: list[str], network: Traced, batch: Batch) -> list[Floats]:
    with ExitStack() as stack:
        for module in map(network.module.get_submodule, linear):
            stack.enter_context(standing_in(module, apply_linear(module)))
        return [to_numpy(part) for part in pooled(network, batch, taps)]


class _Tables:
    """The logits and each tap's activations for one set of samples, while they are filled."""

    def __init__(
        self, samples: Samples, taps: list[Tap], entries: Entries, advance: Callable[[int], None]
    ) -> None:
        self.samples, self.taps, self.entries, self.advance = samples, taps, entries, advance
        self.tables: list[Floats] = []
        self.hits: list[int] = []
        self.lost: list[int] = []
        """Samples whose entries turned out to be damaged, or were dropped meanwhile."""
        self.unreadable: dict[int, str] = {}

    def add(self, rows: Ints, contents: Sequence[Any], parts: Sequence[Floats] | None) -> None:
        """Enter a batch's results, or with none, the cache's. A run that stops can resume."""
        if all(contents) and self.samples.file(0):
            remember(self.samples, rows.tolist(), contents)
        if parts is not None:
            self._fill(rows, parts)
            self.entries.put(contents, parts)
            return
        stored = dict(zip(rows.tolist(), map(self.entries.get, contents), strict=True))
        self.lost += [at for at, vectors in stored.items() if not vectors]
        if found := {at: vectors for at, vectors in stored.items() if vectors}:
            self.hits += found
            stacked = [self._stacked(part) for part in zip(*found.values(), strict=True)]
            self._fill(np.array(list(found)), stacked)

    def agrees(self, network: Traced, work: Work[list[Floats]], rows: list[int]) -> bool:
        """Whether some samples, run again, give what the cache had."""
        rounding = _rounding(network)
        for at, parts in map_batches(network, self.samples.take(rows), work, {}):
            for table, part in zip(self.tables, parts, strict=True):
                had = table[np.array(rows)[at]]
                if had.shape != part.shape or abs(had - part).max() > rounding * abs(part).max():
                    return False
        return True

    def result(self) -> Captured:
        unreadable = dict(sorted(self.unreadable.items()))
        if not self.tables:
            raise InputError(f"No photo of a set can be read. {next(iter(unreadable.values()))}")
        skipped = {self.samples.names[at]: reason for at, reason in unreadable.items()}
        logits, *activations = self.tables
        everything = np.arange(len(self.samples))
        by_tap = dict(zip(self.taps, activations, strict=True))
        captured = Captured(self.samples, by_tap, logits, everything, skipped)
        if not skipped:
            return captured
        warn_of_skipped(list(skipped.values()))
        return captured.take(np.setdiff1d(everything, list(unreadable)))

    def _stacked(self, vectors: Sequence[Floats]) -> Floats:
        if len(set(map(len, vectors))) > 1:
            raise InputError("The size of a layer changes from one input to another.")
        return np.stack(vectors)

    def _fill(self, rows: Ints, parts: Sequence[Floats]) -> None:
        if not self.tables:
            self.tables = [allocate((len(self.samples), part.shape[1])) for part in parts]
        places = "the output", *(f"layer {tap.layer!r}" for tap in self.taps)
        for where, table, part in zip(places, self.tables, parts, strict=True):
            if len(part) != len(rows):
                raise InputError(f"For {len(rows)} inputs there are {len(part)} rows in {where}.")
            if part.shape[1] != table.shape[1]:
                raise InputError(f"The size of {where} changes from one input to another.")
            if not (finite := np.isfinite(part).all(axis=1)).all():
                names = (self.samples.names[at] for at in rows[~finite])
                raise InputError(f"There is NaN or infinity in {where}, for {listing(names, 3)}.")
            table[rows] = part
        self.advance(len(rows))


def warn_of_skipped(reasons: Sequence[str]) -> None:
    """Count the photos that were left out, and name the first few with their reasons."""
    rest = [f"There are {len(reasons) - 8} more."] * (len(reasons) > 8)
    count = f"{len(reasons)} unreadable photo{'s' * (len(reasons) > 1)}"
    logger.warning("Skipped %s:\n  %s", count, "\n  ".join([*reasons[:8], *rest]))


def allocate(shape: tuple[int, ...], dtype: type[np.generic] = np.float32) -> Array:
    """Zeros, in a temporary file if they would pass `SPILL_BYTES`."""
    if (size := int(np.prod(shape)) * np.dtype(dtype).itemsize) <= SPILL_BYTES:
        return np.zeros(shape, dtype)
    try:
        with tempfile.TemporaryFile() as file:
            # Without this, a disk that fills up later would kill the process with a bus error.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            return np.memmap(file, dtype, "w+", shape=shape)
    except OSError as error:
        raise LimitError(
            f"{size / 1e9:.1f} GB of activations do not fit in {tempfile.gettempdir()} "
            f"({error.strerror}). Make room there, or set TMPDIR."
        ) from error
