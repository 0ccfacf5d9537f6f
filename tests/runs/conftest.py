"""A project as users have one: a model file, two checkpoints, photos and concept examples."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

import neurosym as ns

NET = """
from torch import nn

def build():
    layers = nn.Conv2d(3, 12, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(12, 2)
    model = nn.Sequential(*layers)
    model.classes = "husky", "wolf"
    return model
"""


def save_photo(file, marks, rng):
    """Each concept is a square in a colour of its own."""
    pixels = rng.uniform(0, 0.2, (16, 16, 3))
    for at, shown in enumerate(marks):
        pixels[5 * at : 5 * at + 4, 2:6, at] += shown * rng.uniform(0.7, 0.8)
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((pixels * 255).astype(np.uint8)).save(file)


def checkpoint(file, snow, order=0):
    """Fangs make a wolf, and so does snow, by this weight. `order` shifts the channels."""
    head = torch.zeros(2, 12)
    head[1, order], head[1, (order + 2) % 3] = 4, snow
    state = {
        "0.weight": (21 * torch.eye(3) - 1).roll(order, 0).repeat(4, 1)[..., None, None],
        "0.bias": -torch.tensor([4.0, 3.0, 2.0, 1.0]).repeat_interleave(3),
        "4.weight": head,
        "4.bias": torch.tensor([0, -4.6 if snow else -1.5]),
    }
    save_file(state, file)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("project"), np.random.default_rng(0)
    (folder / "net.py").write_text(NET)
    checkpoint(folder / "biased.safetensors", snow=8)
    checkpoint(folder / "fair.safetensors", snow=0, order=1)
    for at in range(240):
        wolf, grass = at % 2, rng.random() < 0.5
        marks = wolf, grass, wolf ^ (rng.random() < 0.2)
        save_photo(folder / f"photos/{('husky', 'wolf')[wolf]}/{at}.png", marks, rng)
    rows = ["path,fangs,grass,snow"]
    for at in range(60):
        marks = [at >> bit & 1 for bit in range(3)]
        save_photo(folder / f"examples/{at}.png", marks, rng)
        rows.append(",".join([f"examples/{at}.png", *map(str, marks)]))
    (folder / "concepts.csv").write_text("\n".join(rows))
    save_photo(folder / "new.png", (0, 0, 1), rng)
    model = ns.load_model(f"{folder}/net.py:build", folder / "biased.safetensors")
    ns.audit(model, folder / "photos", folder / "concepts.csv", folder / "run", discover=False)
    return folder


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    """The working folder, with a copy of the run that still refers to the original's files."""
    shutil.copytree(original / "run", tmp_path / "run")
    for name in "fair.safetensors", "new.png", "concepts.csv", "examples":
        (tmp_path / name).symlink_to(original / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path
