"""A theory: rules over concepts that give each sample one class."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from neurosym.core import theory_asp
from neurosym.core.arrays import Array, Bools, Ints
from neurosym.core.columns import ColumnTest, as_frame, match_name, table_facts
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, write_text
from neurosym.core.objects import Objects
from neurosym.core.rules import DecisionList, Rule, Score, Term, total
from neurosym.core.stats import Interval, proportion
from neurosym.display.theory import remarks, rule_text, theory_html, theory_text

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["CurvePoint", "Provenance", "Rule", "Score", "Table", "Term", "Theory"]

Table: TypeAlias = "Facts | pd.DataFrame | pd.Series[Any] | Mapping[Any, Any]"
"""Facts, a raw table, or one row of it."""


@dataclass(frozen=True)
class Provenance:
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
    interval: tuple[float, float] | None = None
    """Of fidelity, where the tested rows are not one independent sample for the final rules."""


Clash = tuple[tuple[str, bool], ...]


class CurvePoint(NamedTuple):
    """The held-out fidelity that a theory of this size reached."""

    size: int
    fidelity: float
    form: str


@dataclass(frozen=True, repr=False)
class Theory(DecisionList):
    """Rules and scores, with how to read a table for them and how well they did."""

    labels: Mapping[str, Hashable] | None = None
    """The original label behind each class name, where it is not that text itself."""
    fidelity: float | None = None
    """Agreement with the target on rows that took no part in the induction."""
    tests: tuple[ColumnTest, ...] = ()
    """How to read the concepts that are not plain Boolean columns from a raw table."""
    search: Provenance | None = None
    curve: tuple[CurvePoint, ...] = ()
    """Fidelity against size, where `induce` was asked for it."""
    observed: tuple[str, ...] = ()
    """Heads of definitions that are also read from the sample."""
    arrangements: tuple[str, ...] = ()
    """Lines of ASP that define some of its concepts from a picture's objects."""
    clashes: tuple[Clash, ...] = ()
    """Values that two of its concepts never have together, which no explanation proposes."""

    def __str__(self) -> str:
        return theory_text(self.summary())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return theory_html(self.summary())

    @property
    def fidelity_interval(self) -> Interval | None:
        """Fidelity with its 95% interval, where it is known how it was measured."""
        if self.fidelity is None or not (self.search and self.search.tested):
            return None
        if self.search.interval:
            return Interval(self.fidelity, *self.search.interval)
        return proportion(self.fidelity * self.search.tested, self.search.tested)

    @property
    def digest(self) -> str:
        """Changes with the rules, so that an edited file does not keep the old rules' figures."""
        return theory_asp.digest(self, self.tests)

    @property
    def concepts(self) -> tuple[str, ...]:
        """The concepts that the theory reads from a sample, as opposed to deriving them."""
        derived = {rule.head for rule in self.definitions} - set(self.observed)
        return tuple(dict.fromkeys(t.concept for t in self._terms() if t.concept not in derived))

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns to read verbatim from a file, since their categories are not numbers."""
        named = (t for t in self.tests if t.relation in ("=", "=="))
        return tuple(
            {t.column: 0 for t in named if not re.fullmatch(r"0|-?[1-9]\d{0,14}", t.value)}
        )

    def facts(self, table: Table) -> Facts:
        """The theory's concepts in each row of a raw table. Facts are returned as they are."""
        if isinstance(table, Facts):
            return table
        frame = as_frame(table)
        heads = dict.fromkeys(rule.head for rule in self.definitions)
        tested = {test.concept for test in self.tests}
        observed = [head for head in heads if head in tested or match_name(frame.columns, head)]
        return table_facts(frame, list(dict.fromkeys([*self.concepts, *observed])), self.tests)

    def defined_from(self, objects: Objects | None) -> Theory:
        """The theory with the definitions of the arrangements that it cites."""
        known = () if objects is None else objects.arrangements
        return replace(self, arrangements=tuple(a.rule for a in known if a.name in self.concepts))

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
        texts = list(map(str, self.parts))
        if self.default is not None:
            texts[-1] = rule_text(self.default, "otherwise")
        described = [
            {
                "class": part.head,
                "text": text,
                "concepts": [term.concept for term in part.terms],
                "support": part.support,
                "precision": part.precision,
            }
            for text, part in zip(texts, self.parts, strict=True)
        ]
        summary = {
            "rules": described[: len(self.rules)],
            "scores": described[len(self.rules) :],
            "default": self.default,
            "definitions": list(map(str, self.definitions)),
            "size": self.size,
            "fidelity": self.fidelity,
            "fidelity_interval": self.fidelity_interval and asdict(self.fidelity_interval),
            "search": self.search and asdict(self.search),
            "curve": [point._asdict() for point in self.curve],
        }
        return summary | {"remarks": remarks(summary)}

    def to_asp(self) -> str:
        """The text of `theory.lp`, from which stock clingo derives what `predict` returns."""
        about = {
            "labels": self.labels,
            **({"observed": self.observed} if self.observed else {}),
            **({"arrangements": self.arrangements} if self.arrangements else {}),
            **({"clashes": self.clashes} if self.clashes else {}),
            "fidelity": self.fidelity,
            "search": self.search and asdict(self.search),
            "curve": self.curve,
        }
        return "\n".join([*self.arrangements, theory_asp.program(self, self.tests, about)])

    def to_sympy(self) -> dict[Hashable, Any]:
        """For each class, by its original label, the formula that holds just where it is given."""
        from neurosym.core.theory_sympy import formulas  # sympy is slow to import.

        given = formulas(self, self.observed)
        return {(self.labels or {}).get(head, head): formula for head, formula in given.items()}

    def save(self, path: PathLike) -> None:
        """Write `theory.lp`. `neurosym.load_theory` reads it back."""
        write_text(path, self.to_asp())
