"""A combination of filters for each concept, beside the best single one (Fong and Vedaldi 2018)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from neurosym.concepts.method import Materials, Method
from neurosym.concepts.methods.cav import fit_concepts
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.core.progress import step
from neurosym.data.arguments import Data, Masks, Model
from neurosym.data.masks import MaskSource, load_masks
from neurosym.data.photos import as_photo, is_photo
from neurosym.data.samples import Samples, load_inputs
from neurosym.data.views import WHOLE, Box, View
from neurosym.linear.detectors import FOLDS
from neurosym.linear.logistic import fit_logistic
from neurosym.network.capture import allocate
from neurosym.network.cropping import box_finder
from neurosym.network.grids import as_grid, grid_layer
from neurosym.network.layers import Layer
from neurosym.network.memory import within_memory
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace

_MOST_CELLS = 40_000
_ACTIVE_SHARES = np.geomspace(0.002, 0.7, 12)


@dataclass(frozen=True, eq=False)
class Net2Vec:
    """Every figure is from the held-out quarter of the pictures."""

    table: pd.DataFrame
    """For each `concept`: the combination's `iou` beside the best `filter`'s `filter_iou`, and for
    telling whether a picture has it, `auc` beside `auc_filter`'s `filter_auc`."""
    weights: pd.DataFrame
    """Concepts by filters: the combinations that segment."""
    bank: ConceptBank
    """The combinations that classify, for concepts that some pictures have and some lack."""


def net2vec(
    model: Model,
    inputs: Data,
    masks: Masks,
    layer: str | None = None,
    *,
    mask_classes: PathLike | Sequence[str] | None = None,
    seed: int = 0,
) -> Net2Vec:
    """Learn each concept in `masks` (as for `dissect`) from a layer: by default the last map."""
    samples = load_inputs(inputs)
    network = trace(model, samples)
    read_at = network.layer(layer) if layer else grid_layer(network, network.layer())
    names, maps, cover = _read(network, samples, load_masks(masks, samples, mask_classes), read_at)
    rng = np.random.default_rng(seed)
    test = rng.permutation(len(maps)) % 4 == 0
    presence = np.where(np.isnan(cover).all(1), np.nan, (cover > 0).any(1))
    usable = ((presence[~test] == 1).sum(0) >= 2) & (presence[test] == 1).any(0)
    if not usable.any():
        raise InputError("No concept is in enough pictures to be both learnt and checked.")
    names, cover, presence = (
        np.array(names)[usable].tolist(),
        cover[..., usable],
        presence[:, usable],
    )
    cells = rng.permutation(np.flatnonzero(np.repeat(~test, maps.shape[1])))[:_MOST_CELLS]
    x, y = (table.reshape(-1, table.shape[2])[np.sort(cells)] for table in (maps, cover))
    weights, filters = _combine(x, y), _best_filters(x, y)
    fitted = x @ weights
    scores = np.stack([maps[at] @ weights for at in np.flatnonzero(test)])
    table = pd.DataFrame(
        {
            "concept": name,
            "pictures": int((presence[:, at] == 1).sum()),
            "iou": _iou(scores[..., at] >= _cut(fitted[:, at], y[:, at]), cover[test, :, at]),
            "filter": best,
            "filter_iou": _iou(
                maps[test, :, best] >= _cut(x[:, best], y[:, at]), cover[test, :, at]
            ),
        }
        for at, (name, best) in enumerate(zip(names, filters, strict=True))
    )
    bank, told = _classify(network, read_at, maps.mean(1), presence, names, test, seed)
    table = table.merge(told, how="left").sort_values("iou", ascending=False, ignore_index=True)
    return Net2Vec(table, pd.DataFrame(weights.T, names), bank)


