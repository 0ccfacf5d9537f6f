"""Detectors from words, with an image-text model as the annotator (Oikarinen et al. 2023).

The image-text model sees the training photos once. The detectors that it teaches read the
backbone's own features, so it takes no part in prediction.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from neurosym.bottleneck.concept_sets import plain_name
from neurosym.bottleneck.detectors import Detectors, evidence_of, fit_denoised, noting_class
from neurosym.concepts.naming.vocabulary import embed_words
from neurosym.core.arrays import Array, Floats
from neurosym.core.errors import InputError
from neurosym.data.arguments import ImageTextModel
from neurosym.data.samples import Samples
from neurosym.linear.detectors import otsu
from neurosym.linear.fit import is_regression
from neurosym.network.image_text import as_image_text

_NOTE = "Labelled by an image-text model; its AUC is against that model, not against people."
_SHARPNESS = 1.5
"""Log-odds for each standard deviation of a detector's score."""


def similarities(
    samples: Samples, texts: Sequence[str], image_text: ImageTextModel | None
) -> Floats:
    """(samples, texts): cosines between photos and texts."""
    model = as_image_text(image_text)
    return model.embed_images(samples) @ embed_words(model, texts).T


def name_photos(
    samples: Samples, classes: Sequence[str], image_text: ImageTextModel | None
) -> Array:
    """For photos without labels, the class whose name fits each best."""
    fits = similarities(samples, [plain_name(name) for name in classes], image_text)
    return np.array([classes[at] for at in fits.argmax(1)])


def from_similarities(
    features: Floats, scores: Floats, names: Sequence[str], targets: Array, denoise: bool = True
) -> Detectors:
    """Detectors that predict (samples, concepts) similarities from the features."""
    standard = (scores - scores.mean(0)) / (scores.std(0) + 1e-12)
    classes = targets if denoise and not is_regression(targets) else None
    (weight, bias), held_out, by_class = fit_denoised(features, standard, classes)
    cut, scale = otsu(held_out), (held_out.std(0) + 1e-6) / _SHARPNESS
    evidence = evidence_of(held_out, (standard >= otsu(standard)).astype(float), _NOTE)
    return Detectors(
        tuple(names),
        weight / scale,
        (bias - cut) / scale,
        (held_out - cut) / scale,
        noting_class(evidence, by_class),
    )


def readable(found: Detectors) -> Detectors:
    """Without the concepts that the backbone cannot see."""
    kept = np.flatnonzero([bool(evidence.readable) for evidence in found.evidence])
    if not len(kept):
        raise InputError(
            "None of the concepts can be read from the backbone's features. Give more photos, or a "
            "pretrained backbone."
        )
    return Detectors(
        tuple(found.names[at] for at in kept),
        found.weight[:, kept],
        found.bias[kept],
        found.log_odds[:, kept],
        tuple(found.evidence[at] for at in kept),
    )
