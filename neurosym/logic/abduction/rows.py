"""One sample, however the caller holds it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from neurosym.core.arrays import Array, Floats, Ints
from neurosym.core.asp import Atom
from neurosym.core.columns import ColumnTest, as_frame, quoted_tests, table_facts
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts
from neurosym.core.theory import Theory
from neurosym.logic.knowledge.base import Knowledge

if TYPE_CHECKING:
    import pandas as pd

RowLike: TypeAlias = (
    "Facts | Mapping[Any, Any] | pd.Series[Any] | pd.DataFrame | Sequence[float] | Array"
)
"""Facts from which a sample is named; one row of a table; or, for a linear head, its values."""

_BOOLEAN = bool | int | float | np.bool_ | np.number


class ConceptRow(NamedTuple):
    """A sample's concepts, and what else is known of it."""

    values: dict[str, bool]
    probability: Mapping[str, float] = {}
    """That each concept holds, where detectors said so."""
    name: str | None = None
    predicted: Hashable | None = None
    label: Hashable | None = None
    atoms: tuple[Atom, ...] = ()
    keys: Mapping[str, Hashable] = {}
    """The caller's own name for a concept, where that is not text."""
    tests: tuple[ColumnTest, ...] = ()
    """Tests on the row's columns that the knowledge names and the theory does not."""

    def sureness(self, concept: str) -> float:
        """The probability of the value that was seen."""
        probability = self.probability.get(concept, float(self.values[concept]))
        return round(probability if self.values[concept] else 1 - probability, 6)

    def confidence(self, concepts: Sequence[str]) -> dict[str, float]:
        return {name: self.sureness(name) for name in concepts if name in self.probability}

    def costs(self, concepts: Sequence[str]) -> Ints:
        """What it costs to overrule each detector: 1, plus ten times its log odds."""
        if not self.probability:
            return np.ones(len(concepts), int)
        sure: Floats = np.clip([self.sureness(name) for name in concepts], 0.5, 0.995)
        costs: Ints = 1 + np.rint(10 * np.log(sure / (1 - sure))).astype(int)
        return costs


def cells(row: Any) -> dict[str, Any]:
    """A mapping, a Series or a one-row frame, by column name."""
    if hasattr(row, "columns"):
        if len(row) != 1:
            raise InputError(f"Give one row to explain, not a table of {len(row)}.")
        return dict(zip(map(str, row.columns), row.to_numpy(object)[0], strict=True))
    if not hasattr(row, "items"):
        raise InputError(
            f"A row is a mapping, a Series, a one-row frame or Facts, not {type(row).__name__}."
        )
    return {str(name): value for name, value in row.items()}


def own_keys(row: Any) -> dict[str, Hashable]:
    """The column names that are not text, by their text."""
    return {str(key): key for key in row.keys() if not isinstance(key, str)}  # noqa: SIM118


def read_row(
    row: Any,
    sample: str | int | None = None,
    theory: Theory | None = None,
    needed: Sequence[str] = (),
    knowledge: Knowledge | None = None,
) -> ConceptRow:
    """The Boolean cells of a row, the theory's `needed` concepts, and the knowledge's tests."""
    if isinstance(row, Facts):
        found = _from_facts(row, sample)
    else:
        given = cells(row)
        values = {k: bool(v) for k, v in given.items() if isinstance(v, _BOOLEAN) and v in (0, 1)}
        if theory and (theory.tests or theory.definitions or not values.keys() >= set(needed)):
            tested = {test.column for test in theory.tests}
            values = {k: v for k, v in values.items() if k not in tested}
            values |= theory.facts(given).row(0)
        text, own = knowledge.text if knowledge else "", theory.tests if theory else ()
        known = {*given, *(test.concept for test in own)}
        quoted = (test for column in given for test in quoted_tests(column, text)) if text else ()
        if tests := tuple(dict.fromkeys(test for test in quoted if test.concept not in known)):
            values |= table_facts(as_frame(given), [test.concept for test in tests], tests).row(0)
        name = None if sample is None else str(sample)
        found = ConceptRow(values, name=name, keys=own_keys(row), tests=tests)
    if missing := [name for name in needed if name not in found.values]:
        raise InputError(f"The sample lacks these concepts: {listing(missing)}.")
    return found


def _from_facts(facts: Facts, sample: str | int | None) -> ConceptRow:
    if sample is None and len(facts) != 1:
        raise InputError(f"These facts have {len(facts)} samples. Say which one, by its name.")
    if not isinstance(sample, str) and not -len(facts) <= (sample or 0) < len(facts):
        raise InputError(f"There is no sample at position {sample} among {len(facts)}.")
    at = facts.index(sample) if isinstance(sample, str) else int(sample or 0)
    probability = {}
    if facts.confidence is not None:
        probability = dict(zip(facts.concepts, (facts.confidence[at] / 100).tolist(), strict=True))
    predicted, label = (None if c is None else c.item(at) for c in (facts.predicted, facts.labels))
    return ConceptRow(facts.row(at), probability, facts.samples[at], predicted, label, facts.atoms)
