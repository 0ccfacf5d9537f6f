from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import neurosym as ns
from neurosym.core.arrays import pack, unpack
from neurosym.core.columns import ColumnTest, impossible
from neurosym.core.popcount import overlaps
from neurosym.core.theory import Provenance, Rule, Score, Term, Theory

CONCEPTS = ["striped", 'a "b" \\ %c.', "not é\nx", "S). #show"]
CLASSES = ["zebra", 'O"ther', "1", "<b>"]
EVERY = ns.Facts.of(np.array(list(product([False, True], repeat=4))), CONCEPTS)


def terms(concepts, heaviest=4):
    term = st.builds(Term, st.sampled_from(concepts), st.booleans(), st.integers(1, heaviest))
    return st.lists(term, max_size=4).map(tuple)


def rules(heads, concepts):
    head = st.sampled_from(heads)
    plain = st.builds(lambda h, t: Rule(h, t, len(t)), head, terms(concepts, 1))
    high = st.none() | st.integers(0, 8)
    return plain | st.builds(Rule, head, terms(concepts), st.integers(-1, 6), high)


@st.composite
def theories(draw):
    definitions = draw(st.lists(rules(["derived"], CONCEPTS), max_size=2))
    names = CONCEPTS + ["derived"] * bool(definitions)
    head = st.sampled_from(CLASSES)
    weighted = st.lists(st.builds(Score, head, terms(names), st.integers(-3, 3)), min_size=2)
    scores = draw(st.builds(lambda h: [Score(h)], head) | weighted)[:4]
    listed = draw(st.lists(rules(CLASSES, names), max_size=4))
    return Theory(tuple(listed), tuple(scores), tuple(definitions))


@settings(max_examples=120)
@given(theories())
def test_clingo_and_the_reloaded_file_agree_with_predict(solved, tmp_path_factory, theory):
    expected = theory.predict(EVERY).tolist()
    assert solved(EVERY.to_asp(), theory.to_asp()) == sorted(
        zip(EVERY.samples, expected, strict=True)
    )
    theory.save(path := tmp_path_factory.getbasetemp() / "theory.lp")
    assert ns.load_theory(path).predict(EVERY).tolist() == expected


@settings(max_examples=15, phases=[Phase.generate])
@given(theories())
def test_each_sympy_formula_holds_just_where_its_class_is_given(theory):
    formulas = theory.to_sympy()
    for at, label in enumerate(theory.predict(EVERY)):
        values = {sympy.Symbol(name): value for name, value in EVERY.row(at).items()}
        assert [k for k, formula in formulas.items() if formula.subs(values)] == [label]


def test_many_scores_share_one_maximum_and_ties_go_to_the_first():
    parts = product(CONCEPTS[:3], [True, False], [1, 2])
    scores = [Score(f"k{at}", (Term(*p), Term(CONCEPTS[at % 4]))) for at, p in enumerate(parts)]
    theory = Theory((), tuple(scores))
    formulas = theory.to_sympy()
    assert len({id(formula.rhs) for formula in formulas.values()}) == 1
    for at, label in enumerate(theory.predict(EVERY)):
        values = {sympy.Symbol(name): value for name, value in EVERY.row(at).items()}
        assert [k for k, formula in formulas.items() if formula.xreplace(values)] == [label]


ZEBRA = Theory(
    (Rule("zebra", (Term("striped"), Term("dotted", False)), 2, None, 10, 0.9),),
    (Score("other"),),
    fidelity=0.75,
    search=Provenance("dnf", 20, 3, True, 4, ("A note.",)),
)


def test_a_plain_theory_reads_plainly():
    assert str(ZEBRA.rules[0]) == "zebra :- striped, not dotted."
    assert 'class(S,"zebra") :- holds(S,"striped"), not holds(S,"dotted").' in ZEBRA.to_asp()
    assert (ZEBRA.size, ZEBRA.summary()["default"]) == (2, "other")
    assert ZEBRA.deciding({"Striped": "yes", "dotted": 0}).tolist() == [0]


