from itertools import product

import clingo
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import neurosym as ns
from neurosym.bottleneck.linear_heads import as_module, head_theory, on_grid
from neurosym.data.scenes import draw_scenes, hidden_rule
from neurosym.demo.model import QUICK, train_model
from neurosym.linear.elastic_net import fit_sparse
from neurosym.linear.fit import Linear
from neurosym.logic.abduction.consequences import Consequences

NAMES = list("abcdef")
WORLDS = pd.DataFrame(product([False, True], repeat=6), columns=NAMES)
TRUTH = np.where((WORLDS.a & WORLDS.b) | WORLDS.c, "hit", "miss")
KB = ns.Knowledge.from_text("""
    holds(S,"a") :- holds(S,"d").
    holds(S,"either") :- holds(S,"b").
    holds(S,"either") :- holds(S,"c").
    :- holds(S,"c"), holds(S,"d").
""")


def solved(program, facts):
    control = clingo.Control(["--warn=none"])
    control.add(program + facts.to_asp())
    control.ground()
    with control.solve(yield_=True) as handle:
        found = dict([a.string for a in s.arguments] for s in handle.model().symbols(shown=True))
    return [found[sample] for sample in facts.samples]


@given(st.integers(0, 999), st.sampled_from([0.002, 1, 300]))
def test_a_head_s_program_gives_its_class_on_every_input_ties_included(seed, scale):
    rng, values = np.random.default_rng(seed), WORLDS.to_numpy(np.float32)
    weight, bias = scale * rng.integers(-2, 3, (4, 6)), scale * rng.integers(-1, 2, 4)
    head = on_grid(as_module(Linear(weight.T, bias)), values)
    program = head_theory(head, NAMES, list("wxyz")).to_asp()
    expected = np.array(list("wxyz"))[head(torch.tensor(values)).argmax(1)]
    assert solved(program, ns.Facts.of(WORLDS, NAMES)) == expected.tolist()


@pytest.mark.parametrize("head", ["linear", "sparse", "rules"])
def test_clingo_gives_the_model_s_class_on_any_input(cbm, train, head):
    model, x = cbm.refit(train.data, head, boolean=True), 3 * torch.randn(200, 16)
    facts = ns.extract_facts(model, model.bank, x)
    assert solved(model.to_asp(), facts) == np.array(model.classes)[model(x).argmax(1)].tolist()
    assert (model.to_theory().predict(WORLDS) == TRUTH).all()


def test_a_soft_head_is_not_passed_off_as_a_program(cbm):
    with pytest.raises(ns.InputError, match="refit"):
        cbm.to_asp()


def test_a_sparse_head_keeps_to_its_limit_and_leaves_out_noise(species):
    train, test = species
    noise = np.random.default_rng(0).random((240, 30))
    head = as_module(fit_sparse(np.hstack([train.true, noise]), train.y, 8, most=5))
    assert (head.weight != 0).sum(1).max() <= 5 and not head.weight[:, 24:].any()
    logits = torch.tensor(test.true.to_numpy(np.float32)) @ head.weight[:, :24].T + head.bias
    assert (logits.argmax(1).numpy() == test.y).all()


def test_an_induced_theory_takes_the_head_s_place(cbm, train, test):
    facts = ns.extract_facts(cbm, cbm.bank, train.data)
    assert (facts.confidence == cbm.facts(train.data).confidence).mean() > 0.999
    model = cbm.with_theory(ns.induce(facts))
    assert isinstance(cbm.head, nn.Linear) and np.mean(model.predict(test.x) == test.y) > 0.97
    assert all(reason.agrees for reason in model.explain(test.x[:10]))
    stranger = ns.induce(WORLDS.rename(columns={"c": "z"}).assign(y=TRUTH), target="y")
    with pytest.raises(ns.InputError, match="lacks: 'z'"):
        cbm.with_theory(stranger)


def test_a_reason_forces_the_class_whatever_the_other_concepts_are(cbm, test):
    for case in cbm.cases(test.x[:10]):
        kept = np.isin(NAMES, list(case.explain().literals))
        outputs = cbm.decide(np.where(kept, case.detected, WORLDS.to_numpy()))
        assert kept.sum() < 6 and set(cbm.name_outputs(outputs)) == {case.prediction}
        other = "hit" if case.prediction == "miss" else "miss"
        assert case.set(case.explain(why_not=other).literals).prediction == other


def test_an_entropy_head_s_formulas_are_the_planted_rule(cbm, train, test):
    model = cbm.refit(train.data, "entropy")
    theory = model.formulas(train.data, held_out=test.data)
    assert theory.fidelity == 1 and (theory.predict(WORLDS) == TRUTH).all() and theory.size <= 4
    assert model.formulas(train.data).fidelity is None
    for case in model.cases(test.x[:10]):
        rule = case.formula()
        assert rule.head == case.prediction and 0 < len(rule.terms) <= 3
        assert all(
            t.concept in "abc" and (case.concepts[t.concept] >= 0.5) == t.value for t in rule.terms
        )


