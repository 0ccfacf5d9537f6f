"""A reliance is a shortcut only where the data proves it, or the user says so."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import neurosym as ns


def diagnose(world, model, data, **options):
    return ns.debug(model, ns.learn_concepts(model, world.examples()), data, **options)


def verdicts(diagnosis):
    return {(one.concept, one.target): one.verdict for one in diagnosis.reliances}


def test_data_that_shares_the_bias_gives_a_question_with_a_preview(planted):
    _, model, bank, data, answered = planted
    diagnosis = ns.debug(model, bank, data)
    assert diagnosis.shortcuts == () and diagnosis.repair is None
    first = diagnosis.reliances[0]
    assert (first.concept, first.target, first.verdict) == ("snow", "wolf", "open")
    real = answered.repair.verification.outcome
    assert first.preview.worst_group.change.low > 0.3 and first.preview.accuracy.change.value < 0
    assert first.preview.accuracy.after.value == pytest.approx(real.accuracy.after.value, abs=0.08)
    assert "wolf must not depend on snow" in repr(diagnosis) and "question" in diagnosis.finding


def test_unbiased_data_proves_it_and_the_repair_costs_nothing(make_world):
    world = make_world(seed=1)
    model = world.model()
    diagnosis = diagnose(world, model, world.data(bias=0.5))
    assert [(s.concept, s.ground, s.repaired) for s in diagnosis.shortcuts] == [
        ("snow", "data", True)
    ]
    assert diagnosis.repair.verification.outcome.accuracy.change.low > 0.2
    assert world.worst_group(diagnosis.repair.apply(model)) > 0.85


def test_on_mildly_biased_data_only_as_much_is_cancelled_as_costs_nothing(make_world):
    world = make_world(seed=1, signal=0.9)
    model = world.model()
    bank = ns.learn_concepts(model, world.examples())
    diagnosis = ns.debug(model, bank, world.data(3000, bias=0.72))
    assert diagnosis.repair.verification.outcome.balanced.change.value > 0
    assert world.worst_group(diagnosis.repair.apply(model)) > world.worst_group(model) + 0.2


def test_with_no_answer_a_rare_class_is_not_bought_with_overall_accuracy(make_world):
    world = make_world(seed=2, signal=1.2)
    model, (x, labels) = world.model(bias=0.75), world.data(5000, bias=0.5)
    keep = (labels == "husky") | (np.arange(5000) < 600)
    diagnosis = diagnose(world, model, (x[keep], labels[keep]))
    outcome = diagnosis.repair.verification.outcome
    assert outcome.accuracy.change.value >= 0 and outcome.balanced.change.low > 0


@pytest.mark.parametrize("seed", range(2))
def test_a_fair_model_has_no_shortcut_even_on_biased_data(make_world, seed):
    world = make_world(seed=seed, signal=1.2)
    diagnosis = diagnose(world, world.model(bias=0.5), world.data(bias=(0.5, 0.95)[seed]))
    assert diagnosis.errors and diagnosis.shortcuts == () and diagnosis.repair is None


def test_two_shortcuts_among_six_classes(make_world):
    world = make_world(tuple("abcdef"), (("snow", "a"), ("stamp", "d")), signal=3, seed=2)
    model = world.model(bias=0.995)
    diagnosis = diagnose(world, model, world.data(2000, bias=0.6))
    assert {(s.concept, s.target) for s in diagnosis.shortcuts} == set(world.cues)
    assert world.worst_group(diagnosis.repair.apply(model)) > world.worst_group(model) + 0.4


def test_an_answer_for_one_class_leaves_another_class_its_concept(make_world):
    world = make_world(tuple("abc"), (), signal=2.5, seed=3)
    model = torch.nn.Sequential(torch.nn.Linear(40, 3))
    leaning = np.outer([0.5, 0.5, 0], world.concept_marks[0])
    model[0].weight.data = torch.tensor(2 * world.class_marks + leaning).float()
    model[0].bias.data, model.classes = torch.tensor([-1.0, -1.0, 0]), world.classes
    said = ["a must not depend on snow", "snow belongs to b"]
    diagnosis = diagnose(world, model, world.data(1500), corrections=said)
    assert [(s.concept, s.target) for s in diagnosis.shortcuts] == [("snow", "a")]
    weight = diagnosis.repair.apply(model)[0].weight.detach().numpy() @ world.concept_marks[0]
    assert weight[1] - weight[2] == pytest.approx(0.5, abs=0.02) and weight[0] - weight[2] < 0.3


@pytest.mark.parametrize(
    ("kb", "said", "verdict"),
    [
        ('belongs("Snow","Wolf").', [], "belongs"),
        ('belongs("snow","wolf"). must_not_depend("wolf","snow").', [], "shortcut"),
        ('must_not_depend("wolf","snow").', ["snow belongs to wolf"], "belongs"),
        ('must_not_depend(K,C) :- relies(C,K), C = "snow".', [], "shortcut"),
        ("", ["snow belongs to wolf", "Wolf must not depend on snow."], "shortcut"),
        ("", ["husky must not depend on snow"], "shortcut"),
    ],
)
def test_answers_outrank_knowledge_and_a_later_one_an_earlier(planted, kb, said, verdict):
    _, model, bank, data, _ = planted
    diagnosis = ns.debug(model, bank, data, kb=ns.Knowledge.from_text(kb), corrections=said)
    assert verdicts(diagnosis)["snow", "wolf"] == verdict
    assert (diagnosis.repair is not None) == (verdict == "shortcut") and not diagnosis.unverified


def test_an_answer_outranks_the_data(planted):
    world, model, bank, _, _ = planted
    data = replace(world).data(400, bias=0.5)
    diagnosis = ns.debug(model, bank, data, corrections=["snow belongs to wolf"])
    assert diagnosis.shortcuts == () and diagnosis.repair is None
    assert ("wolf", "snow") in {(e.label, e.concept) for e in diagnosis.errors}


def test_an_answer_settles_twins_but_not_a_concept_that_only_shares_the_class(planted):
    _, model, bank, data, _ = planted
    snow = bank["snow"]
    bare = replace(
        snow,
        name="bare",
        weights=-snow.weights,
        threshold=-snow.threshold,
        pattern=-snow.pattern,
        levels=(-snow.levels[1], -snow.levels[0]),
    )
    weight = model.head.weight.detach().numpy()[0]
    weight = weight - snow.pattern * (weight @ snow.pattern) / (snow.pattern @ snow.pattern)
    middle = float((ns.capture(model, data[0]).activations[snow.tap] @ weight).mean())
    fangs = ns.Concept(
        "fangs", snow.tap, weight, middle, pattern=10 * weight, threshold_from="data"
    )
    three = ns.ConceptBank((snow, bare, fangs))
    diagnosis = ns.debug(model, three, data, corrections=["wolf must not depend on snow"])
    found = verdicts(diagnosis)
    assert found["bare", "husky"] == "shortcut" and found.get(("fangs", "wolf"), "open") == "open"
    assert diagnosis.repair.concepts == ("snow",) and all(s.repaired for s in diagnosis.shortcuts)


def test_verdicts_can_be_queried_with_their_grounds(make_world):
    world = make_world(seed=1)
    facts = ns.audit(world.model(), world.data(400, 0.5), world.examples(), discover=False).facts
    answers = ns.query(facts, 'verdict(C,K,"shortcut"), because(C,K,G,_)')
    assert list(answers) == [{"C": "snow", "K": "wolf", "G": "data"}]


def test_a_correction_makes_no_shortcut_of_an_idle_concept(planted):
    world, model, bank, _, _ = planted
    data = replace(world).data(400, bias=0.5)
    diagnosis = ns.debug(model, bank, data, corrections=["wolf must not depend on fence"])
    assert [shortcut.concept for shortcut in diagnosis.shortcuts] == ["snow"]
    assert diagnosis.repair.concepts == ("snow",)
    assert diagnosis.unverified.concepts == ("snow", "fence")


@pytest.mark.parametrize(
    ("sentence", "message"),
    [("no snow please", "must not depend on"), ("wolf must not depend on snw", "Did you mean")],
)
def test_a_bad_answer_is_named(planted, sentence, message):
    _, model, bank, data, _ = planted
    with pytest.raises(ns.InputError, match=message):
        ns.debug(model, bank, data, corrections=[sentence])


def test_the_shortcut_outranks_the_concepts_that_only_mark_its_absence():
    """Of three exclusive grounds, sand goes with class 1. Grass is the surer sign of its lack."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    ground = np.where((rng.random(3000) < 0.9) == y, 0, rng.integers(1, 3, 3000))
    x = np.column_stack([np.eye(3)[ground], y + 0.2 * rng.normal(size=3000)]).astype(np.float32)
    model = torch.nn.Sequential(torch.nn.Linear(4, 1))
    model[0].weight.data = 4 * torch.tensor([[0.5, -1.4, -0.5, 1]])
    model[0].bias.data = -2 * torch.ones(1)
    bank = ns.learn_concepts(model, (x, pd.DataFrame(x[:, :3], columns=["sand", "grass", "snow"])))
    assert ns.debug(model, bank, (x, y)).shortcuts[0].concept == "sand"


