"""The activations of concepts' examples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.data.examples import Examples
from neurosym.network.capture import capture_sets
from neurosym.network.traced import Traced


def read_examples(
    network: Traced, examples: Examples, taps: Sequence[Tap]
) -> tuple[dict[Tap, Floats], Examples]:
    """The activations at each tap, and the examples without those that cannot be read."""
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
