"""Read exact concepts off the samples themselves, with no network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from neurosym.core.arrays import Floats, Ints
from neurosym.core.bank import ConceptBank
from neurosym.core.columns import Column, ColumnTest, match_name
from neurosym.core.definitions import Annotations, Definition, WordTest
from neurosym.data.fingerprints import fingerprints
from neurosym.data.samples import Samples
from neurosym.data.word_lists import folded, mentions, text_sides


def read_concepts(bank: ConceptBank, samples: Samples) -> Floats:
    """(samples, concepts): 1 or 0 where the samples say so, and NaN where a detector has to."""
    labels = read_definitions([concept.definition for concept in bank], samples)
    known = cache(lambda: fingerprints(samples))
    matched: dict[bytes, tuple[Ints, Ints]] = {}  # Concepts of one table annotate the same samples.
    for at, concept in enumerate(bank):
        if stated := concept.annotations:
            if (key := stated.samples.tobytes()) not in matched:
                matched[key] = stated.among(known())
            rows, places = matched[key]
            labels[rows, at] = stated.present[places]
    return labels


def read_definitions(definitions: Sequence[Definition | None], samples: Samples) -> Floats:
    """(samples, definitions): NaN where the samples lack the text or the column."""
    labels = np.full((len(samples), len(definitions)), np.nan, np.float32)
    has_words = any(isinstance(definition, WordTest) for definition in definitions)
    sides = list(map(folded, text_sides(samples))) if has_words else []
    columns: dict[str, Column] = {}
    for at, definition in enumerate(definitions):
        if isinstance(definition, WordTest) and (definition.side or 0) < len(sides):
            searched = sides if definition.side is None else [sides[definition.side]]
            hits = [mentions(definition.words, texts, are_folded=True) for texts in searched]
            labels[:, at] = np.any(hits, 0)
        elif isinstance(definition, ColumnTest) and samples.columns is not None:
            name = definition.column
            if name not in columns and (found := match_name(samples.columns.columns, name)):
                columns[name] = Column(name, samples.columns[found[0]])
            if name in columns:
                labels[:, at] = definition.passes(columns[name])
    return labels


def annotated(bank: ConceptBank, samples: Samples, labels: Floats) -> ConceptBank:
    """The bank, to be read on these samples from (samples, concepts) of 1, 0 and NaN."""
    known = fingerprints(samples)
    return ConceptBank(
        tuple(
            replace(concept, annotations=Annotations.of(known, column).over(concept.annotations))
            for concept, column in zip(bank, labels.T, strict=True)
        )
    )
