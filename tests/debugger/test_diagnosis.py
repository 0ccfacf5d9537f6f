import json

import numpy as np
import pandas as pd
import pytest
import torch

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.core.files import to_json
from neurosym.data.samples import Samples
from neurosym.debugger import diagnose as debugger
from neurosym.debugger.causes import Cause
from neurosym.debugger.scored import Scored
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


def test_each_stage_stands_beside_the_baselines_and_the_cost_beside_the_gain(planted):
    checked, said = planted[-1].repair.verification, planted[-1].summary()["repair"]["sentence"]
    assert checked.stages[0].name == "CAV addition" and checked.stages[0].worst_group.low > 0.4
    assert checked.stages[-1].accuracy == checked.after and planted[-1].baseline is None
    assert [one.name for one in checked.baselines] == [
        "moving the thresholds",
        "class-balanced refit",
    ]
    assert all(one.worst_group.value < 0.5 for one in checked.baselines)
    assert "worst group" in said and f"from {checked.before.value:.0%} to" in said


def test_a_baseline_is_offered_where_only_the_threshold_is_wrong(make_world):
    world = make_world(cues=(), seed=1)
    model = world.model()
    model.head.bias.data += 2.5
    diagnosis, (x, labels) = diagnose(world, model, world.data()), world.data(3000)
    assert diagnosis.repair is None and diagnosis.classes[0].name == "husky"
    assert diagnosis.confusions[0].count == diagnosis.classes[0].errors

    def accuracy(one):
        return (np.array(world.classes)[ns.capture(one, x).logits.argmax(1)] == labels).mean()

    assert accuracy(diagnosis.baseline.apply(model)) > accuracy(model) + 0.08


def test_rules_say_why_one_class_is_taken_for_another(planted):
    found = {(one.label, one.predicted): one.rules[0].literals for one in planted[-1].confusions}
    assert found["husky", "wolf"]["snow"] and not found["wolf", "husky"]["snow"]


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


def test_columns_enter_slices_and_rules_and_patients_are_not_split(make_world):
    world = make_world(cues=(), signal=4, seed=5)
    model, (x, labels) = world.model(), world.data()
    camera = world.rng.choice(["A", "B", "C"], len(x))
    labels[camera == "B"] = world.rng.choice(world.classes, (camera == "B").sum())
    columns = pd.DataFrame({"camera": camera, "Patient": np.arange(len(x)) // 8})
    columns["age"] = world.rng.integers(100, size=len(x))
    data = Samples.of(x, labels=labels, columns=columns)
    diagnosis = diagnose(world, model, data)
    folds = Scored.of(observe(model, diagnosis.bank, data), diagnosis.bank).folds(0)
    assert (np.ptp(folds.reshape(-1, 8), axis=1) == 0).all()
    first, facts = diagnosis.slices[0], ns.extract_facts(model, diagnosis.bank, data)
    assert (first.column, first.value, first.significant) == ("camera", "= B", True)
    assert {one.column for one in diagnosis.slices if one.significant} == {"camera"}
    for one in {(s.column, s.label): s for s in diagnosis.slices if s.label != "wolf"}.values():
        assert len({answer["S"] for answer in ns.query(facts, one.goal)}) == one.errors
    assert "camera = B" in diagnosis.rules[0].text
    assert diagnosis.rules[0].rate.low > 0.3


def test_a_model_without_a_linear_head_is_repaired_at_the_concepts_layer(make_world):
    world = make_world(seed=6)
    inner = world.model()
    model = torch.nn.Sequential(inner, torch.nn.Softsign())
    model.classes = world.classes
    diagnosis = diagnose(
        world, model, world.data(), "0.hidden", corrections=["wolf must not depend on snow"]
    )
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
    diagnosis = ns.debug(model, bank, data, corrections=["wolf must not depend on snow"])
    assert sum(cell.count for cell in diagnosis.confusion) == 800
    assert diagnosis.shortcuts[0].concept == "snow" and "600 of the 800" in diagnosis.notes[-1]
    exact = ns.capture(diagnosis.repair.apply(model), data[0]).logits
    same = np.isclose(np.diff(diagnosis.logits), np.diff(exact), atol=1e-3)
    assert 200 <= same.sum() < 260


@pytest.mark.parametrize("shape", [(12, 30), (40, 5)])
def test_left_out_scores_equal_refits(shape):
    rng = np.random.default_rng(0)
    x, y, w = rng.normal(size=shape), rng.normal(size=(shape[0], 1)), rng.random(shape[0]) + 0.5
    left_out = Ridge(x, penalty=2 / len(x), weights=w).fit(y)[1]
    w /= w.mean()
    x, y = x - np.average(x, 0, w), y - np.average(y, 0, w)
    ridge = 2.0 * (w @ x**2).sum() / len(x) * np.eye(shape[1])
    for row in range(len(x)):
        rest = x.T * w * (np.arange(len(x)) != row)
        assert left_out[row] == pytest.approx(
            x[row] @ np.linalg.solve(rest @ x + ridge, rest @ y), abs=1e-4
        )
