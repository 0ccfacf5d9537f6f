import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neurosym as ns
from neurosym.core.theory import Rule, Score, Term, Theory

NAMES = list("abcdef")
seeds = st.integers(0, 2**32)
WEATHER = """
    holds(S,"wet") :- holds(S,"rain").
    holds(S,"wet") :- holds(S,"sprinkler"), not holds(S,"broken").
    holds(S,"wet") :- holds(S,"snow"), holds(S,"thaw").
    holds(S,"cloudy") :- holds(S,"rain").
    :- holds(S,"snow"), holds(S,"summer").
    class(S,"puddle") :- holds(S,"wet"), holds(S,"hollow").
"""


def assumed(row, observation="wet", **options):
    found = ns.hypotheses(
        row, observation=observation, kb=ns.Knowledge.from_text(WEATHER), **options
    )
    return {one.concepts for one in found}


def test_hypotheses_keep_to_what_was_seen():
    assert assumed({"wet": True}) == {("rain",), ("sprinkler",), ("snow", "thaw")}
    assert assumed({"cloudy": False, "summer": True, "rain": None}) == {("sprinkler",)}
    assert assumed({"cloudy": False, "summer": True, "broken": True}) == set()
    assert assumed({"snow": True, "summer": True}, assumable=["thaw"]) == {("thaw",)}
    assert assumed({"rain": True}) == {()}
    assert assumed({"rain": True}, "puddle") == {("hollow",)}
    with pytest.raises(ns.InputError, match="no rule that concludes 'dry'"):
        assumed({}, "dry")


@given(seeds)
def test_hypotheses_equal_brute_force(brute, seed):
    rng = np.random.default_rng(seed)
    theory, worlds = brute.theory(rng, NAMES), brute.worlds(NAMES)
    seen, table, goal = rng.random(2) < 0.5, worlds.table(), theory.classes[0]
    fitting = table[(table[:, :2] == seen).all(axis=1) & (theory.predict(worlds) == goal)]
    expected = brute.minimal(np.array(NAMES[2:])[row[2:]].tolist() for row in fitting)
    found = ns.hypotheses(
        dict(zip("ab", seen, strict=True)), observation=goal, theory=theory, most=99
    )
    assert {frozenset(one.concepts) for one in found} == expected


@given(seeds)
def test_misreadings_equal_brute_force(brute, seed):
    kb = ns.Knowledge.from_text("""
        :- holds(S,"a"), holds(S,"b").  holds(S,"d") :- holds(S,"c").
        :- sample(S), 3 { holds(S,"b"); holds(S,"d"); holds(S,"e"); not holds(S,"f") }.
        :- class(S,"x"), not holds(S,"e").
    """)
    rng = np.random.default_rng(seed)
    label, table = str(rng.choice(["x", "y"])), brute.worlds(NAMES).table()
    facts = ns.Facts.of(rng.integers(2, 99, (1, 6)) / 100, NAMES, labels=[label])
    a, b, c, d, e, f = table.T
    fits = ~(a & b) & (d | ~c) & (1 * b + d + e + ~f < 3) & (e | (label != "x"))
    flips = table[fits] != facts.table()
    expected = brute.minimal(np.array(NAMES)[row].tolist() for row in flips) - {frozenset()}
    found = ns.misreadings(facts, kb=kb, most=99)
    assert {frozenset(one.literals) for one in found} == expected
    if found:
        percent = facts.confidence[0].astype(float)
        costs = 1 + np.rint(10 * np.abs(np.log(percent / (100 - percent))))
        assert costs[np.isin(NAMES, list(found[0].literals))].sum() == (flips @ costs).min()


def test_a_planted_faulty_detector_gets_the_blame():
    kb = ns.Knowledge.from_text(":- holds(S,A), holds(S,B), A < B.")
    rng = np.random.default_rng(0)
    table = np.where(np.eye(4)[rng.integers(4, size=200)], 0.9, 0.1)
    assert ns.blame(ns.Facts.of(table, list("abcd")), kb) == ({}, ())
    table[:50, 2] = np.maximum(table[:50, 2], 0.6)
    counts, found = ns.blame(ns.Facts.of(table, list("abcd")), kb)
    assert counts == {"c": (table[:, 2] == 0.6).sum()}
    assert str(found[0]).endswith("fits the knowledge if in truth c is absent.")


def test_a_proof_takes_the_likeliest_way_and_gives_each_leaf_its_confidence():
    names = ["rain", "sprinkler", "broken", "hollow"]
    facts = ns.Facts.of([[0.6, 0.9, 0.1, 0.8], [0.1, 0.9, 0.7, 0.8]], names)
    kb = ns.Knowledge.from_text(WEATHER, "weather.lp")
    proof = ns.justify(facts, "0", kb=kb)
    assert str(proof).splitlines() == [
        "puddle  [puddle :- hollow, wet.]",
        "|- wet  [wet :- not broken, sprinkler.]",
        "|  |- not broken  [detected, 90%]",
        "|  `- sprinkler  [detected, 90%]",
        "`- hollow  [detected, 80%]",
    ]
    graph = proof.to_graph()
    assert nx.is_arborescence(graph) and graph.nodes[0]["source"].startswith("weather.lp:7")
    assert [graph.nodes[n]["confidence"] for n in graph if not graph[n]] == [0.9, 0.9, 0.8]
    assert proof.probability == pytest.approx(0.9 * 0.9 * 0.8)
    refuted = ns.justify(facts, "1", goal="puddle", kb=kb)
    assert not refuted.value and {leaf.claim for leaf in refuted.leaves} == {"not rain", "broken"}


def test_a_cycle_proves_nothing_by_itself():
    kb = ns.Knowledge.from_text(
        'holds(S,"p") :- holds(S,"q"). holds(S,"q") :- holds(S,"p"). holds(S,"q") :- holds(S,"a").'
    )
    for seen in True, False:
        proof = ns.justify({"a": seen}, goal="p", kb=kb)
        assert proof.value == seen and [leaf.name for leaf in proof.leaves] == ["a"]
        assert nx.is_directed_acyclic_graph(proof.to_graph())


@given(seeds)
def test_the_leaves_of_a_proof_force_its_class(brute, seed):
    rng = np.random.default_rng(seed)
    theory, worlds = brute.theory(rng, NAMES), brute.worlds(NAMES)
    # As stock clingo would read them: no definition reads its own head, or a later one.
    heads = [rule.head for rule in theory.definitions]
    if any(t.concept in heads[at:] for at, r in enumerate(theory.definitions) for t in r.terms):
        return
    at, classes = int(rng.integers(64)), theory.predict(worlds)
    proof = ns.justify(worlds, at, theory=theory)
    alike = np.ones(64, bool)
    for leaf in proof.leaves:
        alike &= worlds.column(leaf.name) == leaf.value
    assert alike[at] and set(classes[alike]) == {proof.name}


def test_another_class_is_refuted():
    theory = Theory((Rule("x", (Term("a"),), 1),), (Score("y"),))
    proof = ns.justify({"a": True}, goal="y", theory=theory)
    assert [step.claim for step in proof.steps] == ["not y", "x", "a"]