def test_names_stay_text_in_html():
    assert "<script>" not in replace(ZEBRA, scores=(Score("<script>"),))._repr_html_()


def edited(tmp_path, old, new):
    path = tmp_path / "theory.lp"
    assert old in ZEBRA.to_asp()
    path.write_text(ZEBRA.to_asp().replace(old, new))
    return ns.load_theory(path)


def test_edits_count_and_void_the_figures(tmp_path):
    assert edited(tmp_path, ":- ", ":-\n  %* why *% ") == ZEBRA
    changed = edited(tmp_path, ', not holds(S,"dotted")', "")
    assert changed.predict({"striped": True}).tolist() == ["zebra"]
    assert changed.fidelity is changed.rules[0].support is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#show", 'class(S,"horse") :- holds(S,"mane").\n#show', "two classes"),
        ("#show", "#script (python)\n1\n#end.\n#show", "line 3"),
        ('not holds(S,"dotted")', "tall(S)", "line 1"),
        ('"version": 1', '"version": 2', "Upgrade"),
        ('class(S,"other") :- sample(S), not class(S,"zebra").', "", "no last rule"),
    ],
)
def test_a_file_that_clingo_would_read_otherwise_is_refused(tmp_path, old, new, message):
    with pytest.raises(ns.InputError, match=message):
        edited(tmp_path, old, new)


def test_a_file_of_format_one_opens(tmp_path):
    (path := tmp_path / "theory.lp").write_text(
        'column_test("age > 30","age",">","30").\n'
        'fires(S,1,"0") :- sample(S), 2 <= #sum { 1,1 : holds(S,"a"); 1,2 : holds(S,"b") } <= 2.\n'
        'score(S,2,"0",P+1) :- sample(S), P = #sum {  }.\n'
        'score(S,3,"1",P-1) :- sample(S), P = #sum { 3,1 : holds(S,"age > 30") }.\n'
        "fires(S,N,C) :- best(S,P), score(S,N,C,P).\n"
        "best(S,P) :- sample(S), P = #max { Q : score(S,_,_,Q) }.\n"
        "class(S,C) :- fires(S,N,C), N = #min { M : fires(S,M,_) }.\n#show class/2.\n"
        '% neurosym {"format": "neurosym.theory", "version": 1, "labels": {"0": 0, "1": 1}}\n'
    )
    table = pd.DataFrame({"a": [1, 0, 0, 0], "b": [1, 1, 1, 1], "age": [40, 40, 20, None]})
    assert ns.load_theory(path).predict(table).tolist() == [0, 1, 0, 0]


def test_tests_of_one_column_constrain_each_other():
    cuts = [ColumnTest(f"x > {v}", "x", ">", v) for v in "25"]
    colours = [ColumnTest(f"c = {v}", "c", "=", v) for v in "ab"]
    assert impossible(cuts + colours) == [
        {"x > 2": False, "x > 5": True},
        {"c = a": True, "c = b": True},
    ]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(0, 9), (7, 1), (64, 9), (1029, 13), (40_003, 10)])
def test_packed_counts_equal_plain_ones(shape, order):
    table = np.asarray(np.random.default_rng(0).random(shape) < 0.4, order=order)
    bits = pack(table)
    assert np.array_equal(unpack(bits, len(table)), table)
    assert np.array_equal(overlaps(bits, bits), table.T.astype(int) @ table)


def test_a_carriage_return_in_a_name_survives_the_file(tmp_path):
    theory = Theory((Rule("a\rb", (Term("c\rd"),), 1),), (Score("other"),))
    theory.save(tmp_path / "t.lp")
    assert ns.load_theory(tmp_path / "t.lp").rules == theory.rules


def test_a_tuple_is_one_label():
    theory = Theory((), (Score("(1, 2)"),), labels={"(1, 2)": (1, 2)})
    assert theory.predict(EVERY).tolist() == [(1, 2)] * len(EVERY)
