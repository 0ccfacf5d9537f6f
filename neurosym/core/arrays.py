"""Array types, and Boolean columns packed 64 rows to a word."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Words = NDArray[np.uint64]


def pack(table: Bools) -> Words:
    """(rows, columns) -> (columns, words). Row i is bit i % 64 of word i // 64; the rest are 0."""
    rows, columns = table.shape
    packed = np.zeros((columns, -(-rows // 64) * 8), np.uint8)
    packed[:, : -(-rows // 8)] = np.packbits(table.T, axis=1, bitorder="little")
    return packed.view(np.uint64)


def unpack(words: Words, rows: int) -> Bools:
    """(columns, words) -> (rows, columns), or (words,) -> (rows,)."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=rows, bitorder="little").view(np.bool_).T
