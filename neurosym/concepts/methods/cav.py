"""Concept activation vectors from examples (Kim et al. 2018)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from neurosym.concepts.activations import read_examples
from neurosym.concepts.evidence import cautions
from neurosym.concepts.evidence.notes import with_cautions, with_detail
from neurosym.concepts.evidence.patterns import contrasts
from neurosym.concepts.evidence.readability import FEWEST_EXAMPLES, readability
from neurosym.concepts.evidence.use import Contrast, UseTest, contrast_noise
from neurosym.concepts.method import Materials, Method
from neurosym.concepts.reading import annotated
from neurosym.concepts.word_lists import sentence_layer, with_words
from neurosym.core.arrays import Floats, evenly, unit
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.data.arguments import ConceptExamples, Data, Model
from neurosym.data.examples import Examples, load_examples
from neurosym.linear.detectors import FITTERS, balanced, cross_fit, fitter, platt
from neurosym.network.capture import resolve
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace

KEPT_EXAMPLES = 48
SMALL_SET = 40
UNREADABLE = "unreadable"
"""The entry of a concept's details that names the examples that were left out."""


def learn_concepts(
    model: Model,
    examples: ConceptExamples,
    layer: str | None = None,
    *,
    negatives: Data | None = None,
    pooling: str = "mean",
    method: str | None = None,
    seed: int = 0,
) -> ConceptBank:
    """Learn a detector and a direction for each concept, at one layer.

    `examples` is a folder with a subfolder for each concept, `{name: inputs}`, a manifest with a
    yes-or-no column for each concept, or `(inputs, DataFrame)`. Where concepts come as sets, each
    is learnt against the others and against `negatives`. `method` is `logistic`, `ridge`,
    `difference` or `positives`; by default the first, or `ridge` for sets of fewer than 40
    examples on average.

    Under a linear head, where it takes no further pass, use is tested too, on the examples
    themselves. `assess` tests it on the data that matters, at any layer.
    """
    fitter(method or "logistic")
    loaded = load_examples(examples, negatives)
    network = trace(model, loaded.sets[0])
    bank, loaded, table = learn_untested(network, loaded, layer, pooling, method, seed)
    (tap,) = bank.taps
    if network.layer(tap.layer) != network.head_layer or (loaded.labels == 1).all():
        return bank
    test, noise = UseTest(network, table, None, seed), contrast_noise(table, seed)
    weights, scores = contrasts(table, loaded.labels, loaded.labelled), bank.scores({tap: table})
    each = zip(bank, scores.T, (bank.log_odds_of(scores) >= 0).T, weights, strict=True)
    return ConceptBank(tuple(test(c, s, held, Contrast(w, table, noise)) for c, s, held, w in each))


def learn_untested(
    network: Traced,
    loaded: Examples,
    layer: str | None,
    pooling: str = "mean",
    method: str | None = None,
    seed: int = 0,
) -> tuple[ConceptBank, Examples, Floats]:
    """The bank before any test of use, the examples that could be read, and their activations."""
    small = not loaded.labelled and (loaded.labels == 1).sum(0).mean() < SMALL_SET
    method = method or ("ridge" if small else "logistic")
    layer = layer or (sentence_layer(network) if loaded.words else None)
    tap = resolve(network, Tap(network.layer(layer).name, pooling))
    tables, loaded = read_examples(network, loaded, [tap])
    table, digest = tables[tap], network.digest(network.layer(tap.layer))
    bank = fit_concepts(
        table, loaded.labels, loaded.names, tap, loaded.labelled, digest, seed, method=method
    )
    bank = with_detail(with_words(bank, loaded.words), UNREADABLE, loaded.unreadable)
    if loaded.labelled:
        bank = annotated(bank, loaded.sets[0], loaded.labels[: len(loaded.sets[0])])
    return bank, loaded, table


def fit_concepts(
    activations: Floats,
    labels: Floats,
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
    _check_counts(labels, names, needs_negatives=method != "positives")
    coefficients, held_out = cross_fit(fitter(method), activations, labels, seed)
    weights = np.isfinite(labels).astype(float) if labelled else balanced(labels)
    thresholds, scales = platt(held_out, labels, weights)
    patterns = (contrasts(activations, labels, labelled) @ activations).astype(np.float32)
    alike = cautions.twins(labels) | (not labelled and cautions.mixed_up(held_out, labels))

    concepts = []
    for at, name in enumerate(names):
        known = np.isfinite(labels[:, at])
        score, present = held_out[known, at], labels[known, at] == 1
        detector = coefficients[:, at].astype(np.float32)
        concept = Concept(
            name,
            tap,
            detector,
            float(thresholds[at]),
            float(scales[at]),
            direction=unit(detector),
            examples=None if labelled else spaced(activations[labels[:, at] == 1]),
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


def spaced(rows: Floats) -> Floats:
    """The few examples that a concept keeps."""
    return evenly(rows, KEPT_EXAMPLES)


def _check_counts(labels: Floats, names: Sequence[str], needs_negatives: bool) -> None:
    for name, present, absent in zip(
        names, (labels == 1).sum(0), (labels == 0).sum(0), strict=True
    ):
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


def _learn_with(method: str, given: Materials) -> ConceptBank:
    examples, layer = given.need_examples(), given.tap.layer
    return learn_concepts(given.network, examples, layer, method=method, seed=given.seed)


METHODS = {name: Method(partial(_learn_with, name)) for name in FITTERS}
