"""Compiled counting of set bits, under every search over packed columns. Importing loads numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from neurosym.core.arrays import Ints, Words

Function = TypeVar("Function", bound=Callable[..., Any])
_BLOCK = 512
"""Words of each column and mask that are worked on together, to stay in the cache."""


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _popcount(_context: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


popcount = cast(Callable[[Any], int], intrinsic(_popcount))
"""The set bits of one word, inside a kernel. Loops over it are vectorised."""


@kernel
def count(words: Words) -> int:
    """The set bits of (words,)."""
    total = 0
    for at in range(len(words)):
        total += popcount(words[at])
    return total


@kernel
def overlaps(columns: Words, masks: Words) -> Ints:
    """(columns, words) and (masks, words) -> (masks, columns): the bits that each pair shares."""
    shared = np.zeros((len(masks), len(columns)), np.int64)
    words, last = columns.shape[1], len(columns) - 1
    for block in range(0, words, _BLOCK):
        start, stop = np.uint64(block), np.uint64(min(block + _BLOCK, words))
        # Four columns meet two masks at a time, and each sum holds both masks' counts.
        for c0 in range(0, len(columns), 4):
            c1, c2, c3 = min(c0 + 1, last), min(c0 + 2, last), min(c0 + 3, last)
            for m in range(0, len(masks), 2):
                n = min(m + 1, len(masks) - 1)
                s0 = s1 = s2 = s3 = 0
                for w in range(start, stop):
                    a, b = masks[m, w], masks[n, w]
                    s0 += popcount(columns[c0, w] & a) + (popcount(columns[c0, w] & b) << 32)
                    s1 += popcount(columns[c1, w] & a) + (popcount(columns[c1, w] & b) << 32)
                    s2 += popcount(columns[c2, w] & a) + (popcount(columns[c2, w] & b) << 32)
                    s3 += popcount(columns[c3, w] & a) + (popcount(columns[c3, w] & b) << 32)
                for c, both in enumerate((s0, s1, s2, s3), c0):
                    if c <= last:
                        shared[m, c] += both & 0xFFFFFFFF
                        shared[n, c] += (both >> 32) * (n != m)
    return shared
