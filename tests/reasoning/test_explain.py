import json
import threading
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neurosym as ns
from neurosym.core.columns import ColumnTest
from neurosym.core.theory import Rule, Score, Term, Theory
from neurosym.logic import solver
from neurosym.logic.abduction import highs
from neurosym.logic.abduction.circuit import Circuit
from neurosym.logic.abduction.explain import UnreachableError
from neurosym.logic.abduction.integer import cheapest_change
from neurosym.logic.knowledge.propositions import Nogood, Propositions

NAMES = list("abcdef")
seeds = st.integers(0, 2**32)


def reasons(brute, table, classes, at, allowed=True):
    """Every subset-minimal set of the sample's values under which all worlds share its class."""
    differs = (table != table[at])[(classes != classes[at]) & allowed]
    forcing = [keep for keep in table if (differs & keep).any(axis=1).all()]
    return brute.minimal(np.array(NAMES)[keep].tolist() for keep in forcing)


def changes(brute, table, reached, at):
    return brute.minimal(np.array(NAMES)[row].tolist() for row in (table != table[at])[reached])


def check_every_kind(brute, model, worlds, classes, at, allowed=True, **options):
    table, row = worlds.table(), worlds.row(at)
    expected = reasons(brute, table, classes, at, allowed)
    one = ns.explain(model, row, **options)
    assert one.outcome == classes[at]
    assert frozenset(one.literals) in expected and one.literals.items() <= row.items()
    smallest = ns.explain(model, row, smallest=True, **options)
    assert frozenset(smallest.literals) in expected and smallest.guarantee == "smallest"
    assert len(smallest.literals) == min(map(len, expected))
    every = [frozenset(e.literals) for e in ns.explain_all(model, row, **options)]
    assert set(every) == expected and list(map(len, every)) == sorted(map(len, expected))
    for target in model.classes:
        expected = changes(brute, table, (classes == target) & allowed, at)
        found = ns.explain_all(model, row, why_not=target, **options)
        assert {frozenset(e.literals) for e in found} == expected
        if not expected:
            with pytest.raises(UnreachableError):
                ns.explain(model, row, why_not=target, **options)
            continue
        change = ns.explain(model, row, why_not=target, **options).literals
        assert frozenset(change) in expected and len(change) == min(map(len, expected))
        assert all(value != row[name] for name, value in change.items())


@settings(max_examples=80)
@given(seeds)
def test_every_kind_equals_brute_force(brute, seed):
    rng = np.random.default_rng(seed)
    theory, worlds = brute.theory(rng, NAMES), brute.worlds(NAMES)
    for at in rng.integers(64, size=2).tolist():
        check_every_kind(brute, theory, worlds, theory.predict(worlds), at)


@given(seeds)
def test_knowledge_limits_the_worlds(brute, seed):
    kb = ns.Knowledge.from_text("""
        :- holds(S,"b"), holds(S,"c").
        holds(S,"e") :- holds(S,"d").
        :- sample(S), 3 { holds(S,"a"); holds(S,"e"); holds(S,"f"); not holds(S,"b") }.
    """)
    rng = np.random.default_rng(seed)
    theory, worlds = brute.theory(rng, NAMES), brute.worlds(NAMES)
    a, b, c, d, e, f = worlds.table().T
    allowed = ~(b & c) & (e | ~d) & (1 * a + e + f + ~b < 3)
    at = int(rng.choice(np.flatnonzero(allowed)))
    check_every_kind(brute, theory, worlds, theory.predict(worlds), at, allowed, kb=kb)


@given(seeds)
def test_a_change_is_the_fewest_or_with_confidence_the_cheapest(brute, seed):
    rng = np.random.default_rng(seed)
    theory, worlds = brute.theory(rng, NAMES), brute.worlds(NAMES)
    facts = ns.Facts.of(rng.integers(2, 99, (1, 6)) / 100, NAMES)
    percent = facts.confidence[0].astype(float)
    costs = 1 + np.rint(10 * np.abs(np.log(percent / (100 - percent))))
    prices, classes = (worlds.table() != facts.table()) @ costs, theory.predict(worlds)
    for target in set(classes):
        flips = (worlds.table() != facts.table()).sum(axis=1)
        best = min(zip(flips[classes == target], prices[classes == target], strict=True))
        for options in {}, {"smallest": True, "confidence": True}:
            fewest = ns.explain(theory, facts, why_not=target, **options)
            price = costs[np.isin(NAMES, list(fewest.literals))].sum()
            assert (len(fewest.literals), price) == best and fewest.guarantee == "smallest"
        change = ns.explain(theory, facts, why_not=target, confidence=True)
        assert costs[np.isin(NAMES, list(change.literals))].sum() == prices[classes == target].min()
        assert theory.predict(facts.row(0) | change.literals) == target


