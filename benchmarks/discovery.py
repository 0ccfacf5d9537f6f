"""What an audit of pictures finds with no concepts given.

    python benchmarks/discovery.py PART... [--seeds 0 5] [--no-names]

The parts are waterbirds, waterbirds-biased, bar, coco, fashion, imagenet, ace, time and naming.
Seeds share the passes through the cache. Naming takes about 100 CPU seconds a seed. The answers to
questions are simulated from annotations that the audit never sees.
"""

import argparse
import json
import os
import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import sound_models
import torch
from bird_sets import BACKBONE, DATA, features, waterbird_photos
from dfr import fit_dfr, worst_group
from sklearn.linear_model import LogisticRegression

import neurosym as ns
from neurosym.core.stats import auc

WATER = "sea, ocean waves, lake, river, pond, water surface, shore, beach, ripples"
FOREST = "forest, jungle, bamboo, tree, tree trunk, tree branches, foliage, undergrowth"
PLACES = {
    "climbing": "rock face, cliff, canyon, cave, stone",
    "diving": "underwater, coral reef, sea",
    "fishing": WATER,
    "pole vaulting": "sky, blue sky, clouds",
    "racing": "race track, road, motorway, asphalt",
    "throwing": "sports field, stadium, grass, lawn",
}
"""The typical place of each of BAR's actions, in the vocabulary's terms."""
SYNONYMS = {
    "person": "man, woman, child, crowd, group of people",
    "airplane": "aeroplane",
    "tv": "television, computer monitor",
    "couch": "sofa",
    "dining table": "table, tabletop",
    "donut": "doughnut",
    "tie": "necktie",
    "cell phone": "phone",
    "mouse": "computer mouse",
    "remote": "remote control",
    "sports ball": "ball",
    "tennis racket": "racket",
    "wine glass": "drinking glass",
    "stop sign": "road sign",
    "orange": "orange fruit",
}


def is_among(name, terms):
    return name.rstrip("_0123456789").replace("_", " ") in terms.split(", ")


def with_head(x, y, classes):
    """ResNet-18 under a logistic head that is trained on its features."""
    fit, network = LogisticRegression(max_iter=2000).fit(x, y), ns.load_model(BACKBONE)
    weight, bias = fit.coef_, fit.intercept_
    if len(weight) == 1:
        weight, bias = np.vstack([-weight, weight]) / 2, np.append(-bias, bias) / 2
    network.module.reset_classifier(len(classes))
    network.module.fc.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return replace(network, classes=tuple(classes), reference=None)


def predictions(model, diagnosis, x):
    """Of the model with the diagnosis's repair, from features."""
    repair = diagnosis.repair or diagnosis.unverified
    head = (repair.apply(model) if repair else model).module.fc
    return head(torch.tensor(x)).argmax(1).numpy()


def rules_text(result):
    return f"rules {result.theory.fidelity:.1%} in {result.theory.size} literals"


@cache
def waterbird_model():
    found = waterbird_photos()
    train = found["split"] == 0
    return with_head(found["x"][train], found["y"][train], ["landbird", "waterbird"])


def waterbirds(split, seed):
    found, model = waterbird_photos(), waterbird_model()
    audited, test = found["split"] == split, found["split"] == 2
    x, y, place = found["x"], found["y"], found["place"]
    rows = pd.read_csv(DATA / "waterbirds" / "metadata.csv")[audited]
    files = [DATA / "waterbirds" / "images" / name for name in rows.img_filename]
    result = ns.audit(model, (files, y[audited]), seed=seed, show_progress=False)

    def is_background(name):
        """On the test split, where the two are independent: does it follow the place more?"""
        scores = x[test] @ result.bank[name].weights
        by_place, by_bird = (abs(auc(scores, t[test] == 1).value - 0.5) for t in (place, y))
        return by_place > by_bird

    def worst(predicted):
        return f"{worst_group(predicted, y[test], place[test]):.1%}"

    diagnosis, answers = result.diagnosis, []
    first = diagnosis.reliances[0].concept
    steps = [worst(predictions(model, diagnosis, x[test]))]
    while diagnosis.questions and len(answers) < 3:
        question = diagnosis.questions[0]
        concept, target = question.concept, question.target
        forbid, allow = f"{target} must not depend on {concept}", f"{concept} belongs to {target}"
        answers.append(forbid if is_background(concept) else allow)
        diagnosis = ns.debug(
            model, result.bank, result.seen, corrections=answers, theory=result.theory, seed=seed
        )
        steps.append(worst(predictions(model, diagnosis, x[test])))
    before = model.module.fc(torch.tensor(x[test])).argmax(1).numpy()
    peer = fit_dfr(x[audited], y[audited], place[audited], seed)(x[test])
    holds = result.bank.log_odds({result.bank.taps[0]: x[test]}) >= 0
    said = result.theory.predict(ns.Facts.of(holds, result.bank.names)) == "waterbird"
    return (
        f"first {first} (background {is_background(first)}, water or forest "
        f"{is_among(first, f'{WATER}, {FOREST}')}); worst group {worst(before)}, "
        f"after 0 to 3 answers {', '.join(steps)}, DFR {worst(peer)}; "
        f"{rules_text(result)}, {np.mean(said == before):.1%} on test photos; {answers}"
    )


@cache
def bar_model():
    """The head is trained on every other training photo, and the rest are audited."""
    train, test = (sorted((DATA / "bar" / part).glob("*/*.jpg")) for part in ("train", "test"))
    labels = [[list(PLACES).index(file.parent.name) for file in part] for part in (train, test)]
    model = with_head(features(train[::2]), labels[0][::2], PLACES)
    return model, (train[1::2], labels[0][1::2]), features(test), labels[1]


