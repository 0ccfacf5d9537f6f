"""Find rows that are copies of each other, as oversampling or a join leaves them.

Equal rows are not always copies: with few columns they recur by chance, and will in fresh data too.
Rows that recur by chance have near neighbours, and copies do not.
"""

import numpy as np

from neurosym.core.arrays import Ints, Words
from neurosym.core.popcount import kernel, popcount
from neurosym.logic.induction.features import Features

_SCREENED = 48
"""Concepts that are looked at first. They tell apart nearly all rows of most wide tables."""
_PARTS = 4
_FEW_REPEATS = 0.02
_TYPICAL = 0.2
"""A row that makes up this share of its class is what the class looks like, and no copy."""


def copied_rows(features: Features, classes: Ints) -> Ints | None:
    """A number for each row that it shares with its copies, or None if there are hardly any."""
    facts, rows = features.facts, len(classes)
    plain = [
        at
        for at, name in enumerate(facts.concepts)
        if name not in features.tests or features.tests[name].column not in features.numbers
    ]
    if _hardly_repeat(_hashed(facts.bits[plain[:: len(plain) // _SCREENED + 1]], rows)):
        return None
    parts = _part_hashes(features, plain)
    if _hardly_repeat(whole := parts.sum(axis=0)):
        return None
    _, first, member, counts = np.unique(whole, True, True, True)
    repeated = (counts > 1) & (counts < _TYPICAL * np.bincount(classes)[classes[first]])
    alone = []
    for part in parts:
        _, place, neighbours = np.unique((whole - part)[first], False, True, True)
        alone.append(np.count_nonzero(repeated & (neighbours[place] == 1)))
    if np.mean(alone) <= np.count_nonzero(repeated) / 2:
        return None
    return np.where(repeated[member], member, -1 - np.arange(rows))


def _part_hashes(features: Features, plain: list[int]) -> Ints:
    """(parts, rows): a hash of each row's cells in each quarter of the columns."""
    facts, rng = features.facts, np.random.default_rng(0)
    by_column: dict[str, list[int]] = {}
    for at in plain:
        test = features.tests.get(name := facts.concepts[at])
        by_column.setdefault(test.column if test else name, []).append(at)
    columns = [*by_column, *features.numbers]
    parts = np.zeros((max(1, min(_PARTS, len(columns))), len(facts)), np.int64)
    for place, name in enumerate(columns):
        part = parts[place * len(parts) // len(columns)]
        if name in by_column:
            part += _hashed(facts.bits[by_column[name]], len(facts), place)
            continue
        distinct, codes = np.unique(features.numbers[name].values, return_inverse=True)
        if len(distinct) < len(facts) or distinct.dtype.kind == "f":  # Else it numbers the rows.
            part += rng.integers(2**62, size=len(distinct))[codes]
    return parts


def _hardly_repeat(hashes: Ints) -> bool:
    return bool(np.count_nonzero(np.diff(np.sort(hashes)) == 0) <= _FEW_REPEATS * len(hashes))


def _hashed(bits: Words, rows: int, seed: int = 0) -> Ints:
    return _sums(bits, np.random.default_rng([1, seed]).integers(2**62, size=len(bits)))[:rows]


@kernel
def _sums(bits: Words, keys: Ints) -> Ints:
    """For each row, the sum of the keys of the concepts that hold in it."""
    sums, one = np.zeros(64 * bits.shape[1], np.int64), np.uint64(1)
    for w in range(bits.shape[1]):
        for c in range(len(bits)):
            word = bits[c, w]
            while word:
                sums[64 * w + popcount(~word & (word - one))] += keys[c]
                word &= word - one
    return sums
