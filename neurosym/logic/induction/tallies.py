"""How often each concept holds in some rows, by whichever layout of the table is quicker.

Counting by column reads every row, however few a mask has. Deep in a search it has a few in a
hundred, and adding up just those rows, 256 concepts at a time, is several times as fast.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from neurosym.core.arrays import Array, Ints, Words
from neurosym.core.popcount import count, kernel, overlaps, popcount

_FEWEST_CONCEPTS = 48
"""With fewer, columns are nearly always quicker."""
_GROUP = 15
"""Rows whose sum fits four bits."""
_SPAN = 1023
"""Words of a mask whose rows' sum fits 16 bits."""
_ROW_COST, _MASK_COST = 10, 1500
"""For each block of 256 concepts, in units of one column's word."""


class BitTable(NamedTuple):
    """The concepts of every row, laid out both ways."""

    columns: Words
    """(concepts, words)."""
    rows: Words
    """(blocks of 256 concepts, rows, 4). The last row is empty. There may be no blocks."""


def bit_table(columns: Words) -> BitTable:
    """Transposes each square of 64 by 64 bits, by swapping ever smaller quarters."""
    concepts, words = columns.shape
    if concepts < _FEWEST_CONCEPTS:
        return BitTable(columns, np.zeros((0, 1, 4), np.uint64))
    squares = np.zeros((-(-concepts // 256) * 256, words + 1), np.uint64)
    squares[:concepts, :words] = columns
    used = squares[: -(-concepts // 64) * 64]
    for half in 32, 16, 8, 4, 2, 1:
        upper, lower = used.reshape(-1, 2, half * (words + 1)).swapaxes(0, 1)
        swapped = ((upper >> half) ^ lower) & np.uint64((2**64 - 1) // (2**half + 1))
        lower ^= swapped
        upper ^= swapped << half
    turned = squares.reshape(-1, 4, 64, words + 1).transpose(0, 3, 2, 1)
    return BitTable(columns, np.ascontiguousarray(turned).reshape(len(turned), -1, 4))


@kernel
def tally(table: BitTable, masks: Words) -> Ints:
    """(masks, concepts): the rows of each of (masks, words) in which each concept holds."""
    concepts, blocks, held = len(table.columns), len(table.rows), 0
    for mask in masks:
        held += count(mask)
    by_row = (blocks + 1) * held * _ROW_COST + blocks * len(masks) * _MASK_COST
    if not blocks or by_row > (concepts - 2 * _ROW_COST) * masks.size:
        return overlaps(table.columns, masks)
    shared = np.zeros((len(masks), concepts), np.int64)
    chosen = np.empty(64 * min(_SPAN, masks.shape[1]) + _GROUP, np.int64)
    sums = np.empty(256, np.uint16)
    for m in range(len(masks)):
        for start in range(0, masks.shape[1], _SPAN):
            size = _list_rows(masks[m], start, chosen)
            for at in range(size, size + _GROUP):
                chosen[at] = table.rows.shape[1] - 1
            for block in range(blocks):
                rows = table.rows[block]
                for at in range(256):
                    sums[at] = 0
                for at in range(0, size, _GROUP):
                    _add_group(rows, chosen, at, sums)
                for c in range(min(256, concepts - 256 * block)):
                    shared[m, 256 * block + c] += sums[32 * (c & 7) + (c >> 3)]
    return shared


@kernel
def _list_rows(mask: Words, start: int, chosen: Ints) -> int:
    """Write out the rows of a span, four at a time so that few branches are mispredicted."""
    size, one = 0, np.uint64(1)
    for w in range(start, min(start + _SPAN, len(mask))):
        word, at = mask[w], np.uint64(size)
        size += popcount(word)
        while True:
            for _ in range(4):
                chosen[at] = 64 * w + popcount(~word & (word - one))
                word, at = word & (word - one), at + one
            if not word:
                break
    return size


def _vector_sums(_context: Any, table: Any, chosen: Any, at: Any, sums: Any) -> Any:
    """In LLVM's vectors, which numba would not choose for a loop as short as one row."""
    number = ir.IntType(64)
    words, octets, wide = (ir.VectorType(ir.IntType(b), n) for b, n in ((64, 4), (8, 32), (16, 32)))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def place(argument: int, kind: Any, index: Any) -> Any:
            array = context.make_array(signature.args[argument])
            data = array(context, builder, arguments[argument]).data
            return builder.gep(builder.bitcast(data, kind.as_pointer()), [index])

        def added(vectors: list[Any], shift: int, byte: int) -> Any:
            kept = words([byte * 0x0101010101010101] * 4)
            moved = (builder.lshr(vector, words([shift] * 4)) for vector in vectors)
            return reduce(builder.add, (builder.and_(vector, kept) for vector in moved))

        steps = (builder.add(arguments[2], number(step)) for step in range(_GROUP))
        positions = (builder.load(place(1, number, step)) for step in steps)
        rows = [builder.load(place(0, words, row), align=1) for row in positions]
        # Three rows are summed in two bits, five such sums in four, and those are widened.
        for one in 0, 1:
            threes = [added(rows[first : first + 3], one, 0x55) for first in range(0, _GROUP, 3)]
            for two in 0, 2:
                nibbles = added(threes, two, 0x33)
                for four in 0, 4:
                    more = builder.zext(builder.bitcast(added([nibbles], four, 0x0F), octets), wide)
                    total = place(3, wide, number(one + two + four))
                    builder.store(builder.add(builder.load(total, align=1), more), total, align=1)
        return context.get_dummy_value()

    return numba.void(table, chosen, at, sums), generate


_add_group = cast(Callable[[Words, Ints, int, Array], None], intrinsic(_vector_sums))
"""Add the `_GROUP` rows from `chosen[at]` on to `sums`, where bit B of byte N is at 32 * B + N."""
