"""Where there is no shortcut, none is reported and no repair is made."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.debugger import estimates
from neurosym.debugger.duplicates import related

NAMES, CPU = list("abcdef"), torch.device("cpu")


def linear(weights, bias=0.0):
    model = nn.Sequential(nn.Linear(len(weights), 1))
    model[0].weight.data, model[0].bias.data = torch.tensor([weights]), torch.tensor([bias])
    return model


def diagnose(model, x, y, rng):
    shown = x[rng.permutation(len(x))[:600]]
    table = pd.DataFrame(shown > (shown.max() + shown.min()) / 2, columns=NAMES[: x.shape[1]])
    return ns.debug(model, ns.learn_concepts(model, (shown, table)), (x, y))


def drawn_labels(model, x, rng):
    return (rng.random(len(x)) < model(torch.tensor(x)).sigmoid().detach().numpy()[:, 0]) * 1


@pytest.mark.parametrize("seed", range(3))
def test_the_process_that_draws_the_labels_is_asked_about_and_not_accused(seed):
    rng, model = np.random.default_rng(seed), linear([2.0, 1.5, 1.0, 1.0, 0.5, 0.0], -3.0)
    x = (rng.random((2000, 6)) < 0.5).astype(np.float32)
    diagnosis = diagnose(model, x, drawn_labels(model, x, rng), rng)
    assert diagnosis.shortcuts == () and diagnosis.repair is None and diagnosis.baseline is None
    asked = [question.concept for question in diagnosis.questions]
    assert asked[:2] == ["a", "b"] and "f" not in asked
    assert diagnosis.questions[0].preview.balanced.change.value < -0.02


@pytest.mark.parametrize("seed", range(3))
def test_wrong_labels_accuse_neither_a_true_feature_nor_an_idle_one(seed):
    rng, model = np.random.default_rng(seed), linear([4.0, 0.0, 0.0])
    y = rng.integers(2, size=1500)
    x = np.column_stack([y, y == (rng.random(1500) < 0.95), rng.integers(2, size=1500)])
    x = (2 * x - 1 + 0.3 * rng.normal(size=x.shape)).astype(np.float32)
    diagnosis = diagnose(model, x, y ^ (rng.random(1500) < 0.05 * (seed + 1)), rng)
    assert [(one.concept, one.verdict) for one in diagnosis.reliances] == [("a", "open")]
    assert diagnosis.repair is None


@pytest.mark.parametrize("seed", range(4))
def test_copies_count_as_one_sample(seed):
    rng, model = np.random.default_rng(seed), linear([1.0, 0.8, 0.6, 0.4, 0.3, 0.2])
    originals = rng.normal(size=(60, 6)).astype(np.float32)
    y = drawn_labels(model, originals, rng).repeat(20)
    x = originals.repeat(20, 0) + rng.normal(0, 0.05, (1200, 6)).astype(np.float32)
    diagnosis = diagnose(model, x, y, rng)
    assert diagnosis.shortcuts == () and diagnosis.repair is None
    assert diagnosis.accuracy.high - diagnosis.accuracy.low > 0.15
    assert any("near-duplicates" in note for note in diagnosis.notes)


@pytest.mark.parametrize(("copies", "copied"), [(2, 600), (5, 300), (20, 150), (20, 10)])
def test_copies_are_found_among_distinct_samples(copies, copied):
    rng = np.random.default_rng(0)
    origin = np.concatenate(
        [np.arange(copied).repeat(copies), copied + np.arange(900 * (copied < 50))]
    )
    x = rng.normal(size=(origin.max() + 1, 100))[origin] + rng.normal(0, 0.1, (len(origin), 100))
    found = related(x, origin % 2, None, 0, CPU)
    assert (pd.Series(found).groupby(origin).nunique() == 1).mean() > 0.98
    assert len(np.unique(found)) > 0.9 * len(np.unique(origin))


@pytest.mark.parametrize("width", [2, 6, 100])
def test_distinct_samples_and_kinds_of_sample_are_no_copies(width):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, width))
    kinds = 0.05 * x + rng.normal(size=(4, width))[rng.integers(4, size=2000)]
    assert all(
        len(np.unique(related(table, np.arange(2000) % 2, None, 0, CPU))) > 1300
        for table in (x, kinds)
    )


def test_one_extreme_sample_hides_no_copies():
    x = np.random.default_rng(0).normal(size=(500, 16))
    x[0] *= 1e6
    assert (
        len(np.unique(related(np.vstack([x, x[100:300]]), np.arange(700) % 2, None, 0, CPU))) == 500
    )


def test_many_tight_classes_are_no_copies():
    rng, labels = np.random.default_rng(0), np.arange(1000) % 25
    x = 12 * np.eye(40)[labels] + rng.normal(size=(1000, 40))
    assert len(np.unique(related(x, labels, None, 0, CPU))) == 1000


def test_a_rare_class_is_no_reason_to_move_an_optimal_threshold():
    rng, model = np.random.default_rng(0), linear([1.0, 0.8, 0.6], -3.0)
    x = rng.normal(size=(3000, 3)).astype(np.float32)
    diagnosis = diagnose(model, x, drawn_labels(model, x, rng), rng)
    assert diagnosis.repair is None and diagnosis.baseline is None


@pytest.mark.parametrize("size", [1, 10])
def test_intervals_cover_the_truth(size):
    rng, covered = np.random.default_rng(0), []
    clusters = np.arange(60).repeat(size)
    targets = (clusters < 15).astype(int)
    for _ in range(300):
        before, luck = (rng.random(60) < 0.8)[clusters], rng.random(60)[clusters]
        after = before | (luck < 0.5)
        plain = estimates.accuracy_change(before, after, clusters)
        balanced = estimates.balanced_change(before, after, targets, clusters)
        stated = plain.before, plain.change, balanced.after, balanced.change
        truths = 0.8, 0.1, 0.9, 0.1
        covered.append([i.low <= t <= i.high for i, t in zip(stated, truths, strict=True)])
    assert (np.mean(covered, 0) >= 0.9).all()


def test_a_training_set_shows_its_reliances_and_is_called_one(make_world):
    world = make_world(seed=2, signal=1)
    (x, labels), model = world.data(300), nn.Sequential(nn.Linear(40, 2))
    targets, optimiser = (
        torch.tensor(labels == "wolf").long(),
        torch.optim.LBFGS(model.parameters()),
    )

    def loss():
        optimiser.zero_grad()
        value = (
            nn.functional.cross_entropy(model(x), targets) + 0.01 * model[0].weight.square().sum()
        )
        value.backward()
        return value

    optimiser.step(loss)
    model.classes = world.classes
    bank = ns.learn_concepts(model, world.examples())
    own, fresh = (ns.debug(model, bank, data) for data in ((x, labels), world.data(300)))
    assert own.training_set and "training set" in own.finding and not fresh.training_set
    assert own.questions[0].concept == "snow"
