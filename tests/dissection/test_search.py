from itertools import permutations, product

import numpy as np
import pytest
import sympy
from scipy import sparse

import neurosym as ns
from neurosym.units.formulas import active_from
from neurosym.units.search import formula_text


def names(count):
    return [f"c{at}" for at in range(count)]


def truth(formula, table):
    return sympy.lambdify(sympy.symbols(names(table.shape[1])), formula, "numpy")(*table.T)


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def brute_force(unit, table, length):
    best = 0
    for count in range(1, length + 1):
        for columns in permutations(table.T, count):
            for signs in product((False, True), repeat=count):
                for joins in product((np.logical_and, np.logical_or), repeat=count - 1):
                    holds = columns[0] ^ signs[0]
                    for join, column, sign in zip(joins, columns[1:], signs[1:], strict=True):
                        holds = join(holds, column ^ sign)
                    best = max(best, 0 if holds.all() else iou(holds, unit))
    return best


@pytest.mark.parametrize("exact", [1, 2])
def test_every_form_of_three_concepts_is_recovered_by_the_beam(exact):
    rng = np.random.default_rng(11)
    table = rng.random((4000, 40)) < rng.uniform(0.15, 0.6, 40)
    planted = []
    for signs in product((False, True), repeat=3):
        for first, second in product((sympy.And, sympy.Or), repeat=2):
            symbols = (sympy.Symbol(f"c{at}") for at in rng.choice(40, 3, replace=False))
            a, b, c = (~s if sign else s for s, sign in zip(symbols, signs, strict=True))
            planted.append(second(first(a, b), c))
    units = np.column_stack([truth(formula, table) for formula in planted])
    found = ns.find_formulas(units, table, names(40), exact=exact, min_gain=0, rotations=0)
    assert list(found["formula"]) == planted
    assert (found["iou"] == 1).all()


@pytest.mark.parametrize("length", [1, 2, 3])
def test_exact_search_equals_brute_force_and_sympy_finds_nothing_shorter(length):
    rng = np.random.default_rng(length)
    table = rng.random((300, 5)) < rng.uniform(0.1, 0.7, 5)
    units = table @ rng.normal(size=(5, 6)) + rng.normal(size=(300, 6)) > 0.3
    found = ns.find_formulas(
        units, table, names(5), max_length=length, exact=length, min_gain=0, holdout=0, rotations=0
    )
    for unit, row in zip(units.T, found.itertuples(), strict=True):
        assert row.iou == pytest.approx(brute_force(unit, table, length))
        assert row.iou == pytest.approx(iou(truth(row.formula, table), unit))
        simplest = sympy.simplify_logic(row.formula)
        assert simplest.count(sympy.Symbol) >= row.formula.count(sympy.Symbol)
    assert set(found["verdict"]) == {"untested"}


def test_a_long_formula_is_recovered_from_a_sparse_table_and_a_short_one_stays_short():
    rng = np.random.default_rng(0)
    table = rng.random((6000, 400)) < 0.02
    units = np.column_stack([table[:, :5].any(1), table[:, 7] ^ (rng.random(6000) < 0.002)])
    found = ns.find_formulas(units, sparse.csr_array(table), names(400), max_length=6, rotations=0)
    assert found["formula"][0] == sympy.Or(*sympy.symbols(names(5)))
    assert found["formula"][1] == sympy.Symbol("c7")


def test_noise_fits_where_it_was_chosen_and_not_on_held_out_samples():
    rng = np.random.default_rng(0)
    found = ns.find_formulas(rng.normal(size=(900, 100)), rng.random((900, 30)) < 0.2, names(30))
    assert found["iou_fit"].mean() > 3 * found["iou"].mean()
    assert (found["verdict"] == "detector").mean() <= 0.1


def test_held_out_labels_take_no_part_in_choosing():
    table = np.random.default_rng(0).random((200, 2)) < 0.3
    held = np.arange(200) >= 50
    unit = np.where(held, table[:, 1], table[:, 0])[:, None]
    row = ns.find_formulas(unit, table, names(2), holdout=held).iloc[0]
    assert (row["formula"], row["iou_fit"]) == (sympy.Symbol("c0"), 1)
    assert row["iou"] == pytest.approx(iou(*table[held].T))


def test_unlabelled_is_not_absent():
    rng = np.random.default_rng(0)
    table = rng.random((900, 4)) < 0.4
    units = np.column_stack([table[:, 0] & ~table[:, 1], table[:, 2] | table[:, 3], table[:, 3]])
    gaps = np.where(rng.random(table.shape) < [0, 0.6, 0.5, 0.2], np.nan, table)
    found = ns.find_formulas(units, gaps, names(4))
    assert [formula_text(f) for f in found["formula"]] == ["c0 and not c1", "c2 or c3", "c3"]
    assert (found["iou"] == 1).all()


def test_ties_are_active_and_the_floor_never_is():
    def active(values):
        return int((values >= active_from(values.reshape(-1, 2, 5), 0.005)).sum())

    ramp = np.arange(1000.0)
    assert active(ramp) == 5
    assert active(ramp.clip(max=900)) == 100
    assert active((ramp - 997).clip(min=0)) == 2
    assert active(0 * ramp) == active(0 * ramp + 3) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": 0}, "from 1 to 20"),
        ({"beam": 0}, "beam"),
        ({"exact": 4}, "exact"),
        ({"top": 2}, "top"),
        ({"holdout": 1}, "holdout"),
        ({"names": ["a", "a"]}, "twice"),
        ({"activations": np.full((9, 1), np.nan)}, "NaN"),
        ({"activations": np.ones((8, 1))}, "do not fit"),
        ({"table": np.eye(9, 900), "names": names(900), "exact": 3}, "limit"),
    ],
)
def test_bad_input_is_named(options, message):
    given = {"activations": np.eye(9, 1), "table": np.eye(9, 2), "names": names(2)}
    with pytest.raises(ns.NeurosymError, match=message):
        ns.find_formulas(**given | options)
