"""Names for units, CAVs and clusters from a word list, with no masks (Oikarinen and Weng 2023).

A unit's photos, weighted by how strongly it responds, give one point in an image-text model's
space, and so p(word | unit). The name is the word of most pointwise mutual information,
log p(word | unit) - log p(word).
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from neurosym.concepts.detection import observe
from neurosym.concepts.methods.from_words import PROMPT, embed_words
from neurosym.core.arrays import Floats
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.data.samples import load_inputs
from neurosym.data.words import Words, load_words
from neurosym.network.capture import capture
from neurosym.network.image_text import as_image_text
from neurosym.network.tracing import trace

_SHARPNESS = 4
"""A photo's weight is its z-score above the unit's mean, to this power."""
_STAND_INS = 10
"""p(word) is the mean over the units, and over this many stand-ins for an ordinary photo."""
_PRIOR_PHOTOS = 1000


def name_units(
    model: Any,
    inputs: Any,
    words: Words,
    layer: str | None = None,
    *,
    image_text: Any = None,
    prompt: str = PROMPT,
    pooling: str = "mean",
    count: int = 5,
) -> pd.DataFrame:
    """A row for each `unit`: its best `word`, that word's `pmi`, and the `count` best `words`.

    `words` is a list, or a file with one on each line. A constant unit gets none.
    """
    vocabulary, samples = load_words(words), load_inputs(inputs)
    network = trace(model, samples)
    tap = Tap(network.layer(layer).name, pooling)
    seen = capture(network, samples, [tap], "Reading the units")
    return match_words(seen.activations[tap], seen.samples, vocabulary, image_text, prompt, count)


def name_concepts(
    model: Any,
    bank: ConceptBank,
    inputs: Any,
    words: Words,
    *,
    image_text: Any = None,
    prompt: str = PROMPT,
    count: int = 5,
) -> pd.DataFrame:
    """As `name_units`, with a row for each `concept` of a bank, such as CAVs or clusters."""
    vocabulary = load_words(words)
    seen = observe(model, bank, replace(load_inputs(inputs), labels=None)).captured
    scores = bank.scores(seen.activations)
    named = match_words(scores, seen.samples, vocabulary, image_text, prompt, count)
    return named.rename(columns={"unit": "concept"}).assign(concept=bank.names)


def match_words(
    activations: Floats,
    photos: Any,
    words: Words,
    image_text: Any = None,
    prompt: str = PROMPT,
    count: int = 5,
) -> pd.DataFrame:
    """The table of `name_units`, from (photos, units) activations."""
    vocabulary, judge = np.array(load_words(words), object), as_image_text(image_text)
    if count < 1:
        raise InputError(f"Ask for 1 or more words, not {count}.")
    seen = judge.embed_images(photos)
    if len(seen) != len(activations):
        raise InputError(
            f"There are {len(activations)} rows of activations for {len(seen)} photos."
        )
    texts = judge.scale * embed_words(judge, vocabulary.tolist(), prompt).T
    spread = np.ptp(activations, axis=0)
    varying = np.flatnonzero(spread > 0)
    excess = ((activations - activations.mean(0))[:, varying] / spread[varying]).clip(min=0)
    points = (excess.T**_SHARPNESS @ seen).astype(np.float32)
    given = log_softmax(points / np.linalg.norm(points, axis=1, keepdims=True) @ texts, axis=1)
    ordinary = softmax(seen[:: 1 + len(seen) // _PRIOR_PHOTOS] @ texts, axis=1).mean(0, float)
    prior = np.exp(given).sum(0, float) + _STAND_INS * (ordinary + 1 / len(vocabulary)) / 2
    prior = np.log(prior / prior.sum())
    rows = [{"word": None, "pmi": np.nan, "words": ()}] * len(spread)
    for unit, row in zip(varying, given, strict=True):
        information = row - prior
        best = np.argsort(-information)[:count]
        named = tuple(vocabulary[best])
        rows[unit] = {"word": named[0], "pmi": information[best[0]], "words": named}
    return pd.DataFrame(rows).rename_axis("unit").reset_index()
