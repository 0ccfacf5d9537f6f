"""From clusters of patches to detectors that work on whole pictures.

A network sees an enlarged patch on grey quite differently from the same thing in a scene. So each
detector also learns from whole pictures, labelled by whether they have a patch in the cluster.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from neurosym.concepts.evidence.readability import readability
from neurosym.concepts.methods.cav import fit_concepts, spaced
from neurosym.core.arrays import Bools, Floats, Ints, unit
from neurosym.core.bank import Concept
from neurosym.linear.detectors import FOLDS, balanced
from neurosym.linear.logistic import fit_logistic
from neurosym.linear.mixture import Mixture, fit_mixture
from neurosym.linear.ridge import Ridge

_PENALTY = 3e-3
"""Strong, since a picture may show the concept in a patch that was not sampled."""
_PICTURES_A_CHANNEL, _REFITS, _SHARPENING_PENALTY = 4, 10, 0.01


def picture_detectors(
    blank: Concept, patches: Floats, owners: Ints, labels: Floats, pictures: Floats, seed: int
) -> list[Concept]:
    """`blank` with a detector, threshold and readability for each column of the patches' `labels`.

    `owners` gives each patch's row in `pictures`. All pictures help to set the thresholds.
    """
    seen, owner = np.unique(owners, return_inverse=True)
    best = np.zeros((len(seen), labels.shape[1]))
    np.maximum.at(best, owner, np.nan_to_num(labels, nan=0.5))
    shown = np.where(best == 0.5, np.nan, best)
    fold = np.random.default_rng(seed).permutation(len(seen)) % FOLDS

    def problems(table: Floats, folds: Ints) -> Floats:
        left_out = (np.where(folds[:, None] == k, np.nan, table) for k in range(FOLDS))
        return np.hstack([table, *left_out])

    # The patches count for less once there are enough pictures to pin the detector down.
    share = 1 / (1 + (len(seen) / patches.shape[1]) ** 2)
    by_patch, by_picture = problems(labels, fold[owner]), problems(shown, fold)
    coefficients, intercepts = fit_logistic(
        np.vstack([patches, pictures[seen]]),
        np.vstack([by_patch, by_picture]),
        np.vstack([share * balanced(by_patch), (1 - share) * balanced(by_picture)]),
        _PENALTY,
    )
    scores = (pictures[seen] @ coefficients + intercepts).reshape(len(seen), FOLDS + 1, -1)
    held_out = scores[np.arange(len(seen)), fold + 1]
    concepts = []
    for at, column in enumerate(shown.T):
        weights, known = coefficients[:, at].astype(np.float32), np.isfinite(column)
        evidence = readability(held_out[known, at], column[known] == 1)
        concept = replace(blank, weights=weights, direction=unit(weights), evidence=evidence)
        own, others = patches[labels[:, at] == 1], patches[labels[:, at] == 0]
        concept = replace(concept, examples=spaced(own), pattern=own.mean(0) - others.mean(0))
        concepts.append(with_threshold(concept, pictures @ weights, seen[column == 1]))
    if len(pictures) < _PICTURES_A_CHANNEL * pictures.shape[1]:
        return concepts
    return _sharpened(concepts, pictures, seen, shown)


def _sharpened(
    concepts: list[Concept], pictures: Floats, seen: Ints, shown: Floats
) -> list[Concept]:
    """Refit each detector to its own verdicts, again and again, which sheds the labels' noise.

    The new one is kept if it parts the pictures cleanly and still picks out the cluster's own.
    """
    ridge = Ridge(pictures, penalty=_SHARPENING_PENALTY / pictures.shape[1])

    def settled(start: Bools, column: Floats) -> Bools | None:
        present: Floats = start.astype(float)
        for _ in range(_REFITS):
            scores = pictures @ ridge.fit(present[:, None])[0][:, 0]
            fit = fit_mixture(scores.astype(float), np.zeros(len(start), np.int64), present)
            if np.abs(fit.posterior - present).sum() < 1:
                break
            present = fit.posterior
        holds = fit.posterior > 0.5
        inside, outside = (
            holds[seen[column == label]].sum() / max((column == label).sum(), 1) for label in (1, 0)
        )
        kept = fit.gain > 5 * fit.overlap and inside >= 0.6 and inside - outside >= 0.25
        return holds if kept and min(holds.sum(), (~holds).sum()) >= FOLDS else None

    sharp = {}
    for at, concept in enumerate(concepts):
        scores = pictures @ concept.weights
        # A cluster may take in a look-alike, such as snow and pale stone. Try its core first.
        for cut in np.median(scores[seen[shown[:, at] == 1]]), concept.threshold:
            if (holds := settled(scores >= cut, shown[:, at])) is not None:
                sharp[at] = holds
                break
    if not sharp:
        return concepts
    labels = np.column_stack(list(sharp.values())).astype(float)
    names = list(map(str, sharp))
    for at, new in zip(sharp, fit_concepts(pictures, labels, names, concepts[0].tap), strict=True):
        known = np.isfinite(shown[:, at])
        concepts[at] = replace(
            new,
            threshold_from="data",
            source=concepts[at].source,
            model=concepts[at].model,
            evidence=readability(pictures[seen[known]] @ new.weights, shown[known, at] == 1),
            pattern=None,
        )
    return concepts


def with_threshold(concept: Concept, scores: Floats, showing: Ints) -> Concept:
    """Between two groups of scores if the upper has the cluster's pictures; else below those."""
    strata = np.zeros(len(scores), np.int64)
    starts = (scores > cut for cut in np.quantile(scores, [0.2, 0.4, 0.6, 0.8, 0.9]))
    fits = (fit_mixture(scores, strata, start.astype(float)) for start in starts if start.any())

    def plausible(fit: Mixture) -> bool:
        return fit.gain > 0 and (scores[showing] >= fit.threshold).mean() >= 0.7

    if fit := max(filter(plausible, fits), key=lambda fit: fit.gain, default=None):
        levels = fit.absent, fit.present
        return replace(concept, threshold=fit.threshold, scale=fit.scale, levels=levels)
    threshold = float(np.quantile(scores[showing], 0.1))
    return replace(concept, threshold=threshold, scale=float(scores.std()) / 2 or 1.0)
