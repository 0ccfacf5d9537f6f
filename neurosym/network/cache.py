"""A cache of arrays on disk, keyed on content, bounded in size, and safe to share."""

from __future__ import annotations

import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs
import torch
from PIL import Image
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError
from neurosym.network.traced import Traced

LIMIT_VARIABLE = "NEUROSYM_CACHE_GB"
DEFAULT_GB = 5.0
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, stored REAL, value BLOB);
CREATE INDEX IF NOT EXISTS by_age ON vectors (stored);
"""
_SIZE = """
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST = "DELETE FROM vectors WHERE key IN (SELECT key FROM vectors ORDER BY stored LIMIT 16)"
logger = logging.getLogger(__name__)


def cache_file() -> Path:
    """Where the cache is: in the platform's cache folder."""
    return platformdirs.user_cache_path("neurosym") / "activations-1.sqlite"


def _files() -> list[Path]:
    return list(cache_file().parent.glob(f"{cache_file().name}*"))


def cache_size() -> int:
    """The bytes that the cache takes."""
    return sum(file.stat().st_size for file in _files())


def clear_cache() -> None:
    """Delete every cached activation."""
    for file in _files():
        file.unlink(missing_ok=True)


def cache_limit() -> float:
    """The most bytes that the cache may take; 0 turns it off."""
    stated = os.environ.get(LIMIT_VARIABLE, DEFAULT_GB)
    try:
        return float(stated) * 1e9
    except ValueError:
        raise InputError(f"{LIMIT_VARIABLE} must be a number, not {stated!r}.") from None


def key(*parts: object) -> bytes:
    """A key from bytes, tensors, and values that print the same in every run."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Tensor):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(part.detach().cpu().flatten().view(torch.uint8).numpy())
        else:
            digest.update(part if isinstance(part, bytes) else repr(part).encode())
        digest.update(b"\0")
    return digest.digest()


def fingerprint(network: Traced) -> bytes:
    """Identifies what a network does to a photo: its weights, its code and its preprocessing.

    Code cannot be hashed, so the transform and the module are judged by what they make of noise.
    """
    rng = np.random.default_rng(0)
    sizes = (301, 467, 3), (97, 61, 3)
    photos = [
        network.prepare(Image.fromarray(rng.integers(256, size=s, dtype=np.uint8))) for s in sizes
    ]
    example = network.example
    if isinstance(example, Tensor):
        example = torch.from_numpy(rng.random(example.shape)).to(example)
    state = network.module.state_dict()
    behaviour = network.forward(example).bfloat16()
    return key(str(network.module), *state, *state.values(), *photos, behaviour)


class Cache:
    """Float32 vectors by key. When it cannot be read or written, work goes on without it."""

    def __init__(self) -> None:
        self._limit = cache_limit()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            yield
            if self._connection:
                self._connection.commit()
        except (sqlite3.Error, OSError) as error:
            logger.warning("Going on without the cache at %s: %s", cache_file(), error)
            self.close()

    def __enter__(self) -> Cache:
        if self._limit > 0:
            with self._transaction():
                cache_file().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._connection = sqlite3.connect(cache_file(), timeout=60)
                self._connection.executescript(_SCHEMA)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def get(self, keys: Sequence[bytes]) -> list[Floats] | None:
        """The vectors under all of `keys`, or None if any is missing."""
        if self._connection:
            with self._transaction():
                query = "SELECT value FROM vectors WHERE key = ?"
                rows = [self._connection.execute(query, (k,)).fetchone() for k in keys]
                if all(rows):
                    return [np.frombuffer(value, np.float32) for (value,) in rows]
        return None

    def put(self, vectors: Mapping[bytes, Floats]) -> None:
        """Store vectors, and drop the oldest while the cache is over its limit."""
        if not (vectors and (database := self._connection)):
            return
        rows = [(k, time.time(), v.astype(np.float32).tobytes()) for k, v in vectors.items()]
        with self._transaction():
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            while database.execute(_SIZE).fetchone()[0] > self._limit:
                if not database.execute(_DROP_OLDEST).rowcount:
                    break
