"""Accuracy, beside the controls that show how much of it the concepts' meaning earns."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from neurosym.bottleneck.detectors import aucs
from neurosym.bottleneck.label_free import from_similarities, similarities
from neurosym.bottleneck.labels import encode, read_labels
from neurosym.bottleneck.linear_heads import fit_dense
from neurosym.bottleneck.stages import Reading, Stages
from neurosym.core import stats
from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError, listing
from neurosym.core.progress import step
from neurosym.core.stats import Interval
from neurosym.data.arguments import Data, ImageTextModel
from neurosym.data.samples import load_labelled
from neurosym.data.words import Words, load_words
from neurosym.display.bottleneck import evaluation_text

_DRAWS = 3


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Figures on held-out samples, with 95% intervals. Every control has a dense linear head."""

    metric: str
    """`accuracy`, or for regression `mean absolute error`."""
    samples: int
    concepts: int
    model: Interval
    rounded: Interval
    """The same head, given 0 or 1 for each concept."""
    boolean: Interval
    """A new head that was trained on 0 and 1."""
    random: Interval
    """The mean of three bottlenecks of as many random directions."""
    probe: Interval
    unrelated: Interval | None = None
    without_residual: Interval | None = None
    concept_auc: float | None = None
    """The mean over the concepts whose test labels vary."""

    @property
    def leakage(self) -> float:
        """What is lost when the head may know only whether each concept holds."""
        if self.metric == "accuracy":
            return self.model.value - max(self.rounded.value, self.boolean.value)
        return min(self.rounded.value, self.boolean.value) - self.model.value

    def summary(self) -> dict[str, Any]:
        """The figures as JSON values."""
        return {**asdict(self), "leakage": self.leakage}

    def __repr__(self) -> str:
        return evaluation_text(self.summary())


def evaluate(
    model: Stages,
    test: Data,
    train: Data,
    concepts: Any,
    unrelated: Words | None,
    image_text: ImageTextModel | None,
    seed: int,
) -> Evaluation:
    """See `Bottleneck.evaluate`."""
    samples = load_labelled(test)
    labels = None if concepts is None else read_labels(concepts, samples)
    listed = () if unrelated is None else load_words(unrelated)
    if 0 < len(listed) < len(model.names):
        raise InputError(f"The control needs {len(model.names)} unrelated words or more.")
    seen, held = model.read(load_labelled(train)), model.read(samples)
    taught, truth = (encode(part.samples.labels, model.classes) for part in (seen, held))
    classifying = model.classes is not None

    def graded(outputs: Floats) -> Floats:
        return outputs.argmax(1) == truth if classifying else np.abs(outputs[:, 0] - truth)

    def figure(values: Floats) -> Interval:
        return stats.proportion(values.sum(), len(values)) if classifying else stats.mean(values)

    def control(fitted_on: Floats, tested_on: Floats) -> Floats:
        head = fit_dense(fitted_on, taught, len(model.classes or "1"), seed)
        return graded(head(tested_on))

    own, rng = model.decide(held.probabilities), np.random.default_rng(seed)
    hard = [(part.probabilities >= 0.5).astype(np.float32) for part in (seen, held)]
    words = None
    if listed:
        chosen = rng.choice(listed, len(model.names), replace=False).tolist()
        scores = similarities(seen.samples, chosen, image_text)
        found = from_similarities(seen.features, scores, chosen, taught)
        words = control(expit(found.log_odds), expit(held.features @ found.weight + found.bias))
    with step("Fitting the leakage controls"):
        random = [control(*_random_concepts(seen, held, rng)) for _ in range(_DRAWS)]
        evaluation = Evaluation(
            "accuracy" if classifying else "mean absolute error",
            len(truth),
            len(model.names),
            model=figure(graded(own + held.residual)),
            rounded=figure(graded(model.decide(hard[1]) + held.residual)),
            boolean=figure(control(*hard)),
            random=figure(np.mean(random, axis=0)),
            probe=figure(control(seen.features, held.features)),
            unrelated=None if words is None else figure(words),
            without_residual=figure(graded(own)) if held.residual.any() else None,
        )
    if labels is None:
        return evaluation
    if not (shared := [name for name in labels.names if name in model.names]):
        raise InputError(f"None of {listing(labels.names)} is a concept of the model.")
    rows = np.isin(samples.rows, held.samples.rows)
    table = labels.table[rows][:, [labels.names.index(name) for name in shared]]
    areas = aucs(held.probabilities[:, [model.names.index(name) for name in shared]], table)
    finite = [area.value for area in areas if np.isfinite(area.value)]
    return replace(evaluation, concept_auc=float(np.mean(finite)) if finite else None)


def _random_concepts(seen: Reading, held: Reading, rng: np.random.Generator) -> list[Floats]:
    directions = rng.standard_normal((seen.features.shape[1], seen.probabilities.shape[1]), "f")
    scores = [part.features @ directions for part in (seen, held)]
    return [expit((s - scores[0].mean(0)) / (scores[0].std(0) + 1e-12)) for s in scores]
