"""The logic of a theory: literals, rules, scores, and the order in which they decide."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Bools, Ints
from neurosym.display.theory import conjunction_text, count_text, rule_text, score_text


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
        return rule_text(self.head, self.body)

    @property
    def body(self) -> str:
        """The condition, in words: `striped, not dotted` or `at least 2 of {...}`."""
        if self.is_conjunction:
            return conjunction_text(self.terms)
        return count_text(self.terms, self.low, self.high)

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
        return score_text(self.head, self.terms, self.bias)


@dataclass(frozen=True)
class DecisionList:
    """The first rule that fires decides. If none does, the first of the highest scores decides.

    A plain default class is one score with no terms.
    """

    rules: tuple[Rule, ...]
    scores: tuple[Score, ...]
    definitions: tuple[Rule, ...] = ()
    """Rules whose heads are derived concepts, in the order in which to apply them."""

    @property
    def parts(self) -> tuple[Rule | Score, ...]:
        """`rules + scores`: whatever can decide a class."""
        return (*self.rules, *self.scores)

    @property
    def heads(self) -> tuple[str, ...]:
        """The class of each of `parts`."""
        return tuple(part.head for part in self.parts)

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

    def _terms(self) -> Iterable[Term]:
        return (term for part in (*self.parts, *self.definitions) for term in part.terms)
