"""From five class names and unlabelled photos to a model that explains each prediction by a rule.

ConceptNet and a small language model propose concepts. SigLIP finds them, and the classes, in the
training photos. What is left to run is a ResNet-18, linear detectors and a few rules. The folders'
names serve only to score the result.

    python examples/bottleneck_from_names.py
"""

import os
from pathlib import Path

import neurosym as ns

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))
CLASSES = ["zebra", "wild horse", "honeycomb", "waffle iron", "crossword puzzle"]


def photos(name):
    [folder] = (DATA / "imagenet-classes").glob(f"*_{name.replace(' ', '_')}")
    return sorted(folder.iterdir())


train = [photo for name in CLASSES for photo in photos(name)[:25]]
test = {photo: name for name in CLASSES for photo in photos(name)[25:40]}

candidates = ns.propose_concepts(
    CLASSES, conceptnet=DATA / "conceptnet/assertions_omcs100k.csv.gz", language_model=True
)
model = ns.fit_bottleneck("timm:resnet18.a1_in1k", train, candidates, head="rules", per_class=3)
print(model.concept_set, model.to_theory(), sep="\n\n", end="\n\n")

for reason in model.explain(list(test)[::15]):
    print(reason, reason.rule or "No rule fires, so the default decides.", sep="\n    ")

named = [name for name in CLASSES for _ in range(25)]
print(model.evaluate((list(test), list(test.values())), (train, named)), sep="\n")
