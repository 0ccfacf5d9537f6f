"""A theory: rules over concepts that give each sample one class."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from neurosym.core.arrays import Array, Bools, Ints
from neurosym.core.columns import ColumnTest, as_frame, match_name, table_facts
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, write_text

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "Facts | pd.DataFrame | pd.Series[Any] | Mapping[Any, Any]"
"""Facts, a raw table, or one row of it."""


class Term(NamedTuple):
    """A literal and what it adds to a sum when it is true. Weights are positive."""

    concept: str
    value: bool = True
    weight: int = 1


def total(terms: tuple[Term, ...], column: Callable[[str], Bools], rows: int) -> Ints:
    """The weighted count of true literals in each row."""
    count = np.zeros(rows, np.int32)
    for concept, value, weight in terms:
        true = column(concept) if value else ~column(concept)
        count += true if weight == 1 else true * np.int32(weight)
    return count


@dataclass(frozen=True)
class Rule:
    """`head` follows when the weights of the true terms sum to between `low` and `high`.

    A conjunction has `low` equal to the sum of its weights; "exactly two of" has `low == high`.
    """

    head: str
    terms: tuple[Term, ...]
    low: int
    high: int | None = None
    support: int | None = None
    precision: float | None = None

    def __str__(self) -> str:
        from neurosym.core.theory_text import rule_text

        return rule_text(self)

    @property
    def is_conjunction(self) -> bool:
        whole = sum(term.weight for term in self.terms)
        return self.low == whole and (self.high is None or self.high >= whole)

    def fires(self, column: Callable[[str], Bools], rows: int) -> Bools:
        if self.is_conjunction:
            fires = np.ones(rows, bool)
            for concept, value, _ in self.terms:
                fires &= column(concept) if value else ~column(concept)
            return fires
        count = total(self.terms, column, rows)
        return (count >= self.low) & (True if self.high is None else count <= self.high)


@dataclass(frozen=True)
class Score:
    """A class's points: `bias` plus the weights of its true terms."""

    head: str
    terms: tuple[Term, ...] = ()
    bias: int = 0
    support: int | None = None
    precision: float | None = None

    def __str__(self) -> str:
        from neurosym.core.theory_text import score_text

        return score_text(self)


@dataclass(frozen=True)
class Search:
    """How a theory was found."""

    form: str
    rows: int
    """That it was fitted on."""
    candidates: int = 0
    """The mined rules among which clingo chose."""
    optimal: bool = False
    """Whether clingo proved that no choice among those candidates is shorter to describe."""
    tested: int = 0
    """The rows on which fidelity was measured."""
    notes: tuple[str, ...] = ()
    """Cautions, as sentences."""


class CurvePoint(NamedTuple):
    """The held-out fidelity that a theory of this size reached."""

    size: int
    fidelity: float
    form: str


