"""Of the concepts proposed for each class, those that the photos bear out."""

import numpy as np

from neurosym.bottleneck.concept_sets import ConceptSet, plain_name
from neurosym.bottleneck.linear_heads import PER_CLASS
from neurosym.concepts.methods.from_words import FEWEST_PHOTOS, words_shown
from neurosym.concepts.naming.vocabulary import embed_words
from neurosym.core.arrays import Array
from neurosym.core.errors import InputError, listing
from neurosym.data.arguments import ImageTextModel
from neurosym.data.samples import Samples
from neurosym.network.image_text import as_image_text

SAME_MEANING = 0.95
"""The cosine between two texts from which they count as one."""


def select_concepts(
    candidates: ConceptSet,
    photos: Samples,
    labels: Array,
    image_text: ImageTextModel | None = None,
    per_class: int = PER_CLASS,
) -> ConceptSet:
    """For each class, the concepts that best set its photos apart, from those that photos show."""
    if not (names := candidates.names):
        raise InputError(f"No concepts are left. Dropped: {listing(candidates.dropped) or 'none'}.")
    model, classes = as_image_text(image_text), np.unique(labels.astype(str))
    texts = embed_words(model, names)
    scores = model.embed_images(photos) @ texts.T
    shown = words_shown(photos, names, model).sum(0) >= FEWEST_PHOTOS
    of_class = embed_words(model, [plain_name(name) for name in classes])
    naming = (texts @ of_class.T).max(1) >= SAME_MEANING
    dropped = dict(candidates.dropped)
    dropped |= {names[at]: "no photo shows it" for at in np.flatnonzero(~shown)}
    dropped |= {names[at]: "it names a class" for at in np.flatnonzero(naming)}

    standard = (scores - scores.mean(0)) / (scores.std(0) + 1e-12)
    chosen: list[int] = []
    by_class = {}
    for name in classes.tolist():
        # A class's own candidates come first, and then those that were proposed for others.
        lead = standard[labels.astype(str) == name].mean(0)
        proposed = np.isin(names, candidates.by_class.get(name, ()))
        own: list[int] = []
        for at in np.lexsort([-lead, ~proposed, lead <= 0]).tolist():
            if len(own) == per_class or (own and lead[at] <= 0):
                break
            if naming[at] or not shown[at]:
                continue
            twins = np.flatnonzero(texts[chosen] @ texts[at] >= SAME_MEANING)
            if not len(twins):
                chosen.append(at)
            elif (twin := chosen[twins[0]]) != at:
                dropped[names[at]], at = f"it repeats {names[twin]!r}", twin
            own += [] if at in own else [at]
        by_class[name] = tuple(names[at] for at in own)
    if not chosen:
        raise InputError(f"No photo shows any of the concepts {listing(names)}.")
    kept = {names[at] for at in chosen}
    spare = {name: "others fit each class better" for name in names if name not in kept}
    return ConceptSet(by_class, spare | dropped)
