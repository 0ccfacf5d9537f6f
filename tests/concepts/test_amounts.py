from collections import OrderedDict

import numpy as np
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.methods.factors import Cells, factorise
from neurosym.concepts.patches import whereabouts
from neurosym.core.bank import Tap
from neurosym.core.stats import auc

TAP = Tap("map")
CENTRE = np.pad(np.ones((3, 3), bool), 2).ravel()


def shores(seed):
    """Two looks of water or two of forest around a bird, which nearly always has its own place."""
    rng = np.random.default_rng(seed)
    wet = rng.random(400) < 0.5
    swims = wet == (rng.random(400) < 0.95)
    looks = np.zeros((6, 30), np.float32)
    for at, look in enumerate(looks):
        look[4 * at : 4 * at + 4] = 1
    looks[:2, 24:27], looks[2:4, 27:] = 1.5, 1.5
    ground = 2 * ~wet[:, None] + (rng.random((400, 49)) < rng.uniform(0.3, 0.7, (400, 1)))
    shown = np.where(CENTRE, 4 + swims[:, None], ground)
    values = looks[shown] * rng.uniform(0.5, 1.5, (400, 49, 1)) + 0.1 * rng.random((400, 49, 30))
    return values.astype(np.float32), wet, swims


def factors_of(values, count):
    rows = np.arange(len(values))
    return factorise(values.mean(1), TAP, Cells(values, rows, list(map(str, rows))), count=count)


def test_the_looks_of_one_place_are_joined_and_its_bird_is_not():
    bank = factors_of(shores(0)[0], 6)
    assert len(bank) == 8
    fresh, wet, swims = shores(1)
    scores = bank.scores({TAP: fresh.mean(1)})
    holds = bank.log_odds({TAP: fresh.mean(1)}) >= 0
    for truth, central in (wet, False), (~wet, False), (swims, True):
        at = np.mean(holds == truth[:, None], 0).argmax()
        assert (holds[:, at] == truth).all() and auc(scores[:, at], truth).value == 1
        assert (bank.concepts[at].details["centre"] > 0.5) == central
        assert (bank.concepts[at].examples[:, 16:24].max(1) > 0.3).all() == central


def test_the_patches_of_a_background_keep_clear_of_the_subject():
    """The ground is strongest under the feet, and only every other picture has a clear corner."""
    ground, subject = np.zeros((2, 40, 7, 7))
    ground[:, 4:] = np.linspace(2, 1, 40)[:, None, None]
    subject[::2, 1:6, 1:6], subject[1::2, 1:6, 4:] = 9, 9
    names = list(map(str, range(40)))
    patches = whereabouts(ground.reshape(40, 49), names, subject.reshape(40, 49))["patches"]
    assert [patch["sample"] for patch in patches] == names[1:24:2]
    assert all(patch["box"] == [0, 0.5714, 0.5714, 1] for patch in patches)


def test_things_that_come_and_go_alone_make_no_whole():
    rng = np.random.default_rng(0)
    values = np.eye(6, dtype=np.float32)[rng.integers(6, size=(300, 7))].repeat(7, 1).repeat(3, 2)
    assert len(factors_of(values, 6)) == 6


@pytest.fixture(scope="module")
def weighing(tmp_path_factory):
    """A network that sets the amount of one thing against that of another."""
    layers = OrderedDict(relu=nn.ReLU(), head=nn.Linear(2, 2, bias=False))
    model = nn.Sequential(layers).requires_grad_(False)
    model.head.weight[:] = torch.eye(2)
    amounts = 3 * torch.rand(1500, 2, generator=torch.Generator().manual_seed(0))
    data = amounts, (amounts + 0.3 * amounts.roll(1, 0)).argmax(1)
    run = tmp_path_factory.mktemp("weighing") / "run"
    return model, data, run, ns.audit(model, data, out=run, show_progress=False)


def test_rules_say_how_much_there_is_of_a_factor(weighing):
    *_, result = weighing
    degrees = [concept.name for concept in result.bank if concept.source == "degree"]
    assert degrees and set(degrees) <= set(result.theory.concepts)
    facts, held_out = result.facts, result.held_out
    plain = ns.induce(facts.take(~held_out), forbid=degrees, held_out=facts.take(held_out))
    assert result.theory.fidelity > plain.fidelity + 0.05
    for name in degrees:
        factor = facts.column(name[name.index("factor") :])
        assert (factor[facts.column(name)] == name.startswith("much_")).all()
    assert not {reliance.concept for reliance in result.diagnosis.reliances} & set(degrees)


def test_no_explanation_or_finding_takes_a_factor_for_several_things(weighing):
    *_, run, result = weighing
    stored, facts = ns.load_run(run), result.facts
    assert stored.theory.clashes == result.theory.clashes != ()
    for at, predicted in enumerate(result.theory.predict(facts)[:40]):
        change = stored.explain(facts.samples[at], why_not=1 - int(predicted)).literals
        row = facts.row(at) | change
        assert not any(all(row[c] == v for c, v in clash) for clash in result.theory.clashes)
    errors = [error for error in result.diagnosis.errors if error.counterfactual]
    cited = {name for error in errors for name in error.counterfactual.weights}
    assert cited | {one.concept for one in result.diagnosis.slices} == {"factor_1", "factor_2"}


def test_degrees_agree_with_a_user_who_overrules_their_factor(weighing):
    model, data, _, result = weighing
    much = next(concept for concept in result.bank if concept.name.startswith("much_"))
    marked = np.flatnonzero(result.facts.column(much.name))[:5].tolist()
    bank = ns.overrule(model, result.bank, data, {much.degree_of: dict.fromkeys(marked, False)})
    facts = ns.extract_facts(model, bank, data)
    assert facts.column(much.name).any()
    assert facts.column(much.degree_of)[facts.column(much.name)].all()


def test_degrees_follow_their_factor_when_it_is_renamed_or_dropped(weighing):
    model, data, run, before = weighing
    changes = {"rename": {"factor_1": "sea"}, "drop": ["factor_2"]}
    after = ns.update_run(run, model, data, **changes, show_progress=False)
    kept = [name for name in before.bank.names if name.endswith("factor_1")]
    assert len(kept) > 1 and not any(name.endswith("factor_2") for name in after.bank.names)
    assert {name.replace("factor_1", "sea") for name in kept} <= set(after.bank.names)
    assert {concept.degree_of for concept in after.bank} == {None, "sea"}
