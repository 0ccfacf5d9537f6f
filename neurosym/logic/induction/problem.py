"""What every search works on: packed concepts, classes, and the price of each literal in bits."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import log2
from typing import NamedTuple

import numpy as np

from neurosym.core.arrays import Floats, Ints, Words
from neurosym.core.popcount import count, overlaps
from neurosym.logic.induction.conjunctions import restrict
from neurosym.logic.induction.counts import bounds_price, levels
from neurosym.logic.induction.tallies import BitTable, bit_table

RULE_BITS = 1.5
"""What a rule costs beside its literals."""
_SAMPLE_WORDS = 256
_SAMPLE_SIDE = 1_000


class Clause(NamedTuple):
    """A candidate rule. A literal is `2 * concept + negated`."""

    head: int
    literals: tuple[int, ...]
    bounds: tuple[int, int] | None
    """How many of the literals must hold; None for all."""
    bits: float
    cover: Words

    @property
    def key(self) -> tuple[object, ...]:
        return self[:3]


class Draft(NamedTuple):
    """Rules in order, of which the first that fires decides, and the class when none does."""

    clauses: tuple[Clause, ...]
    default: int
    form: str
    spares: tuple[Clause, ...] = ()
    """Rules that the search met and passed over."""

    @property
    def literals(self) -> list[int]:
        return [literal for clause in self.clauses for literal in clause.literals]

    @property
    def is_short(self) -> bool:
        """Whether a reader can take it in at a glance."""
        return len(self.literals) <= 40


@dataclass(frozen=True, eq=False)
class Problem:
    bits: Words
    """(concepts, words)."""
    price: Floats
    """(2 * concepts,): of each literal."""
    column: Ints
    """(concepts,): the numeric column that each concept tests, or a negative number of its own."""
    labels: Ints
    """(rows,)."""
    members: Words
    """(classes, words): the rows of each class."""
    allowed: Words
    """(classes, words): the rows in which the user's constraints allow each class."""
    bound: frozenset[int]
    """The classes that some constraint can rule out."""
    default_price: Floats
    """(classes,): of making each class the default."""
    rows: Words
    """(words,): the rows to learn from."""
    wide: bool = False
    """Whether to follow every first literal, to find those that matter only in pairs."""
    copies: float = 1.0
    """How often the average row is there. Prices are higher by as much."""
    max_size: int = sys.maxsize
    """The most literals in all."""
    described: frozenset[int] = frozenset()
    """The classes that should each have a rule of their own, even as the default."""
    residual: frozenset[int] = frozenset()
    """The classes that mean none of the others."""
    _tables: dict[tuple[int, int], tuple[Words, BitTable]] = field(default_factory=dict)
    """Shared with changed copies of the problem, which mostly have the same `bits`."""

    @cached_property
    def size(self) -> int:
        return count(self.rows)

    @cached_property
    def class_sizes(self) -> Ints:
        return overlaps(self.members, self.rows[None]).ravel()

    @cached_property
    def searched(self) -> dict[Hashable, Clause]:
        """The results of earlier searches, which rival forms often repeat."""
        return {}

    @cached_property
    def widths(self) -> Ints:
        """Of a beam at depth one and below: the smaller the table, the wider."""
        concepts, words = self.bits.shape
        width = min(max(24_000 // max(1, concepts * (words + 16)), 5), 48)
        first = min(2 * concepts, 2**26 // max(1, concepts * words)) if self.wide else 0
        return np.array([max(width, first), width])

    def table(self, step: int = 1) -> BitTable:
        """Every `step`th word of the concepts, as the searches read them."""
        if (key := (id(self.bits), step)) not in self._tables:
            self._tables[key] = self.bits, bit_table(np.ascontiguousarray(self.bits[:, ::step]))
        return self._tables[key][1]

    def sampled(self, sides: Words) -> tuple[BitTable, Words]:
        """Every so many words of the concepts and the sides, with enough rows left on each side."""
        most = min(len(self.rows) // _SAMPLE_WORDS, min(map(count, sides)) // _SAMPLE_SIDE)
        step = 1 << max(most.bit_length() - 1, 0)
        return self.table(step), np.ascontiguousarray(sides[:, ::step])

    def clause(
        self, head: int, literals: Iterable[int], bounds: tuple[int, int] | None = None
    ) -> Clause:
        body = tuple(sorted(literals))
        bits = self._bits(body, bounds)
        cover = self.allowed[head : head + 1].copy()
        if bounds is None:
            for literal in body:
                restrict(cover, self.bits, literal)
            return Clause(head, body, None, bits, cover[0])
        counts = levels(self.bits, cover, np.array(body))[bounds[0] : bounds[1] + 1]
        return Clause(head, body, bounds, bits, np.bitwise_or.reduce(counts))

    def repriced(self, draft: Draft) -> Draft:
        """A list that was mined at other prices."""

        def priced(clause: Clause) -> Clause:
            return clause._replace(bits=self._bits(clause.literals, clause.bounds))

        clauses, spares = (tuple(map(priced, some)) for some in (draft.clauses, draft.spares))
        return draft._replace(clauses=clauses, spares=spares)

    def _bits(self, body: Sequence[int], bounds: tuple[int, int] | None) -> float:
        counting = 0.0 if bounds is None else bounds_price(len(body))
        return float(RULE_BITS + counting + sum(self.price[literal] for literal in body))

    def default_for(self, rows: Words) -> int:
        """The commonest class in some rows, of those that may be the default."""
        sizes = overlaps(self.members, rows[None])[0]
        return int((sizes - self.default_price / 4).argmax())

    def fallback(self, default: int) -> list[Clause]:
        """Empty rules: for the default and, where it is ruled out, for the commonest classes."""
        heads = [default]
        if default in self.bound:
            others = [k for k in np.argsort(-self.class_sizes).tolist() if k != default]
            free = [at for at, k in enumerate(others) if k not in self.bound]
            heads += others[: free[0] + 1] if free else others
        return [Clause(head, (), None, 0.0, self.allowed[head]) for head in heads]

    def right(self, clauses: Sequence[Clause], default: int) -> list[Words]:
        """For each position in a list, the rows that the rules from there on get right."""
        masks = [np.zeros_like(self.rows)]
        for clause in reversed([*clauses, *self.fallback(default)]):
            later = masks[-1]
            masks.append(later ^ (clause.cover & (later ^ self.members[clause.head])))
        return masks[: -len(clauses) - 2 : -1]

    def errors(self, draft: Draft) -> int:
        return count(self.rows & ~self.right(draft.clauses, draft.default)[0])

    def beaten(self, draft: Draft, rival: Draft) -> bool:
        """Whether a list errs more than its rival, and if it has rules, beyond chance.

        Lengths cannot tell: a list that is nearly always wrong takes few bits to correct.
        """
        own, other = (self.right(each.clauses, each.default)[0] for each in (draft, rival))
        lost, won = count(self.rows & other & ~own), count(self.rows & own & ~other)
        return bool(lost - won > 2 * (lost + won) ** 0.5 * bool(draft.clauses))

    def row_bits(self, errors: int) -> float:
        """What one more error adds to the length of the labels."""
        odds = (self.size - errors + 0.5) / (errors + 0.5)
        return max(1.0, log2(odds * max(1, len(self.members) - 1)))

    def rule_bits(self, draft: Draft) -> float:
        """The length of the rules. Those in free order name a class each."""
        naming = log2(len(self.members)) * len(draft.clauses) * (draft.form == "exceptions")
        return float(
            self.default_price[draft.default] + naming + sum(c.bits for c in draft.clauses)
        )

    def length(self, draft: Draft) -> float:
        """The description length: the rules, then which rows they get wrong and how."""
        return self.rule_bits(draft) + error_bits(self.errors(draft), self.size, len(self.members))

    def graded_length(self, draft: Draft) -> float:
        """The same, or less where it pays to give each rule an error rate of its own."""
        counts = overlaps(self.members, np.array(self.decided(draft)))
        rows = counts.sum(axis=1) + 1e-9
        entropy = -(counts * np.log2(np.maximum(counts / rows[:, None], 1e-300))).sum()
        rates = np.maximum((counts > 0).sum(axis=1) - 1, 1) @ np.log2(rows + 1) / 2
        return min(self.length(draft), float(self.rule_bits(draft) + entropy + rates))

    def decided(self, draft: Draft) -> list[Words]:
        """The rows that each rule decides, then those of each fallback."""
        reach = self.reach([*draft.clauses, *self.fallback(draft.default)])
        return [before ^ after for before, after in pairwise(reach)]

    def reach(self, clauses: Sequence[Clause]) -> list[Words]:
        """For each position in a list, the rows that no earlier rule decides."""
        masks = [self.rows]
        for clause in clauses:
            masks.append(masks[-1] & ~clause.cover)
        return masks


def error_bits(errors: int, rows: int, classes: int) -> float:
    """The bits that say which rows are wrong, and what their classes are."""
    which = sum(n * log2(rows / n) for n in (errors, rows - errors) if n)
    return which + errors * log2(max(1, classes - 1))
