"""Concepts from a table's columns: flags and categories as they are, and numbers at cut points."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from neurosym.concepts.detection import Observed
from neurosym.concepts.methods.defined import defined_concepts
from neurosym.core.arrays import Ints, evenly
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.columns import Column, ColumnTest, find_column, quoted_tests
from neurosym.data.frames import Table
from neurosym.data.samples import Samples
from neurosym.logic.induction import induce
from neurosym.logic.induction.features import Features, table_features

MOST_VALUES = 12
"""A manifest's column with more values than this becomes concepts only when it is asked for."""
MOST_CUTS = 3
_MOST_ROWS = 5000
_BOOKKEEPING = {"split", "fold", "set", "subset", "partition"}


def input_columns(samples: Samples) -> list[Hashable]:
    """The columns that the model reads, if it is a model of a table."""
    return list(samples.source.frame) if isinstance(samples.source, Table) else []


def describing_columns(samples: Samples, keep_together: str | None) -> list[Hashable]:
    """A manifest's flags and categories, but for those that give the label away."""
    if samples.columns is None or samples.labels is None or isinstance(samples.source, Table):
        return []
    found, labels = [], np.unique(samples.labels, axis=0, return_inverse=True)[1].ravel()
    for name, cells in samples.columns.items():
        if str(name).casefold() in _BOOKKEEPING or name == samples.cluster_column(keep_together):
            continue
        with suppress(TypeError):  # Its cells are lists.
            codes = pd.factorize(cells)[0]
            values, pairs = len(set(codes)), len(set(zip(codes, labels, strict=True)))
            if 1 < values <= MOST_VALUES and pairs > max(values, labels.max() + 1):
                found.append(name)
    return found


def column_concepts(
    seen: Observed, columns: Sequence[Hashable], tap: Tap, seed: int, knowledge: str = ""
) -> ConceptBank:
    """Exact concepts for these columns of the data, and for any tests that `knowledge` quotes."""
    if not columns or (table := seen.captured.samples.columns) is None:
        return ConceptBank(())
    frame, predicted = table[list(columns)], seen.captured.predicted
    features = table_features(frame, range(len(columns)), knowledge)
    tests = {
        name: features.tests.get(name) or ColumnTest(name, name, "true")
        for name in features.facts.concepts
        if name not in features.tests or features.tests[name].relation not in (">", "<=")
    }
    cuts = _cuts(frame, features, predicted, seed)
    cuts += [test for name in frame for test in quoted_tests(str(name), knowledge)]
    tests |= {_name(test, frame): test for test in cuts}
    place = {str(name): at for at, name in enumerate(frame)}
    ordered = sorted(tests.items(), key=lambda entry: place[entry[1].column])
    return defined_concepts(seen, dict(ordered), tap, seed)


def _name(test: ColumnTest, frame: pd.DataFrame) -> str:
    """A flag that was standardised, or written as -1 and 1, still goes by its own name."""
    cells = frame[next(name for name in frame if str(name) == test.column)]
    flag = cells.dtype.kind in "if" and cells.nunique() == 2 and cells.min() < 0 < cells.max()
    return test.column if flag and test.relation == ">" else test.concept


def _cuts(frame: pd.DataFrame, features: Features, predicted: Ints, seed: int) -> list[ColumnTest]:
    """The cuts that rules for the predictions need, and one for each column that they leave out."""
    rows = evenly(np.arange(len(frame)), _MOST_ROWS)
    needed: Sequence[ColumnTest] = ()
    frame, predicted = frame.iloc[rows], predicted[rows]
    if features.numbers and len(set(predicted)) > 1:
        target = max(map(str, frame), key=len) + " predicted"
        table = frame.assign(**{target: predicted})
        needed = induce(table, target, held_out=table, seed=seed).tests
    cuts = []
    for name in features.numbers:
        column = Column(name, frame[find_column(frame, name)])
        used, grid = (
            [test for test in tests if test.column == name and test.relation in (">", "<=")]
            for tests in (needed, features.tests.values())
        )
        if not column.missing().any():  # Then each `<=` is just a `>` turned round.
            used = [ColumnTest(f"{name} > {test.value}", name, ">", test.value) for test in used]
        cuts += _most_telling(used or grid, column, predicted, MOST_CUTS if used else 1)
    return sorted(cuts, key=lambda test: (len(test.value), test.value))


def _most_telling(
    tests: Sequence[ColumnTest], column: Column, predicted: Ints, count: int
) -> list[ColumnTest]:
    """One cut at a time, each leaving the predictions purest. Of equals, the evenest wins."""
    left, chosen = {test: test.passes(column) for test in tests}, list[ColumnTest]()
    classes, ranges = np.unique(predicted, return_inverse=True)[1], np.zeros(len(predicted), int)

    def purity(test: ColumnTest) -> float:
        counts = np.zeros((2 ** (len(chosen) + 1), classes.max() + 1))
        np.add.at(counts, (2 * ranges + left[test], classes), 1)
        return float(
            (np.square(counts).sum(1) / counts.sum(1).clip(1)).sum() + 10 * left[test].var()
        )

    while left and len(chosen) < count:
        chosen.append(max(left, key=purity))
        ranges = 2 * ranges + left.pop(chosen[-1])
    return chosen
