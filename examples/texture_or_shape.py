"""Does a classifier go by texture or by shape?

Each cue-conflict picture (Geirhos et al. 2019) has the shape of one class and the texture of
another, and is named `<shape><n>-<texture><m>`. Both are learnt as concepts. The question is not
which can be read from the layer, but which one's removal changes the predictions.

    python examples/texture_or_shape.py [--model timm:resnet18.a1_in1k] [--figure evidence.png]
"""

import argparse
import os
import re
from pathlib import Path

import pandas as pd

import neurosym as ns
from neurosym.report.concept_figures import evidence_figure, save_figure

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--model", default="timm:resnet18.a1_in1k")
parser.add_argument("--figure", type=Path)
options = parser.parse_args()

folder = Path(os.environ.get("NEUROSYM_DATA", "../shared/data")) / "cue-conflict"
photos = sorted(photo for photo in folder.glob("*/*") if "-" in photo.stem)
cues = pd.DataFrame(
    [re.findall(r"[a-z]+", photo.stem) for photo in photos], columns=["shape", "texture"]
)
examples = photos, pd.get_dummies(cues, prefix_sep=": ")

model = ns.load_model(options.model)
bank = ns.assess(model, ns.learn_concepts(model, examples), photos, examples=examples)
if options.figure:
    save_figure(evidence_figure(bank), options.figure)

table = bank.to_frame().assign(
    cue=[name.split(":")[0] for name in bank.names],
    effect=[concept.evidence.measures["effect"].value for concept in bank],
    random=[concept.evidence.measures["random_effect"].value for concept in bank],
)
summary = table.groupby("cue").agg(
    concepts=("concept", "size"),
    readable=("readable", "sum"),
    used=("used", "sum"),
    auc=("auc", "mean"),
    effect=("effect", "mean"),
    random=("random", "mean"),
)
summary["completeness"] = [
    ns.completeness(model, bank.select(names), photos).score.value
    for _, names in table.groupby("cue")["concept"]
]
print(summary.round(2).to_string())

gap = summary.loc["texture", "used"] - summary.loc["shape", "used"]
leaning = "neither clearly" if abs(gap) < 4 else "texture" if gap > 0 else "shape"
print(f"\nThis model goes by {leaning}.")
