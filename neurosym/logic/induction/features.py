"""Turn a raw table into Boolean concepts: flags as they are, categories, cuts and gaps."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from math import floor, log10
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosym.core.arrays import Floats, Ints, Words, pack
from neurosym.core.columns import (
    INDEX_NAME,
    Column,
    ColumnTest,
    Relation,
    RowNumbers,
    are_truths,
    quoted_tests,
    spelled,
    usual_spellings,
)
from neurosym.core.dates import time_between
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
    numbers: dict[str, Column] = field(default_factory=dict)
    """The columns that are cut."""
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
        if _numbers_the_rows(column):
            idle.append(column.name)
            continue
        if _is_boolean(column):
            concepts.append(column.name)
            bits.append(pack(column.truth()[:, None])[0])
        found = list(dict.fromkeys([*_tests(column), *quoted_tests(column.name, knowledge)]))
        for test in found:
            concepts.append(test.concept)
            bits.append(pack(test.passes(column)[:, None])[0])
            tests[test.concept] = test
        if any(test.relation in (">", "<=") for test in found):
            numbers[column.name] = column
        if not found and len(column.levels or ()) > 2:
            idle.append(column.name)
    if len(set(concepts)) < len(concepts):
        twice = (name for name, count in Counter(concepts).items() if count > 1)
        raise InputError(f"These column names are used twice: {listing(twice)}.")
    packed = np.array(bits, np.uint64).reshape(len(bits), -(-len(frame) // 64))
    notes = tuple(frame.attrs.get("notes", ()))
    notes += (f"Left out, since their values hardly repeat: {listing(idle)}.",) if idle else ()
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


def _numbers_the_rows(column: Column) -> bool:
    named = INDEX_NAME.fullmatch(column.name) or column.name.lower() in ("id", "index")
    whole = column.levels is None and column.values.dtype.kind in "iu"
    return bool(named and whole and len(np.unique(column.values)) == len(column.values) > 2)


def _tests(column: Column) -> Iterator[ColumnTest]:
    name, gaps = column.name, column.missing()
    if _is_boolean(column):
        if gaps.any():
            yield ColumnTest(f"{name} is false", name, "false")
    elif (values := _ordered(column)) is not None:
        distinct, counts = np.unique(values[~gaps], return_counts=True)
        if _are_codes(column.levels or (), len(distinct)):
            yield from _categories(column)
        elif 2 < len(distinct) <= _FEW_NUMBERS and _are_whole(column, distinct):
            for value in map(spelled, distinct):
                yield ColumnTest(f"{name} = {value}", name, "=", value)
        relations: tuple[Relation, ...] = (">", "<=") if gaps.any() else (">",)
        for relation, at in product(relations, _grid(counts)):
            yield cut_test(column, relation, distinct[at], distinct[at + 1])
    else:
        yield from _categories(column)
    if gaps.any():
        yield ColumnTest(f"{name} is missing", name, "missing")


def _grid(counts: Ints) -> Ints:
    """The distinct values above which to cut: quantiles, in which no one value counts for many."""
    if len(counts) <= MOST_CUTS + 1:
        return np.arange(len(counts) - 1)
    shares = np.minimum(counts, counts.sum() / MOST_CUTS).cumsum()
    marks = np.linspace(0, shares[-1], MOST_CUTS + 2)[1:-1]
    below: Ints = np.unique(np.searchsorted(shares, marks).clip(0, len(counts) - 2))
    return below


def _categories(column: Column) -> Iterator[ColumnTest]:
    if not column.levels:
        return
    counts = np.bincount(column.values[~column.missing()])
    usual = usual_spellings(column.levels, counts)
    merged: Counter[str] = Counter()
    for level, rows in zip(usual or column.levels, counts.tolist(), strict=True):
        merged[level] += rows
    for level, rows in sorted(merged.most_common(MOST_CATEGORIES)):
        if rows > 1 or len(merged) <= _FEW_NUMBERS:
            yield ColumnTest(f"{column.name} = {level}", column.name, "=" if usual else "==", level)


def _are_codes(levels: Sequence[str], numbers: int) -> bool:
    """Whether texts say more than the numbers that they spell, as `007` does beside `7`."""
    return len(levels) > numbers or any(re.fullmatch(r"0\d+(\.\d+)?", text) for text in levels)


def _are_whole(column: Column, distinct: Floats) -> bool:
    plain = column.ordered is not None and column.ordered[1] == "number"
    return plain and bool((distinct == np.round(distinct)).all())


def _ordered(column: Column) -> Floats | None:
    """A column's numbers or times, unless it holds words or is declared categorical."""
    if column.categorical:
        return None
    if column.ordered:
        return column.ordered[0]
    levels = column.levels or ()
    words = list(islice((level for level in levels if not _NUMBER.fullmatch(level)), 4))
    if len(words) < 4 and len(levels) > 20:
        raise InputError(
            f"Column {column.name!r} holds numbers, but also {listing(words)}. Correct or empty "
            "those cells, or forbid the column."
        )
    return None


def cut_test(column: Column, relation: Relation, below: Any, above: Any) -> ColumnTest:
    """A cut between two of a column's values."""
    if column.ordered and (scale := column.ordered[1]) != "number":
        value = time_between(below, above, scale)
    elif isinstance(below, np.integer) and max(abs(int(below)), abs(int(above))) >= 10**15:
        value = str(below)
    else:
        value = _number_between(float(below), float(above))
    return ColumnTest(f"{column.name} {relation} {value}", column.name, relation, value)


def _number_between(below: float, above: float) -> str:
    """Near the middle, and with as few digits as that allows."""
    cut = max(below, -1e308) if below > -np.inf or above == np.inf else above - abs(above) - 1
    if np.isfinite(gap := above - below) and not (gap == 1 and below.is_integer()):
        middle = below + gap / 2
        for digits in range(-floor(log10(gap)) - 1, -floor(log10(gap)) + 2):
            if abs(round(middle, digits) - middle) <= gap / 4 and round(middle, digits) < above:
                cut = round(middle, digits)
                break
    return spelled(cut) if abs(cut) < 1e15 else repr(cut)
