import numpy as np
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.core.bank import Concept, Tap
from neurosym.debugger.groups import estimate_groups, joint_groups
from neurosym.debugger.scored import Scored


def test_a_class_with_a_mark_of_its_own_keeps_its_samples_against_the_grain():
    rng = np.random.default_rng(1)
    labels = np.arange(900) % 3
    snow = (labels == 0) == (rng.random(900) < 0.92)
    x = rng.normal(size=(900, 6))
    x[:, 0] += 3 * snow  # All that the detector reads.
    x[:, 1] += 12 * snow * np.where(labels == 2, 0.8, 1)
    x[:, 2] += 10 * (labels == 2)
    x[:, 3] += 3 * (labels == 0)
    detector = np.eye(6, dtype=np.float32)[0]
    bank = ns.ConceptBank((Concept("snow", Tap("0:input"), detector, 1.5, levels=(0, 3)),))
    torch.manual_seed(0)
    seen = observe(nn.Sequential(nn.Linear(6, 3)), bank, (torch.tensor(x).float(), labels))
    scored = Scored.of(seen, bank)
    assert (scored.holds[:, 0] != snow).sum() > 40
    assert ((estimate_groups(scored, [0])[:, 0] > 0.5) != snow).sum() <= 2


def _scored(x, labels, detectors):
    concepts = (
        Concept(f"c{at}", Tap("0:input"), w, float(np.mean(x @ w)), threshold_from="data")
        for at, w in enumerate(np.asarray(detectors, np.float32))
    )
    bank, model = ns.ConceptBank(tuple(concepts)), nn.Sequential(nn.Linear(x.shape[1], 2))
    return Scored.of(observe(model, bank, (torch.tensor(x).float(), labels)), bank)


def test_two_sides_of_one_background_share_an_estimate_and_a_second_shortcut_keeps_its_own():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    water, stamp = (labels == 1) == (rng.random((2, 2000)) < 0.9)
    x = rng.normal(size=(2000, 6)) + 3 * np.column_stack([water, ~water, stamp, *[0 * water] * 3])
    scored = _scored(x, labels, np.eye(6)[:3])
    groups = joint_groups(scored, [0, 1, 2]) > 0.5
    assert (groups[:, 0] == ~groups[:, 1]).all()
    assert np.mean(groups[:, 0] == water) > 0.98 and np.mean(groups[:, 2] == stamp) > 0.94


def test_a_score_that_barely_leans_towards_a_class_is_not_taken_for_that_class():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    x = rng.laplace(size=(2000, 6)) + np.outer(labels, [0.5, 4, 0, 0, 0, 0])
    groups = estimate_groups(_scored(x, labels, np.eye(6)[:1]), [0])[:, 0] > 0.5
    assert np.mean(groups == labels) < 0.7


def test_two_backgrounds_of_three_keep_their_own_estimates():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    ground = np.where(rng.random(2000) < 0.6, labels, rng.integers(3, size=2000))
    x = 0.5 * rng.normal(size=(2000, 6)) + 3 * np.eye(6)[ground]
    groups = joint_groups(_scored(x, labels, np.eye(6)[:2]), [0, 1]) > 0.5
    assert np.mean(groups == (ground[:, None] == [0, 1])) > 0.99