@within_memory
def _read(
    network: Traced, samples: Samples, sources: Sequence[MaskSource], layer: Layer
) -> tuple[list[str], Floats, Floats]:
    """Names, (samples, cells, channels), and the share of each cell that each concept covers."""
    names = list(dict.fromkeys(name for source in sources for name in source.names))
    if not names:
        raise InputError("Net2Vec needs masks.")
    channels, rows, columns = as_grid(
        network, layer, network.read(network.example, [layer])[1][0]
    ).shape[1:]
    fine = -(-56 // min(rows, columns))
    photos = is_photo(samples[0])
    find_box: Callable[[tuple[int, int]], Box] = box_finder(network) if photos else lambda _: WHOLE
    maps, cover = (allocate((len(samples), rows * columns, n)) for n in (channels, len(names)))
    done, ones = 0, np.ones(fine, np.float32)

    def shares(mask: Bools) -> Floats:
        # Two products are several times as fast as a mean over two short axes.
        counts: Floats = (ones @ mask.reshape(rows, fine, -1)).reshape(-1, fine) @ ones
        return counts / fine**2

    with step("Reading maps and masks", len(samples)) as advance:
        for positions, batch in network.batches(samples, skipped={}):
            grids = to_numpy(
                as_grid(network, layer, network.read(batch, [layer])[1][0], batch).flatten(2).mT
            )
            for at, grid in zip(positions, grids, strict=True):
                size = as_photo(samples[at]).size if photos else None
                box = find_box(size) if size else WHOLE
                view = View(
                    samples.names[at], box, (rows * fine, columns * fine), size and size[::-1]
                )
                maps[done], cover[done] = grid, np.nan
                shown = shares(view.inside()) > 0.5
                for source in sources:
                    if (regions := source.read(at, view)) is None:
                        continue
                    void = regions.get(None)
                    known = shown if void is None else shares(view.inside() & ~void) > 0.5
                    for name in source.names:
                        found = shares(regions[name])[known] if name in regions else 0
                        column = cover[done, :, names.index(name)]
                        column[known] = np.fmax(column[known], found)
                done += 1
            advance(len(positions))
    return names, maps[:done], cover[:done]


def _combine(x: Floats, cover: Floats) -> Floats:
    """(channels, concepts). Covered and bare area are weighted half way to equal."""
    covered, bare = np.nan_to_num(cover), np.nan_to_num(1 - cover)
    covered, bare = (side / np.sqrt(side.sum(0).clip(1e-9)) for side in (covered, bare))
    weights = covered + bare
    return fit_logistic(x, covered / weights.clip(1e-30), weights / weights.sum(0).clip(1e-30))[0]


def _best_filters(x: Floats, cover: Floats) -> list[int]:
    known, area = np.isfinite(cover).astype(np.float32), np.nan_to_num(cover)
    best = np.zeros((x.shape[1], cover.shape[1]))
    for cuts in np.quantile(x[:: -(-len(x) // 5000)], 1 - _ACTIVE_SHARES, axis=0):
        active = (x > cuts).T.astype(np.float32)
        both = active @ area
        best = np.maximum(best, both / (active @ known + area.sum(0) - both).clip(1e-9))
    filters: list[int] = best.argmax(0).tolist()
    return filters


def _cut(scores: Floats, cover: Floats) -> float:
    """The threshold with the best IoU on these cells."""
    known = np.isfinite(cover)
    if not known.any():
        return np.inf
    order = np.argsort(-scores[known])
    ranked, both = scores[known][order], np.cumsum(cover[known][order])
    iou = both / (np.arange(1, len(order) + 1) + both[-1] - both)
    last_of_ties = np.append(ranked[1:] < ranked[:-1], True)
    return float(ranked[np.where(last_of_ties, iou, -1).argmax()])


def _iou(active: Bools, cover: Floats) -> float:
    both = np.nansum(cover[active])
    return float(both / ((active & np.isfinite(cover)).sum() + np.nansum(cover) - both))


def _classify(
    network: Traced,
    layer: Layer,
    x: Floats,
    labels: Floats,
    names: list[str],
    test: Bools,
    seed: int,
) -> tuple[ConceptBank, pd.DataFrame]:
    train = labels[~test]
    varied = np.flatnonzero(np.minimum((train == 1).sum(0), (train == 0).sum(0)) >= FOLDS)
    bank, rows = ConceptBank(()), []
    if len(varied):
        chosen, digest = [names[at] for at in varied], network.digest(layer)
        bank = fit_concepts(x[~test], train[:, varied], chosen, Tap(layer.name), True, digest, seed)
    ranks = rankdata(x[~test], axis=0)
    for concept, at in zip(bank, varied, strict=True):
        gaps = ranks[train[:, at] == 1].mean(0) - ranks[train[:, at] == 0].mean(0)
        best, shown = int(gaps.argmax()), test & np.isfinite(labels[:, at])
        both = x[shown] @ concept.weights, x[shown, best]
        together, alone = (stats.auc(scores, labels[shown, at] == 1).value for scores in both)
        rows.append((concept.name, together, best, alone))
    table = pd.DataFrame(rows, columns=["concept", "auc", "auc_filter", "filter_auc"])
    bank = ConceptBank(tuple(replace(concept, source="Net2Vec") for concept in bank))
    return bank, table.astype({"concept": str, "auc_filter": "Int64"})


def _combinations(given: Materials) -> ConceptBank:
    inputs = given.network, given.samples, given.need_masks(), given.map_layer
    return net2vec(*inputs, mask_classes=given.mask_classes, seed=given.seed).bank


METHODS = {"net2vec": Method(_combinations)}
