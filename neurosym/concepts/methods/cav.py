"""Concept activation vectors from examples (Kim et al. 2018)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurosym.concepts.evidence import cautions
from neurosym.concepts.evidence.notes import with_cautions, with_detail
from neurosym.concepts.evidence.patterns import contrasts
from neurosym.concepts.evidence.use import Contrast, UseTest, contrast_noise
from neurosym.concepts.reading import annotated
from neurosym.concepts.word_lists import sentence_layer, with_words
from neurosym.core import stats
from neurosym.core.arrays import Bools, Floats, evenly
from neurosym.core.bank import Concept, ConceptBank, Evidence, Tap
from neurosym.core.errors import InputError, unknown
from neurosym.data.examples import Examples, load_examples
from neurosym.linear.detectors import balanced, fit_logistic, fit_ridge, platt
from neurosym.network.capture import capture_sets, resolve
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace

FOLDS = 5
FEWEST_EXAMPLES = 2
KEPT_EXAMPLES = 48
READABLE_AUC = 0.7
SMALL_SET = 40
UNREADABLE = "unreadable"
"""The entry of a concept's details that names the examples that were left out."""

Fit = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""From activations and marks (samples, problems) to (channels, problems) and intercepts."""


def _logistic(activations: Floats, marks: Floats) -> tuple[Floats, Floats]:
    return fit_logistic(activations, marks, balanced(marks))


def _difference(activations: Floats, marks: Floats) -> tuple[Floats, Floats]:
    weights = balanced(marks)
    gaps = activations.T @ np.where(marks == 1, 2 * weights, -2 * weights)
    return gaps, -(activations.T @ weights * gaps).sum(0)


def _positives(activations: Floats, marks: Floats) -> tuple[Floats, Floats]:
    means = activations.T @ ((marks == 1) / (marks == 1).sum(0).clip(1))
    return means, -activations.mean(0) @ means


METHODS: dict[str, Fit] = {
    "logistic": _logistic,
    "ridge": fit_ridge,
    "difference": _difference,
    "positives": _positives,
}


def learn_concepts(
    model: Any,
    examples: Any,
    layer: str | None = None,
    *,
    negatives: Any = None,
    pooling: str = "mean",
    method: str | None = None,
    seed: int = 0,
) -> ConceptBank:
    """Learn a detector and a direction for each concept, at one layer.

    `examples` is a folder with a subfolder for each concept, `{name: inputs}`, a manifest with a
    yes-or-no column for each concept, or `(inputs, DataFrame)`. Where concepts come as sets, each
    is learnt against the others and against `negatives`. `method` is one of `METHODS`: by default
    `logistic`, or `ridge` for sets of fewer than 40 examples on average.

    Under a linear head, where it takes no further pass, use is tested too, on the examples
    themselves. `assess` tests it on the data that matters, at any layer.
    """
    fitter(method or "logistic")
    loaded = load_examples(examples, negatives)
    small = not loaded.labelled and (loaded.marks == 1).sum(0).mean() < SMALL_SET
    method = method or ("ridge" if small else "logistic")
    network = trace(model, loaded.sets[0])
    layer = layer or (sentence_layer(network) if loaded.words else None)
    tap = resolve(network, Tap(network.layer(layer).name, pooling))
    tables, loaded = read_examples(network, loaded, [tap])
    table, digest = tables[tap], network.digest(network.layer(tap.layer))
    bank = fit_concepts(
        table, loaded.marks, loaded.names, tap, loaded.labelled, digest, seed, method=method
    )
    bank = with_detail(with_words(bank, loaded.words), UNREADABLE, loaded.unreadable)
    if loaded.labelled:
        bank = annotated(bank, loaded.sets[0], loaded.marks[: len(loaded.sets[0])])
    if network.layer(tap.layer) != network.head_layer or (loaded.marks == 1).all():
        return bank
    test, noise = UseTest(network, table, None, seed), contrast_noise(table, seed)
    weights = contrasts(table, loaded.marks, loaded.labelled)
    each = zip(bank, (bank.log_odds(tables) >= 0).T, weights, strict=True)
    return ConceptBank(tuple(test(c, holds, Contrast(w, table, noise)) for c, holds, w in each))


def read_examples(
    network: Traced, examples: Examples, taps: Sequence[Tap]
) -> tuple[dict[Tap, Floats], Examples]:
    """The activations at each tap, and the examples without those that cannot be read."""
    captured = capture_sets(network, examples.sets, taps, "Reading concept examples")
    starts = np.cumsum([0, *map(len, examples.sets)])
    kept = np.concatenate(
        [start + part.kept for start, part in zip(starts, captured, strict=False)]
    )
    tables = {tap: np.concatenate([part.activations[tap] for part in captured]) for tap in taps}
    sets = tuple(part.samples for part in captured)
    files = [part.file(at) for part in examples.sets for at in range(len(part))]
    lost = np.setdiff1d(np.arange(len(files)), kept)
    unreadable = {
        concept: [file.name for at in lost[shown] if (file := files[at])]
        for concept, shown in zip(examples.names, examples.marks[lost].T == 1, strict=True)
    }
    return tables, replace(examples, sets=sets, marks=examples.marks[kept], unreadable=unreadable)


def fit_concepts(
    activations: Floats,
    marks: Floats,
    names: Sequence[str],
    tap: Tap,
    labelled: bool = True,
    model: str | None = None,
    seed: int = 0,
    *,
    method: str = "logistic",
) -> ConceptBank:
    """CAVs from (samples, channels) and (samples, concepts) of 1, 0 and NaN.

    Each threshold and AUC comes from scores of examples that the fit left out.
    """
    _check_counts(marks, names, needs_negatives=method != "positives")
    coefficients, held_out = cross_fit(fitter(method), activations, marks, seed)
    weights = np.isfinite(marks).astype(float) if labelled else balanced(marks)
    thresholds, scales = platt(held_out, marks, weights)
    patterns = (contrasts(activations, marks, labelled) @ activations).astype(np.float32)
    alike = cautions.twins(marks) | (not labelled and cautions.mixed_up(held_out, marks))

    concepts = []
    for at, name in enumerate(names):
        known = np.isfinite(marks[:, at])
        score, present = held_out[known, at], marks[known, at] == 1
        detector = coefficients[:, at].astype(np.float32)
        concept = Concept(
            name,
            tap,
            detector,
            float(thresholds[at]),
            float(scales[at]),
            direction=unit(detector),
            examples=None if labelled else spaced(activations[marks[:, at] == 1]),
            source=f"{method} CAV",
            model=model,
            details={"examples": int(present.sum())},
            pattern=patterns[at],
        )
        if present.all():
            scale = float(score.std()) / 2 or 1.0
            concept = replace(concept, threshold=float(np.quantile(score, 0.1)), scale=scale)
        else:
            concept = replace(
                concept,
                levels=(float(score[~present].mean()), float(score[present].mean())),
                threshold_from="labels" if labelled else "examples",
                evidence=readability(score, present),
            )
        found = (("confounded", names[other]) for other in np.flatnonzero(alike[at]).tolist())
        concepts.append(with_cautions(concept, (), found))
    return ConceptBank(tuple(concepts))


def cross_fit(
    fit: Fit, activations: Floats, marks: Floats, seed: int, folds: int = FOLDS
) -> tuple[Floats, Floats]:
    """Detectors from all samples, and (samples, concepts) scores from fits that left each out."""
    count = marks.shape[1]
    fold = np.column_stack([stats.folds(np.nan_to_num(m, nan=-1), folds, seed) for m in marks.T])
    problems = np.hstack([marks, *(np.where(fold == k, np.nan, marks) for k in range(folds))])
    coefficients, intercepts = fit(activations, problems)
    scores = (activations @ coefficients + intercepts).reshape(len(marks), folds + 1, count)
    held_out = np.take_along_axis(scores, fold[:, None] + 1, axis=1)[:, 0] - intercepts[:count]
    return coefficients[:, :count], held_out


def readability(scores: Floats, present: Bools) -> Evidence:
    """The verdict on held-out scores, beside the AUC that they reach on shuffled labels."""
    auc, pairs = stats.auc(scores, present), int(present.sum()) * int((~present).sum())
    half = min(0.5, stats.Z95 * ((len(present) + 1) / (12 * max(pairs, 1))) ** 0.5)
    chance = stats.Interval(0.5, 0.5 - half, 0.5 + half)
    readable = auc.value >= max(READABLE_AUC, chance.high) and auc.low > 0.5
    return Evidence(auc, readable, measures={"random_auc": chance})


def unit(vector: Floats) -> Floats:
    """The vector at length 1. A zero vector stays zero."""
    return vector / max(float(np.linalg.norm(vector)), 1e-30)


def spaced(rows: Floats) -> Floats:
    """The few examples that a concept keeps."""
    return evenly(rows, KEPT_EXAMPLES)


def fitter(method: str) -> Fit:
    """The named way to fit CAVs."""
    if method not in METHODS:
        raise unknown("CAV method", method, METHODS)
    return METHODS[method]


def _check_counts(marks: Floats, names: Sequence[str], needs_negatives: bool) -> None:
    for name, present, absent in zip(names, (marks == 1).sum(0), (marks == 0).sum(0), strict=True):
        if present < FEWEST_EXAMPLES:
            raise InputError(
                f"Concept {name!r} has {present} usable examples. It needs {FEWEST_EXAMPLES} to be "
                "checked at all, and 20 or more to be learnt well."
            )
        if absent < FEWEST_EXAMPLES and needs_negatives:
            raise InputError(
                f"Concept {name!r} has nothing to be told apart from. Add another concept, or give "
                "`negatives`: inputs that do not show it."
            )
