"""The concept methods side by side, on one model and one split of the data."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from neurosym.bottleneck.fit import fit_bottleneck
from neurosym.bottleneck.model import ConceptBottleneck
from neurosym.comparison.result import MERGED, Comparison
from neurosym.comparison.scoring import Entry, merge, score
from neurosym.comparison.trial import CHOOSE, FIT, TEST, FittingPart, Trial, prepare, read_truth
from neurosym.concepts.methods import cav
from neurosym.concepts.methods.ace import discover_concepts
from neurosym.concepts.methods.from_words import concepts_from_words
from neurosym.concepts.methods.net2vec import net2vec
from neurosym.concepts.methods.neuron_ranking import rank_neurons
from neurosym.concepts.methods.probes import probe
from neurosym.concepts.methods.topics import complete_concepts
from neurosym.core import progress
from neurosym.core.arrays import unit
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError, unknown
from neurosym.data.examples import Examples, load_examples
from neurosym.data.masks import load_masks
from neurosym.data.samples import Samples, load_inputs
from neurosym.data.words import load_words
from neurosym.linear.detectors import FITTERS
from neurosym.network.capture import resolve
from neurosym.network.grids import has_grid
from neurosym.network.image_text import as_image_text
from neurosym.network.traced import to_numpy
from neurosym.network.tracing import trace
from neurosym.units.dissection import dissect_layer


@dataclass(frozen=True)
class Given:
    """The options that only some methods take."""

    mask_classes: Any
    words: Sequence[str] | None
    image_text: Any


Method = Callable[[FittingPart, Given], ConceptBank]
"""Where one does not apply, it raises an `InputError` that says why."""


def _examples(fitting: FittingPart) -> Examples:
    if fitting.examples is None:
        raise InputError("It needs concept examples, or the truth.")
    return fitting.examples


def _labelled(fitting: FittingPart) -> tuple[Samples, pd.DataFrame]:
    examples = _examples(fitting)
    return examples.sets[0], pd.DataFrame(examples.marks, columns=list(examples.names))


def _as_learnt(bank: ConceptBank, fitting: FittingPart) -> ConceptBank:
    """Sets of examples are not of the data's kind, so thresholds are calibrated as a CAV's are."""
    if _examples(fitting).labelled:
        return bank
    return ConceptBank(tuple(replace(concept, threshold_from="examples") for concept in bank))


def _words(given: Given) -> Sequence[str]:
    if given.words is None:
        raise InputError("It needs words.")
    return given.words


def _map_layer(fitting: FittingPart) -> str | None:
    """The compared layer if it has a map, and else the method's own default."""
    layer = fitting.network.layer(fitting.tap.layer)
    return layer.name if has_grid(fitting.network, layer) else None


def _cavs(method: str, fitting: FittingPart, _: Given) -> ConceptBank:
    network, layer = fitting.network, fitting.tap.layer
    return cav.learn_concepts(network, _examples(fitting), layer, method=method, seed=fitting.seed)


def _probes(fitting: FittingPart, _: Given) -> ConceptBank:
    found = probe(fitting.network, *_labelled(fitting), fitting.tap.layer, seed=fitting.seed)
    return _as_learnt(found.bank, fitting)


def _elastic_net(fitting: FittingPart, _: Given) -> ConceptBank:
    inputs, table = _labelled(fitting)
    rank = partial(
        rank_neurons, fitting.network, inputs, layer=fitting.tap.layer, seed=fitting.seed
    )
    banks = (rank(table[[name]]).bank for name in table)
    return _as_learnt(sum(banks, ConceptBank(())), fitting)


def _net2vec(fitting: FittingPart, given: Given) -> ConceptBank:
    if fitting.masks is None:
        raise InputError("It needs masks.")
    inputs = fitting.network, fitting.samples, fitting.masks, _map_layer(fitting)
    return net2vec(*inputs, mask_classes=given.mask_classes, seed=fitting.seed).bank


