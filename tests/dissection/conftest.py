from collections import OrderedDict
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from neurosym.network.image_text import ImageText

HUES = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220)}


def colour_net():
    """Units 0 to 2 of `units` fire on red, green and blue, and unit 3 never. Blue has no class."""
    units = nn.Sequential(nn.Conv2d(3, 4, 1), nn.ReLU(inplace=True))
    model = nn.Sequential(
        OrderedDict(
            units=units, pool=nn.AdaptiveAvgPool2d(1), flat=nn.Flatten(), fc=nn.Linear(4, 3)
        )
    )
    with torch.no_grad():
        units[0].weight[:] = (2 * torch.eye(4, 3) - 1)[:, :, None, None]
        units[0].bias[:] = -0.2
        model.fc.weight[:] = torch.tensor([[60.0, 0, 0, 0], [0, 60, 0, 0], [0, 0, 0, 0]])
        model.fc.bias[:] = torch.tensor([0, 0, 1.0])
    model.classes = ["apple", "leaf", "nothing"]
    return model


@pytest.fixture
def model():
    return colour_net()


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    """60 grey photos of 48 x 32, each with a square: red, green and blue in turn."""
    folder = tmp_path_factory.mktemp("squares")
    rng = np.random.default_rng(0)
    masks = {name: np.zeros((60, 32, 48), bool) for name in ("a", "b", "c")}
    files = []
    for at in range(60):
        top, left = rng.integers(2, 18), rng.integers(10, 26)
        mask = list(masks.values())[at % 3][at]
        mask[top : top + 12, left : left + 12] = True
        pixels = np.where(mask[..., None], list(HUES.values())[at % 3], 100 + at).astype(np.uint8)
        files.append(folder / f"p{at:02}.png")
        Image.fromarray(pixels).save(files[-1])
    return SimpleNamespace(folder=folder, files=files, masks=masks, kind=np.arange(60) % 3)


@pytest.fixture
def judge():
    """An image-text model that knows three colours. Any other text is a faint random vector."""

    def images(photos):
        pixels = [np.asarray(photo).reshape(-1, 3).astype(int) for photo in photos]
        shares = [[(np.abs(p - hue).sum(1) < 90).mean() for hue in HUES.values()] for p in pixels]
        return np.column_stack([shares, np.full(len(photos), 0.05), np.zeros(len(photos))])

    def text(words):
        vector = np.random.default_rng(list(words.encode())).normal(0, 0.02, 5)
        return vector + np.array([*(name in words for name in HUES), 0, 1])

    return ImageText(images, lambda texts: np.array([text(words) for words in texts]), scale=20)
