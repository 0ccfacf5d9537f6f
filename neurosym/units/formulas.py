"""Formulas for a set of units: chosen on some samples, scored on the rest, beside a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy.sparse import sparray
from scipy.special import betainc
from scipy.stats import false_discovery_control

from neurosym.core.arrays import Bools, Floats, Ints, unpack
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.units.kernels import count_active, evaluate, measure, resizing
from neurosym.units.patterns import Labelling, label_samples
from neurosym.units.search import FormulaSearch, to_sympy

TOP = 0.005
FEWEST_ACTIVE = 40
"""A unit with no map is given this many active samples by default, as 0.5% is often a handful."""
HOLDOUT = 1 / 3
ROTATIONS = 128
WEAK_IOU, STRONG_IOU = 0.04, 0.5
FEWEST_SAMPLES = 3
"""A verdict needs the unit to be active in this many held-out samples."""
LEAST_SUPPORT = 2
"""A detector's whole overlap is this many times its largest in one sample: one photo is luck."""
FALSE_DISCOVERIES = 0.05
"""The most that units with no tie to their formula are expected to make up among the findings."""
DETECTOR, WEAK, UNEXPLAINED, UNTESTED, CONSTANT = VERDICTS = (
    "detector",
    "weak",
    "unexplained",
    "untested",
    "constant",
)


