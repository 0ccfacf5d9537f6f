from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import neurosym as ns
from neurosym.data.scenes import draw_scenes
from neurosym.demo.model import QUICK, train_model

FACTORS, WIDTH = ("driver", "bystander", "third"), 48


@pytest.fixture(scope="session")
def planted():
    """Inputs that are sums of three known patterns, and a network that reads only the first.

    Layer `0` passes its input on unchanged, and `1` is the head.
    """
    patterns = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, 3)))[0].T * 6
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2)).requires_grad_(False)
    model[0].weight[:], model[0].bias[:] = torch.eye(WIDTH), 0
    model[1].weight[:] = torch.tensor(np.outer([-1, 1], patterns[0]) / 12)
    model[1].bias[:] = torch.tensor([1.5, -1.5])

    def draw(count, seed, together=0.5, **fixed):
        rng = np.random.default_rng(seed)
        has = pd.DataFrame(rng.random((count, 3)) < 0.5, columns=FACTORS)
        has["bystander"] = has["driver"] == (rng.random(count) < together)
        has = has.assign(**fixed)
        noise = 0.7 * rng.normal(size=(count, WIDTH))
        return torch.tensor(has.to_numpy(float) @ patterns + noise).float(), has

    return SimpleNamespace(model=model, patterns=patterns, draw=draw)


@pytest.fixture(scope="session")
def trains():
    """A small CNN that calls a train slow if it has a tanker, with examples, data and CAVs."""
    model = train_model(draw_scenes(1000, 0, rule="tanker", shortcut=None), 0, QUICK)
    shown, scenes = (draw_scenes(400, seed, rule="tanker", shortcut=None) for seed in (1, 2))
    examples = shown.tensor(), shown.concepts[["tanker", "sun", "steam", "meadow"]]
    return SimpleNamespace(
        model=model,
        shown=shown,
        examples=examples,
        scenes=scenes,
        data=(scenes.tensor(), scenes.labels),
        bank=ns.learn_concepts(model, examples),
    )
