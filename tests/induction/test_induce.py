from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import neurosym as ns
from neurosym.core.facts import Facts
from neurosym.logic.induction.evaluation import held_out_rows
from neurosym.logic.induction.preparation import prepare
from neurosym.logic.induction.problem import Draft
from neurosym.logic.induction.selection import select
from neurosym.logic.induction.training_set import training_set
from neurosym.logic.knowledge.base import Knowledge

PLANTED = {
    "dnf": (lambda t: t.c0 & t.c1 & ~t.c2 | t.c3 & t.c4 & t.c5 | t.c6 & ~t.c7, "dnf", 8),
    "rare": (lambda t: t.iloc[:, :6].all(axis=1), "dnf", 6),
    "two-of-six": (lambda t: t.iloc[:, :6].sum(axis=1) == 2, "counts", 6),
    "five-of-eight": (lambda t: t.iloc[:, :8].sum(axis=1) >= 5, "counts", 8),
    "weights": (lambda t: t.iloc[:, :6] @ np.array([3, 2, 2, 1, 1, 1]) >= 6, "weights", 6),
    "exception": (
        lambda t: (t.c0 & t.c1 | t.c2 & t.c3 | t.c4 & t.c5) & ~(t.c6 & t.c7 & t.c8),
        "exceptions",
        9,
    ),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_rule_is_found_in_its_own_form_under_noise(flags, noisy, name):
    truth, form, size = PLANTED[name]
    train, fresh = flags(4000, 40), flags(4000, 40, seed=1)
    theory = ns.induce(train.assign(y=noisy(truth(train))), target="y")
    assert np.array_equal(theory.predict(fresh), truth(fresh))
    assert (theory.search.form, theory.size) == (form, size)
    assert theory.fidelity == pytest.approx(0.95, abs=0.03)


def test_a_rare_rule_beside_a_broad_one_is_found_in_a_large_table(flags, noisy):
    table = flags(100_000, 60)
    truth = table.c0 & table.c1 | table.iloc[:, 10:18].all(axis=1)
    theory = ns.induce(table.assign(y=noisy(truth, 0.02)), target="y")
    assert np.array_equal(theory.predict(table), truth)


def test_concepts_that_matter_only_together_are_found(flags):
    table = flags(2000, 150)
    theory = ns.induce(table.assign(y=table.c3 ^ table.c90), target="y")
    assert set(theory.concepts) == {"c3", "c90"} and theory.fidelity == 1


@pytest.mark.parametrize("rows", [60, 400, 12_000])
def test_noise_gives_no_rule_and_says_why(flags, rows):
    theory = ns.induce(flags(rows, 30), target="c0")
    assert theory.size == 0 and "chance" in str(theory)
    assert theory.fidelity < 0.5 + 2 / theory.search.tested**0.5


def test_a_region_that_is_a_toss_up_gets_no_rules_of_its_own(flags):
    table = flags(20_000, 30)
    table["y"] = table.c0 & table.c1 | table.pop("c2")
    assert set(ns.induce(table, target="y").concepts) <= {"c0", "c1"}


def test_many_classes_get_small_integer_weights(solved):
    rng = np.random.default_rng(0)
    prototypes, labels = rng.random((30, 40)) < 0.3, np.arange(1800) % 30
    table = pd.DataFrame(prototypes[labels] ^ (rng.random((1800, 40)) < 0.08)).assign(y=labels)
    theory = ns.induce(table[:1200], target="y", held_out=table[1200:])
    assert theory.search.form == "weights" and theory.fidelity > 0.96
    assert theory.fidelity == np.mean(theory.predict(table[1200:]) == labels[1200:])
    assert max(term.weight for score in theory.scores for term in score.terms) <= 15
    facts = theory.facts(table[:50])
    expected = zip(facts.samples, map(str, theory.predict(facts)), strict=True)
    assert solved(facts.to_asp(), theory.to_asp()) == sorted(expected)


def test_classes_that_only_the_held_out_rows_show_still_get_their_rules():
    labels = np.arange(3000) % 30
    rare = np.flatnonzero(next(held_out_rows(labels, None, 0)))[:30]
    labels[rare] = 30 + np.arange(30) % 3
    table = pd.DataFrame(labels[:, None] == np.arange(33)).assign(y=labels)
    theory = ns.induce(table, target="y")
    assert np.array_equal(theory.predict(table), labels) and theory.size == 32
    assert theory.fidelity == pytest.approx(1 - 30 / theory.search.tested)


def mixed(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(0, 90, rows)),
            "colour": rng.choice(["red", "blue", "green", None], rows),
            "legs": rng.integers(2, 7, rows),
            "name": [f"n{at}" for at in range(rows)],
        }
    )
    cases = [table.age.isna(), (table.age > 61.37) & (table.colour == "red"), table.legs == 4]
    return table.assign(y=np.select(cases, [7, 8, 9], 10))