@dataclass(frozen=True, repr=False)
class Theory:
    """The first rule that fires decides. If none does, the first of the highest scores decides.

    A plain default class is one score with no terms.
    """

    rules: tuple[Rule, ...]
    scores: tuple[Score, ...]
    definitions: tuple[Rule, ...] = ()
    """Rules whose heads are derived concepts, in the order in which to apply them."""
    labels: Mapping[str, Hashable] | None = None
    """The original label behind each class name, where it is not that text itself."""
    fidelity: float | None = None
    """Agreement with the target on rows that took no part in the induction."""
    tests: tuple[ColumnTest, ...] = ()
    """How to read the concepts that are not plain Boolean columns from a raw table."""
    search: Search | None = None
    curve: tuple[CurvePoint, ...] = ()
    """Fidelity against size, where `induce` was asked for it."""
    observed: tuple[str, ...] = ()
    """Heads of definitions that are also read from the sample."""

    def __str__(self) -> str:
        from neurosym.core.theory_text import theory_text

        return theory_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from neurosym.core.theory_text import theory_html

        return theory_html(self)

    @property
    def heads(self) -> tuple[str, ...]:
        """The class of each of `rules + scores`."""
        return (*(rule.head for rule in self.rules), *(score.head for score in self.scores))

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.heads))

    @property
    def default(self) -> str | None:
        """The class when no rule fires, or None where scores decide."""
        return self.scores[0].head if len(self.scores) == 1 else None

    @property
    def size(self) -> int:
        """Every mention of a concept in a body, inside counts and weights too."""
        return sum(1 for _ in self._terms())

    @property
    def concepts(self) -> tuple[str, ...]:
        """The concepts that the theory reads from a sample, as opposed to deriving them."""
        derived = {rule.head for rule in self.definitions} - set(self.observed)
        return tuple(dict.fromkeys(t.concept for t in self._terms() if t.concept not in derived))

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns to read verbatim from a file, since their categories are not numbers."""
        named = (t for t in self.tests if t.relation in ("=", "=="))
        return tuple({t.column: 0 for t in named if not re.fullmatch(r"0|-?[1-9]\d*", t.value)})

    def _terms(self) -> Iterable[Term]:
        parts: tuple[Rule | Score, ...] = (*self.rules, *self.scores, *self.definitions)
        return (term for part in parts for term in part.terms)

    def facts(self, table: Table) -> Facts:
        """The theory's concepts in each row of a raw table. Facts are returned as they are."""
        if isinstance(table, Facts):
            return table
        frame = as_frame(table)
        heads = dict.fromkeys(rule.head for rule in self.definitions)
        tested = {test.concept for test in self.tests}
        observed = [head for head in heads if head in tested or match_name(frame.columns, head)]
        return table_facts(frame, list(dict.fromkeys([*self.concepts, *observed])), self.tests)

    def reader(self, facts: Facts) -> Callable[[str], Bools]:
        """A function from a concept, observed or derived, to where it holds."""
        derived: dict[str, Bools] = {}

        def column(concept: str) -> Bools:
            return derived[concept] if concept in derived else facts.column(concept)

        for head in dict.fromkeys(rule.head for rule in self.definitions):
            derived[head] = column(head) if head in facts.concepts else np.zeros(len(facts), bool)
        for rule in self.definitions:
            derived[rule.head] = derived[rule.head] | rule.fires(column, len(facts))
        return column

    def deciding(self, table: Table) -> Ints:
        """For each sample, the position in `rules + scores` of the one that gives its class."""
        facts = self.facts(table)
        rows, column = len(facts), self.reader(facts)
        chosen = np.full(rows, len(self.rules), np.int32)
        best = np.full(rows, np.iinfo(np.int32).min, np.int32)
        for at, score in enumerate(self.scores if self.default is None else (), len(self.rules)):
            points = total(score.terms, column, rows) + score.bias
            chosen += (points > best) * (at - chosen)
            np.maximum(best, points, out=best)
        for at in reversed(range(len(self.rules))):
            chosen += self.rules[at].fires(column, rows) * (at - chosen)
        return chosen

    def predict(self, table: Table) -> Array:
        """The class of each sample, as its original label."""
        labels = [(self.labels or {}).get(head, head) for head in self.heads]
        alike = len({type(label) for label in labels}) == 1 and np.isscalar(labels[0])
        choices = np.array(labels) if alike else np.fromiter(labels, object)
        result: Array = choices[self.deciding(table)]
        return result

    def summary(self) -> dict[str, Any]:
        """The theory as JSON values: each rule's text and figures, the default, size, fidelity."""
        from neurosym.core.theory_text import theory_summary

        return theory_summary(self)

    def to_asp(self) -> str:
        """The text of `theory.lp`, from which stock clingo derives what `predict` returns."""
        from neurosym.core.theory_asp import program

        return program(self)

    def to_sympy(self) -> dict[Hashable, Any]:
        """For each class, by its original label, the formula that holds just where it is given."""
        from neurosym.core.theory_sympy import formulas

        return formulas(self)

    def save(self, path: PathLike) -> None:
        """Write `theory.lp`. `neurosym.load_theory` reads it back."""
        write_text(path, self.to_asp())
