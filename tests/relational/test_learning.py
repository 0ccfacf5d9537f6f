"""Planted rules come back, noise does not, and stock clingo agrees with every figure."""

import random
import re

import pytest

import neurosym as ns


@pytest.mark.parametrize(
    "name",
    [
        *("no such car", "every car", "car without", "one and no other", "at least two"),
        *("exactly one", "threshold", "next car", "more than", "larger", "same size"),
        *("none touch", "grandmother", "double bond", "stacked"),
    ],
)
def test_a_planted_rule_holds_in_a_new_world(tasks, name):
    task = tasks.make(*tasks.PLANTED[name], 400, seed=7)
    theory = ns.induce_relational(*task)
    assert len(theory.rules) == 1
    assert tasks.agreement(theory.to_asp(), task) == theory.training_fidelity == 1
    assert tasks.agreement(theory.to_asp(), tasks.make(*tasks.PLANTED[name], 300, seed=8)) >= 0.99


def test_wrong_labels_are_not_learnt(tasks):
    _, world, rules = list(tasks.random_rules(3))[1]
    task = tasks.make(world, rules, 600, seed=1, noise=0.05)
    theory = ns.induce_relational(*task)
    assert tasks.agreement(theory.to_asp(), task) == pytest.approx(theory.training_fidelity)
    assert theory.fidelity.low < 0.95 < theory.fidelity.high
    assert tasks.agreement(theory.to_asp(), tasks.make(world, rules, 400, seed=2)) >= 0.99


@pytest.mark.parametrize("world", ["trains", "zendo"])
def test_random_labels_give_no_rule_and_a_reason(tasks, world):
    task = tasks.make(getattr(tasks, world), "", 200, seed=4, noise=0.4)
    theory = ns.induce_relational(*task)
    assert not theory.rules
    assert "better than chance" in str(theory)
    assert not tasks.answer_set(task.background + theory.to_asp())


def test_support_and_precision_are_those_of_clingo(tasks):
    _, world, rules = list(tasks.random_rules(2))[2]
    task = tasks.make(world, rules, 400, seed=5, noise=0.05)
    theory = ns.induce_relational(*task)
    positive = set(re.findall(r"pos\((.*)\)\.", task.examples))
    assert len(theory.rules) > 1
    for rule in theory.rules:
        derived = tasks.answer_set("\n".join([task.background, rule.text, *theory.helpers]))
        assert rule.support == len(derived)
        assert rule.precision == pytest.approx(len(derived & positive) / len(derived))


def test_the_order_of_lines_changes_nothing(tasks):
    task = tasks.make(*tasks.PLANTED["larger"], 150, seed=3, noise=0.05)
    shuffled = (random.Random(0).sample(t.split("\n"), t.count("\n") + 1) for t in task)
    assert ns.induce_relational(*map("\n".join, shuffled)) == ns.induce_relational(*task)


def test_numbered_examples_are_not_told_apart_by_their_numbers(tasks):
    background = tasks.make(tasks.zendo, "", 200, seed=6).background
    examples = "\n".join(f"{'pos' if n < 100 else 'neg'}(f({n}))." for n in range(200))
    assert not ns.induce_relational(background, examples).rules


def test_a_scene_without_things_is_derived_too():
    background = " ".join(f"has(s{n},p{n}). has(s{n},q{n}). red(p{n})." for n in range(40))
    background += " ".join(f"has(s{n},p{n}). has(s{n},q{n})." for n in range(40, 75))
    examples = " ".join(f"{'neg' if n < 40 else 'pos'}(f(s{n}))." for n in range(80))
    theory = ns.induce_relational(background, examples)
    assert theory.derive(background) == {f"f(s{n})" for n in range(40, 80)}


def test_a_few_examples_give_an_exact_rule_with_a_caution():
    theory = ns.induce_relational(
        "parent(ann,bo). parent(ann,cy). parent(bo,di). parent(bo,ed). parent(cy,flo). "
        "parent(di,gus). parent(hal,di).",
        "pos(g(ann,di)). pos(g(ann,flo)). pos(g(bo,gus)). pos(g(hal,gus)). neg(g(ann,bo)). "
        "neg(g(ann,gus)). neg(g(bo,flo)). neg(g(di,ann)). neg(g(hal,ed)). neg(g(cy,di)).",
    )
    assert theory.derive("parent(a,b). parent(b,c). parent(c,d).") == {"g(a,c)", "g(b,d)"}
    assert theory.fidelity is None
    assert "too few to rule out chance" in str(theory)


@pytest.mark.parametrize(
    ("name", "least"),
    [("trains1", 1), ("trains3", 1), ("zendo1", 0.9875), ("zendo2", 1), ("alzheimer_toxic", 0.8)],
)
def test_public_tasks(real_data, name, least):
    folder = real_data / "relational" / name
    theory = ns.induce_relational(folder / "background.lp", folder / "examples.lp")
    background = max(folder.glob("*background.lp"))
    assert theory.score(background, folder / "test_examples.lp").value >= least
