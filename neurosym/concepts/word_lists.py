"""Concepts given as word lists. The text itself says where they are, which no detector has to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from torch import nn

from neurosym.concepts.evidence.notes import with_detail
from neurosym.core.arrays import Bools
from neurosym.core.bank import ConceptBank
from neurosym.data.word_lists import mentions
from neurosym.linear.detectors import platt
from neurosym.network.capture import Captured
from neurosym.network.traced import Traced

_WORDS = "listed_words"


def sentence_layer(network: Traced) -> str | None:
    """Where a text is first one vector: below a head's hidden layer, which blurs single words."""
    found = None
    for layer in reversed(list(network.layers.values())):
        if len(layer.shape) > 1:
            break
        if layer.before and isinstance(network.module.get_submodule(layer.module), nn.Linear):
            found = layer.name
    return found


def with_words(bank: ConceptBank, words: Mapping[str, Sequence[str]]) -> ConceptBank:
    """The bank, with each word list kept in its concept."""
    return with_detail(bank, _WORDS, words)


def written(bank: ConceptBank, captured: Captured) -> dict[int, Bools]:
    """For each word list, by its position in the bank: which of the texts have one of its words."""
    lists = {at: c.details[_WORDS] for at, c in enumerate(bank) if _WORDS in c.details}
    texts = captured.samples.texts() if lists else []
    return {at: np.array(mentions(words, texts)) for at, words in lists.items() if texts}


def calibrate_lists(bank: ConceptBank, captured: Captured) -> ConceptBank:
    """Set each word list's threshold on the texts that have its words, and those that do not."""
    concepts = list(bank)
    for at, present in written(bank, captured).items():
        concept = concepts[at]
        if present.any() and not present.all():
            scores = (captured.activations[concept.tap] @ concept.weights)[:, None]
            marks = present[:, None].astype(float)
            (threshold,), (scale,) = platt(scores, marks, np.ones_like(marks))
            concepts[at] = replace(concept, threshold=float(threshold), scale=float(scale))
    return ConceptBank(tuple(concepts))
