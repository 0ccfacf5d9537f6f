"""Where the errors are: counts by class, by concept and by column. `query` gives each count too.

A slice says that errors are commoner somewhere. It does not say that the network uses the concept.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from neurosym.core import stats
from neurosym.core.arrays import Array, Bools, Floats, Ints
from neurosym.core.asp import cell_term, term
from neurosym.core.columns import ColumnTest
from neurosym.core.stats import Interval
from neurosym.debugger.estimates import share
from neurosym.debugger.scored import Scored
from neurosym.display.findings import slice_sentence

MOST_SLICES = 300
MOST_VALUES = 20
"""A column of whole numbers with more values is cut at its median. Of text, these are sliced."""
NEAR_MISS = 0.05
"""A slice within one class is listed from this p-value, before the correction for their number."""


@dataclass(frozen=True)
class Slice:
    """The errors with and without a concept, or a column's value."""

    concept: str | None
    column: str | None
    value: str | None
    """Such as `= B` or `> 40`."""
    label: str | None
    """The class within which samples are compared, or None for all of them."""
    size: int
    errors: int
    rate: Interval
    other_size: int
    other_errors: int
    other_rate: Interval
    significant: bool
    """The rates differ, at 5% over all the slices that were tried. Otherwise it is a near miss."""
    goal: str
    """For `query`: its answers are the `errors`."""

    def __str__(self) -> str:
        return slice_sentence(asdict(self))


@dataclass(frozen=True)
class ClassAccuracy:
    """How the samples of one label fare."""

    name: str
    size: int
    errors: int
    accuracy: Interval


@dataclass(frozen=True)
class Confusion:
    """One cell of the confusion matrix."""

    label: str
    predicted: str
    count: int


class Condition(NamedTuple):
    """A concept or a column's value, and how `query` writes it."""

    concept: str | None
    column: str | None
    value: str | None
    literal: str


def class_accuracies(scored: Scored) -> tuple[ClassAccuracy, ...]:
    """The worst class first."""
    found = []
    for output in np.unique(scored.targets).tolist():
        own = scored.targets == output
        right = scored.right[own]
        accuracy = share(right, scored.clusters[own])
        found.append(
            ClassAccuracy(scored.classes[output], len(right), int((~right).sum()), accuracy)
        )
    return tuple(sorted(found, key=lambda one: one.accuracy.value))


def confusion(scored: Scored, predicted: Array) -> tuple[Confusion, ...]:
    """The cells that are not empty, largest first. `predicted` is by name, as in the facts."""
    cells = Counter(zip(scored.targets.tolist(), predicted.astype(str).tolist(), strict=True))
    return tuple(
        Confusion(scored.classes[output], name, count)
        for (output, name), count in cells.most_common()
    )


def find_slices(scored: Scored, hidden: object, unmatched: Sequence[str]) -> tuple[Slice, ...]:
    """Every condition over all classes, and within a class where it comes near to mattering.

    The surest come first. The `hidden` column is left out, and `unmatched` labels are not scored.
    """
    conditions, table = conditions_of(scored, hidden)
    outputs = np.unique(scored.targets).tolist()
    scopes = [None, *outputs] if len(outputs) > 1 else [None]
    within = [np.ones(len(scored), bool) if k is None else scored.targets == k for k in scopes]
    p = np.stack([_p_values(table[at], ~scored.right[at], scored.clusters[at]) for at in within])
    tried = np.isfinite(p)
    significant = np.zeros(p.shape, bool)
    significant[tried] = stats.holm(p[tried]) < 0.05
    listed = np.flatnonzero(tried & ((p < NEAR_MISS) | (np.arange(len(p)) == 0)[:, None]))
    others = "".join(f", L != {term(str(label))}" for label in unmatched)

    def described(scope: int, at: int) -> Slice:
        *about, literal = conditions[at]
        label = None if (output := scopes[scope]) is None else scored.classes[output]
        which, rest = ("L", others) if label is None else (term(label), "")
        sides = within[scope] & table[:, at], within[scope] & ~table[:, at]
        with_it, without = (
            (len(wrong), int(wrong.sum()), share(wrong, scored.clusters[rows]))
            for rows in sides
            for wrong in [~scored.right[rows]]
        )
        goal = f"{literal}, label(S,{which}), not predicted(S,{which}){rest}"
        concept, column, value = about
        return Slice(
            concept, column, value, label, *with_it, *without, bool(significant[scope, at]), goal
        )

    surest = listed[np.argsort(p.ravel()[listed], kind="stable")][:MOST_SLICES]
    return tuple(described(*divmod(int(at), len(conditions))) for at in surest)


def conditions_of(scored: Scored, hidden: object) -> tuple[list[Condition], Bools]:
    """The concepts and the columns' values, and (samples, conditions): where each holds."""
    found = list(_column_conditions(scored, hidden))
    names = compress(scored.bank.names, ~scored.is_degree)
    conditions = [Condition(c, None, None, f"holds(S,{term(c)})") for c in names]
    conditions += [condition for condition, _ in found]
    return conditions, np.column_stack([scored.holds[:, ~scored.is_degree], *(m for _, m in found)])


def _p_values(table: Bools, wrong: Bools, clusters: Ints) -> Floats:
    """Two-sided, that errors fall on either side of each column by its size. NaN with one side.

    Counts are divided by the size of a typical cluster, as if its samples always erred together.
    """
    size = np.square(np.bincount(clusters)).sum() / len(clusters)
    part, inside = table.mean(0), table[wrong].sum(0) / size
    outside = wrong.sum() / size - inside + 1e-12
    more = betainc(inside + 1e-12, outside + 1, part)
    fewer = betainc(outside, inside + 1, 1 - part)
    return np.where((part > 0) & (part < 1), (2 * np.minimum(more, fewer)).clip(0, 1), np.nan)


def further_columns(scored: Scored, hidden: object) -> Iterator[tuple[str, pd.Series]]:
    """A manifest's columns of plain values, less those that concepts are read from."""
    tests = (concept.definition for concept in scored.bank)
    taken = {test.column for test in tests if isinstance(test, ColumnTest)}
    for name, cells in () if scored.samples.columns is None else scored.samples.columns.items():
        nested = cells.dtype == object and not cells.map(pd.api.types.is_hashable).all()
        if name != hidden and str(name) not in taken and not nested:
            yield str(name), cells


def _column_conditions(scored: Scored, hidden: object) -> Iterator[tuple[Condition, Bools]]:
    for name, cells in further_columns(scored, hidden):
        counts, atom = cells.value_counts(), f"column(S,{term(name)}"
        values = list(map(cell_term, counts.index.tolist()))
        if len(values) > MOST_VALUES and all(isinstance(value, int) for value in values):
            numbers = cells.astype(float)
            cut = int(numbers.median())
            member = (numbers > cut).to_numpy()
            yield Condition(None, name, f"> {cut}", f"{atom},V), V > {cut}"), member
            continue
        for cell, value in list(zip(counts.index, values, strict=True))[:MOST_VALUES]:
            if counts[cell] > 1 and (len(values) <= MOST_VALUES or cells.dtype.kind != "f"):
                member = (cells == cell).fillna(False).to_numpy(bool)
                yield Condition(None, name, f"= {value}", f"{atom},{term(value)})"), member
