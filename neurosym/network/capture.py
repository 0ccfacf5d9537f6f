"""Pooled activations of several layers, and the logits, from one streamed pass."""

from __future__ import annotations

import hashlib
import logging
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from neurosym.core.arrays import Array, Floats, Ints
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError, listing
from neurosym.core.progress import step
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.cache import Cache, fingerprint, key
from neurosym.network.layers import pool
from neurosym.network.model import Batch
from neurosym.network.traced import Traced, padding_mask, to_numpy
from neurosym.network.tracing import trace

SPILL_BYTES = 256 * 2**20
"""A larger table of activations lives in a temporary file."""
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

    def take(self, rows: ArrayLike) -> Captured:
        """Some of the samples, chosen by position or by a mask."""
        at = np.asarray(rows)
        activations = {tap: table[at] for tap, table in self.activations.items()}
        return Captured(
            self.samples.take(at), activations, self.logits[at], self.kept[at], self.skipped
        )


def resolve(network: Traced, tap: Tap | str | None) -> Tap:
    """A tap with its layer's full name. A bare name, or None for the default, is mean-pooled."""
    if isinstance(tap, Tap):
        return Tap(network.layer(tap.layer).name, tap.pooling)
    return Tap(network.layer(tap).name)


def pooled(network: Traced, batch: Batch, taps: Sequence[Tap]) -> list[Tensor]:
    """The logits of one batch, then (samples, channels) for each tap."""
    seen: dict[Tap, Tensor] = {}

    def keep(tap: Tap, maps: Tensor) -> None:
        seen[tap] = pool(maps, tap.pooling, padding_mask(batch))

    logits = network.forward(batch, [(network.layer(t.layer), partial(keep, t)) for t in taps])
    return [logits.flatten(1), *(seen[tap] for tap in taps)]


def capture(
    model: Any, inputs: Any, layers: Iterable[Tap | str | None] = (None,), title: str = "Reading"
) -> Captured:
    """Run inputs through a model once. What it makes of photo files is cached by their content."""
    return capture_sets(model, [inputs], layers, title)[0]


def capture_sets(
    model: Any, sets: Sequence[Any], layers: Iterable[Tap | str | None], title: str = "Reading"
) -> list[Captured]:
    """As `capture`, for each of several sets of inputs."""
    loaded = [load_inputs(inputs) for inputs in sets]
    network = trace(model, loaded[0])
    taps = list(dict.fromkeys(resolve(network, layer) for layer in layers))
    context = fingerprint(network) if any(samples.file(0) for samples in loaded) else b""
    with Cache() as cache, step(title, sum(map(len, loaded))) as advance:
        return [_Pass(network, taps, samples, cache, context, advance).run() for samples in loaded]


class _Pass:
    """Fills the tables of one set of samples: from the cache where it can, else from the model."""

    def __init__(
        self,
        network: Traced,
        taps: list[Tap],
        samples: Samples,
        cache: Cache,
        context: bytes,
        advance: Any,
    ) -> None:
        self.network, self.taps, self.samples = network, taps, samples
        self.cache, self.context, self.advance = cache, context, advance
        self.tables: list[Floats] = []

    def keys(self, position: int) -> list[bytes]:
        file = self.samples.file(position)
        if file is None or not file.is_file():
            return []
        content = hashlib.sha256(file.read_bytes()).digest()
        return [key(self.context, content, part) for part in ("logits", *map(tuple, self.taps))]

    def store(self, positions: list[int], parts: Sequence[Floats]) -> None:
        if not self.tables:
            self.tables = [allocate((len(self.samples), part.shape[1])) for part in parts]
        for name, table, part in zip(("the output", *self.taps), self.tables, parts, strict=True):
            where = name if isinstance(name, str) else f"layer {name.layer!r}"
            if part.shape[1] != table.shape[1]:
                raise InputError(f"The size of {where} changes from one input to another.")
            if not (finite := np.isfinite(part).all(axis=1)).all():
                names = (self.samples.names[positions[at]] for at in np.flatnonzero(~finite))
                raise InputError(f"There is NaN or infinity in {where}, for {listing(names, 3)}.")
            table[positions] = part
        self.advance(len(positions))

    def run(self) -> Captured:
        waiting: dict[int, list[bytes]] = {}
        for position in range(len(self.samples)):
            keys = self.keys(position)
            if keys and (found := self.cache.get(keys)):
                self.store([position], [vector[None] for vector in found])
            else:
                waiting[position] = keys
        missing = list(waiting)
        if texts := self.samples.texts():
            missing.sort(key=lambda at: len(texts[at]))  # Like lengths need the least padding.
        unreadable: dict[int, str] = {}
        for rows, batch in self.network.batches(self.samples.take(missing), skipped=unreadable):
            positions = [missing[row] for row in rows]
            parts = [to_numpy(part) for part in pooled(self.network, batch, self.taps)]
            self.store(positions, parts)
            self.cache.put(
                {
                    name: part[row]
                    for row, position in enumerate(positions)
                    for name, part in zip(waiting[position], parts, strict=False)
                }
            )
        return self.result({missing[row]: unreadable[row] for row in sorted(unreadable)})

    def result(self, unreadable: dict[int, str]) -> Captured:
        if not self.tables:
            raise InputError(f"No photo of a set can be read. {next(iter(unreadable.values()))}")
        skipped = {self.samples.names[at]: reason for at, reason in unreadable.items()}
        logits, *activations = self.tables
        everything = np.arange(len(self.samples))
        by_tap = dict(zip(self.taps, activations, strict=True))
        captured = Captured(self.samples, by_tap, logits, everything, skipped)
        if not skipped:
            return captured
        files = (self.samples.file(at) or self.samples.names[at] for at in unreadable)
        logger.warning("Skipped %d unreadable photos: %s.", len(skipped), listing(files))
        return captured.take(np.setdiff1d(everything, list(unreadable)))


def allocate(shape: tuple[int, ...], dtype: type[np.generic] = np.float32) -> Array:
    """Zeros, in a temporary file if they would pass `SPILL_BYTES`."""
    if np.prod(shape) * np.dtype(dtype).itemsize <= SPILL_BYTES:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)
