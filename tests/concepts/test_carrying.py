"""Concepts go across to another network that holds them, and are flagged in one that does not."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.carrying import carry_over
from neurosym.concepts.detection import observe
from neurosym.network.tracing import trace


def draw(count, seed):
    rng = np.random.default_rng(seed)
    labels = rng.random((count, 2)) < 0.5
    x = rng.normal(size=(count, 12))
    x[:, :2] += 6 * labels
    return torch.tensor(x, dtype=torch.float32), labels


def network(width, seed):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(12, width), nn.Softplus(), nn.Linear(width, 2)).eval()


def carried(old, new, count):
    x, labels = draw(300, 0)
    bank = ns.learn_concepts(old, {"a": x[labels[:, 0]], "not a": x[~labels[:, 0]]}).select(["a"])
    x = draw(count, 1)[0]
    return bank, carry_over(trace(new, x), bank, observe(old, bank, x))


@pytest.mark.parametrize("width", [24, 40])
def test_a_concept_keeps_its_meaning_in_an_unrelated_network(width):
    new = network(width, 1)
    _, bank = carried(network(24, 0), new, 400)
    x, labels = draw(1000, 2)
    assert (ns.extract_facts(new, bank, x).column("a") == labels[:, 0]).mean() > 0.97
    (layer,) = ns.capture(new, x).activations.values()
    truth = layer[labels[:, 0]].mean(0) - layer[~labels[:, 0]].mean(0)
    pattern = bank["a"].pattern
    assert pattern @ truth > 0.95 * np.linalg.norm(pattern) * np.linalg.norm(truth)
    assert bank["a"].evidence.readable


def test_a_near_checkpoint_needs_fewer_samples_than_channels():
    old = network(200, 0)
    new = copy.deepcopy(old)
    new[0].weight.data += 1e-3 * torch.randn(200, 12)
    before, after = carried(old, new, 30)
    change = np.linalg.norm(after["a"].weights - before["a"].weights)
    assert change < 0.05 * np.linalg.norm(before["a"].weights)


def test_a_concept_that_the_new_network_cannot_see_is_unreadable():
    blind = network(24, 1)
    blind[0].weight.data[:, 0] = 0
    assert carried(network(24, 0), blind, 400)[1]["a"].evidence.readable is False


def test_the_same_weights_keep_the_bank_and_a_few_samples_are_refused():
    before, after = carried(network(24, 0), network(24, 0), 10)
    assert after is before
    with pytest.raises(ns.InputError, match="30 samples"):
        carried(network(24, 0), network(24, 1), 10)