@given(seeds, st.sampled_from([1, 2, 4]), st.booleans())
def test_a_linear_head_equals_brute_force(brute, seed, outputs, whole):
    rng = np.random.default_rng(seed)
    weights, bias = rng.normal(size=(outputs, 6)) * 2, rng.normal(size=outputs)
    if whole:
        weights, bias = weights.round(), bias.round()
    worlds = brute.worlds(NAMES)
    logits = worlds.table() @ weights.T + bias
    classes = logits.argmax(axis=1) if outputs > 1 else 1 * (logits[:, 0] > 0)
    head = ns.LinearHead(weights, bias, NAMES)
    check_every_kind(brute, head, worlds, classes, int(rng.integers(64)))


@settings(max_examples=10)
@given(seeds)
def test_numpy_and_clingo_agree_on_a_linear_head(seed):
    rng = np.random.default_rng(seed)
    names, weights = [f"c{i}" for i in range(12)], rng.integers(-6, 7, (5, 12))
    head = ns.LinearHead(weights, None, names, list("vwxyz"))
    scores = tuple(
        Score(k, tuple(Term(n, w > 0, abs(w)) for n, w in zip(names, row, strict=True)), bias)
        for k, row, bias in zip("vwxyz", weights.tolist(), weights.clip(max=0).sum(1), strict=True)
    )
    in_clingo = Theory((Rule("v", (), 1),), scores)  # A rule that never fires forces the solver.
    row = dict(zip(names, rng.random(12) < 0.5, strict=True))
    for options in {}, {"why_not": "w"}:
        ours, theirs = (
            {frozenset(e.literals.items()) for e in ns.explain_all(model, row, **options)}
            for model in (head, in_clingo)
        )
        assert ours == theirs


def test_a_reason_for_soft_values_survives_any_other_values():
    rng = np.random.default_rng(0)
    weights, values = rng.normal(size=(7, 30)), rng.random(30)
    names = [f"c{i}" for i in range(30)]
    found = ns.explain(ns.LinearHead(weights, np.zeros(7), names), values)
    kept = np.isin(names, list(found.literals))
    others = np.where(kept, values, rng.random((5000, 30)).round())
    assert found.about == "head" and 0 < kept.sum() < 30
    assert ((others @ weights.T).argmax(axis=1) == found.outcome).all()


def test_two_hundred_classes_of_scores():
    rng = np.random.default_rng(0)
    names = [f"c{i}" for i in range(89)]
    scores = tuple(
        Score(str(k), tuple(Term(n, bool(rng.integers(2)), int(rng.integers(1, 6))) for n in some))
        for k, some in enumerate(rng.choice(names, 20, replace=False).tolist() for _ in range(200))
    )
    theory, row = Theory((), scores), dict(zip(names, rng.random(89) < 0.3, strict=True))
    reason = ns.explain(theory, row)
    table = np.where(np.isin(names, list(reason.literals)), [*row.values()], rng.random((99, 89)))
    assert set(theory.predict(ns.Facts.of(table, names))) == {reason.outcome}
    assert theory.predict(row | ns.explain(theory, row, why_not=7).literals) == "7"


def test_rows_come_in_any_form_and_labels_keep_their_type():
    labels = {"False": False, "True": True}
    theory = Theory(
        (Rule("True", (Term("a"), Term("b", False)), 2),), (Score("False"),), (), labels
    )
    frame = pd.DataFrame({"a": [1], "b": [False], "note": ["text"], "target": [True]})
    for row in frame, frame.iloc[0], {"a": "yes", "b": "no"}, {"a": 0.9, "b": 0.2}:
        assert ns.explain(theory, row).literals == {"a": True, "b": False}
        assert ns.explain(theory, row).outcome is True
        assert ns.explain(theory, row, why_not=np.False_, fixed=["a"]).literals == {"b": True}
    with pytest.raises(ns.InputError, match="one row"):
        ns.explain(theory, pd.concat([frame, frame]))
    with pytest.raises(ns.InputError, match="no column 'b'"):
        ns.explain(theory, {"a": True})
    with pytest.raises(ns.InputError, match="no class 'maybe'"):
        ns.explain(theory, frame, why_not="maybe")


