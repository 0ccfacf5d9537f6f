"""A number for each sample that depends on its content alone."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from torch import Tensor

from neurosym.core.definitions import Fingerprints
from neurosym.data.dataset_inputs import DatasetInputs
from neurosym.data.frames import Row
from neurosym.data.samples import Samples
from neurosym.data.workers import TASK_SIZE, read_ahead


def fingerprints(samples: Samples) -> Fingerprints:
    """(samples,). Copies of one input are numbered in turn, since their annotations may differ."""

    def digests(positions: Sequence[int]) -> list[bytes]:
        items = (samples.file(at) or samples[at] for at in positions)
        return [hashlib.sha256(b"".join(_content(item))).digest() for item in items]

    missing = np.flatnonzero(_known(samples)[samples.rows] == 0).tolist()
    tasks = [missing[start : start + TASK_SIZE] for start in range(0, len(missing), TASK_SIZE)]
    dataset = samples.source if isinstance(samples.source, DatasetInputs) else None
    found = read_ahead(digests, tasks, dataset) if dataset else map(digests, tasks)
    remember(samples, missing, list(chain(*found)))
    firsts = _known(samples)[samples.rows]
    firsts += pd.Series(firsts).groupby(firsts).cumcount().to_numpy(np.uint64)
    return firsts


def remember(samples: Samples, positions: Sequence[int], digests: Sequence[bytes]) -> None:
    """Keep the SHA-256 of some samples' contents, for every selection of the same source."""
    numbers = [int.from_bytes(digest[:8], "little") >> 1 for digest in digests]
    _known(samples)[samples.rows[list(positions)]] = numbers


def _known(samples: Samples) -> Fingerprints:
    """For each row of the source; 0 where it has not been read."""
    if samples.digests.get("source") is not samples.source:
        samples.digests.update(source=samples.source, rows=np.zeros(len(samples.source), np.uint64))
    known: Fingerprints = samples.digests["rows"]
    return known


def _content(item: object) -> Iterator[bytes]:
    if isinstance(item, Path):
        with suppress(OSError):  # Capture names what cannot be read.
            yield item.read_bytes()
    elif isinstance(item, Row):
        yield item.table.hashes[item.at].tobytes()
    elif isinstance(item, str):
        yield item.encode(errors="replace") + b"\0"
    elif isinstance(item, Mapping | tuple | list):
        for part in item.values() if isinstance(item, Mapping) else item:
            yield from _content(part)
    else:
        values = item.detach().cpu().float() if isinstance(item, Tensor) else item
        yield np.asarray(values, np.float32).tobytes()
