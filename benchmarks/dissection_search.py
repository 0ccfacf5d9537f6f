"""The formula search against the published approach: a beam over pycocotools run lengths.

Both get the same active pixels, a beam of 10 and formulas of up to 3 concepts, on one thread, with
nothing held out. The IoU of our formula is checked on the run lengths too. The published search
is slow, so it gets only the first few units (--compared).

    python benchmarks/dissection_search.py [--images 2000] [--concepts 200] [--units 48] [--seed 0]
"""

import argparse
import time

import numpy as np
import sympy
import torch
from pycocotools import mask as rle
from torch.nn.functional import avg_pool2d, interpolate

from neurosym.data.masks import MaskSource
from neurosym.data.samples import Samples
from neurosym.units.formulas import fit_formulas
from neurosym.units.labelling import label_pixels
from neurosym.units.search import FormulaSearch

SIDE, CELLS, BEAM, LENGTH = 112, 7, 10, 3


def draw_ellipses(images, concepts, rng):
    """For each image, {concept: ellipse}: about 10 that overlap, with a long tail of rare ones."""
    chances = 1 / (np.arange(concepts) + 5)
    return [
        {
            int(concept): (*rng.uniform(0, SIDE, 2), *rng.uniform(6, 45, 2))
            for concept in rng.choice(concepts, rng.integers(6, 15), False, chances / chances.sum())
        }
        for _ in range(images)
    ]


def paint(y, x, height, width):
    along = np.arange(SIDE)
    return ((along[:, None] - y) / height) ** 2 < 1 - ((along - x) / width) ** 2


def stacked(scenes, concept):
    masks = np.zeros((len(scenes), SIDE, SIDE), bool)
    for mask, scene in zip(masks, scenes, strict=True):
        if concept in scene:
            mask[:] = paint(*scene[concept])
    return masks


def noisy_unit(scenes, concepts, rng):
    """(images, 7, 7): a unit that follows two concepts, avoids a third, and is noisy."""
    a, b, c = (stacked(scenes, k) for k in rng.integers(0, [concepts, concepts, 10]))
    cells = avg_pool2d(torch.from_numpy((a | b) & ~c).float(), SIDE // CELLS).numpy()
    return np.maximum(cells + rng.normal(0, 0.3, cells.shape), 0).astype(np.float32)


def encode(masks):
    """All images as one tall mask, as the published code keeps them. Runs go along the rows."""
    return rle.encode(masks.reshape(-1, SIDE).view(np.uint8).T)


def iou(a, b):
    both = int(rle.area(rle.merge([a, b], intersect=True)))
    return both / (int(rle.area(a)) + int(rle.area(b)) - both)


def published_search(unit, masks, inverses):
    """Mu and Andreas (2020). Each formula's mask is kept, where their code builds it again."""
    scored = [(iou(unit, mask), (c,), mask) for c, mask in enumerate(masks)]
    touching = [formula[0] for score, formula, _ in scored if score > 0]
    beam = sorted(scored, key=lambda entry: -entry[0])[:BEAM]
    for _ in range(LENGTH - 1):
        grown = {formula: (score, formula, mask) for score, formula, mask in beam}
        for _, formula, mask in beam:
            for c in touching:
                for step, other in ("or", masks[c]), ("and", masks[c]), ("and not", inverses[c]):
                    merged = rle.merge([mask, other], intersect=step != "or")
                    longer = (*formula, step, c)
                    grown[longer] = iou(unit, merged), longer, merged
        beam = sorted(grown.values(), key=lambda entry: -entry[0])[:BEAM]
    return beam[0][0]


def formula_mask(formula, masks, inverses):
    if formula.is_Symbol:
        return masks[int(formula.name)]
    if isinstance(formula, sympy.Not):
        return inverses[int(formula.args[0].name)]
    parts = [formula_mask(part, masks, inverses) for part in formula.args]
    return rle.merge(parts, intersect=isinstance(formula, sympy.And))


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"images": 2000, "concepts": 200, "units": 48, "compared": 6, "seed": 0}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    torch.set_num_threads(1)
    rng = np.random.default_rng(options.seed)
    scenes = draw_ellipses(options.images, options.concepts, rng)
    maps = np.stack([noisy_unit(scenes, options.concepts, rng) for _ in range(options.units)])

    source = MaskSource(
        tuple(map(str, range(options.concepts))),
        lambda at, _: {str(concept): paint(*shape) for concept, shape in scenes[at].items()},
    )
    samples, nothing = Samples.of(scenes), np.zeros(len(scenes), bool)
    (labelling, _), preparing = timed(lambda: label_pixels(samples, [source], (SIDE, SIDE)))
    search = FormulaSearch.plan(labelling.patterns, LENGTH, BEAM, min_gain=0)
    fit_formulas(maps[:1], labelling, search, nothing, None)  # Loads the compiled kernels.
    ours, seconds = timed(lambda: fit_formulas(maps, labelling, search, nothing, None))
    print(f"{len(labelling.patterns.stratum):,} patterns, prepared once in {preparing:.1f} s")

    masks, inverses = [], []
    for concept in range(options.concepts):
        masks.append(encode(dense := stacked(scenes, concept)))
        inverses.append(encode(~dense))
    times = []
    print("unit  published IoU  our IoU  ours on run lengths")
    for row in ours[: options.compared].itertuples():
        grid = torch.from_numpy(maps[row.unit]).double()[:, None]
        unit = encode(interpolate(grid, SIDE, mode="bilinear").numpy() >= row.threshold)
        theirs, spent = timed(lambda unit=unit: published_search(unit, masks, inverses))
        checked = iou(unit, formula_mask(row.formula, masks, inverses))
        print(f"{row.unit:4}{theirs:15.6f}{row.iou:9.6f}{checked:21.6f}")
        times.append(spent)
    print(
        f"A unit: published {np.mean(times):.2f} s, ours {1000 * seconds / len(maps):.1f} ms, "
        f"{np.mean(times) * len(maps) / seconds:.0f} times as fast"
    )


if __name__ == "__main__":
    main()