def _units(fitting: FittingPart, given: Given) -> ConceptBank:
    """For each concept, the unit with the best IoU among those that dissection names after it."""
    if fitting.masks is None and fitting.examples is None:
        raise InputError("It needs masks, concept examples or the truth.")
    inputs: tuple[Samples, Any, str | None] = fitting.samples, fitting.masks, _map_layer(fitting)
    if fitting.masks is None:
        inputs = *_labelled(fitting), fitting.tap.layer
    found = dissect_layer(
        fitting.network,
        *inputs,
        max_length=1,
        ablation="none",
        colours=False,
        mask_classes=given.mask_classes,
        seed=fitting.seed,
    )
    ranked = found.table[found.table["iou"] > 0].sort_values("iou", ascending=False, kind="stable")
    best: dict[str, int] = {}
    for formula, index in zip(ranked["formula"], ranked["unit"], strict=True):
        if formula.is_Symbol:
            best.setdefault(formula.name, index)
    bank = found.bank(best.values())
    bank = bank.rename(dict(zip(bank.names, best, strict=True)))
    return bank if fitting.masks is not None else _as_learnt(bank, fitting)


def _bottleneck(training: str, fitting: FittingPart, _: Given) -> ConceptBank:
    if not _examples(fitting).labelled:
        raise InputError("It needs a table of concepts for samples of the task, not sets.")
    fit = partial(fit_bottleneck, training=training, layer=fitting.tap, seed=fitting.seed)
    return _detectors(fit(fitting.network, *_labelled(fitting)), fitting)


def _label_free(fitting: FittingPart, given: Given) -> ConceptBank:
    fit = partial(fit_bottleneck, image_text=given.image_text, layer=fitting.tap, seed=fitting.seed)
    return _detectors(fit(fitting.network, fitting.samples, list(_words(given))), fitting)


def _detectors(model: ConceptBottleneck, fitting: FittingPart) -> ConceptBank:
    """A bottleneck's concept layer is linear in the frozen layer, so it is a bank for the model."""
    weights, biases = to_numpy(model.detectors.weight), to_numpy(model.detectors.bias)
    digest = fitting.network.digest(fitting.network.layer(fitting.tap.layer))
    return ConceptBank(
        tuple(
            Concept(
                concept.name,
                fitting.tap,
                weight,
                -float(bias),
                direction=unit(weight),
                source=concept.source,
                model=digest,
                threshold_from="labels",
                evidence=concept.evidence,
            )
            for concept, weight, bias in zip(model.bank, weights, biases, strict=True)
        )
    )


def _from_words(fitting: FittingPart, given: Given) -> ConceptBank:
    inputs = fitting.network, fitting.samples, _words(given), fitting.tap.layer
    return concepts_from_words(*inputs, image_text=given.image_text, seed=fitting.seed)


def _ace(fitting: FittingPart, _: Given) -> ConceptBank:
    return discover_concepts(fitting.network, fitting.samples, fitting.tap.layer, seed=fitting.seed)


