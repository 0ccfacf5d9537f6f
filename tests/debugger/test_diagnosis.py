import json

import numpy as np
import pandas as pd
import pytest
import torch

import neurosym as ns
from neurosym.core.files import to_json
from neurosym.data.samples import Samples
from neurosym.debugger import diagnose as debugger
from neurosym.debugger.causes import Cause
from neurosym.debugger.repair.verification import CrossFit
from neurosym.debugger.suspects import Effects
from neurosym.linear.ridge import Ridge


def diagnose(world, model, data, layer=None, **options):
    return ns.debug(model, ns.learn_concepts(model, world.examples(), layer), data, **options)


def test_the_planted_shortcut_is_named_and_repaired(planted):
    world, model, _, _, diagnosis = planted
    assert [(s.concept, s.target) for s in diagnosis.shortcuts] == [("snow", "wolf")]
    assert world.worst_group(model) < 0.2
    assert world.worst_group(diagnosis.repair.apply(model)) > 0.75


def test_the_verification_foretells_fresh_data_and_shows_the_cost(planted):
    world, model, _, _, diagnosis = planted
    checked = diagnosis.repair.verification
    assert len(checked.groups) == 4 and sum(group.size for group in checked.groups) == 800
    assert checked.gain.low > 0.3
    x, labels = world.data(5000)
    guesses = np.array(world.classes)[ns.capture(diagnosis.repair.apply(model), x).logits.argmax(1)]
    assert (guesses == labels).mean() == pytest.approx(checked.after.value, abs=0.04)
    assert checked.after.value < checked.before.value


def test_failure_rules_cite_the_shortcut(planted):
    rules = planted[-1].rules
    assert all("snow" in rule.text and "label(" in rule.text for rule in rules)
    assert sum(rule.errors for rule in rules) > 0.6 * len(planted[-1].errors)
    assert rules[0].rate.low > 0.1 and rules[0].examples


def test_the_summary_is_json_and_the_text_leads_with_the_finding(planted):
    diagnosis = planted[-1]
    stored = json.loads(to_json(diagnosis.summary()))
    assert stored["causes"]["shortcut"] > 0.9 * len(diagnosis.errors)
    assert repr(diagnosis).startswith("The network takes a shortcut: it relies on snow for wolf.")


@pytest.mark.parametrize("seed", range(4))
def test_a_fair_model_has_no_shortcut_even_on_biased_data(make_world, seed):
    world = make_world(seed=seed, signal=1.2)
    diagnosis = diagnose(world, world.model(bias=0.5), world.data(bias=(0.5, 0.95)[seed % 2]))
    assert diagnosis.errors and diagnosis.shortcuts == () and diagnosis.repair is None


def test_a_shortcut_shows_on_unbiased_data_too(make_world):
    world = make_world(seed=1)
    model = world.model()
    diagnosis = diagnose(world, model, world.data(bias=0.5))
    assert diagnosis.shortcuts[0].concept == "snow"
    assert world.worst_group(diagnosis.repair.apply(model)) > 0.85


def test_two_shortcuts_among_six_classes(make_world):
    world = make_world(tuple("abcdef"), (("snow", "a"), ("stamp", "d")), signal=3, seed=2)
    model = world.model(bias=0.995)
    diagnosis = diagnose(world, model, world.data(3000))
    assert {(s.concept, s.target) for s in diagnosis.shortcuts} == set(world.cues)
    assert world.worst_group(diagnosis.repair.apply(model)) > world.worst_group(model) + 0.4


def test_wrong_labels_are_not_taken_for_a_shortcut(make_world):
    world = make_world(seed=3)
    model, (x, labels) = world.model(bias=1), world.data(bias=1)
    labels[:40] = np.where(labels[:40] == "wolf", "husky", "wolf")
    diagnosis = diagnose(world, model, (x, labels))
    assert diagnosis.shortcuts == () and diagnosis.repair is None
    flagged = {int(e.sample) for e in diagnosis.errors if e.cause is Cause.WRONG_LABEL}
    assert flagged <= set(range(40)) and len(flagged) >= 30


def test_errors_that_no_concept_explains_are_called_so(make_world):
    world = make_world(cues=(), signal=1)
    causes = [e.cause for e in diagnose(world, world.model(), world.data()).errors]
    assert causes.count(Cause.UNEXPLAINED) > 0.85 * len(causes) > 50


def test_a_missing_feature_is_told_from_a_shortcut_by_knowledge(planted):
    _, model, bank, data, _ = planted
    diagnosis = ns.debug(model, bank, data, kb=ns.Knowledge.from_text('belongs("snow","wolf").'))
    assert diagnosis.shortcuts == () and diagnosis.repair is None
    assert "snow belongs to wolf" in diagnosis.notes[0]
    unseen = [e for e in diagnosis.errors if e.cause is Cause.UNSEEN]
    assert unseen and {(e.label, e.concept) for e in unseen} == {("wolf", "snow")}


def test_a_correction_overrules_knowledge(planted):
    _, model, bank, data, _ = planted
    kb = ns.Knowledge.from_text('belongs("snow","wolf"). must_not_depend("wolf","snow").')
    assert ns.debug(model, bank, data, kb=kb).repair.concepts == ("snow",)


def test_a_complete_confound_gets_advice_and_only_an_unverified_correction(make_world):
    world = make_world(seed=4)
    model, data = world.model(bias=1), world.data(bias=1)
    diagnosis = diagnose(world, model, data, corrections=["Wolf must not depend on snow."])
    assert diagnosis.repair is None and diagnosis.shortcuts == ()
    (confound,) = diagnosis.confounds
    assert confound.collect == ("wolf without snow", "husky with snow")
    assert "no repair can be verified" in str(confound)
    assert diagnosis.unverified.verification is None
    assert world.worst_group(diagnosis.unverified.apply(model)) > world.worst_group(model) + 0.25


