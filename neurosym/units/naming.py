"""Names for units, CAVs and clusters from a word list and whole photos, with no masks.

The task is CLIP-Dissect's (Oikarinen and Weng 2023), but the score is not its soft-WPMI. A unit's
photos, weighted by how strongly it responds, give one point in an image-text model's space, and so
p(word | unit). Words are ranked by pointwise mutual information, log p(word | unit) - log p(word).
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from neurosym.concepts.detection import observe
from neurosym.concepts.naming.matching import NameTest, passing, try_term
from neurosym.concepts.naming.vocabulary import PROMPT, embed_words
from neurosym.core.arrays import Floats, Ints
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError
from neurosym.data.arguments import Data, ImageTextModel, Model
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
_TESTED_PHOTOS = 8


def name_units(
    model: Model,
    inputs: Data,
    words: Words,
    layer: str | None = None,
    *,
    image_text: ImageTextModel | None = None,
    prompt: str = PROMPT,
    pooling: str = "mean",
    count: int = 5,
) -> pd.DataFrame:
    """A row for each `unit`: its `word`, if one passes the test, and the `count` best `words`.

    `words` is a list, or a file with one on each line. Half of a unit's photos choose its word. It
    is kept only if it picks out the unit's best photos among the other half, as `auc` measures.
    `words` come from all the photos and are untested; `pmi` is that of the first.
    """
    vocabulary, samples = load_words(words), load_inputs(inputs)
    network = trace(model, samples)
    tap = Tap(network.layer(layer).name, pooling)
    seen = capture(network, samples, [tap], "Reading the units")
    return match_words(seen.activations[tap], seen.samples, vocabulary, image_text, prompt, count)


def name_concepts(
    model: Model,
    bank: ConceptBank,
    inputs: Data,
    words: Words,
    *,
    image_text: ImageTextModel | None = None,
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
    photos: Data,
    words: Words,
    image_text: ImageTextModel | None = None,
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
    rows = [{"word": None, "auc": np.nan, "pmi": np.nan, "words": ()} for _ in activations.T]
    varying = np.flatnonzero(np.ptp(activations, axis=0) > 0)
    responses = activations[:, varying]
    excess = ((responses - responses.mean(0)) / np.ptp(responses, axis=0)).clip(min=0) ** _SHARPNESS
    # From its best photo down, each unit's photos go in turn to choosing and to testing.
    # Ties, such as a ReLU's zeros, are shuffled, or the order of the files would choose among them.
    shuffled = np.random.default_rng(0).permutation(len(responses))
    ranked = shuffled[np.argsort(-responses[shuffled], axis=0, kind="stable")]
    choosing = excess.copy()
    np.put_along_axis(choosing, ranked[1::2], 0, axis=0)
    chosen = _information(choosing, seen, texts).argmax(1)
    trials = _trials(chosen, ranked[1::2], (excess > 0).sum(0) // 2, seen, texts)
    information = _information(excess, seen, texts)
    for unit, row, word, trial, kept in zip(
        varying, information, chosen, trials, passing(trials), strict=True
    ):
        best = np.argsort(-row)[:count]
        rows[unit] = {
            "word": vocabulary[word] if kept else None,
            "auc": trial.auc,
            "pmi": row[best[0]],
            "words": tuple(vocabulary[best]),
        }
    return pd.DataFrame(rows).rename_axis("unit").reset_index()


def _information(weights: Floats, seen: Floats, texts: Floats) -> Floats:
    """(units, words) of pointwise mutual information, from (photos, units) weights."""
    points = (weights.T @ seen).astype(np.float32)
    given = log_softmax(points / np.linalg.norm(points, axis=1, keepdims=True) @ texts, axis=1)
    ordinary = softmax(seen[:: 1 + len(seen) // _PRIOR_PHOTOS] @ texts, axis=1).mean(0, float)
    prior = np.exp(given).sum(0, float) + _STAND_INS * (ordinary + 1 / texts.shape[1]) / 2
    information: Floats = given - np.log(prior / prior.sum()).astype(np.float32)
    return information


def _trials(words: Ints, ranked: Ints, active: Ints, seen: Floats, texts: Floats) -> list[NameTest]:
    """Each unit's word on the best of its (photos, units) `ranked`, against the lower half."""
    ordinary = seen @ texts.mean(1)
    trials = []
    for word, photos, count in zip(words, ranked.T, active.clip(1, _TESTED_PHOTOS), strict=True):
        own, others = photos[:count], photos[max(count, len(photos) // 2) :]
        fit = seen @ texts[:, word] - ordinary
        trials.append(try_term(word, fit[own], fit[others], seen[own].mean(0) @ texts))
    return trials
