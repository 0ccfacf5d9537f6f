"""Net2Vec, the interpretable basis, completeness and ConceptSHAP."""

import numpy as np
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.evidence import completeness
from neurosym.core.bank import Tap


def units(count, width):
    made = (ns.Concept(f"u{at}", Tap("0:input"), np.eye(width)[at], 0.0) for at in range(count))
    return ns.ConceptBank(tuple(made))


def linear(*weights):
    head = nn.Linear(len(weights), 1).requires_grad_(False)
    head.weight[0], head.bias[:] = torch.tensor(weights), 0
    return nn.Sequential(head), torch.randn(
        600, len(weights), generator=torch.Generator().manual_seed(0)
    )


def test_two_filters_segment_what_one_cannot():
    rng = np.random.default_rng(0)
    cells = (rng.random((120, 3, 8, 8)) < 0.15) & (rng.random((120, 3, 1, 1)) < 0.4)
    model = nn.Sequential(nn.Identity(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2))
    masks = {
        "either": cells[:, 0] | cells[:, 1],
        "last": [None, *cells[1:, 2]],
        "noise": rng.random((120, 8, 8)) < 0.1,
        "nowhere": np.zeros((120, 8, 8), bool),
    }
    found = ns.net2vec(model, torch.tensor(cells).float(), masks, "0")
    table = found.table.set_index("concept")
    assert table.loc["either", ["iou", "auc"]].tolist() == [1, 1]
    assert 0.3 < table.loc["either", "filter_iou"] < 0.8
    assert table.loc["either", "filter_auc"] < 0.95
    assert table.loc["last", ["filter", "filter_iou", "auc_filter"]].tolist() == [2, 1, 2]
    assert table.loc["noise", "iou"] < 0.15
    assert found.weights.loc["either"].idxmin() == 2
    assert found.bank.names == ("either", "last")


def test_net2vec_reads_patch_tokens_on_their_own_oblong_grid():
    class Tokens(nn.Module):
        def forward(self, maps):
            return maps.flatten(2).mT

    cells = np.random.default_rng(0).random((60, 2, 16, 8)) < 0.15
    pixels = cells.repeat(2, 2).repeat(2, 3)
    model = nn.Sequential(nn.Conv2d(2, 2, 2, 2), Tokens(), nn.Flatten(), nn.Linear(256, 2))
    model[0].weight.data = torch.eye(2)[:, :, None, None].repeat(1, 1, 2, 2)
    found = ns.net2vec(model, torch.tensor(pixels).float(), {"first": pixels[:, 0]}, "1")
    assert found.table["iou"].item() == 1


def test_a_class_is_a_non_negative_sum_and_a_residual():
    model, x = linear(3.0, 1.0, -2.0, 0.0, 2.0)
    table = ns.decompose(model, units(4, 5), x, [1, 0])
    own = table.query("target == 1")
    assert own["concept"].tolist() == ["u0", "u1", "(residual)"]
    assert own["weight"].tolist() == pytest.approx([3, 1, 8**0.5])
    assert own["share"].tolist() == pytest.approx([9 / 18, 1 / 18, 8 / 18])
    assert own["logit"].sum() == pytest.approx(model(x).mean().item(), abs=1e-4)
    assert table.query("target == 0")["concept"].tolist() == ["u2", "(residual)"]
    useless = ns.decompose(model, units(4, 5).select(["u3"]), x, 1)
    assert useless[["concept", "share"]].to_numpy().tolist() == [["(residual)", 1]]


def test_completeness_shows_what_a_bank_misses():
    model, x = linear(1.0, 1.0, *[0.0] * 38)
    bank = units(12, 40)
    whole, half, none = (
        ns.completeness(model, bank.select(names), x)
        for names in (["u0", "u1"], ["u0"], bank.names[2:])
    )
    assert whole.score.value > 0.98
    assert whole.random < 0.3
    assert half.score.low < 0.5 < half.score.high
    assert none.score.value < 0.1
    one_class = ns.completeness(model, bank, x.abs())
    assert np.isnan(one_class.score.value)
    assert "undefined" in str(one_class)


def test_shapley_values_add_up_and_their_estimate_agrees(monkeypatch):
    model, x = linear(2.0, 1.0, 1.0, 0.0, 1.0)
    bank = units(4, 5)
    exact = ns.concept_shap(model, bank, x).set_index("concept")["shap"]
    assert exact.sum() == pytest.approx(ns.completeness(model, bank, x).score.value)
    assert (exact.index[0], exact.index[-1]) == ("u0", "u3")
    assert exact["u3"] == pytest.approx(0, abs=0.02)
    monkeypatch.setattr(completeness, "EXACT_SHAPLEY", 2)
    sampled = ns.concept_shap(model, bank, x).set_index("concept")["shap"]
    assert sampled.to_dict() == pytest.approx(exact.to_dict(), abs=0.03)


def test_complete_concepts_find_what_the_network_reads(planted):
    state = torch.get_rng_state()
    bank = ns.complete_concepts(planted.model, planted.draw(400, 1)[0], 2)
    assert torch.equal(state, torch.get_rng_state())
    found = ns.completeness(planted.model, bank, planted.draw(400, 2)[0])
    assert found.score.value > 0.9 > 0.6 > found.random


def test_more_concepts_than_channels_are_decoded_as_in_full(monkeypatch):
    model, x = linear(3.0, -2.0, 1.0)
    directions = np.random.default_rng(0).standard_normal((40, 3)) * [1, 1, 0]
    made = (ns.Concept(f"c{at}", Tap("0:input"), one, 0.0) for at, one in enumerate(directions))
    bank = ns.ConceptBank(tuple(made))
    narrow = ns.completeness(model, bank, x)
    monkeypatch.setattr(completeness, "narrowed_values", lambda values, *_: values)
    full = ns.completeness(model, bank, x)
    assert 0.5 < full.score.value < 0.9
    assert narrow.score.value == pytest.approx(full.score.value, abs=0.01)
