"""The concept methods on equal terms, as the mean of `ns.compare` over several runs.

`scenes` trains the demo's small network on biased scenes, and gives the methods first 400 labelled
examples and masks, then sets of 24 examples a concept. `photos` is ResNet-18 on five ImageNet
classes, with textures as concepts; only its first run includes the methods that need no examples.
`sizes` compares logistic and ridge CAVs on the scenes, by the number of examples fitted on.

    python benchmarks/compare.py sizes [--seeds 100 103]
    python benchmarks/compare.py scenes [--seeds 100 103]
    python benchmarks/compare.py photos [--seeds 100 103]
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import pandas as pd

import neurosym as ns
from neurosym.comparison.methods import METHODS
from neurosym.data.scenes import BACKGROUNDS, draw_scenes
from neurosym.demo.model import QUICK, TRAINING_BIAS, train_model

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
FROM_EXAMPLES = [name for name, method in METHODS.items() if method.named]
BYSTANDERS = ["steam", "red_wheels", "balloon", "sun"]


def drawn(seed):
    planted = BACKGROUNDS[seed % 3]
    model = train_model(draw_scenes(2000, seed, TRAINING_BIAS, shortcut=planted), seed, QUICK)
    audited = draw_scenes(800, seed + 1000, 0.9, shortcut=planted)
    return planted, model, audited


def example_sets(shown, count, seed):
    images = shown.tensor()
    return {
        name: images[has[has].sample(count, random_state=seed).index.tolist()]
        for name, has in shown.concepts.items()
    }


def sizes(seed, first):
    _, model, audited = drawn(seed)
    shown, data = draw_scenes(2000, seed + 2000, shortcut=None), (audited.tensor(), audited.labels)
    for count in 12, 24, 48, 96:
        options = {"truth": audited.concepts, "methods": ["logistic", "ridge"], "seeds": 1}
        sets = example_sets(shown, 2 * count, seed)  # Half of them are fitted on.
        yield (
            f"{count} examples",
            ns.compare(model, data, sets, **options, seed=seed, show_progress=False),
        )


def scenes(seed, first):
    planted, model, audited = drawn(seed)
    shown = draw_scenes(400, seed + 2000, shortcut=None)
    images, data = shown.tensor(), (audited.tensor(), audited.labels)
    sets = example_sets(shown, 24, seed)
    compare = partial(ns.compare, model, data, truth=audited.concepts, seeds=2, seed=seed)
    for title, examples, options in (
        ("labelled", (images, shown.concepts), {"masks": audited.masks}),
        ("small sets", sets, {"methods": FROM_EXAMPLES}),
    ):
        result = compare(examples, show_progress=False, **options)
        used = result.concepts[result.concepts["used"]]
        for column, names in ("shortcut_used", [planted]), ("bystanders_used", BYSTANDERS):
            counts = used["method"][used["stands_for"].isin(names)].value_counts()
            result.table[column] = counts.reindex(result.table["method"], fill_value=0).to_numpy()
        yield title, result


def photos(seed, first):
    inputs = ns.load_model("timm:resnet18.a1_in1k"), DATA / "imagenet-classes", DATA / "dtd"
    methods = None if first else FROM_EXAMPLES
    yield "photos", ns.compare(*inputs, methods=methods, seeds=2, seed=seed, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["scenes", "photos", "sizes"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[100, 103], help="From, and below.")
    options = parser.parse_args()
    tables = {}
    for seed in range(*options.seeds):
        start = time.process_time()
        part = {"scenes": scenes, "photos": photos, "sizes": sizes}[options.part]
        for title, result in part(seed, first=seed == options.seeds[0]):
            tables.setdefault(title, []).append(result.table)
            print(f"{title}, seed {seed}, {time.process_time() - start:.0f} s", result, sep="\n")
            print(flush=True)
            start = time.process_time()
    for title, runs in tables.items():
        mean = pd.concat(runs).groupby("method", sort=False).mean()
        print(f"\n{title}, mean of {len(runs)} runs", mean.round(3).to_string(), sep="\n")
