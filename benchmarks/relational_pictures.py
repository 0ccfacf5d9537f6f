"""Rules about arrangements, from pictures.

python benchmarks/relational_pictures.py trains [SEED]
python benchmarks/relational_pictures.py coco
"""

import json
import os
import sys
import time
from collections import OrderedDict, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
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
    print(*(f"    {rule}" for rule in result.theory.parts[:6]), sep="\n", flush=True)
    return result


def trains(seed: int = 0) -> None:
    audited, shown = draw_trains(1500, seed), draw_trains(600, 2000 + seed)
    present = pd.DataFrame([{kind: kind in one for kind in KINDS} for one in shown.wagons])
    for rule, holds in HIDDEN.items():
        model, labels = trained(rule, seed), np.array(list(map(holds, audited.wagons)), int)
        accuracy = (model(audited.images).argmax(1).numpy() == labels).mean()
        print(f"== {rule}: the network's accuracy is {accuracy:.1%}")
        data, examples = (audited.images, labels), (shown.images, present)
        result = show("boxes", model, data, objects=audited.objects)
        used = [c.name for c in result.bank if c.source == "arrangement" and c.evidence.used]
        print("    used by the network:", used)
        table = result.facts.to_frame()[[*KINDS, "predicted"]]
        flat = ns.induce(table[~result.held_out], "predicted", held_out=table[result.held_out])
        print(f"flat: fidelity {flat.fidelity:.1%}")
        show("maps", model, data, examples=examples, layer="conv2", objects="maps")


def coco() -> None:
    """Heads on ResNet-18, fitted on every second photo: one for groups, and one that needs no rule
    about objects."""
    folder = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")) / "coco"
    boxes = folder / "annotations" / "instances.json"
    content = json.loads(boxes.read_bytes())
    photos = [folder / "images" / photo["file_name"] for photo in content["images"]]
    kinds = {category["id"]: category for category in content["categories"]}
    things = defaultdict(list)
    for note in content["annotations"]:
        things[note["image_id"]].append(kinds[note["category_id"]])
    seen = [things[photo["id"]] for photo in content["images"]]
    tasks = {
        "group": [sum(thing["name"] == "person" for thing in some) >= 3 for some in seen],
        "animal": [any(thing["supercategory"] == "animal" for thing in some) for some in seen],
    }
    network = ns.load_model("timm:resnet18.a1_in1k")
    (features,) = ns.capture(network, photos).activations.values()
    for name, truth in tasks.items():
        fit = LogisticRegression(C=0.1, class_weight="balanced").fit(features[::2], truth[::2])
        print(f"== {name}: the network's accuracy is {fit.score(features[1::2], truth[1::2]):.1%}")
        network.module.fc = head = nn.Linear(features.shape[1], 2).requires_grad_(False)
        head.weight[:] = torch.tensor(np.vstack([-fit.coef_, fit.coef_]) / 2)
        head.bias[:] = torch.tensor(np.hstack([-fit.intercept_, fit.intercept_]) / 2)
        model = replace(network, classes=(f"no {name}", name))
        data = photos, np.where(truth, name, f"no {name}")
        show("flat", model, data, masks=boxes, objects="none")
        result = show("boxes", model, data, masks=boxes)
        if result.theory.arrangements:
            print(*result.theory.arrangements, sep="\n")
            at = int(result.facts.column(result.facts.objects.arrangements[0].name).argmax())
            print(ns.explain(result.theory, result.facts, at))
            print(ns.explain(result.theory, result.facts, at, why_not=f"no {name}"))


if __name__ == "__main__":
    coco() if sys.argv[1:] == ["coco"] else trains(*map(int, sys.argv[2:]))
