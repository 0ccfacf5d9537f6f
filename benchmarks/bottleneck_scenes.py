"""On drawn scenes: does a rule head recover the hidden rule, and does `debug` repair a bottleneck?

python benchmarks/bottleneck_scenes.py [SEED ...]
"""

import sys

import pandas as pd

import neurosym as ns
from neurosym.data.scenes import BACKGROUNDS, draw_scenes, hidden_rule
from neurosym.demo.model import train_model


def fit(backbone, scenes, **options):
    return ns.fit_bottleneck(backbone, (scenes.tensor(), scenes.labels), scenes.concepts, **options)


def worst_group(model, scenes):
    right = model(scenes.tensor()).argmax(1).numpy() == scenes.targets
    return pd.Series(right).groupby(scenes.groups).mean().min()


for seed in map(int, sys.argv[1:] or (10, 11, 12)):
    shortcut = BACKGROUNDS[seed % 3]
    biased, audited, even, fresh = (
        draw_scenes(2000, 1000 * at + seed, bias, shortcut=shortcut)
        for at, bias in enumerate((0.995, 0.9, 0.5, 0.5))
    )
    backbone = train_model(biased, seed)
    theory = fit(backbone, even, head="rules", kb="trains").to_theory()
    agrees = ((theory.predict(fresh.concepts) == "slow") == hidden_rule(fresh.concepts)).mean()
    print(f"seed {seed}: {theory.size} literals agree with the hidden rule on {agrees:.1%}")
    print(*(f"  {rule}" for rule in theory.rules), sep="\n")

    model = fit(backbone, biased)
    diagnosis = ns.debug(model, model.bank, (audited.tensor(), audited.labels))
    repaired = diagnosis.repair.apply(model) if diagnosis.repair else model
    print(
        f"  planted {shortcut}, found {[found.concept for found in diagnosis.shortcuts]}; worst "
        f"group {worst_group(model, fresh):.1%} -> {worst_group(repaired, fresh):.1%}"
    )
