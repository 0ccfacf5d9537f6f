"""Names for discovered concepts, and the same test for the words that a user chose."""

from __future__ import annotations

import itertools
import logging
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from neurosym.concepts.detection import Observed, observe
from neurosym.concepts.naming.crops import located, read_crops
from neurosym.concepts.naming.matching import (
    NameTest,
    alternatives,
    passing,
    ranked_terms,
    try_term,
)
from neurosym.concepts.naming.vocabulary import PROMPT, THINGS, Terms, Vocabulary, load_vocabulary
from neurosym.core.arrays import Floats
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError
from neurosym.data.arguments import ImageTextModel, Model, ObservedData
from neurosym.network.capture import Captured
from neurosym.network.image_text import ImageText, as_image_text
from neurosym.network.traced import Traced

SWITCH = "NEUROSYM_NAMES"
"""An environment variable. Where it is 0, an audit names nothing."""
_FEWEST_CROPS = 6
_CANDIDATES = 5
logger = logging.getLogger(__name__)


def name_discovered(
    model: Model,
    bank: ConceptBank,
    data: ObservedData,
    *,
    vocabulary: Vocabulary | None = None,
    image_text: ImageTextModel | None = None,
    prompt: str = PROMPT,
) -> ConceptBank:
    """The bank with model-labelled names for its factors and clusters, where one passes the test.

    `data` is what they were found in. Half of a concept's crops choose a term from the package's
    vocabulary and yours. It is kept only if it picks out the other half from crops that lack the
    concept. `details` then has its `kind`, and in any case the best `candidates`.
    """
    kinds, seen = load_vocabulary(vocabulary), observe(model, bank, data)
    return _named(bank, list(filter(_is_nameless, bank)), seen, kinds, image_text, prompt)


def _named(
    bank: ConceptBank,
    found: list[Concept],
    seen: Observed,
    kinds: Terms,
    image_text: ImageTextModel | None = None,
    prompt: str = PROMPT,
) -> ConceptBank:
    if not found:
        return bank
    terms = list(kinds)
    crops = read_crops(seen.network, found, seen.captured, as_image_text(image_text), terms, prompt)
    tried, is_thing = [], np.array([kind in THINGS for kind in kinds.values()])
    for concept, (own, others) in zip(found, crops, strict=True):
        if min(len(own), len(others)) >= _FEWEST_CROPS:
            first = int(ranked_terms(own[::2], others[::2])[0])
            ranked = [first, *alternatives(first, own, others, is_thing)][:_CANDIDATES]
            trial = _tried(first, own[1::2], others[1::2])
            tried.append((concept, [terms[at] for at in ranked], trial))
    concepts = {concept.name: concept for concept in bank}
    names: dict[str, str] = {}
    for (concept, best, trial), kept in zip(tried, passing([t for *_, t in tried]), strict=True):
        details = {**concept.details, "candidates": best}
        if kept:
            details["name"] = {"auc": round(trial.auc, 3), "others": list(map(_as_name, best[1:]))}
            details |= {"kind": kinds[best[0]]} if kinds[best[0]] else {}
            names[concept.name] = _free(_as_name(best[0]), {*bank.names, *names.values()})
        concepts[concept.name] = replace(concept, details=details)
    return ConceptBank(tuple(concepts.values())).rename(names)


def with_named(
    bank: ConceptBank, factors: ConceptBank, seen: Observed, terms: Terms | None
) -> ConceptBank:
    """`bank` and an audit's new factors, named if there are `terms`, or with the reason why not."""
    if not terms or os.environ.get(SWITCH) == "0":
        return bank + factors
    try:
        return _named(bank + factors, list(filter(_is_nameless, factors)), seen, terms)
    except InputError as error:
        why = {"not_named": str(error).splitlines()[0]}
        return bank + ConceptBank(tuple(replace(c, details={**c.details, **why}) for c in factors))


def check_words(
    network: Traced, bank: ConceptBank, captured: Captured, judge: ImageText, prompt: str
) -> ConceptBank:
    """Concepts that were learnt for words. One that its word does not describe loses that name.

    The word must pass a name's test, and be among the best terms for the concept's crops.
    """
    kinds = load_vocabulary([name.replace("_", " ") for name in bank.names])
    terms, concepts = list(kinds), [located(network, c, captured) for c in bank]
    crops = read_crops(network, concepts, captured, judge, terms, prompt)
    checked = []
    names: dict[str, str] = {}
    for concept, (own, others) in zip(concepts, crops, strict=True):
        word = concept.name.replace("_", " ")
        ranked = ranked_terms(own, others)[:_CANDIDATES] if len(own) and len(others) else ()
        best = [terms[at] for at in ranked]
        if word in best and all(passing([_tried(terms.index(word), own, others)])):
            details: dict[str, Any] = {"kind": kinds[word]} if kinds[word] else {}
        else:
            names[concept.name] = name = _free("unnamed", {*bank.names, *names.values()})
            details = {"failed_word": concept.name, "candidates": best}
            logger.warning("%s", _failure(name, details))
        checked.append(replace(concept, details={**concept.details, **details}))
    return ConceptBank(tuple(checked)).rename(names)


def naming_notes(bank: ConceptBank) -> list[str]:
    """What a reader should know about the bank's names."""
    notes = [_failure(c.name, c.details) for c in bank if "failed_word" in c.details]
    if any("name" in c.details or c.source == "word" for c in bank):
        notes.insert(0, "Names of concepts are model-labelled: check them against their pictures.")
    reasons = {c.details["not_named"] for c in bank if "not_named" in c.details}
    return [
        *(f"Concepts have no names, which need an image-text model. {r}" for r in reasons),
        *notes,
    ]


def _tried(term: int, own: Floats, others: Floats) -> NameTest:
    return try_term(term, own[:, term], others[:, term], own.mean(0))


def _failure(name: str, details: Mapping[str, Any]) -> str:
    word, better = details["failed_word"], ", ".join(details["candidates"][:3])
    said = f"{word!r} does not pick out the pictures found for it, which go by {name}."
    return f"{said} They look more like {better}." if better else said


def _is_nameless(concept: Concept) -> bool:
    """Whether it was discovered in pictures, and neither a model nor the user has named it."""
    is_numbered = re.fullmatch(r"(factor|cluster)_\d+", concept.name) is not None
    return is_numbered and "patches" in concept.details


def _as_name(term: str) -> str:
    return term.replace(" ", "_")


def _free(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if one not in taken)
