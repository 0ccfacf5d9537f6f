"""Take an exact concept out of real inputs: delete its words, or give its column other values."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from neurosym.core.arrays import Ints
from neurosym.core.columns import find_column, match_name
from neurosym.core.definitions import Definition, WordTest
from neurosym.data.frames import Row, Table
from neurosym.data.samples import Samples
from neurosym.data.word_lists import erased, text_sides

Altered = Row | str | tuple[str, ...]


class Alterations:
    """Makes the counterparts of samples that lack one concept, and are otherwise the same."""

    def __init__(self, samples: Samples, seed: int) -> None:
        self._samples, self._rng = samples, np.random.default_rng(seed)
        self._table = samples.source if isinstance(samples.source, Table) else None

    @cached_property
    def _sides(self) -> list[list[str]]:
        return text_sides(self._samples)

    def can_remove(self, definition: Definition) -> bool:
        """False for a column that describes the inputs, and is not one of them."""
        if isinstance(definition, WordTest):
            return bool(self._sides)
        return self._table is not None and bool(match_name(self._table.frame, definition.column))

    def without(self, definition: Definition, rows: Ints, lacking: Ints) -> Sequence[Altered]:
        """The samples at `rows`. A column takes its values from the samples `lacking` it."""
        if isinstance(definition, WordTest):
            sides = [
                [erased(definition.words, texts[row]) for row in rows]
                if definition.side in (None, side)
                else [texts[row] for row in rows]
                for side, texts in enumerate(self._sides)
            ]
            return sides[0] if len(sides) == 1 else list(zip(*sides, strict=True))
        frame = self._frame
        column = find_column(frame, definition.column)
        group = self._groups.get(column, [column])
        own, donors = frame.iloc[rows].reset_index(drop=True), self._rng.choice(lacking, len(rows))
        for name in group:
            own[name] = frame[name].iloc[donors].reset_index(drop=True)
        table = Table(own)
        return [table[at] for at in range(len(table))]

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """A copy keeps columns of one type together, so its rows are quick to take."""
        frame: pd.DataFrame = self._samples.source.frame.iloc[self._samples.rows].copy()
        return frame

    @cached_property
    def _groups(self) -> dict[Hashable, list[Hashable]]:
        return one_hot_groups(self._samples.source.frame)


def one_hot_groups(frame: pd.DataFrame) -> dict[Hashable, list[Hashable]]:
    """For each one-hot column, all the columns of its category. They only change together.

    They start alike, as `sex_Male` and `sex_Female` do, and no row has two of them set.
    """
    by_prefix: dict[str, list[Hashable]] = defaultdict(list)
    for name, cells in frame.items():
        if cells.dtype.kind in "biuf" and cells.nunique() == 2:
            for mark in re.finditer(r"[\W_]", str(name)):
                by_prefix[str(name)[: mark.end()]].append(name)
    groups: dict[Hashable, list[Hashable]] = {}
    for prefix in sorted(by_prefix, key=len):
        names = [name for name in by_prefix[prefix] if name not in groups]
        if len(names) > 1 and (frame[names] == frame[names].max()).sum(axis=1).max() == 1:
            groups |= dict.fromkeys(names, names)
    return groups