def test_each_of_many_classes_gets_a_formula(species):
    train, test = species
    x, fresh = (torch.tensor(part.true.to_numpy(np.float32)) for part in species)
    model = ns.fit_bottleneck(nn.Identity(), (x, train.y), train.true, head="entropy")
    theory = model.formulas(x, held_out=fresh)
    assert len({rule.head for rule in theory.rules}) == 8 and theory.fidelity == 1
    assert (theory.predict(test.true) == test.y).all()


@given(st.dictionaries(st.sampled_from([*NAMES, "either"]), st.booleans(), max_size=3))
def test_consequences_are_what_all_consistent_worlds_share(known):
    w = WORLDS.assign(either=WORLDS.b | WORLDS.c)
    w = w[(w.a | ~w.d) & ~(w.c & w.d) & ~(w.e & w.f)]
    w = w[(w[list(known)] == list(known.values())).all(axis=1)] if known else w
    expected = {c: bool(w[c].iloc[0]) for c in NAMES if w[c].nunique() == 1} if len(w) else None
    assert Consequences(NAMES, KB, [("e", "f")]).of(known) == expected


def test_a_correction_spreads_and_moves_the_prediction(cbm, test):
    at = int(np.flatnonzero(~test.frame.a & test.frame.b & ~test.frame.c)[0])
    case = cbm.cases(test.x, KB)[at]
    corrected = case.correct({"d": True})
    assert corrected.settled == {"d": True, "a": True, "c": False}
    assert (case.prediction, corrected.prediction) == ("miss", "hit")
    assert set(corrected.questions().concept) == set("bef")
    assert cbm.cases(test.x)[at].correct({"d": True}).prediction == "miss"
    with pytest.raises(ns.InputError, match=r'breaks.*holds\(S,"c"\)'):
        corrected.correct({"c": True})
    with pytest.raises(ns.InputError, match="no concept 'zz'"):
        case.correct({"zz": True})
    assert case.correct(test.frame.iloc[at].to_dict() | {"d": False}).ask() is None


def asked(model, test, answers, count, choose):
    cases = model.cases(test.x)
    for _ in range(count):
        names = [choose(case) for case in cases]
        cases = [c.correct({n: row[n]}) for c, n, row in zip(cases, names, answers, strict=True)]
    return np.mean([case.prediction for case in cases] == test.y)


def test_the_reasoner_s_questions_beat_twice_as_many_at_random(draw):
    train, test = draw(600, 2, noise=2.5), draw(300, 3, noise=2.5)
    model = ns.fit_bottleneck(nn.Identity(), train.data, train.frame)
    answers, rng = test.frame.to_dict("records"), np.random.default_rng(0)
    ours = asked(model, test, answers, 1, lambda case: case.ask())
    random = asked(model, test, answers, 2, lambda _: rng.choice(NAMES))
    assert ours >= random > np.mean(model.predict(test.x) == test.y)


def test_noisy_answers_are_weighed_and_do_no_harm(species):
    train, test = species
    model = ns.fit_bottleneck(nn.Identity(), train.data, train.noisy)
    before, answers = np.mean(model.predict(test.x) == test.y), test.noisy.to_dict("records")
    assert asked(model, test, answers, 3, lambda case: case.ask()) > before
    case = model.cases(test.x[:1])[0]
    weighed, forced = case.correct({"c0": True}), case.set({"c0": True})
    assert weighed.weighed == {"c0"} and not forced.weighed and weighed.explain().agrees


@pytest.fixture(scope="module")
def backbone():
    return train_model(draw_scenes(200, 0), 0, QUICK)


def test_a_rule_head_recovers_the_hidden_rule_of_the_scenes(backbone):
    scenes, fresh = draw_scenes(1500, 1), draw_scenes(1000, 2)
    model = ns.fit_bottleneck(
        backbone, (scenes.tensor(), scenes.labels), scenes.concepts, head="rules", kb="trains"
    )
    assert (
        (model.to_theory().predict(fresh.concepts) == "slow") == hidden_rule(fresh.concepts)
    ).all()
    assert np.mean(model.predict(fresh.tensor()) == fresh.labels) > 0.95


def test_the_debugger_repairs_a_shortcut_in_a_bottleneck(backbone):
    biased, audited, fresh = (
        draw_scenes(1500, 3, 0.995),
        draw_scenes(2000, 4, 0.9),
        draw_scenes(1000, 5),
    )
    model = ns.fit_bottleneck(backbone, (biased.tensor(), biased.labels), biased.concepts)
    diagnosis = ns.debug(model, model.bank, (audited.tensor(), audited.labels))

    def worst_group(network):
        right = network(fresh.tensor()).argmax(1).numpy() == fresh.targets
        return pd.Series(right).groupby(fresh.groups).mean().min()

    assert diagnosis.shortcuts[0].concept == "snow"
    assert worst_group(diagnosis.repair.apply(model)) > max(0.8, worst_group(model) + 0.2)
