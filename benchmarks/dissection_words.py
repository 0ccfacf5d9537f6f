"""How often a classifier's output units get their own class name, from photos alone.

The photos' file names take no part. The peer is CLIP-Dissect's soft WPMI, on the same embeddings.
With --words N, the units are also named from the N commonest English words. With --coco, the marks
that `concepts_from_words` learns from are checked against COCO's labels instead.

    python benchmarks/dissection_words.py [--model timm:resnet50.a1_in1k] [--words N] [--coco]
"""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np
from scipy.special import logsumexp, softmax

import neurosym as ns
from neurosym.concepts.methods.from_words import words_shown
from neurosym.concepts.naming.vocabulary import embed_words
from neurosym.network.image_text import load_image_text

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))


def soft_wpmi(activations, cosines, temperature):
    """The best word for each unit, by its top 100 photos (Oikarinen and Weng 2023)."""
    given = softmax(temperature * cosines, axis=1)
    belongs = np.linspace(0.998, 0.97, 100)[:, None]
    tops = np.argsort(-activations.T, axis=1)[:, :100]
    scores = np.stack([np.log(1 + belongs * (given[top] - 1) + 1e-7).sum(0) for top in tops])
    return (scores - logsumexp(scores, axis=0)).argmax(1)


def check_marks():
    """On every third photo from the second; the thresholds were chosen on those from the first."""
    coco = json.loads((DATA / "coco/annotations/instances.json").read_text())
    photos = sorted(coco["images"], key=lambda photo: photo["file_name"])[1::3]
    pairs = {(note["image_id"], note["category_id"]) for note in coco["annotations"]}
    truth = np.array([[(p["id"], c["id"]) in pairs for c in coco["categories"]] for p in photos])
    files = [DATA / "coco/images" / photo["file_name"] for photo in photos]
    shown = words_shown(files, [category["name"] for category in coco["categories"]])
    common = truth.sum(0) >= 4
    shown, truth = shown[:, common], truth[:, common]
    both = (shown & truth).sum(0)
    print(
        f"{common.sum()} words, {len(files)} photos: mean F1 "
        f"{np.mean(2 * both / (shown.sum(0) + truth.sum(0))):.2f}, "
        f"precision {both.sum() / shown.sum():.2f}, recall {both.sum() / truth.sum():.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="timm:resnet50.a1_in1k")
    parser.add_argument("--words", type=int)
    parser.add_argument("--coco", action="store_true")
    options = parser.parse_args()
    if options.coco:
        check_marks()
        return
    index = json.loads((DATA / "vocab/imagenet_class_index.json").read_text())
    classes = np.array([index[str(k)][1] for k in range(1000)])
    photos = np.random.default_rng(0).permutation(sorted((DATA / "imagenet-1000").iterdir()))
    model, judge = ns.load_model(options.model), load_image_text()

    named = ns.name_units(model, photos, sorted(classes), "fc")
    within = np.mean([own in words for own, words in zip(classes, named["words"], strict=True)])
    print(
        f"own name first: {np.mean(named['words'].str[0] == classes):.1%}; among five: {within:.1%}"
    )
    logits = ns.capture(model, photos).logits
    cosines = judge.embed_images(photos) @ embed_words(judge, classes).T
    for temperature in 10, judge.scale:
        right = classes[soft_wpmi(logits, cosines, temperature)] == classes
        print(f"soft WPMI at a temperature of {temperature:.0f}: {right.mean():.1%}")

    if options.words:
        start = time.process_time()
        known = (DATA / "vocab/20k.txt").read_text().split()[: options.words]
        named = ns.name_units(model, photos, known, "fc")
        print(f"{len(known):,} words: {time.process_time() - start:.0f} CPU seconds")
        listed = [k for k, name in enumerate(classes) if name.lower() in known]
        first = np.mean([named["words"][k][0] == classes[k].lower() for k in listed])
        five = np.mean([classes[k].lower() in named["words"][k] for k in listed])
        print(f"{len(listed)} classes are in the list: first {first:.1%}; among five {five:.1%}")
        print(
            *(f"{classes[k]}: {', '.join(named['words'][k])}" for k in range(0, 1000, 50)), sep="\n"
        )


if __name__ == "__main__":
    main()
