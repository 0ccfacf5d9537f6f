import numpy as np
import torch
from torch import nn

import neurosym as ns
from neurosym.concepts.detection import observe
from neurosym.core.bank import Concept, Tap
from neurosym.debugger.groups import estimate_groups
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
