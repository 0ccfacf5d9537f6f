"""Models with no shortcut: how often is one reported, and does a repair ever do harm?

    python benchmarks/sound_models.py optimal | wrong_labels | idle | copies [--seeds 20]
    python benchmarks/sound_models.py fashion | adult [--seeds 5]
    python benchmarks/sound_models.py tables | texts | pictures [--seeds 1]

The last three go through the public data sets, where a shortcut may well be real. There, the
question is only whether a repair made with no answers lowers accuracy on fresh data.
"""

import argparse
import gzip
import itertools
from pathlib import Path

import bird_sets
import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from shortcuts import predict, trained_head
from sklearn.metrics import balanced_accuracy_score
from torch import nn

import neurosym as ns

DATA = bird_sets.DATA
TABLES = {
    "tables/adult.csv": -1,
    "tables/credit.csv": -1,
    "tables/nursery.csv": -1,
    "tables/page_blocks.csv": -1,
    "tables/heloc.csv": 0,
    "tables/compas.csv": -1,
    "uci/mushroom.arff": -1,
    "uci/kr-vs-kp.arff": -1,
    "uci/tic-tac-toe.arff": -1,
    "uci/vote.arff": -1,
    **{f"uci/monks-{number}.test.arff": 0 for number in (1, 2, 3)},
}


def linear(weights, bias=0.0):
    model = nn.Sequential(nn.Linear(len(weights), 1))
    model[0].weight.data = torch.tensor(np.array([weights])).float()
    model[0].bias.data = torch.tensor([bias]).float()
    return model


def with_concepts(name, model, audited, fresh, middle=0.0):
    """Each input is a concept, which holds above `middle`."""
    x = audited[0].astype(np.float32)
    table = pd.DataFrame(x > middle).add_prefix("x")
    return name, model, ((x, audited[1]), (x, table)), (fresh[0].astype(np.float32), fresh[1])


def optimal(rng):
    """The model is the process that draws the labels."""
    weights = rng.uniform(0.5, 2, 6)

    def draw(count):
        x = rng.integers(2, size=(count, 6))
        return x, (rng.random(count) < expit((x - 0.5) @ weights)) * 1

    yield with_concepts("optimal", linear(weights, -weights.sum() / 2), draw(2000), draw(9000), 0.5)


def _noisy(rng, noise, tie):
    """The class shows in three inputs. A fourth goes with it at the rate `tie`, and is unused."""

    def draw(count):
        y = rng.integers(2, size=count)
        shown = np.column_stack([y, y, y, y == (rng.random(count) < tie), rng.random(count) < 0.5])
        return 2 * shown - 1 + rng.normal(0, 0.56, shown.shape), y ^ (rng.random(count) < noise)

    return linear([2, 2, 2, 0, 0]), draw(1000), draw(9000)


def wrong_labels(rng):
    """A model that is right on 99.9%, with some labels flipped."""
    for noise in 0.05, 0.1, 0.15:
        yield with_concepts(f"{noise:.0%} wrong labels", *_noisy(rng, noise, 0.5))


def idle(rng):
    yield with_concepts("idle concept", *_noisy(rng, 0.05, 0.95))


def copies(rng):
    """60 samples, each in 20 jittered copies."""
    weights = rng.uniform(0.3, 1.2, 6)

    def draw(count):
        x = rng.normal(size=(count, 6))
        return x, (rng.random(count) < expit(x @ weights)) * 1

    x, y = (part.repeat(20, 0) for part in draw(60))
    yield with_concepts(
        "copies", linear(weights), (x + rng.normal(0, 0.05, x.shape), y), draw(9000)
    )


def train(model, x, y, epochs):
    x, y, optimiser = torch.as_tensor(x), torch.as_tensor(y), torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, epochs * -(-len(x) // 128))
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(128):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
            optimiser.step()
            schedule.step()
    return model.eval()


def fashion(rng):
    """A CNN on Debian's `dataset-fashion-mnist`; 10,000 images are audited with no concepts."""

    def read(kind, header):
        file = Path(f"/usr/share/datasets/fashion-mnist/train-{kind}-ubyte.gz")
        return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header)

    x = read("images-idx3", 16).reshape(-1, 1, 28, 28) / np.float32(255)
    y, (fitting, audited, fresh) = (
        read("labels-idx1", 8).astype(int),
        np.split(rng.permutation(60000), [40000, 50000]),
    )
    shapes = [(1, 16, 2), (16, 32, 2), (32, 64, 1)]
    blocks = ([nn.Conv2d(i, o, 3, s, 1), nn.BatchNorm2d(o), nn.ReLU()] for i, o, s in shapes)
    model = nn.Sequential(
        *itertools.chain(*blocks), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)
    )
    train(model, x[fitting], y[fitting], 2)
    yield "Fashion-MNIST", model, ((x[audited], y[audited]),), (x[fresh], y[fresh])