def find_formulas(
    activations: ArrayLike,
    table: ArrayLike | sparray,
    names: Sequence[str],
    *,
    max_length: int = 3,
    beam: int = 10,
    exact: int | None = None,
    min_gain: float = 0.01,
    top: float | None = None,
    holdout: float | ArrayLike = HOLDOUT,
    groups: ArrayLike | None = None,
    rotations: int = ROTATIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """A formula for each unit that has one value a sample, over the samples' concept labels.

    `activations` is (samples, units), real or Boolean. `table` is (samples, concepts), dense or
    sparse, with NaN where a concept is unlabelled. Samples with one value in `groups`, such as a
    patient's, are held out together. The other options and the columns are those of `dissect`.
    """
    values = np.asarray(activations, np.float32)
    labelling = label_samples(table, names)
    if values.ndim != 2 or len(values) != len(labelling.index):
        raise InputError(
            f"Activations of shape {values.shape} do not fit {len(labelling.index)} rows of labels."
        )
    search = FormulaSearch.plan(labelling.patterns, max_length, beam, exact, min_gain)
    if groups is not None and np.shape(groups) != (len(values),):
        raise InputError(f"`groups` needs one value for each of the {len(values)} samples.")
    codes = None if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    held_out = split(len(values), holdout, seed, codes)
    turned = random_directions(values.shape[1], rotations, seed) @ values.T
    maps = np.vstack([values.T, turned])[:, :, None, None]
    found = fit_formulas(maps, labelling, search, held_out, top, codes)
    return judge(found[: values.shape[1]], found[values.shape[1] :])


def split(samples: int, holdout: float | ArrayLike, seed: int, groups: Ints | None = None) -> Bools:
    """Which samples are held out: a random share of the `groups`, or those of a given mask."""
    if np.ndim(holdout):
        held = np.asarray(holdout)
        if held.shape != (samples,) or held.dtype != bool or held.all():
            raise InputError(f"`holdout` must be {samples} Booleans, some of them false.")
        return held
    share = float(np.asarray(holdout))
    if not 0 <= share < 1:
        raise InputError(f"`holdout` is a share from 0 to below 1, not {share}.")
    distinct, member = np.unique(np.arange(samples) if groups is None else groups, False, True)
    count = max(int(share * len(distinct)), groups is not None and share > 0 and len(distinct) > 1)
    return (np.random.default_rng(seed).permutation(len(distinct)) < count)[member]


def random_directions(channels: int, count: int, seed: int) -> Floats:
    """(count, channels): units of a randomly rotated layer, which are uniform on the sphere."""
    normal = np.random.default_rng([seed, 1]).standard_normal((count, channels), np.float32)
    directions: Floats = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    return directions


def active_from(values: Floats, top: float | None = None) -> float:
    """The least value at which a unit is active, from its (samples, h, w) maps.

    Ties at the `top` share are active. The unit's floor, such as a zero after ReLU, never is, so a
    constant unit gets infinity.
    """
    if top is None:
        top = TOP if values[0].size > 1 else max(TOP, min(0.25, FEWEST_ACTIVE / len(values)))
    if not 0 < top < 1:
        raise InputError(f"`top` is a share between 0 and 1, not {top}.")
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise InputError("There is NaN or infinity in the activations.")
    rank = values.size - max(1, int(np.ceil(round(top * values.size, 6))))
    cut = float(np.partition(values, rank, axis=None)[rank])
    return cut if cut > low else float(np.nextafter(low, np.inf)) if high > low else np.inf


def fit_formulas(
    maps: Floats,
    labelling: Labelling,
    search: FormulaSearch,
    held_out: Bools,
    top: float | None,
    groups: Ints | None = None,
) -> pd.DataFrame:
    """A row for each of (units, samples, h, w). With nothing held out, all samples are scored."""
    sizes = np.stack([labelling.counts(~held_out), labelling.counts(held_out)])
    part = held_out.astype(np.int64)
    patterns, each = np.arange(sizes.shape[1]), np.arange(len(part))
    (_, _, h, w), (_, height, width) = maps.shape, labelling.index.shape
    axes = *resizing(h, height), *resizing(w, width)
    scored, at = (held_out, 1) if held_out.any() else (~held_out, 0)
    member = np.unique((each if groups is None else groups)[scored], return_inverse=True)[1]

    def fit(unit: int) -> dict[str, Any]:
        values, hits = np.ascontiguousarray(maps[unit]), np.zeros_like(sizes)
        threshold = active_from(values, top)
        count_active(values, threshold, axes, labelling.index, part, patterns, hits)
        choosing, testing = np.stack([sizes, hits], axis=2)
        chain, p_value = search.best(choosing), 1.0
        counts, by_sample = np.full((3, 3), np.nan), np.zeros((len(part), 3), np.int64)
        if chain is not None:
            counts[:2] = [measure(chain, labelling.patterns, w) for w in (choosing, testing)]
            holds, labelled = unpack(
                np.stack(evaluate(chain, labelling.patterns)[:2]), len(patterns)
            ).T
            column = np.where(labelled, holds, 2)  # The formula is false, true, or unlabelled.
            count_active(values, threshold, axes, labelling.index, each, column, by_sample)
            share = sizes[at, holds].sum() / max(1, sizes[at, labelled].sum())
            p_value = _p_value(by_sample[scored, :2], share, member)
        counts[2] = counts[0] + counts[1]
        both, size, active = counts.T
        with np.errstate(invalid="ignore"):
            iou, precision, recall = both / (size + active - both), both / active, both / size
            support = both[at] / by_sample[scored, 1].max()
        return {
            "unit": unit,
            "formula": None if chain is None else to_sympy(chain, labelling.names),
            "iou": iou[at],
            "iou_fit": iou[0],
            "iou_all": iou[2],
            "precision": precision[at],
            "recall": recall[at],
            "support": support,
            "p_value": p_value,
            "samples": int((values.max(axis=(1, 2))[scored].astype(float) >= threshold).sum()),
            "threshold": threshold,
        }

    rows = []
    threads = ThreadPoolExecutor(torch.get_num_threads())
    with step("Searching for formulas", len(maps)) as advance:
        try:
            for row in threads.map(fit, range(len(maps))):
                rows.append(row)
                advance(1)
        finally:
            threads.shutdown(cancel_futures=True)
    frame = pd.DataFrame(rows)
    frame.attrs = {"exact_length": search.exact, "held_out": int(held_out.sum())}
    return frame


def _p_value(counts: Ints, share: float, member: Ints) -> float:
    """The chance of so precise a unit, were it unrelated to a formula that covers this `share`.

    `counts` is (samples, 2): its active positions outside the formula, and inside. Positions of
    one sample or group are far from independent, so each group that it is active in is one trial.
    """
    hits, active = np.bincount(member, counts[:, 1]), np.bincount(member, counts.sum(1))
    successes, trials = (hits[active > 0] / active[active > 0]).sum(), np.count_nonzero(active)
    return float(betainc(successes, trials - successes + 1, share)) if successes else 1.0


def baseline(values: ArrayLike) -> float:
    """The figure that 95% of rotated units stay under. One that has no figure counts as 0."""
    return float(np.quantile(np.nan_to_num(values), 0.95)) if np.size(values) else np.nan


def judge(units: pd.DataFrame, rotated: pd.DataFrame) -> pd.DataFrame:
    """Add `rotated_iou`, which 95% of rotated units stay under, and each unit's `verdict`.

    Each `p_value` is corrected for the number of units.
    """
    chance = baseline(rotated["iou"])
    iou, q_values = units["iou"].fillna(0), false_discovery_control(units["p_value"])
    real = (q_values < FALSE_DISCOVERIES) & (units["support"] >= LEAST_SUPPORT)
    unchecked = (units["samples"] < FEWEST_SAMPLES) | (not units.attrs["held_out"])
    verdict = np.select(
        [
            np.isinf(units["threshold"]),
            units["formula"].isna(),
            unchecked | units["iou"].isna(),
            iou < WEAK_IOU,
            ((iou > chance) | (iou >= STRONG_IOU)) & real,
        ],
        [CONSTANT, UNEXPLAINED, UNTESTED, UNEXPLAINED, DETECTOR],
        WEAK,
    )
    judged = units.assign(p_value=q_values)
    judged.insert(3, "rotated_iou", chance)
    judged.insert(4, "verdict", verdict)
    return judged
