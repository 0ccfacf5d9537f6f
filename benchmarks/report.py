"""What `report.html` costs beside a cold audit, in CPU seconds, and how large it is.

python benchmarks/report.py scenes --samples 2500 25000
python benchmarks/report.py photos --model timm:resnet18.a1_in1k
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import neurosym as ns
from neurosym.data.examples import load_examples
from neurosym.data.samples import load_inputs
from neurosym.data.scenes import draw_scenes
from neurosym.demo.model import TRAINING_BIAS, TRAINING_SCENES, train_model
from neurosym.report.page import audit_page

DATA = Path(os.environ.get("NEUROSYM_DATA", "../shared/data"))


def measure(name, model, data, examples, **options):
    """Audit with an empty cache, then write the page twice."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        start = time.process_time()
        audit = ns.audit(model, data, examples, show_progress=False, **options)
        audited = time.process_time()
        page = audit_page(audit.subject()).html
        cold = time.process_time()
        audit_page(audit.subject())
        warm = time.process_time()
    print(
        f"{name}, {len(audit.facts):,} samples: audit {audited - start:.1f} s, page "
        f"{cold - audited:.1f} s ({(cold - audited) / (cold - start):.0%} of both), "
        f"again {warm - cold:.1f} s, {len(page.encode()) / 1e6:.1f} MB",
        flush=True,
    )


def scenes(sizes):
    model = train_model(draw_scenes(TRAINING_SCENES, 0, TRAINING_BIAS, shortcut="snow"), 0)
    shown = draw_scenes(1200, 2, shortcut=None)
    for size in sizes:
        drawn = draw_scenes(size, 1, 0.9, shortcut="snow")
        data, examples = (drawn.tensor(), drawn.labels), (shown.tensor(), shown.concepts)
        measure("scenes", model, data, examples, kb="trains")


def photos(spec, every):
    def some(samples):
        return samples.take(range(0, len(samples), every))

    textures = load_examples(DATA / "dtd")
    examples = dict(zip(textures.names, map(some, textures.sets), strict=True))
    measure(spec, ns.load_model(spec), some(load_inputs(DATA / "imagenet-classes")), examples)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["scenes", "photos"])
    parser.add_argument("--samples", type=int, nargs="+", default=[2500])
    parser.add_argument("--model", default="timm:resnet18.a1_in1k")
    parser.add_argument("--every", type=int, default=1, help="use one photo in so many")
    given = parser.parse_args()
    scenes(given.samples) if given.work == "scenes" else photos(given.model, given.every)