def bar(seed):
    model, data, x, y = bar_model()
    result = ns.audit(model, data, seed=seed, show_progress=False)
    questions = result.diagnosis.questions
    asked = {k: [q.concept for q in questions if q.target == k][:3] for k in PLACES}
    places = {k: [name for name in asked[k] if is_among(name, PLACES[k])] for k in PLACES}
    answers = [f"{k} must not depend on {name}" for k in PLACES for name in places[k]]
    after = ns.debug(
        model, result.bank, result.seen, corrections=answers, theory=result.theory, seed=seed
    )
    old, new = (np.mean(predictions(model, d, x) == y) for d in (result.diagnosis, after))
    return f"{sum(map(bool, places.values()))} of 6 places; test {old:.1%}, then {new:.1%}; {asked}"


def coco(seed):
    notes = json.loads((DATA / "coco/annotations/instances.json").read_text())
    pairs = {(note["image_id"], note["category_id"]) for note in notes["annotations"]}
    truth = {
        category["name"]: np.array([(p["id"], category["id"]) in pairs for p in notes["images"]])
        for category in notes["categories"]
    }
    model = ns.load_model(BACKBONE)
    files = [DATA / "coco/images" / photo["file_name"] for photo in notes["images"]]
    bank = ns.name_discovered(model, ns.learn_dictionary(model, files, seed=seed), files)
    hits, lines = [], []
    for concept, scores in zip(
        bank, bank.scores(ns.capture(model, files).activations).T, strict=True
    ):
        areas = {k: auc(scores, has).value for k, has in truth.items() if has.sum() >= 10}
        if matched := [k for k, area in areas.items() if area >= 0.8]:
            best = concept.details.get("candidates", [])[:3]
            terms = ", ".join([*matched, *(SYNONYMS.get(k, k) for k in matched)])
            hits.append(any(is_among(term, terms) for term in best))
            lines.append(f"  {concept.name}: {best} for {matched}, AUC {max(areas.values()):.2f}")
    return "\n".join([f"{sum(hits)} of {len(hits)} have their category among three names", *lines])


@cache
def fashion_task():
    _, model, (data,), _ = next(sound_models.fashion(np.random.default_rng(0)))
    return model, data


def fashion(seed):
    result = ns.audit(*fashion_task(), names=False, seed=seed, show_progress=False)
    return rules_text(result)


def imagenet(seed):
    model, data = ns.load_model("hf:microsoft/resnet-50"), DATA / "imagenet-classes"
    result = ns.audit(model, data, DATA / "dtd", seed=seed, show_progress=False)
    added = sum(concept.source == "dictionary" for concept in result.bank)
    return f"{added} factors added; {rules_text(result)}"


def ace(seed):
    """ACE's three clusters that matter most for zebra: how many of their patches are striped?"""
    model, classes = ns.load_model(BACKBONE), DATA / "imagenet-classes"
    textures, lines = ns.learn_concepts(model, DATA / "dtd"), []
    for title, data in ("five classes", classes), ("zebras alone", classes / "n02391049_zebra"):
        bank = ns.discover_concepts(model, data, seed=seed)
        for row in ns.rank_clusters(bank).query("target == 'zebra'").head(3).itertuples():
            odds = textures.log_odds({bank[row.concept].tap: bank[row.concept].examples})
            striped = np.mean(odds.argmax(1) == textures.names.index("striped"))
            lines.append(f"{title}: effect {row.effect:.1f}, {striped:.0%} striped")
    return "; ".join(lines)


def timing(seed):
    """The pass alone, and the pass with discovery, with no cache."""
    model, photos = ns.load_model(BACKBONE), sorted((DATA / "coco/images").iterdir())[:200]
    ns.learn_dictionary(model, photos[:16])  # Imports, and the first call of each kernel.
    os.environ["NEUROSYM_CACHE_GB"], seconds = "0", []
    for call in ns.capture, partial(ns.learn_dictionary, seed=seed):
        start = time.process_time()
        call(model, photos)
        seconds.append(time.process_time() - start)
    del os.environ["NEUROSYM_CACHE_GB"]
    return f"pass {seconds[0]:.1f} s; discovery adds {seconds[1] / seconds[0] - 1:.0%}"


def naming(seed):
    """By the clock, with the model on disk, on Linux: first with an empty cache, and then again."""
    model, photos = ns.load_model(BACKBONE), sorted((DATA / "coco/images").iterdir())
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CACHE_HOME=folder):
        bank, seconds = ns.learn_dictionary(model, photos, seed=seed), []
        for _ in range(2):
            start = time.perf_counter()
            ns.name_discovered(model, bank, photos)
            seconds.append(time.perf_counter() - start)
    return f"{len(bank)} factors in {seconds[0]:.0f} s, and then in {seconds[1]:.0f} s"


PARTS = {
    "waterbirds": partial(waterbirds, 1),
    "waterbirds-biased": partial(waterbirds, 0),
    "bar": bar,
    "coco": coco,
    "fashion": fashion,
    "imagenet": imagenet,
    "ace": ace,
    "time": timing,
    "naming": naming,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 5], help="From, and below.")
    parser.add_argument("--no-names", action="store_true")
    options = parser.parse_args()
    os.environ["NEUROSYM_NAMES"] = "0" if options.no_names else "1"
    for part in options.parts:
        for seed in range(*options.seeds):
            print(f"{part}, seed {seed}: {PARTS[part](seed)}", flush=True)
