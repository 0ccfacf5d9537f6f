from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy

import neurosym as ns
from neurosym.logic.induction.fitting import FORMS
from neurosym.logic.knowledge.base import Knowledge

EVERY = ns.Facts.of(np.array(list(product([False, True], repeat=7))), [f"c{n}" for n in range(7)])
BIG = 'holds(S,"big") :- holds(S,"c0"), holds(S,"c1"). holds(S,"big") :- holds(S,"c2").'


def under(text, table, **options):
    return ns.induce(table, target="y", kb=Knowledge.from_text(text), **options)


def test_a_derived_concept_enters_a_body_and_travels_with_the_theory(flags, solved):
    table = flags(500, 7)
    table["y"] = (table.c0 & table.c1 | table.c2) & ~table.c3
    theory = under(BIG, table)
    assert [str(rule) for rule in theory.rules] == ["True :- big, not c3."]
    assert np.array_equal(theory.predict(table), table.y)
    expected = zip(EVERY.samples, map(str, theory.predict(EVERY)), strict=True)
    assert solved(EVERY.to_asp(), theory.to_asp()) == sorted(expected)


def test_a_forbidden_concept_is_not_cited_even_through_a_definition(flags):
    table = flags(500, 7)
    table["y"] = table.c0 & table.c1 | table.c2
    for theory in under(BIG + ' forbidden("c2").', table), under(BIG, table, forbid=["C2"]):
        assert set(theory.concepts) & {"c0", "c1", "c2"} == {"c0", "c1"} and not theory.definitions


def test_the_users_rule_stays_though_the_data_is_against_it(flags):
    table = flags(500, 7)
    table["y"] = np.where(table.c0, "a", "b")
    theory = under('class(S,"new") :- holds(S,"c5"), holds(S,"c6").', table)
    assert str(theory.rules[0]) == "new :- c5, c6."
    assert np.array_equal(theory.predict(table), np.where(table.c5 & table.c6, "new", table.y))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "constraints",
    [
        ':- class(S,"a"), holds(S,"c5").',
        ':- class(S,"other"), holds(S,"c5"), not holds(S,"c6"). :- class(S,"a"), holds(S,"c4").',
        ':- holds(S,"c5"), holds(S,"c6"), not class(S,"b").',
    ],
)
def test_constraints_hold_on_every_possible_input(flags, solved, form, constraints):
    table = flags(1000, 7)
    table["y"] = np.select([table.iloc[:, :4].sum(axis=1) >= 3, table.c6], ["a", "b"], "other")
    theory = under(constraints, table, forms=[form])
    expected = sorted(zip(EVERY.samples, theory.predict(EVERY).tolist(), strict=True))
    assert solved(EVERY.to_asp(), theory.to_asp(), constraints) == expected
    free = table[~table.c4 & ~table.c5]
    assert np.mean(theory.predict(free) == free.y) > 0.9


def test_knowledge_can_name_a_cut_of_its_own():
    table = pd.DataFrame({"age": np.arange(400) / 4, "y": np.arange(400) > 100})
    theory = under(':- class(S,"True"), holds(S,"age > 65.5").', table)
    assert theory.predict(pd.DataFrame({"age": [20, 65.5, 65.6]})).tolist() == [False, True, False]


def test_implications_are_mined_without_those_that_follow(flags):
    table = flags(400, 20)
    assert not ns.mine_implications(table)
    table = table.assign(animal=table.c0, bird=table.c0 & table.c1, fish=table.c0 & ~table.c1)
    table = table.assign(owl=table.bird & table.c2).iloc[:, 3:]
    found = ns.mine_implications(table)
    assert set(map(str, found)) - {"bird excludes fish", "fish excludes bird"} == {
        "bird implies animal",
        "fish implies animal",
        "owl implies bird",
    }
    assert len(found) == len(found.knowledge().nogoods(table.columns)) == 4
    assert len(found.knowledge(derive=True).definitions(table.columns)) == 3


def test_implications_among_animal_attributes(real_data):
    names = (real_data / "awa/predicates.txt").read_text().split()[1::2]
    facts = ns.Facts.of(np.loadtxt(real_data / "awa/predicate-matrix-binary.txt"), names)
    assert {"horns implies hooves", "weak excludes strong"} <= set(
        map(str, ns.mine_implications(facts))
    )


def test_a_concept_that_is_both_detected_and_derived_is_still_read(flags, tmp_path):
    table = flags(500, 7)
    table["y"] = table.c0 | table.c1 & table.c2
    under('holds(S,"c0") :- holds(S,"c1"), holds(S,"c2").', table).save(tmp_path / "t.lp")
    theory = ns.load_theory(tmp_path / "t.lp")
    assert theory.to_sympy()[True] == sympy.sympify("c0 | (c1 & c2)")
    with pytest.raises(ns.InputError, match="no column 'c0'"):
        theory.predict(table.drop(columns="c0"))


def test_names_that_the_data_lacks_are_pointed_out(flags):
    table = flags(500, 7)
    table["y"] = table.c0
    typos = 'forbidden("d1"). class(S,"True") :- holds(S,"d2"). :- class(S,"Ture"), holds(S,"big").'
    assert "names 'Ture', 'd1', 'd2', which" in str(under(BIG + typos, table))
    assert "names" not in str(under(BIG + 'forbidden("C1").', table))
