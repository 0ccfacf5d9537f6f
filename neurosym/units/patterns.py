"""Concept labels as the distinct patterns that occur in them.

Millions of pixels show only some thousands of combinations of concepts. A formula has one value
on each combination, so its IoU with a unit follows from two counts a pattern: how many pixels
have it, and on how many of those the unit is active. The search never sees a pixel.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from neurosym.core.arrays import Bools, Ints, Words, pack
from neurosym.core.errors import InputError, listing

VOID = -1
"""In place of a pattern, where a pixel takes no part."""


class Patterns(NamedTuple):
    """A sparse Boolean table, by rows and by columns.

    The first columns are the concepts. Then comes one for each group of concepts that are
    unlabelled together, set in the rows where they are, and last a column for all rows.
    """

    starts: Ints
    columns: Ints
    """The columns of row r are `columns[starts[r] : starts[r + 1]]`. The last is left out."""
    bits: Words
    """(columns, words)."""
    unlabelled: Ints
    """(concepts,): the column that says where each is unlabelled."""
    stratum: Ints
    """(rows,): rows of one stratum have the same concepts unlabelled."""
    lacks: Bools
    """(strata, concepts): which those are."""


@dataclass(frozen=True, eq=False)
class Labelling:
    """Which concepts hold at each position of each sample."""

    names: tuple[str, ...]
    patterns: Patterns
    index: Ints
    """(samples, height, width): a row of `patterns`, or `VOID`. A plain table has 1 x 1."""

    def counts(self, chosen: Bools) -> Ints:
        """(rows,): how many positions of the chosen samples have each pattern."""
        counts = np.zeros(len(self.patterns.stratum) + 1, np.int64)
        rows = np.flatnonzero(chosen)
        for part in np.array_split(rows, 1 + len(rows) * self.index[0].size // 2**21):
            counts += np.bincount(self.index[part].ravel() - VOID, minlength=len(counts))
        return counts[1:]


def make_patterns(present: Any, stratum: Ints, lacks: Bools) -> Patterns:
    """From a sparse (rows, concepts) table that is false wherever a concept is unlabelled."""
    rows, concepts = present.shape
    groups, group = np.unique(lacks, axis=1, return_inverse=True)
    table = sparse.hstack([present, sparse.csr_array(groups)[stratum]], format="csr", dtype=bool)
    table.eliminate_zeros()
    bits = np.zeros((table.shape[1] + 1, -(-rows // 64)), np.uint64)
    row, column = table.nonzero()
    np.bitwise_or.at(bits, (column, row // 64), np.uint64(1) << (row % 64).astype(np.uint64))
    bits[-1] = pack(np.ones((rows, 1), bool))[0]
    return Patterns(
        table.indptr.astype(np.int64),
        table.indices.astype(np.uint32),
        bits,
        concepts + group.astype(np.int64),
        stratum.astype(np.int64),
        np.ascontiguousarray(lacks),
    )


def label_samples(table: Any, names: Sequence[str]) -> Labelling:
    """From a (samples, concepts) table, dense or sparse, in which NaN is unlabelled."""
    if np.ndim(table) != 2 or np.shape(table)[1] != len(names) or not len(names):
        raise InputError(f"{len(names)} concepts do not fit a table of {np.shape(table)}.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"These concept names are used twice: {listing(twice)}.")
    rows = np.shape(table)[0]
    lacks, stratum = np.zeros((1, len(names)), bool), np.zeros(rows, np.int64)
    if not sparse.issparse(table):
        table = np.asarray(table)
        if table.dtype.kind == "f" and np.isnan(table).any():
            lacks, stratum = np.unique(np.isnan(table), axis=0, return_inverse=True)
        table = table if table.dtype == bool else table >= 0.5
    patterns = make_patterns(sparse.csr_array(table), stratum, lacks)
    index = np.arange(rows, dtype=np.int32).reshape(-1, 1, 1)
    return Labelling(tuple(map(str, names)), patterns, index)