def _table(name, rng):
    frame = ns.read_table(DATA / name).drop(columns=["id", "decile_score"], errors="ignore")
    y = pd.factorize(frame.pop(frame.columns[TABLES[name]]))[0]
    frame = pd.get_dummies(frame, dtype=np.float32).astype(np.float32).fillna(0)
    wide = frame.columns[frame.nunique() > 2]
    frame[wide] = (frame[wide] - frame[wide].mean()) / frame[wide].std()
    fitting, audited, fresh = np.array_split(rng.permutation(len(y)), 3)
    model = nn.Sequential(nn.Linear(frame.shape[1], 64), nn.ReLU(), nn.Linear(64, y.max() + 1))
    x = frame.to_numpy(np.float32)
    train(model, x[fitting], y[fitting], max(10, 20000 // len(fitting)))
    return name, model, (frame.iloc[audited].assign(label=y[audited]),), (x[fresh], y[fresh])


def adult(rng):
    yield _table("tables/adult.csv", rng)


def tables(rng):
    """An MLP on each table, audited with its columns as the concepts."""
    yield from (_table(name, rng) for name in TABLES)


def _on_features(name, x, y, rng):
    fitting, audited, fresh = np.array_split(rng.permutation(len(y)), 3)
    return (
        name,
        trained_head(x[fitting], y[fitting]),
        ((x[audited], y[audited]),),
        (x[fresh], y[fresh]),
    )


def texts(rng):
    """A linear model on the 500 commonest words of each set of labelled texts."""
    from sklearn.feature_extraction.text import CountVectorizer

    reviews = (pd.read_csv(f, sep="\t") for f in sorted((DATA / "imdb-edits/original").iterdir()))
    sets = {
        "sst2": pd.read_csv(DATA / "sst2/train.tsv", sep="\t", quoting=3)[["text", "label"]],
        "mnli": pd.read_csv(DATA / "mnli/dev_matched.csv")[["hypothesis", "label"]].dropna(),
        "imdb": pd.concat(reviews)[["Text", "Sentiment"]],
    }
    for name, frame in sets.items():
        counts = CountVectorizer(max_features=500, binary=True).fit_transform(frame.iloc[:, 0])
        x, y = counts.toarray().astype(np.float32), pd.factorize(frame.iloc[:, 1])[0]
        yield _on_features(name, x, y, rng)


@bird_sets.kept
def folder_photos(name):
    files = sorted((DATA / name.replace("+", "/")).glob("*/*.*"))
    return {
        "x": bird_sets.features(files),
        "y": pd.factorize(np.array([f.parent.name for f in files]))[0],
    }


def pictures(rng):
    """A linear head on ResNet-18's features of each set of labelled photos, with no concepts."""
    birds = bird_sets.waterbird_photos()
    sets = {"waterbirds": {key: birds[key][birds["split"] == 0] for key in "xy"}}
    names = "bar+train", "cub+images", "cue-conflict", "dtd", "husky-wolf", "imagenet-classes"
    for name, found in (sets | {name: folder_photos(name) for name in names}).items():
        yield _on_features(name, found["x"], found["y"], rng)


def judge(model, audited, fresh, seed):
    diagnosis = ns.audit(model, *audited, seed=seed, show_progress=False).diagnosis
    fixed = diagnosis.repair.apply(model) if diagnosis.repair else model
    (x, y), stated = fresh, diagnosis.accuracy
    before, after = predict(model, x), predict(fixed, x)
    return {
        "questions": len(diagnosis.questions),
        "reports a shortcut": bool(diagnosis.shortcuts),
        "repairs": diagnosis.repair is not None,
        "covers accuracy": stated.low <= (before == y).mean() <= stated.high,
        "accuracy change": (after == y).mean() - (before == y).mean(),
        "balanced change": balanced_accuracy_score(y, after) - balanced_accuracy_score(y, before),
    }


def main():
    tasks = optimal, wrong_labels, idle, copies, fashion, adult, tables, texts, pictures
    tasks = {task.__name__: task for task in tasks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=tasks)
    parser.add_argument("--seeds", type=int, default=20)
    options, rows = parser.parse_args(), []
    for task in options.tasks:
        for seed in range(options.seeds):
            torch.manual_seed(seed)
            for name, *case in tasks[task](np.random.default_rng(seed)):
                rows.append({"case": name} | judge(*case, seed))
    by_case = pd.DataFrame(rows).groupby("case", sort=False)
    worst = by_case[["accuracy change", "balanced change"]].min().add_prefix("worst ")
    print(by_case.mean().iloc[:, :4].join(worst).round(3).to_string())


if __name__ == "__main__":
    main()
