"""Rules for where the network fails, measured on samples that did not choose them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from neurosym.core.arrays import Array, Bools
from neurosym.core.errors import InputError
from neurosym.core.stats import Interval
from neurosym.core.theory import Rule
from neurosym.debugger.estimates import share
from neurosym.debugger.scored import Scored
from neurosym.debugger.slices import Confusion, further_columns
from neurosym.display.findings import failure_rule_sentence
from neurosym.logic.induction import induce
from neurosym.logic.induction.features import table_features

MOST_CONFUSIONS = 3
_FEWEST_CONFUSED = 10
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
    label: str | None
    """The label of the samples that it covers, where they have but one."""
    literals: dict[str, bool]
    """Its conditions other than the label."""

    def __str__(self) -> str:
        return failure_rule_sentence(asdict(self))


@dataclass(frozen=True)
class ConfusionRules(Confusion):
    """Which samples of one label are taken for another class."""

    rules: tuple[FailureRule, ...]


def failure_rules(scored: Scored, hidden: object, seed: int) -> tuple[FailureRule, ...]:
    """Conjunctions over concepts, labels and a manifest's columns, less the `hidden` column."""
    labels = {f"label({name})": scored.targets == at for at, name in scored.classes.items()}
    table = pd.concat([pd.DataFrame(labels), _table(scored, hidden)], axis=1)
    table = table.loc[:, ~table.columns.duplicated()]
    return _rules(scored, table, np.ones(len(scored), bool), ~scored.right, "error", seed)


def confusion_rules(
    scored: Scored, predicted: Array, cells: Sequence[Confusion], hidden: object, seed: int
) -> tuple[ConfusionRules, ...]:
    """Rules for the commonest confusions. `predicted` is by name."""
    outputs = {name: output for output, name in scored.classes.items()}
    common = [c for c in cells if c.label != c.predicted and c.count >= _FEWEST_CONFUSED]
    table, found = _table(scored, hidden), []
    for cell in common[:MOST_CONFUSIONS]:
        own, taken = scored.targets == outputs[cell.label], predicted.astype(str) == cell.predicted
        rules = _rules(scored, table, own, own & taken, f"taken for {cell.predicted}", seed)
        found.append(ConfusionRules(cell.label, cell.predicted, cell.count, rules))
    return tuple(found)


def _table(scored: Scored, hidden: object) -> pd.DataFrame:
    table = pd.DataFrame(scored.holds, columns=list(scored.bank.names))
    columns = {}
    for name, cells in further_columns(scored, hidden):
        with suppress(InputError):  # A column that nobody asked about must not stop the audit.
            if name not in table and table_features(cells.to_frame(), [0], "").facts.concepts:
                columns[name] = cells.array
    return pd.concat([table, pd.DataFrame(columns, index=table.index)], axis=1)


def _rules(
    scored: Scored, table: pd.DataFrame, among: Bools, wrong: Bools, head: str, seed: int
) -> tuple[FailureRule, ...]:
    third = scored.folds(seed, 3) == 0
    held, fitting = among & third, among & ~third
    if not 3 <= wrong[fitting].sum() < fitting.sum() or not held.any():
        return ()
    outcome = max(map(str, table.columns), key=len) + "?"
    table = table.assign(**{outcome: np.where(wrong, head, "other")})
    # A learner that counts mistakes cites only groups that are mostly wrong. With fewer of the
    # right samples beside them, groups that fail a few times as often as the rest stand out too.
    luck, rate = np.random.default_rng(seed).random(len(scored)), wrong[among].mean()
    thinned = fitting & (wrong | (luck < _RIGHT_PER_ERROR * rate / (1 - rate)))

    def covers(rows: Bools) -> list[tuple[Rule, Bools]]:
        theory = induce(
            table[rows], outcome, forms=["dnf"], default="other", held_out=table[held], seed=seed
        )
        column = theory.reader(theory.facts(table))
        return [(rule, among & rule.fires(column, len(scored))) for rule in theory.rules]

    def lift(found: list[tuple[Rule, Bools]]) -> float:
        covered = np.any([np.zeros(len(scored), bool), *(fires for _, fires in found)], axis=0)
        return float(covered[wrong & fitting].mean() - covered[~wrong & fitting].mean())

    tries = (
        [fitting, thinned]
        if wrong[thinned].mean() < 1 and (thinned != fitting).any()
        else [fitting]
    )
    rules = []
    for rule, covered in max(map(covers, tries), key=lift):
        measured = share(wrong[covered & held], scored.clusters[covered & held])
        errors = np.flatnonzero(wrong & covered)
        examples = tuple(scored.samples.names[row] for row in errors[:_SHOWN])
        labels = [scored.classes[output] for output in np.unique(scored.targets[covered]).tolist()]
        label = labels[0] if len(labels) == 1 else None
        of_label = {f"label({name})" for name in scored.classes.values()}
        literals = {t.concept: t.value for t in rule.terms if t.concept not in of_label}
        counts = int(covered.sum()), len(errors)
        rules.append(FailureRule(str(rule), *counts, measured, examples, label, literals))
    return tuple(sorted(rules, key=lambda rule: -rule.errors))
