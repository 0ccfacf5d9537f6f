import numpy as np
import pandas as pd
import pytest

import neurosym as ns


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
    diagnosis = ns.debug(
        model, bank, (x, labels), corrections=[f"wolf must not depend on {name}" for name in table]
    )
    assert diagnosis.repair.concepts == ("snow",)
    stamp = diagnosis.bank.select(["stamp"])
    after = scores_after(diagnosis.unverified, stamp, model, x)
    assert after == pytest.approx(np.full_like(after, after.mean()), abs=0.02)


def test_an_unverified_correction_favours_no_class_of_several(make_world):
    world = make_world(("husky", "wolf", "fox", "hare", "lynx", "elk"), seed=4)
    model, data = world.model(bias=1), world.data(bias=1)
    bank = ns.learn_concepts(model, world.examples())
    repair = ns.debug(model, bank, data, corrections=["wolf must not depend on snow"]).unverified
    fresh = world.data(3000, bias=0.5)[0]
    assert np.mean(ns.capture(repair.apply(model), fresh).logits.argmax(1) == 1) < 1 / 6


def test_a_complete_confound_gets_advice_and_only_an_unverified_correction(make_world):
    world = make_world(seed=4)
    model, data = world.model(bias=1), world.data(bias=1)
    diagnosis = ns.debug(
        model,
        ns.learn_concepts(model, world.examples()),
        data,
        corrections=["Wolf must not depend on snow."],
    )
    assert diagnosis.repair is None and not diagnosis.shortcuts[0].repaired
    (confound,) = diagnosis.confounds
    assert confound.collect == ("wolf without snow", "husky with snow")
    assert "no repair can be verified" in str(confound)
    assert diagnosis.unverified.verification is None
    assert world.worst_group(diagnosis.unverified.apply(model)) > world.worst_group(model) + 0.25
