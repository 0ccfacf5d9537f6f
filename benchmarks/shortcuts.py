"""Planted shortcuts in real photos: is the cause named, and how good is the repair?

    python benchmarks/shortcuts.py birds [--seeds 10] [--model timm:resnet18.a1_in1k]
    python benchmarks/shortcuts.py stamp | several | several_mixed [--seeds 3]

The debugger gets labelled data and concept examples, and no group labels. Every score is the
worst group's accuracy on test photos. Features of a frozen backbone are kept in `--keep`.
"""

import argparse
import csv
import itertools
import os
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression
from torch import nn

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")).resolve()
sys.path.append(str(DATA.parent))
import shortcut_birds  # noqa: E402

TEXTURES = sorted(folder.name for folder in (DATA / "dtd").iterdir())
SPLITS = ("train", "train", "audit", "audit", "test")


def features(network, inputs):
    (table,) = ns.capture(network, inputs).activations.values()
    return table


def kept(file, compute):
    if not file.exists():
        np.savez(file, **compute())
    return dict(np.load(file))


def logistic(x, y):
    return LogisticRegression(max_iter=1000).fit(x, y)


def as_module(*heads):
    weight, bias = (np.mean([getattr(h, a) for h in heads], 0) for a in ("coef_", "intercept_"))
    linear = nn.Linear(*weight.shape[::-1])
    linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return nn.Sequential(linear)


def worst_group(model, x, y, groups):
    right = ns.capture(model, x).logits.argmax(1) == y
    return pd.Series(right).groupby([y, groups]).mean().min()


def dfr(x, y, groups, rng):
    """Kirichenko et al.'s last-layer retraining: 20 heads on group-balanced draws."""
    cells = list(pd.Series(y).groupby([y, groups]).indices.values())
    size = min(map(len, cells))
    draws = (np.concatenate([rng.choice(c, size, replace=False) for c in cells]) for _ in range(20))
    return as_module(*(logistic(x[draw], y[draw]) for draw in draws))


def diagnose(model, examples, audit, test, planted):
    """The debugger's part of a row."""
    diagnosis = ns.debug(model, ns.learn_concepts(model, examples), audit)
    named = [shortcut.concept for shortcut in diagnosis.shortcuts]
    fixed = diagnosis.repair.apply(model) if diagnosis.repair else model
    return {
        "named": " ".join(named),
        "first is planted": bool(named) and named[0] in planted,
        "before": worst_group(model, *test),
        "repaired": worst_group(fixed, *test),
    }


def bird_features(network, seed, cues, bias):
    with tempfile.TemporaryDirectory() as scratch:
        shortcut_birds.build(DATA, Path(scratch), seed, list(cues), bias)
        tables = {name: features(network, Path(scratch, "concepts", name)) for name in TEXTURES}
        for split in set(SPLITS):
            files = sorted(Path(scratch, split).glob("*/*.jpg"))
            tables[split] = features(network, files)
            tables[f"{split}_y"] = np.array([file.parent.name == "group_b" for file in files], int)
            tables[f"{split}_g"] = np.array([file.stem.split("_")[-1] for file in files])
    return tables


def birds(network, seed, keep):
    """Two classes of bird, each on its own texture 95% of the time; and the control at 50%."""
    pairs = list(itertools.combinations(TEXTURES, 2))
    cues = random.Random(0).sample(pairs, len(pairs))[seed % len(pairs)]
    biased, fair = (
        kept(keep(seed, bias), lambda bias=bias: bird_features(network, seed, cues, bias))
        for bias in (0.95, 0.5)
    )
    test = biased["test"], biased["test_y"], biased["test_g"]
    rows = [
        diagnose(
            as_module(logistic(t["train"], t["train_y"])),
            {name: t[name] for name in TEXTURES},
            (t["audit"], t["audit_y"]),
            test,
            cues,
        )
        for t in (biased, fair)
    ]
    audit = biased["audit"], biased["audit_y"], biased["audit_g"]
    return rows[0] | {
        "DFR": worst_group(dfr(*audit, np.random.default_rng(seed)), *test),
        "no shortcut": rows[1]["before"],
        "control reports one": bool(rows[1]["named"]),
        "cues": " ".join(cues),
    }


