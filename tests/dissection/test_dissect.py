from collections import OrderedDict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
import timm
import torch
from scipy import ndimage
from torch import nn

import neurosym as ns
from neurosym.data.samples import load_inputs
from neurosym.network import capture

a, b, c, d = sympy.symbols("a b c d")


class Logic(nn.Module):
    def forward(self, x):
        a, b, c, d = (x > 0.5).unbind(1)
        return torch.stack([a, a & ~b, (a | b) & ~c, a & b | d, a & b & c, a & ~a], 1).float()


def blobs(count, shape, seed=0):
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(count, 4, *shape)), (0, 0, 2, 2))
    return torch.tensor(fields > 0.05).float(), dict(
        zip("abcd", fields.swapaxes(0, 1) > 0.05, strict=True)
    )


def reference(maps, mask):
    """IoU in plain NumPy: the top 0.5%, resized bilinearly, over all pictures at once."""
    threshold = np.sort(maps, None)[-int(np.ceil(0.005 * maps.size))]
    large = maps.astype(float)
    for axis in 1, 2:
        cells, pixels = maps.shape[axis], mask.shape[axis]
        places = (np.arange(pixels) + 0.5) * cells / pixels - 0.5
        large = np.apply_along_axis(
            lambda v, p=places: np.interp(p, np.arange(len(v)), v), axis, large
        )
    return threshold, (large >= threshold) & (large > 0)


def test_planted_formulas_are_recovered():
    inputs, masks = blobs(30, (20, 28))
    found = ns.dissect(nn.Sequential(Logic()), inputs, masks, layer="0")
    assert list(found["formula"]) == [a, a & ~b, (a | b) & ~c, a & b | d, a & b & c, None]
    assert list(found["iou"][:5]) == [1] * 5
    assert list(found["verdict"]) == ["detector"] * 5 + ["constant"]
    assert found["used"].isna().all()


def test_iou_equals_a_numpy_reference_also_when_spilled_to_disk(monkeypatch):
    monkeypatch.setattr(capture, "SPILL_BYTES", 100)
    torch.manual_seed(0)
    inputs, masks = blobs(45, (21, 30))
    model = nn.Sequential(nn.Conv2d(4, 6, 5, 3), nn.ReLU())
    maps, held = model(inputs).detach().numpy(), np.arange(45) % 3 == 0
    found = ns.dissect(model, inputs, masks, "1", holdout=held)
    assert found["formula"].notna().all()
    for row in found.itertuples():
        holds = sympy.lambdify([a, b, c, d], row.formula, "numpy")(*masks.values())
        threshold, active = reference(maps[:, row.unit], holds)
        assert row.threshold == pytest.approx(threshold)
        for figure, part in (row.iou, held), (row.iou_fit, ~held), (row.iou_all, held | ~held):
            expected = (active & holds)[part].sum() / (active | holds)[part].sum()
            assert figure == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("size", [(16, 16), (16, 24)])
def test_transformer_patches_are_maps_without_the_class_token(size):
    model = timm.models.VisionTransformer(size, 4, 4, 2, embed_dim=6, depth=1, num_heads=1)
    with torch.no_grad():
        model.patch_embed.proj.weight[:] = torch.eye(6, 4)[:, :, None, None]
        model.pos_embed.zero_()
        model.cls_token.fill_(-1)
    cells = torch.rand(30, 4, size[0] // 4, size[1] // 4, generator=torch.manual_seed(0)) < 0.3
    inputs = cells.float().repeat_interleave(4, 2).repeat_interleave(4, 3)
    masks = dict(zip("abcd", cells.unbind(1), strict=True))
    found = ns.dissect(model, inputs, masks, "pos_drop", rotations=4)
    assert list(found["formula"][:4]) == [a, b, c, d]
    assert list(found["iou"][:4]) == [1] * 4


def test_verdicts_separate_detecting_from_mattering(model, squares):
    found = ns.dissect_layer(model, squares.files, squares.masks)
    assert found.layer == "units"
    assert list(found.table["formula"]) == [a, b, c, None]
    assert list(found.table["hurts"]) == ["apple", "leaf", None, None]
    assert list(found.table["used"]) == [True, True, False, False]
    assert list(found.table["selectivity"][:3]) == [1, 1, 1]
    assert found.effects.loc[0, "apple"] < -0.4
    assert found.effects.loc[0, "leaf"] == 0
    assert model.training
    assert not any(part._forward_hooks for part in model.modules())


def test_one_lucky_picture_makes_no_detector():
    inputs, masks = blobs(30, (20, 20))
    inputs[2:, 0] = 0
    inputs[2:, 0, 0, 0] = 1
    masks["a"][2:] = False
    found = ns.dissect(nn.Sequential(Logic()), inputs, masks, "0", holdout=np.arange(30) > 0)
    assert (found["formula"][0], found["verdict"][0]) == (a, "weak")
    assert found["iou"][0] > 0.5


@pytest.mark.parametrize(
    ("layer", "asked", "method", "classes"),
    [
        ("second", "auto", "head", 3),
        ("first", "auto", "rerun", 3),
        ("second", "estimate", "gradient", 2),
    ],
)
def test_ablation_equals_zeroing_each_unit_by_hand(layer, asked, method, classes):
    """The estimate is linear in the log odds, and so exact under a linear head of two classes."""
    torch.manual_seed(1)
    parts = OrderedDict(
        first=nn.Sequential(nn.Conv2d(4, 5, 3), nn.ReLU()),
        second=nn.Sequential(nn.Conv2d(5, 5, 3), nn.ReLU(inplace=True)),
        head=nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(5, classes)),
    )
    model, (inputs, masks) = nn.Sequential(parts).requires_grad_(False), blobs(20, (12, 12))
    model.head[2].weight *= 8
    found = ns.dissect_layer(model, inputs, masks, layer, ablation=asked, rotations=3)
    assert found.method["ablation"] == method
    before, own = model(inputs).softmax(1).max(1)
    for unit in range(5):
        keep = (torch.arange(5) != unit)[:, None, None]
        with parts[layer].register_forward_hook(lambda _, __, out, keep=keep: out * keep):
            change = model(inputs).softmax(1)[torch.arange(20), own] - before
        for k in own.unique().tolist():
            expected = float(change[own == k].mean())
            assert found.effects.loc[unit, k] == pytest.approx(expected, abs=1e-5)
    assert found.effects.abs().max(axis=None) > 0.02


