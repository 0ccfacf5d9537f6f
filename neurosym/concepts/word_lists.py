"""Concepts given as word lists. The text itself says where they are, which no detector has to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from torch import nn

from neurosym.core.bank import ConceptBank
from neurosym.core.definitions import WordTest
from neurosym.network.traced import Traced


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
    """The bank, with each word list as its concept's definition."""
    return ConceptBank(
        tuple(
            replace(c, definition=WordTest(tuple(words[c.name]))) if c.name in words else c
            for c in bank
        )
    )
