import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

MODEL = '''
import os
import signal
from pathlib import Path

import torch
from torch import nn


class Colours(nn.Module):
    """Says "warm" where there is more red than blue. It logs its work, and can be made to die."""

    classes = ("cool", "warm")

    def __init__(self, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.conv, self.norm, self.fc = nn.Conv2d(3, 8, 1), nn.BatchNorm2d(8), nn.Linear(8, 2)
        self.conv.weight.data[:3, :, 0, 0], self.conv.bias.data[:3] = torch.eye(3), 0
        self.fc.weight.data *= 0.1
        self.fc.weight.data[:, :3] = torch.tensor([[-9.0, 0, 9], [9, 0, -9]])

    def forward(self, x):
        here = Path(__file__).parent
        with (here / "log").open("a") as log:
            print(os.getpid(), len(x), file=log)
        if (here / "die after").exists():
            work = sum(map(int, (here / "log").read_text().split()[1::2]))
            if work > int((here / "die after").read_text()):
                (here / "die after").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
        return self.fc(self.norm(self.conv(x)).relu().mean((2, 3)))


def build():
    return Colours(0)


def other():
    return Colours(1)
'''
COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}


@dataclass
class Project:
    """A user's folder: `net.py`, photos in `data` and examples in `concepts`."""

    root: Path

    def __truediv__(self, name):
        return self.root / name

    @property
    def spec(self):
        return f"{self / 'net.py'}:build"

    def audit(self, out="run", *more):
        folders = "--data", self / "data", "--concepts", self / "concepts", "--out", self / out
        return [*map(str, ("audit", "--model", self.spec, *folders, *more))]

    def paint(self, folder, colour, count, side=96):
        (self / folder).mkdir(parents=True)
        rng = np.random.default_rng(list(folder.encode()))
        for at in range(count):
            cells = rng.normal(COLOURS[colour], 25, (2, 2, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(cells).resize((side, side), 0).save(self / folder / f"{at:03}.png")

    def work(self):
        """The samples that each process has run through the model since this was last called."""
        counts = {}
        for process, samples in map(str.split, (self / "log").read_text().splitlines()):
            counts[int(process)] = counts.get(int(process), 0) + int(samples)
        (self / "log").write_text("")
        return counts

    def files(self, folder="run"):
        return {file.name: file.read_bytes() for file in (self / folder).iterdir()}


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("template"))
    (made / "net.py").write_text(MODEL)
    (made / "log").touch()
    made.paint("data/warm", "red", 90)
    made.paint("data/cool", "blue", 90)
    for colour in COLOURS:
        made.paint(f"concepts/{colour}", colour, 20)
    return made


@pytest.fixture
def project(template, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("NEUROSYM_CACHE_GB", raising=False)
    return Project(shutil.copytree(template.root, tmp_path / "project"))