def test_units_with_no_map_are_matched_with_labels_or_with_what_masks_show(model, squares):
    labels = pd.DataFrame({name: squares.kind == at for at, name in enumerate("abc")})
    for concepts in labels, labels.to_dict("list"), squares.masks:
        found = ns.dissect(model, squares.files, concepts, "flat", top=0.5)
        assert list(found["formula"]) == [a, b, c, None]
        assert list(found["iou"][:3]) == [1, 1, 1]


def test_units_become_a_bank_and_facts_that_rules_and_queries_cite(model, squares, tmp_path):
    found = ns.dissect_layer(model, squares.files, squares.masks)
    found.bank().save(tmp_path / "bank.safetensors")
    bank = ns.ConceptBank.load(tmp_path / "bank.safetensors")
    assert bank.names == ("units/0 a", "units/1 b", "units/2 c")
    facts = ns.extract_facts(model, bank, squares.files)
    assert (facts.table() == found.facts().table()).all()
    assert (facts.table() == np.eye(3, dtype=bool)[squares.kind]).all()
    theory = ns.induce(facts)
    assert list(theory.predict(facts.to_frame())) == list(facts.predicted)
    answers = str(ns.query(found.facts(), 'detects(U,C), hurts(U,"apple",_), used(U)'))
    assert "units/0 a" in answers
    assert "units/1" not in answers
    with pytest.raises(ns.InputError, match="constant"):
        found.bank([3])


def test_a_corrupt_photo_is_skipped_and_the_masks_stay_aligned(model, squares, tmp_path, caplog):
    (broken := tmp_path / "broken.png").write_bytes(b"no photo")
    files = [*squares.files[:4], broken, *squares.files[5:]]
    for concepts in squares.masks, {n: m.any(axis=(1, 2)) for n, m in squares.masks.items()}:
        found = ns.dissect_layer(model, files, concepts)
        assert list(found.table["iou_all"][:3]) == [1, 1, 1]
        assert len(found.facts()) == 59
    assert "Skipped 1 unreadable" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"masks": {"a": np.ones((3, 8, 8), bool)}}, "3 masks for 6 inputs"),
        ({"masks": {"a": np.zeros((6, 8, 8), bool)}}, "every mask is empty"),
        ({"masks": None}, "no concepts"),
        ({"masks": np.ones((6, 8, 8), bool)}, "cannot be used as masks"),
        ({"layer": "unit"}, "Did you mean"),
        ({"ablation": "all"}, "kind of ablation"),
        ({"inputs": torch.full((6, 3, 8, 8), torch.nan)}, "NaN"),
    ],
)
def test_bad_input_is_named(model, options, message):
    given = {"inputs": torch.rand(6, 3, 8, 8), "masks": {"a": np.ones((6, 8, 8), bool)}}
    with pytest.raises(ns.InputError, match=message):
        ns.dissect(model, **given | options)


def test_a_real_network_on_street_scenes(real_data):
    photos = sorted((real_data / "camvid/images").iterdir())[::8]
    found = ns.dissect_layer("timm:resnet18.a1_in1k", photos, real_data / "camvid/masks")
    assert found.layer == "layer4"
    assert {"sky", "car", "blue"} <= set(found.concepts)
    assert "unlabelled" not in found.concepts
    assert found.table["iou"].max() > 0.1


def test_of_many_units_only_those_with_a_real_tie_are_detectors():
    rng = np.random.default_rng(0)
    table, values = rng.random((600, 8)) < 0.2, rng.normal(size=(600, 512))
    values[:, :8] += 3 * table
    found = ns.find_formulas(values, table, list("abcdefgh"), max_length=1)
    verdicts = found["verdict"] == "detector"
    assert (found["iou"] > found["rotated_iou"])[8:].sum() > 5
    assert verdicts[:8].all() and verdicts[8:].sum() <= 1


def test_a_patient_s_samples_are_held_out_together():
    """Units and labels both go by the patient, and have nothing to do with each other."""
    rng, patient = np.random.default_rng(0), np.arange(900) // 30
    table = pd.DataFrame(rng.random((30, 8))[patient] < 0.2, columns=list("abcdefgh"))
    x = torch.tensor(rng.normal(size=(30, 64))[patient] + rng.normal(0, 0.1, (900, 64))).float()
    data = replace(load_inputs(x), columns=pd.DataFrame({"patient": patient}))
    model = nn.Sequential(nn.Identity(), nn.Linear(64, 2))
    ungrouped, grouped = (ns.dissect(model, d, table, top=0.2)["verdict"] for d in (x, data))
    assert "detector" in set(ungrouped) and "detector" not in set(grouped)
