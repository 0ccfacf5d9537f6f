"""Concept bottlenecks on the 20 CUB species with photos: official split, ResNet-50 features.

    python benchmarks/bottleneck_cub.py [supervised] [post-hoc] [label-free] [questions]

The first run reads 1,035 photos, and `label-free` embeds 600 with SigLIP; both are cached.
"""

import os
import re
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
TABLE = pd.read_csv(DATA / "cub/image_attributes.csv").query("has_photo == 1")
TRAIN, TEST = (TABLE[TABLE.split == split] for split in ("train", "test"))
ATTRIBUTES = list(TABLE.columns[6:])
VOTED = TRAIN.groupby("class_name")[ATTRIBUTES].mean() >= 0.5
"""Each species' attributes by majority, which is how Koh et al. label their photos."""
BACKBONE = ns.load_model("timm:resnet50.a1_in1k")


def labelled(part):
    return [DATA / "cub/images" / file for file in part.file], part.class_name.to_numpy(str)


def features(part):
    return next(iter(ns.capture(BACKBONE, labelled(part)).activations.values()))


def fit(title, concepts, unrelated=None, **options):
    start = time.process_time()
    model = ns.fit_bottleneck(BACKBONE, labelled(TRAIN), concepts, **options)
    print(f"\n{title}, fitted in {time.process_time() - start:.1f} CPU seconds")
    known = TEST[ATTRIBUTES] if set(model.names) <= set(ATTRIBUTES) else None
    print(model.evaluate(labelled(TEST), labelled(TRAIN), concepts=known, unrelated=unrelated))
    if known is not None and len(model.names) == len(ATTRIBUTES):
        said, truth = model.concepts(labelled(TEST)).numpy() >= 0.5, known.to_numpy(bool)
        atypical = truth != VOTED.loc[TEST.class_name].to_numpy()
        print(f"Agrees with {(said == truth)[atypical].mean():.1%} of the atypical labels")
    return model


@cache
def default():
    return fit("default", TRAIN[ATTRIBUTES])


def peers():
    """scikit-learn's probes of species and of attributes, with C chosen on the training photos."""
    train, test = features(TRAIN), features(TEST)
    # An L2 penalty does not change under rotation, so the training span loses nothing.
    span = np.linalg.svd(train - train.mean(0), full_matrices=False)[2].T
    train, test = ((table - train.mean(0)) @ span for table in (train, test))
    probe = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [0.1, 1, 10, 100]})
    accuracy = probe.fit(train, TRAIN.class_name).score(test, TEST.class_name)
    print(f"scikit-learn linear probe: {accuracy:.1%}")
    common = [name for name in ATTRIBUTES if 0.05 <= TABLE[name].mean() <= 0.95]

    def validated(strength):
        probe = LogisticRegression(C=strength, max_iter=1000)
        return sum(
            roc_auc_score(
                TRAIN[c],
                cross_val_predict(probe, train, TRAIN[c], cv=3, method="decision_function"),
            )
            for c in common
        )

    start = time.process_time()
    probe = LogisticRegression(C=max([0.003, 0.01, 0.03, 0.1, 1], key=validated), max_iter=1000)
    areas = [
        roc_auc_score(TEST[c], probe.fit(train, TRAIN[c]).decision_function(test)) for c in common
    ]
    print(
        f"scikit-learn, {len(common)} attributes: AUC {np.mean(areas):.3f} at C={probe.C}, "
        f"{time.process_time() - start:.1f} CPU seconds"
    )


def supervised():
    peers()
    default()
    fit("joint", TRAIN[ATTRIBUTES], training="joint")
    fit("Boolean", TRAIN[ATTRIBUTES], boolean=True)
    fit("Boolean, joint", TRAIN[ATTRIBUTES], boolean=True, training="joint")
    fit("Boolean, sparse", TRAIN[ATTRIBUTES], boolean=True, head="sparse")
    fit("independent", TRAIN[ATTRIBUTES], training="independent")
    fit("no denoising", TRAIN[ATTRIBUTES], denoise=False)


def post_hoc():
    voted = VOTED.loc[TRAIN.class_name, VOTED.any() & ~VOTED.all()]
    for title, table in ("voted", voted), ("crowd", TRAIN[ATTRIBUTES]):
        bank = ns.learn_concepts(BACKBONE, (labelled(TRAIN)[0], table))
        fit(f"post-hoc, CAVs of {title} labels", bank)
        fit(f"post-hoc, CAVs of {title} labels, residual", bank, residual=True)


def label_free():
    """The word list is the names of CUB's 312 attributes, with none of their labels."""
    lines = (DATA / "cub/attributes.txt").read_text().splitlines()
    pairs = (
        re.match(r"\d+ has_(.+?)(?:_color|_shape|_pattern|_length)?::([^(]+)", x) for x in lines
    )
    words = [
        f"{pair[2]} {pair[1].replace('primary', 'plumage')}".replace("_", " ") for pair in pairs
    ]
    common = (DATA / "vocab/20k.txt").read_text().split()
    unrelated = [word for word in common if word.endswith(("tion", "ment"))][:300]
    classes = sorted(set(TRAIN.class_name))
    sources = {
        "a word list": {"words": words},
        "ConceptNet and SmolLM2": {
            "conceptnet": DATA / "conceptnet/assertions_omcs100k.csv.gz",
            "language_model": True,
        },
    }
    for title, source in sources.items():
        model = fit(f"label-free, {title}", ns.propose_concepts(classes, **source), unrelated)
        print(f"At most {int((model.head.weight != 0).sum(1).max())} concepts a class")


def questions(counts=(0, 1, 2, 4, 5, 8, 10, 20)):
    voted = ns.fit_bottleneck(BACKBONE, labelled(TRAIN), VOTED.loc[TRAIN.class_name])
    settings = [
        ("voted", voted, VOTED.loc[TEST.class_name]),
        ("crowd", default(), TEST[ATTRIBUTES]),
    ]
    print(f"\n{'accuracy after corrections':<28}" + "".join(f"{count:>7}" for count in counts))
    for title, model, answers in settings:
        cases, truths = model.cases(labelled(TEST)), answers.astype(bool).to_dict("records")
        for order, repeats in ("reasoner", 1), ("random", 3):
            right, rng = np.zeros(max(counts) + 1), np.random.default_rng(0)
            for first, truth, label in zip(cases, truths, TEST.class_name, strict=True):
                for _ in range(repeats):
                    case, shuffled = first, rng.permutation(ATTRIBUTES).tolist()
                    for asked in range(len(right)):
                        right[asked] += case.prediction == label
                        name = case.ask() if order == "reasoner" else shuffled[asked]
                        case = case.correct({name: truth[name]})
            shares = "".join(f"{right[count] / repeats / len(TEST):7.1%}" for count in counts)
            print(f"{f'{title} labels, {order}':<28}{shares}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["supervised", "post-hoc", "label-free", "questions"]:
        globals()[part.replace("-", "_")]()
