"""Compiled counting of set bits, under every search over packed columns. Importing loads numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from neurosym.core.arrays import Ints, Words

Function = TypeVar("Function", bound=Callable[..., Any])
_BLOCK = 256
"""Words of a dozen masks that fit the first-level cache together."""


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _popcount(_context: Any, _word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


popcount: Callable[[Any], int] = intrinsic(_popcount)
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
    words = columns.shape[1]
    for block in range(0, words, _BLOCK):
        start = np.uint64(block)
        stop = np.uint64(min(block + _BLOCK, words))
        for c in range(len(columns)):
            for m in range(0, len(masks), 2):
                other = min(m + 1, len(masks) - 1)
                first = second = 0
                for w in range(start, stop):
                    first += popcount(columns[c, w] & masks[m, w])
                    second += popcount(columns[c, w] & masks[other, w])
                shared[m, c] += first
                if other != m:
                    shared[other, c] += second
    return shared