def test_numbers_categories_and_gaps(tmp_path):
    theory, fresh = ns.induce(mixed(4000, 0), target="Y"), mixed(4000, 1)
    theory.save(tmp_path / "theory.lp")
    assert ns.load_theory(tmp_path / "theory.lp") == theory
    assert np.mean(theory.predict(fresh) == fresh.y) > 0.999
    assert theory.size <= 5 and "'name'" in str(theory)


def test_slips_of_letter_case_merge_and_real_differences_do_not():
    colours = ["red"] * 40 + ["Red"] * 5 + ["blue"] * 45
    labels = ["stop"] * 44 + ["STOP"] + ["other"] * 45
    theory = ns.induce(pd.DataFrame({"c": colours, "y": labels}), target="y")
    assert theory.predict(pd.DataFrame({"c": ["RED", "blue"]})).tolist() == ["stop", "other"]
    genes = pd.DataFrame({"g": ["AAB", "aab"] * 20, "y": ["a", "A"] * 20})
    assert ns.induce(genes, target="y").predict(genes).tolist() == genes.y.tolist()


def test_rules_name_their_class_and_report_support_and_precision():
    rng = np.random.default_rng(0)
    names, labels = np.array(["zebra", "waffle", "puzzle", "other"]), rng.choice(4, 300)
    table = (labels[:, None] == np.arange(6)) ^ (rng.random((300, 6)) < 0.02)
    concepts = ["striped", "waffled", "chequered", "a", "b", "c"]
    table[:, 3] = rng.random(300) < 0.5
    theory = ns.induce(facts := ns.Facts.of(table, concepts, predicted=names[labels]))
    assert theory.default == "other"
    firsts = {rule.head: rule.terms[0].concept for rule in theory.rules}
    assert firsts == dict(zip(names[:3], concepts, strict=False))
    for at, rule in enumerate(theory.rules):
        rows = theory.deciding(facts) == at
        assert (rule.support, rule.precision) == (
            rows.sum(),
            np.mean(names[labels][rows] == rule.head),
        )


@pytest.mark.parametrize("unused", "ab")
def test_a_used_concept_wins_over_an_unused_twin(flags, unused):
    column = flags(200, 1).to_numpy()
    facts = ns.Facts.of(
        column.repeat(2, 1), "ab", predicted=column[:, 0], atoms=[("unused", unused)]
    )
    assert set(ns.induce(facts).concepts) == set("ab") - {unused}


def test_the_class_that_positive_literals_describe_gets_the_rules_unless_it_is_the_default(flags):
    table = flags(300, 6)
    table["y"] = np.where(table.c0 | table.c1, "slow", "express")
    assert set(map(str, ns.induce(table, "y").rules)) == {"slow :- c0.", "slow :- c1."}
    (rule,) = ns.induce(table, "y", default="slow").rules
    assert str(rule) == "express :- not c0, not c1."


def test_size_limit_and_curve(flags):
    table = flags(1500, 12)
    table["y"] = PLANTED["dnf"][0](table)
    assert 0 < ns.induce(table, target="y", max_size=5).size <= 5
    curve = ns.induce(table, target="y", curve=True).curve
    assert (curve[0].size, curve[-1].size, curve[-1].fidelity) == (0, 8, 1) and len(curve) > 2
    assert curve[0].fidelity < curve[-2].fidelity < 1


