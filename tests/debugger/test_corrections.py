from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import neurosym as ns
from neurosym.debugger.search import Search


def test_a_correction_for_the_class_that_the_concept_speaks_against(planted):
    _, model, bank, data, plain = planted
    diagnosis = ns.debug(model, bank, data, corrections=["husky must not depend on snow"])
    assert diagnosis.shortcuts == plain.shortcuts and diagnosis.unverified is None


def test_a_correction_makes_no_shortcut_of_an_idle_concept(planted):
    world, model, bank, _, _ = planted
    data = replace(world).data(400, bias=0.5)
    diagnosis = ns.debug(model, bank, data, corrections=["wolf must not depend on fence"])
    assert [shortcut.concept for shortcut in diagnosis.shortcuts] == ["snow"]
    assert diagnosis.repair.concepts == ("snow",)
    assert diagnosis.unverified.concepts == ("snow", "fence")


def test_knowledge_names_classes_in_any_letter_case(planted):
    _, model, bank, data, _ = planted
    kb = ns.Knowledge.from_text('belongs("Snow","Wolf").')
    assert ns.debug(model, bank, data, kb=kb).repair is None


def scores_after(repair, bank, model, x):
    seen = ns.capture(model, x).activations
    return bank.scores({tap: table + repair.additions.shifts(seen) for tap, table in seen.items()})


def test_corrections_of_opposite_concepts_do_not_cancel_twice(make_world):
    world = make_world(cues=(("snow", "wolf"), ("grass", "husky")), seed=4)
    model, data, examples = world.model(bias=1), world.data(300, bias=1), world.examples()
    bank = ns.learn_concepts(model, {name: examples[name] for name in ("snow", "grass")})
    asked = ["wolf must not depend on snow", "husky must not depend on grass"]
    repair = ns.debug(model, bank, data, corrections=asked).unverified
    before = bank.scores(ns.capture(model, data[0]).activations)
    assert (scores_after(repair, bank, model, data[0]).std(0) < 0.05 * before.std(0)).all()


def test_an_unverified_correction_adds_to_what_the_accepted_repair_leaves(make_world):
    world = make_world(seed=5)
    model, (_, labels, shown) = world.model(), world.draw(800)
    shown[:, 2] = labels == "wolf"
    x = world.inputs((labels == "wolf").astype(int), shown)
    shown_x, _, marks = world.draw(400, bias=0.5)
    table = pd.DataFrame({"snow": marks[:, 0], "stamp": marks[:, 2]})
    bank = ns.learn_concepts(model, (shown_x, table))
    diagnosis = ns.debug(model, bank, (x, labels), corrections=["wolf must not depend on stamp"])
    assert diagnosis.repair.concepts == ("snow",)
    stamp = diagnosis.bank.select(["stamp"])
    after = scores_after(diagnosis.unverified, stamp, model, x)
    assert after == pytest.approx(np.full_like(after, stamp["stamp"].threshold), abs=0.02)


def test_a_failed_suspect_leaves_a_turn_to_the_concept_that_it_stood_for(make_world, monkeypatch):
    world = make_world(seed=3)
    model = world.model()
    snow = ns.learn_concepts(model, world.examples())["snow"]
    bank = ns.ConceptBank((snow, replace(snow, name="white")))
    tried = []

    def first_fails(search, lead, _):
        tried.append(search.names(lead.suspect)[0])
        return len(tried) == 1

    monkeypatch.setattr(Search, "_fails", first_fails)
    diagnosis = ns.debug(model, bank, world.data(400, 0.9))
    assert sorted(tried) == ["snow", "white"]
    assert diagnosis.repair.concepts == (tried[1],)