def test_a_concept_that_is_nowhere_in_the_data_is_not_named_for_the_shortcuts_absence(make_world):
    world = make_world(seed=7)
    model, (x, labels, shown) = world.model(), world.draw(1500, bias=0.6)
    plain = ~shown[:, 1:].any(1)
    examples = {name: world.examples()[name] for name in ("grass", "snow")}
    diagnosis = ns.debug(model, ns.learn_concepts(model, examples), (x[plain], labels[plain]))
    assert diagnosis.shortcuts[0].concept == "snow" and diagnosis.repair.concepts == ("snow",)


def test_a_saturated_model_shows_reliances_that_no_single_concept_can_flip():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    ground = y == (rng.random(400) < 0.7)
    x = np.column_stack([*[ground] * 6, y]) + 0.1 * rng.normal(size=(400, 7))
    model = torch.nn.Sequential(torch.nn.Linear(7, 1))
    model[0].weight.data, model[0].bias.data = (
        torch.tensor([[8.0] * 6 + [4]]),
        torch.tensor([-26.0]),
    )
    axes, tap = np.eye(7, dtype=np.float32), ns.capture(model, x[:2]).activations.popitem()[0]
    parts = (
        ns.Concept(f"part{at}", tap, axes[at], 0.5, 0.05, pattern=axes[at], threshold_from="data")
        for at in range(6)
    )
    diagnosis = ns.debug(model, ns.ConceptBank(tuple(parts)), (x.astype(np.float32), y))
    first = diagnosis.shortcuts[0]
    assert first.effect.high < 0.01 and first.margin_share == pytest.approx(1 / 3, abs=0.05)
    assert "lead over the others" in str(first) and diagnosis.repair.verification.after.value > 0.9


