"""A world with known causes: an input is its class's mark, plus its concepts' marks, plus noise."""

from collections import OrderedDict
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

import neurosym as ns

CONCEPTS = ("snow", "grass", "stamp", "fence")
WIDTH = 40
NO_SNOW = "wolf must not depend on snow"
BUILD = """
from collections import OrderedDict
from torch import nn

def build():
    layers = OrderedDict(hidden=nn.Linear(40, 40), relu=nn.ReLU(), head=nn.Linear(40, 1))
    return nn.Sequential(layers)
"""


@dataclass
class World:
    """`cues` ties a concept to a class; the other concepts come and go at random."""

    classes: tuple = ("husky", "wolf")
    cues: tuple = (("snow", "wolf"),)
    signal: float = 2.0
    seed: int = 0

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        axes = np.linalg.qr(self.rng.normal(size=(WIDTH, WIDTH)))[0]
        self.concept_marks, self.class_marks = axes[:4], axes[4 : 4 + len(self.classes)]

    def inputs(self, targets, shown):
        marks = self.signal * self.class_marks[targets] + 8 * shown @ self.concept_marks
        return torch.tensor(marks + self.rng.normal(size=marks.shape), dtype=torch.float32)

    def draw(self, count, bias=0.95):
        targets = self.rng.integers(len(self.classes), size=count)
        shown = self.rng.random((count, len(CONCEPTS))) < 0.3
        for concept, name in self.cues:
            own = targets == self.classes.index(name)
            shown[:, CONCEPTS.index(concept)] = own == (self.rng.random(count) < bias)
        return self.inputs(targets, shown), np.array(self.classes)[targets], shown

    def data(self, count=800, bias=0.95):
        return self.draw(count, bias)[:2]

    def examples(self):
        return {
            name: self.inputs(self.rng.integers(len(self.classes), size=30), np.eye(4)[[at] * 30])
            for at, name in enumerate(CONCEPTS)
        }

    def model(self, bias=0.99):
        """A hidden layer that loses nothing, and a head that is fitted to biased data."""
        x, labels = self.data(1500, bias)
        fit = LogisticRegression(C=0.02).fit(x, [self.classes.index(label) for label in labels])
        hidden, head = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, len(fit.coef_))
        hidden.load_state_dict({"weight": torch.eye(WIDTH), "bias": torch.full((WIDTH,), 20.0)})
        shift = fit.intercept_ - 20 * fit.coef_.sum(1)
        head.load_state_dict({"weight": torch.tensor(fit.coef_), "bias": torch.tensor(shift)})
        model = nn.Sequential(OrderedDict(hidden=hidden, relu=nn.ReLU(), head=head))
        model.classes = self.classes
        return model.eval()

    def worst_group(self, model):
        x, labels, shown = self.draw(6000, bias=0.5)
        right = np.array(self.classes)[ns.capture(model, x).logits.argmax(1)] == labels
        return min(
            right[(labels == name) & (shown[:, CONCEPTS.index(concept)] == value)].mean()
            for name in self.classes
            for concept, _ in self.cues
            for value in (False, True)
        )


@pytest.fixture(scope="session")
def build():
    """The code of a file that builds the world's model."""
    return BUILD


@pytest.fixture(scope="session")
def make_world():
    return World


@pytest.fixture(scope="session")
def planted():
    """The world, a model that takes snow for wolf, its bank, biased data, and the diagnosis
    once the user has said that wolves must not depend on snow."""
    world = World()
    model, data = world.model(), world.data()
    bank = ns.learn_concepts(model, world.examples())
    return world, model, bank, data, ns.debug(model, bank, data, corrections=[NO_SNOW])
