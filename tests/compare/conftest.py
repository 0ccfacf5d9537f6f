import runpy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

COLOURS = "red", "green", "blue"
MODEL = """
import numpy as np
import torch
from torch import nn

def build():
    conv, head = nn.Conv2d(3, 6, 1), nn.Linear(6, 2)
    pool = nn.AdaptiveAvgPool2d(1)
    model = nn.Sequential(conv, nn.ReLU(), pool, nn.Flatten(), head).requires_grad_(False)
    conv.weight[:, :, 0, 0] = torch.cat([9 * torch.eye(3), -torch.eye(3)])
    conv.bias[:] = torch.tensor([-2.0, -2, -2, 0.2, 0.2, 0.2])
    head.weight[:], head.bias[:] = 0, torch.tensor([0, -2.0])
    head.weight[1, 0] = 6
    model.classes = "plain", "warm"
    return model, lambda photo: torch.tensor(np.array(photo) / 255).permute(2, 0, 1).float()
"""


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    """Pictures of coloured squares, and a network that says `warm` just where one is red.

    Its units 0, 1 and 2 detect the three colours.
    """
    file = tmp_path_factory.mktemp("squares") / "model.py"
    file.write_text(MODEL)

    def draw(count, seed, **fixed):
        rng = np.random.default_rng(seed)
        has = pd.DataFrame(rng.random((count, 3)) < 0.5, columns=COLOURS).assign(**fixed)
        shown = np.zeros((count, 3, 24, 24), bool)
        for row, colour in zip(*np.nonzero(has.to_numpy()), strict=True):
            top = rng.integers(16)
            shown[row, colour, top : top + 8, 8 * colour : 8 * colour + 8] = True
        images = torch.tensor(0.2 * rng.random(shown.shape) + 0.8 * shown).float()
        return SimpleNamespace(
            images=images,
            truth=has,
            data=(images, np.where(has["red"], "warm", "plain")),
            masks=dict(zip(COLOURS, shown.swapaxes(0, 1), strict=True)),
        )

    model, transform = runpy.run_path(str(file))["build"]()
    return SimpleNamespace(model=model, transform=transform, spec=f"{file}:build", draw=draw)
