"""Array types, and Boolean columns packed 64 rows to a word."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Words = NDArray[np.uint64]

_BLOCK = 1024
_PLACES = (1 << np.arange(8)).astype(np.uint8)


def evenly(rows: Array, most: int) -> Array:
    """At most `most` of the rows, evenly spaced from the first to the last."""
    return np.take(rows, np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int), axis=0)


def unit(vector: Floats) -> Floats:
    """The vector at length 1. A zero vector stays zero."""
    return vector / max(float(np.linalg.norm(vector)), 1e-30)


def unit_columns(columns: Floats) -> Floats:
    """Each column of (..., rows, columns) with a mean of 0 and a length of 1."""
    centred = columns - columns.mean(-2, np.float64, keepdims=True)
    scaled: Floats = centred / np.linalg.norm(centred, axis=-2, keepdims=True).clip(1e-12)
    return scaled


def spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Lay ranges end to end. Gives each element's range, and the element."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(counts) + counts)[owner]


def pack(table: Bools) -> Words:
    """(rows, columns) -> (columns, words). Row i is bit i % 64 of word i // 64; the rest are 0."""
    rows, columns = table.shape
    packed = np.zeros((columns, -(-rows // 64) * 8), np.uint8)
    done = 0
    if columns > 8 and table.dtype == np.bool_ and abs(table.strides[1]) < abs(table.strides[0]):
        # packbits is slow across rows that lie apart, so add up each eight rows first.
        done = rows // 8 * 8
        for start in range(0, done, _BLOCK):
            block = table[start : min(start + _BLOCK, done)].view(np.uint8).reshape(-1, 8, columns)
            octets = np.einsum("ijk,j->ik", block, _PLACES)
            packed[:, start // 8 : start // 8 + len(octets)] = octets.T
    packed[:, done // 8 : -(-rows // 8)] = np.packbits(table[done:].T, axis=1, bitorder="little")
    return packed.view(np.uint64)


def unpack(words: Words, rows: int) -> Bools:
    """(columns, words) -> (rows, columns), or (words,) -> (rows,)."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=rows, bitorder="little").view(np.bool_).T
