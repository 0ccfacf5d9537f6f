"""Do the verdicts hold their level, and find what is planted?

`level` draws 500 null concepts at each of two layers, on ResNet-18 and on drawn scenes, and tests
them by permutation and by TCAV's t-test. It then plants concepts and measures the power.
`verdicts` trains a network a seed on scenes where one concept is the label and another is not.

    python benchmarks/evidence.py level
    python benchmarks/evidence.py verdicts [--seeds 200 220]
"""

import argparse
import os
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.stats import ttest_ind

import neurosym as ns
from neurosym.concepts.evidence.permutation import permutation_test
from neurosym.data.scenes import draw_scenes
from neurosym.demo.model import QUICK, train_model
from neurosym.linear.detectors import balanced
from neurosym.linear.logistic import fit_logistic

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
DRAWS, SIZE, SETS = 500, 30, 10
PAIRS = (
    ("tanker", "sun"),
    ("snow", "steam"),
    ("sun", "logs"),
    ("long", "red_wheels"),
    ("steam", "desert"),
)


def t_test_rate(pool, gradients, rng):
    """Kim et al.'s test: the scores against 10 random sets, beside those of random pairs."""
    labels = np.full((DRAWS, 2 * SETS, len(pool)), np.nan)
    for problems in labels:
        concept, *randoms = np.split(rng.permutation(len(pool))[: SIZE * (SETS + 1)], SETS + 1)
        for at, rows in enumerate(randoms):
            problems[at, concept], problems[at, rows] = 1, 0
            problems[SETS + at, randoms[at - 1]], problems[SETS + at, rows] = 1, 0
    labels = labels.reshape(-1, len(pool)).T
    scores = (gradients @ fit_logistic(pool, labels, balanced(labels))[0] > 0).mean(0)
    own, random = scores.reshape(DRAWS, 2, SETS).swapaxes(0, 1)
    with warnings.catch_warnings(action="ignore"):  # Under a head, scores are often all equal.
        return np.mean(ttest_ind(own, random, axis=1).pvalue < 0.05)


def rate(pool, planted, count, gradients, rng):
    """How often p < 0.05 for 30 examples, `count` of them planted, against 300 random ones."""
    pool, planted, passed = pool @ gradients.mean(0), planted @ gradients.mean(0), 0
    for draw in range(DRAWS):
        rest = rng.permutation(pool)[: SIZE * (SETS + 1) - count]
        values = np.concatenate([rng.permutation(planted)[:count], rest])[:, None]
        passed += (
            permutation_test(values, np.arange(len(values)) < SIZE, 399, draw).p_value[0] < 0.05
        )
    return passed / DRAWS


def level():
    rng = np.random.default_rng(100)
    resnet, classes = ns.load_model("timm:resnet18.a1_in1k"), DATA / "imagenet-classes"
    small = train_model(draw_scenes(1500, 100, rule="tanker"), 100, QUICK)
    scenes = draw_scenes(1200, 101, rule="tanker")
    photos, tankers = scenes.tensor(), scenes.concepts["tanker"].to_numpy(copy=True)
    first = lambda folder: sorted((classes / folder).glob("*.jpg"))[:SIZE]  # noqa: E731
    real = resnet, ["layer3", None], DATA / "imagenet-random"
    tasks = {
        "striped, zebra": (*real, DATA / "dtd/striped", first("n02391049_zebra"), 340),
        "honeycombed, honeycomb": (
            *real,
            DATA / "dtd/honeycombed",
            first("n03530642_honeycomb"),
            599,
        ),
        "tanker, slow": (
            small,
            ["conv2", None],
            photos[:600],
            photos[600:][tankers[600:]],
            photos[tankers][:SIZE],
            1,
        ),
    }
    print("task | layer | null: permutation | null: t-test | power | power, a third planted")
    for task, (model, layers, pool, planted, inputs, target) in tasks.items():
        pools, plants = (ns.capture(model, part, layers).activations for part in (pool, planted))
        for tap, gradients in ns.gradients(model, inputs, [target], layers).items():
            null, full, third = (
                rate(pools[tap], plants[tap], n, gradients[:, 0], rng) for n in (0, SIZE, SIZE // 3)
            )
            usual = t_test_rate(pools[tap][: SIZE * (SETS + 1)], gradients[:, 0], rng)
            print(
                f"{task} | {tap.layer} | {null:.1%} | {usual:.1%} | {full:.0%} | {third:.0%}",
                flush=True,
            )


def verdicts(seeds):
    right, nulls = Counter(), Counter()
    for seed in seeds:
        driver, bystander = PAIRS[seed % len(PAIRS)]
        model = train_model(draw_scenes(1500, seed, rule=driver, shortcut=None), seed, QUICK)
        shown, data = (draw_scenes(600, seed + n, rule=driver, shortcut=None) for n in (1000, 2000))
        skewed = draw_scenes(600, seed + 3000, 0.9, rule=driver, shortcut=bystander)
        photos, has = shown.tensor(), shown.concepts
        sets = {
            driver: photos[:300][has[driver].to_numpy(copy=True)[:300]][:50],
            bystander: photos[300:][has[bystander].to_numpy(copy=True)[300:]][:50],
        }
        plain = photos[np.flatnonzero(~has[driver] & ~has[bystander])[:50]]
        table = photos, has[[driver, bystander]]
        cases = {
            "labelled examples": (table, None, data, None),
            "labelled examples, at conv3": (table, None, data, "conv3"),
            "sets of 50, with negatives": (sets, plain, data, None),
            "sets of 50, no negatives": (sets, None, data, None),
            "the bystander goes with the label in 90%": (
                (skewed.tensor(), skewed.concepts[[driver, bystander]]),
                None,
                skewed,
                None,
            ),
        }
        for case, (examples, negatives, audited, layer) in cases.items():
            bank = ns.learn_concepts(model, examples, layer, negatives=negatives)
            bank = bank.calibrate(model, audited.tensor())
            bank = ns.assess(model, bank, audited.tensor(), examples=examples, negatives=negatives)
            found = [
                (bank[c].evidence.readable, bank[c].evidence.used) for c in (driver, bystander)
            ]
            right[case] += found == [(True, True), (True, False)]
            if found != [(True, True), (True, False)]:
                print(f"seed {seed}, {case}: {driver} and {bystander} are {found}", flush=True)
        random = {f"null {at}": part for at, part in enumerate(photos.split(24))}
        bank = ns.assess(model, ns.learn_concepts(model, random), data.tensor(), examples=random)
        for concept in bank:
            nulls.update(all=1, readable=concept.evidence.readable, used=concept.evidence.used)
    for case, count in right.items():
        print(f"{case}: right on {count} of {len(seeds)} seeds")
    print(
        f"Of {nulls['all']} null concepts, {nulls['readable']} are readable, {nulls['used']} used"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["level", "verdicts"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[200, 220], help="From, and below.")
    options = parser.parse_args()
    level() if options.part == "level" else verdicts(range(*options.seeds))
