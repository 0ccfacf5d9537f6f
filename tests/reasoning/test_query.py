import clingo
import numpy as np
import pytest

import neurosym as ns
from neurosym.core.theory import Rule, Term
from neurosym.logic.query import store

KB = """
    isa("a","p"). isa("b","p"). isa("p","q").
    holds(S,P) :- holds(S,C), isa(C,P).
    wrong(S) :- label(S,L), predicted(S,K), L != K.
    has(C,S) :- holds(S,C), not wrong(S).
    popular(C) :- concept(C), #count { S : holds(S,C) } > 12.
"""
CHOICES = """
    { holds(S,"c") } :- confidence(S,"c",P), P > 40.
    :- holds(S,"c"), holds(S,"d"), confidence(S,"c",P), P < 50.
"""
GOALS = [
    ("S", 'holds(S,"a"), not label(S,"x")'),
    ("S,K", 'holds(S,"q"), class(S,K), not predicted(S,K)'),
    ("C,P", 'confidence("3",C,P), holds("3",C)'),
    ("C,N", 'concept(C), N = #count { S : has(C,S), class(S,"x") }'),
    ("S", 'has("c",S), holds(S,("a";"e"))'),
    ("S,N", 'holds(S,("a";"d")), label(S,"x"), N = #count { C : holds(S,C) }'),
    ("S,T", 'holds(S,"a"), class(S,"x"), label(T,"y"), not holds(T,"a")'),
    ("C", 'popular(C), not holds("3",C)'),
]


def stock(program, head, goal, mode):
    control = clingo.Control(["--warn=none", f"--enum-mode={mode}", "0"])
    control.add(f"{program}\nanswer({head}) :- {goal}. #show answer/{head.count(',') + 1}.")
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        last = [model.symbols(shown=True) for model in models][-1]
    rows = (symbol.arguments for symbol in last if symbol.name == "answer")
    return {tuple(a.number if str(a).isdigit() else a.string for a in row) for row in rows}


@pytest.mark.parametrize(("text", "mode"), [(KB, "cautious"), (KB + CHOICES, "brave")])
def test_answers_equal_stock_clingo_on_the_whole_program(brute, text, mode):
    rng = np.random.default_rng(1)
    classes = rng.choice(list("xyz"), (2, 30))
    facts = ns.Facts.of(rng.random((30, 5)), list("abcde"), predicted=classes[0], labels=classes[1])
    theory = ns.Theory((Rule("x", (Term("c"),), 1),), brute.theory(rng, "abe").scores)
    reasoner = ns.Reasoner(facts, theory, ns.Knowledge.from_text(text))
    for head, goal in GOALS:
        expected = stock(facts.to_asp() + theory.to_asp() + text, head, goal, mode)
        assert set(reasoner.ask(goal, brave=mode == "brave").rows) == expected != set()


def test_brave_and_cautious(zoo):
    kb = ns.Knowledge.from_text('1 { pick(S) : holds(S,"striped") } 1. :- pick("img_5").')
    reasoner = ns.Reasoner(zoo.facts, zoo.theory, kb)
    assert reasoner.ask("pick(S)", brave=True).rows == (("img_1",), ("img_3",))
    assert not reasoner.ask("pick(S)") and str(reasoner.ask("pick(_)")) == "yes"
    best = ns.Knowledge.from_text(kb.text + ':~ pick(S), holds(S,"snow"). [1]')
    assert ns.query(zoo.facts, "pick(S)", kb=best).rows == (("img_1",),)


def test_evidence_and_rules_are_facts(zoo):
    ask = ns.Reasoner(zoo.facts, zoo.theory).ask
    assert list(ask("used(C), auc(C,A), cites(_N,C), rule(_N,K,_).")) == [
        {"C": "striped", "A": 98, "K": "zebra"}
    ]
    assert ask("?- decided_by(S,2)").to_frame().S.tolist() == ["img_2", "img_3"]
    assert ask('not holds(S,"hooves")').rows == (("img_4",), ("img_5",))


def test_only_what_the_goal_needs_becomes_a_fact(monkeypatch):
    facts = ns.Facts.of(np.ones((100, 50), bool), [f"c{i}" for i in range(50)])
    kb = ns.Knowledge.from_text('has(S,C) :- holds(S,C). other(S) :- holds(S,_), label(S,"x").')
    monkeypatch.setattr(store, "MAX_FACTS", 100)
    reasoner = ns.Reasoner(facts, kb=kb)
    assert len(reasoner.ask('has(S,"c7")')) == 100 and len(reasoner.ask('has("7",C)')) == 50
    with pytest.raises(ns.LimitError, match="limit of 100 facts"):
        reasoner.ask("has(S,C)")


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ('holds(S,"stripes")', "no concept 'stripes'. Did you mean 'striped'"),
        ('not label(S,"zebre")', "no class 'zebre'"),
        ('holds("img_9",C)', "no sample 'img_9'"),
        ('hold(S,"striped")', "Did you mean 'holds/2'"),
        ("holds(S,striped)", "in quotes"),
        ('holds(S,"striped"', "syntax error"),
        ("sample(S). other(S)", "one list of literals"),
        ("X > 3", "unsafe"),
        (" ", "A goal is"),
    ],
)
def test_a_mistaken_goal_is_not_answered(zoo, goal, message):
    with pytest.raises(ns.InputError, match=message):
        ns.query(zoo.facts, goal, theory=zoo.theory)


def test_facts_that_clash_with_the_knowledge_are_named(zoo):
    kb = ns.Knowledge.from_text('\n:- holds(S,"striped"), holds(S,"dotted").', "my.lp")
    with pytest.raises(ns.InputError, match=r'(?s)my.lp:2.*holds\("img_3","dotted"\)'):
        ns.query(zoo.facts, "sample(S)", kb=kb)
    answers = ns.query(zoo.facts, "sample(S)", kb=kb, lenient=True)
    assert len(answers) == 5 and "1 of 5 samples" in answers.notes[0]
    kb = ns.Knowledge.from_text('x(S) :- label(S,"wolf").\ny.\n:- x(S), holds(S,"snow").', "my.lp")
    with pytest.raises(ns.InputError, match=r'(?s)my.lp:1.*my.lp:3.*label\("img_4","wolf"\)'):
        ns.query(zoo.facts, "sample(S)", kb=kb)


def test_an_endless_goal_is_stopped(zoo):
    kb = ns.Knowledge.from_text('n(P) :- confidence(_,"snow",P). n(X+1) :- n(X).')
    assert ns.query(zoo.facts, 'holds(S,"snow")', kb=kb)
    with pytest.raises(ns.LimitError, match="1 seconds"):
        ns.query(zoo.facts, "n(5)", kb=kb, limits=ns.Limits(1))
