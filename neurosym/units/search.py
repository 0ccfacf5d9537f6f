"""The search for the formula that best fits one unit (Mu and Andreas 2020)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import sympy

from neurosym.core.arrays import Floats, Ints, unpack
from neurosym.core.errors import InputError, LimitError
from neurosym.units.kernels import NOT, OR, evaluate, extend, tally_strata
from neurosym.units.patterns import Patterns

MAX_LENGTH = 20
MAX_EXACT_LENGTH = 3
MAX_EXACT_PREFIXES = 2_000_000
_INNER_BEAM = 3
_CHEAP_STEPS = 4e6
"""By default the search is exact for as long as a unit takes no more steps: a few milliseconds."""


@dataclass(frozen=True, eq=False)
class FormulaSearch:
    """Every formula up to some length is tried; longer ones grow from a beam of the best."""

    table: Patterns
    max_length: int
    beam: int
    min_gain: float
    prefixes: tuple[Ints, ...]
    """All chains of length 0, 1, and so on, for the exact part."""

    @classmethod
    def plan(
        cls,
        table: Patterns,
        max_length: int = 3,
        beam: int = 10,
        exact: int | None = None,
        min_gain: float = 0.01,
    ) -> FormulaSearch:
        """`exact` is the length up to which nothing is left out; by default, what is cheap."""
        check_search(max_length, beam, exact)
        concepts = len(table.unlabelled)
        counts = 1, 2 * concepts, 4 * concepts * (concepts - 1)
        if exact is None:
            tally = np.square(np.diff(table.starts)).sum() / concepts
            each = 4 * concepts + table.bits.shape[1] + table.lacks.size + tally
            exact = max(1, sum(count * each <= _CHEAP_STEPS for count in counts))
        exact = min(exact, max_length, concepts)
        if counts[exact - 1] > MAX_EXACT_PREFIXES:
            raise LimitError(
                f"An exact search of length {exact} over {concepts} concepts passes the limit of "
                f"{MAX_EXACT_PREFIXES:,} partial formulas. Lower `exact`."
            )
        prefixes = tuple(_all_chains(concepts, length) for length in range(exact))
        return cls(table, max_length, beam, float(min_gain), prefixes)

    @property
    def exact(self) -> int:
        return len(self.prefixes)

    def best(self, weights: Ints) -> Ints | None:
        """The best chain for (patterns, 2) of sizes and hits, or None if nothing overlaps.

        A longer formula must beat a shorter one by the share `min_gain`, and unless that is 0, by
        two positions more: with few samples, some rare pair of concepts always explains one.
        """
        strata = tally_strata(self.table, weights)
        gain = self.min_gain and self.min_gain + 2 / max(1, strata[:, -1, 1].sum())
        best, to_beat, chains = None, 0.0, self.prefixes[0]
        leaders: list[Ints] = []
        inner: list[list[Ints]] = []
        for length in range(self.max_length):
            if length == max(2, self.exact):
                inner = self._inner_parts(leaders, weights)
            if length < self.exact:
                chains = self.prefixes[length]
            elif inner:
                chains = np.vstack([chains, *(found[length] for found in inner)])
            keep = self.beam if self.exact <= length + 1 < self.max_length else 1
            scores, chains = self._extend(chains, weights, strata, keep, self.min_gain)
            if len(scores) and scores[0] > to_beat:
                best, to_beat = chains[0], scores[0] * (1 + gain)
            if to_beat >= 1:
                break
            leaders.append(chains[:1])
        return best

    def _extend(
        self, prefixes: Ints, weights: Ints, strata: Ints, keep: int, gain: float
    ) -> tuple[Floats, Ints]:
        scores, chains = np.zeros(keep), np.zeros((keep, prefixes.shape[1] + 1), np.int64)
        extend(prefixes, self.table, weights, strata, strata.sum(0), gain, scores, chains)
        return scores[scores > 0], chains[scores > 0]

    def _inner_parts(self, leaders: list[Ints], weights: Ints) -> list[list[Ints]]:
        """Chains, by length, that fit the rows which one of the leading literals leaves undecided.

        A beam alone misses `(a and b) or c` where c does most of the work, since `a and b` scores
        too low to stay in it. Where c is false, `a and b` is the best there is.
        """
        parts = [self._grow(weights)] if _mostly_active(weights) else []
        leading = [*leaders, *(chains[:1] for found in parts for chains in found[:3])]
        for literal in sorted({int(step) & ~OR for chain in leading for step in chain.flat}):
            holds = unpack(evaluate(np.array([literal]), self.table)[0], len(weights))[:, None]
            parts += [self._grow(weights * holds), self._grow(weights * ~holds)]
        return parts

    def _grow(self, weights: Ints) -> list[Ints]:
        """A narrow beam for each length below the longest.

        Any nearly true formula fits a mostly active unit, so there the silence is fitted instead.
        """
        if flipped := _mostly_active(weights):
            weights = np.column_stack([weights[:, 0], weights[:, 0] - weights[:, 1]])
        strata, found = tally_strata(self.table, weights), [self.prefixes[0]]
        while len(found) < self.max_length:
            found.append(self._extend(found[-1], weights, strata, _INNER_BEAM, 0.0)[1])
        de_morgan = np.array([NOT] + [NOT | OR] * self.max_length) * flipped
        return [chains ^ de_morgan[: chains.shape[1]] for chains in found]


def _mostly_active(weights: Ints) -> bool:
    return bool(2 * weights[:, 1].sum() > weights[:, 0].sum())


def check_search(max_length: int, beam: int, exact: int | None) -> None:
    """Refuse settings that no search can follow."""
    if not 1 <= max_length <= MAX_LENGTH:
        raise InputError(f"A formula has from 1 to {MAX_LENGTH} concepts, not {max_length}.")
    if beam < 1:
        raise InputError(f"The beam holds 1 or more formulas, not {beam}.")
    if exact is not None and not 1 <= exact <= MAX_EXACT_LENGTH:
        raise InputError(f"`exact` is a length from 1 to {MAX_EXACT_LENGTH}, not {exact}.")


def _all_chains(concepts: int, length: int) -> Ints:
    """(chains, length): each set of concepts once, with every choice of steps."""
    sets = np.array(list(combinations(range(concepts), length)), np.int64, ndmin=2)
    choices = (0, NOT), (0, NOT, OR, OR | NOT)
    steps = np.array(list(product(*choices[:length])), np.int64)
    chains: Ints = 4 * sets[:, None] + steps
    return chains.reshape(len(sets) * len(steps), length)


def to_sympy(chain: Ints, names: Sequence[str]) -> Any:
    """The formula in sympy's normal form. Each concept stands once, so it has no shorter one."""
    formula = sympy.true
    for step in chain.tolist():
        symbol = sympy.Symbol(names[step >> 2])
        formula = (sympy.Or if step & OR else sympy.And)(formula, ~symbol if step & NOT else symbol)
    return formula


def formula_text(formula: Any, nested: bool = False) -> str:
    """`(cat or dog) and not red`; empty where there is no formula."""
    if formula is None or formula.is_Symbol:
        return "" if formula is None else str(formula.name)
    if isinstance(formula, sympy.Not):
        return f"not {formula_text(formula.args[0], True)}"
    parts = sorted((isinstance(a, sympy.Not), formula_text(a, True)) for a in formula.args)
    text = f" {type(formula).__name__.lower()} ".join(part for _, part in parts)
    return f"({text})" if nested else text
