"""Bird photos with a shortcut, as features of a frozen ResNet-18: planted ones, and Waterbirds."""

import itertools
import os
import tempfile
from dataclasses import dataclass
from functools import cache, wraps
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")).resolve()
KEPT = Path(tempfile.gettempdir(), "neurosym-features")
BACKBONE = "timm:resnet18.a1_in1k"
TEXTURES = ("chequered", "dotted", "honeycombed", "striped", "waffled", "zigzagged")


@dataclass
class Split:
    x: np.ndarray
    y: np.ndarray
    group: np.ndarray
    """The background, 0 or 1. It serves DFR and the scores, and never the debugger."""

    def __getitem__(self, rows):
        return Split(self.x[rows], self.y[rows], self.group[rows])


@dataclass
class Task:
    train: Split
    audit: Split
    test: Split
    examples: dict
    cues: tuple


@cache
def backbone():
    return ns.load_model(BACKBONE)


def features(photos):
    (table,) = ns.capture(backbone(), photos).activations.values()
    return table


def kept(compute):
    """Keep a function's arrays between runs."""

    @wraps(compute)
    def load(*arguments):
        KEPT.mkdir(exist_ok=True)
        file = KEPT / f"{'-'.join(map(str, (compute.__name__, *arguments)))}.npz"
        if not file.exists():
            np.savez(file, **compute(*arguments))
        return dict(np.load(file))

    return load


@kept
def textures():
    return {name: features(_texture_files(name)) for name in TEXTURES}


def _texture_files(name):
    return sorted((DATA / "dtd" / name).glob("*.jpg"))


def _scene(bird, box, texture, rng):
    """The bird's box, at most 150 pixels long, somewhere on 224 by 224 pixels of the texture."""
    left, top, width, height = box
    size = [round(side * 150 / max(width, height)) for side in (width, height)]
    cut = Image.open(bird).crop((left, top, left + width, top + height)).resize(size)
    scene = Image.open(texture).convert("RGB").resize((224, 224))
    scene.paste(cut, tuple(rng.integers(225 - np.array(size)).tolist()))
    return scene


@kept
def scenes(seed, bias):
    rng = np.random.default_rng(seed)
    pairs = np.random.default_rng(0).permutation(list(itertools.combinations(TEXTURES, 2)))
    cues = pairs[seed % len(pairs)].tolist()
    orders = {name: rng.permutation(len(_texture_files(name))) for name in TEXTURES}
    birds = pd.read_csv(DATA / "cub" / "image_attributes.csv").query("has_photo == 1")
    boxes = pd.read_csv(DATA / "cub" / "bounding_boxes.txt", sep=" ", header=None, index_col=0)
    species = rng.permutation(birds.class_id.unique())
    birds = birds.assign(label=birds.class_id.isin(species[:10]).astype(int))
    train, audit, test = np.split(rng.permutation(len(birds)), [414, 828])

    tables = {"cues": cues} | {name: order[:40] for name, order in orders.items()}
    for part, (split, rows) in enumerate({"train": train, "audit": audit, "test": test}.items()):
        shown = birds.iloc[rows.repeat(2) if split == "test" else rows]
        labels = shown.label.to_numpy()
        usual = rng.random(len(shown)) < bias
        groups = np.arange(len(shown)) % 2 if split == "test" else (labels == usual).astype(int)
        grounds = [np.array(_texture_files(cue))[orders[cue][40 + part :: 3]] for cue in cues]
        pictures = [
            _scene(DATA / "cub" / "images" / file, boxes.loc[at], rng.choice(grounds[group]), rng)
            for file, at, group in zip(shown.file, shown.image_id, groups, strict=True)
        ]
        tables |= {split: features(pictures), f"{split}_y": labels, f"{split}_group": groups}
    return tables


def planted(seed, bias=0.95):
    """Twenty species of CUB in two classes, each on its own texture with probability `bias`.

    No bird and no texture photo is in two of the three splits and the concepts' examples.
    """
    found, photos = scenes(seed, bias), textures()
    splits = (
        Split(found[name], found[f"{name}_y"], found[f"{name}_group"])
        for name in ("train", "audit", "test")
    )
    examples = {name: photos[name][found[name]] for name in TEXTURES}
    return Task(*splits, examples, tuple(found["cues"].tolist()))


@kept
def waterbird_photos():
    rows = pd.read_csv(DATA / "waterbirds" / "metadata.csv")
    files = [DATA / "waterbirds" / "images" / name for name in rows.img_filename]
    return {"x": features(files)} | {
        name: rows[name].to_numpy() for name in ("y", "place", "split")
    }


def waterbirds(seed, audited):
    """`audited` is "validation", "training", or "rare": a class of 15% with 15 against the bias.

    The head is trained on a draw of the training split; in "rare", on the half that is not audited.
    The 50 examples of each background are drawn at random from a split that is not audited.
    """
    found, rng = waterbird_photos(), np.random.default_rng(seed)
    every = Split(found["x"], found["y"], found["place"])
    train, validation, test = (
        every[rng.permutation(np.flatnonzero(found["split"] == part))] for part in range(3)
    )
    source = train if audited == "validation" else validation
    examples = {
        name: source.x[source.group == at][:50] for at, name in enumerate(("land", "water"))
    }
    audit = validation if audited == "validation" else train[:2200]
    if audited == "rare":
        sizes = {(0, 0): 840, (0, 1): 10, (1, 1): 145, (1, 0): 5}
        rows = np.concatenate(
            [np.flatnonzero((train.y == y) & (train.group == g))[:n] for (y, g), n in sizes.items()]
        )
        audit, train = train[rows], train[np.setdiff1d(np.arange(len(train.y)), rows)]
    return Task(train[:2200], audit, test, examples, ("land", "water"))
