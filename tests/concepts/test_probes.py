import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns


def test_binary_and_multiclass_probes_beside_one_that_must_find_nothing(planted):
    inputs, has = planted.draw(600, 1)
    tasks = pd.DataFrame(
        {
            "third": has.third.map({True: "yes", False: "no"}).mask(np.arange(600) < 50),
            "pair": has.driver.astype(str) + has.bystander.astype(str),
            "coin": np.random.default_rng(0).random(600) < 0.5,
        }
    )
    found = ns.probe(planted.model, inputs, tasks)
    table = found.table.set_index("task")
    assert table["classes"].tolist() == [2, 4, 2]
    assert table.loc[["third", "pair"], "accuracy"].min() > 0.97
    assert table.loc[["third", "pair"], "selectivity"].min() > 0.35
    assert abs(table.loc["coin", "selectivity"]) < 0.15
    assert found.bank["pair=TrueFalse"].evidence.readable
    assert not found.bank["coin"].evidence.readable


def test_a_probe_that_only_knows_the_types_is_not_selective():
    types = np.arange(600) % 30
    found = ns.probe(
        nn.Sequential(nn.Linear(30, 2)), (torch.eye(30)[types], types % 3), types=types
    )
    assert found.table.loc[0, ["accuracy", "control", "selectivity"]].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        (None, "nothing to probe"),
        ("colour", "no column 'colour'"),
        ({"short": [0, 1]}, "2 rows of labels for 40"),
        ({"same": [1] * 40}, "1 different values"),
        ({"length": np.arange(40) / 7}, "40 different values"),
    ],
)
def test_mistakes_are_named(planted, tasks, message):
    with pytest.raises(ns.InputError, match=message):
        ns.probe(planted.model, planted.draw(40, 1)[0], tasks)


def test_the_planted_neurons_rank_first_and_ablation_confirms_it():
    x = torch.randn(800, 100, generator=torch.Generator().manual_seed(0))
    labels = x[:, 7] + x[:, 42] > 0
    x[:, 3], x[:, 7] = 1, x[:, 7] / 1000
    ranking = ns.rank_neurons(nn.Sequential(nn.Linear(100, 2)), (x, labels))
    assert set(ranking.neurons["neuron"][:2]) == {7, 42}
    two = ranking.ablation.set_index("neurons").loc[2]
    assert two.top > 0.95
    assert max(two.random, two.bottom, two.without_top) < 0.65
    assert np.flatnonzero(ranking.bank["label"].weights).tolist() == [7, 42]
    assert ranking.bank["label"].evidence.readable


def test_the_best_of_many_neurons_do_not_make_random_labels_readable():
    areas = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        data = torch.tensor(rng.normal(size=(200, 512))).float(), rng.integers(2, size=200)
        evidence = ns.rank_neurons(nn.Sequential(nn.Linear(512, 2)), data).bank["label"].evidence
        assert not evidence.readable
        areas.append(evidence.auc.value)
    assert np.mean(areas) < 0.62
