"""The demo's network, and the training that makes it lean on a shortcut.

It is trained as one adapts a pretrained backbone. First the convolutions learn to recognise the
parts of unbiased scenes, with no class labels. Then they are frozen, and the last layer is fitted
with weight decay to the classes of biased scenes. The network so sees all that the rule needs and
still prefers the shortcut, which is the fault that a repair at the last layer can mend. Trained
on the biased classes alone, the same network reads the parts of a train poorly.
"""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.scenes import CLASSES, CONCEPTS, Scenes, draw_scenes

TRAINING_SCENES, TRAINING_BIAS = 4000, 0.99
"""The training set that the recipes are made for. With less bias the shortcut is weaker."""

_BATCH = 32
_PEAK_RATE = 0.02


@dataclass(frozen=True)
class Recipe:
    """The size of the network and the length of its training."""

    widths: tuple[int, ...] = (16, 32, 48, 64)
    """Channels of `conv1`, `conv2` and so on."""
    steps: int = 500
    """Batches of pretraining."""
    pool: int = 4000
    """Unbiased scenes that those batches are taken from."""
    decay: float = 0.015
    """The weight decay of the last layer, on standardised features."""


FULL = Recipe()
QUICK = Recipe(widths=(16, 32, 64), steps=250, pool=1500)
"""For tests, and for experiments over many seeds."""


class TrainNet(nn.Module):
    """(N, 3, H, W) floats in [0, 1] -> (N, 2) logits of `classes`.

    `conv1`, `conv2`, ... give maps after their ReLU; the first three each halve the picture.
    `features` gives the (N, widths[-1]) peaks of the last maps, which the linear `head` reads.
    """

    classes = CLASSES

    def __init__(self, widths: tuple[int, ...] = FULL.widths) -> None:
        super().__init__()
        for at, (before, after) in enumerate(pairwise((3, *widths))):
            # A kernel of 4 at stride 2 keeps each cell centred on its patch of the picture.
            kernel, stride = (4, 2) if at < 3 else (3, 1)
            convolution = nn.Conv2d(before, after, kernel, stride, padding=1, bias=False)
            block = nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())
            self.add_module(f"conv{at + 1}", block)
        self.features = nn.Sequential(nn.AdaptiveMaxPool2d(1), nn.Flatten())
        self.head = nn.Linear(widths[-1], len(CLASSES))

    def forward(self, images: Tensor) -> Tensor:
        for layer in self.children():
            images = layer(images)
        return images

    def backbone(self) -> nn.Sequential:
        """Every layer but the head, under the same names and sharing its weights."""
        layers = OrderedDict(list(self.named_children())[:-1])
        return nn.Sequential(layers).train(self.training)


def _pretrain(backbone: nn.Module, parts: Scenes, recipe: Recipe) -> None:
    """Teach the backbone to tell which concepts a scene has, through a head that is thrown away."""
    images = parts.tensor().contiguous(memory_format=torch.channels_last)
    truth = torch.tensor(parts.concepts.to_numpy(np.float32))
    width = recipe.widths[-1]
    network = nn.Sequential(backbone, nn.BatchNorm1d(width), nn.Linear(width, len(CONCEPTS)))
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _PEAK_RATE, total_steps=recipe.steps, pct_start=0.15
    )
    with step("Pretraining the network on parts of trains", recipe.steps) as advance:
        for rows in torch.randint(len(parts), (recipe.steps, _BATCH)):
            optimiser.zero_grad()
            binary_cross_entropy_with_logits(network(images[rows]), truth[rows]).backward()
            optimiser.step()
            schedule.step()
            advance(1)
    optimiser.zero_grad()


def _fit_head(head: nn.Linear, features: Tensor, targets: Tensor, decay: float) -> None:
    """Set the head to the logistic regression of (N,) targets on (N, width) features."""
    centre, scale = features.mean(0), features.std(0) + 1e-3
    standard = (features - centre) / scale
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = cross_entropy(head(standard), targets) + decay * head.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    optimiser.zero_grad()
    with torch.no_grad():
        head.weight.div_(scale)
        head.bias.sub_(head.weight @ centre)


def train_model(scenes: Scenes, seed: int = 0, recipe: Recipe = FULL) -> TrainNet:
    """Train a network on the classes of `scenes`, and return it in eval mode.

    The seed fixes the first weights and the scenes of pretraining. Torch's own random state is
    as it was afterwards.
    """
    if len(np.unique(scenes.targets)) < len(CLASSES):
        raise InputError(f"Training needs scenes of both classes, {CLASSES[0]} and {CLASSES[1]}.")
    # Far from the small seeds that callers draw with, so none of their scenes is seen here.
    parts = draw_scenes(recipe.pool, 2**64 + seed, shortcut=None)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed % 2**64)
        model = TrainNet(recipe.widths)
        backbone = model.backbone()
        _pretrain(backbone, parts, recipe)
        model.eval()
        with step("Fitting its last layer to the classes"):
            with torch.no_grad():
                features = torch.cat([backbone(batch) for batch in scenes.tensor().split(256)])
            _fit_head(model.head, features, torch.from_numpy(scenes.targets), recipe.decay)
    return model
