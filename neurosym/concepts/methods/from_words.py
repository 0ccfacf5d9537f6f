"""Concepts from plain words: an image-text model labels the photos, and CAVs are fitted to that."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurosym.concepts.method import Materials, Method
from neurosym.concepts.methods.cav import fit_concepts
from neurosym.concepts.naming.names import check_words
from neurosym.concepts.naming.vocabulary import PROMPT, embed_words
from neurosym.core.arrays import Bools
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.core.errors import InputError, listing
from neurosym.data.arguments import Data, ImageTextModel, Model
from neurosym.data.samples import load_inputs
from neurosym.data.words import Words, load_words
from neurosym.network.capture import capture
from neurosym.network.image_text import as_image_text
from neurosym.network.tracing import trace

PRESENT = 2.5
"""A photo shows a word that fits it this many standard deviations better than unrelated ones."""
CLEAR = 0.6
"""It must also reach this share of the best photos' fit, or a zebra would pass for a horse."""
FEWEST_PHOTOS = 3
_UNRELATED = """anchor balloon basket bell bottle bridge candle carpet castle chalk cheese coin crab
desert drum feather flag frog glove hammer harbour helmet kettle ladder lemon map mirror mushroom
needle piano pillow rocket rope spoon statue tent turtle violin volcano wallet"""
logger = logging.getLogger(__name__)


def words_shown(
    photos: Any,
    words: Sequence[str],
    image_text: ImageTextModel | None = None,
    prompt: str = PROMPT,
) -> Bools:
    """(photos, words): which photos show each word, in an image-text model's judgement.

    Cosines have no natural zero, so each photo is measured against unrelated words.
    """
    judge = as_image_text(image_text)
    seen = judge.embed_images(photos)
    unrelated = seen @ embed_words(judge, _UNRELATED.split(), prompt).T
    scores = seen @ embed_words(judge, words, prompt).T - np.median(unrelated, 1, keepdims=True)
    best = np.quantile(scores, 1 - min(1, FEWEST_PHOTOS / len(scores)), axis=0)
    shown: Bools = scores > np.maximum(PRESENT * unrelated.std(1).mean(), CLEAR * best)
    return shown


def concepts_from_words(
    model: Model,
    data: Data,
    words: Words,
    layer: str | None = None,
    *,
    image_text: ImageTextModel | None = None,
    prompt: str = PROMPT,
    photos: int = 1000,
    pooling: str = "mean",
    seed: int = 0,
) -> ConceptBank:
    """Learn a concept for each word, with no examples.

    An image-text model (by default SigLIP) marks the word in up to `photos` of the data's photos.
    A word that too few photos show is left out, with a warning. A concept that its word turns
    out not to describe is called `unnamed`: see `name_discovered` for the test.
    """
    names, samples = load_words(words), load_inputs(data)
    network = trace(model, samples)
    read_at = network.layer(layer)
    tap = Tap(read_at.name, pooling)
    chosen = np.sort(np.random.default_rng(seed).permutation(len(samples))[:photos])
    captured = capture(network, samples.take(chosen), [tap], "Reading the data")
    judge = as_image_text(image_text)
    shown = words_shown(captured.samples, names, judge, prompt)
    usable = np.minimum(shown.sum(0), (~shown).sum(0)) >= FEWEST_PHOTOS
    if not usable.all():
        problem = (
            f"Fewer than {FEWEST_PHOTOS} of {len(shown)} photos show, or lack, "
            f"{listing(np.array(names)[~usable])}"
        )
        if not usable.any():
            raise InputError(f"{problem}. Choose words for things that some of the photos show.")
        logger.warning("%s, so there is no concept for that.", problem)
    bank = fit_concepts(
        captured.activations[tap],
        shown[:, usable].astype(float),
        np.array(names)[usable].tolist(),
        tap,
        model=network.digest(read_at),
        seed=seed,
    )
    return check_words(network, ConceptBank(tuple(map(_from_word, bank))), captured, judge, prompt)


def _from_word(concept: Concept) -> Concept:
    note = "Its examples are model-labelled, so its AUC is agreement with the image-text model."
    evidence = replace(concept.evidence, notes=(*concept.evidence.notes, note))
    return replace(concept, source="word", evidence=evidence)


def _from_words(given: Materials) -> ConceptBank:
    inputs = given.network, given.samples, given.need_words(), given.tap.layer
    return concepts_from_words(*inputs, image_text=given.image_text, seed=given.seed)


METHODS = {"words": Method(_from_words)}
