"""A pass that keeps only what a function makes of each batch, so that Ray's workers send little."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from neurosym.core.arrays import Array, Floats, Ints
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError, listing
from neurosym.core.progress import step
from neurosym.data.samples import Samples
from neurosym.network.capture import allocate, capturing, resolve, warn_of_skipped
from neurosym.network.mapping import Work, map_batches
from neurosym.network.model import Batch
from neurosym.network.traced import Traced

Reduction = Callable[[Mapping[Tap, Floats]], Floats]


def predict_and_reduce(
    network: Traced, samples: Samples, taps: Sequence[Tap], reduce: Reduction
) -> tuple[Ints, Ints, Floats]:
    """The readable samples' positions, their highest outputs, and `reduce` of their activations."""
    network, work = capturing(network, [resolve(network, tap) for tap in taps], len(samples))
    skipped: dict[int, str] = {}
    outputs, table = np.full(len(samples), -1), None
    with step("Reading the data", len(samples)) as advance:
        job = partial(_reduced, work, taps, reduce)
        for rows, (finite, highest, values) in map_batches(network, samples, job, skipped):
            if not finite.all():
                names = (samples.names[at] for at in np.array(rows)[~finite])
                raise InputError(f"There is NaN or infinity in the model for {listing(names, 3)}.")
            table = allocate((len(samples), values.shape[1])) if table is None else table
            outputs[rows], table[rows] = highest, values
            advance(len(rows))
    if table is None:
        raise InputError(f"No photo can be read. {next(iter(skipped.values()))}")
    if skipped:
        warn_of_skipped(list(skipped.values()))
    kept = np.flatnonzero(outputs >= 0)
    return kept, outputs[kept], table[kept] if skipped else table


def _reduced(
    work: Work[list[Floats]], taps: Sequence[Tap], reduce: Reduction, network: Traced, batch: Batch
) -> tuple[Array, ...]:
    logits, *activations = parts = work(network, batch)
    finite = np.all([np.isfinite(part).all(1) for part in parts], 0)
    return finite, logits.argmax(1), reduce(dict(zip(taps, activations, strict=True)))
