"""`fit_bottleneck`: one call for supervised, post-hoc and label-free bottlenecks."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from neurosym.bottleneck import detectors, label_free
from neurosym.bottleneck.concept_sets import ConceptSet, as_concept_set
from neurosym.bottleneck.detectors import Detectors
from neurosym.bottleneck.heads import HeadOptions
from neurosym.bottleneck.labels import (
    Groups,
    check_enough,
    checked_groups,
    encode,
    find_classes,
    read_labels,
)
from neurosym.bottleneck.linear_heads import PER_CLASS, as_module
from neurosym.bottleneck.model import ConceptBottleneck
from neurosym.bottleneck.post_hoc import from_bank
from neurosym.bottleneck.selection import select_concepts
from neurosym.bottleneck.supervised import TRAININGS, fit_supervised
from neurosym.bottleneck.training import Schedule, TrainingData
from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import check_bank
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError, unknown
from neurosym.core.files import PathLike
from neurosym.core.progress import step
from neurosym.data.arguments import Data, ImageTextModel, Model
from neurosym.data.samples import Samples, load_inputs, load_labelled
from neurosym.linear.fit import Linear
from neurosym.logic.knowledge.base import Kb
from neurosym.network.encoder import Encoder
from neurosym.network.tracing import trace

BottleneckConcepts = (
    pd.DataFrame | PathLike | ConceptBank | ConceptSet | Mapping[str, Sequence[str]] | Sequence[str]
)
"""Labels of concepts, a bank, or words. See `fit_bottleneck`."""


def fit_bottleneck(
    backbone: Model,
    data: Data,
    concepts: BottleneckConcepts | None = None,
    *,
    training: str = "sequential",
    head: str | None = None,
    boolean: bool = False,
    residual: bool = False,
    per_class: int = PER_CLASS,
    kb: Kb = None,
    groups: Groups = (),
    denoise: bool = True,
    finetune: bool = False,
    schedule: Schedule | None = None,
    layer: str | Tap | None = None,
    task: str | None = None,
    image_text: ImageTextModel | None = None,
    seed: int = 0,
) -> ConceptBottleneck:
    """A model that reads concepts from a copy of `backbone`, and decides from those alone.

    `backbone` is a classifier, read in front of its head, or a feature extractor. `concepts` is:

    - a table of labels whose rows match the data's by position, with gaps where unknown;
    - a `ConceptBank` that was learnt on this backbone;
    - words, `{class: words}` or a `ConceptSet`, which `image_text` finds in the photos. With
      classes named there, the photos need no labels either.

    `training` is `sequential`, `independent` or `joint`. `head` is `linear`, `sparse` (at most
    `per_class` concepts a class; the default without a table), `entropy` or `rules` (induced under
    `kb`). With `boolean` the head sees only whether each concept holds. `residual` adds a linear
    path around the concepts. `denoise` lets a concept's noisy labels borrow from their class, where
    the features do not show how they differ within it.
    """
    supervised = concepts is None or isinstance(concepts, pd.DataFrame | str | os.PathLike)
    bank = concepts if isinstance(concepts, ConceptBank) else None
    _check_training(training, supervised, finetune, schedule)
    samples = load_inputs(data)
    if samples.labels is None and isinstance(concepts, ConceptSet | dict):
        named = list(as_concept_set(concepts, ()).by_class)
        samples = replace(samples, labels=label_free.name_photos(samples, named, image_text))
    classes = find_classes(samples := load_labelled(samples), task)
    check_enough(samples, classes)
    kind = head or ("linear" if supervised else "sparse")
    options = HeadOptions(kind, boolean, residual, per_class, kb, seed).checked(classes)
    if supervised:
        labels = read_labels(concepts, samples)
        groups = checked_groups(
            [*labels.groups, *checked_groups(groups, labels.names)], labels.names
        )
    elif bank is None:
        candidates = as_concept_set(concepts, [str(label) for label in classes or ("",)])

    network = trace(backbone, samples)
    taps = [] if layer is None else [layer if isinstance(layer, Tap) else Tap(layer)]
    if bank is not None:
        if taps or not len(bank):
            raise InputError("Give a bank with concepts in it, and no `layer`: it names its own.")
        check_bank(network, bank)
        bank = settled(network, bank, samples)
        taps = list(bank.taps)
    encoder = Encoder.of(network, taps)
    features, kept = encoder.read(samples)
    check_enough(samples := samples.take(kept), classes)
    targets = encode(samples.labels, classes)

    def assemble(found: Detectors, source: str) -> ConceptBottleneck:
        units, exclusive = (
            as_module(Linear(found.weight, found.bias)),
            checked_groups(groups, found.names),
        )
        return ConceptBottleneck(
            encoder, units, found.names, classes, exclusive, found.evidence, source
        )

    def start(part: TrainingData) -> tuple[ConceptBottleneck, Detectors]:
        with step("Fitting the concept detectors"):
            found = detectors.from_labels(
                part.features, part.labels, labels.names, part.targets, denoise, seed
            )
        return assemble(found, "supervised"), found

    if supervised:
        data = TrainingData(samples, features, labels.table[kept], targets)
        return fit_supervised(start, data, training, finetune, options, schedule or Schedule())
    if bank is not None:
        found = from_bank(bank, features)
        model = assemble(found, "post-hoc")
    else:
        chosen = _shown(candidates, samples, classes, image_text, per_class)
        scores = label_free.similarities(samples, chosen.names, image_text)
        found = label_free.from_similarities(features, scores, chosen.names, targets, denoise)
        model = assemble(found := label_free.readable(found), "label-free")
        model.concept_set = chosen.only(found.names, "the backbone cannot see it")
    model.fit_head(model.squash(found.log_odds), features, targets, options)
    return model


def _check_training(training: str, supervised: bool, finetune: bool, schedule: object) -> None:
    if training not in TRAININGS:
        raise unknown("training", training, TRAININGS)
    if not supervised and (finetune or training != "sequential"):
        raise InputError("`training` and `finetune` need a table of concept labels.")
    if schedule is not None and not finetune and training != "joint":
        raise InputError(
            "A schedule applies to joint training and fine-tuning. Other fits have no epochs."
        )


def _shown(
    candidates: ConceptSet,
    samples: Samples,
    classes: Sequence[Hashable] | None,
    image_text: ImageTextModel | None,
    per_class: int,
) -> ConceptSet:
    """For regression, the low and the high half of the numbers stand in for classes."""
    labels = np.asarray(samples.labels)
    if classes is None:
        labels = np.where(labels > np.median(labels), "high", "low")
    return select_concepts(candidates, samples, labels, image_text, per_class)