def test_changes_are_values_that_a_column_can_have():
    tests = (
        ColumnTest("c = red", "c", "=", "red"),
        ColumnTest("c = blue", "c", "=", "blue"),
        ColumnTest("x > 2", "x", ">", "2"),
        ColumnTest("x > 5", "x", ">", "5"),
    )
    rules = (
        Rule("big", (Term("x > 5"),), 1),
        Rule("red", (Term("c = red"),), 1),
        Rule("blue", (Term("c = blue"), Term("x > 2", False)), 2),
    )
    theory, row = Theory(rules, (Score("none"),), tests=tests), {"c": "blue", "x": 1}
    assert ns.explain(theory, row).literals == {"c = blue": True, "x > 2": False}
    assert "x > 2 is false" in str(ns.explain(theory, row))
    assert ns.explain(theory, row, why_not="big").literals == {"x > 2": True, "x > 5": True}
    assert ns.explain(theory, row, why_not="red").literals == {"c = red": True, "c = blue": False}


@given(seeds)
def test_the_integer_program_finds_the_cheapest_change(brute, seed):
    rng = np.random.default_rng(seed)
    theory = brute.theory(rng, NAMES)
    circuit = Circuit(theory, Propositions(nogoods=(Nogood((Term("a"), Term("b"))),)), NAMES)
    worlds = brute.worlds(circuit.inputs)
    table, classes = worlds.table(), theory.predict(worlds)
    world, costs = table[rng.integers(len(table))], rng.integers(1, 9, table.shape[1])
    differs = table != world
    allowed = ~(worlds.column("a") & worlds.column("b")) & ~differs[:, 0] & ~differs[:, -2:].all(1)
    earlier = [[len(world) - 2, len(world) - 1]]
    for at, name in enumerate(circuit.classes):
        chosen, proven = cheapest_change(circuit, world, at, (), costs, [0], earlier, np.inf)
        least = min(differs[allowed & (classes == name)] @ costs, default=None)
        assert proven and (None if chosen is None else costs[chosen].sum()) == least


@pytest.mark.parametrize("exception", [(), (Rule("no", (Term("veto"),), 1),)])
def test_the_fewest_changes_to_a_long_count_are_proven(exception):
    names = [f"c{n}" for n in range(60)]
    theory = Theory((*exception, Rule("yes", tuple(map(Term, names)), 45)), (Score("no"),))
    row = {name: at < 25 for at, name in enumerate(names)} | {"veto": False}
    change = ns.explain(theory, row, why_not="yes")
    assert (len(change.literals), change.guarantee) == (20, "smallest")
    reason = ns.explain(theory, row, smallest=not exception)
    assert len(reason.literals) == 16 and reason.guarantee != "unproven"


@given(seeds)
def test_one_sum_against_a_default_equals_brute_force(brute, seed):
    rng = np.random.default_rng(seed)
    terms = tuple(Term(name, bool(rng.integers(2)), int(rng.integers(1, 4))) for name in NAMES)
    theory = Theory((Rule("y", terms, int(rng.integers(2, 10))),), (Score("x"),))
    worlds = brute.worlds(NAMES)
    check_every_kind(brute, theory, worlds, theory.predict(worlds), int(rng.integers(64)))


def test_a_flag_with_gaps_is_just_one_of_true_false_and_missing():
    tests = ColumnTest("f is false", "f", "false"), ColumnTest("f is missing", "f", "missing")
    rules = tuple(Rule(name, (Term(name),), 1) for name in ("f is false", "f is missing", "f"))
    theory = Theory(rules, (Score("none"),), tests=tests)
    change = ns.explain(theory, {"f": True}, why_not="f is false")
    assert change.literals == {"f": False, "f is false": True}
    with pytest.raises(UnreachableError):
        ns.explain(theory, {"f": True}, why_not="none")


