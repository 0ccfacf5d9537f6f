from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import neurosym as ns

NAMES = list("abcdef")


def planted(rows, seed, noise=0.2):
    """Six concepts, mixed into 16 features. The class is `hit` where a and b hold, or c does."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, 6)) < [0.6, 0.6, 0.25, 0.5, 0.5, 0.5], columns=NAMES)
    mixing = np.random.default_rng(99).normal(size=(6, 16))
    x = torch.tensor(frame.to_numpy() @ mixing + rng.normal(0, noise, (rows, 16))).float()
    y = np.where((frame.a & frame.b) | frame.c, "hit", "miss")
    return SimpleNamespace(x=x, y=y, frame=frame, data=(x, y))


@pytest.fixture(scope="session")
def draw():
    return planted


@pytest.fixture(scope="session")
def train():
    return planted(400, 0)


@pytest.fixture(scope="session")
def test():
    return planted(400, 1)


@pytest.fixture(scope="session")
def cbm(train):
    return ns.fit_bottleneck(nn.Identity(), train.data, concepts=train.frame)


@pytest.fixture(scope="session")
def fit(train):
    def fitted(concepts=train.frame, backbone=None, **options):
        return ns.fit_bottleneck(backbone or nn.Identity(), train.data, concepts, **options)

    return fitted


@pytest.fixture(scope="session")
def species():
    """Eight classes with 24 typical concepts each, of whose labels a quarter are wrong."""
    typical = np.random.default_rng(0).random((8, 24)) < 0.5
    centres = np.random.default_rng(1).normal(size=(8, 60))

    def part(rows, seed):
        rng, y = np.random.default_rng(seed), np.arange(rows) % 8
        x = torch.tensor(centres[y] + rng.normal(0, 2.5, (rows, 60))).float()
        true = pd.DataFrame(typical[y], columns=[f"c{at}" for at in range(24)])
        noisy = true ^ (rng.random(true.shape) < 0.25)
        return SimpleNamespace(x=x, y=y, true=true, noisy=noisy, data=(x, y))

    return part(240, 2), part(400, 3)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Plain photos of three fruits, a manifest of their concepts, and a backbone in a file."""
    root, rng, rows = tmp_path_factory.mktemp("fruit"), np.random.default_rng(0), []
    for name, colour in {"cherry": (1, 0, 0), "lemon": (1, 1, 0), "lime": (0, 1, 0)}.items():
        (root / "photos" / name).mkdir(parents=True)
        for at in range(12):
            shade = tuple((30 + 190 * np.array(colour) + rng.integers(30, size=3)).tolist())
            Image.new("RGB", (20 + at, 20), shade).save(root / (file := f"photos/{name}/{at}.png"))
            rows.append((file, name, *colour[:2]))
    pd.DataFrame(rows, columns=["path", "label", "red", "green"]).to_csv(
        root / "labels.csv", index=False
    )
    (root / "net.py").write_text(
        "import torch\nfrom torch import nn\nfrom torchvision import transforms as T\n\n"
        "def build():\n"
        "    torch.manual_seed(0)\n"
        "    net = nn.Sequential(nn.Conv2d(3, 12, 3), nn.Tanh())\n"
        "    steps = [T.Resize((8, 8)), T.ToTensor(), T.Normalize(0.5, 0.25)]\n"
        "    return net, T.Compose(steps)\n"
    )
    return SimpleNamespace(
        folder=root / "photos", manifest=root / "labels.csv", model=f"{root / 'net.py'}:build"
    )
