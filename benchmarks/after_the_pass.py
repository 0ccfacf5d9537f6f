"""The processor time of an audit beside its passes: evidence, dictionary, rules, debugger, report.

    python benchmarks/after_the_pass.py [--samples 20000] [--concepts N] [--resnet] [--profile]

The samples are distinct crops of the ImageNet class photos. The network has ResNet-18's tables, 512
channels and 1,000 logits, but only one convolution, so that 200,000 samples can be read; its head
is fitted to the five classes. With `--resnet` it is ResNet-18 at 64 pixels, on photo files. The
concepts are the six textures, or N made from the network's own units. Concepts are not named, and a
small audit runs first to load the libraries.
"""

import argparse
import cProfile
import logging
import os
import pstats
import resource
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

os.environ["NEUROSYM_NAMES"] = "0"

import numpy as np
import pandas as pd
import torch
from audit import DATA, SMALL_SIDE, small_model, write_crops
from PIL import Image
from torch import nn

import neurosym as ns
from neurosym.network import capture
from neurosym.network.model import pixels
from neurosym.report import exhibits

SIDE, ROOM = 32, 64


class Crops(torch.utils.data.Dataset):
    def __init__(self, count: int) -> None:
        files = sorted((DATA / "imagenet-classes").glob("*/*.jpg"))
        self.photos = [pixels(Image.open(file).resize((ROOM, ROOM))) for file in files]
        classes = np.unique([file.parent.name for file in files], return_inverse=True)[1]
        places = ROOM - SIDE, ROOM - SIDE, len(files)
        drawn = np.random.default_rng(0).choice(np.prod(places), count, replace=False)
        self.crops = np.transpose(np.unravel_index(drawn, places)).tolist()
        self.labels = classes[[photo for *_, photo in self.crops]]

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, at: int) -> torch.Tensor:
        top, left, photo = self.crops[at]
        return self.photos[photo][:, top : top + SIDE, left : left + SIDE]


@torch.no_grad()
def cheap_model(crops: Crops) -> nn.Module:
    torch.manual_seed(0)
    body = nn.Conv2d(3, 512, 8, 8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    model = nn.Sequential(*body, head := nn.Linear(512, 1000)).eval()
    features = model[:-1](torch.stack([crops[at] for at in range(len(crops))]))
    centred, targets = features - features.mean(0), 8 * torch.eye(5)[crops.labels]
    weight = torch.linalg.solve(centred.T @ centred + 0.1 * torch.eye(512), centred.T @ targets)
    head.weight[:5], head.bias[:5] = weight.T, 8 + targets.mean(0) - features.mean(0) @ weight
    return model


@torch.no_grad()
def many_concepts(model: nn.Sequential, count: int) -> tuple[torch.Tensor, pd.DataFrame]:
    """600 examples, of which each concept takes the third that is highest along some direction."""
    crops = Crops(600)
    inputs = torch.stack([crops[at] for at in range(len(crops))]).flip(3)
    features = model[:-1](inputs)
    scores = (features - features.mean(0)) / (features.std(0) + 1e-3) @ torch.randn(512, count)
    return inputs, pd.DataFrame((scores > scores.quantile(2 / 3, 0)).numpy()).add_prefix("c")


@contextmanager
def counting(spent: Counter, module, name: str):
    original = getattr(module, name)

    def timed(*arguments):
        start = time.process_time()
        found = original(*arguments)
        spent[name] += time.process_time() - start
        return found

    setattr(module, name, timed)
    yield
    setattr(module, name, original)


def main(scratch: Path, options: argparse.Namespace) -> None:
    concepts = DATA / "dtd"
    if options.resnet:
        model, folder = small_model(), (options.keep or scratch) / str(options.samples)
        if not folder.exists():
            write_crops(folder, options.samples, SMALL_SIDE + 4)
        data = ns.load_data(folder)
    else:
        crops, module = Crops(options.samples), cheap_model(Crops(2000))
        model = module, lambda photo: pixels(photo.resize((SIDE, SIDE)))
        data = ns.load_data((crops, crops.labels))
    few = data.take(np.arange(0, len(data), len(data) // 200))
    ns.audit(model, few, concepts, scratch / "first", show_progress=False)
    if options.concepts:
        concepts = many_concepts(model[0], options.concepts)

    spent, profiler = Counter(), cProfile.Profile()
    run = profiler.runcall if options.profile else lambda call, *a, **k: call(*a, **k)
    start = time.process_time()
    with counting(spent, capture, "capture_sets"), counting(spent, exhibits, "concept_maps"):
        result = run(ns.audit, model, data, concepts, scratch / "run", show_progress=False)
    passes, maps = spent["capture_sets"], spent["concept_maps"]
    rest = time.process_time() - start - passes
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{len(data):,} samples, {len(result.bank):,} concepts: {passes:.1f} s in passes, "
        f"{rest:.1f} s beside them ({maps:.1f} s for heat maps), {memory:,.0f} MB at most"
    )
    if options.profile:
        pstats.Stats(profiler).sort_stats("cumulative").print_stats("neurosym", 70)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=20_000)
    parser.add_argument("--concepts", type=int)
    parser.add_argument("--resnet", action="store_true")
    parser.add_argument("--keep", type=Path, help="keep the photo files here, and use them again")
    parser.add_argument("--profile", action="store_true")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), parser.parse_args())
