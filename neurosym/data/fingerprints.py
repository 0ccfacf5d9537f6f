"""A number for each sample that depends on its content alone."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from torch import Tensor

from neurosym.core.definitions import Fingerprints
from neurosym.data.frames import Row
from neurosym.data.samples import Samples

_known: WeakKeyDictionary[Samples, Fingerprints] = WeakKeyDictionary()


def fingerprints(samples: Samples) -> Fingerprints:
    """(samples,). Copies of one input are numbered in turn, since their annotations may differ."""
    if samples not in _known:
        copies: Counter[int] = Counter()
        found = _known[samples] = np.empty(len(samples), np.uint64)
        for at in range(len(samples)):
            digest = hashlib.sha256()
            for part in _content(samples.file(at) or samples[at]):
                digest.update(part)
            first = int.from_bytes(digest.digest()[:8], "little") >> 1
            found[at] = first + copies[first]
            copies[first] += 1
    return _known[samples]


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