def test_literals_keep_the_keys_of_the_row():
    theory = Theory((Rule("y", (Term("0"), Term("1")), 2),), (Score("n"),), (), {"7": 7})
    row = pd.Series([True, False])
    change = ns.explain(theory, row, why_not="y", fixed=[0], confidence={0: 0.9, 1: 0.2})
    assert (change.literals, change.confidence) == ({1: True}, {1: 0.8})
    assert str(change).endswith("if 1 is added.") and change.summary()["literals"] == {"1": True}
    assert ns.explain(ns.LinearHead([1, 0], [-0.5], ["0", "1"]), row).literals == {0: True}
    with pytest.raises(UnreachableError):  # A class of the data that no rule gives.
        ns.explain(theory, row, why_not=7)


def test_an_explanation_says_what_it_proves(zoo):
    why = ns.explain(zoo.theory, zoo.facts, "img_1")
    assert str(why) == (
        "Sample img_1 is classed as zebra because striped is present and dotted is absent."
    )
    assert why.agrees and why.confidence == {"striped": 0.97, "dotted": 0.9}
    assert why.rule == "zebra :- striped, not dotted." and "90.0%" in why.scope
    change = ns.explain(zoo.theory, zoo.facts, "img_5", why_not="other")
    assert (
        str(change) == "Sample img_5 is classed as zebra; it becomes other if striped is removed."
    )
    assert change.agrees is False and "not the network" in change.scope
    assert json.loads(json.dumps(change.summary()))["literals"] == {"striped": False}


def test_constraints_on_a_class_bind_changes_but_never_shorten_a_reason(zoo):
    kb = ns.Knowledge.from_text(':- class(S,"zebra"), not holds(S,"hooves").')
    change = ns.explain(zoo.theory, zoo.facts, "img_4", why_not="zebra", kb=kb)
    assert change.literals == {"striped": True, "dotted": False, "hooves": True}
    assert len(ns.explain(zoo.theory, zoo.facts, "img_4", kb=kb).literals) == 2


def test_a_sample_that_breaks_the_knowledge_still_gets_a_real_reason(zoo):
    kb = ns.Knowledge.from_text(':- holds(S,"striped"), holds(S,"dotted").', "mine.lp")
    why = ns.explain(zoo.theory, zoo.facts, "img_3", kb=kb)
    assert why.literals == {"dotted": True, "hooves": True} and "mine.lp:1" in why.notes[0]


def test_running_out_of_time_is_not_called_an_optimum():
    rng = np.random.default_rng(0)
    names = [f"c{i}" for i in range(150)]
    bodies = (tuple(map(Term, rng.choice(names, 5, replace=False).tolist())) for _ in range(600))
    theory = Theory(tuple(Rule("x", body, 5) for body in bodies), (Score("y"),))
    found = ns.explain(theory, dict.fromkeys(names, False), smallest=True, seconds=0.05)
    assert found.guarantee == "unproven" and "Time ran out" in found.scope
    assert theory.predict(dict.fromkeys(names, True) | found.literals) == "y"


def test_weights_that_would_wrap_are_refused():
    theory = Theory(
        (Rule("x", (Term("a", True, 2**30), Term("b", True, 2**30)), 5),), (Score("y"),)
    )
    with pytest.raises(ns.LimitError, match="32-bit"):
        ns.explain(theory, {"a": True, "b": True})


def test_a_theory_is_ground_once(monkeypatch):
    theory = Theory((Rule("x", (Term("a"), Term("b")), 2),), (Score("y"),))
    calls, grounded = [], solver.grounded
    monkeypatch.setattr(solver, "grounded", lambda *given: calls.append(1) or grounded(*given))
    for a, b in product([False, True], repeat=2):
        ns.explain(theory, {"a": a, "b": b})
    assert len(calls) == 1


def test_a_why_not_does_not_wait_for_a_solver_that_overruns(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(highs, "milp", lambda *_, **__: released.wait(60))
    head = ns.LinearHead([[-1, 0], [0, -1], [0, 0]], [0.5, 0.5, 0], "ab")
    found = ns.explain(head, [0, 0], why_not=2, seconds=0.05)
    released.set()
    assert (found.literals, found.guarantee) == ({"a": True, "b": True}, "unproven")
