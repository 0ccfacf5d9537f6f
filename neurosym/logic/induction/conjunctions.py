"""Kernels that search for one conjunction.

A literal is `2 * concept + negated`. `sides` is (2, words): the rows that a rule would put right,
and those that it would put wrong. `price` is (literals,), in bits. `longest` is `LONGEST` at most.
"""

import numpy as np

from neurosym.core.arrays import Floats, Ints, Words
from neurosym.core.popcount import count, kernel
from neurosym.logic.induction.tallies import BitTable, tally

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
    doubt = np.sqrt(z2 * (right * wrong / (rows + 1e-9) + z2 / 4))
    return float(right + z2 / 2 - doubt) / (rows + z2)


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
def _children(
    right_with: Ints,
    wrong_with: Ints,
    rights: int,
    wrongs: int,
    prior: float,
    price: Floats,
    spent: float,
    row_bits: float,
    most: float,
    strict: bool,
) -> tuple[Floats, Floats, Ints]:
    """For each concept: the merit, the promise and the literal of the child that is purer.

    Promise is 0 where no descendant can pass the merit `most` or, if `strict`, where the child is
    purer only by chance. The loop has no branches, so that it is vectorised.
    """
    concepts = len(right_with)
    values, promise, literals = np.empty(concepts), np.empty(concepts), np.empty(concepts, np.int64)
    spread = strict * 0.5 * rights * wrongs / max(1, rights + wrongs)
    for c in range(concepts):
        lean = float(right_with[c]) * wrongs - float(wrong_with[c]) * rights
        negated = lean < 0
        right = rights - right_with[c] if negated else right_with[c]
        wrong = wrongs - wrong_with[c] if negated else wrong_with[c]
        positive, negative = price[2 * c], price[2 * c + 1]
        cost, rows = negative if negated else positive, right + wrong
        values[c], literals[c] = merit(right, wrong, spent + cost, row_bits), 2 * c + negated
        rise = right / (rows + 1e-9) - prior
        alive = merit(right, 0, spent + 2 * cost, row_bits) > most
        alive &= (wrong > 0) & (wrong < wrongs)
        alive &= lean * lean >= spread * rows * (rights + wrongs - rows) * cost
        promise[c] = alive * (rows * rise * rise * rise + 1e-6 / (1 + spent + cost))
    return values, promise, literals


@kernel
def grow(
    table: BitTable,
    sides: Words,
    price: Floats,
    column: Ints,
    widths: Ints,
    row_bits: float,
    longest: int,
) -> Ints:
    """The conjunction of most merit that a beam search meets.

    `widths` are the beam's at depth one and below. A node passes on only one literal for each
    table `column`, so that neighbouring cuts do not fill the beam.
    """
    bits, masks = table.columns, sides.copy()
    bodies = np.zeros((1, LONGEST), np.int64)
    keys, spent = np.zeros(1, np.int64), np.zeros(1)
    best = bodies[0, :0].copy()
    most = merit(count(sides[0]), count(sides[1]), 0.0, row_bits)
    prior = count(sides[0]) / max(1, count(sides[0]) + count(sides[1]))
    for depth in range(longest):
        shared = tally(table, masks)
        width = widths[min(depth, 1)]
        ranks, entries = np.zeros(width), np.zeros((width, 3), np.int64)
        for node in range(len(keys)):
            rights, wrongs = count(masks[2 * node]), count(masks[2 * node + 1])
            values, promise, literals = _children(
                shared[2 * node],
                shared[2 * node + 1],
                rights,
                wrongs,
                prior,
                price,
                spent[node],
                row_bits,
                most,
                depth > 0,
            )
            top = 0
            for c in range(len(bits)):
                if values[c] > most:
                    most, best = values[c], bodies[node, : depth + 1].copy()
                    best[depth] = literals[c]
                if promise[c] > promise[top]:
                    top = c
                if c + 1 == len(bits) or column[c + 1] != column[c]:
                    if promise[top] > ranks[-1]:
                        key = keys[node] + scramble(literals[top])
                        offer(ranks, entries, promise[top], key, node, literals[top])
                    top = min(c + 1, len(bits) - 1)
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
def climb(
    table: BitTable, sides: Words, price: Floats, start: Ints, row_bits: float, longest: int
) -> Ints:
    """Drop, swap or add one literal at a time while that raises the conjunction's merit.

    Then drop those that split the rows no better than chance could. Where two classes are about as
    common, chance alone gives some literal a lead of many rows, which merit takes for real.
    """
    bits, body, size = table.columns, np.zeros(LONGEST + 1, np.int64), len(start)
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
        shared = tally(table, masks)
        most = merit(count(masks[-2]), count(masks[-1]), spent[size], row_bits) + 1e-7
        leaving, entering = size, -1
        for out in range(min(size + 1, longest)):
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
            break
    while row_bits > 0 and size:
        weakest, least = 0, np.inf
        for out in range(size):
            rest = masks[:2]
            copy(rest, sides)
            for at in range(size):
                if at != out:
                    restrict(rest, bits, body[at])
            rights, wrongs = count(rest[0]), count(rest[1])
            restrict(rest, bits, body[out])
            right, wrong = count(rest[0]), count(rest[1])
            told = _entropy(rights, wrongs) - _entropy(right, wrong)
            told -= _entropy(rights - right, wrongs - wrong) + price[body[out]]
            if told < least:
                weakest, least = out, told
        if least >= 0:
            break
        size -= 1
        body[weakest] = body[size]
    return body[:size].copy()


@kernel
def _entropy(right: int, wrong: int) -> float:
    rows = right + wrong + 1e-9
    return float(-right * np.log2((right + 1e-9) / rows) - wrong * np.log2((wrong + 1e-9) / rows))
