"""Bottlenecks from labels of concepts: independent, sequential and joint (Koh et al. 2020)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from torch import nn

from neurosym.bottleneck.detectors import Detectors, class_means, evidence_of
from neurosym.bottleneck.heads import HeadOptions
from neurosym.bottleneck.linear_heads import on_grid
from neurosym.bottleneck.model import ConceptBottleneck
from neurosym.bottleneck.training import Schedule, Trainer, TrainingData
from neurosym.core.arrays import Array, Floats
from neurosym.core.stats import folds
from neurosym.linear.fit import is_regression, strata

TRAININGS = ("sequential", "independent", "joint")
_NOISY = 0.05

Start = Callable[[TrainingData], tuple[ConceptBottleneck, Detectors]]
"""Fits detectors in closed form, and returns them in a model that has no head yet."""


def fit_supervised(
    start: Start,
    data: TrainingData,
    training: str,
    finetune: bool,
    options: HeadOptions,
    schedule: Schedule,
) -> ConceptBottleneck:
    """On a frozen backbone, only joint training needs gradient descent."""
    joint = training == "joint"
    if joint or finetune:
        model, held = _descend(start, data, joint, finetune, options, schedule)
        _, features, values, _ = model.read(data.samples)
    else:
        model, found = start(data)
        features, values = data.features, model.squash(found.log_odds)
        held = values, data.targets
    if not joint or options.kind != "linear" or options.residual:
        values = _filled(data) if training == "independent" else values
        model.fit_head(values, features, data.targets, options)
    elif options.boolean and model.classes and isinstance(model.head, nn.Linear):
        model.set_head(on_grid(model.head, values.round()), boolean=True)
    if model.classes:
        model.answer_rates = _answer_rates(model, data, *held)
    return model


def _answer_rates(
    model: ConceptBottleneck, data: TrainingData, detected: Floats, classes: Array
) -> Floats | None:
    """(classes, concepts), if the head does worse on the labels than on held-out detections."""
    by_labels = np.mean(model.decide(_filled(data)).argmax(1) == data.targets)
    if by_labels > np.mean(model.decide(detected).argmax(1) == classes) - _NOISY:
        return None
    first = np.unique(data.targets, return_index=True)[1]
    return class_means(data.labels, data.targets)[first].clip(0.02, 0.98)


def _filled(data: TrainingData) -> Floats:
    """The labels, with each gap filled by its class's mean."""
    classes = data.targets
    classes = np.zeros(len(classes), int) if is_regression(classes) else classes
    return np.where(np.isnan(data.labels), class_means(data.labels, classes), data.labels)


def _descend(
    start: Start,
    data: TrainingData,
    joint: bool,
    finetune: bool,
    options: HeadOptions,
    schedule: Schedule,
) -> tuple[ConceptBottleneck, tuple[Floats, Array]]:
    """The trained model, and the concepts and targets of samples that it was not trained on."""

    def begin(part: TrainingData) -> Trainer:
        model, found = start(part)
        if joint:
            linear = HeadOptions("linear", options.boolean, seed=options.seed)
            model.fit_head(model.squash(found.log_odds), part.features, part.targets, linear)
        return Trainer(model, found, part, schedule, joint, finetune, options.seed)

    held = folds(strata(data.targets), round(1 / schedule.validation), options.seed) == 1
    checking = data.take(np.flatnonzero(held))
    trainer = begin(data.take(np.flatnonzero(~held)))
    losses = trainer.until_best(checking)
    trainer.finish()
    detected = trainer.model.read(checking.samples).probabilities
    if not finetune:
        # Epochs on features are cheap, so run the best number again with no sample held out.
        trainer = begin(data)
        for number in range(int(np.argmin(losses))):
            trainer.epoch(number + 1)
        trainer.finish()
    trainer.model.evidence, trainer.model.losses = (
        evidence_of(detected, checking.labels),
        tuple(losses),
    )
    return trainer.model, (detected, checking.targets)
