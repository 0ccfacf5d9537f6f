import numpy as np
import pytest
import torch
from scipy.ndimage import distance_transform_edt

import neurosym as ns


@pytest.mark.parametrize("method", ["logistic", "ridge", "difference"])
def test_a_cav_points_along_the_planted_pattern(planted, method):
    bank = ns.learn_concepts(planted.model, planted.draw(600, 1), method=method)
    for concept, pattern in zip(bank, planted.patterns, strict=True):
        assert concept.direction @ pattern / 6 > 0.85
        assert concept.pattern == pytest.approx(pattern, abs=0.25)
        assert concept.evidence.readable


@pytest.mark.parametrize(("count", "method"), [(20, "ridge"), (60, "logistic")])
def test_small_sets_get_ridge_by_default(planted, count, method):
    sets = {name: planted.draw(count, 1, **{name: True})[0] for name in ("driver", "third")}
    assert {c.source for c in ns.learn_concepts(planted.model, sets)} == {f"{method} CAV"}


def test_the_mean_of_positives_needs_no_negatives(planted):
    alone = {"driver": planted.draw(60, 1, driver=True, bystander=False, third=False)[0]}
    with pytest.raises(ns.InputError, match="nothing to be told apart from"):
        ns.learn_concepts(planted.model, alone)
    bank = ns.learn_concepts(planted.model, alone, method="positives")
    inputs, has = planted.draw(300, 2)
    assert (
        np.mean(ns.extract_facts(planted.model, bank, inputs).column("driver") == has.driver) > 0.9
    )
    assert bank["driver"].evidence.readable is None
    evidence = ns.assess(planted.model, bank, inputs, examples=alone)["driver"].evidence
    assert evidence.auc.value > 0.7
    assert evidence.used


def test_the_order_of_concepts_does_not_matter(planted):
    sets = {
        name: planted.draw(30, at, **{name: True})[0] for at, name in enumerate(["third", "driver"])
    }
    first, second = (
        ns.learn_concepts(planted.model, s) for s in (sets, dict(reversed(sets.items())))
    )
    assert [c.evidence for c in first] == [c.evidence for c in second]
    assert np.array_equal(first["driver"].weights, second["driver"].weights)


def test_an_unknown_method_is_named_before_any_work(planted):
    with pytest.raises(ns.InputError, match="Did you mean 'ridge'"):
        ns.learn_concepts(planted.model, "no such folder", method="rigde")


def test_the_sweep_prefers_a_layer_that_has_not_lost_the_concept():
    model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(3)), torch.nn.Linear(4, 2))
    with torch.no_grad():
        for layer in model[:3]:
            layer.weight[:] = torch.eye(4)
        model[2].weight[0] = 0
    x = torch.randn(200, 4, generator=torch.Generator().manual_seed(0))
    sweep = ns.sweep_layers(model, {"high": x[x[:, 0] > 0], "low": x[x[:, 0] < 0]})
    assert sweep.layer == "1"
    assert sweep.table.query("layer == '2'")["auc"].max() < 0.7
    assert sweep.bank.taps[0].layer == "1"


def test_nearest_samples(planted):
    inputs, has = planted.draw(200, 2)
    concept = ns.learn_concepts(planted.model, planted.draw(200, 1))["third"]
    assert has.third[ns.nearest_to_concept(planted.model, concept, inputs)["position"]].all()
    near = ns.nearest_to_sample(planted.model, "7", inputs, count=5)
    assert len(near) == 5
    assert 7 not in near["position"].tolist()
    assert (has.iloc[near["position"]] == has.iloc[7]).all(axis=None)
    with pytest.raises(ns.InputError, match="no sample"):
        ns.nearest_to_sample(planted.model, 200, inputs)


@pytest.mark.parametrize("layer", [None, "conv3"])
def test_a_heat_map_peaks_at_the_concept(trains, layer):
    concept = ns.learn_concepts(trains.model, trains.examples, layer)["sun"]
    rows = np.flatnonzero(trains.scenes.concepts["sun"])[:20]
    maps = ns.heat_maps(trains.model, concept, trains.data[0][rows])
    assert maps.shape == (20, 32, 96)
    distances = [distance_transform_edt(~mask) for mask in trains.scenes.masks["sun"][rows]]
    assert np.median([d.flat[m.argmax()] for d, m in zip(distances, maps, strict=True)]) < 8
    assert np.mean(distances) > 25


def test_heat_maps_are_for_pictures(planted):
    examples = planted.draw(50, 1)
    with pytest.raises(ns.InputError, match="for pictures"):
        ns.heat_maps(
            planted.model, ns.learn_concepts(planted.model, examples)["third"], examples[0]
        )
