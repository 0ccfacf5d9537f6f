import copy
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import neurosym as ns


@pytest.fixture(scope="module")
def deep(planted):
    """A repair that reads one layer and adds to another, and so cannot fold."""
    world, model, _, data, _ = planted
    bank = ns.learn_concepts(model, world.examples(), "hidden")
    return bank, ns.debug(model, bank, data, corrections=["wolf must not depend on snow"]).repair


@pytest.fixture(params=["folded", "wrapped"])
def repair(request, planted, deep):
    return planted[-1].repair if request.param == "folded" else deep[1]


def same(a, b, x):
    return torch.allclose(a(x), b(x), atol=1e-3)


def test_apply_leaves_the_model_alone_and_undo_is_exact(planted, repair):
    _, model, _, (x, _), _ = planted
    before = copy.deepcopy(model)
    fixed = repair.apply(model)
    assert torch.equal(model(x), before(x)) and not same(fixed, model, x)
    assert torch.equal(repair.undo(fixed)(x), model(x))
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in fixed.modules())


def test_the_repaired_model_is_the_additions_and_each_sample_stands_alone(planted, repair):
    _, model, _, (x, _), _ = planted
    seen = ns.capture(model, x, repair.additions.readers)
    added = ns.intervene(model, x, {repair.layer: repair.additions.shifts(seen.activations)})
    fixed = repair.apply(model)
    assert torch.allclose(fixed(x)[:, 0], torch.tensor(added[:, 1]), atol=1e-2)
    assert torch.allclose(fixed(x[:1]), fixed(x)[:1], atol=1e-3)


def test_a_saved_repair_is_the_same(planted, repair, tmp_path):
    _, model, _, (x, _), _ = planted
    repair.save(tmp_path / "repair.safetensors")
    loaded = ns.Repair.load(tmp_path / "repair.safetensors")
    assert same(loaded.apply(model), repair.apply(model), x)
    assert loaded.verification == repair.verification


def test_other_weights_and_a_second_application_are_refused(planted, repair, make_world):
    for model in make_world(seed=9).model(), repair.apply(planted[1]):
        with pytest.raises(ns.InputError, match="other weights"):
            repair.apply(model)


@pytest.mark.parametrize("name", ["fixed.safetensors", "fixed.pt"])
def test_a_folded_repair_exports_as_a_plain_state_dict(planted, tmp_path, name):
    _, model, _, (x, _), diagnosis = planted
    diagnosis.repair.export(model, tmp_path / name)
    fresh = copy.deepcopy(model)
    fresh.load_state_dict((torch.load if name.endswith("pt") else load_file)(tmp_path / name))
    assert same(fresh, diagnosis.repair.apply(model), x)


def test_any_other_repair_exports_as_a_program_that_needs_only_torch(planted, deep, tmp_path):
    _, model, _, (x, _), _ = planted
    repair = deep[1]
    with pytest.raises(ns.InputError, match=r"\.pt2"):
        repair.export(model, tmp_path / "fixed.pt")
    repair.export(model, tmp_path / "fixed.pt2", x)
    torch.save((x[:7], repair.apply(model)(x[:7]).detach()), tmp_path / "pair.pt")
    script = (
        "import sys, torch; sys.modules['neurosym'] = None; x, y = torch.load('pair.pt');"
        "run = torch.export.load('fixed.pt2').module();"
        "assert all(torch.allclose(run(x[:n]), y[:n], atol=1e-3) for n in (1, 7))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_repaired_model_can_be_debugged_with_the_same_bank(planted, deep):
    world, model, bank, _, diagnosis = planted
    for concepts, repair in (bank, diagnosis.repair), deep:
        again = ns.debug(repair.apply(model), concepts, world.data(bias=0.5))
        assert again.shortcuts == ()


def test_precision_and_form_follow_the_model(planted, repair):
    _, model, _, (x, _), _ = planted
    module, transform = repair.apply((copy.deepcopy(model).double(), abs))
    assert transform is abs and module(x.double()).dtype == torch.float64