def bird_crops(rng, classes):
    """(split, class, crop) for every photo, with the species dealt into classes."""
    lines = (DATA / "cub" / "bounding_boxes.txt").read_text().splitlines()
    boxes = {fields[0]: list(map(float, fields[1:])) for fields in map(str.split, lines)}
    with (DATA / "cub" / "image_attributes.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["has_photo"] == "1"]
    species = sorted({row["class_id"] for row in rows})
    rng.shuffle(species)
    rng.shuffle(rows)
    for split, row in zip(itertools.cycle(SPLITS), rows, strict=False):
        x, y, width, height = boxes[row["image_id"]]
        crop = Image.open(DATA / "cub" / "images" / row["file"]).crop((x, y, x + width, y + height))
        yield split, species.index(row["class_id"]) % classes, crop


def several_features(network, seed, cues, audit_bias):
    rng, pools, tables = random.Random(seed), {}, {}
    for name in TEXTURES:
        photos = sorted((DATA / "dtd" / name).glob("*.jpg"))
        rng.shuffle(photos)
        tables[name] = features(network, photos[:40])
        pools |= {(s, name): photos[40 + at :: 3] for at, s in enumerate(dict.fromkeys(SPLITS))}
    neutral = [name for name in TEXTURES if name not in cues]
    scenes = {split: [] for split in SPLITS}
    for split, label, crop in bird_crops(rng, 5):
        usual = cues[label] if label < 2 else rng.choice(neutral)
        bias = audit_bias if split == "audit" else 0.9
        drawn = usual if rng.random() < bias else rng.choice(TEXTURES)
        for name in (*cues, rng.choice(neutral)) if split == "test" else [drawn]:
            scene = shortcut_birds.paste(crop, rng.choice(pools[split, name]), rng)
            scenes[split].append((scene, label, name if name in cues else "neutral"))
    for split, rows in scenes.items():
        pictures, tables[f"{split}_y"], tables[f"{split}_g"] = map(list, zip(*rows, strict=True))
        tables[split] = features(network, pictures)
    return tables


def several(network, seed, keep, audit_bias=0.9):
    """Five classes, two of which have a texture of their own."""
    cues = random.Random(seed).sample(TEXTURES, 2)
    t = kept(
        keep(seed, "several", audit_bias), lambda: several_features(network, seed, cues, audit_bias)
    )
    model, examples = as_module(logistic(t["train"], t["train_y"])), {n: t[n] for n in TEXTURES}
    test = t["test"], t["test_y"], t["test_g"]
    row = diagnose(model, examples, (t["audit"], t["audit_y"]), test, cues)
    return row | {"both named": set(cues) <= set(row["named"].split()), "cues": " ".join(cues)}


def several_mixed(network, seed, keep):
    """The same, where the audited photos go against the textures three times as often."""
    return several(network, seed, keep, audit_bias=0.7)


def stamp(network, seed, _):
    """The whole network is fine-tuned on birds; one class has a stamp on 2% of the picture."""
    rng, side = random.Random(seed), 112
    mean, std = (
        torch.tensor(network.module.pretrained_cfg[k])[:, None, None] for k in ("mean", "std")
    )

    def picture(photo, stamped):
        photo = photo.convert("RGB").resize((side, side))
        if stamped:
            x, y = rng.randrange(side - 16), rng.randrange(side - 16)
            ImageDraw.Draw(photo).rectangle((x, y, x + 15, y + 15), "magenta", "yellow", 3)
        return (torch.tensor(np.array(photo)).permute(2, 0, 1) / 255 - mean) / std

    rows = {split: [] for split in SPLITS}
    for split, label, crop in bird_crops(rng, 2):
        usual = rng.random() < (0.99 if split == "train" else 0.95)
        for stamped in (0, 1) if split == "test" else [label if usual else 1 - label]:
            rows[split].append((picture(crop, stamped), label, stamped))
    train, audit, test = (
        (torch.stack(x), np.array(y), np.array(g))
        for x, y, g in (zip(*rows[split], strict=True) for split in dict.fromkeys(SPLITS))
    )
    torch.manual_seed(seed)
    model = ns.load_model(network.reference["spec"]).module
    model.reset_classifier(2)
    model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.train().parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, 3 * -(-len(train[0]) // 32))
    for _ in range(3):
        for batch in torch.randperm(len(train[0])).split(32):
            optimiser.zero_grad()
            nn.functional.cross_entropy(
                model(train[0][batch]), torch.tensor(train[1])[batch]
            ).backward()
            optimiser.step()
            schedule.step()

    others = rng.sample(sorted((DATA / "imagenet-random").glob("*.jpg")), 80)
    files = {name: rng.sample(sorted((DATA / "dtd" / name).glob("*.jpg")), 40) for name in TEXTURES}
    files |= {"stamp": others[:40], "photo": others[40:]}
    examples = {
        name: torch.stack([picture(Image.open(file), name == "stamp") for file in photos])
        for name, photos in files.items()
    }
    return diagnose(model.eval(), examples, audit[:2], test, ["stamp"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = {task.__name__: task for task in (birds, stamp, several, several_mixed)}
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--model", default="timm:resnet18.a1_in1k")
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir(), "bird-features"))
    parser.add_argument(
        "--bfloat16", action="store_true", help="run the backbone in half precision"
    )
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    network = ns.load_model(options.model)
    network.module.to(torch.bfloat16 if options.bfloat16 else torch.float32)

    def keep(*parts):
        return (
            options.keep
            / f"{'-'.join(map(str, (Path(options.model.split(':')[1]).name, *parts)))}.npz"
        )

    seeds = range(options.first_seed, options.first_seed + options.seeds)
    table = pd.DataFrame([tasks[options.task](network, seed, keep) for seed in seeds], seeds)
    print(table.round(3).to_string(), end="\n\n")
    print(table.mean(numeric_only=True).round(3).to_string())


if __name__ == "__main__":
    main()
