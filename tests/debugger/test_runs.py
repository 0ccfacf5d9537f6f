"""Audits and second diagnoses, on the inputs that users bring."""

import copy
import json
from dataclasses import replace

import pandas as pd
import pytest
import torch
from safetensors.torch import save_model
from torch.nn.utils import prune

import neurosym as ns
from neurosym.core.run import MODEL, WEIGHTS, RunFolder
from neurosym.data.samples import Samples
from neurosym.debugger.audited import audited_model
from neurosym.display.figures import share_text


@pytest.fixture(scope="module")
def audited(make_world, tmp_path_factory):
    """A model without class names, audited in inference mode with a correction as plain text."""
    world, run = make_world(seed=7), tmp_path_factory.mktemp("runs") / "run"
    model, data, examples = world.model(), world.data(400, 0.9), world.examples()
    del model.classes
    with torch.inference_mode():
        result = ns.audit(model, data, examples, run, corrections="wolf must not depend on snow")
    return world, model, data, examples, result, run


def test_errors_get_counterfactuals_in_inference_mode(planted):
    _, model, bank, data, plain = planted
    with torch.inference_mode():
        errors = ns.debug(model, bank, data).errors
    assert [e.counterfactual for e in errors] == [e.counterfactual for e in plain.errors]


def test_a_run_that_keeps_its_model_is_diagnosed_again_twice_and_can_move(audited, build, tmp_path):
    _, model, data, _, result, _ = audited
    reference = {"spec": f"{MODEL}:build", "weights": WEIGHTS, "classes": None}
    files = {MODEL: lambda p: p.write_text(build), WEIGHTS: lambda p: save_model(model, str(p))}
    replace(result, extra={"model": reference}).save(tmp_path / "a", files)
    for _ in range(2):
        again = ns.update_run(tmp_path / "a", data=data)
    assert again.settings["corrections"] == ["wolf must not depend on snow"]
    assert again.diagnosis.shortcuts == result.diagnosis.shortcuts
    moved = RunFolder.open((tmp_path / "a").rename(tmp_path / "b"))
    assert result.diagnosis.repair.fits(audited_model(moved))


def test_a_learnt_bank_keeps_its_evidence_beside_its_examples(audited):
    _, model, data, examples, result, _ = audited
    again = ns.audit(model, data, examples, bank=result.bank)
    assert again.examples.names == result.bank.names
    assert again.bank["snow"].evidence.measures == result.bank["snow"].evidence.measures


def test_export_keeps_the_audited_weights_when_given_a_copy(audited, build, cli, tmp_path):
    _, model, _, _, result, _ = audited
    (tmp_path / "net.py").write_text(build)
    original, twin = tmp_path / "original.pt", tmp_path / "copy.pt"
    for path in original, twin:
        torch.save(model.state_dict(), path)
    reference = {"spec": f"{tmp_path}/net.py:build", "weights": original, "classes": None}
    replace(result, extra={"model": reference}).save(tmp_path / "run")
    export = "export", tmp_path / "run", "--weights", twin, "--out"
    before = original.read_bytes()
    assert "exists" in cli(*export, original).err and original.read_bytes() == before
    assert ".safetensors" in cli(*export, tmp_path / "fixed.py").err
    assert json.loads(cli(*export, tmp_path / "fixed.pt", "--json").out)["kind"] == "state dict"


def test_columns_of_lists_are_passed_over(planted):
    _, model, bank, (x, labels), plain = planted
    data = Samples.of(x, labels=labels, columns=pd.DataFrame({"box": [[1, 2]] * len(x)}))
    assert ns.debug(model, bank, data).rules == plain.rules


def test_calibrated_thresholds_stay_beside_new_concepts(planted):
    _, model, bank, data, _ = planted
    frozen = replace(bank["snow"], threshold_from="data")
    mixed = ns.ConceptBank((frozen, bank["grass"]))
    after = ns.debug(model, mixed, data).bank
    assert after.calibrated and after["snow"].threshold == frozen.threshold


def test_a_pruned_head_is_wrapped(planted):
    _, model, bank, (x, labels), plain = planted
    pruned = copy.deepcopy(model)
    prune.identity(pruned.head, "weight")
    fixed = ns.debug(
        pruned, bank, (x, labels), corrections=["wolf must not depend on snow"]
    ).repair.apply(pruned)
    assert torch.allclose(fixed(x), plain.repair.apply(model)(x), atol=1e-2)


@pytest.mark.parametrize("layer", [None, "hidden"])
def test_a_wrapped_repair_takes_a_second_one(make_world, layer):
    world = make_world(cues=(("snow", "wolf"), ("stamp", "wolf")), seed=8)
    model, data = world.model(), world.data(600, 0.6)
    bank = ns.learn_concepts(model, world.examples(), "hidden").select(["snow"])
    once = ns.debug(model, bank, data, corrections=["wolf must not depend on snow"]).repair.apply(
        model
    )
    bank = ns.learn_concepts(once, world.examples(), layer).select(["stamp"])
    again = ns.debug(once, bank, data, corrections=["wolf must not depend on stamp"])
    second = again.repair or again.unverified
    twice = second.apply(once)
    assert world.worst_group(twice) > 0.75 and not torch.equal(twice(data[0]), once(data[0]))
    assert torch.equal(second.undo(twice)(data[0]), once(data[0]))


def test_a_rate_without_samples_is_not_measured():
    assert share_text({"value": float("nan"), "low": 0.0, "high": 1.0}) == "not measured"


@pytest.mark.parametrize("seed", range(3))
def test_a_single_concept_is_detected_where_half_the_data_shows_it(make_world, seed):
    world = make_world(seed=seed)
    x, labels, shown = world.draw(800)
    others, _, marks = world.draw(80, bias=0.5)
    examples = {"snow": others[marks[:, 0]]}
    result = ns.audit(world.model(), (x, labels), examples, show_progress=False)
    assert (result.facts.column("snow") == shown[:, 0]).mean() > 0.9
    assert result.diagnosis.reliances[0].concept == "snow"
