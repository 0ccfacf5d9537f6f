"""A cache of arrays on disk, keyed on content, bounded in size, and safe to share."""

from __future__ import annotations

import hashlib
import logging
import re
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from PIL import Image
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.running import pass_options
from neurosym.network.cache_files import cache_file, cache_limit, clear_cache
from neurosym.network.descriptions import describe
from neurosym.network.traced import Traced

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, checksum INTEGER, value BLOB);
"""
_SIZE = """
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_SELECT = "SELECT checksum, CAST(value AS BLOB) FROM vectors WHERE key = ?"
_STARTING = "FROM vectors WHERE key BETWEEN ? AND ?"
_DROP_OLDEST = (
    "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors ORDER BY rowid LIMIT 8)"
)
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_WAIT_SECONDS = 60
_PROBE_SIZES = (301, 467), (97, 61)
_PROBE_TEXT = "The Café, in 1999, wasn't GOOD! "
logger = logging.getLogger(__name__)


def key(*parts: object) -> bytes:
    """A key from bytes, tensors, and values that print the same in every run."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, bytes):
            digest.update(part)
        elif isinstance(part, Tensor):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(part.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        else:
            digest.update(repr(part).encode())
        digest.update(b"\0")
    return digest.digest()


def fingerprint(network: Traced) -> bytes:
    """Identifies what a network does to a sample: its weights, code, preprocessing and precision.

    Code can depend on anything, so it is also judged by what it makes of noise. Each kind of device
    rounds in its own way, and so has its own entries.
    """
    rng, example = np.random.default_rng(0), network.example
    if network.tokenizer is not None:
        example = network.collate([_PROBE_TEXT, _PROBE_TEXT * 40])
        seen: list[Any] = [*example.values()] if isinstance(example, dict) else []
        seen.append(sorted(network.tokenizer.get_vocab().items()))
        example = network.collate([_PROBE_TEXT] * 2)
    else:
        noise = (rng.integers(256, size=(*size, 3), dtype=np.uint8) for size in _PROBE_SIZES)
        seen = [network.prepare(Image.fromarray(pixels)) for pixels in noise]
    if isinstance(example, Tensor):
        example = torch.from_numpy(rng.random(example.shape)).to(example)
    state = network.module.state_dict()
    behaviour = network.forward(example).bfloat16()
    outline = re.sub(r" at 0x[0-9a-fA-F]+", "", str(network.module))
    code = describe([network.module, network.transform])
    how = network.placement()[0].type, pass_options().precision or "float32"
    return key(outline, code, how, *state, *state.values(), *seen, behaviour)


def _checksum(name: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(name))


def _span(prefix: bytes) -> tuple[bytes, bytes]:
    return prefix, prefix + b"\xff" * 32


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
            if getattr(error, "sqlite_errorcode", None) in _DAMAGED:
                with suppress(OSError):
                    clear_cache()

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def __enter__(self) -> Cache:
        if self._limit > 0:
            with self._transaction():
                cache_file().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                # SQLite does not wait for its turn while a new file's journal is being set up.
                with FileLock(cache_file().with_name("opening.lock"), _WAIT_SECONDS):
                    self._connection = sqlite3.connect(cache_file(), timeout=_WAIT_SECONDS)
                    self._connection.executescript(_SCHEMA)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def get(self, keys: Sequence[bytes]) -> list[Floats] | None:
        """The vectors under all of `keys`, or None if any is missing or damaged."""
        if self._connection:
            with self._transaction():
                found = []
                for name in keys:
                    row = self._connection.execute(_SELECT, (name,)).fetchone()
                    if row is None or row[0] != _checksum(name, row[1] or b""):
                        return None
                    found.append(np.frombuffer(row[1], np.float32))
                return found
        return None

    def endings(self, prefix: bytes) -> set[bytes]:
        """What follows `prefix` in each key that starts with it."""
        if self._connection:
            with self._transaction():
                rows = self._connection.execute(f"SELECT key {_STARTING}", _span(prefix))
                return {name[len(prefix) :] for (name,) in rows}
        return set()

    def forget(self, prefix: bytes) -> None:
        """Drop every vector whose key starts with `prefix`."""
        if self._connection:
            with self._transaction():
                self._connection.execute(f"DELETE {_STARTING}", _span(prefix))

    def put(self, vectors: Mapping[bytes, Floats]) -> None:
        """Store vectors, and drop the oldest while the cache is over its limit."""
        if not (vectors and (database := self._connection)):
            return
        values = {
            name: np.asarray(vector, np.float32).tobytes() for name, vector in vectors.items()
        }
        rows = [(name, _checksum(name, value), value) for name, value in values.items()]
        with self._transaction():
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            while database.execute(_SIZE).fetchone()[0] > self._limit:
                if not database.execute(_DROP_OLDEST).rowcount:
                    break
