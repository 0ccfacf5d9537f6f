"""The stated fidelity holds on fresh rows."""

import numpy as np
import pandas as pd
import pytest

import neurosym as ns
from neurosym.core.groups import group_column
from neurosym.logic.induction.training_set import training_set


def measured(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6))
    return pd.DataFrame(x).assign(y=(x[:, 0] > 0) ^ (rng.random(rows) < 0.2))


def holds_on(theory, fresh):
    interval = theory.fidelity_interval
    return interval.low <= np.mean(theory.predict(fresh) == fresh.y) <= interval.high


@pytest.mark.parametrize("name", ["Patient ID", "PatientID", "patient-id", "subject", "video_no"])
def test_a_column_of_patients_is_found_under_any_spelling(name):
    assert group_column(pd.DataFrame(columns=["patient age", "lesion", name])) == name


def test_copies_of_a_row_do_not_raise_the_stated_fidelity():
    theory = ns.induce(pd.concat([measured(300, 0)] * 5).sample(frac=1, random_state=0), "y")
    assert holds_on(theory, measured(20_000, 1)) and theory.size <= 5 and "Copies" in str(theory)


@pytest.mark.parametrize(
    ("name", "options"), [("Patient ID", {}), ("ward", {"keep_together": "ward"})]
)
def test_one_patients_rows_are_tested_together_and_the_column_is_not_cited(name, options):
    table = pd.concat([measured(60, 0).assign(**{name: range(60)})] * 10)
    table[list(range(6))] += np.random.default_rng(1).normal(0, 0.01, (600, 6))
    theory = ns.induce(table, "y", **options)
    assert holds_on(theory, measured(20_000, 1))
    assert not any(name in concept for concept in theory.concepts)


def test_facts_take_their_groups_by_sample(flags):
    table = flags(40, 3).to_numpy().repeat(10, axis=0)
    facts = ns.Facts.of(table[:, :2], "ab", predicted=table[:, 0] & table[:, 2])
    groups = {name: at // 10 for at, name in enumerate(facts.samples)}
    plain, grouped = (
        ns.induce(facts, held_out=facts, keep_together=g).fidelity_interval for g in (None, groups)
    )
    assert grouped.high - grouped.low > 2.5 * (plain.high - plain.low)


@pytest.mark.parametrize("columns", [1, 3, 8, 12])
def test_rows_that_recur_by_chance_are_no_copies(flags, columns):
    table = flags(4000, columns)
    assert training_set(table.assign(y=table.c0), "y").groups is None


def test_the_interval_covers_the_true_fidelity_of_the_rules_returned(flags):
    rng = np.random.default_rng(1000)

    def labelled(table):
        truth = table.c0 & table.c1 & ~table.c2 | table.c3 & table.c4 & table.c5
        return table.assign(y=truth ^ (rng.random(len(table)) < 0.05))

    fresh = labelled(flags(5000, 20, seed=100))
    theories = (ns.induce(labelled(flags(100, 20, s)), "y", forms="dnf") for s in range(30))
    assert sum(holds_on(theory, fresh) for theory in theories) >= 26