def test_one_class_verifies_no_repair(planted):
    _, model, bank, (x, labels), _ = planted
    wolves = x[labels == "wolf"], labels[labels == "wolf"]
    diagnosis = ns.debug(model, bank, wolves, corrections=["wolf must not depend on snow"])
    assert diagnosis.repair is None and diagnosis.unverified.concepts == ("snow",)
    right = ns.capture(model, wolves[0]).logits.argmax(1) == 1
    assert not ns.debug(model, bank, (wolves[0][right], wolves[1][right])).errors


def test_neither_a_stray_sample_nor_leave_for_another_class_undoes_a_proof(make_world):
    world = make_world(("husky", "wolf", "fox"), seed=1, signal=3)
    model, (x, labels) = world.model(), world.data(900, bias=0.5)
    keep = (labels != "fox") | (np.arange(900) == np.argmax(labels == "fox"))
    diagnosis = diagnose(world, model, (x[keep], labels[keep]))
    assert verdicts(diagnosis)["snow", "wolf"] == "shortcut"
    two = x[labels != "fox"], labels[labels != "fox"]
    diagnosis = diagnose(world, model, two, corrections=["snow belongs to husky"])
    assert verdicts(diagnosis)["snow", "wolf"] == "shortcut"


def test_a_correction_that_cannot_be_compiled_says_why(make_world):
    world = make_world(seed=4)
    model = world.model(bias=1)
    bank = ns.learn_concepts(model, world.examples(), "hidden")
    said = ["wolf must not depend on snow"]
    diagnosis = ns.debug(model, bank, world.data(200, bias=1), corrections=said)
    assert diagnosis.unverified is None and "Learn the concept at" in " ".join(diagnosis.notes)


def test_a_preview_promises_no_gain_from_a_bias_that_the_repair_would_not_move(make_world):
    """The model has a class that the data lacks, and is slow to say fox."""
    world = make_world(("husky", "wolf", "fox", "hare"), (("snow", "wolf"), ("grass", "husky")))
    world.cues += (("stamp", "fox"),)
    model, (x, labels) = world.model(bias=0.9), world.data(2000, bias=0.9)
    model.head.bias.data[2] -= 2
    data = x[labels != "hare"], labels[labels != "hare"]
    bank = ns.learn_concepts(model, world.examples())
    for question in ns.debug(model, bank, data).questions:
        answered = ns.debug(model, bank, data, corrections=[question.answers["shortcut"]])
        repaired = (answered.repair or answered.unverified).apply(model)
        right = np.array(world.classes)[ns.capture(repaired, data[0]).logits.argmax(1)] == data[1]
        assert question.preview.accuracy.after.value == pytest.approx(right.mean(), abs=0.03)


@pytest.mark.parametrize("alike", [True, False])
def test_a_concept_that_is_named_like_its_class_is_asked_about_later(make_world, alike):
    world = make_world(cues=(("snow", "wolf"), ("stamp", "wolf")))
    model, data = world.model(bias=0.9), world.data(bias=0.9)
    bank = ns.learn_concepts(model, world.examples())
    asked = ns.debug(model, bank, data).questions[0]
    first, naming = asked.concept, {"name": {}, "candidates": [asked.target if alike else "ice"]}
    named = ns.ConceptBank(
        tuple(replace(c, details=naming) if c.name == first else c for c in bank)
    )
    assert (ns.debug(model, named, data).questions[0].concept != first) == alike