@pytest.mark.parametrize(
    ("sentence", "message"),
    [("no snow please", "must not depend on"), ("wolf must not depend on snw", "Did you mean")],
)
def test_a_bad_correction_is_named(planted, sentence, message):
    _, model, bank, data, _ = planted
    with pytest.raises(ns.InputError, match=message):
        ns.debug(model, bank, data, corrections=[sentence])


def test_columns_enter_failure_rules_and_patients_are_not_split(make_world, monkeypatch):
    world = make_world(cues=(), signal=4, seed=5)
    model, (x, labels) = world.model(), world.data()
    camera = world.rng.choice(["A", "B", "C"], len(x))
    labels[camera == "B"] = world.rng.choice(world.classes, (camera == "B").sum())
    columns = pd.DataFrame({"camera": camera, "Patient": np.arange(len(x)) // 8})
    folds = []
    monkeypatch.setattr(debugger, "CrossFit", lambda *a: folds.append(CrossFit(*a)) or folds[-1])
    diagnosis = diagnose(world, model, Samples.of(x, labels=labels, columns=columns))
    assert (np.ptp(folds[0].fold.reshape(-1, 8), axis=1) == 0).all()
    assert "camera = B" in diagnosis.rules[0].text
    assert diagnosis.rules[0].rate.low > 0.3


def test_a_model_without_a_linear_head_is_repaired_at_the_concepts_layer(make_world):
    world = make_world(seed=6)
    inner = world.model()
    model = torch.nn.Sequential(inner, torch.nn.Softsign())
    model.classes = world.classes
    diagnosis = diagnose(world, model, world.data(), layer="0.hidden")
    assert diagnosis.repair.layer == "0.hidden" and not diagnosis.repair.folds
    assert world.worst_group(diagnosis.repair.apply(model)) > world.worst_group(model) + 0.35


def test_one_class_and_no_labels(planted):
    _, model, bank, (x, labels), _ = planted
    assert ns.debug(model, bank, (x[labels == "wolf"], labels[labels == "wolf"])).repair is None
    with pytest.raises(ns.InputError, match="no labels"):
        ns.debug(model, bank, x)


def test_a_draw_stands_for_large_data(planted, monkeypatch):
    _, model, bank, data, _ = planted
    monkeypatch.setattr(debugger, "MOST_SAMPLES", 600)
    diagnosis = ns.debug(model, bank, data)
    assert diagnosis.shortcuts[0].concept == "snow" and "600 of the 800" in diagnosis.notes[-1]
    exact = ns.capture(diagnosis.repair.apply(model), data[0]).logits
    same = np.isclose(np.diff(diagnosis.logits), np.diff(exact), atol=1e-3)
    assert 200 <= same.sum() < 260


def test_random_concepts_are_rarely_suspected():
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(200):
        targets = rng.integers(3, size=200)
        predicted = np.where(rng.random(200) < 0.8, targets, rng.integers(3, size=200))
        present = rng.random((200, 10)) < np.linspace(0.01, 0.5, 10)
        alarms += max(s.bound for s in Effects(present, targets, predicted).strongest()) > 0.15
    assert alarms <= 10


@pytest.mark.parametrize("shape", [(12, 30), (40, 5)])
def test_left_out_scores_equal_refits(shape):
    rng = np.random.default_rng(0)
    x, y, w = rng.normal(size=shape), rng.normal(size=(shape[0], 1)), rng.random(shape[0]) + 0.5
    left_out = Ridge(x, 2.0, w).fit(y)[1]
    w /= w.mean()
    x, y = x - np.average(x, 0, w), y - np.average(y, 0, w)
    ridge = 2.0 * (w @ x**2).sum() / len(x) * np.eye(shape[1])
    for row in range(len(x)):
        rest = x.T * w * (np.arange(len(x)) != row)
        assert left_out[row] == pytest.approx(
            x[row] @ np.linalg.solve(rest @ x + ridge, rest @ y), abs=1e-4
        )


def test_the_shortcut_outranks_the_concepts_that_only_mark_its_absence():
    """Of three exclusive grounds, sand goes with class 1. Grass is the surer sign of its lack."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    ground = np.where((rng.random(3000) < 0.9) == y, 0, rng.integers(1, 3, 3000))
    x = np.column_stack([np.eye(3)[ground], y + 0.25 * rng.normal(size=3000)]).astype(np.float32)
    model = torch.nn.Sequential(torch.nn.Linear(4, 1))
    model[0].weight.data, model[0].bias.data = (
        torch.tensor([[0.5, -1.4, -0.5, 1]]),
        -torch.ones(1) / 2,
    )
    bank = ns.learn_concepts(model, (x, pd.DataFrame(x[:, :3], columns=["sand", "grass", "snow"])))
    assert ns.debug(model, bank, (x, y)).shortcuts[0].concept == "sand"


def test_a_concept_that_is_nowhere_in_the_data_is_not_named_for_the_shortcuts_absence(make_world):
    world = make_world(seed=7)
    model, (x, labels, shown) = world.model(), world.draw(1500, bias=0.8)
    plain = ~shown[:, 1:].any(1)
    examples = {name: world.examples()[name] for name in ("snow", "grass")}
    diagnosis = ns.debug(model, ns.learn_concepts(model, examples), (x[plain], labels[plain]))
    assert [shortcut.concept for shortcut in diagnosis.shortcuts] == ["snow"]
