"""Rules about arrangements, from pictures.

python benchmarks/relational_pictures.py trains [SEED]
python benchmarks/relational_pictures.py coco FOLDER
"""

import sys
import time
from collections import OrderedDict
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from torch import nn

import neurosym as ns
from neurosym.data.scenes import draw_trains

HIDDEN = {
    "order": lambda wagons: ("tanker", "logs") in pairwise(wagons),
    "sameness": lambda wagons: any(a == b for a, b in pairwise(wagons)),
    "count": lambda wagons: wagons.count("tanker") >= 2,
}
KINDS = "tanker", "logs", "coach"


def small_network() -> nn.Module:
    def block(before: int, after: int, *shape: object) -> nn.Module:
        convolution = nn.Conv2d(before, after, *shape, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())

    layers = OrderedDict(
        conv1=block(3, 12, 4, 4),
        conv2=block(12, 24, (8, 4), 1, (0, 1)),
        conv3=block(24, 32, (1, 7), 1, (0, 3)),
        pool=nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        head=nn.Linear(32, 2),
    )
    return nn.Sequential(layers)


def trained(rule: str, seed: int, steps: int = 500) -> nn.Module:
    """A network that was given only the pictures and their classes."""
    trains = draw_trains(3000, 1000 + seed)
    labels = torch.tensor([int(HIDDEN[rule](wagons)) for wagons in trains.wagons])
    torch.manual_seed(seed)
    model = small_network()
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=steps)
    for rows in torch.randint(len(labels), (steps, 32)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(trains.images[rows]), labels[rows]).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def show(title: str, model: nn.Module, data: object, **options: object) -> ns.Audit:
    start = time.process_time()
    result = ns.audit(model, data, discover=False, show_progress=False, **options)
    print(f"{title}: fidelity {result.theory.fidelity:.1%}, {time.process_time() - start:.1f} s")
    print(*(f"    {rule}" for rule in result.theory.rules[:6]), sep="\n", flush=True)
    return result


def trains(seed: int = 0) -> None:
    audited, shown = draw_trains(900, seed), draw_trains(600, 2000 + seed)
    present = pd.DataFrame([{kind: kind in one for kind in KINDS} for one in shown.wagons])
    for rule, holds in HIDDEN.items():
        model, labels = trained(rule, seed), np.array(list(map(holds, audited.wagons)), int)
        accuracy = (model(audited.images).argmax(1).numpy() == labels).mean()
        print(f"== {rule}: the network's accuracy is {accuracy:.1%}")
        data, examples = (audited.images, labels), (shown.images, present)
        result = show("boxes", model, data, objects=audited.objects)
        table = result.facts.to_frame()[[*KINDS, "predicted"]]
        flat = ns.induce(table[~result.held_out], "predicted", held_out=table[result.held_out])
        print(f"flat: fidelity {flat.fidelity:.1%}")
        show("maps", model, data, examples=examples, layer="conv2", objects="maps")


if __name__ == "__main__":
    trains(*map(int, sys.argv[2:]))
