"""`check` passes only a model that it has shown to be sound."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_model

import neurosym as ns
from neurosym.core.run import RunFolder


@pytest.fixture(scope="module")
def audited(make_world, tmp_path_factory):
    """A run of a model in memory that has no class names, and unbiased new data."""
    world, run = make_world(seed=7, signal=3), tmp_path_factory.mktemp("runs") / "run"
    model, examples = world.model(), world.examples()
    del model.classes
    said = ["wolf must not depend on snow"]
    result = ns.audit(model, world.data(600, 0.9), examples, run, corrections=said, discover=False)
    return world, model, result.diagnosis.repair.apply(model), examples, run, world.data(800, 0.5)


def leaning(model, vector):
    changed = copy.deepcopy(model)
    change = torch.tensor(vector).float() * changed.head.weight.norm()
    changed.head.weight.data += change
    changed.head.bias.data -= 20 * change.sum() + 3 * change.norm()
    return changed


def test_the_repaired_model_is_sound_and_the_original_is_not(audited):
    _, model, fixed, _, run, fresh = audited
    assert ns.check(run, fresh, fixed).passed
    result = ns.check(run, fresh, model)
    assert result.status == "failed" and result.shortcuts[0].back and "BACK" in str(result)


@pytest.mark.parametrize("rows", [20, 60])
def test_a_few_samples_never_clear_the_original(audited, rows):
    world, model, *_, run, _ = audited
    assert not any(ns.check(run, world.data(rows, 0.9), model).passed for _ in range(3))


def test_a_reversed_shortcut_fails(audited):
    world, _, fixed, _, run, fresh = audited
    reverse = copy.deepcopy(fixed)
    change = -torch.tensor(world.concept_marks[0]).float() * reverse.head.weight.norm()
    reverse.head.weight.data += change
    reverse.head.bias.data -= 20 * change.sum() - 4 * change.norm()
    result = ns.check(run, fresh, reverse)
    assert result.status == "failed" and "REVERSED" in str(result)


def test_a_constant_output_fails(audited):
    _, _, fixed, _, run, fresh = audited
    constant = copy.deepcopy(fixed)
    constant.head.weight.data *= 0
    assert ns.check(run, fresh, constant).kept.status == "failed"


def test_a_new_shortcut_is_found(audited):
    world, _, fixed, _, run, fresh = audited
    result = ns.check(run, fresh, leaning(fixed, 0.7 * world.concept_marks[2]))
    assert result.status == "failed" and result.new_shortcuts == (("stamp", "wolf"),)


def test_data_that_never_parts_them_cannot_tell(audited):
    world, model, *_, run, _ = audited
    result = ns.check(run, world.data(200, bias=1), model)
    assert result.status == "cannot tell" and not result.passed


def test_one_class_can_show_a_shortcut_and_cannot_clear_a_model(audited):
    _, model, fixed, _, run, (x, labels) = audited
    huskies = x[labels == "husky"], labels[labels == "husky"]
    result = ns.check(run, huskies, model)
    assert result.status == "failed" and result.fidelity.value > 0.8
    assert ns.check(run, huskies, fixed).status == "cannot tell"


def test_classes_are_pooled_as_in_the_audit(make_world, tmp_path):
    world = make_world(tuple("abc"), (), signal=4)
    model, (x, labels) = world.model(), world.data(300)
    keep = labels != "c"
    theory = ns.audit(model, (x[keep], labels[keep]), world.examples(), tmp_path).theory
    facts = ns.extract_facts(model, RunFolder.open(tmp_path).bank(), x)
    expected = theory.predict(facts) == np.where(facts.predicted == "c", "other", facts.predicted)
    assert ns.check(tmp_path, (x, labels), model).fidelity.value == pytest.approx(expected.mean())


def test_another_model_gets_the_concepts_from_a_bank_or_from_examples(audited):
    _, model, _, examples, run, fresh = audited
    retrained = copy.deepcopy(model)
    retrained.hidden.weight.data -= 1e-4
    bank = ns.learn_concepts(retrained, examples)
    assert ns.check(run, fresh, retrained, examples=bank).shortcuts[0].back
    assert any(
        "learnt again" in n for n in ns.check(run, fresh, retrained, examples=examples).notes
    )


def test_the_exit_codes_and_lost_accuracy_of_a_later_checkpoint(make_world, build, cli, tmp_path):
    world = make_world(cues=(), seed=1)
    model = world.model()
    damaged = copy.deepcopy(model)
    damaged.hidden.weight.data += 0.1 * torch.randn(40, 40, generator=torch.manual_seed(0))
    (tmp_path / "net.py").write_text(build)
    for name, one in ("good", model), ("damaged", damaged):
        save_model(one, str(tmp_path / f"{name}.safetensors"))
    network = ns.load_model(
        f"{tmp_path}/net.py:build", tmp_path / "good.safetensors", world.classes
    )
    ns.audit(network, world.data(300), world.examples(), tmp_path / "run", discover=False)

    def status(rows, *options):
        with pytest.MonkeyPatch.context() as patch:
            fresh = world.data(rows)
            patch.setattr("neurosym.debugger.check.load_as_audited", lambda *_: fresh)
            ran = cli("check", tmp_path / "run", "--data", tmp_path, "--json", *options)
        return ran.code, json.loads(ran.out)["status"]

    assert status(600) == (0, "sound")
    assert status(600, "--weights", tmp_path / "damaged.safetensors") == (1, "failed")
    assert status(12) == (3, "cannot tell")
    damaged.load_state_dict(model.state_dict())
    damaged.hidden.bias.data += 0.5 * model.head.weight[0].sign()  # No sign flips.
    save_model(damaged, str(tmp_path / "good.safetensors"))
    assert status(600) == (1, "failed")
    summary = json.loads((file := tmp_path / "run/audit.json").read_text())
    del summary["checksum"]  # As release 0.1 wrote it.
    file.write_text(json.dumps(summary))
    assert status(600) == (1, "failed")


def test_a_forbidden_concept_is_looked_for_though_the_audited_model_was_clean(make_world, tmp_path):
    world, said = make_world(seed=2, signal=3), ["wolf must not depend on snow"]
    clean, biased = world.model(bias=0.5), world.model()
    ns.audit(
        clean, world.data(400, 0.5), world.examples(), tmp_path, corrections=said, discover=False
    )
    assert ns.check(tmp_path, world.data(600, 0.9), biased).status == "failed"


def test_a_tables_columns_reach_the_model_in_the_audited_order(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 2)), columns=["income", "age"])
    frame["label"] = (frame.income > 0).astype(int)
    model = torch.nn.Sequential(torch.nn.Linear(2, 1, bias=False))
    model[0].weight.data = torch.tensor([[3.0, 0.0]])
    ns.audit(model, frame[:300], out=tmp_path, show_progress=False)
    swapped = frame[300:][["label", "age", "income"]].rename(columns={"age": "Age"})
    assert ns.check(tmp_path, swapped, model).accuracy.value == 1
    with pytest.raises(ns.InputError, match="income"):
        ns.check(tmp_path, swapped.drop(columns="income"), model)
