"""Short theories, their choice of form, and how they read."""

import numpy as np
import pandas as pd
import pytest

import neurosym as ns
from neurosym.linear.sparse_logistic import fit_sparse_logistic
from neurosym.logic.induction import shaping
from neurosym.logic.induction.selection import Selection


def scored(flags, rows, classes, concepts=30):
    table = flags(rows, concepts)
    weights = np.random.default_rng(0).normal(size=(concepts, classes))
    return table.assign(y=((table.to_numpy() - 0.5) @ weights).argmax(axis=1))


def test_the_default_is_as_good_as_the_best_single_form():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(7000, 6))
    table = pd.DataFrame(x).assign(y=(x @ rng.normal(size=(6, 4))).argmax(axis=1))
    default, *single = (
        ns.induce(table[:3000], "y", held_out=table[3000:], **options).fidelity
        for options in ({}, {"forms": "weights"}, {"forms": "dnf"})
    )
    assert default >= max(single) - 0.01 > 0.85


def test_many_weak_concepts_are_not_taken_for_noise(flags):
    table = scored(flags, 3000, 3, concepts=24)
    assert ns.induce(table[:1000], "y", held_out=table[1000:]).fidelity > 0.88


@pytest.mark.parametrize("form", ["dnf", "weights"])
@pytest.mark.parametrize("size", [2, 7, 16])
def test_a_limit_on_size_is_kept_and_used(flags, form, size):
    table = scored(flags, 1500, 4)
    theory = ns.induce(table, "y", forms=form, max_size=size, held_out=table)
    assert size / 2 <= theory.size <= size and "kept short" in str(theory)
    assert theory.fidelity > table.y.value_counts(normalize=True).max()


def test_part_of_a_rule_is_found_where_the_whole_does_not_fit(flags):
    table = flags(3000, 8, share=0.7)
    theory = ns.induce(table.assign(y=table.c0 & table.c1 & table.c2), "y", max_size=2)
    assert theory.size == 2 and set(theory.concepts) < {"c0", "c1", "c2"}


def test_a_short_list_may_need_another_default_than_the_whole(real_data):
    table = ns.read_table(real_data / "uci/tic-tac-toe.arff")
    theory = ns.induce(table, table.columns[-1], forms="dnf", max_size=9, held_out=table)
    assert theory.default == "positive" and theory.fidelity > 0.75


def test_clingo_fills_the_room_that_raising_prices_leaves_empty(monkeypatch):
    """Four rules are worth the same, so at any one price nearly all stay or all go."""
    table = pd.DataFrame(np.arange(4096)[:, None] >> np.arange(12) & 1)
    table["y"] = table.to_numpy().reshape(-1, 4, 3).all(axis=2).any(axis=1)
    options = {"forms": "dnf", "max_size": 9, "held_out": table, "default": False}
    chosen = ns.induce(table, "y", **options)
    assert chosen.size == 9 and chosen.search.optimal and "proved" in str(chosen)
    assert chosen.fidelity == pytest.approx(1 - (7 / 8) ** 3 / 8)
    monkeypatch.setattr(shaping, "select", lambda problem, draft, room: Selection(draft))
    assert ns.induce(table, "y", **options).fidelity < chosen.fidelity - 0.05


def test_no_proof_is_claimed_where_there_was_no_choice(flags):
    table = flags(300, 5)
    assert "prove" not in str(ns.induce(table.assign(y=table.c0), "y")).lower()


@pytest.mark.parametrize(
    ("classes", "form"), [(2, "dnf"), (2, "weights"), (6, "dnf"), (6, "weights")]
)
def test_every_class_gets_a_rule_of_its_own(flags, solved, classes, form):
    table = scored(flags, 1500, classes, concepts=12)
    theory = ns.induce(table, "y", forms=form, every_class=True, max_size="short")
    assert {part.head for part in theory.parts if part.terms} == set(map(str, range(classes)))
    assert theory.size <= max(20, 4 * classes)
    free = ns.induce(table, "y", forms=form, max_size="short")
    assert (
        np.mean(theory.predict(table) == table.y) > np.mean(free.predict(table) == table.y) - 0.03
    )
    facts = theory.facts(table[:40])
    expected = sorted(zip(facts.samples, map(str, theory.predict(facts)), strict=True))
    assert solved(facts.to_asp(), theory.to_asp()) == expected


def test_one_concept_that_parts_two_classes_gives_each_a_rule(flags):
    table = flags(160, 4)
    theory = ns.induce(table.assign(y=np.where(table.c0, "wolf", "dog")), "y", every_class=True)
    assert list(map(str, theory.rules)) == ["wolf :- c0.", "dog :- not c0."]


def test_other_and_noise_get_no_rule_even_for_every_class(flags):
    table = flags(400, 6)
    theory = ns.induce(table.assign(y=np.where(table.c0, "zebra", "other")), "y", every_class=True)
    assert list(map(str, theory.rules)) == ["zebra :- c0."]
    assert ns.induce(table, "c0", every_class=True).size == 0


@pytest.mark.parametrize(("wrong", "cited"), [(0, "mine"), (0.002, "mine"), (0.2, "found")])
def test_preferred_concepts_are_cited_unless_others_are_clearly_better(flags, noisy, wrong, cited):
    table = flags(600, 4).rename(columns={"c0": "found"})
    table = table.assign(mine=noisy(table.found, wrong), y=table.found)
    assert ns.induce(table, "y", prefer=["mine"]).concepts == (cited,)


def test_rules_describe_the_rarer_class_and_cuts_read_forwards(tmp_path):
    age = np.random.default_rng(0).integers(18, 90, 900)
    table = pd.DataFrame({"age": age, "y": np.where(age <= 39, "young", "aged")})
    ns.induce(table, "y").save(tmp_path / "t.lp")
    theory = ns.load_theory(tmp_path / "t.lp")
    assert list(map(str, theory.rules)) == ["young :- age <= 39."]
    assert theory.predict(table).tolist() == table.y.tolist()


def test_a_change_never_empties_a_cell():
    age = np.arange(1000) % 100
    table = pd.DataFrame({"age": age, "y": np.select([age <= 20, age > 70], ["a", "b"], "other")})
    theory = ns.induce(table, "y")
    assert set(theory.concepts) == {"age <= 20", "age > 70"}
    assert ns.explain(theory, {"age": 5}, why_not="b").literals == {
        "age <= 20": False,
        "age > 70": True,
    }
    assert not ns.explain(theory, {"age": np.nan}).notes


def test_a_budget_of_weights_goes_to_the_features_that_matter():
    rng = np.random.default_rng(0)
    table = np.vstack([np.ones(4000), rng.random((30, 4000)) < 0.5]).astype(np.float32)
    logits = np.array([4, -3, 2, 0.5, 0.5]) @ (table[1:6] - 0.5)
    labels = (rng.logistic(size=4000) < logits).astype(int)
    weights = fit_sparse_logistic(table, labels, 2, np.r_[0, np.full(30, 4)], 1, 3)[1, 1:]
    assert np.flatnonzero(weights).tolist() == [0, 1, 2]
    assert weights[:3] == pytest.approx([4, -3, 2], abs=0.4)
