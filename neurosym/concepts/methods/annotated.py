"""Concepts from annotations of the very samples that are audited."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from neurosym.concepts.detection import Observed
from neurosym.concepts.evidence.readability import FEWEST_EXAMPLES
from neurosym.concepts.methods.cav import fit_concepts
from neurosym.concepts.reading import annotated
from neurosym.core.arrays import Bools
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError


def annotated_concepts(
    seen: Observed, marks: pd.DataFrame, fitting: Bools, tap: Tap, seed: int
) -> ConceptBank:
    """An exact concept for each column of 1, 0 and NaN that has enough of both to be learnt.

    All the samples are read from `marks`. Only those in `fitting` teach the detectors, which serve
    the samples that have no annotation.
    """
    known = marks[fitting]
    marks = marks.loc[
        :, ((known == 1).sum() >= FEWEST_EXAMPLES) & ((known == 0).sum() >= FEWEST_EXAMPLES)
    ]
    if marks.columns.empty:
        raise InputError(
            f"No annotated thing is both in {FEWEST_EXAMPLES} samples and missing from as many."
        )
    table, digest = marks.to_numpy(float), seen.network.digest(seen.network.layer(tap.layer))
    activations, names = seen.captured.activations[tap][fitting], list(map(str, marks))
    bank = fit_concepts(activations, table[fitting], names, tap, model=digest, seed=seed)
    bank = ConceptBank(tuple(replace(concept, source="annotation") for concept in bank))
    return annotated(bank, seen.captured.samples, table)
