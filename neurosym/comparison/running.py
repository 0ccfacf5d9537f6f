"""The concept methods side by side, on one model and one split of the data."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from neurosym.comparison.methods import METHODS
from neurosym.comparison.result import MERGED, Comparison
from neurosym.comparison.scoring import Entry, merge, score
from neurosym.comparison.trial import CHOOSE, FIT, TEST, ComparisonSplit, prepare, read_truth
from neurosym.concepts.method import Materials
from neurosym.core import progress
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, unknown
from neurosym.core.files import PathLike
from neurosym.data.arguments import ConceptExamples, Data, ImageTextModel, Masks, Model
from neurosym.data.examples import load_examples
from neurosym.data.masks import load_masks
from neurosym.data.samples import load_inputs
from neurosym.data.words import Words, load_words
from neurosym.network.capture import resolve
from neurosym.network.image_text import as_image_text
from neurosym.network.tasks import check_classifier
from neurosym.network.tracing import trace


def compare(
    model: Model,
    data: Data,
    examples: ConceptExamples | None = None,
    *,
    truth: pd.DataFrame | PathLike | None = None,
    negatives: Data | None = None,
    masks: Masks | None = None,
    mask_classes: PathLike | Sequence[str] | None = None,
    words: Words | None = None,
    image_text: ImageTextModel | None = None,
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
        listed = None if words is None else load_words(words)
        image_text = None if words is None else as_image_text(image_text)
        if truth is not None:
            folder = isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir()
            truth = read_truth(truth, samples, by_position=not folder)
        loaded = None if examples is None else load_examples(examples, negatives, samples)
        network = trace(model, samples)
        check_classifier(network)
        trial = prepare(
            network, samples, resolve(network, layer), loaded, truth, keep_together, seed
        )

        given = {"mask_classes": mask_classes, "words": listed, "image_text": image_text}
        fittings = [trial.fitting(masks, seed + run, run == 0, **given) for run in range(seeds)]
        notes = list(trial.notes)
        entries, left_out = {}, {}
        for name in (name for name in METHODS if not asked or name in asked):
            try:
                entries[name] = _enter(name, fittings, notes)
            except InputError as error:
                left_out[name] = str(error)
        if not entries:
            reasons = "".join(f"\n  {name}: {reason}" for name, reason in left_out.items())
            raise InputError(f"No method applies.{reasons}")
        return _judge(trial, entries, left_out, notes, seed)


def _enter(name: str, fittings: Sequence[Materials], notes: list[str]) -> Entry:
    """Fit a method on each fitting part. The first fit is the one that is timed and scored."""
    with progress.step(f"Trying {name}", len(fittings)) as advance, progress.hidden():
        banks: list[ConceptBank] = []
        seconds = []
        for fitting in fittings:
            start = time.process_time()
            try:
                if not len(bank := METHODS[name].learn(fitting)):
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
    return Entry(banks[0], METHODS[name].named, tuple(banks[1:]), seconds[0])


def _judge(
    trial: ComparisonSplit,
    entries: dict[str, Entry],
    left_out: dict[str, str],
    notes: list[str],
    seed: int,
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
