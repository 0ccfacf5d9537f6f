"""Concepts with no examples: clusters of superpixels, ranked by TCAV (Ghorbani et al. 2019)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from neurosym.concepts.detection import Observed
from neurosym.concepts.evidence.cautions import twins
from neurosym.concepts.evidence.permutation import permutation_test, shuffles_for
from neurosym.concepts.evidence.sensitivity import class_gradients
from neurosym.concepts.method import Materials, Method
from neurosym.concepts.methods.dictionary import in_turns
from neurosym.concepts.methods.superpixels import superpixels
from neurosym.concepts.methods.whole_pictures import picture_detectors
from neurosym.concepts.patches import SHOWN_PATCHES, Patch
from neurosym.core import stats
from neurosym.core.arrays import Array, Floats, Ints, unit
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.arguments import Data, Model
from neurosym.data.samples import Samples, load_inputs
from neurosym.network.capture import Captured, capture, pooled, resolve
from neurosym.network.classes import match_classes, name_outputs
from neurosym.network.tasks import check_classifier
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace

RESOLUTIONS = 5, 15, 50
PATCHES_A_RESOLUTION = 5
ALPHA = 0.05
CORE = 0.6
"""The share of a cluster, nearest its centre, that is kept. The rest are outliers."""
_FEWEST_PICTURES, _MOST_PICTURES, _MOST_CLASSES = 4, 3000, 50


@dataclass(frozen=True, eq=False)
class _Patches:
    regions: list[Patch]
    pictures: Ints
    """Which of the captured pictures each is from."""
    activations: Floats


def discover_concepts(
    model: Model,
    data: Data,
    layer: str | None = None,
    *,
    clusters: int | None = None,
    patches: int | None = None,
    resolutions: Sequence[int] = RESOLUTIONS,
    seed: int = 0,
) -> ConceptBank:
    """Find the recurring parts of pictures, as concepts `cluster_1`, `cluster_2` and so on.

    They are numbered by their largest effect on any class, and their detectors and thresholds are
    for whole pictures. `patches` bounds the work; by default it follows the pictures' size, and
    `clusters` follows it.
    `rank_clusters` tabulates the effects, `patch_photos` shows a cluster, and `bank.rename`
    names it.
    """
    if (clusters is not None and clusters < 2) or not resolutions or min(resolutions) < 2:
        raise InputError("Discovery needs 2 or more clusters, and resolutions of 2 or more.")
    samples = data.captured.samples if isinstance(data, Observed) else load_inputs(data)
    network = trace(data.network if isinstance(data, Observed) else model, samples)
    check_classifier(network)
    example, rng = network.example, np.random.default_rng(seed)
    if not isinstance(example, Tensor) or example.ndim != 4 or example.shape[1] not in (1, 3):
        raise InputError("Concepts are discovered in pictures only. For this data, give examples.")
    tap = resolve(network, layer)
    chosen = np.sort(rng.permutation(len(samples))[:_MOST_PICTURES])
    whole = capture(network, samples.take(chosen), [tap], "Reading the data")
    classes, members = _classes(network, whole)
    size = _patch_size(network, example, tap)
    budget = patches or int(np.clip(1500 * 112**2 / np.prod(size), 600, 8000))
    pictures = in_turns(whole.samples, rng)[
        : max(1, budget // (PATCHES_A_RESOLUTION * len(resolutions)))
    ]
    cut = _read_patches(network, whole.samples, pictures, tap, size, resolutions, rng)
    labels, typical = _cluster(cut, clusters or np.clip(len(cut.regions) // 150, 25, 50), seed)

    blank = Concept("", tap, cut.activations[0], 0.0, source="ACE", threshold_from="data")
    blank = replace(blank, model=network.digest(network.layer(tap.layer)))
    table = whole.activations[tap]
    found = picture_detectors(blank, cut.activations, cut.pictures, labels, table, seed)
    gradients = class_gradients(network, whole.samples, members, [tap])[tap]
    concepts = []
    for at in _distinct(found, table):
        own = cut.activations[labels[:, at] == 1]
        pattern = own.mean(0) - cut.activations[labels[:, at] == 0].mean(0)
        holds = table[cut.pictures[typical[at]]] @ found[at].weights >= found[at].threshold
        shown = [
            {"sample": whole.samples.names[cut.pictures[row]], **cut.regions[row].to_json()}
            for row in typical[at][holds][:SHOWN_PATCHES]
        ]
        tests = _tcav(cut.activations, labels[:, at], pattern, gradients, labels.shape[1], seed)
        details = {
            "examples": len(own),
            "patches": shown,
            "tcav": [
                {"target": classes[k], **test} for k, test in zip(gradients, tests, strict=True)
            ],
        }
        concepts.append(replace(found[at], details=details))
    concepts.sort(key=lambda c: -max(test["effect"] for test in c.details["tcav"]))
    return ConceptBank(tuple(replace(c, name=f"cluster_{at + 1}") for at, c in enumerate(concepts)))


def rank_clusters(bank: ConceptBank) -> pd.DataFrame:
    """For each class, the discovered concepts by their effect on its logit, largest first."""
    rows = [{"concept": c.name, **test} for c in bank for test in c.details.get("tcav", ())]
    if not rows:
        raise InputError("The bank has no discovered concepts.")
    frame = pd.DataFrame(rows)
    frame["significant"] = stats.holm(frame["p_value"].to_numpy()) < ALPHA
    return frame.sort_values(["target", "effect"], ascending=[True, False], ignore_index=True)


def _classes(network: Traced, whole: Captured) -> tuple[dict[int, str], dict[int, Ints]]:
    """The names of the commonest classes, and a few pictures of each."""
    outputs, names = whole.logits.argmax(1), None
    if (labels := whole.samples.labels) is not None:
        order = whole.samples.class_order
        matching = match_classes(labels, outputs, whole.logits.shape[1], network.classes, order)
        outputs, names = matching.targets, matching.names
    found, counts = np.unique(outputs[outputs >= 0], return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
    found = found[common[counts[common] >= counts.max() / (np.inf if names else 10)]]
    names = names or dict(zip(found, map(str, name_outputs(found, network.classes)), strict=True))
    return names, {int(k): np.flatnonzero(outputs == k)[:16] for k in found}


def _patch_size(network: Traced, example: Tensor, tap: Tap) -> tuple[int, ...]:
    """Half the size of a large picture, where the model takes that: patches are small anyway."""
    full = tuple(example.shape[2:])
    if min(full) < 160:
        return full
    half = example[:, :, ::2, ::2]
    try:
        fits = pooled(network, half, [tap])[1].shape[1] == network.layer(tap.layer).shape[0]
    except (RuntimeError, ValueError, AssertionError):
        fits = False
    return tuple(half.shape[2:]) if fits else full


def _read_patches(
    network: Traced,
    samples: Samples,
    pictures: Ints,
    tap: Tap,
    size: Sequence[int],
    resolutions: Sequence[int],
    rng: np.random.Generator,
) -> _Patches:
    first = [network.prepare(samples[int(at)]).float().cpu() for at in pictures[:16]]
    fill = torch.stack([picture.mean((1, 2)) for picture in first]).mean(0)
    regions, owners, parts = [], [], []
    with step("Cutting pictures into patches", len(pictures)) as advance:
        for at in pictures:
            picture = network.prepare(samples[int(at)]).cpu()
            chosen = [
                found[index]
                for found in superpixels(picture, resolutions)
                for index in rng.permutation(len(found))[:PATCHES_A_RESOLUTION]
            ]
            batch = network.collate([patch.cut(picture, fill, size) for patch in chosen])
            parts.append(to_numpy(pooled(network, batch, [tap])[1]))
            regions += chosen
            owners += [at] * len(chosen)
            advance(1)
    return _Patches(regions, np.array(owners), np.concatenate(parts))


def _cluster(cut: _Patches, clusters: int, seed: int) -> tuple[Floats, list[Array]]:
    """(patches, clusters) of 1, 0 and NaN for outliers; and each one's patches, a picture once."""
    from sklearn.cluster import KMeans  # Slow to import, and most audits discover nothing.

    count = min(clusters, len(np.unique(cut.activations, axis=0)) // 10)
    columns, typical = [], []
    if count >= 2:
        means = KMeans(count, n_init=3, random_state=seed % 2**32).fit(cut.activations)
        distances = means.transform(cut.activations).min(1)
        for cluster in range(count):
            rows = np.flatnonzero(means.labels_ == cluster)
            core = rows[np.argsort(distances[rows], kind="stable")][: round(CORE * len(rows))]
            firsts = np.sort(np.unique(cut.pictures[core], return_index=True)[1])
            if len(firsts) >= _FEWEST_PICTURES:
                column = np.zeros(len(distances))
                column[rows], column[core] = np.nan, 1
                columns.append(column)
                typical.append(core[firsts])
    if not columns:
        raise InputError(
            f"No part recurs in {_FEWEST_PICTURES} of the {len(set(cut.pictures))} pictures that "
            "were cut up. Give more pictures, or more patches."
        )
    return np.column_stack(columns), typical


def _distinct(concepts: Sequence[Concept], table: Floats) -> list[int]:
    """Of clusters that mark the same pictures, such as sky and ground, the clearest one."""
    holds = np.column_stack([table @ c.weights >= c.threshold for c in concepts])
    parted = np.array([c.levels is not None for c in concepts])
    # Opposites both stay: either may be the thing itself, and the other only its absence.
    agree = (holds[:, :, None] == holds[:, None]).mean(0) > 0.5
    alike = twins(holds.astype(float)) & agree & np.outer(parted, parted)
    clarity = [c.evidence.auc.value if c.evidence.auc else 0 for c in concepts]
    kept: list[int] = []
    for at in np.argsort(-np.nan_to_num(clarity), kind="stable"):
        if not alike[at, kept].any():
            kept.append(int(at))
    return kept


def _tcav(
    activations: Floats,
    labels: Floats,
    pattern: Floats,
    gradients: dict[int, Floats],
    clusters: int,
    seed: int,
) -> list[dict[str, float]]:
    """One cluster against a sample of the other patches, for each class."""
    rng = np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(np.flatnonzero(labels == m))[:100] for m in (1, 0)])
    means = np.stack([table.mean(0) for table in gradients.values()], axis=1)
    shuffles = shuffles_for(clusters * len(gradients), ALPHA)
    test = permutation_test(activations[rows] @ means, labels[rows] == 1, shuffles, seed)
    return [
        {
            "effect": float(table.mean(0) @ pattern),
            "score": float((table @ unit(pattern) > 0).mean()),
            "p_value": float(p_value),
        }
        for table, p_value in zip(gradients.values(), test.p_value, strict=True)
    ]


def _clusters(given: Materials) -> ConceptBank:
    return discover_concepts(given.network, given.samples, given.tap.layer, seed=given.seed)


METHODS = {"ace": Method(_clusters, named=False)}
