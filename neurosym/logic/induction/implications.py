"""Mine what the concepts say about each other, and offer it as knowledge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from neurosym.core.arrays import Bools, Floats, Ints
from neurosym.core.errors import InputError, LimitError
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike, write_text
from neurosym.core.popcount import overlaps
from neurosym.core.theory import Term
from neurosym.core.theory_asp import literal
from neurosym.display.theory import literal_text
from neurosym.logic.induction.features import Features, table_features
from neurosym.logic.induction.training_set import Data, opened
from neurosym.logic.knowledge.base import Knowledge

MOST_CONCEPTS = 5_000


class Implication(NamedTuple):
    """Where `premise` holds, `conclusion` does too or, if `excludes`, does not."""

    premise: str
    conclusion: str
    excludes: bool
    support: int
    """The rows in which the premise holds."""
    confidence: float
    p_value: float
    """Of Fisher's exact test, adjusted by Benjamini and Hochberg for every pair that was tried."""

    def __str__(self) -> str:
        one, other = map(literal_text, self[:2])
        return f"{one} {'excludes' if self.excludes else 'implies'} {other}"


@dataclass(frozen=True, repr=False)
class Implications:
    """Implications and exclusions, the best attested first."""

    found: tuple[Implication, ...]

    def __iter__(self) -> Iterator[Implication]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)

    def __repr__(self) -> str:
        lines = (f"{one}.  {_figures(one)}" for one in self)
        return "\n".join(lines) or "No concept implies or excludes another beyond chance."

    def to_asp(self, derive: bool = False) -> str:
        """As constraints. With `derive`, an implication is a rule that concludes its concept."""
        lines = []
        for one in self:
            premise = literal(Term(one.premise))
            if derive and not one.excludes:
                statement = f"{literal(Term(one.conclusion))} :- {premise}."
            else:
                statement = f":- {premise}, {literal(Term(one.conclusion, one.excludes))}."
            lines.append(f"{statement}  {_figures(one)}\n")
        return "".join(lines)

    def knowledge(self, derive: bool = False) -> Knowledge:
        """To pass as `kb`."""
        return Knowledge.from_text(self.to_asp(derive), "<implications>")

    def save(self, path: PathLike, derive: bool = False) -> None:
        write_text(path, self.to_asp(derive))


def _figures(one: Implication) -> str:
    return f"% support {one.support}, confidence {one.confidence:.1%}"


def mine_implications(data: Data, *, confidence: float = 1.0, alpha: float = 0.05) -> Implications:
    """Pairs of concepts of which one implies or excludes the other.

    A pair must hold in at least the share `confidence` of the rows with its premise, and be too
    strong for chance: the expected share of chance findings among them is `alpha` at most.
    Pairs that follow from others without exception, or that test one column, are left out.
    """
    if not (0.5 < confidence <= 1 and 0 < alpha <= 1):
        raise InputError("`confidence` must be above 0.5 and `alpha` above 0, and both at most 1.")
    table = opened(data, None)
    if isinstance(table, Facts):
        features = Features(table)
    else:
        features = table_features(table, range(table.shape[1]), "")
    names, rows = features.facts.concepts, len(features.facts)
    if len(names) > MOST_CONCEPTS:
        raise LimitError(f"There are {len(names)} concepts; the limit here is {MOST_CONCEPTS}.")
    bits = np.ascontiguousarray(features.facts.bits)
    both = overlaps(bits, bits)
    sizes = both.diagonal()
    column = np.array([features.tests[n].column if n in features.tests else n for n in names])
    apart = (column[:, None] != column) & (sizes > 0)[:, None]
    place = np.argsort(np.argsort(sizes, kind="stable"))
    found: list[Implication] = []
    sure: list[Bools] = []
    for excludes in False, True:
        agree = sizes[:, None] - both if excludes else both
        eligible = apart & (place[:, None] < place) if excludes else apart
        a, b = np.nonzero(eligible & (agree >= confidence * sizes[:, None]))
        chance = _fisher(agree[a, b], sizes[a], rows - sizes[b] if excludes else sizes[b], rows)
        chance = _adjusted(chance, 1.5 * len(names) * (len(names) - 1))
        a, b, chance = a[chance <= alpha], b[chance <= alpha], chance[chance <= alpha]
        sure.append(np.zeros_like(apart))
        sure[-1][a, b] = agree[a, b] == sizes[a]
        same_column = ~apart & (both == (0 if excludes else sizes[:, None]))
        stronger = (sure[0] | (~apart & (both == sizes[:, None]))) & (place[:, None] < place)
        if excludes:
            follows = _chained(stronger, sure[1] | sure[1].T | same_column)
            follows |= follows.T
        else:
            follows = _chained(stronger, stronger)
        found += [
            Implication(
                names[i], names[j], excludes, int(sizes[i]), float(agree[i, j] / sizes[i]), p
            )
            for i, j, p in zip(a, b, chance.tolist(), strict=True)
            if not follows[i, j]
        ]
    return Implications(tuple(sorted(found, key=lambda one: (one.p_value, -one.support))))


def _chained(first: Bools, second: Bools) -> Bools:
    linked: Bools = first.astype(np.float32) @ second.astype(np.float32) > 0
    return linked


def _adjusted(p_values: Floats, tests: float) -> Floats:
    """For the false discovery rate, with the tests that are not listed taken as 1."""
    order = np.argsort(-p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(p_values[order] * tests / np.arange(len(order), 0, -1))
    return adjusted


def _fisher(agree: Ints, premise: Ints, conclusion: Ints, rows: int) -> Floats:
    """The chance that `agree` or more of the premise's rows fall among the conclusion's."""
    chance: Floats = hypergeom.sf(agree - 1, rows, conclusion, premise)
    return chance
