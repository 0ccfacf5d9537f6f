"""Rules for where the network fails, measured on samples that did not choose them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurosym.core import stats
from neurosym.core.stats import Interval
from neurosym.debug.case import Case
from neurosym.logic.induction import induce

_ERROR = "error"
_SHOWN = 8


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
    if (further := case.samples.columns) is not None:
        for name in further.columns.difference([*table.columns, hidden], sort=False):
            table[name] = further[name].array
    outcome = max(map(str, table.columns), key=len) + "?"
    table[outcome] = np.where(wrong, _ERROR, "other")
    theory = induce(
        table[~held], outcome, forms=["dnf"], default="other", held_out=table[held], seed=seed
    )

    column, rules = theory.reader(theory.facts(table)), []
    for rule in theory.rules:
        covered = rule.fires(column, len(case))
        if rule.head == _ERROR:
            rate = stats.proportion((wrong & covered & held).sum(), (covered & held).sum())
            errors = np.flatnonzero(wrong & covered)
            examples = tuple(case.samples.names[row] for row in errors[:_SHOWN])
            rules.append(FailureRule(str(rule), int(covered.sum()), len(errors), rate, examples))
    return tuple(sorted(rules, key=lambda rule: -rule.errors))
