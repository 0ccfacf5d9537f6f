"""From a layer's positions to concepts: the factors of a non-negative dictionary.

A factor is found where it is, among the positions, as in CRAFT (Fel et al. 2023). Its detector
is then fitted to the pooled activations, so that a factor is a concept like any other.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurosym.concepts.evidence.readability import readability
from neurosym.concepts.patches import whereabouts
from neurosym.core.arrays import Floats, Ints, evenly, unit
from neurosym.core.bank import Concept, ConceptBank, Tap
from neurosym.linear.detectors import otsu
from neurosym.linear.dictionary import encode, fit_dictionary, independent_codes
from neurosym.linear.ridge import RidgePath

SOURCE = "dictionary"
FACTORS = 32
_FITTED_POSITIONS = 12_000
_MOST_VECTORS = 4000
_FEWEST_HOLDING = 3
_ENCODED_AT_ONCE = 6000


@dataclass(frozen=True, eq=False)
class Cells:
    """A layer at each position of some of the samples."""

    values: Floats
    """(samples, positions, channels). Positions go row by row over a square grid."""
    rows: Ints
    """Where those samples are among all."""
    names: Sequence[str]


def factorise(
    activations: Floats,
    tap: Tap,
    cells: Cells | None = None,
    head: Floats | None = None,
    count: int = FACTORS,
    seed: int = 0,
) -> ConceptBank:
    """Up to `count` concepts `factor_1`, `factor_2`... that read (samples, channels) activations.

    Without `cells`, each sample's own vector is its one position. `head` is (classes, channels):
    the weights of a linear head on these activations, whose channels then count for more. The bank
    is empty if nothing varies.
    """
    rows = evenly(np.arange(len(activations)), _MOST_VECTORS) if cells is None else cells.rows
    table = np.asarray(activations[rows])
    if not np.ptp(table, axis=0).any():
        return ConceptBank(())
    values = table[:, None] if cells is None else cells.values
    count = min(count, values.shape[2], max(2, len(rows) // 4))
    emphasis = _emphasis(head, values, table)
    codes, atoms = _codes(values, emphasis, count, seed)
    amounts = codes.mean(1)
    if not amounts.size:
        return ConceptBank(())
    weights, held_out = _detectors(table, amounts, atoms, emphasis)
    scores = activations @ weights
    thresholds, present = otsu(scores), amounts >= otsu(amounts)
    found = []
    for at in np.argsort(-amounts.var(0), kind="stable"):
        concept = _concept(tap, weights[:, at], scores[:, at], float(thresholds[at]))
        evidence = readability(held_out[:, at], present[:, at])
        if concept is not None and evidence.readable:
            details = {}
            if cells is not None:
                order = np.argsort(-amounts[:, at], kind="stable")
                order = order[scores[rows[order], at] >= concept.threshold]
                details = whereabouts(codes[order, :, at], [cells.names[row] for row in order])
            found.append(replace(concept, evidence=evidence, details=details))
    return numbered(_with_patterns(found, table))


def numbered(factors: Iterable[Concept], taken: Collection[str] = ()) -> ConceptBank:
    """The factors as `factor_1`, `factor_2` and so on, passing over names that are `taken`."""
    free = (name for at in itertools.count(1) if (name := f"factor_{at}") not in taken)
    return ConceptBank(tuple(replace(factor, name=next(free)) for factor in factors))


def _emphasis(head: Floats | None, values: Floats, table: Floats) -> Floats:
    """(channels,): the root of each one's weight, if the head reads the mean of these positions.

    The head's own output must take no part, or one factor would be the prediction itself.
    """
    if head is None or head.shape[1] != values.shape[2] or len(head) < 2:
        return np.ones(values.shape[2], np.float32)
    pooled = (values.mean(1) - table).var(0).sum() < 0.1 * table.var(0).sum()
    return np.sqrt(head.std(0)) if pooled and head.std(0).any() else _emphasis(None, values, table)


def _codes(values: Floats, emphasis: Floats, count: int, seed: int) -> tuple[Floats, Floats | None]:
    """(samples, positions, factors), and the dictionary if it is in the layer's own terms.

    A layer with large negative values, such as a transformer's, is split into what lies above
    each channel's mean and what lies below. Positions are fitted at equal length, or a faint
    background would get no factor beside a vivid object. A signed vector of a whole sample holds
    many things at once, which that split cannot part, so it gets independent components.
    """
    flat = values.reshape(-1, values.shape[2])
    drawn = flat[np.sort(np.random.default_rng(seed).permutation(len(flat))[:_FITTED_POSITIONS])]
    signed = np.square(drawn.clip(max=0)).sum() > 0.1 * np.square(drawn).sum()
    if signed and values.shape[1] == 1:
        return independent_codes(flat * emphasis, count, seed)[:, None], None
    centre, spread = drawn.mean(0), drawn.std(0) + 1e-12

    def positive(rows: Floats) -> Floats:
        rows = emphasis * ((rows - centre) / spread if signed else rows)
        return (np.hstack([rows, -rows]) if signed else rows).clip(0)

    fitted = positive(drawn)
    atoms = fit_dictionary(fitted / (np.linalg.norm(fitted, axis=1)[:, None] + 1e-12), count, seed)
    parts = np.array_split(flat, -(-len(flat) // _ENCODED_AT_ONCE))
    codes = np.concatenate([encode(positive(part), atoms) for part in parts])
    return codes.reshape(*values.shape[:2], len(atoms)), None if signed else atoms


def _detectors(
    table: Floats, amounts: Floats, atoms: Floats | None, emphasis: Floats
) -> tuple[Floats, Floats]:
    """(channels, factors), and (samples, factors) scores that no sample's amount took part in.

    Where the activations are the mean of the positions, the dictionary's own inverse reads them
    better than a regression on a few hundred samples can. Each factor takes the better of the two.
    """
    path = RidgePath(table)
    penalty, held_out = path.choose(amounts)
    weights = path.solve(amounts, penalty)[0]
    if atoms is not None and atoms.shape[1] == table.shape[1]:
        inverse = emphasis[:, None] * np.linalg.pinv(atoms, 1e-3)
        better = (table @ inverse - amounts).var(0) < (held_out - amounts).var(0)
        weights = np.where(better, inverse, weights)
        held_out = np.where(better, table @ inverse, held_out)
    return weights.astype(np.float32), held_out


def _concept(tap: Tap, weights: Floats, scores: Floats, threshold: float) -> Concept | None:
    holds = scores >= threshold
    if min(holds.sum(), (~holds).sum()) < _FEWEST_HOLDING:
        return None
    absent, present = float(scores[~holds].mean()), float(scores[holds].mean())
    within = float((scores - np.where(holds, present, absent)).var()) + 1e-4 * float(scores.var())
    return Concept(
        "",
        tap,
        weights,
        threshold,
        within / (present - absent),
        direction=unit(weights),
        levels=(absent, present),
        source=SOURCE,
        threshold_from="data",
    )


def _with_patterns(concepts: list[Concept], table: Floats) -> tuple[Concept, ...]:
    """Each pattern is the change in the layer that goes with one score, the others held level."""
    if not concepts:
        return ()
    centred = table - table.mean(0)
    scores = centred @ np.stack([c.weights for c in concepts], axis=1)
    gram = (scores.T @ scores).astype(float)
    slopes = np.linalg.solve(gram + 0.01 * np.diag(gram.diagonal() + 1e-12), scores.T @ centred)
    return tuple(
        replace(c, pattern=(slope * np.ptp(c.levels or 1)).astype(np.float32))
        for c, slope in zip(concepts, slopes, strict=True)
    )
