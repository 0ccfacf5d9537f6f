"""Kernels that search for one counting rule, such as "exactly two of" or "at least 5 of these 8".

Sets of literals are ranked by how well their count separates the two sides, which changes more
smoothly than the merit of the best bounds does. Arguments are as in `conjunctions`.
"""

import numpy as np

from neurosym.core.arrays import Floats, Ints, Words
from neurosym.core.popcount import count, kernel
from neurosym.logic.induction.conjunctions import copy, merit, offer, scramble
from neurosym.logic.induction.tallies import BitTable, tally

LONGEST = 24


@kernel
def levels(bits: Words, sides: Words, body: Ints) -> Words:
    """(counts * sides, words): the rows of each side in which exactly 0, 1, ... literals hold."""
    step = len(sides)
    masks = np.zeros((step * (len(body) + 1), sides.shape[1]), np.uint64)
    copy(masks[:step], sides)
    for at in range(len(body)):
        flip = np.uint64(0) - np.uint64(body[at] & 1)
        for m in range(step * (at + 1) - 1, -1, -1):
            source, target, column = masks[m], masks[m + step], bits[body[at] >> 1]
            for w in range(len(source)):
                rising = source[w] & (column[w] ^ flip)
                target[w] |= rising
                source[w] ^= rising
    return masks


@kernel
def bounds_price(size: int) -> float:
    """The bits that say that a rule counts, and give its bounds."""
    return float(2 + 2 * np.log2(size + 1))


@kernel
def _best_bounds(sizes: Ints, bits: float, row_bits: float) -> tuple[float, int, int]:
    """Merit, low and high. Bounds that only spell a conjunction or a disjunction are left out."""
    size = len(sizes) // 2 - 1
    best = (-np.inf, 0, 0)
    for low in range(size):
        right = wrong = 0
        for high in range(low, size + 1):
            right, wrong = right + sizes[2 * high], wrong + sizes[2 * high + 1]
            if high and high - low < size - 1:
                value = merit(right, wrong, bits + bounds_price(size), row_bits)
                if value > best[0]:
                    best = (value, low, high)
    return best


@kernel
def grow_count(
    table: BitTable, sides: Words, price: Floats, start: Ints, widths: Ints, row_bits: float
) -> tuple[float, Ints, int, int]:
    """The merit, literals and bounds of the best counting rule that extends `start`."""
    bits, bodies, keys = table.columns, np.zeros((1, LONGEST), np.int64), np.zeros(1, np.int64)
    for at in range(len(start)):
        bodies[0, at] = start[at]
    best = (-np.inf, start.copy(), 0, 0)
    rights, wrongs = count(sides[0]), count(sides[1])
    noise = rights * wrongs / max(1, rights + wrongs) ** 2
    improved = max(len(start), 4)
    for size in range(len(start), LONGEST):
        width = widths[min(size, 1)]
        ranks, entries = np.zeros(width), np.zeros((width, 3), np.int64)
        for node in range(len(keys)):
            body = bodies[node, :size]
            masks = levels(bits, sides, body)
            sizes, spent, purity = np.zeros(len(masks), np.int64), 0.0, 0.0
            for m in range(len(masks)):
                sizes[m] = count(masks[m])
            for m in range(0, len(masks), 2):
                purity += sizes[m] ** 2 / (sizes[m] + sizes[m + 1] + 1e-9)
            for literal in body:
                spent += price[literal]
            value, low, high = _best_bounds(sizes, spent, row_bits)
            if value > best[0]:
                best, improved = (value, body.copy(), low, high), max(size, improved)
            after = _purities(tally(table, masks), sizes)
            for literal in body:
                after[0, literal >> 1] = after[1, literal >> 1] = 0
            for literal in range(2 * len(bits)):
                rank = after[literal & 1, literal >> 1] - 0.01 * noise * price[literal]
                if rank > ranks[-1] and (rank > purity + noise or not size):
                    key = keys[node] + scramble(literal >> 1) * (1 - 2 * (literal & 1))
                    offer(ranks, entries, rank, abs(key), node, literal)
        kept = 0
        while kept < width and ranks[kept] > 0:
            kept += 1
        if not kept or size > improved + 1:
            break
        parents, old_keys = bodies, keys
        bodies, keys = np.zeros((kept, LONGEST), np.int64), np.zeros(kept, np.int64)
        for at in range(kept):
            node, literal = entries[at, 1], entries[at, 2]
            for place in range(size):
                bodies[at, place] = parents[node, place]
            bodies[at, size] = literal
            keys[at] = old_keys[node] + scramble(literal >> 1) * (1 - 2 * (literal & 1))
    return best


@kernel
def _purities(shared: Ints, sizes: Ints) -> Floats:
    """(2, concepts): Gini purity of the count once a concept, or its negation, is counted too."""
    purity = np.zeros((2, shared.shape[1]))
    for m in range(0, len(sizes) + 2, 2):
        here, below = min(m, len(sizes) - 2), max(m - 2, 0)
        stays, rises = 1.0 * (m < len(sizes)), 1.0 * (m > 0)
        rights = stays * sizes[here] + rises * sizes[below]
        rows = rights + stays * sizes[here + 1] + rises * sizes[below + 1]
        for c in range(shared.shape[1]):
            right = stays * shared[here, c] + rises * (sizes[below] - shared[below, c])
            wrong = stays * shared[here + 1, c] + rises * (sizes[below + 1] - shared[below + 1, c])
            purity[1, c] += right * right / (right + wrong + 1e-9)
            purity[0, c] += (rights - right) ** 2 / (rows - right - wrong + 1e-9)
    return purity
