"""Concepts from annotations of the very samples that are audited."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from neurosym.concepts.detection import Observed
from neurosym.concepts.evidence.patterns import contrasts
from neurosym.concepts.evidence.readability import FEWEST_EXAMPLES
from neurosym.concepts.methods.cav import fit_concepts
from neurosym.concepts.reading import annotated
from neurosym.core.arrays import Bools, Floats, evenly
from neurosym.core.bank import ConceptBank, Tap
from neurosym.core.errors import InputError

_MOST_ROWS = 10_000
_FALSE_ALARMS = 0.01


def annotated_concepts(
    seen: Observed, labels: pd.DataFrame, fitting: Bools, tap: Tap, seed: int
) -> ConceptBank:
    """An exact concept for each column of 1, 0 and NaN that has enough of both to be learnt.

    All the samples are read from `labels`. Only those in `fitting` teach the detectors, which serve
    the samples that have no annotation.
    """
    rarer = np.minimum((labels[fitting] == 1).sum(), (labels[fitting] == 0).sum())
    if (labels := labels.loc[:, rarer >= FEWEST_EXAMPLES]).columns.empty:
        raise InputError(
            f"No annotated thing is both in {FEWEST_EXAMPLES} samples and missing from as many."
        )
    table, digest = labels.to_numpy(float), seen.network.digest(seen.network.layer(tap.layer))
    taught, known = seen.take(fitting), table[fitting]
    activations, names = taught.captured.activations[tap], list(map(str, labels))
    concepts = (
        replace(
            concept,
            source="annotation",
            pattern=contrasted(taught, tap, known[:, at], np.delete(known, at, 1)),
            intervened=True,
        )
        for at, concept in enumerate(
            fit_concepts(activations, known, names, tap, model=digest, seed=seed)
        )
    )
    return annotated(ConceptBank(tuple(concepts)), seen.captured.samples, table)


def contrasted(seen: Observed, tap: Tap, own: Floats | Bools, others: Floats | Bools) -> Floats:
    """A concept's pattern, with the class and (samples, concepts) `others` held level.

    Any few samples differ from the rest somehow. So the pattern is 0 unless the outputs differ
    with the concept by more than chance would have them.
    """
    rows = evenly(np.flatnonzero(np.isfinite(own)), _MOST_ROWS)
    logits = seen.captured.logits[rows]
    classes = seen.matching.targets[rows] if seen.matching else logits.argmax(1)
    labels = np.column_stack([own[rows], others[rows], classes[:, None] == np.unique(classes)])
    activations = seen.captured.activations[tap][rows]
    weights = contrasts(activations, labels.astype(float), True)[0]
    margins = (logits - logits.mean(1, keepdims=True))[:, np.unique(logits.argmax(1))]
    typical = pd.DataFrame(margins).groupby([classes, own[rows]]).transform("mean").to_numpy()
    error = np.linalg.norm(weights) * (margins - typical).std(0)
    real = np.abs(weights @ margins) > -ndtri(_FALSE_ALARMS / 2 / margins.shape[1]) * error
    pattern: Floats = (weights @ activations * real.any()).astype(np.float32)
    return pattern
