"""What ACE finds with no concept examples.

`zebra` looks for stripes among the three clusters that matter most for zebra. A cluster counts as
stripes if, of six detectors learnt on texture photos, `striped` scores highest on its patches.
`shortcut` audits the demo's network, and compares the first shortcut with the planted one.

    python benchmarks/discovery_ace.py zebra [--seeds 100 102]
    python benchmarks/discovery_ace.py shortcut [--seeds 100 106]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

import neurosym as ns
from neurosym.data.scenes import BACKGROUNDS, draw_scenes
from neurosym.demo.model import TRAINING_BIAS, TRAINING_SCENES, train_model

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))


def zebra(seed):
    model, classes = ns.load_model("timm:resnet18.a1_in1k"), DATA / "imagenet-classes"
    textures = ns.learn_concepts(model, DATA / "dtd")
    for title, data in ("five classes", classes), ("zebras alone", classes / "n02391049_zebra"):
        bank = ns.discover_concepts(model, data, seed=seed)
        top = ns.rank_clusters(bank).query("target == 'zebra'").head(3)
        found = []
        for name, effect in zip(top["concept"], top["effect"], strict=True):
            odds = textures.log_odds({bank[name].tap: bank[name].examples})
            striped = np.mean(odds.argmax(1) == textures.names.index("striped"))
            found.append(f"effect {effect:.1f}, {striped:.0%} striped")
        print(f"seed {seed}, {title}: {'; '.join(found)}", flush=True)


def shortcut(seed):
    planted = BACKGROUNDS[seed % 3]
    model = train_model(draw_scenes(TRAINING_SCENES, seed, TRAINING_BIAS, shortcut=planted), seed)
    audited = draw_scenes(2500, seed + 2000, 0.9, shortcut=planted)
    result = ns.audit(model, (audited.tensor(), audited.labels), seed=seed, show_progress=False)
    diagnosis, fresh = result.diagnosis, draw_scenes(2000, seed + 3000, shortcut=planted)
    if not diagnosis.shortcuts:
        print(f"seed {seed}, {planted}: no shortcut found", flush=True)
        return
    name = diagnosis.shortcuts[0].concept
    holds = ns.extract_facts(model, result.bank, fresh.tensor()).column(name)

    def worst_group(network):
        right = ns.capture(network, fresh.tensor()).logits.argmax(1) == fresh.targets
        return f"{pd.Series(right).groupby(fresh.groups).mean().min():.0%}"

    after = worst_group(diagnosis.repair.apply(model)) if diagnosis.repair else "no repair"
    print(
        f"seed {seed}, {planted}: {name} of {len(result.bank)} agrees with it on "
        f"{np.mean(holds == fresh.concepts[planted]):.1%} of fresh scenes; worst group "
        f"{worst_group(model)}, then {after}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["zebra", "shortcut"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[100, 102], help="From, and below.")
    options = parser.parse_args()
    for seed in range(*options.seeds):
        {"zebra": zebra, "shortcut": shortcut}[options.part](seed)
