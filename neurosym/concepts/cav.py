"""Concept activation vectors from examples (Kim et al. 2018)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neurosym.concepts.linear import balanced, fit_logistic, platt
from neurosym.core import stats
from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept, ConceptBank, Evidence, Tap
from neurosym.core.errors import InputError
from neurosym.data.examples import Examples, load_examples
from neurosym.network.capture import capture_sets, resolve
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace

FOLDS = 5
FEWEST_EXAMPLES = 2
KEPT_EXAMPLES = 48
READABLE_AUC = 0.7


def learn_concepts(
    model: Any,
    examples: Any,
    layer: str | None = None,
    *,
    negatives: Any = None,
    pooling: str = "mean",
    seed: int = 0,
) -> ConceptBank:
    """Learn a detector and a direction for each concept, at one layer.

    `examples` is a folder with a subfolder for each concept, `{name: inputs}`, a manifest with a
    yes-or-no column for each concept, or `(inputs, DataFrame)`. Where concepts come as sets, each
    is learnt against the others and against `negatives`.
    """
    loaded = load_examples(examples, negatives)
    network = trace(model, loaded.sets[0])
    tap = resolve(network, Tap(network.layer(layer).name, pooling))
    activations, marks = read_examples(network, loaded, [tap])
    digest = network.digest(network.layer(tap.layer))
    return fit_concepts(activations[tap], marks, loaded.names, tap, loaded.labelled, digest, seed)


def read_examples(
    network: Traced, examples: Examples, taps: Sequence[Tap]
) -> tuple[dict[Tap, Floats], Floats]:
    """The readable examples' activations at each tap, and their marks."""
    captured = capture_sets(network, examples.sets, taps, "Reading concept examples")
    starts = np.cumsum([0, *map(len, examples.sets)])
    kept = np.concatenate(
        [start + part.kept for start, part in zip(starts, captured, strict=False)]
    )
    tables = {tap: np.concatenate([part.activations[tap] for part in captured]) for tap in taps}
    return tables, examples.marks[kept]


def fit_concepts(
    activations: Floats,
    marks: Floats,
    names: Sequence[str],
    tap: Tap,
    labelled: bool = True,
    model: str | None = None,
    seed: int = 0,
) -> ConceptBank:
    """Logistic CAVs from (samples, channels) and (samples, concepts) of 1, 0 and NaN.

    Each threshold and AUC comes from scores of examples that the fit left out.
    """
    _check_counts(marks, names)
    fold = np.column_stack([stats.folds(np.nan_to_num(m, nan=-1), FOLDS, seed) for m in marks.T])
    problems = np.hstack([marks, *(np.where(fold == k, np.nan, marks) for k in range(FOLDS))])
    coefficients, intercepts = fit_logistic(activations, problems, balanced(problems))
    scores = (activations @ coefficients + intercepts).reshape(len(marks), FOLDS + 1, len(names))
    held_out = (
        np.take_along_axis(scores, fold[:, None] + 1, axis=1)[:, 0] - intercepts[: len(names)]
    )
    weights = np.isfinite(marks).astype(float) if labelled else balanced(marks)
    thresholds, scales = platt(held_out, marks, weights)

    concepts = []
    for at, name in enumerate(names):
        known = np.isfinite(marks[:, at])
        score, present = held_out[known, at], marks[known, at] == 1
        detector = coefficients[:, at].copy()
        auc = stats.auc(score, present)
        concepts.append(
            Concept(
                name,
                tap,
                detector,
                float(thresholds[at]),
                float(scales[at]),
                direction=detector / max(float(np.linalg.norm(detector)), 1e-30),
                levels=(float(score[~present].mean()), float(score[present].mean())),
                examples=None if labelled else _spaced(activations[marks[:, at] == 1]),
                source="logistic CAV",
                model=model,
                threshold_from="labels" if labelled else "examples",
                evidence=Evidence(auc, readable=auc.value >= READABLE_AUC and auc.low > 0.5),
                details={"examples": int(present.sum())},
            )
        )
    return ConceptBank(tuple(concepts))


def _spaced(rows: Floats) -> Floats:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), KEPT_EXAMPLES)).astype(int)]


def _check_counts(marks: Floats, names: Sequence[str]) -> None:
    for name, present, absent in zip(names, (marks == 1).sum(0), (marks == 0).sum(0), strict=True):
        if present < FEWEST_EXAMPLES:
            raise InputError(
                f"Concept {name!r} has {present} usable examples. It needs {FEWEST_EXAMPLES} to be "
                "checked at all, and 20 or more to be learnt well."
            )
        if absent < FEWEST_EXAMPLES:
            raise InputError(
                f"Concept {name!r} has nothing to be told apart from. Add another concept, or give "
                "`negatives`: inputs that do not show it."
            )