def _complete(fitting: FittingPart, _: Given) -> ConceptBank:
    """As many concepts as the other methods have to learn."""
    count = min(fitting.count or 8, len(fitting.samples) // 4)
    network, layer = fitting.network, fitting.tap.layer
    return complete_concepts(network, fitting.samples, count, layer, seed=fitting.seed)


METHODS: dict[str, Method] = {
    **{method: partial(_cavs, method) for method in FITTERS},
    "probe": _probes,
    "elastic-net": _elastic_net,
    "bottleneck": partial(_bottleneck, "sequential"),
    "joint-bottleneck": partial(_bottleneck, "joint"),
    "net2vec": _net2vec,
    "units": _units,
    "words": _from_words,
    "label-free": _label_free,
    "ace": _ace,
    "complete": _complete,
}
_NAMELESS = "ace", "complete"


def compare(
    model: Any,
    data: Any,
    examples: Any = None,
    *,
    truth: Any = None,
    negatives: Any = None,
    masks: Any = None,
    mask_classes: Any = None,
    words: Any = None,
    image_text: Any = None,
    layer: str | None = None,
    methods: Sequence[str] | None = None,
    seeds: int = 3,
    keep_together: str | None = None,
    seed: int = 0,
    show_progress: bool = True,
) -> Comparison:
    """Run each of `METHODS` that applies, score them all alike, and merge the best detectors.

    `examples` and `negatives` are as for `learn_concepts`, and `masks` of the data as for
    `dissect`. `truth` is a table of the data's own concepts; with no `examples`, its fitting part
    serves as those. Each method is fitted with as many `seeds`, which gives its stability.
    """
    asked = [methods] if isinstance(methods, str) else methods
    for name in asked or ():
        if name not in METHODS:
            raise unknown("method", name, METHODS)
    if seeds < 1:
        raise InputError(f"A comparison needs 1 seed or more, not {seeds}.")
    with progress.shown(show_progress):
        samples = load_inputs(data)
        load_masks(masks, samples, mask_classes)  # A wrong path is an error, not a method left out.
        if words is not None:
            words, image_text = load_words(words), as_image_text(image_text)
        if truth is not None:
            folder = isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir()
            truth = read_truth(truth, samples, by_position=not folder)
        loaded = None if examples is None else load_examples(examples, negatives, samples)
        network = trace(model, samples)
        trial = prepare(
            network, samples, resolve(network, layer), loaded, truth, keep_together, seed
        )

        fittings = [trial.fitting(masks, seed + run, whole=run == 0) for run in range(seeds)]
        given, notes = Given(mask_classes, words, image_text), list(trial.notes)
        entries, left_out = {}, {}
        for name in (name for name in METHODS if not asked or name in asked):
            try:
                entries[name] = _enter(name, fittings, given, notes)
            except InputError as error:
                left_out[name] = str(error)
        if not entries:
            reasons = "".join(f"\n  {name}: {reason}" for name, reason in left_out.items())
            raise InputError(f"No method applies.{reasons}")
        return _judge(trial, entries, left_out, notes, seed)


def _enter(name: str, fittings: Sequence[FittingPart], given: Given, notes: list[str]) -> Entry:
    """Fit a method on each fitting part. The first fit is the one that is timed and scored."""
    with progress.step(f"Trying {name}", len(fittings)) as advance, progress.hidden():
        banks: list[ConceptBank] = []
        seconds = []
        for fitting in fittings:
            start = time.process_time()
            try:
                if not len(bank := METHODS[name](fitting, given)):
                    raise InputError("It found no concept.")
            except InputError as error:
                if not banks:
                    raise
                notes.append(
                    f"On two thirds of the samples {name} fails, so it is unstable. {error}"
                )
                bank = ConceptBank(())
            banks.append(bank)
            seconds.append(time.process_time() - start)
            advance(1)
    return Entry(banks[0], name not in _NAMELESS, tuple(banks[1:]), seconds[0])


def _judge(
    trial: Trial, entries: dict[str, Entry], left_out: dict[str, str], notes: list[str], seed: int
) -> Comparison:
    trial = trial.reading(tap for entry in entries.values() for tap in entry.bank.taps)
    scored = {}
    with progress.step("Scoring the methods", len(entries) + 1) as advance, progress.hidden():
        for name, entry in entries.items():
            scored[name] = score(trial, entry, seed)
            advance(1)
        scored[MERGED] = score(trial, Entry(merge(trial, entries, scored, seed), True), seed)
    each = {name: result.concepts for name, result in scored.items()}
    parts = {"fit": FIT, "choose": CHOOSE, "test": TEST}
    return Comparison(
        pd.DataFrame({"method": name, **result.row} for name, result in scored.items()),
        pd.concat(each, names=["method"]).reset_index(0).reset_index(drop=True),
        {name: result.bank for name, result in scored.items()},
        {name: result.theory for name, result in scored.items()},
        left_out,
        {name: int((trial.part == part).sum()) for name, part in parts.items()},
        tuple(dict.fromkeys(notes)),
    )
