"""Rules for where the network fails, measured on samples that did not choose them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurosym.core import stats
from neurosym.core.arrays import Bools
from neurosym.core.stats import Interval
from neurosym.debugger.case import Case
from neurosym.logic.induction import induce

_ERROR = "error"
_SHOWN = 8
_RIGHT_PER_ERROR = 3


@dataclass(frozen=True)
class FailureRule:
    """Such as `error :- label(a), dotted.`"""

    text: str
    size: int
    """The samples that it covers."""
    errors: int
    rate: Interval
    """The error rate among those that were held out when it was found."""
    examples: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{self.text}  % {self.errors} errors in {self.size} samples; held out {self.rate:.0%}"
        )


def failure_rules(case: Case, seed: int, hidden: object = None) -> tuple[FailureRule, ...]:
    """Conjunctions over concepts, labels and a manifest's columns, less the `hidden` column."""
    wrong = case.logits.argmax(1) != case.targets
    held = stats.folds(2 * case.targets + wrong, 3, seed, case.clusters) == 0
    if not 3 <= wrong[~held].sum() < (~held).sum():
        return ()
    columns = {f"label({name})": case.targets == output for output, name in case.classes.items()}
    table = pd.DataFrame(columns | dict(zip(case.bank.names, case.holds.T, strict=True)))
    for name, cells in () if case.samples.columns is None else case.samples.columns.items():
        nested = cells.dtype == object and not cells.map(pd.api.types.is_hashable).all()
        if name != hidden and name not in table and not nested:
            table[name] = cells.array
    outcome = max(map(str, table.columns), key=len) + "?"
    table[outcome] = np.where(wrong, _ERROR, "other")
    # A learner that counts mistakes cites only groups that are mostly wrong. With fewer of the
    # right samples beside them, groups that fail a few times as often as the rest stand out too.
    luck = np.random.default_rng(seed).random(len(case))
    thinned = wrong | (luck < _RIGHT_PER_ERROR * wrong.mean() / (1 - wrong.mean()))

    def covers(rows: Bools) -> dict[str, Bools]:
        theory = induce(
            table[rows], outcome, forms=["dnf"], default="other", held_out=table[held], seed=seed
        )
        column = theory.reader(theory.facts(table))
        return {str(rule): rule.fires(column, len(case)) for rule in theory.rules}

    def lift(found: dict[str, Bools]) -> float:
        covered = np.any([np.zeros(len(case), bool), *found.values()], axis=0)
        return float(covered[wrong & ~held].mean() - covered[~wrong & ~held].mean())

    rules = []
    for text, covered in max(covers(~held), covers(~held & thinned), key=lift).items():
        rate = stats.proportion((wrong & covered & held).sum(), (covered & held).sum())
        errors = np.flatnonzero(wrong & covered)
        examples = tuple(case.samples.names[row] for row in errors[:_SHOWN])
        rules.append(FailureRule(text, int(covered.sum()), len(errors), rate, examples))
    return tuple(sorted(rules, key=lambda rule: -rule.errors))