@pytest.mark.parametrize("seed", range(6))
def test_clingo_finds_the_subset_that_brute_force_finds(flags, noisy, seed):
    table, rng = flags(300, 6, seed), np.random.default_rng(seed)
    table["y"] = noisy(table.c0 & table.c1) + 2 * (table.c2 & ~table.c0)
    problem = prepare(training_set(table, "y"), Knowledge(), ()).problem
    bodies = [(1, (0, 2)), (2, (1, 4))]
    bodies += [(rng.integers(3), rng.choice(12, 2, replace=False).tolist()) for _ in range(6)]
    clauses = tuple(problem.clause(*bodies[at]) for at in rng.permutation(8))
    draft = Draft(clauses, 0, "dnf")
    row_bits = problem.row_bits(problem.errors(draft))

    def cost(subset):
        return sum(c.bits for c in subset) + row_bits * problem.errors(Draft(subset, 0, "dnf"))

    most = 8
    chosen = select(problem, draft, 2 * most)
    least = min(cost(subset) for size in range(most + 1) for subset in combinations(clauses, size))
    assert chosen.optimal and cost(chosen.draft.clauses) == pytest.approx(least, abs=1)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.DataFrame({"a": [1], "y": [1]}), {"target": "yy"}, "Did you mean 'y'"),
        (pd.DataFrame({"a": [1], "y": [1]}), {}, "Name the target"),
        (pd.DataFrame({"a": [], "y": []}), {"target": "y"}, "no row"),
        (pd.DataFrame({"a": 1, "y": np.arange(50) / 7}), {"target": "y"}, "measurement"),
        (pd.DataFrame({"a": [*map(str, range(30)), "kg"], "y": 1}), {"target": "y"}, "also 'kg'"),
        (pd.DataFrame({"a": [1], "y": [1]}), {"target": "y", "forbid": "b"}, "no concept or col"),
        (pd.DataFrame({"a": [1], "y": [1]}), {"target": "y", "forms": ["cnf"]}, "no form"),
        ([[1, 0]], {}, "not list"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ns.InputError, match=message):
        ns.induce(table, **options)


def test_degenerate_tables_give_a_default_and_the_reason():
    assert "every row has" in str(ns.induce(pd.DataFrame({"a": [0, 1] * 9, "y": "x"}), "y"))
    assert "no concept" in str(ns.induce(pd.DataFrame({"y": [0, 1, 1] * 9}), "y"))
    assert ns.induce(pd.DataFrame({"a": [1], "y": [5]}), "y").fidelity is None


@pytest.mark.parametrize(("problem", "least"), [(1, 1), (2, 1), (3, 0.97)])
def test_monks(real_data, problem, least):
    train, test = (
        ns.read_table(real_data / f"uci/monks-{problem}.{s}.arff") for s in ("train", "test")
    )
    test.columns = train.columns
    theory = ns.induce(train, target="class", held_out=test)
    assert theory.fidelity >= least and theory.search.form != "weights"


@pytest.mark.parametrize(("name", "most"), [("tic-tac-toe", 24), ("mushroom", 15)])
def test_exact_on_public_tables(real_data, name, most):
    table = ns.read_table(real_data / f"uci/{name}.arff").sample(frac=1, random_state=0)
    cut = len(table) // 4
    theory = ns.induce(table[cut:], target=table.columns[-1], held_out=table[:cut])
    assert theory.fidelity == 1 and theory.size <= most


def test_the_default_that_is_asked_for_is_not_lost_to_scores(flags):
    table = flags(500, 12)
    table["y"] = (table.to_numpy() @ np.random.default_rng(0).normal(size=(12, 3))).argmax(axis=1)
    assert ns.induce(table, "y").default is None
    assert ns.induce(table, "y", default=1).default == "1"


def test_where_concepts_say_little_a_theory_is_no_worse_than_the_commonest_class():
    for seed in range(0, 140, 2):
        rng = np.random.default_rng(seed)
        classes, rows, width = rng.integers(2, 7), rng.choice([60, 200, 1000]), rng.integers(1, 6)
        table = rng.random((rows, width)) < 0.5
        codes = rng.choice(classes, rows, p=rng.dirichlet(np.full(classes, 0.8)))
        facts = Facts.of(table, [f"c{at}" for at in range(width)], predicted=codes.astype(str))
        theory = ns.induce(facts, held_out=facts)
        chance = 2 / rows**0.5 if theory.size else 0
        assert theory.fidelity >= np.bincount(codes).max() / rows - chance
