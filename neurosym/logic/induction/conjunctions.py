"""Kernels that search for one conjunction.

A literal is `2 * concept + negated`. `sides` is (2, words): the rows that a rule would put right,
and those that it would put wrong. `price` is (literals,), in bits.
"""

import numpy as np

from neurosym.core.arrays import Floats, Ints, Words
from neurosym.core.popcount import count, kernel, overlaps

LONGEST = 16
_CAUTION = 1.0
"""Squared standard errors taken off a rule's precision for each bit of its description."""


@kernel
def merit(right: int, wrong: int, bits: float, row_bits: float) -> float:
    """The bits that a rule saves when an error costs `row_bits`.

    With `row_bits` 0 it is instead Wilson's lower bound on the rule's precision, the more cautious
    the longer the rule. That finds pure rules which a broad and impure one would hide.
    """
    if row_bits > 0:
        return (right - wrong) * row_bits - bits
    rows, z2 = right + wrong, _CAUTION * (bits + 2)
    if right == 0:
        return 0.0
    return float(right + z2 / 2 - np.sqrt(z2 * (right * wrong / rows + z2 / 4))) / (rows + z2)


@kernel
def restrict(masks: Words, bits: Words, literal: int) -> None:
    """Clear the rows of (masks, words) in which a literal is false."""
    flip = np.uint64(0) - np.uint64(literal & 1)
    for m in range(len(masks)):
        for w in range(masks.shape[1]):
            masks[m, w] &= bits[literal >> 1, w] ^ flip


@kernel
def copy(target: Words, source: Words) -> None:
    """`target[:] = source`, which numba is slow to compile and to run."""
    for m in range(len(source)):
        for w in range(source.shape[1]):
            target[m, w] = source[m, w]


@kernel
def offer(ranks: Floats, entries: Ints, rank: float, key: int, node: int, literal: int) -> None:
    """Put a child into a beam that is sorted best first, unless its `key` is there already."""
    at = len(ranks) - 1
    for known in range(len(ranks)):
        if entries[known, 0] == key and ranks[known] > 0:
            return
    while at and ranks[at - 1] < rank:
        ranks[at] = ranks[at - 1]
        for field in range(3):
            entries[at, field] = entries[at - 1, field]
        at -= 1
    ranks[at], entries[at, 0], entries[at, 1], entries[at, 2] = rank, key, node, literal


@kernel
def scramble(number: int) -> int:
    """A hash whose sums tell sets of literals apart."""
    mixed = (number + 1) * 0x1E3779B97F4A7C15
    return ((mixed ^ (mixed >> 29)) * 0x3F58476D1CE4E5B9) >> 8


@kernel
def grow(
    bits: Words, sides: Words, price: Floats, column: Ints, widths: Ints, row_bits: float
) -> Ints:
    """The conjunction of most merit that a beam search meets.

    `widths` are the beam's at depth one and below. A node passes on only one literal for each
    table `column`, so that neighbouring cuts do not fill the beam.
    """
    masks = sides.copy()
    bodies = np.zeros((1, LONGEST), np.int64)
    keys, spent = np.zeros(1, np.int64), np.zeros(1)
    best = bodies[0, :0].copy()
    most = merit(count(sides[0]), count(sides[1]), 0.0, row_bits)
    prior = count(sides[0]) / max(1, count(sides[0]) + count(sides[1]))
    for depth in range(LONGEST):
        shared = overlaps(bits, masks)
        width = widths[min(depth, 1)]
        ranks, entries = np.zeros(width), np.zeros((width, 3), np.int64)
        for node in range(len(keys)):
            rights, wrongs = count(masks[2 * node]), count(masks[2 * node + 1])
            spread = rights * wrongs / max(1, rights + wrongs)
            top, chosen = 0.0, 0
            for c in range(len(bits)):
                right, wrong = shared[2 * node, c], shared[2 * node + 1, c]
                lean = right * wrongs - wrong * rights
                for negated in range(2):
                    literal = 2 * c + negated
                    if negated:
                        right, wrong, lean = rights - right, wrongs - wrong, -lean
                    if lean <= 0 and (depth or lean or not right or not wrong or right == rights):
                        continue
                    cost, rows = spent[node] + price[literal], right + wrong
                    if row_bits > 0 or right > most * rows:
                        value = merit(right, wrong, cost, row_bits)
                        if value > most:
                            most, best = value, bodies[node, : depth + 1].copy()
                            best[depth] = literal
                    rise = right / rows - prior
                    rank = rows * rise * rise * rise + 1e-9 / (1 + cost)
                    if rank <= max(top, ranks[-1]) or not wrong:
                        continue
                    chance = spread * rows * (rights + wrongs - rows) * price[literal]
                    if depth and float(lean) * lean < 0.5 * chance:
                        continue
                    if merit(right, 0, cost + price[literal], row_bits) > most:
                        top, chosen = rank, literal
                if top > 0 and (c + 1 == len(bits) or column[c + 1] != column[c]):
                    offer(ranks, entries, top, keys[node] + scramble(chosen), node, chosen)
                    top = 0.0
        kept = 0
        while kept < width and ranks[kept] > 0:
            kept += 1
        if not kept:
            break
        parents, old_bodies, old_spent = masks, bodies, spent
        masks = np.empty((2 * kept, sides.shape[1]), np.uint64)
        bodies = np.zeros((kept, LONGEST), np.int64)
        keys, spent = np.zeros(kept, np.int64), np.zeros(kept)
        for at in range(kept):
            keys[at], node, literal = entries[at, 0], entries[at, 1], entries[at, 2]
            copy(masks[2 * at : 2 * at + 2], parents[2 * node : 2 * node + 2])
            restrict(masks[2 * at : 2 * at + 2], bits, literal)
            for place in range(depth):
                bodies[at, place] = old_bodies[node, place]
            bodies[at, depth], spent[at] = literal, old_spent[node] + price[literal]
    return best


@kernel
def climb(bits: Words, sides: Words, price: Floats, start: Ints, row_bits: float) -> Ints:
    """Drop, swap or add one literal at a time while that raises the conjunction's merit."""
    body, size = np.zeros(LONGEST + 1, np.int64), len(start)
    for at in range(size):
        body[at] = start[at]
    while True:
        masks = np.empty((2 * size + 2, sides.shape[1]), np.uint64)
        spent = np.zeros(size + 1)
        for out in range(size + 1):
            copy(masks[2 * out : 2 * out + 2], sides)
            for at in range(size):
                if at != out:
                    restrict(masks[2 * out : 2 * out + 2], bits, body[at])
                    spent[out] += price[body[at]]
        shared = overlaps(bits, masks)
        most = merit(count(masks[-2]), count(masks[-1]), spent[size], row_bits) + 1e-7
        leaving, entering = size, -1
        for out in range(min(size + 1, LONGEST)):
            rights, wrongs = count(masks[2 * out]), count(masks[2 * out + 1])
            value = merit(rights, wrongs, spent[out], row_bits)
            if value > most:
                most, leaving, entering = value, out, -1
            for literal in range(2 * len(bits)):
                right, wrong = shared[2 * out, literal >> 1], shared[2 * out + 1, literal >> 1]
                if literal & 1:
                    right, wrong = rights - right, wrongs - wrong
                if row_bits > 0 or right > most * (right + wrong):
                    value = merit(right, wrong, spent[out] + price[literal], row_bits)
                    if value > most:
                        most, leaving, entering = value, out, literal
        if entering >= 0:
            body[leaving] = entering
            size += leaving == size
        elif leaving < size:
            size -= 1
            body[leaving] = body[size]
        else:
            return body[:size].copy()
