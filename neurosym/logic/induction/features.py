"""Turn a raw table into Boolean concepts: flags as they are, categories, cuts and gaps."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import floor, log10
from typing import TYPE_CHECKING

import numpy as np

from neurosym.core.arrays import Floats, Words, pack
from neurosym.core.columns import (
    Column,
    ColumnTest,
    Relation,
    RowNumbers,
    are_truths,
    quoted_tests,
    spelled,
    usual_spellings,
)
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts

if TYPE_CHECKING:
    import pandas as pd

MOST_CUTS = 32
MOST_CATEGORIES = 256
"""Of a column with more, only the commonest are tested."""
_FEW_NUMBERS = 8
"""A column with no more whole numbers than this may be coding categories."""
_CHUNK_CELLS = 1 << 25
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)")


@dataclass(frozen=True)
class Features:
    """A table's concepts, and how each was read."""

    facts: Facts
    tests: dict[str, ColumnTest] = field(default_factory=dict)
    """By concept. The others are Boolean columns."""
    numbers: dict[str, Floats] = field(default_factory=dict)
    """The raw values of the columns that are cut."""
    notes: tuple[str, ...] = ()


def table_features(frame: pd.DataFrame, positions: Sequence[int], knowledge: str) -> Features:
    """The concepts of the columns at `positions`, with any tests that `knowledge` quotes."""
    if not len(frame):
        raise InputError("The table has no rows.")
    names = [str(label) for label in frame.columns.tolist()]
    flags = dict(_flag_columns(frame, positions))
    concepts: list[str] = []
    bits: list[Words] = []
    tests, numbers, idle = {}, {}, []
    for at in positions:
        if at in flags:
            concepts.append(names[at])
            bits.append(flags[at])
            continue
        column = Column(names[at], frame.iloc[:, at])
        if _is_boolean(column):
            concepts.append(column.name)
            bits.append(pack(column.truth()[:, None])[0])
        found = list(dict.fromkeys([*_tests(column), *quoted_tests(column.name, knowledge)]))
        for test in found:
            concepts.append(test.concept)
            bits.append(pack(test.passes(column)[:, None])[0])
            tests[test.concept] = test
        if any(test.relation in (">", "<=") for test in found):
            numbers[column.name] = column.numbers()
        if not found and len(column.levels or ()) > 2:
            idle.append(column.name)
    if len(set(concepts)) < len(concepts):
        twice = (name for name, count in Counter(concepts).items() if count > 1)
        raise InputError(f"These column names are used twice: {listing(twice)}.")
    packed = np.array(bits, np.uint64).reshape(len(bits), -(-len(frame) // 64))
    notes = (f"Left out, since their values hardly repeat: {listing(idle)}.",) if idle else ()
    return Features(Facts(RowNumbers(len(frame)), tuple(concepts), packed), tests, numbers, notes)


def _flag_columns(frame: pd.DataFrame, positions: Sequence[int]) -> Iterator[tuple[int, Words]]:
    """Columns of Booleans, or of 0 and 1, packed many at a time."""
    kinds = frame.dtypes.tolist()
    step = max(8, _CHUNK_CELLS // len(frame))
    for kind in set(kinds):
        if not isinstance(kind, np.dtype) or kind.kind not in "biuf":
            continue
        alike = [at for at in positions if kinds[at] == kind]
        for chunk in (alike[start : start + step] for start in range(0, len(alike), step)):
            adjacent = chunk[-1] - chunk[0] == len(chunk) - 1
            values = frame.iloc[:, slice(chunk[0], chunk[-1] + 1) if adjacent else chunk].to_numpy()
            if kind.kind == "b":
                yield from zip(chunk, pack(values), strict=True)
                continue
            ones, set_ = pack(values == 1), pack(values != 0)
            yield from ((chunk[at], ones[at]) for at in np.flatnonzero((ones == set_).all(axis=1)))


def _is_boolean(column: Column) -> bool:
    if column.levels is None:
        return bool(((column.values == 0) | (column.values == 1) | column.missing()).all())
    return are_truths(column.levels)


def _tests(column: Column) -> Iterator[ColumnTest]:
    name, gaps = column.name, column.missing()
    if _is_boolean(column):
        if gaps.any():
            yield ColumnTest(f"{name} is false", name, "false")
    elif (values := _numbers(column)) is not None:
        distinct, counts = np.unique(values[~gaps], return_counts=True)
        if 2 < len(distinct) <= _FEW_NUMBERS and (distinct == np.round(distinct)).all():
            for value in map(spelled, distinct):
                yield ColumnTest(f"{name} = {value}", name, "=", value)
        below = np.arange(len(distinct) - 1)
        if len(below) > MOST_CUTS:
            marks = np.linspace(0, counts.sum(), MOST_CUTS + 2)[1:-1]
            below = np.unique(np.searchsorted(counts.cumsum(), marks).clip(0, below[-1]))
        for at in below:
            yield cut_test(name, ">", distinct[at], distinct[at + 1])
        for at in below if gaps.any() else ():
            yield cut_test(name, "<=", distinct[at], distinct[at + 1])
    elif column.levels:
        counts = np.bincount(column.values[~gaps])
        usual = usual_spellings(column.levels, counts)
        merged: Counter[str] = Counter()
        for level, rows in zip(usual or column.levels, counts.tolist(), strict=True):
            merged[level] += rows
        for level, rows in sorted(merged.most_common(MOST_CATEGORIES)):
            if rows > 1 or len(merged) <= _FEW_NUMBERS:
                yield ColumnTest(f"{name} = {level}", name, "=" if usual else "==", level)
    if gaps.any():
        yield ColumnTest(f"{name} is missing", name, "missing")


def _numbers(column: Column) -> Floats | None:
    """A column's numbers, unless it holds text or is declared categorical."""
    if column.categorical or column.levels is None:
        return None if column.categorical else column.values
    words = list(islice((level for level in column.levels if not _NUMBER.fullmatch(level)), 4))
    if words and len(words) < 4 and len(column.levels) > 20:
        raise InputError(
            f"Column {column.name!r} holds numbers, but also {listing(words)}. Correct or empty "
            "those cells, or forbid the column."
        )
    return None if words else column.numbers()


def cut_test(column: str, relation: Relation, below: float, above: float) -> ColumnTest:
    """A cut between two values: near the middle, and with as few digits as that allows."""
    below, above = float(below), float(above)
    cut = max(below, -1e308) if below > -np.inf or above == np.inf else above - abs(above) - 1
    if np.isfinite(gap := above - below) and not (gap == 1 and below.is_integer()):
        middle = below + gap / 2
        for digits in range(-floor(log10(gap)) - 1, -floor(log10(gap)) + 2):
            if abs(round(middle, digits) - middle) <= gap / 4 and round(middle, digits) < above:
                cut = round(middle, digits)
                break
    value = spelled(cut) if abs(cut) < 1e15 else repr(cut)
    return ColumnTest(f"{column} {relation} {value}", column, relation, value)
