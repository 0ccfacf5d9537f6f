"""The activations of concepts' examples."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import numpy as np

from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.data.examples import Examples
from neurosym.network.capture import capture_sets
from neurosym.network.traced import Traced

ReadExamples = tuple[dict[Tap, Floats], Examples]
_kept = ContextVar[dict[Hashable, ReadExamples] | None]("examples", default=None)


@contextmanager
def reading_examples_once() -> Iterator[None]:
    """For a block in which no weights change. Each output of a model needs the same examples."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def read_examples(network: Traced, examples: Examples, taps: Sequence[Tap]) -> ReadExamples:
    """The activations at each tap, and the examples without those that cannot be read."""
    if (kept := _kept.get()) is None:
        return _read(network, examples, taps)
    if (key := (network.module, examples, *taps)) not in kept:
        kept[key] = _read(network, examples, taps)
    return kept[key]


def _read(network: Traced, examples: Examples, taps: Sequence[Tap]) -> ReadExamples:
    captured = capture_sets(network, examples.sets, taps, "Reading concept examples")
    starts = np.cumsum([0, *map(len, examples.sets)])
    kept = np.concatenate(
        [start + part.kept for start, part in zip(starts, captured, strict=False)]
    )
    tables = {tap: np.concatenate([part.activations[tap] for part in captured]) for tap in taps}
    sets = tuple(part.samples for part in captured)
    files = [part.file(at) for part in examples.sets for at in range(len(part))]
    lost = np.setdiff1d(np.arange(len(files)), kept)
    unreadable = {
        concept: [file.name for at in lost[shown] if (file := files[at])]
        for concept, shown in zip(examples.names, examples.labels[lost].T == 1, strict=True)
    }
    return tables, replace(examples, sets=sets, labels=examples.labels[kept], unreadable=unreadable)
