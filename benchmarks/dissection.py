"""All 512 units of ResNet-18's layer4 on real photos, against a plain forward pass over them.

The plain pass decodes, preprocesses and classifies the photos with timm and torch alone.
Dissection also reads the masks, searches, and ablates every unit.

    python benchmarks/dissection.py [coco|camvid|unrelated]

`unrelated` counts the detectors among 512 units that have nothing to do with the labels.
"""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))


def plain_pass(model, photos):
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.inference_mode():
        for start in range(0, len(photos), 16):
            batch = [transform(Image.open(f).convert("RGB")) for f in photos[start : start + 16]]
            model(torch.stack(batch).contiguous(memory_format=torch.channels_last))


def unrelated(layers=20):
    counts = []
    for seed in range(100, 100 + layers):
        rng = np.random.default_rng(seed)
        values, table = rng.normal(size=(600, 512)), rng.random((600, 12)) < 0.2
        found = ns.find_formulas(values, table, list("abcdefghijkl"), seed=seed)
        above = found["iou"] > found["rotated_iou"]
        counts.append((above.sum(), (found["verdict"] == "detector").sum()))
    print("mean units above the rotated ones, and detectors:", np.mean(counts, axis=0))


def main(name="coco"):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    photos = sorted((DATA / name / "images").iterdir())
    masks = DATA / name / ("annotations" if name == "coco" else "masks")
    # Neighbouring video frames look alike, so CamVid holds out its last third in one piece.
    holdout = 1 / 3 if name == "coco" else np.arange(len(photos)) >= 2 * len(photos) / 3
    ns.dissect(model, photos[:8], masks, "layer4", colours=True)  # Imports and compiled kernels.

    start = time.perf_counter()
    plain_pass(model, photos)
    middle = time.perf_counter()
    found = ns.dissect_layer(model, photos, masks, "layer4", holdout=holdout)
    plain, ours = middle - start, time.perf_counter() - middle
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    print(f"{len(photos)} photos, {len(found.concepts)} concepts, {found.method}")
    print(f"plain pass {plain:.1f} s, dissection {ours:.1f} s: {ours / plain:.2f}x, {peak:.2f} GB")
    for title, part in ("units", found.table), ("rotated", found.rotated):
        print(title, part[["iou_fit", "iou", "selectivity", "drop"]].mean().round(3).to_dict())
    print(found.table["verdict"].value_counts().to_dict(), "used:", found.table["used"].sum())
    print(found.ranked()[["unit", "formula", "iou", "rotated_iou"]].head(8).to_string(index=False))


if __name__ == "__main__":
    unrelated() if sys.argv[1:] == ["unrelated"] else main(*sys.argv[1:])
