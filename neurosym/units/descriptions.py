"""A phrase for each unit, in the manner of MILAN (Hernandez et al. 2022).

MILAN trains a captioner for p(phrase | top regions). Here a language model proposes phrases and
gives the prior p(phrase). An image-text model's logit stands for the log likelihood of the
regions, and Bayes' rule over a unit's proposals gives p(phrase | top regions).
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from neurosym.concepts.naming.vocabulary import embed_words
from neurosym.core.errors import InputError, unknown
from neurosym.core.progress import step
from neurosym.data.arguments import ImageTextModel, Writer
from neurosym.data.words import Words, load_words
from neurosym.network.image_text import as_image_text
from neurosym.network.language_model import as_language_model
from neurosym.units.results import Dissection

_CONTEXT = "A photo of"
_REQUEST = """Short captions.
boat, water: small boats on water
fur, cat, brown: brown cat fur
wheel, bus: the wheels of buses
{}:"""
_KEYWORDS = 3
_PHRASE = re.compile(r"[^\W\d_]+(?:[ '-][^\W\d_]+){0,5}")
_DANGLING = re.compile(r"(?: (?:a|an|the|and|or|of|in|on|at|to|with|for|from|by))+$")


def describe_units(
    dissection: Dissection,
    words: Words | None = None,
    units: Iterable[int] | None = None,
    *,
    image_text: ImageTextModel | None = None,
    language_model: Writer | None = None,
    regions: int = 4,
    proposals: int = 6,
    prior_weight: float = 0.9,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each `unit`, with its `description` and that phrase's two log probabilities.

    The phrase maximises log p(phrase | top regions) - `prior_weight` * log p(phrase). At 1 that
    is their mutual information; a little less keeps out phrases that nobody would write. Proposals
    grow from the `words` that fit the regions best, by default the dissection's concepts.
    """
    top, known = dissection.regions, range(len(dissection.table))
    chosen = list(known if units is None else units)
    if outside := [unit for unit in chosen if unit not in known]:
        raise unknown("unit", outside[0], known)
    if regions < 1 or proposals < 1:
        raise InputError("A description needs 1 or more regions and proposals.")
    vocabulary = np.array(load_words(dissection.concepts if words is None else words), object)
    judge, writer = as_image_text(image_text), as_language_model(language_model)
    vectors = embed_words(judge, vocabulary.tolist())
    seen, offered = {}, {}
    with step("Describing units", len(chosen)) as advance:
        for unit in chosen:
            if crops := [top.crop(unit, rank) for rank in range(min(regions, top.count(unit)))]:
                seen[unit] = judge.embed_images(crops)
                keywords = vocabulary[np.argsort(-vectors @ seen[unit].mean(0))[:_KEYWORDS]]
                request = _REQUEST.format(", ".join(keywords))
                (written,) = writer.generate(
                    [request], proposals, tokens=8, chat=False, stop="\n", seed=seed
                )
                offered[unit] = sorted({*keywords, *filter(None, map(_phrase, written))})
            advance(1)
    rows = []
    for unit, phrases in offered.items():
        prior = writer.log_probability(phrases, _CONTEXT)
        fit = judge.scale * embed_words(judge, phrases) @ seen[unit].mean(0)
        posterior = log_softmax(prior + fit)
        best = int(np.argmax(posterior - prior_weight * prior))
        rows.append((unit, phrases[best], float(posterior[best]), float(prior[best])))
    return pd.DataFrame(rows, columns=["unit", "description", "log_p_regions", "log_p_prior"])


def _phrase(text: str) -> str:
    """The first few words of a model's answer, as a phrase that does not end in mid-air."""
    found = _PHRASE.match(text.lower())
    return _DANGLING.sub("", found[0]) if found else ""
