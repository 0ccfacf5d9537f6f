"""A theory: rules over concepts that give each sample one class."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Array, Bools, Ints
from neurosym.core.facts import Facts


class Term(NamedTuple):
    """A literal and what it adds to a sum when it is true. Weights are positive."""

    concept: str
    value: bool = True
    weight: int = 1


def total(terms: tuple[Term, ...], column: Callable[[str], Bools], rows: int) -> Ints:
    """The weighted count of true literals in each row."""
    count = np.zeros(rows, np.int32)
    for concept, value, weight in terms:
        count += (column(concept) == value) * np.int32(weight)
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

    def fires(self, column: Callable[[str], Bools], rows: int) -> Bools:
        count = total(self.terms, column, rows)
        return (count >= self.low) & (True if self.high is None else count <= self.high)


@dataclass(frozen=True)
class Score:
    """A class's points: `bias` plus the weights of its true terms."""

    head: str
    terms: tuple[Term, ...] = ()
    bias: int = 0


@dataclass(frozen=True)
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

    @property
    def classes(self) -> tuple[str, ...]:
        heads = [rule.head for rule in self.rules] + [score.head for score in self.scores]
        return tuple(dict.fromkeys(heads))

    def predict(self, facts: Facts) -> Array:
        """The class of each sample, as its original label."""
        derived: dict[str, Bools] = {}

        def column(concept: str) -> Bools:
            return derived[concept] if concept in derived else facts.column(concept)

        rows, classes = len(facts), self.classes
        for rule in self.definitions:
            known = rule.head in derived or rule.head in facts.concepts
            derived[rule.head] = rule.fires(column, rows) | (known and column(rule.head))
        points = [total(score.terms, column, rows) + score.bias for score in self.scores]
        chosen = np.array([classes.index(s.head) for s in self.scores])[np.argmax(points, axis=0)]
        for rule in reversed(self.rules):
            chosen[rule.fires(column, rows)] = classes.index(rule.head)
        result: Array = np.array([(self.labels or {}).get(name, name) for name in classes])[chosen]
        return result
