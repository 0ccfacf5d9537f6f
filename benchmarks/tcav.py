"""TCAV's time and extra memory, against Captum's, on ResNet-18.

Layers 3 and 4; 3 concepts and 10 random sets of 30 photos; 30 zebras. Each contestant runs in a
process of its own, on the same preprocessed tensors, so no cache helps. Captum is tuned: the model
and the photos are channels-last, and `compute_cavs(force_train=True)` comes first.

    python benchmarks/tcav.py [--only captum flat mean bfloat16]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import psutil
import torch

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
CONCEPTS, LAYERS = ("dotted", "striped", "zigzagged"), ["layer3", "layer4"]
ZEBRA, SIZE, SETS = 340, 30, 10
OURS = {
    "flat": {"pooling": "flat"},  # Every position is a feature, as in Captum.
    "mean": {},
    "bfloat16": {"pooling": "flat", "precision": "bfloat16"},
}


def with_captum(module, concepts, pool, zebras):
    from captum.concept import TCAV, Concept
    from torch.utils.data import DataLoader

    def last(photos):
        return photos.contiguous(memory_format=torch.channels_last)

    def concept(number, name, photos):
        return Concept(
            number, name, DataLoader(photos, 16, collate_fn=lambda b: last(torch.stack(b)))
        )

    module.to(memory_format=torch.channels_last)
    named = [concept(at, name, photos) for at, (name, photos) in enumerate(concepts.items())]
    randoms = [concept(9 + at, f"random{at}", part) for at, part in enumerate(pool.split(SIZE))]
    pairs = [[one, other] for one in named for other in randoms]

    def run():
        with tempfile.TemporaryDirectory() as folder:
            peer = TCAV(module, LAYERS, save_path=folder)
            peer.compute_cavs(pairs, force_train=True)
            found = peer.interpret(last(zebras), pairs, target=ZEBRA)
        return {
            f"{one.name} {layer}": sum(
                float(found[f"{one.id}-{other.id}"][layer]["sign_count"][0]) for other in randoms
            )
            / SETS
            for one in named
            for layer in LAYERS
        }

    return run


def with_ours(module, concepts, pool, zebras, **options):
    tcav = ns.tcav

    def run():
        table = tcav(module, concepts, zebras, ZEBRA, LAYERS, pool, **options)
        return dict(zip(table["concept"] + " " + table["layer"], table["score"], strict=True))

    return run


def measure(name):
    network = ns.load_model("timm:resnet18.a1_in1k")

    def photos(folder, count):
        return torch.stack([network.prepare(f) for f in sorted(folder.glob("*.jpg"))[:count]])

    work = (
        network.module,
        {concept: photos(DATA / "dtd" / concept, SIZE) for concept in CONCEPTS},
        photos(DATA / "imagenet-random", SIZE * SETS),
        photos(DATA / "imagenet-classes" / "n02391049_zebra", SIZE),
    )
    run = with_captum(*work) if name == "captum" else with_ours(*work, **OURS[name])
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    scores = run()
    seconds = time.perf_counter() - start
    done.set()
    return {"seconds": seconds, "megabytes": (max(sizes) - sizes[0]) / 1e6, "scores": scores}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=["captum", *OURS])
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        warnings.simplefilter("ignore")
        print(json.dumps(measure(options.child)))
        return
    first = None
    for name in options.only:
        output = subprocess.check_output([sys.executable, __file__, "--child", name], text=True)
        result = json.loads(output.splitlines()[-1])
        first = first or result
        print(
            f"{name:9} {result['seconds']:5.1f} s ({first['seconds'] / result['seconds']:.1f}x) "
            f"{result['megabytes']:5.0f} MB ({result['megabytes'] / first['megabytes']:.0%})  "
            + ", ".join(f"{key} {score:.2f}" for key, score in sorted(result["scores"].items())),
            flush=True,
        )


if __name__ == "__main__":
    main()
